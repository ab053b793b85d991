package release

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v4/pkg/chart/common/util"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// ingredients are what a revision is rendered from.
type ingredients struct {
	chart   *chart.Chart
	options chart.Options
}

// gather fetches the chart, the cluster's capabilities and the release's history, all at once.
func (op *operation) gather(ctx context.Context) (*ingredients, error) {
	in := &ingredients{}
	var chartErr error
	var group errgroup.Group
	request := op.Request // which load writes to
	group.Go(func() error { in.chart, chartErr = op.Chart(ctx, request); return nil })
	group.Go(func() error { return in.options.AskCluster(ctx, op.Client) })
	group.Go(func() error { return op.load(ctx) })
	if err := group.Wait(); chartErr == nil {
		return in, err
	}
	return nil, chartErr
}

// prepare completes the options to render with.
func (op *operation) prepare(ctx context.Context, in *ingredients, previous *Previous) error {
	o := &in.options
	o.Name, o.Namespace, o.Revision, o.IsUpgrade = op.Name, op.Namespace, op.history.last().revision+1, op.verb() == upgrade
	o.Values, o.SubchartNotes = op.Values, op.RenderSubchartNotes
	if op.PostRender != "" {
		o.PostRenderer = []string{op.PostRender}
	}
	if !op.offline {
		o.Lookup = chart.LookupIn(ctx, op.Client, func(found object.Object) { op.learn(found) })
	}
	if o.IsUpgrade {
		op.carryValues(o, previous)
		if op.Lint {
			return in.chart.Lint(*o)
		}
		return nil
	}
	err := op.readCRDs(in.chart, o.Values)
	o.ExpectCRDs(op.crds)
	return err
}

// readCRDs sets op.crds to what an install takes from crds/.
func (op *operation) readCRDs(c *chart.Chart, values map[string]any) error {
	if op.SkipCRDs {
		return nil
	}
	crds, err := c.CRDs(values)
	if err == nil {
		crds, err = manifest.Unpack(crds, manifest.Lenient)
	}
	op.crds = manifest.Objects(crds)
	return err
}

// carryValues brings values over from the last good revision where the inputs say so.
func (op *operation) carryValues(o *chart.Options, previous *Previous) {
	last := op.lastGood()
	switch {
	case op.ResetValues:
	case op.ReuseValues:
		o.Values = util.CoalesceTables(chart.PlainValues(op.Values), chart.PlainValues(last.Config))
		o.Defaults = util.CoalesceTables(chart.PlainValues(last.Config), chart.PlainValues(last.Chart.Values))
	case len(op.Values) == 0 && previous != nil && len(previous.Spec.Values) == 0 &&
		!slices.ContainsFunc(op.records, func(r *record) bool { return len(r.Config) == 0 }):
		// Helm keeps the old values whenever it is given none. That is right for a program that never had any, and
		// wrong for one whose last value was taken out, just now or by a revision that failed.
		o.Values = last.Config
	}
}
