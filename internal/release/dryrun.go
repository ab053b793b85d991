package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

var dryRun = cluster.Write{Manager: chart.FieldManager, DryRun: true}

// trial is what a preview's dry runs have shown of an item.
type trial struct {
	// posted is set once the object's creation has been tried, and refusal is what the server had against it.
	posted  bool
	refusal error
	// changes holds the fields that change in an object that stays.
	changes object.Changes
}

// observeWhileTrying saves a preview a round trip. What is new to a release is nearly always absent, so its creation
// is tried without waiting to hear that.
func (op *operation) observeWhileTrying(ctx context.Context, all items) error {
	var group sync.WaitGroup
	defer group.Wait()
	if !op.DisableOpenAPIValidation && !op.TakeOwnership && op.replaces == "" {
		fresh := all.where(func(it *item) bool { return len(it.before) == 0 })
		group.Go(func() { _ = fresh.each(func(it *item) error { return op.tryCreate(ctx, it) }) }) // tryOne judges the refusals
	}
	return op.observe(ctx, all)
}

// tryCreate asks the server only once.
func (op *operation) tryCreate(ctx context.Context, it *item) error {
	if !it.posted {
		_, it.refusal = op.Client.Create(cluster.WithListener(ctx, about(it.ref, op.Report)), it.wanted, dryRun)
		it.posted = true
	}
	return it.refusal
}

// try puts each write and each hook to the server as a dry run.
func (op *operation) try(ctx context.Context, r *revision) error {
	written := r.items.wanted().where(func(it *item) bool { return it.live == nil || !it.settled() })
	op.announce(written, op.doomed(r.items))
	if op.offline {
		return nil
	}
	var hooksErr error
	var group sync.WaitGroup
	group.Go(func() { hooksErr = op.tryHooks(ctx, r) })
	err := written.each(func(it *item) error { return op.tryOne(ctx, r, it) })
	group.Wait()
	return cmp.Or(err, hooksErr)
}

// announce leaves notes of what is written and deleted, for the previews that follow.
func (op *operation) announce(written, doomed items) {
	coming := slices.Clone(op.crds)
	for _, it := range written {
		coming = append(coming, it.wanted)
	}
	for _, o := range coming {
		op.NoteComing(o)
	}
	for _, it := range doomed {
		op.Memory.Going.Set(it.ref.Key(), true)
	}
}

const outgoing = " the release that is being replaced, so the update will fail unless deleteBeforeReplace is set"

func (op *operation) tryOne(ctx context.Context, r *revision, it *item) error {
	report := about(it.ref, op.Report)
	ctx = cluster.WithListener(ctx, report)
	switch {
	case it.live == nil && op.DisableOpenAPIValidation:
	case it.live == nil:
		return op.judge(ctx, r, it, op.tryCreate(ctx, it))
	case op.replacesItself():
	case len(it.before) == 0 && !op.owns(it.live) && !op.TakeOwnership:
		report.Warn("it belongs to" + outgoing)
	case !it.live.Terminating():
		result, err := op.update(ctx, r, it, dryRun)
		if err != nil {
			result = object.Merge(it.everDeclared(), object.Normalize(it.wanted), it.live)
		}
		it.changes = object.Diff(object.Normalize(it.live), object.Normalize(result))
		return op.judge(ctx, r, it, err)
	}
	return nil
}

// judge returns the refusal of a dry run, unless the update may well get past it.
func (op *operation) judge(ctx context.Context, r *revision, it *item, refusal error) error {
	report := about(it.ref, op.Report)
	switch err := op.reword(refusal); {
	case err == nil, apierrors.IsAlreadyExists(err), apierrors.IsNotFound(err), op.DisableOpenAPIValidation:
	case it.live != nil && r.hasLengthyHooks() && plan.AllImmutable(cluster.Causes(err)):
		report.Warn(fmt.Sprintf("the update will fail unless a hook deletes it first: %v", err))
	case cluster.Is[resizeError](err) && r.hasLengthyHooks():
		report.Warn(fmt.Sprintf("the update will fail unless a hook sees to this first: %v", err))
	case r.mayRedefine(it.wanted) && apierrors.IsInvalid(err):
		report.Warn(fmt.Sprintf("the update will fail unless a hook changes its CustomResourceDefinition first: %v", err))
	case op.holdsPorts(ctx, refusal):
		report.Warn("its ports or addresses are held by" + outgoing)
	case apierrors.IsForbidden(err) && r.hasHooksAt(r.pre) && !cluster.Is[resizeError](err):
		// they may bring the permission, or what the object refers to
	case !op.Excuse(op.Report, it.wanted, err):
		return err
	}
	return nil
}

func (r *revision) hasLengthyHooks() bool {
	return slices.ContainsFunc(r.hooks, func(h chart.Hook) bool { return h.RunsAt(r.pre) && h.TakesTime() })
}

// mayRedefine reports whether a hook may change the CRD of an object before that is written. Helm never upgrades
// crds/, so charts do it in a Job. What a Job does cannot be seen, and only its name or its template's tells.
func (r *revision) mayRedefine(o object.Object) bool {
	return !object.IsBuiltinGroup(o.GVK().Group) && slices.ContainsFunc(r.hooks, func(h chart.Hook) bool {
		return h.RunsAt(r.pre) && h.TakesTime() && strings.Contains(strings.ToLower(h.Name+" "+h.Path), "crd")
	})
}

// holdsPorts reports whether a Service was refused only for what a Service of the outgoing release holds.
func (op *operation) holdsPorts(ctx context.Context, refusal error) bool {
	if op.replaces == "" || cluster.StatusOf(refusal).Details == nil || cluster.StatusOf(refusal).Details.Kind != object.Service.Kind {
		return false
	}
	namespace, name := object.SplitID(op.replaces)
	page, _ := op.Client.List(ctx, object.Ref{GVK: object.Service, Namespace: namespace}, cluster.Query{Labels: object.ManagedByLabel + "=Helm"})
	return slices.ContainsFunc(page.Items, func(service object.Object) bool { // unseen, the refusal stands
		return service.Annotation(nameAnnotation) == name && plan.Taken(cluster.Causes(refusal), service)
	})
}

// tryHooks fails for a hook that the server finds invalid, or that would take the place of data.
func (op *operation) tryHooks(ctx context.Context, r *revision) error {
	runner, due := op.hookRunner(func(context.Context) {}), r.dueHooks()
	return each(len(due), func(i int) error {
		it := itemOf(due[i])
		err := op.reword(runner.Try(cluster.WithListener(ctx, about(it.ref, op.Report)), due[i], op.Report))
		if err == nil || op.DisableOpenAPIValidation && chart.IsFaulty(err) || op.Excuse(op.Report, chart.Placed(it.wanted, op.Namespace), err) {
			return nil
		}
		return it.fail(err)
	})
}
