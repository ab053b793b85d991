package release

import (
	"context"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
)

func (op *operation) runHooks(ctx context.Context, r *record, hooks []chart.Hook, event chart.Event) error {
	// The times in the record tell other runs that this one is alive. They are not worth failing for.
	signOfLife := func(ctx context.Context) { _ = op.store.update(ctx, r) }
	waited := false
	runner := op.hookRunner(func(ctx context.Context) {
		waited = true
		signOfLife(ctx)
	})
	err := chart.RunHooks(ctx, hooks, event, rewordedHooks{runner, op})
	if err == nil && waited && (event == chart.PreInstall || event == chart.PreUpgrade) {
		signOfLife(ctx)
	}
	return err
}

// hookRunner calls beforeWait each time that a hook is to be awaited.
func (op *operation) hookRunner(beforeWait func(context.Context)) *chart.ClusterHooks {
	return &chart.ClusterHooks{
		Client: op.Client, Namespace: op.Namespace, Limit: op.step,
		Finished: func(ctx context.Context, live object.Object) error {
			beforeWait(ctx)
			_, err := op.Waiter.Finished(ctx, live, about(live.Ref(), op.Report))
			return err
		},
		Gone: func(ctx context.Context, live object.Object) error {
			_, err := op.Waiter.Gone(ctx, live, about(live.Ref(), op.Report))
			return err
		},
		Guard: func(ctx context.Context, live object.Object) error {
			return op.guard(ctx, items{{ref: live.Ref(), live: live}}, nil, lifecycle.Removal{
				Cause: "it is a hook, which is deleted before it runs again", Part: true,
			})
		},
	}
}
