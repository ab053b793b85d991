package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/manifest"
)

// lastWords is how long a failure may take to be recorded once the run is interrupted.
const lastWords = 5 * time.Second

// Deploy brings the release to what the request says. previous is nil for a resource that is new.
func (e *Env) Deploy(ctx context.Context, request Request, previous *Previous) (*Outcome, error) {
	ctx, op, err := e.begin(ctx, request)
	if err != nil {
		return nil, err
	}
	defer op.Report.Status("") // or the finished row would go on saying what it waits for
	in, err := op.gather(ctx)
	if op.creating = previous == nil; err == nil && op.creating {
		err = op.checkName()
	}
	if err == nil {
		err = op.recover(ctx)
	}
	if err != nil {
		return nil, err
	}
	if op.needsNoRevision(in.chart, previous) {
		return op.repair(ctx, in, previous)
	}
	r, err := op.nextRevision(ctx, in, previous)
	if err == nil {
		err = op.open(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	if err := op.carryOut(ctx, r); err != nil {
		return op.fail(ctx, r, err)
	}
	return outcomeOf(r.record, r.documents), nil
}

// nextRevision renders the revision to make, and refuses one that would take what is another's, lose data,
// or stop at a kind that is not served.
func (op *operation) nextRevision(ctx context.Context, in *ingredients, previous *Previous) (*revision, error) {
	if err := op.prepare(ctx, in, previous); err != nil {
		return nil, err
	}
	rendered, err := in.chart.Render(ctx, in.options)
	if err != nil {
		return nil, err
	}
	r, err := op.plan(ctx, rendered, previous)
	if err == nil {
		err = op.observe(ctx, r.items)
	}
	if err == nil {
		err = cmp.Or(op.checkNames(r.items), op.guardDropped(ctx, r))
	}
	if err != nil {
		return nil, err
	}
	return r, op.checkKinds(ctx, r, in.options.ServedAPIs)
}

// needsNoRevision reports whether the release's last revision is already the one that is asked for.
func (op *operation) needsNoRevision(c *chart.Chart, previous *Previous) bool {
	if op.history.last().status != common.StatusDeployed {
		return false
	}
	last, _ := op.latest()
	if previous != nil && (!previous.Unchanged || last.Version == op.Revision) {
		return previous.Unchanged
	}
	return op.declares(last) && c.Matches(last.Chart, !op.ReuseValues)
}

// repair puts back what is missing or edited from the recorded manifest. Rendering again would draw new random values
// and run hooks, for a release that has not changed.
func (op *operation) repair(ctx context.Context, in *ingredients, previous *Previous) (*Outcome, error) {
	last, documents := op.latest()
	r, err := op.restoration(ctx, previous)
	if err == nil {
		err = op.findLostCRDs(in, r)
	}
	if err == nil {
		err = op.installCRDs(ctx)
	}
	if err != nil {
		return nil, err
	}
	if op.creating {
		last.Labels[markLabel] = op.Mark
		if err := op.store.update(ctx, last); err != nil {
			return nil, err
		}
		op.Report.Note(fmt.Sprintf("nothing was installed: release %s was already there, from an earlier run", op.ID()))
	}
	return outcomeOf(last, documents), op.converge(ctx, r)
}

// restoration returns what a repair goes by: the last revision's objects as they are in the cluster, and no record.
func (op *operation) restoration(ctx context.Context, previous *Previous) (*revision, error) {
	_, documents := op.latest()
	all, err := op.match(ctx, documents, documents)
	if err == nil {
		err = op.observe(ctx, all)
	}
	if err != nil {
		return nil, err
	}
	return &revision{items: all.where(func(it *item) bool { return !it.expired() }), restore: previous == nil || previous.Drifted}, nil
}

// open makes what must be there before a revision is, and records it as pending.
func (op *operation) open(ctx context.Context, r *revision) error {
	ctx, cancel := op.step(ctx)
	defer cancel()
	if r.verb == install {
		if err := errors.Join(op.installCRDs(ctx), op.createNamespace(ctx)); err != nil {
			return err
		}
	}
	if err := op.store.create(ctx, r.record); err != nil {
		return err
	}
	op.history = append(op.history, entryOf(r.record))
	return nil
}

// carryOut takes a revision from pending to deployed.
func (op *operation) carryOut(ctx context.Context, r *revision) error {
	if err := op.runHooks(ctx, r.record, r.hooks, r.pre); err != nil {
		return err
	}
	if r.hasHooksAt(r.pre) { // they may have made, changed or deleted anything
		if err := op.observe(ctx, r.items); err != nil {
			return err
		}
	}
	if err := op.converge(ctx, r); err != nil {
		return err
	}
	if err := op.runHooks(ctx, r.record, r.hooks, r.post); err != nil {
		return err
	}
	r.record.SetStatus(common.StatusDeployed, r.done)
	if op.Description != "" && r.verb != rollback {
		r.record.Info.Description = op.Description
	}
	if err := op.store.update(ctx, r.record); err != nil {
		return err
	}
	if err := op.retire(ctx); err != nil {
		op.Report.Warn(err.Error())
	}
	return nil
}

func (r *revision) hasHooksAt(event chart.Event) bool {
	return slices.ContainsFunc(r.hooks, func(h chart.Hook) bool { return h.RunsAt(event) })
}

// retire marks the revision that was deployed as superseded, and drops those beyond maxHistory.
func (op *operation) retire(ctx context.Context) error {
	var surplus history
	if op.MaxHistory != nil && *op.MaxHistory > 0 {
		surplus = op.history[:max(len(op.history)-int(*op.MaxHistory), 0)]
	}
	if last := op.lastGood(); last != nil && last.Version > surplus.last().revision {
		last.Info.Status = common.StatusSuperseded
		if err := op.store.update(ctx, last); err != nil {
			return err
		}
	}
	return op.store.remove(ctx, surplus)
}

// fail records a failure, and undoes what atomic and cleanupOnFail ask for. An interrupted run stops where it is.
func (op *operation) fail(ctx context.Context, r *revision, cause error) (*Outcome, error) {
	err := errors.Join(fmt.Errorf("the %s of release %s failed: %w", r.name, op.ID(), cause), op.markFailed(ctx, r, cause))
	outcome := outcomeOf(r.record, r.documents)
	switch {
	case ctx.Err() != nil:
	case op.Atomic && r.verb == install:
		op.records, op.manifests = append(op.records, r.record), append(op.manifests, r.documents)
		if undoErr := op.uninstall(ctx, r.items, !op.DisableWebhooks); undoErr != nil {
			return outcome, fmt.Errorf("%w\nIt could not be uninstalled, as atomic asks: %w", err, undoErr)
		}
		return nil, fmt.Errorf("%w\nIt was uninstalled, as atomic asks", err)
	case op.Atomic:
		back, undoErr := op.rollBack(ctx, r)
		if undoErr != nil {
			return cmp.Or(back, outcome), fmt.Errorf("%w\nIt could not be rolled back, as atomic asks: %w", err, undoErr)
		}
		return back, fmt.Errorf("%w\nIt was rolled back to revision %d, as atomic asks", err, op.records[0].Version)
	case op.CleanupOnFail && r.verb == upgrade:
		err = errors.Join(err, op.cleanUp(ctx, r))
	}
	return outcome, err
}

// cleanUp deletes what a failed upgrade has added.
func (op *operation) cleanUp(ctx context.Context, r *revision) error {
	fresh := r.items.where(func(it *item) bool { return it.created && it.live != nil && len(it.before) == 0 })
	if err := op.guard(ctx, fresh, nil, lifecycle.Removal{Cause: "cleanupOnFail deletes what a failed upgrade has added", Part: true}); err != nil {
		return err
	}
	chart.SortForUninstall(fresh, (*item).kind)
	return op.remove(ctx, fresh, false)
}

func (op *operation) markFailed(ctx context.Context, r *revision, cause error) error {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastWords)
		defer cancel()
	}
	r.record.SetStatus(common.StatusFailed, op.Vault.Redact(fmt.Sprintf("The %s failed: %v", r.name, cause)))
	return op.store.update(ctx, r.record)
}

