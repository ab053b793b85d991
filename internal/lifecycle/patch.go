package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// targetPatience is how long a Patch waits for its object, which a controller may be about to make, unless the
// program sets a timeout.
const targetPatience = 15 * time.Second

var errNoTarget = errors.New("the object to patch does not exist, and a Patch never creates one. " +
	"Check its name and namespace, or declare it as an ordinary resource")

// createPatch takes fields of an object that exists.
func (o *Objects) createPatch(ctx context.Context, c Call, saved state.Checkpoint) (state.Checkpoint, error) {
	ref := saved.Inputs.Ref()
	deadline := time.Now().Add(cmp.Or(c.askedTimeout(saved.Inputs), targetPatience))
	live, err := o.Client.Get(ctx, ref)
	for pause := (cluster.Backoff{}); live == nil; live, err = o.Client.Get(ctx, ref) {
		if err != nil && !cluster.IsPremature(err) {
			return saved, err
		}
		if c.Report.Status(fmt.Sprintf("waiting for %s to exist", ref)); !pause.Wait(ctx) || time.Now().After(deadline) {
			return saved, cmp.Or(err, errNoTarget)
		}
	}
	prior := Prior{Checkpoint: state.Checkpoint{Live: live, FieldManager: saved.FieldManager}}
	u := o.newUpdate(c, prior, saved.Inputs, nil)
	u.live, u.adopting = live, true
	if saved.Live, err = u.run(ctx); err == nil {
		o.Memory.Patched.Set(run.Patcher{Object: live.Ref().Key(), Manager: saved.FieldManager}, true)
	}
	return saved, err
}

// patch updates a Patch, which may give up a field that its object cannot do without.
func (u *update) patch(ctx context.Context) (object.Object, error) {
	written, err := u.run(ctx)
	if !refusedContent(err) || u.live == nil || len(removals(u.changes)) == 0 {
		return written, err
	}
	return u.shed(ctx, u.Report, u.live, u.body(), u.write, err)
}

// refusedContent reports whether the server or admission objects to what a write would leave.
func refusedContent(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) && !cluster.IsDenied(err)
}

// releasePatch removes the fields that only a Patch owns.
func (o *Objects) releasePatch(ctx context.Context, c Call, prior Prior) error {
	if o.Memory.Patched.Get(run.Patcher{Object: prior.ref().Key(), Manager: prior.FieldManager}) {
		return nil // its successor has the same patchFieldManager, so the fields are now that one's
	}
	for {
		live, err := o.Client.Find(ctx, prior.ref())
		if err == nil && live != nil {
			if err = o.release(ctx, live, prior.FieldManager); refusedContent(err) {
				_, err = o.shed(ctx, c.Report, live, addressed(live, object.Object{}), cluster.Write{Manager: prior.FieldManager}, err)
			}
		}
		if err == nil {
			return nil
		}
		if !raced(err) {
			return Failure("release the fields of", prior.ref(), err)
		}
	}
}

// release applies nothing under a manager, which removes the fields that it alone owns.
func (s Setting) release(ctx context.Context, live object.Object, manager string) error {
	if !slices.ContainsFunc(object.Managers(live), func(m object.Manager) bool { return m.Applies && m.Name == manager }) {
		return nil
	}
	_, err := s.Client.Apply(ctx, addressed(live, object.Object{}), cluster.Write{Manager: manager})
	return err
}

// addressed returns some fields as an apply that can only update the live object.
func addressed(live, fields object.Object) object.Object {
	stub := live.Ref().Stub()
	stub.Set(live.UID(), "metadata", "uid")
	return object.Merge(nil, stub, fields)
}

// shed repeats an apply that was refused, in case that was for removing a field without which the object is invalid,
// such as an image. Dry runs find the fewest fields that have to stay. They keep their values and are left to nobody.
func (s Setting) shed(ctx context.Context, report Reporter, live, body object.Object, w cluster.Write, refusal error) (object.Object, error) {
	ours := func(m object.Manager) bool { return m.Applies && m.Name == w.Manager && m.Subresource == "" }
	at := slices.IndexFunc(object.Managers(live), ours)
	live = live.Clone()
	withKept := func() object.Object { return object.Merge(nil, body, object.OwnersOf(live, ours).Extract(live)) }
	trial := w
	trial.DryRun = true
	valid := func() bool {
		_, err := s.Client.Apply(quietly(ctx), withKept(), trial)
		return err == nil
	}
	if at < 0 || !valid() {
		return nil, refusal
	}
	prune(live.Maps("metadata", "managedFields")[at].Map("fieldsV1"), valid)

	written, err := s.Client.Apply(ctx, withKept(), w)
	if err != nil {
		return nil, err
	}
	var kept []string
	for p := range undeclared(object.Managers(live)[at], body).Leaves().All() {
		kept = append(kept, strings.TrimPrefix(p.String(), "."))
	}
	report.Warn(fmt.Sprintf("%s keeps this Patch's value where it cannot do without one: %s", live.Ref(), plan.Enumerate(kept)))
	if w.DryRun {
		return written, nil
	}
	return s.disown(ctx, written, func(m object.Manager) *fieldpath.Set {
		if !ours(m) {
			return nil
		}
		return undeclared(m, body)
	})
}

func undeclared(m object.Manager, body object.Object) *fieldpath.Set {
	return m.Fields.Difference(m.Within(body))
}

// prune removes from a manager's tree of fields, in place, each branch without which the object is still valid.
// Going by that tree leaves whole what is owned whole, such as the versions of a CRD.
func prune(fields object.Object, valid func() bool) {
	delete(fields, ".")
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		branch := fields[key]
		// A branch without children would stand for all that is under it.
		if delete(fields, key); len(fields) == 0 || !valid() {
			fields[key] = branch
			prune(fields.Map(key), valid)
		}
	}
}

// disown leaves fields as they are, with no manager. A controller is likely to write in between, having just seen
// the object change.
func (s Setting) disown(ctx context.Context, live object.Object, pick func(object.Manager) *fieldpath.Set) (object.Object, error) {
	for {
		entries, err := object.Handover(live, "nobody", pick)
		if entries == nil {
			return live, err
		}
		written, err := s.setManagers(ctx, live, entries[:len(entries)-1]) // the last is the heir's
		if !apierrors.IsConflict(err) {
			return written, err
		}
		if live, err = s.Client.Get(ctx, live.Ref()); live == nil {
			return nil, cmp.Or(err, errMissing)
		}
	}
}
