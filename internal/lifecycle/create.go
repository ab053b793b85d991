package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Create makes an object and waits until it is ready.
func (o *Objects) Create(ctx context.Context, c Call, desired state.Value) (state.Checkpoint, error) {
	saved := o.newCheckpoint(desired)
	if c.Patch {
		saved.FieldManager = o.fieldManager(desired.Object, o.repeatableManager(c, desired.Object))
	}
	saved.FieldManager = c.managerFor(desired, saved.FieldManager)
	if err := o.guardTainted(cluster.Optional(ctx), c, desired.Object); err != nil {
		return state.Checkpoint{}, err
	}
	if c.Preview {
		defer o.noteMade(c, desired.Object, nil)
		return o.previewCreate(cluster.Optional(ctx), c, saved)
	}
	ctx, cancel, patience := c.limit(ctx, desired.Object)
	defer cancel()
	defer o.waiter.Writing(desired.Object)()

	var err error
	if c.Patch {
		saved, err = o.createPatch(ctx, c, saved)
	} else {
		saved, err = o.createObject(ctx, c, saved, patience)
	}
	if err != nil {
		return saved, Failure("create", desired.Object.Ref(), err)
	}
	if !c.Patch && o.Memory.Resources.Get(c.URN).Old.Is(object.StatefulSet) {
		// A replacement finds the old claims under its name. The set is there whatever comes of them.
		if err := o.growClaims(ctx, saved.Live, saved.Live, c.Report); err != nil {
			c.Report.Warn("the claims that it takes over keep their size: " + err.Error())
		}
	}
	saved.Live, err = o.waiter.Ready(ctx, saved.Live, c.Report)
	return saved, err
}

func (o *Objects) createObject(ctx context.Context, c Call, saved state.Checkpoint, patience time.Duration) (state.Checkpoint, error) {
	saved.Mark = o.newMark(c.URN)
	body := named(marked(saved.Inputs, saved.Mark))
	if saved.Inputs.Name() == "" || settings.AnnotationsOf(body).Autonamed {
		var search sync.WaitGroup
		ref := body.Ref() // the write changes body
		search.Go(func() { o.nameLeftovers(ctx, c, ref) })
		defer search.Wait()
	}
	if object.IsBuiltinGroup(body.GVK().Group) && object.Deprecation(body.GVK()) != "" {
		patience = 0 // a version that has been removed will not come back
	}
	saved.Seen = o.seenConfigs(ctx, c, body, nil)

	saved, err := o.createOrAdopt(ctx, c, saved, body, cluster.Write{Manager: saved.FieldManager, Patience: patience})
	if ctx.Err() != nil && saved.Live == nil {
		saved.Live = o.lastLookFor(ctx, body)
	}
	if err == nil {
		o.noteMade(c, saved.Inputs, nil)
	}
	saved.Revision = o.settleConfig(c, saved.Inputs, "", err == nil)
	if old := o.Memory.Resources.Get(c.URN).Old; err == nil && old != nil {
		o.Memory.Replaced.Set(keyOf(old), run.Replacement{})
	}
	return saved, err
}

// named gives an object with generateName its name as the server would, so that a repeated request cannot make two.
func named(o object.Object) object.Object {
	const suffix, longest = 5, 63
	if prefix := o.Str("metadata", "generateName"); o.Name() == "" {
		o.Set(prefix[:min(len(prefix), longest-suffix)]+rand.String(suffix), "metadata", "name")
	}
	return o
}

func (o *Objects) createOrAdopt(ctx context.Context, c Call, saved state.Checkpoint, body object.Object, w cluster.Write) (state.Checkpoint, error) {
	for pause := (cluster.Backoff{}); ; pause.Wait(ctx) {
		written, applied, err := o.insert(ctx, body, w)
		if !exists(err) && !apierrors.IsInvalid(err) && !cluster.IsOverQuota(err) {
			saved.Live, saved.Unapplied = written, !applied
			return saved, err
		}
		// An object that is there already also holds its own ports and fills its own quota.
		live, readErr := o.Client.Get(ctx, body.Ref())
		switch {
		case readErr != nil && exists(err):
			return saved, readErr
		case live == nil && !exists(err):
			return saved, err
		case live == nil: // it has just gone
		case markOf(live) == saved.Mark: // the answer to our own request was lost
			saved.Live, saved.Unapplied = live, markerOf(live) == ""
			return saved, nil
		case live.Terminating():
			if _, err := o.waiter.Gone(ctx, live, c.Report); err != nil {
				return saved, fmt.Errorf("an earlier object of that name is still being deleted: %w", err)
			}
		default:
			return o.adopt(ctx, c, saved, live)
		}
	}
}

func exists(err error) bool { return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) }

// insert creates an object and never overwrites one. An apply that names a resource version which no object has
// does that, and spares the first update a change of field managers. What apply cannot do is left to POST.
func (o *Objects) insert(ctx context.Context, body object.Object, w cluster.Write) (written object.Object, applied bool, err error) {
	if o.Config.ServerSideApply {
		body.Set("1", "metadata", "resourceVersion")
		written, err = o.apply(ctx, body, w)
		body.Remove("metadata", "resourceVersion")
		if !cluster.IsUnfitToCreate(err) {
			return written, true, err
		}
	}
	w.Manager = plan.PlainManager
	written, err = o.Client.Create(ctx, body, w)
	return written, false, err
}

