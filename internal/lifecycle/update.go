package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Update changes an object in place and waits until it is ready. A write that is refused returns no state: nothing has
// changed then, and the next run must see the same difference.
func (o *Objects) Update(ctx context.Context, c Call, prior Prior, desired state.Value) (state.Checkpoint, error) {
	saved := o.nextCheckpoint(prior, desired)
	changes := o.editOf(c, prior, desired.Object).Changes()
	u := o.newUpdate(c, prior, desired.Object, changes)
	u.write.Manager = c.managerFor(desired, u.write.Manager)
	if saved.FieldManager = u.write.Manager; !c.Patch {
		saved.Concealed = nil // or a value could never cease to be secret
	}
	if err := o.guardMounts(cluster.Optional(ctx), prior.Live, desired.Object); err != nil {
		return state.Checkpoint{}, err
	}
	if c.Preview {
		return u.preview(cluster.Optional(ctx), saved)
	}
	ctx, cancel, patience := c.limit(ctx, desired.Object)
	defer cancel()
	if kind := desired.Object.GVK(); kind != prior.ref().GVK { // this run may be adding the version to its CRD
		if err := o.Client.AwaitKind(ctx, kind, patience); err != nil {
			return state.Checkpoint{}, Failure("update", prior.ref(), err)
		}
	}
	defer o.waiter.Writing(desired.Object)()

	saved.Seen = o.seenConfigs(ctx, c, desired.Object, prior.Seen)
	written, err := u.perform(ctx)
	saved.Revision = o.settleConfig(c, desired.Object, prior.Revision, err == nil)
	switch {
	case errors.Is(err, errMissing) && finishedAndGone(prior):
		return saved, nil
	case errors.Is(err, errMissing) && expires(prior) && !c.Patch: // it failed and has been cleared away
		return o.Create(ctx, c, desired)
	case err != nil:
		return u.interrupted(written, desired.Secrets, err), Failure("update", prior.ref(), err)
	}

	saved.Inputs, saved.Unapplied, saved.Unfinished = withIgnored(desired.Object, written, c.Ignored), u.merging, false
	saved.Live = written
	if written, err = o.roll(ctx, u, written, saved.Seen); err != nil {
		saved.Seen = prior.Seen
		return saved, Failure("roll the pods of", prior.ref(), err)
	}
	if saved.Live = written; written.Terminating() && !c.Patch {
		return saved, fmt.Errorf("%s is being deleted. Run `pulumi up` again to have it made anew", written.Ref())
	}
	if err := o.restoreReplicas(ctx, c, prior.Live, written); err != nil {
		return saved, err
	}
	saved.Live, err = o.waiter.Updated(ctx, prior.Live, written, c.Report)
	return saved, err
}

// perform makes the change in whichever way the kind needs.
func (u *update) perform(ctx context.Context) (object.Object, error) {
	switch {
	case u.Patch:
		return u.patch(ctx)
	case u.desired.Is(object.StatefulSet):
		return u.statefulSet(ctx)
	}
	return u.run(ctx)
}

// interrupted returns the state to keep after a failure. There is none unless a StatefulSet is midway, or a write was
// cut short. State with an error makes the next run update the object, even if the program goes back to what it was.
func (u *update) interrupted(written object.Object, secrets object.Paths, err error) state.Checkpoint {
	if !u.recreating && cluster.IsInDoubt(err) {
		return u.prior.Checkpoint
	}
	if !u.recreating {
		return state.Checkpoint{}
	}
	saved := u.prior.Checkpoint
	if saved.Unfinished = true; written != nil {
		saved.Live, saved.Concealed = written, slices.Concat(saved.Concealed, secrets)
	}
	return saved
}

func (u *update) preview(ctx context.Context, saved state.Checkpoint) (state.Checkpoint, error) {
	u.NoteRules(u.desired)
	saved.Live = u.desired
	if object.HasUnknown(u.desired) {
		return saved, nil
	}
	written, err := u.perform(ctx)
	switch {
	case err == nil:
		if saved.Live = written; written.Is(object.Service) && written.Str("spec", "type") != u.prior.Live.Str("spec", "type") {
			delete(written, "status") // it will get an address, or lose one
		}
	case errors.Is(err, errMissing) && !expires(u.prior) && !u.Patch:
		u.Report.Warn("this would fail: " + Failure("update", u.prior.ref(), err).Error())
	case !u.Excuse(u.Report, u.desired, err):
		return saved, Failure("update", u.prior.ref(), err)
	}
	return saved, nil
}

// withIgnored returns the inputs with the values that ignored paths really have, so that the program's own show as
// a change once they are no longer ignored.
func withIgnored(desired, live object.Object, ignored object.Paths) object.Object {
	if len(ignored) == 0 {
		return desired
	}
	inputs := desired.Clone()
	for _, c := range object.Unmet(desired, live) {
		if c.Kind == object.Changed && ignored.Cover(c.Path) {
			inputs.SetAt(c.Path, c.Old)
		}
	}
	return inputs
}

// expires reports whether a resource is a Job that Kubernetes deletes once it has ended.
func expires(prior Prior) bool {
	return prior.Live.Is(object.Job) && prior.Live.Get("spec", "ttlSecondsAfterFinished") != nil
}

// finishedAndGone reports whether a Job that no longer exists has done its work, and must not run again.
// One that was not awaited gets the benefit of the doubt.
func finishedAndGone(prior Prior) bool {
	unawaited := settings.AnnotationsOf(prior.Live).SkipAwait && !prior.Live.Holds("Failed")
	return expires(prior) && (prior.Live.Holds("Complete") || unawaited)
}
