package release

import (
	"context"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// resizeError is a failure to give a StatefulSet's claims their new size.
type resizeError struct{ error }

func (e resizeError) Unwrap() error { return e.error }

// resize gets past the server's refusal of a StatefulSet, if that is only for larger claim templates. Helm cannot.
func (op *operation) resize(ctx context.Context, r *revision, it *item, w cluster.Write, refusal error) (object.Object, error) {
	if !it.resizable() {
		return nil, refusal
	}
	rest, trial := *it, w
	rest.wanted, trial.DryRun = withSizes(it.wanted, it.live), true
	updated, err := op.updateInPlace(ctx, r, &rest, trial)
	if err != nil {
		return nil, err
	}
	objects := lifecycle.NewObjects(op.Setting, op.Waiter, op.Guard)
	set, err := objects.ResizeSet(ctx, it.live, withSizes(updated, it.wanted), w, about(it.ref, op.Report))
	if err != nil {
		return nil, resizeError{err}
	}
	return set, nil
}

// resizable reports whether some of a StatefulSet's claim templates change their size, and none shrinks. One may go
// back from the size of a revision that failed, or that could never be rolled back; its claims then stay as they are.
func (it *item) resizable() (changes bool) {
	for _, wanted := range it.wanted.Maps("spec", "volumeClaimTemplates") {
		live := claimTemplate(it.live, wanted.Name())
		if plan.Outgrown(wanted, live) && !it.takesBack(wanted, live) {
			return false
		}
		changes = changes || !sameSize(wanted, live)
	}
	return changes
}

func (it *item) takesBack(wanted, live object.Object) bool {
	declares := func(template object.Object) func(object.Object) bool {
		return func(set object.Object) bool { return sameSize(claimTemplate(set, template.Name()), template) }
	}
	return slices.IndexFunc(it.before, declares(wanted)) == 0 && slices.ContainsFunc(it.before, declares(live))
}

func sameSize(a, b object.Object) bool { return !plan.Outgrown(a, b) && !plan.Outgrown(b, a) }

func claimTemplate(set object.Object, name string) object.Object {
	for _, template := range set.Maps("spec", "volumeClaimTemplates") {
		if template.Name() == name {
			return template
		}
	}
	return nil
}

// withSizes returns a StatefulSet with the sizes that another gives its claim templates.
func withSizes(set, from object.Object) object.Object {
	set = set.Clone()
	for _, template := range set.Maps("spec", "volumeClaimTemplates") {
		if size := plan.Size(claimTemplate(from, template.Name())); size != nil {
			template.Set(size, "spec", "resources", "requests", "storage")
		}
	}
	return set
}