// lastLookFor returns the object if a write that was cut short did reach the server, so that state does not lose it.
func (o *Objects) lastLookFor(ctx context.Context, body object.Object) object.Object {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if live, _ := o.Client.Get(cluster.Optional(ctx), body.Ref()); markOf(live) == markOf(body) {
		return live
	}
	return nil
}

// adopt takes over an object that exists, if the provider upserts or if it is what an interrupted run made.
// Unless that run is known to have been this stack's, the object must be as the program declares it.
func (o *Objects) adopt(ctx context.Context, c Call, saved state.Checkpoint, live object.Object) (state.Checkpoint, error) {
	own := madeFor(live, c.URN)
	if marker := markerOf(live); own && marker != "" && settings.AnnotationsOf(saved.Inputs).FieldManager == "" {
		saved.FieldManager = marker
	}
	prior := Prior{Checkpoint: saved}
	prior.Live, prior.Inputs = live, nil
	u := o.newUpdate(c, prior, saved.Inputs, nil)
	u.live, u.adopting = live, true
	if !o.upserts() && !o.unrecorded(live, c.URN) && !(own && u.changesNothing(ctx)) {
		return saved, o.alreadyExists(c, live)
	}
	written, err := u.run(ctx)
	if causes := cluster.Causes(err); own && apierrors.IsInvalid(err) && plan.AllImmutable(causes) {
		return saved, o.alreadyExists(c, live)
	}
	if err != nil {
		return saved, err
	}
	if o.noteMade(c, written, live); !c.Preview {
		c.Report.Note(fmt.Sprintf("%s existed already, so nothing was created: this resource now manages it", live.Ref()))
	}
	saved.Live, saved.Unapplied = written, true
	return saved, nil
}

func (o *Objects) upserts() bool { return o.Config.Upsert && o.Config.ServerSideApply }

func (o *Objects) alreadyExists(c Call, live object.Object) error {
	if keyOf(o.Memory.Resources.Get(c.URN).Old) == keyOf(live) {
		return errors.New("it already exists, and its replacement has the same name. " +
			"Set the resource option deleteBeforeReplace, or give the new object another name")
	}
	what, afresh := "it already exists", ""
	if madeFor(live, c.URN) {
		what += ", with other content, made for a resource with this very URN by an interrupted run or by another stack"
	}
	if !plan.HoldsData(live) { // kubectl would get round the data guard
		afresh = fmt.Sprintf("; to start afresh, run `kubectl delete %s`", live.Ref().Kubectl())
	}
	return fmt.Errorf("%s. If the resource was renamed, give it an alias. To manage the object that is there, import it "+
		"or set upsertExistingObjects on the provider%s", what, afresh)
}

// previewCreate has the server validate and default a new object. Where it cannot, the inputs stand for the outputs.
func (o *Objects) previewCreate(ctx context.Context, c Call, saved state.Checkpoint) (state.Checkpoint, error) {
	desired := saved.Inputs
	o.NoteRules(desired)
	saved.Live = desired
	if object.HasUnknown(desired) || c.Patch {
		return saved, nil
	}
	made, _, err := o.insert(ctx, named(desired.Clone()), cluster.Write{Manager: saved.FieldManager, DryRun: true})
	replacing := o.Memory.Resources.Get(c.URN).Old != nil // and so proved by Check
	switch {
	case err == nil:
		saved.Live = made
		if delete(made, "status"); desired.Name() == "" {
			made.Set(object.Unknown{}, "metadata", "name")
		}
	case replacing:
	case exists(err) || apierrors.IsInvalid(err):
		return saved, o.previewAdoption(ctx, c, saved, err)
	case !o.Excuse(c.Report, desired, err):
		return saved, Failure("create", desired.Ref(), err)
	}
	return saved, nil
}

// previewAdoption judges a dry run that may have failed because the object exists. That only warns: this run may
// yet delete it, along with its namespace or its owner.
func (o *Objects) previewAdoption(ctx context.Context, c Call, saved state.Checkpoint, refusal error) error {
	desired := saved.Inputs
	live, _ := o.Client.Get(ctx, desired.Ref())
	if live == nil && !exists(refusal) && !o.Excuse(c.Report, desired, refusal) {
		return Failure("create", desired.Ref(), refusal)
	}
	if _, replaced := o.Memory.Replaced.Lookup(keyOf(desired)); live == nil || live.Terminating() || replaced {
		return nil
	}
	saved.Mark = o.newMark(c.URN)
	if _, err := o.adopt(ctx, c, saved, live); err != nil && !unanswerable(err) {
		_, emptied := o.Memory.Replaced.Lookup(object.Key{Kind: object.Namespace.GroupKind(), Name: live.Namespace()})
		if c.InChart && !emptied {
			return Failure("create", desired.Ref(), err)
		}
		c.Report.Warn("as the cluster is now, this would fail: " + Failure("create", desired.Ref(), err).Error())
	}
	return nil
}
