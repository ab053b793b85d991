package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

var errMissing = errors.New("it no longer exists in the cluster. Run `pulumi up --refresh` to have it made anew")

// update writes a declared object over the live one. The usual case is one apply. Each refusal teaches it
// something, such as who else owns a field, and it tries again with that.
type update struct {
	*Objects
	Call
	prior        Prior
	old, desired object.Object
	changes      object.Changes
	write        cluster.Write
	// adopting is set if the object was not this resource's before.
	adopting bool

	// live is nil until there has been a reason to read it.
	live object.Object
	// merging is set once an apply is known not to serve, and blockers then lists defaults that have to go.
	merging  bool
	blockers object.Paths
	// disputed lists the places where a person has put something that cannot stand beside what the program declares.
	disputed object.Paths
	// recreating is set once a StatefulSet has been touched in a way that the next run has to finish.
	recreating bool
}

func (o *Objects) newUpdate(c Call, prior Prior, desired object.Object, changes object.Changes) *update {
	c.Ignored = slices.Clip(c.Ignored)
	return &update{
		Objects: o, Call: c, prior: prior, old: prior.declared(), desired: desired, changes: changes,
		merging: !o.Config.ServerSideApply,
		write: cluster.Write{
			Manager: o.fieldManager(desired, prior.FieldManager), DryRun: c.Preview,
			Force: o.Config.PatchForce || settings.AnnotationsOf(desired).PatchForce,
		},
	}
}

// trial returns the same update as a dry run, which learns for itself.
func (u *update) trial() *update {
	t := *u
	t.Preview, t.write.DryRun = true, true
	return &t
}

// probe returns a trial that only asks what the object would be like: it takes any field, and says nothing.
func (u *update) probe() *update {
	t := u.trial()
	t.write.Force, t.Report = true, silent{}
	return t
}

func (u *update) ref() object.Ref {
	ref := u.prior.ref()
	ref.GVK = u.desired.GVK()
	return ref
}

func (u *update) run(ctx context.Context) (object.Object, error) {
	simple := !u.merging && !u.prior.Unapplied && u.write.Manager == u.prior.FieldManager && u.prior.Live.UID() != "" &&
		len(u.Ignored) == 0 && len(removals(u.changes)) == 0
	if !simple && u.live == nil {
		if err := u.read(ctx); err != nil {
			return nil, err
		}
	}
	// Dropping replicas from the program hands them to the autoscaler, and should not first scale down to one.
	if u.live != nil && len(removals(u.changes).Touching(object.Paths{replicas})) > 0 && !u.Patch && u.autoscaled(ctx, u.live) {
		u.Ignored = append(u.Ignored, replicas)
	}
	for pause := (cluster.Backoff{}); ; {
		written, err := u.attempt(ctx)
		if err == nil {
			return written, nil
		}
		if raced(err) && u.live != nil {
			pause.Wait(ctx)
		}
		if err = u.learn(ctx, err); err != nil {
			return nil, err
		}
	}
}

func (u *update) read(ctx context.Context) (err error) {
	if u.live, err = u.Client.Get(ctx, u.ref()); err == nil && u.live == nil {
		return errMissing
	}
	return err
}

// raced reports whether a write failed because the object is no longer as it was seen.
func raced(err error) bool {
	causes := cluster.Causes(err)
	return apierrors.IsNotFound(err) || apierrors.IsConflict(err) && len(plan.Conflicts(causes)) == 0 ||
		len(causes) > 0 && causes[0].Field == "metadata.uid"
}

// learn returns nil if the next attempt will differ from the one that failed.
func (u *update) learn(ctx context.Context, err error) error {
	conflicts := plan.Conflicts(cluster.Causes(err))
	unfit := !u.merging && !u.Patch && (cluster.IsUnfitForApply(err) || cluster.IsDenied(err))
	switch {
	case raced(err):
		seen := u.live.ResourceVersion()
		if readErr := u.read(ctx); readErr != nil || u.live.ResourceVersion() != seen {
			return readErr
		}
		return err // The object is as it was, so the 404 or 409 is about something else.
	case u.leavesSize(ctx, err):
		return nil
	case len(conflicts) == 0 && !unfit && (!apierrors.IsInvalid(err) || plan.AllImmutable(cluster.Causes(err))):
		return err
	case u.live == nil:
		if err := u.read(ctx); err != nil {
			return err
		}
	}
	if len(conflicts) > 0 {
		return u.resolve(ctx, conflicts)
	}
	if u.dispute(cluster.Causes(err)) {
		return nil
	}
	blockers := plan.Blockers(cluster.Causes(err), u.body(), u.live, u.owners())
	blockers = slices.DeleteFunc(blockers, u.blockers.Cover)
	if !unfit && (len(blockers) == 0 || u.Patch) {
		return err
	}
	u.merging, u.blockers = true, append(u.blockers, blockers...)
	return nil
}

