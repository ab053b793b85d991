package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

func (it *item) api() string { return it.wanted.APIVersion() + "/" + it.kind() }

// unserved returns one item for each kind that neither the cluster nor the revision itself provides for.
func (op *operation) unserved(r *revision, served []string) (lacking items) {
	definitions := slices.Clone(op.crds)
	for _, it := range slices.Concat(r.items.wanted(), r.hookItems()) {
		if it.wanted.Is(object.CRD) {
			definitions = append(definitions, it.wanted)
		}
	}
	known := map[string]bool{}
	for _, api := range slices.Concat(served, object.APIsOf(definitions)) {
		known[api] = true
	}
	for _, it := range r.items.wanted() {
		byHook := r.hasLengthyHooks() && !object.IsBuiltinGroup(it.ref.GVK.Group) // a Job may install its definition
		if !known[it.api()] && it.live.GVK() != it.ref.GVK && !byHook {
			known[it.api()], lacking = true, append(lacking, it)
		}
	}
	return lacking
}

// findLostCRDs sets op.crds to those of crds/ that have been deleted, and without which a repair cannot bring back
// the instances that went with them.
func (op *operation) findLostCRDs(in *ingredients, r *revision) error {
	lacking := op.unserved(r, in.options.ServedAPIs)
	if len(lacking) == 0 {
		return nil
	}
	last, _ := op.latest()
	err := op.readCRDs(in.chart, last.Config)
	op.crds = slices.DeleteFunc(op.crds, func(crd object.Object) bool {
		apis := object.APIsOf([]object.Object{crd})
		return !slices.ContainsFunc(lacking, func(it *item) bool { return slices.Contains(apis, it.api()) })
	})
	return err
}

func notServed(it *item) error { return &cluster.NotServedError{Kind: it.ref.GVK} }

// checkKinds keeps a revision from being written in part, for lack of a kind that comes late in Helm's order.
func (op *operation) checkKinds(ctx context.Context, r *revision, served []string) error {
	ctx, cancel := op.step(ctx)
	defer cancel()
	lacking := op.unserved(r, served)
	var apis []string
	for _, it := range lacking {
		apis = append(apis, it.api())
		op.Report.Status("waiting for the cluster to serve " + plan.Enumerate(apis))
	}
	apis = op.awaitAPIs(ctx, apis)
	return lacking.where(func(it *item) bool { return slices.Contains(apis, it.api()) }).each(notServed)
}

// warnOfKinds is checkKinds for a preview, after which an operator that this run installs may still bring them.
func (op *operation) warnOfKinds(r *revision, served []string) {
	for _, it := range op.unserved(r, served) {
		if _, coming := op.Memory.Definitions.Lookup(it.ref.GVK.GroupKind()); !coming {
			op.Report.Warn("unless this run brings what it needs, the update will fail: " + it.fail(notServed(it)).Error())
		}
	}
}

// awaitServed waits until the cluster lists the APIs of new CRDs, or a chart that comes next would render without
// them. As in Helm, a CRD that is never accepted does not fail the release.
func (op *operation) awaitServed(ctx context.Context, crds []object.Object) {
	if missing := op.awaitAPIs(ctx, object.APIsOf(crds)); len(missing) > 0 {
		op.Report.Warn(fmt.Sprintf("the cluster does not serve %s yet; the status of the CustomResourceDefinition says why", plan.Enumerate(missing)))
	}
}

// awaitAPIs returns those that are still not served after a while.
func (op *operation) awaitAPIs(ctx context.Context, missing []string) []string {
	ctx, cancel := context.WithTimeout(ctx, chart.Writing(ctx).Patience)
	defer cancel()
	for pause := (cluster.Backoff{}); len(missing) > 0; {
		served, _ := op.Client.APIs(ctx)
		if missing = slices.DeleteFunc(missing, func(api string) bool { return slices.Contains(served, api) }); len(missing) > 0 && !pause.Wait(ctx) {
			break
		}
	}
	return missing
}
