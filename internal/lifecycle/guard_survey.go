package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// survey finds the data that one removal touches. What the identity may not look at counts as lost.
type survey struct {
	*Guard
	Removal
	lost, kept []string
}

func (s *survey) lose(format string, args ...any) {
	s.lost = append(s.lost, fmt.Sprintf(format, args...))
}

func (s *survey) inspect(ctx context.Context, live object.Object) error {
	switch {
	case live.Is(object.Claim) && bound(live) && !s.Moved && plan.Shrunk(live, live, s.Successor):
		// Even if the volume is retained: a mistyped size must not give the pods an empty disk.
		s.lose("%s cannot shrink to %v: only a new, empty claim could be that size", describeClaim(live), plan.Size(s.Successor))
		return nil
	case live.Is(object.Claim):
		return s.deletingClaims(ctx, live)
	case live.Is(object.Volume):
		s.deletingVolume(live)
		return nil
	case live.Is(object.StatefulSet):
		return s.deletingSet(ctx, live)
	case live.Is(object.Namespace):
		return s.deletingNamespace(ctx, live)
	}
	return s.deletingDefinition(ctx, live)
}

// fromState judges by the object as it was last seen. Delete looks again, in the cluster.
func (s *survey) fromState() {
	switch stored := s.Object; {
	case stored.Is(object.Claim) && bound(stored):
		s.lose("the volume of %s, unless its reclaim policy is Retain", describeClaim(stored))
	case stored.Is(object.Volume):
		s.deletingVolume(stored)
	case stored.Is(object.StatefulSet):
		for _, template := range stored.Maps("spec", "volumeClaimTemplates") {
			first := object.Ref{GVK: object.Claim, Namespace: stored.Namespace(), Name: template.Name() + "-" + stored.Name() + "-0"}
			s.setsClaim(stored, object.Merge(nil, first.Stub(), template))
		}
	}
}

func bound(claim object.Object) bool {
	return claim.Str("spec", "volumeName") != "" && claim.Str("status", "phase") != "Lost"
}

func describeClaim(claim object.Object) string {
	return fmt.Sprintf("the claim %s (%v)", claim.Ref().ID(), plan.Size(claim))
}

// deletingClaims reads the claims' volumes side by side, since a Check that waits holds up the whole engine.
func (s *survey) deletingClaims(ctx context.Context, claims ...object.Object) error {
	const atOnce = 16
	claims = slices.DeleteFunc(claims, func(claim object.Object) bool { return !bound(claim) || !s.counts(claim) })
	volumes, faults := make([]object.Object, len(claims)), make([]error, len(claims))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, claim := range claims {
		group.Go(func() error {
			volumes[i], faults[i] = s.Client.Get(ctx, object.Ref{GVK: object.Volume, Name: claim.Str("spec", "volumeName")})
			return nil
		})
	}
	_ = group.Wait() // the faults are judged below, in order
	for i, claim := range claims {
		volume := fmt.Sprintf("the volume %s of %s", claim.Str("spec", "volumeName"), describeClaim(claim))
		switch policy := volumes[i].Str("spec", "persistentVolumeReclaimPolicy"); {
		case cluster.IsDenied(faults[i]):
			s.lose("%s, whose reclaim policy this identity may not read", volume)
		case faults[i] != nil:
			return faults[i]
		case policy == "Retain":
			s.kept = append(s.kept, volume+" is retained with its data, and no new claim will bind to it by itself")
		case volumes[i] != nil && !s.lifted(volumes[i]):
			s.lose("%s, whose reclaim policy is %s", volume, policy)
		}
	}
	return nil
}

func (s *survey) deletingVolume(volume object.Object) {
	if volume.Str("spec", "persistentVolumeReclaimPolicy") == "Delete" {
		s.lose("the disk of the volume %s (%v), whose reclaim policy is Delete", volume.Name(), volume.Get("spec", "capacity", "storage"))
	}
}

