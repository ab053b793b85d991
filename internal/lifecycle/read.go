package lifecycle

import (
	"context"
	"sync"
	"time"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Read refreshes an object, or imports one. The inputs that it returns have the drift written into them.
// An object that is not ready comes with an error, which the engine shows as a warning.
func (o *Objects) Read(ctx context.Context, c Call, prior Prior) (state.Checkpoint, error) {
	if prior.Inputs.Kind() == "" && prior.Live.UID() == "" {
		return o.importObject(ctx, c, prior.ID)
	}
	saved := prior.Checkpoint
	saved.Inputs = prior.declared()
	saved.Secrets = append(saved.Secrets, prior.Recorded.Secrets...)
	live, err := o.listed(ctx, prior.ref(), o.Client.Find)
	switch {
	case err != nil:
		return state.Checkpoint{}, Failure("read", prior.ref(), err)
	case live == nil && finishedAndGone(prior):
		return saved, nil
	case live == nil && !c.Patch && o.midway(ctx, prior.Live), live != nil && live.Is(object.StatefulSet) && orphaning(live):
		saved.Unfinished = true
		return saved, nil
	case live == nil:
		return state.Checkpoint{}, nil
	}
	if live.Is(object.StatefulSet) && live.UID() != prior.Live.UID() && markOf(live) == prior.Mark && !c.Patch {
		saved.Unfinished = true // a killed run made it anew, and may have left claims to grow and pods to replace
	}
	saved.Live, saved.Inputs = live, o.observe(ctx, c, prior, live)
	saved = concealUnrecorded(c, prior, saved)
	if prior.Imported && prior.Recorded.Object.Kind() == "" {
		return saved, nil // what get() reads is not ours to judge
	}
	return saved, o.waiter.Check(ctx, live)
}

func (o *Objects) observe(ctx context.Context, c Call, prior Prior, live object.Object) object.Object {
	declared := prior.declared()
	observed := object.Observe(declared, prior.Live, live, ownersOf(live, c.Patch, prior.FieldManager))
	want, _ := declared.At(replicas)
	if have, _ := observed.At(replicas); !object.Equal(want, have) && plan.Scaler(live) != "" && o.autoscaled(ctx, live) {
		observed.SetAt(replicas, want)
	}
	return observed
}

// batch serves the reads of one collection from lists. It lists no more than a fixed multiple of what has been
// asked for, so a few objects in a crowded namespace are still read one by one.
type batch struct {
	mu            sync.Mutex
	asked, listed int
	items         map[string]object.Object
	next          string
	ended         bool
	fetched       time.Time
}

const (
	listedPerRead = 16
	smallestPage  = 48
	largestPage   = 500
	batchLifetime = 30 * time.Second
)

// listed returns an object from a list, or else asks for it alone: that it is gone is never concluded from a list.
func (o *Objects) listed(ctx context.Context, ref object.Ref, alone getter) (object.Object, error) {
	if ref.GVK != object.CRD { // a page of those is tens of megabytes
		if live := o.batches.For(ref.Collection()).take(ctx, o.Client, ref); live != nil {
			return live, nil
		}
	}
	return alone(ctx, ref)
}

type getter func(context.Context, object.Ref) (object.Object, error)

func (b *batch) take(ctx context.Context, client *cluster.Client, ref object.Ref) object.Object {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.asked++; time.Since(b.fetched) > batchLifetime {
		b.items = map[string]object.Object{}
	}
	if credit := b.asked*listedPerRead - b.listed; b.items[ref.Name] == nil && !b.ended && credit >= smallestPage {
		query := cluster.Query{Limit: min(credit, largestPage), Continue: b.next}
		if ref.GVK == object.Secret {
			query.Fields = "type!=helm.sh/release.v1" // large, and many
		}
		page, err := client.Page(ctx, ref, query)
		b.listed, b.next, b.ended, b.fetched = b.listed+query.Limit, page.Continue, err != nil || page.Continue == "", time.Now()
		for _, item := range page.Items {
			b.items[item.Name()] = item
		}
	}
	live := b.items[ref.Name]
	delete(b.items, ref.Name)
	return live
}
