package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// Guard keeps every command but `pulumi destroy` from losing data unless it is told to.
type Guard struct{ Setting }

// NewGuard makes no request.
func NewGuard(s Setting) *Guard { return &Guard{s} }

// In returns the same guard for another cluster.
func (g *Guard) In(client *cluster.Client) *Guard {
	other := *g
	other.Client = client
	return &other
}

// Removal is a step that deletes an object.
type Removal struct {
	// Object is the object as it was declared or last seen.
	Object object.Object
	// Successor is the object that takes its place, if any.
	Successor object.Object
	// Cause completes the sentence "Cause: ...".
	Cause string
	// Moved is set if the successor is in another cluster, and InPlace if it is a StatefulSet made anew around
	// the old one's pods and claims.
	Moved, InPlace bool
	// Unmounted is set if the step only takes a claim from its workload, ahead of the delete.
	Unmounted bool
	// Part is set if the object is no resource of its own, and the resource that makes it stays.
	Part bool
	// Unsure is set if the step rests on unknown values. It is then only warned of, and judged again once they are known.
	Unsure bool
}

// Check returns a [plan.Refusal] if the step would lose data. It makes no request for a kind that holds none.
// With a [cluster.Optional] context, which is for a plan, it goes by the object as last seen if there is no cluster.
func (g *Guard) Check(ctx context.Context, r Removal, report Reporter) error {
	if !plan.HoldsData(r.Object) || g.Command().Destroy {
		return nil
	}
	ref := r.Object.Ref()
	ref.Namespace = keyOf(r.Object).Namespace
	declared := r.Successor
	if declared == nil {
		declared = r.Object
	}
	if settings.AnnotationsOf(declared).AllowDataLoss {
		g.Memory.Permitted.Set(ref.Key(), true)
	}
	if g.lifted(ref.Stub()) {
		return nil
	}

	found, err := g.survey(ctx, ref, r)
	if err != nil {
		return Failure("tell whether data would be lost with", ref, err)
	}
	for _, kept := range found.kept {
		report.Warn(kept)
	}
	if len(found.lost) == 0 {
		return nil
	}
	refusal := &plan.Refusal{Object: ref, Verb: r.verb(), Cause: r.Cause, Losses: found.lost, Part: r.Part}
	if r.Unsure {
		report.Warn(fmt.Sprintf("%s. If it does, the update will refuse to %s %s, because data would be lost: %s",
			r.Cause, refusal.Verb, ref, plan.Enumerate(found.lost)))
		return nil
	}
	return refusal
}

func (r Removal) verb() string {
	switch {
	case r.Unmounted:
		return "unmount"
	case r.InPlace:
		return "change"
	case r.Successor != nil:
		return "replace"
	}
	return "delete"
}

func (g *Guard) survey(ctx context.Context, ref object.Ref, r Removal) (survey, error) {
	s := survey{Guard: g, Removal: r}
	live, err := g.Client.Find(ctx, ref)
	switch {
	case r.Moved && cluster.Is[*cluster.UnreachableError](err):
		return s, nil // the former cluster has gone, and its data with it
	case errors.Is(err, cluster.ErrNoCluster), cluster.IsOptional(ctx) && cluster.IsOffline(err):
		s.fromState()
		return s, nil
	case err != nil || !g.counts(live):
		return s, err
	}
	err = s.inspect(ctx, live)
	return s, err
}

// counts reports whether an object is there to stay, and is under guard.
func (g *Guard) counts(live object.Object) bool {
	return live != nil && !live.Terminating() && !g.lifted(live)
}

func (g *Guard) lifted(o object.Object) bool {
	return settings.AnnotationsOf(o).AllowDataLoss || g.Config.AllowDataLoss.Covers(o.Ref().ID()) || g.Memory.Permitted.Get(keyOf(o))
}
