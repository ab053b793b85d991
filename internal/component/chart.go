package component

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// installation is a v4 Chart being made.
type installation struct {
	*construction
	chart   *chart.Chart
	options chart.Options
	// secretValues leads to the secret parts of options.Values.
	secretValues object.Paths
	// lookedUp knows the data of the Secrets that templates have read.
	lookedUp state.Vault
	// sought holds what they have looked up, which is empty if it was not there.
	sought map[object.Key]object.Object
	// needsRecord is set if the next run cannot do without this one's record, though nothing may have been drawn.
	needsRecord bool
	// saved is what an earlier run recorded, once it has been asked for.
	saved *record
	// former holds the children as state has them, which are costly to decode.
	former cluster.Memo[formerChildren]
}

// rendering is what one run of a chart's templates gives.
type rendering struct {
	children []*child
	hooks    []chart.Hook
	draws    chart.Draws
}

func helmChart(ctx context.Context, c *construction) error {
	in, err := newInstallation(ctx, c)
	if err != nil {
		return err
	}
	made, next, err := in.renderSteadily(ctx)
	if err != nil && c.preview && !c.rendering() && in.chart.Excuse(ctx, c.report, in.options, c.Memory.Expects, err) {
		return c.previewAsBefore(ctx, "the chart cannot be rendered yet")
	}
	if err != nil {
		return err
	}
	in.markSecrets(ctx, made)
	for _, child := range made.children {
		child.retain = in.retains(child.Object)
	}
	c.registered = made.children
	return in.deployWithHooks(ctx, made, next)
}

func newInstallation(ctx context.Context, c *construction) (*installation, error) {
	inputs := c.inputs.Object
	source, err := chartSource(ctx, inputs)
	if err != nil {
		return nil, err
	}
	source.Paths = chart.PathsOf(c.Config.Helm)
	values, err := ChartValues(ctx, c.inputs)
	if err != nil {
		return nil, err
	}
	c.Vault.Remember(values)
	in := &installation{construction: c, secretValues: values.Secrets, options: chart.Options{
		Name:      cmp.Or(inputs.Str("name"), c.monitor.request.Name),
		Namespace: cmp.Or(inputs.Str("namespace"), c.Client.Namespace()),
		Values:    values.Object, SkipSchemaValidation: inputs.Bool("skipSchemaValidation"),
		KubeVersion: inputs.Str("kubeVersion"), IncludeCRDs: !inputs.Bool("skipCrds"), ServeCRDs: !c.rendering(),
	}}
	if command := inputs.Str("postRenderer", "command"); command != "" {
		in.options.PostRenderer = append([]string{command}, inputs.Strings("postRenderer", "args")...)
	}
	loaded, online, err := c.loadChart(ctx, source, &in.options)
	if in.chart = loaded; online {
		in.options.Lookup = in.clusterLookup(ctx)
	}
	return in, err
}

// loadChart fetches a chart, and meanwhile asks the cluster what its templates may want to know.
func (e *Env) loadChart(ctx context.Context, source chart.Source, options *chart.Options) (loaded *chart.Chart, online bool, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		loaded, err = e.Charts.Load(ctx, source)
		return err
	})
	group.Go(func() error {
		err := options.AskCluster(ctx, e.Client)
		if online = err == nil; online || e.canDoWithout(ctx, err) {
			return nil
		}
		return err
	})
	err = group.Wait()
	return loaded, online, err
}

func (in *installation) render(ctx context.Context, options chart.Options, steady chart.Steady) (*rendering, error) {
	rendered, draws, err := in.chart.RenderSteady(ctx, options, steady)
	if err != nil {
		return nil, err
	}
	made, docs := &rendering{draws: draws}, rendered.Documents
	for _, hook := range rendered.Hooks {
		switch {
		case hook.RunsAt(chart.Test) && (len(hook.Events) == 1 || in.rendering()):
		case !in.rendering():
			made.hooks = append(made.hooks, hook)
		case in.inputs.Object.Bool("includeHooks"):
			docs = append(docs, documentOf(hook))
		}
	}
	// A child needs a name, which is all that Strict demands here.
	if docs, err = manifest.Unpack(docs, manifest.Strict); err != nil {
		return nil, err
	}
	made.children, err = in.children(ctx, source{docs: docs, namespace: options.Namespace, mode: manifest.Lenient})
	return made, err
}

func documentOf(hook chart.Hook) manifest.Document {
	return manifest.Document{Object: hook.Object, Origin: manifest.Origin{File: hook.Path}}
}

// renderOnRecord renders with the random values of earlier runs, and returns the record for the next.
func (in *installation) renderOnRecord(ctx context.Context) (*rendering, record, error) {
	made, err := in.render(ctx, in.options, chart.Steady{Now: time.Now(), Earlier: func() (chart.Draws, error) {
		saved, err := in.savedRecord(ctx)
		return saved.Draws, err
	}})
	if err != nil || len(made.draws) == 0 {
		return made, recordOf(made), err
	}
	saved, err := in.savedRecord(ctx)
	if err != nil {
		return nil, saved, err
	}
	if saved.Digest == "" {
		return in.adopt(ctx, made)
	}
	next := recordOf(made)
	if next.Digest == saved.Digest && !slices.ContainsFunc(saved.Pins, pin.nearExpiry) {
		next.Pins = saved.Pins
	}
	return made, next, nil
}

func (in *installation) retains(o object.Object) bool {
	policy, keep := strings.TrimSpace(o.Annotation(chart.ResourcePolicy)), chart.IsKept(o)
	if !keep && policy != "" {
		in.report.Warn(fmt.Sprintf("%s has the %s %q, which is ignored; the only one is \"keep\"", o.Ref(), chart.ResourcePolicy, policy))
	}
	return keep
}
