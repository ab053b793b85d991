package component

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// operation is what Helm would call this run.
type operation string

const (
	nothing operation = ""
	install operation = "install"
	upgrade operation = "upgrade"
)

func (op operation) before() chart.Event { return chart.Event("pre-" + op) }
func (op operation) after() chart.Event  { return chart.Event("post-" + op) }

// deployWithHooks registers the children, between the hooks that are due.
func (in *installation) deployWithHooks(ctx context.Context, made *rendering, next record) error {
	applyPins(made.children, next.Pins)
	in.nameIdleHooks(made.hooks)
	hasHooks := len(made.hooks) > 0 || !in.rendering() && in.chart.HooksTellUpgrades()
	if !hasHooks && len(made.draws) == 0 && !in.needsRecord {
		return registerAll(ctx, made.children, in.monitor.registerChild)
	}
	if !in.deploying(made.children) {
		// The change is still to come, and its hooks and its draws with it.
		return registerAll(ctx, made.children, in.monitor.registerChild)
	}
	if hasHooks {
		if err := in.notePlace(ctx, &next); err != nil {
			return err
		}
	}
	if !hasHooks || in.preview {
		if err := in.saveAndRegister(ctx, next, made.children); err != nil || !hasHooks {
			return err
		}
		return in.previewHooks(ctx, made, next)
	}
	begun, unfinished, err := in.due(ctx, made, next)
	if err != nil {
		return err
	}
	if begun == nothing && unfinished == nothing {
		return in.saveAndRegister(ctx, next, made.children)
	}
	return in.perform(ctx, made, next, begun, unfinished)
}

func (in *installation) saveAndRegister(ctx context.Context, next record, children []*child) error {
	if err := in.save(ctx, next); err != nil {
		return err
	}
	return registerAll(ctx, children, in.monitor.registerChild)
}

// perform carries out an operation that begins now, or finishes one that an earlier run began.
func (in *installation) perform(ctx context.Context, made *rendering, next record, begun, unfinished operation) error {
	op, rest := cmp.Or(begun, unfinished), made.children
	hooks, err := in.hooksFor(ctx, made, op)
	if err != nil {
		return err
	}
	if begun == install {
		// Helm has these in place before any hook.
		var first []*child
		first, rest = partition(rest, func(c *child) bool { return isFoundation(c.Object) && len(c.needs) == 0 })
		if err := registerAll(ctx, first, in.monitor.registerChild); err != nil {
			return err
		}
	}
	runner := in.hookRunner(op)
	if begun != nothing {
		if err := chart.RunHooks(ctx, hooks, op.before(), runner); err != nil {
			return err
		}
	}
	marked := op == install || slices.ContainsFunc(hooks, func(h chart.Hook) bool { return h.RunsAt(op.after()) })
	if marked && op != unfinished {
		in.markUnfinished(ctx, op)
	}
	if err := in.saveAndRegister(ctx, next, rest); err != nil {
		return err
	}
	if slices.ContainsFunc(made.children, func(c *child) bool { return !c.applied }) {
		return nil // the engine goes on after an error, and has reported it
	}
	if err := chart.RunHooks(ctx, hooks, op.after(), runner); err != nil || !marked && unfinished == nothing {
		return err
	}
	_, err = in.Client.Delete(ctx, in.marker(), cluster.Deletion{})
	if cluster.IsDenied(err) {
		return nil // so it could not be made either, which has been said
	}
	return err
}

// hooksFor returns the hooks as an operation renders them. The children always come from an install's render, as
// they do under the stock provider.
func (in *installation) hooksFor(ctx context.Context, made *rendering, op operation) ([]chart.Hook, error) {
	if op != upgrade || !in.chart.HooksTellUpgrades() {
		return made.hooks, nil
	}
	options := in.options
	options.IsUpgrade = true
	upgraded, err := in.render(ctx, options, chart.Varying(in.options, made.draws))
	if err != nil {
		return nil, err
	}
	return upgraded.hooks, nil
}

