package lifecycle

import (
	"context"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// ResizeSet makes a StatefulSet that is no resource of its own, such as a Release's, anew around its pods and claims.
// resized is the set as the server would have it, if the sizes in claim templates could be updated.
//
// No state says that the work is unfinished, so the claims grow first: until the old set goes, the next run finds
// the same difference, and afterwards only a set to create.
func (o *Objects) ResizeSet(ctx context.Context, old, resized object.Object, w cluster.Write, report Reporter) (object.Object, error) {
	u := &update{Objects: o, Call: Call{Preview: w.DryRun, Report: report}}
	u.prior.Live = old
	successor := object.Normalize(resized)
	delete(successor, "status")
	if err := o.prove(ctx, old, successor, 0, report); err != nil && !cluster.IsUntriable(err) {
		return nil, err
	}
	if err := u.vetClaims(ctx, successor); err != nil {
		return nil, err
	}
	if w.DryRun {
		report.Note(madeAnew)
		return resized, nil
	}
	if err := o.growClaims(ctx, nil, successor, report); err != nil {
		return nil, err
	}
	if err := u.deleteAlone(ctx, old); err != nil {
		return nil, err
	}
	set, err := o.createAgain(ctx, successor, w)
	if err == nil {
		set, err = o.handBack(ctx, set, resized, w)
	}
	if err != nil {
		return nil, err
	}
	return set, o.growClaims(ctx, old, set, report) // for claims that never got a volume, which only the new set can renew
}

// AroundOrphans returns a StatefulSet that is to be created, with room for the pods that a set of its name has left.
// If it leaves its replicas to an autoscaler, it would start with one and delete the rest, perhaps with their claims.
func (s Setting) AroundOrphans(ctx context.Context, set object.Object) (object.Object, error) {
	if !set.Is(object.StatefulSet) || set.Get("spec", "replicas") != nil {
		return set, nil
	}
	pods, err := s.podsOf(ctx, set)
	if cluster.IsDenied(err) { // Helm needs no such permission
		return set, nil
	}
	if pods = slices.DeleteFunc(pods, func(pod object.Object) bool { return !orphaned(pod) }); len(pods) > 0 {
		last := int64(object.Ordinal(pods[len(pods)-1].Name(), set.Name()))
		set = set.Clone()
		set.Set(max(1, last+1-set.Int("spec", "ordinals", "start")), "spec", "replicas")
	}
	return set, err
}
