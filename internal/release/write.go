package release

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// converge writes a revision's objects, deletes those that it no longer has, and waits.
func (op *operation) converge(ctx context.Context, r *revision) error {
	ctx, cancel := op.step(ctx)
	defer cancel()
	wanted := r.items.wanted()
	awaited := wanted.where(op.awaits)
	for _, it := range awaited {
		defer op.Waiter.Writing(it.wanted)()
	}
	write := func(it *item) error { return op.reword(op.write(ctx, r, it, chart.Writing(ctx))) }
	if err := wanted.kindByKind(write); err != nil {
		return err
	}
	op.noteSpared(r.items)
	if err := op.remove(ctx, op.doomed(r.items), false); err != nil {
		return err
	}
	if op.RecreatePods && r.verb == upgrade {
		if err := wanted.each(func(it *item) error { return op.recreatePods(ctx, it) }); err != nil {
			return err
		}
	}
	if err := op.awaitReady(ctx, awaited); err != nil {
		return err
	}
	defined := wanted.where(func(it *item) bool { return op.waits() && it.written() && it.wanted.Is(object.CRD) })
	op.awaitServed(ctx, append(defined.lives(), op.newCRDs...))
	return nil
}

// write makes one object what is wanted. It costs no request if it already is.
func (op *operation) write(ctx context.Context, r *revision, it *item, w cluster.Write) (err error) {
	ctx = cluster.WithListener(ctx, about(it.ref, op.Report))
	if it.live.Terminating() {
		if _, err := op.Waiter.Gone(ctx, it.live, about(it.ref, op.Report)); err != nil {
			return err
		}
		it.live = nil
	}
	if it.live == nil {
		it.live, err = op.create(ctx, it, w)
		if it.created = err == nil; !apierrors.IsAlreadyExists(err) || it.ref.Name == "" {
			return err
		}
		// Our own first try, whose answer was lost, or someone else's object.
		if it.live, _ = op.Client.Get(ctx, it.ref); it.live == nil || !op.owns(it.live) && !op.TakeOwnership {
			return err
		}
	}
	written, err := op.update(ctx, r, it, w)
	if err == nil && written.ResourceVersion() != it.live.ResourceVersion() {
		it.former, it.live = it.live, written
	}
	return err
}

func (op *operation) create(ctx context.Context, it *item, w cluster.Write) (_ object.Object, err error) {
	wanted := it.wanted
	it.heir = op.Inherits(ctx, wanted)
	if len(it.before) > 0 { // a resize may have stopped between its delete and its create
		if wanted, err = op.AroundOrphans(ctx, wanted); err != nil {
			return nil, err
		}
	}
	return op.Client.Create(ctx, wanted, w)
}

// update returns the live object with the item's change made to it.
func (op *operation) update(ctx context.Context, r *revision, it *item, w cluster.Write) (object.Object, error) {
	written, err := op.updateInPlace(ctx, r, it, w)
	if it.wanted.Is(object.StatefulSet) && plan.AllImmutable(cluster.Causes(err)) {
		return op.resize(ctx, r, it, w, err)
	}
	return written, err
}

func (op *operation) updateInPlace(ctx context.Context, r *revision, it *item, w cluster.Write) (object.Object, error) {
	switch {
	case it.settled():
		return it.live, nil
	case op.ForceUpdate && r.record != nil: // a repair takes back edits, and nothing else
		return op.replace(ctx, it, w)
	}
	p, err := it.patch(r.restore || op.TakeOwnership && !op.owns(it.live))
	if err != nil || p.empty() {
		return it.live, err
	}
	return op.Client.Patch(ctx, it.ref, p.how, p.body, w)
}

func (op *operation) replace(ctx context.Context, it *item, w cluster.Write) (object.Object, error) {
	whole, live := it.wanted.Clone(), it.live
	for pause := (cluster.Backoff{}); ; {
		whole.Set(live.ResourceVersion(), "metadata", "resourceVersion")
		written, err := op.Client.Replace(ctx, whole, w)
		if !apierrors.IsConflict(err) || !pause.Wait(ctx) {
			return written, err
		}
		if live, _ = op.Client.Get(ctx, it.ref); live == nil {
			return nil, err
		}
	}
}

