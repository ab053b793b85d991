package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// A taint, and a rename without an alias, look like a create. The delete that follows is refused, but only once the
// pods have started on an empty disk. These two refuse earlier, and in a preview too.

// guardTainted refuses to make a claim with a generated name while pods use one that was made for the same resource.
// What a killed run left behind looks the same, but nothing has learnt its name.
func (o *Objects) guardTainted(ctx context.Context, c Call, desired object.Object) error {
	if !desired.Is(object.Claim) || !settings.AnnotationsOf(desired).Autonamed || desired.Namespace() == "" {
		return nil
	}
	for _, claim := range o.autonamedIn(ctx, desired.Ref().Collection()).madeFor(c.URN) {
		if o.accountedFor(claim.Ref()) {
			continue
		}
		pods, _ := o.Client.List(ctx, object.Ref{GVK: object.Pod, Namespace: claim.Namespace()}, cluster.Query{})
		if i := slices.IndexFunc(pods.Items, func(pod object.Object) bool {
			return slices.Contains(object.MountedClaims(pod), claim.Ref())
		}); i >= 0 {
			cause := fmt.Sprintf("it was made for this resource and pod %s uses it, so the resource is most likely tainted, "+
				"which `pulumi state untaint` undoes", pods.Items[i].Name())
			if err := o.guardAhead(ctx, Removal{Object: claim, Successor: desired, Cause: cause}); err != nil {
				return err
			}
		}
	}
	return nil
}

// guardMounts refuses to point a workload at another of the program's claims while its own is about to be deleted.
func (o *Objects) guardMounts(ctx context.Context, was, desired object.Object) error {
	for _, swap := range plan.SwappedClaims(was, desired) {
		if !o.Memory.Expects(swap.To.Key()) || o.accountedFor(swap.From) {
			continue
		}
		claim, _ := o.Client.Get(ctx, swap.From)
		if settings.AnnotationsOf(claim).Autonamed || o.madeHere(claim) {
			cause := fmt.Sprintf("%s would mount the claim %s in its place, and the program no longer declares it", was.Ref(), swap.To.Name)
			if o.Command().Limited() {
				cause += ", or else --target or --exclude leaves it out of this run"
			}
			if err := o.guardAhead(ctx, Removal{Object: claim, Unmounted: true, Cause: cause}); err != nil {
				return err
			}
		}
	}
	return nil
}

// guardAhead refuses a removal that is only foreseen, unless the run comes to the object in a moment. What cannot be
// found out is left to the delete.
func (o *Objects) guardAhead(ctx context.Context, r Removal) error {
	refusal := o.guard.Check(ctx, r, silent{})
	if !cluster.Is[*plan.Refusal](refusal) {
		return nil
	}
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := (cluster.Backoff{}); !o.accountedFor(r.Object.Ref()); pause.Wait(ctx) {
		if ctx.Err() != nil {
			return refusal
		}
	}
	return nil
}

// accountedFor reports whether the program still declares an object, or its replacement has been let through.
func (s Setting) accountedFor(ref object.Ref) bool {
	_, replaced := s.Memory.Replaced.Lookup(ref.Key())
	return replaced || s.Memory.Expects(ref.Key())
}
