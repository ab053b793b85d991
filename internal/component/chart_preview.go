package component

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
)

// previewHooks names the hooks that the update will run, and fails for one that it could not make.
func (in *installation) previewHooks(ctx context.Context, made *rendering, next record) error {
	begun, unfinished, err := in.due(ctx, made, next)
	op := cmp.Or(begun, unfinished)
	if err != nil || op == nothing {
		return nil //nolint:nilerr // a preview may lack the cluster, or the permissions, that the update has
	}
	hooks, err := in.hooksFor(ctx, made, op)
	if err != nil {
		return err
	}
	events := []chart.Event{op.before(), op.after()}
	if begun == nothing {
		events = events[1:]
	}
	var lines []string
	var due []chart.Hook
	for _, event := range events {
		var names []string
		for _, hook := range hooks {
			if hook.RunsAt(event) {
				names, due = append(names, hook.Kind+" "+cmp.Or(hook.Name, hook.Path)), append(due, hook)
			}
		}
		if len(names) > 0 {
			lines = append(lines, fmt.Sprintf("runs the %s hooks: %s", event, strings.Join(names, ", ")))
		}
	}
	if len(lines) > 0 {
		in.report.Note(strings.Join(lines, "\n"))
	}
	errs := make([]error, len(due))
	var group sync.WaitGroup
	for i, hook := range due {
		if !slices.ContainsFunc(due[:i], func(h chart.Hook) bool { return h.Hook == hook.Hook }) {
			group.Go(func() {
				if err := in.tryHook(ctx, op, hook); err != nil {
					errs[i] = fmt.Errorf("the hook %s: %w", hook.Path, err)
				}
			})
		}
	}
	group.Wait()
	return errors.Join(errs...)
}

func (in *installation) tryHook(ctx context.Context, op operation, hook chart.Hook) error {
	wanted := chart.Placed(hook.Object, in.options.Namespace)
	switch err := in.hookRunner(op).Try(ctx, hook, in.report); {
	case err == nil || in.Excuse(in.report, wanted, err):
		return nil
	case chart.IsFaulty(err):
		return lifecycle.Failure("create", wanted.Ref(), err)
	default:
		return err
	}
}