// boundClaims returns the claims of a namespace that hold data and are under guard.
func (s *survey) boundClaims(ctx context.Context, namespace string) ([]object.Object, error) {
	page, err := s.Client.List(ctx, object.Ref{GVK: object.Claim, Namespace: namespace}, cluster.Query{})
	var claims []object.Object
	for _, claim := range page.Items {
		if bound(claim) && s.counts(claim) {
			claims = append(claims, claim)
		}
	}
	return claims, err
}

func (s *survey) deletingNamespace(ctx context.Context, namespace object.Object) error {
	claims, err := s.boundClaims(ctx, namespace.Name())
	if cluster.IsDenied(err) {
		s.lose("any claims in it, which this identity may not list")
		return nil
	}
	return cmp.Or(err, s.deletingClaims(ctx, claims...))
}

func (s *survey) deletingSet(ctx context.Context, set object.Object) error {
	if len(set.List("spec", "volumeClaimTemplates")) == 0 {
		return nil
	}
	claims, err := s.boundClaims(ctx, set.Namespace())
	if cluster.IsDenied(err) {
		s.Object = set
		if s.fromState(); s.Successor == nil && s.takesClaims(set) {
			s.lose("its claims, which this identity may not list: its persistentVolumeClaimRetentionPolicy deletes them")
		}
		return nil
	}
	claims = slices.DeleteFunc(claims, func(claim object.Object) bool { return plan.TemplateOf(set, claim) == nil })
	switch {
	case err != nil || len(claims) == 0:
	case s.Successor != nil:
		for _, claim := range claims {
			s.setsClaim(set, claim)
		}
	case s.takesClaims(set):
		err = s.deletingClaims(ctx, claims...)
	default:
		var stay []string
		for _, claim := range claims {
			stay = append(stay, claim.Name())
		}
		s.kept = append(s.kept, fmt.Sprintf("the claims of %s stay, with their data: %s", set.Ref(), plan.Enumerate(stay)))
	}
	return err
}

// takesClaims reports whether a StatefulSet's claims are deleted with it.
func (s *survey) takesClaims(set object.Object) bool {
	return deletesClaims(set) && !s.InPlace && settings.AnnotationsOf(set).Propagation != metav1.DeletePropagationOrphan
}

func deletesClaims(set object.Object) bool {
	return set.Str("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

// setsClaim judges one claim of a StatefulSet that has a successor, whose pods should find it as it is.
func (s *survey) setsClaim(set, claim object.Object) {
	if s.Successor == nil {
		return
	}
	switch template := plan.TemplateOf(s.Successor, claim); {
	case s.takesClaims(set):
		s.lose("%s would be deleted, since persistentVolumeClaimRetentionPolicy.whenDeleted is Delete", describeClaim(claim))
	case object.HasUnknown(s.Successor.Get("spec", "volumeClaimTemplates")) || object.IsUnknown(s.Successor["spec"]):
	case template == nil || s.Moved:
		s.lose("%s would be left behind, and the pods would start without its data", describeClaim(claim))
	case plan.Shrunk(claim, plan.TemplateOf(set, claim), template):
		s.lose("%s cannot shrink to %v: only a new, empty claim could be that size", describeClaim(claim), plan.Size(template))
	}
}

func (s *survey) deletingDefinition(ctx context.Context, crd object.Object) error {
	defined, _ := object.DefinedBy(crd)
	var collection object.Ref
	for _, version := range crd.Maps("spec", "versions") {
		// The stored version needs no conversion webhook, which may be gone by now.
		if version.Bool("served") && (collection.GVK.Empty() || version.Bool("storage")) {
			collection.GVK = defined.WithVersion(version.Str("name"))
		}
	}
	if collection.GVK.Empty() {
		s.lose("any objects of the kind %s, which cannot be listed since no version is served", defined.Kind)
		return nil
	}
	page, err := s.Client.List(ctx, collection, cluster.Query{MetadataOnly: true})
	if cluster.IsDenied(err) {
		s.lose("any objects of the kind %s, which this identity may not list", defined.Kind)
	} else if err != nil && !cluster.Is[*cluster.NotServedError](err) {
		return err
	}
	for _, instance := range page.Items {
		if s.counts(instance) {
			s.lose("%s, which goes with its definition", instance.Ref())
		}
	}
	return nil
}