// dispute reports whether the object may be invalid only for an edit by hand that meets no conflict, since it has
// exchanged a declared field for another. A merge then takes that back.
func (u *update) dispute(causes []metav1.StatusCause) bool {
	if u.Patch || u.merging && u.disputed != nil {
		return false
	}
	places := plan.Disputed(causes)
	_, rivals := u.withoutRivals(places)
	if len(rivals) == 0 {
		return false
	}
	u.merging, u.disputed = true, places
	u.Report.Note("takes back what was edited by hand: " + rivals.String())
	return true
}

func (u *update) withoutRivals(places object.Paths) (object.Object, object.Paths) {
	if len(places) == 0 {
		return u.live, nil
	}
	byHand := object.OwnersOf(u.live, func(m object.Manager) bool { return plan.IsByHand(m.Name) })
	return object.WithoutRivals(u.body(), u.live, byHand, places)
}

// resolve settles conflicts: an autoscaler keeps the replicas, what Pulumi or a person wrote is taken back, and
// any other manager is an error.
func (u *update) resolve(ctx context.Context, conflicts []plan.Conflict) error {
	var refused plan.ConflictError
	var byHand []string
	for _, c := range conflicts {
		scaled := c.Scaled && !plan.IsByHand(c.Manager) && !u.Ignored.Cover(replicas)
		switch {
		case u.Patch && u.adopting: // to take fields from the object's owner is for the program to say
			refused = append(refused, c)
		case scaled && !u.Patch && u.autoscaled(ctx, u.live):
			u.leaveReplicas()
			return nil
		case u.prior.Imported && plan.Authors(u.live)(object.Manager{Name: c.Manager}): // a dry run cannot see the handover
		case plan.IsByHand(c.Manager):
			byHand = append(byHand, fmt.Sprintf("%s (from %s)", c.Field, c.Manager))
		case c.Field == markField, c.Manager == u.prior.FieldManager: // a mark is sent again only to adopt
		case u.Patch || !plan.IsPlain(c.Manager) && !scaled && !(u.adopting && c.Manager == markerOf(u.live)):
			refused = append(refused, c)
		}
	}
	if len(refused) > 0 || u.write.Force {
		return refused
	}
	if u.write.Force = true; len(byHand) > 0 {
		u.Report.Note("takes back what was edited by hand: " + plan.Enumerate(byHand))
	}
	return nil
}

func (u *update) owners() object.Owners {
	return ownersOf(u.live, u.Patch, u.write.Manager, u.prior.FieldManager)
}

// ownersOf tells a resource's own fields from others'. What Pulumi wrote without applying is the object's, and
// never a Patch's.
func ownersOf(live object.Object, patch bool, managers ...string) object.Owners {
	return object.OwnersOf(live, func(m object.Manager) bool {
		return m.Subresource == "" && (slices.Contains(managers, m.Name) || !patch && plan.IsPlain(m.Name))
	})
}

// body returns the object to send.
func (u *update) body() object.Object {
	body, seen := u.desired, u.prior.Live
	if u.live != nil {
		seen = u.live
	}
	if len(u.Ignored) > 0 && u.merging {
		body = object.Ignoring(body, u.live, u.Ignored, object.Whole)
	} else if len(u.Ignored) > 0 {
		body = object.Ignoring(body, u.live, u.Ignored, u.owners())
	}
	mark := u.prior.Mark
	if u.Patch || takenOver(seen, mark) && !u.adopting {
		mark = ""
	}
	if body = marked(body, mark); !u.Patch {
		plan.SpellOutAccount(body, u.changes)
	}
	body.Set(seen.Name(), "metadata", "name")
	body.Set(seen.UID(), "metadata", "uid") // which makes an apply update and never create
	return body
}

func (u *update) attempt(ctx context.Context) (object.Object, error) {
	if u.live != nil && !u.Patch && len(u.live.List("metadata", "managedFields")) == 0 {
		u.merging = true // an apply could remove nothing
	}
	if u.merging {
		if u.undoesScaling(ctx) {
			u.leaveReplicas()
		}
		return u.patchTo(ctx, u.live, u.merged(), u.write)
	}
	if u.live == nil || u.adopting {
		return u.apply(ctx, u.body(), u.write)
	}
	entries, err := object.Handover(u.live, u.write.Manager, u.inheritance())
	switch {
	case err != nil:
		return nil, err
	case entries != nil && !u.Preview:
		if u.live, err = u.setManagers(ctx, u.live, entries); err != nil {
			return nil, err
		}
	case entries != nil && len(removals(u.changes)) > 0:
		// A dry run cannot see the handover, and so not what the apply after it would remove.
		return u.mergeUncontested(ctx)
	}
	if !u.Patch && !object.IsBuiltinGroup(u.live.GVK().Group) && u.owners().Empties(u.body(), u.live) {
		// The apply has to follow, or nobody would own the empty value, and the program could never remove it.
		if written, err := u.mergeUncontested(ctx); err != nil || u.Preview {
			return written, err
		}
	}
	return u.apply(ctx, u.body(), u.write)
}

