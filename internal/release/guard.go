package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// dropped is the cause of a removal in an upgrade.
const dropped = "the chart and values no longer make it. With the annotation " + chart.ResourcePolicy + ": keep it would stay in the cluster"

// guard puts objects that are to be deleted to the data guard. What this same operation has made holds no one's data,
// unless it is an heir. arrivals are the objects that come in their stead, and why says what the guard is to make of each.
func (op *operation) guard(ctx context.Context, doomed, arrivals items, why lifecycle.Removal) error {
	if op.Config.AllowDataLoss.Covers(op.ID()) {
		return nil
	}
	doomed = doomed.where(func(it *item) bool { return !it.created || it.heir })
	return each(len(doomed), func(i int) error {
		removal := why
		removal.Object, removal.Successor = doomed[i].live, arrivals.successorOf(doomed[i])
		removal.Cause = fmt.Sprintf("it is part of release %s, and %s", op.ID(), why.Cause)
		return op.Guard.Check(ctx, removal, op.Report)
	})
}

// guardDropped is the guard for what a revision no longer has.
func (op *operation) guardDropped(ctx context.Context, r *revision) error {
	arrivals := r.items.where(func(it *item) bool { return len(it.before) == 0 })
	return op.guard(ctx, op.doomed(r.items), arrivals, lifecycle.Removal{Cause: dropped, Part: true})
}

// successorOf returns the StatefulSet that takes another's place under a new name. Its pods would start on new, empty
// claims, though nothing is deleted. The template tells which it is, unless that was renamed too or a post-renderer
// dropped its name; a claim template of the same name then has to do.
func (all items) successorOf(old *item) object.Object {
	if !old.live.Is(object.StatefulSet) {
		return nil
	}
	sets := all.where(func(it *item) bool { return it.wanted.Is(object.StatefulSet) })
	for _, succeeds := range []func(*item) bool{
		func(it *item) bool { return it.ref.Key() == old.ref.Key() },
		func(it *item) bool { return it.template == old.template },
		func(it *item) bool { return shareAClaimTemplate(it.wanted, old.live) },
	} {
		if i := slices.IndexFunc(sets, succeeds); i >= 0 {
			return sets[i].wanted
		}
	}
	return nil
}

func shareAClaimTemplate(a, b object.Object) bool {
	return slices.ContainsFunc(a.Maps("spec", "volumeClaimTemplates"), func(own object.Object) bool {
		return slices.ContainsFunc(b.Maps("spec", "volumeClaimTemplates"), func(other object.Object) bool {
			return own.Name() == other.Name()
		})
	})
}