func partition(children []*child, test func(*child) bool) (passed, rest []*child) {
	for _, c := range children {
		if test(c) {
			passed = append(passed, c)
		} else {
			rest = append(rest, c)
		}
	}
	return passed, rest
}

func isFoundation(o object.Object) bool { return o.Is(object.CRD) || o.Is(object.Namespace) }

// deploying reports whether this run may change one of the children.
func (in *installation) deploying(children []*child) bool {
	request := in.monitor.request
	above := append([]string{in.monitor.urn, request.Parent}, request.Dependencies...)
	if provider := request.Providers["kubernetes"]; provider != "" {
		above = append(above, provider[:strings.LastIndex(provider, "::")]) // without its ID
	}
	types, _ := state.SplitURN(in.monitor.urn)
	command := in.Command()
	return command.Deploys(in.monitor.urn, above) && len(children) == 0 || slices.ContainsFunc(children, func(c *child) bool {
		return command.Deploys(types+"$"+tokenOf(c.Object.GVK())+"::"+c.name, above)
	})
}

func (in *installation) hookRunner(op operation) *chart.ClusterHooks {
	timeouts := in.monitor.request.CustomTimeouts
	limit, _ := time.ParseDuration(timeouts.GetUpdate()) // the engine has checked them
	if op == install {
		limit, _ = time.ParseDuration(timeouts.GetCreate())
	}
	return &chart.ClusterHooks{
		Client: in.Client, Namespace: in.options.Namespace,
		Limit: func(ctx context.Context) (context.Context, context.CancelFunc) {
			return context.WithTimeoutCause(ctx, cmp.Or(limit, settings.DefaultTimeout),
				lifecycle.Limit{Setting: lifecycle.CustomTimeouts})
		},
		Finished: func(ctx context.Context, live object.Object) error {
			in.report.Status(fmt.Sprintf("running the hook %s", live.Ref()))
			_, err := in.Waiter.Finished(ctx, live, in.report)
			return err
		},
		Gone: func(ctx context.Context, live object.Object) error {
			_, err := in.Waiter.Gone(ctx, live, in.report)
			return err
		},
		Guard: func(ctx context.Context, live object.Object) error {
			if err := in.spareResource(ctx, live); err != nil {
				return err
			}
			return in.Guard.Check(ctx, lifecycle.Removal{Object: live, Cause: "it is a hook of the chart, which is made anew", Part: true}, in.report)
		},
	}
}

// spareResource refuses to let a hook take the place of another resource's object. The stock provider drops hooks,
// so programs have come to declare their ServiceAccounts and Secrets themselves.
func (in *installation) spareResource(ctx context.Context, live object.Object) error {
	if live.Is(object.CRD) || live.Annotation("helm.sh/hook") != "" || !object.ByPulumi(live) {
		return nil
	}
	if before, err := in.previousObjects(ctx, nil); err != nil || before[live.Ref().Key()] != nil {
		return err // the chart's own, which its new version has made a hook
	}
	return fmt.Errorf("%s is a hook of the chart, which would delete the object of that name that another Pulumi resource manages. "+
		"Remove that resource in a run of its own, or turn the hook off in the chart's values", live.Ref())
}

// nameIdleHooks names the hooks that never run: the engine does not tell a provider when a component is deleted.
func (in *installation) nameIdleHooks(hooks []chart.Hook) {
	var idle []string
	for _, hook := range hooks {
		for _, event := range []chart.Event{chart.PreDelete, chart.PostDelete, chart.PreRollback, chart.PostRollback} {
			if hook.RunsAt(event) {
				idle = append(idle, fmt.Sprintf("%s %s (%s)", hook.Kind, hook.Name, event))
			}
		}
	}
	if len(idle) > 0 && !in.Config.SuppressHelmHookWarnings {
		in.report.Warn(fmt.Sprintf("a Chart cannot run delete or rollback hooks: %s. If they matter, use a helm.sh/v3:Release; "+
			"if not, suppressHelmHookWarnings ends this warning", strings.Join(idle, ", ")))
	}
}
