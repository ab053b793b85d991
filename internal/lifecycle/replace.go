package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// vetReplacement refuses a replacement that would lose data, or whose new object the server would not take.
func (o *Objects) vetReplacement(ctx context.Context, c Call, seen run.Resource, successor object.Object) error {
	ctx = cluster.Optional(ctx)
	guard, removal := o.guard, Removal{Object: seen.Old, Successor: successor, Unsure: seen.Unsure}
	removal.Cause = cmp.Or(seen.Cause, "a resource option such as replaceWith or replacementTrigger asks for its replacement")
	if h := o.handover.Load(); h != nil && h.Former != nil {
		guard, removal.Moved, removal.Cause = guard.In(h.Former), true, "its provider now leads to another cluster"
	}
	if err := guard.Check(ctx, removal, c.Report); err != nil {
		return err
	}
	var replacement run.Replacement
	if !object.HasUnknown(successor) {
		if err := o.prove(ctx, seen.Old, successor, 0, c.Report); err != nil {
			if !o.Excuse(c.Report, successor, err) {
				return unproven(seen.Old, err)
			}
			replacement.Unproven = successor
		}
	}
	o.Memory.Replaced.Set(keyOf(seen.Old), replacement)
	return nil
}

func unproven(old object.Object, err error) error {
	return fmt.Errorf("%w.\n%s has not been touched", Failure("create the replacement of", old.Ref(), err), old.Ref())
}

// prove asks the server whether it would create an object once the old one has gone. The server validates and
// admits before it looks for the name or counts the quota.
func (o *Objects) prove(ctx context.Context, old, successor object.Object, patience time.Duration, report Reporter) error {
	ctx = quietly(ctx)
	trial := cluster.Write{Manager: plan.PlainManager, DryRun: true, Patience: patience}
	_, err := o.Client.Create(ctx, successor, trial)
	if apierrors.IsInvalid(err) && successor.Is(object.Service) {
		// Ports and addresses are allotted first of all, so the rest is tried without them.
		if live, _ := o.Client.Get(ctx, old.Ref()); plan.Taken(cluster.Causes(err), live) {
			_, err = o.Client.Create(ctx, withoutAllotments(successor), trial)
		}
	}
	if old.Ref().ID() != successor.Ref().ID() && cluster.Blames(err, old.Ref()) {
		report.Warn(fmt.Sprintf("this will fail unless the resource option deleteBeforeReplace is set, since %s is in the way: %v", old.Ref(), err))
		return nil
	}
	if apierrors.IsAlreadyExists(err) || cluster.IsOverQuota(err) || plan.IsSecondDefault(cluster.StatusOf(err), old) {
		return nil
	}
	return err
}

func withoutAllotments(service object.Object) object.Object {
	service = service.Clone()
	for _, field := range []string{"clusterIP", "clusterIPs", "healthCheckNodePort"} {
		service.Remove("spec", field)
	}
	for _, port := range service.Maps("spec", "ports") {
		delete(port, "nodePort")
	}
	return service
}

// findReplaced looks up the object that --replace is about. The engine then sends no old inputs at all.
func (o *Objects) findReplaced(ctx context.Context, c Call, checked object.Object, naming plan.Naming) (object.Object, error) {
	if checked.Name() == "" {
		return nil, nil
	}
	ref := checked.Ref()
	if settings.AnnotationsOf(checked).Autonamed {
		generated := regexp.MustCompile("^" + regexp.QuoteMeta(naming.Resource) + "-[0-9a-f]{8}$")
		all := o.autonamedIn(ctx, ref.Collection())
		candidates := slices.Concat(all.madeFor(c.URN), all[""])
		if i := slices.IndexFunc(candidates, func(other object.Object) bool {
			return markOf(other) != "" || generated.MatchString(other.Name())
		}); i >= 0 {
			ref = candidates[i].Ref()
		}
	}
	live, err := o.Client.Find(cluster.Optional(ctx), ref)
	if err != nil && !unanswerable(err) {
		return nil, Failure("read", ref, err)
	}
	return live, nil
}
