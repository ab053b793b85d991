package lifecycle

import (
	"cmp"
	"context"

	"github.com/fairlead-dev/fairlead/internal/cluster"
)

// Handover is a resource's coming from another provider, which the engine shows by comparing the two providers'
// settings between the resource's Check and its Diff.
type Handover struct {
	// Former is the other provider's cluster, if that is not this one.
	Former *cluster.Client
	// Blind is set if the engine compared this provider with itself. It does so after a run that was stopped midway
	// through a move to another cluster, and would then take the resources that are left for unchanged.
	Blind bool
}

// HandOver announces that the resource now being planned comes from another provider.
func (o *Objects) HandOver(h Handover) { o.handover.Store(&h) }

// Handover returns what was last announced, if anything.
func (o *Objects) Handover() Handover { return *cmp.Or(o.handover.Load(), &Handover{}) }

func (o *Objects) strandedByMove(ctx context.Context, prior Prior) bool {
	if h := o.handover.Load(); h == nil || !h.Blind {
		return false
	}
	live, err := o.Client.Find(ctx, prior.ref())
	if err != nil || live != nil && live.UID() == prior.Live.UID() || live == nil && finishedAndGone(prior) {
		return false
	}
	o.HandOver(Handover{Former: cluster.Offline("")})
	return true
}