// mergeUncontested merges in the place of an apply, and reports the conflicts that the apply would.
func (u *update) mergeUncontested(ctx context.Context) (object.Object, error) {
	if _, err := u.Client.Apply(ctx, u.body(), u.trial().write); len(plan.Conflicts(cluster.Causes(err))) > 0 {
		return nil, err
	}
	return u.patchTo(ctx, u.live, u.merged(), u.write)
}

// apply gives a CRD that this run changes time to get a field. Any other write would drop it, and succeed.
func (s Setting) apply(ctx context.Context, body object.Object, w cluster.Write) (object.Object, error) {
	const patience = 10 * time.Second
	for began, pause := time.Now(), (cluster.Backoff{}); ; pause.Wait(ctx) {
		written, err := s.Client.Apply(ctx, body, w)
		if w.DryRun || !cluster.IsUndeclaredField(err) || !s.Memory.Redefined.Get(body.GroupKind()) || time.Since(began) > patience {
			return written, err
		}
	}
}

// inheritance picks the fields that become our manager's before the apply, since that removes only what is its own.
func (u *update) inheritance() func(object.Manager) *fieldpath.Set {
	old, isAuthor := marked(u.old, u.prior.Mark), plan.Authors(u.live)
	if len(u.Ignored) > 0 {
		old = object.Ignoring(old, u.live, u.Ignored, u.owners())
	}
	return func(m object.Manager) *fieldpath.Set {
		switch {
		case m.Subresource != "":
		case m.Applies && m.Name == u.prior.FieldManager:
			return m.Within(old)
		case u.Patch:
		case plan.IsPlain(m.Name) && !m.Applies && (u.live.Is(object.Pod) || u.live.Is(object.Job)):
			// Not the defaults: filled in anew they may differ, as a pull policy does by the tag and completions by parallelism.
			return m.Within(old)
		case plan.IsPlain(m.Name) && !m.Applies:
			return m.Fields
		case u.prior.Imported && isAuthor(m):
			return m.Within(old)
		case plan.IsByHand(m.Name) && !u.prior.Imported:
			return m.Within(old).Difference(m.Within(u.desired))
		}
		return nil
	}
}

// merged returns the live object with the program's change made to it.
func (u *update) merged() object.Object {
	old := u.old
	if u.prior.Imported {
		old = object.OwnersOf(u.live, plan.Authors(u.live)).Extract(u.live)
	}
	if len(u.Ignored) > 0 && old != nil {
		old = object.Ignoring(old, u.live, u.Ignored, u.owners())
	}
	live, _ := u.withoutRivals(u.disputed)
	merged := object.Merge(marked(old, ""), u.body(), live)
	for _, p := range u.blockers {
		merged.RemoveAt(p)
	}
	return merged
}

// changesNothing reports whether the live object is as the program declares it, or as admission would make that.
func (u *update) changesNothing(ctx context.Context) bool {
	declared := marked(u.desired, "")
	if declared.Remove("metadata", "namespace"); len(object.Unmet(declared, u.live)) == 0 {
		return true
	}
	trial := u.probe()
	if plan.Scaler(u.live) != "" {
		trial.Ignored = append(trial.Ignored, replicas)
	}
	written, err := trial.run(ctx)
	return err == nil && len(object.Diff(object.Normalize(marked(u.live, "")), object.Normalize(marked(written, "")))) == 0
}

// patchTo turns the live object into the changed one by a merge patch, or by PUT for an identity that may not patch.
// It fails with a conflict if the object no longer has the changed one's resource version.
func (s Setting) patchTo(ctx context.Context, live, changed object.Object, w cluster.Write) (object.Object, error) {
	from := live.Clone()
	from.Remove("metadata", "resourceVersion")
	before, errBefore := json.Marshal(from)
	after, errAfter := json.Marshal(changed)
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err = cmp.Or(errBefore, errAfter, err); err != nil {
		return nil, err
	}
	w.Manager, w.Force = plan.PlainManager, false
	written, err := s.Client.Patch(ctx, changed.Ref(), types.MergePatchType, json.RawMessage(patch), w)
	if cluster.IsDenied(err) {
		if replaced, putErr := s.Client.Replace(ctx, changed, w); !cluster.IsDenied(putErr) {
			return replaced, putErr
		}
	}
	return written, err
}

// setManagers rewrites an object's managedFields, unless it has changed since it was read.
func (s Setting) setManagers(ctx context.Context, live object.Object, entries []any) (object.Object, error) {
	if len(entries) == 0 {
		entries = []any{map[string]any{}} // an empty list would mean "leave them as they are"
	}
	patch := object.Object{"metadata": map[string]any{"resourceVersion": live.ResourceVersion(), "managedFields": entries}}
	written, err := s.Client.MergePatch(quietly(ctx), live.Ref(), patch, cluster.Write{Manager: plan.PlainManager})
	if err != nil {
		return live, err
	}
	return written, nil
}
