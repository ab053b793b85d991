package release

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// awaitedKinds are those that Helm waits for. A chart's Ingress, say, often waits for a controller that comes later.
var awaitedKinds = []schema.GroupVersionKind{
	object.Deployment, object.StatefulSet, object.DaemonSet, object.ReplicaSet, object.ReplicationController,
	object.Pod, object.Service, object.Claim,
}

func (op *operation) awaits(it *item) bool {
	return op.waits() && (slices.ContainsFunc(awaitedKinds, it.wanted.Is) || op.WaitForJobs && it.wanted.Is(object.Job) ||
		settings.AnnotationsOf(it.wanted).WaitFor != "")
}

func (op *operation) awaitReady(ctx context.Context, awaited items) error {
	defer op.Waiter.Expect(awaited.where((*item).written).lives())()
	return op.awaitAll(ctx, awaited, func(ctx context.Context, it *item, report lifecycle.Reporter) (object.Object, error) {
		return op.Waiter.Updated(ctx, it.former, it.live, report)
	})
}

func (op *operation) awaitGone(ctx context.Context, deleted items) error {
	return op.awaitAll(ctx, deleted, func(ctx context.Context, it *item, report lifecycle.Reporter) (object.Object, error) {
		return op.Waiter.Gone(ctx, it.live, report)
	})
}

var errAnotherFailed = errors.New("another object has failed")

// awaitAll waits for all at once. One that cannot recover ends the others' waits; a timeout tells of each.
func (op *operation) awaitAll(ctx context.Context, all items,
	await func(context.Context, *item, lifecycle.Reporter) (object.Object, error),
) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	rows := &board{Reporter: op.Report}
	errs := make([]error, len(all))
	var group sync.WaitGroup
	for i, it := range all {
		group.Go(func() {
			defer rows.show(it.ref, "")
			if _, err := await(ctx, it, about(it.ref, rows)); err != nil && !errors.Is(err, errAnotherFailed) {
				errs[i] = err
				stop(errAnotherFailed)
			}
		})
	}
	group.Wait()
	slices.Reverse(errs) // workloads come last, and theirs is the failure that explains the rest
	return joined(errs)
}
