package lifecycle

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Difference is the answer to a Diff.
type Difference struct {
	plan.Plan
	// DeleteFirst is set if a replacement, whoever asks for one, needs the old object's name.
	DeleteFirst bool
}

func (s Setting) editOf(c Call, prior Prior, desired object.Object) plan.Edit {
	mutable := s.mutable(desired.GVK())
	return plan.Edit{Old: prior.declared(), New: desired, Live: prior.Live, Ignored: c.Ignored, Patch: c.Patch, MutableConfig: mutable}
}

// Diff plans a resource. It makes no request for an object that is unchanged, or changed only where that is known
// to be possible.
func (o *Objects) Diff(ctx context.Context, c Call, prior Prior, desired state.Value) (Difference, error) {
	ctx = cluster.Optional(ctx)
	e := o.editOf(c, prior, desired.Object)
	if !o.Memory.Resources.Get(c.URN).Checked {
		return o.diffUnchecked(ctx, c, prior, e)
	}
	if err := e.CheckIgnoredImages(); err != nil {
		return Difference{}, err
	}
	changes, err := o.changes(ctx, prior, e)
	if err != nil {
		return Difference{}, err
	}
	if e.MayHaveEnded(changes) {
		if live, _ := o.Client.Get(ctx, prior.ref()); live != nil { // or else state has to do
			e.Live = live
		}
	}
	p := e.Decide(slices.Concat(changes, NewSecrets(prior, desired, changes), unfinished(prior)))
	if p.Action == plan.Ask {
		if p, err = o.ask(ctx, c, prior, e, p); err != nil {
			return Difference{}, err
		}
	}
	d := Difference{Plan: p, DeleteFirst: e.KeepsAddress(changes)}
	if !c.Patch {
		if d, err = o.amend(ctx, c, prior, e, d); err != nil {
			return Difference{}, err
		}
	}
	if o.noteDiffed(c, prior, d); d.Action == plan.Keep {
		o.waiter.Planned(desired.Object)
	}
	return d, nil
}

// amend adds what does not follow from the object's own inputs.
func (o *Objects) amend(ctx context.Context, c Call, prior Prior, e plan.Edit, d Difference) (Difference, error) {
	switch {
	case o.strandedByMove(ctx, prior):
		d.Plan, d.DeleteFirst = d.Force(object.PathOf("metadata", "uid"), "it is still in the provider's former cluster"), false
	case d.Action != plan.Replace && o.isUnreadyJob(ctx, prior, e.New):
		d.Plan = d.Force(object.PathOf("metadata", "annotations", settings.ReplaceUnready),
			"it has not completed, and has the annotation "+settings.ReplaceUnready)
	case d.Action != plan.Replace && plan.Rolls(e.New):
		d.Plan = o.planRoll(ctx, c, prior, e.New, d.Plan)
	}
	d.Plan = o.planReplicas(ctx, prior, e, d.Plan)
	if plan.IsConfig(e.New) && !e.MutableConfig {
		o.noteConfig(c, prior, d.Changes)
	}
	if d.Action == plan.Update && e.New.Is(object.StatefulSet) && len(d.Changes.Touching(claimTemplates)) > 0 {
		removal := Removal{Object: prior.Live, Successor: e.New, InPlace: true, Unsure: d.Unsure()}
		removal.Cause = plan.Plan{Changes: d.Changes.Touching(claimTemplates)}.Cause()
		return d, o.guard.Check(ctx, removal, c.Report)
	}
	return d, nil
}

func (s Setting) noteDiffed(c Call, prior Prior, d Difference) {
	for _, change := range d.Changes {
		if prior.Secrets.Cover(change.Path) && change.Kind != object.Added && !object.Equal(change.Old, change.New) {
			s.Vault.Add(change.Old) // the server may echo it; the new value is known from Check
		}
	}
	if d.Action != plan.Keep && prior.Live.Is(object.CRD) {
		s.NoteRules(prior.Live)
	}
	s.Memory.Resources.Edit(c.URN, func(r *run.Resource) {
		r.Old, r.Cause, r.Unsure = memento(prior.Live), d.Cause(), d.Unsure()
		if d.Action == plan.Update {
			r.Cause += ", and a resource option such as replaceOnChanges asks for a replacement"
		}
	})
	switch {
	case d.Action == plan.Replace && d.Unsure():
		c.Report.Note("may be replaced: " + d.Cause())
	case d.Action == plan.Replace:
		c.Report.Note("is replaced: " + d.Cause())
	}
}

// ask puts an update to the server as a dry run.
func (o *Objects) ask(ctx context.Context, c Call, prior Prior, e plan.Edit, p plan.Plan) (plan.Plan, error) {
	// A Job that was to vanish as it ended has left the server nothing to compare with.
	vanished := prior.Live.Holds("Complete") && expires(prior) && prior.Live.Int("spec", "ttlSecondsAfterFinished") == 0
	if object.HasUnknown(e.New) || vanished {
		return e.Guess(p), nil
	}
	// A conflict would be reported ahead of what is wanted here, and Update reports it anyway.
	_, err := o.newUpdate(c, prior, e.New, p.Changes).probe().run(quietly(ctx))
	switch {
	case err != nil && unanswerable(err):
		return e.Guess(p), nil
	case apierrors.IsInvalid(err):
		return e.Refused(p, cluster.Causes(err)), nil
	case err != nil && cluster.StatusOf(err).Code/100 != 4:
		return p, Failure("plan", prior.ref(), err)
	}
	p.Action = plan.Update
	return p, nil
}

// NewSecrets returns a change for each value that has become secret, since only an update rewrites the outputs.
// State from stock is exempt, which has fewer secrets than ours and must preview as it is.
func NewSecrets(prior Prior, desired state.Value, changes object.Changes) (added object.Changes) {
	for _, p := range desired.Secrets {
		p = state.UpToList(p)
		v, present := desired.Object.At(p)
		if present && len(p) > 0 && !prior.Inherited && !prior.Secrets.Cover(p) &&
			len(changes.Touching(object.Paths{p})) == 0 {
			added = append(added, object.Change{Kind: object.Concealed, Path: p, Old: v, New: v})
		}
	}
	return added
}

func (o *Objects) isUnreadyJob(ctx context.Context, prior Prior, desired object.Object) bool {
	if !desired.Is(object.Job) || !settings.AnnotationsOf(desired).ReplaceUnready {
		return false
	}
	live, _ := o.Client.Get(ctx, prior.ref()) // a Job that cannot be seen is not run again on a guess
	return live != nil && !live.Holds("Complete")
}
