package release

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fairlead-dev/fairlead/internal/cluster"
)

const cannotShow = "the objects that change cannot be shown: "

// Preview fails where [Env.Deploy] would, as far as that can be known, and otherwise reports what it would change.
// For a new resource, replaces is the ID of the release that it takes the place of, if any.
func (e *Env) Preview(ctx context.Context, request Request, previous *Previous, replaces string) error {
	ctx, op, err := e.begin(cluster.Optional(ctx), request)
	if err != nil {
		return err
	}
	defer op.scout(ctx)()
	r, err := op.rehearse(ctx, previous, replaces)
	if err == nil && r != nil && (previous == nil || !op.offline) {
		op.Report.Note(op.describe(r))
	}
	return err
}

// PreviewName is what is left of a preview for a new release that has a name, but inputs that are not known yet.
func (e *Env) PreviewName(ctx context.Context, request Request) error {
	ctx, op, err := e.begin(cluster.Optional(ctx), request)
	if err != nil || op.load(ctx) != nil || op.isOurs() {
		return err
	}
	return op.checkName()
}

// rehearse goes through a deployment and writes nothing. It returns no revision if that cannot be known yet.
func (op *operation) rehearse(ctx context.Context, previous *Previous, replaces string) (*revision, error) {
	op.replaces = replaces
	in, err := op.gather(ctx)
	if op.offline = in != nil && (cluster.IsOffline(err) || cluster.IsDenied(err)); op.offline && previous != nil {
		op.Report.Warn(cannotShow + err.Error())
	} else if err != nil && !op.offline {
		return nil, err
	}
	// A release can be replaced under its own name if the old one is deleted first, which we are not told.
	if op.offline || op.replacesItself() {
		op.history, op.records, op.manifests = nil, nil, nil
	}
	if previous == nil {
		if err := op.checkName(); err != nil {
			return nil, err
		}
	}
	r, err := op.foresee(ctx, in, previous)
	if cluster.IsDenied(err) && replaces == "" { // the update may have another identity, and a replacement must be sure
		op.Report.Warn(cannotShow + err.Error())
		return nil, nil
	} else if r == nil || err != nil {
		return nil, err
	}
	for _, it := range r.items {
		if len(it.before) == 0 && op.Memory.Going.Get(it.ref.Key()) { // it moves here from another release
			it.live = nil
		}
	}
	if err := cmp.Or(op.checkNames(r.items), op.guardDropped(ctx, r)); err != nil {
		return nil, err
	}
	if !op.offline {
		op.warnOfKinds(r, in.options.ServedAPIs)
	}
	return r, op.try(ctx, r)
}

func (op *operation) replacesItself() bool { return op.replaces == op.ID() }

// foresee returns the revision that Deploy would make, or nil if that cannot be known yet.
func (op *operation) foresee(ctx context.Context, in *ingredients, previous *Previous) (*revision, error) {
	if op.needsNoRevision(in.chart, previous) {
		r, err := op.restoration(ctx, previous)
		if err != nil {
			return nil, err
		}
		return r, op.findLostCRDs(in, r)
	}
	if last := op.history.last(); last.status.IsPending() {
		op.Report.Warn(fmt.Sprintf("revision %d of release %s is %s; the update will wait for it to end or time out", last.revision, op.ID(), last.status))
	}
	if err := op.prepare(ctx, in, previous); err != nil {
		return nil, err
	}
	rendered, err := in.chart.Render(ctx, in.options)
	if err != nil {
		if in.chart.Excuse(ctx, op.Report, in.options, op.Memory.Expects, err) {
			return nil, nil // the update renders again before it changes anything
		}
		return nil, err
	}
	r, err := op.plan(ctx, rendered, previous)
	if err != nil || op.offline {
		return r, err
	}
	return r, op.observeWhileTrying(ctx, r.items)
}
