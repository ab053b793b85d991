package lifecycle

import (
	"context"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// importObject reads an object of which only the ID is known, for `pulumi import`, the import option and get().
func (o *Objects) importObject(ctx context.Context, c Call, id string) (state.Checkpoint, error) {
	ref := object.Ref{GVK: c.Kind}
	if ref.Namespace, ref.Name = object.SplitID(id); ref.Namespace == "" {
		ref.Namespace = "default" // as in stock, whatever the provider's namespace
	}
	var live object.Object
	var err error
	if o.Command().Import {
		live, err = o.listed(ctx, ref, o.Client.Get)
	} else { // a list may be older than what this very run has written
		live, err = o.Client.Get(ctx, ref)
	}
	if err != nil {
		return state.Checkpoint{}, Failure("read", ref, err)
	}
	if live == nil {
		return state.Checkpoint{}, nil
	}
	manifest := marked(plan.Manifest(live), "")
	manifest.RemoveAnnotation(state.LastApplied)
	saved := o.newCheckpoint(state.Value{Object: manifest})
	saved.Live, saved.Record = live, state.Record{Mark: markOf(live), Unapplied: true, Imported: true}
	return saved, nil
}

// changes returns what a program changes. The inputs of an imported object are the cluster's and not a program's:
// they have defaults that a manifest leaves out, and lack what Kubernetes filled in and a manifest may spell out.
func (o *Objects) changes(ctx context.Context, prior Prior, e plan.Edit) (object.Changes, error) {
	changes := e.Changes()
	if !prior.Imported || len(changes) == 0 {
		return changes, nil
	}
	unmet := object.Unmet(e.New, prior.Live).Paths()
	changes = changes.Where(func(c object.Change) bool { return c.Kind == object.Removed || unmet.Overlap(c.Path) })
	if len(removals(changes)) == 0 || object.HasUnknown(e.New) {
		return changes, nil
	}
	lost, err := o.lostWithout(ctx, prior.ref(), e)
	if err != nil {
		return nil, Failure("plan", prior.ref(), err)
	}
	return changes.Where(func(c object.Change) bool { return c.Kind != object.Removed || lost.Overlap(c.Path) }), nil
}

// lostWithout returns the paths at which the live object would differ if its authors' fields that the program
// leaves out were removed. The server puts its defaults back, so those are not among them.
func (o *Objects) lostWithout(ctx context.Context, ref object.Ref, e plan.Edit) (object.Paths, error) {
	live, err := o.Client.Get(ctx, ref)
	if err != nil || live == nil {
		return nil, ignoreUnanswerable(err)
	}
	authored := marked(object.OwnersOf(live, plan.Authors(live)).Extract(live), "")
	authored.RemoveAnnotation(state.LastApplied)
	pruned := object.Merge(authored, e.New, live)
	pruned.Remove("metadata", "resourceVersion")
	trial := cluster.Write{Manager: plan.PlainManager, DryRun: true}
	defaulted, err := o.patchTo(quietly(ctx), live, pruned, trial)
	if cluster.StatusOf(err).Code/100 == 4 {
		return nil, nil // what the server will not let go of stays, and is no reason to replace an object just imported
	}
	if err != nil {
		return nil, ignoreUnanswerable(err)
	}
	return object.Diff(object.Normalize(live), object.Normalize(defaulted)).Paths(), nil
}

func ignoreUnanswerable(err error) error {
	if err != nil && unanswerable(err) {
		return nil
	}
	return err
}

func removals(changes object.Changes) object.Changes {
	return changes.Where(func(c object.Change) bool { return c.Kind == object.Removed })
}