// doomed returns the objects that are to be deleted, in Helm's order for that.
func (op *operation) doomed(all items) items {
	staying := map[string]bool{} // a kind that has moved to another group is the same object under two names
	for _, live := range all.wanted().lives() {
		staying[live.UID()] = true
	}
	doomed := all.where(func(it *item) bool {
		return it.wanted == nil && it.live != nil && !staying[it.live.UID()] && op.sparedBecause(it) == ""
	})
	chart.SortForUninstall(doomed, (*item).kind)
	return doomed
}

// sparedBecause says why an object that the release no longer has is left in the cluster, if it is.
func (op *operation) sparedBecause(it *item) string {
	switch {
	case it.wanted != nil || it.live == nil:
		return ""
	case chart.IsKept(it.live) || chart.IsKept(it.lastDeclared()):
		return "it has the annotation " + chart.ResourcePolicy + ": keep"
	case !op.owns(it.live) || it.live.Annotation(object.MarkAnnotation) != it.lastDeclared().Annotation(object.MarkAnnotation):
		return "it no longer belongs to this release"
	}
	return ""
}

func (op *operation) noteSpared(all items) {
	for _, it := range all {
		if why := op.sparedBecause(it); why != "" {
			op.Report.Note(fmt.Sprintf("%s stays in the cluster: %s", it.ref, why))
		}
	}
}

// remove deletes objects, which the data guard must have passed.
func (op *operation) remove(ctx context.Context, doomed items, wait bool) error {
	ctx, cancel := op.step(ctx)
	defer cancel()
	err := doomed.kindByKind(func(it *item) (err error) {
		it.live, err = chart.Delete(ctx, op.Client, it.live)
		return err
	})
	if err != nil || !wait {
		return err
	}
	return op.awaitGone(ctx, doomed.where(func(it *item) bool { return it.live != nil }))
}

// recreatePods deletes the pods of a workload that was there before the upgrade.
func (op *operation) recreatePods(ctx context.Context, it *item) error {
	var selector metav1.LabelSelector
	if it.created || it.live.GVK().Group != object.Deployment.Group ||
		runtime.DefaultUnstructuredConverter.FromUnstructured(it.live.Map("spec", "selector"), &selector) != nil {
		return nil
	}
	matching, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil || matching.Empty() {
		return err
	}
	pods, err := op.Client.List(ctx, object.Ref{GVK: object.Pod, Namespace: it.ref.Namespace},
		cluster.Query{Labels: matching.String(), MetadataOnly: true})
	return errors.Join(err, each(len(pods.Items), func(i int) error {
		_, err := chart.Delete(ctx, op.Client, pods.Items[i])
		return err
	}))
}

// installCRDs creates what crds/ holds. As in Helm, what exists is left as it is, and none of it is ever deleted.
func (op *operation) installCRDs(ctx context.Context) error {
	op.newCRDs = make([]object.Object, len(op.crds))
	return each(len(op.crds), func(i int) error {
		crd := op.crds[i]
		created, err := op.Client.Create(ctx, chart.Placed(crd, op.Namespace), chart.Writing(ctx))
		op.newCRDs[i] = created
		if apierrors.IsForbidden(err) { // an administrator may have installed it for an identity that cannot
			if live, _ := op.Client.Get(ctx, crd.Ref()); live != nil {
				return nil
			}
		}
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("%s (crds/): %w", crd.Ref(), err)
		}
		return nil
	})
}

func (op *operation) createNamespace(ctx context.Context) error {
	if !op.CreateNamespace {
		return nil
	}
	namespace := object.Ref{GVK: object.Namespace, Name: op.Namespace}.Stub()
	namespace.Set(op.Namespace, "metadata", "labels", "name")
	_, err := op.Client.Create(ctx, namespace, chart.Writing(ctx))
	if err == nil || apierrors.IsAlreadyExists(err) {
		return nil
	}
	if live, _ := op.Client.Get(ctx, namespace.Ref()); live != nil {
		return nil
	}
	return fmt.Errorf("cannot create namespace %s: %w", op.Namespace, err)
}
