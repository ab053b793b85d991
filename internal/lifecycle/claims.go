package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// claimsOf returns the claims that were made from a StatefulSet's templates, also for pods that are scaled away.
func (s Setting) claimsOf(ctx context.Context, set object.Object) ([]object.Object, error) {
	if len(set.List("spec", "volumeClaimTemplates")) == 0 {
		return nil, nil
	}
	page, err := s.Client.List(ctx, object.Ref{GVK: object.Claim, Namespace: set.Namespace()}, cluster.Query{})
	return slices.DeleteFunc(page.Items, func(claim object.Object) bool {
		return claim.Terminating() || plan.TemplateOf(set, claim) == nil
	}), err
}

// Inherits reports whether an object that is about to be created takes charge of storage that is older than it.
func (s Setting) Inherits(ctx context.Context, o object.Object) bool {
	if o.Is(object.StatefulSet) && deletesClaims(o) {
		claims, err := s.claimsOf(ctx, o)
		return err != nil || len(claims) > 0
	}
	return o.Is(object.Volume) || o.Is(object.Claim) && o.Str("spec", "volumeName") != ""
}

// fitting is what it takes to make a set's claims follow its templates, in words for the user.
type fitting struct{ grown, renewed, unfollowed []string }

func (f fitting) note(report Reporter) {
	for _, name := range f.renewed {
		report.Note(fmt.Sprintf("makes the claim %s anew from its template, since it never got a volume", name))
	}
	if len(f.grown) > 0 {
		report.Note("grows its claims in place: " + plan.Enumerate(f.grown))
	}
}

// vetClaims has the server try what growClaims would do, before anything is changed.
func (u *update) vetClaims(ctx context.Context, set object.Object) error {
	f, err := u.fitClaims(ctx, u.prior.Live, set, cluster.Write{Manager: plan.PlainManager, DryRun: true})
	for _, warning := range f.unfollowed {
		u.Report.Warn(warning)
	}
	if err == nil && u.Preview {
		f.note(u.Report)
	}
	return err
}

// growClaims makes a set's claims ask for what their templates do. The storage driver may take until a pod's next
// start to follow, so that is reported and not awaited.
func (s Setting) growClaims(ctx context.Context, was, set object.Object, report Reporter) error {
	f, err := s.fitClaims(ctx, was, set, cluster.Write{Manager: plan.PlainManager})
	f.note(report)
	return err
}

func (s Setting) fitClaims(ctx context.Context, was, set object.Object, w cluster.Write) (f fitting, _ error) {
	claims, err := s.claimsOf(ctx, set)
	if err != nil {
		return f, err
	}
	for _, claim := range claims {
		before, template := plan.TemplateOf(was, claim), plan.TemplateOf(set, claim)
		if plan.Stranded(claim, before, template) {
			if err := s.renewClaim(ctx, claim, template, w); err != nil {
				return f, err
			}
			f.renewed = append(f.renewed, claim.Name())
			continue
		}
		f.unfollowed = append(f.unfollowed, unfollowed(claim, before, template)...)
		if plan.Outgrown(claim, template) && bound(claim) {
			if err := s.growClaim(ctx, claim, template, w); err != nil {
				return f, err
			}
			f.grown = append(f.grown, fmt.Sprintf("%s from %v to %v", claim.Name(), plan.Size(claim), plan.Size(template)))
		}
	}
	return f, nil
}

func (s Setting) growClaim(ctx context.Context, claim, template object.Object, w cluster.Write) error {
	patch := object.Object{}
	patch.Set(plan.Size(template), "spec", "resources", "requests", "storage")
	_, err := s.Client.MergePatch(ctx, claim.Ref(), patch, w)
	if apierrors.IsForbidden(err) && !cluster.IsDenied(err) && !cluster.IsOverQuota(err) {
		err = fmt.Errorf("%w. Set allowVolumeExpansion on its StorageClass, or undo the change", err)
	}
	if err != nil {
		return fmt.Errorf("%s cannot grow to %v: %w", describeClaim(claim), plan.Size(template), err)
	}
	return nil
}

// renewClaim deletes a claim that never got a volume, and the pod that waits for it, so that the controller makes
// both anew from the template. A mistyped class could otherwise never be mended.
func (s Setting) renewClaim(ctx context.Context, claim, template object.Object, w cluster.Write) error {
	podName := strings.TrimPrefix(claim.Name(), template.Name()+"-")
	pod, err := s.Client.Get(ctx, object.Ref{GVK: object.Pod, Namespace: claim.Namespace(), Name: podName})
	if err == nil {
		_, err = s.Client.Delete(ctx, claim.Ref(), cluster.Deletion{UID: claim.UID(), ResourceVersion: claim.ResourceVersion(), DryRun: w.DryRun})
	}
	if err == nil && pod != nil && pod.Str("spec", "nodeName") == "" { // one that runs is older than the template
		_, err = s.Client.Delete(ctx, pod.Ref(), cluster.Deletion{UID: pod.UID(), DryRun: w.DryRun})
	}
	if err != nil {
		return fmt.Errorf("%s has no volume, and cannot be made anew from its template: %w", describeClaim(claim), err)
	}
	return nil
}

// unfollowed returns a warning if a template has changed in a way that an existing claim cannot.
func unfollowed(claim, was, template object.Object) []string {
	fields := plan.Unfollowed(was, template)
	if plan.Shrunk(claim, was, template) || plan.Outgrown(claim, template) && !bound(claim) {
		fields = append(fields, "size")
	}
	if was == nil || len(fields) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the existing claims of the template %q keep their %s; only new claims follow the template",
		template.Name(), strings.Join(fields, " and "))}
}

// disownClaims removes a set from the owners of its claims.
func (u *update) disownClaims(ctx context.Context, set object.Object) error {
	claims, err := u.claimsOf(ctx, set)
	for i := 0; err == nil && i < len(claims); i++ {
		owners := claims[i].List("metadata", "ownerReferences")
		others := slices.DeleteFunc(slices.Clone(owners), func(owner any) bool {
			reference, _ := owner.(map[string]any)
			return reference["uid"] == set.UID()
		})
		if len(others) < len(owners) {
			patch := object.Object{"metadata": map[string]any{"ownerReferences": others}}
			_, err = u.Client.MergePatch(ctx, claims[i].Ref(), patch, cluster.Write{Manager: plan.PlainManager})
		}
	}
	return err
}