// rollBack makes a new revision that is a copy of the last good one.
func (op *operation) rollBack(ctx context.Context, failed *revision) (*Outcome, error) {
	good := op.lastGood()
	r := op.newRevision(rollback, &chart.Rendered{Chart: good.Chart, Values: good.Config, Manifest: good.Manifest, Notes: good.Info.Notes})
	r.documents, r.done = op.manifests[0], fmt.Sprintf("Rollback to %d", good.Version)
	for _, hook := range good.Hooks {
		fresh := *hook
		fresh.LastRun = helmrelease.HookExecution{}
		r.record.Hooks = append(r.record.Hooks, &fresh)
	}
	var err error
	if !op.DisableCRDHooks {
		if r.hooks, err = chart.RecordedHooks(r.record.Hooks); err != nil {
			return nil, err
		}
	}
	if r.items, err = op.match(ctx, r.documents, slices.Concat(op.manifests, [][]manifest.Document{failed.documents})...); err != nil {
		return nil, err
	}
	r.items.inheritCreated(failed.items)
	if err := op.observe(ctx, r.items); err != nil {
		return nil, err
	}
	if err := op.guardDropped(ctx, r); err != nil {
		return nil, err
	}
	if err := op.open(ctx, r); err != nil {
		return nil, err
	}
	if err = op.carryOut(ctx, r); err != nil {
		err = errors.Join(err, op.markFailed(ctx, r, err))
	}
	return outcomeOf(r.record, r.documents), err
}
