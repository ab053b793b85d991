package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/ready"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// Waiter waits for the objects of one cluster. All its waits share one watch for each kind and namespace.
// A wait lasts until its context ends, and always returns the object as last seen, which is the caller's to change.
type Waiter struct {
	client   *cluster.Client
	watcher  *cluster.Watcher
	awaitAll bool
	writes   writes
}

// NewWaiter makes no request. With awaitAll, kinds that have no rule of their own are awaited too.
func NewWaiter(c *cluster.Client, awaitAll bool) *Waiter {
	return &Waiter{client: c, watcher: cluster.NewWatcher(c), awaitAll: awaitAll}
}

// Planned announces that the run leaves an object as it is, or has begun to write it, so that no Service has to make
// way for it. Until then its write may be waiting for the very worker that the Service holds.
func (w *Waiter) Planned(o object.Object) { w.writes.planned.Set(o.Ref().Key(), true) }

// Writing announces a create or an update, so that a Service knows of pods that are still to come.
// Call done when the write has failed or its wait has ended.
func (w *Waiter) Writing(desired object.Object) (done func()) {
	if w.Planned(desired); !ready.Awaits(desired, w.awaitAll) {
		return func() {}
	}
	desired = desired.Clone()
	if served, _ := object.Builtin(desired.GVK()); served.Namespaced && desired.Namespace() == "" {
		desired.Set(w.client.Namespace(), "metadata", "namespace")
	}
	return w.writes.begin(desired)
}

// Ready waits until an object is ready, given the server's answer to its write. It heeds skipAwait and waitFor.
func (w *Waiter) Ready(ctx context.Context, written object.Object, report Reporter) (last object.Object, err error) {
	return w.Updated(ctx, nil, written, report)
}

// Updated is [Waiter.Ready] for an object whose state before the write is known.
func (w *Waiter) Updated(ctx context.Context, before, written object.Object, report Reporter) (last object.Object, err error) {
	if !ready.Awaits(written, w.awaitAll) {
		return written, nil
	}
	judge, err := judgeOf(written)
	if err != nil {
		return written, err
	}
	x := w.newWait(written, readiness(judge), report)
	defer x.close()
	x.write = &ready.Write{Declared: w.writes.declared(written), Before: before, Answer: written}
	switch err = x.run(ctx); {
	case err == nil && x.verdict.Notable:
		report.Note(fmt.Sprintf("%s is not awaited further: %s", written.Ref(), x.verdict.Summary))
	case err != nil && !errors.Is(ctx.Err(), context.Canceled): // An interrupt says nothing of the object.
		w.writes.fail(written)
	}
	return x.last(), err
}

// Finished waits until a Job or a Pod has run to its end, as Helm does for a hook.
func (w *Waiter) Finished(ctx context.Context, written object.Object, report Reporter) (last object.Object, err error) {
	g := readiness(func(s ready.Subject, around ready.Surroundings) ready.Verdict {
		v := ready.Judge(s, around)
		if v.State == ready.Ready && s.Is(object.Pod) && s.Str("status", "phase") != "Succeeded" {
			return ready.Verdict{State: ready.Waiting, Summary: "it is still running"}
		}
		return v
	})
	g.word = "complete"
	x := w.newWait(written, g, report)
	defer x.close()
	x.write = &ready.Write{Declared: written, Answer: written}
	err = x.run(ctx)
	return x.last(), err
}

// Limit, as the cause of a context's deadline, names the setting that a timeout should tell the user to raise.
type Limit struct{ Setting string }

func (l Limit) Error() string { return "timed out (see " + l.Setting + ")" }
func (l Limit) Unwrap() error { return context.DeadlineExceeded }

// Gone waits until an object no longer exists. Another of the same name does not count. It takes the answer to the
// delete, or else any copy of the object.
func (w *Waiter) Gone(ctx context.Context, deleted object.Object, report Reporter) (last object.Object, err error) {
	if deleted == nil {
		return nil, nil
	}
	if !ready.Held(deleted) { // It has most likely gone already, and then no event is to come.
		live, err := w.client.Find(ctx, deleted.Ref())
		if err == nil && (live == nil || deleted.UID() != "" && live.UID() != deleted.UID()) {
			return deleted, nil
		}
		if err == nil {
			deleted = live
		} else if !cluster.IsDenied(err) {
			return deleted, fmt.Errorf("cannot tell whether %s is gone: %w", deleted.Ref(), err)
		}
	}
	x := w.newWait(deleted, absence, report)
	defer x.close()
	if err = x.run(ctx); cluster.Is[*unreadableError](err) {
		// Deleting a Namespace or a binding may take away the very permission to see it go.
		report.Warn(fmt.Sprintf("%s was deleted, but may not be gone yet: %v", deleted.Ref(), errors.Unwrap(err)))
		err = nil
	}
	return x.last(), err
}

// Until waits until a function, which must not change what it is given, holds of the object at an address.
// An object that does not exist is nil.
func (w *Waiter) Until(ctx context.Context, ref object.Ref, holds func(current object.Object) bool) (object.Object, error) {
	current, err := w.client.Get(ctx, ref)
	if err != nil || holds(current) {
		return current, err
	}
	view := w.watcher.View()
	defer view.Close()
	if current != nil {
		ref = current.Ref()
		view.Follow(current)
	} else {
		view.Reread()
	}
	done := func() bool {
		var known bool
		return view.Pass(func() { current, known = view.Named(ref) }) && known && holds(current)
	}
	for !done() {
		if err := view.Refusal(ref); err != nil {
			return current.Clone(), &unreadableError{ref, err}
		}
		select {
		case <-view.Changed():
		case <-ctx.Done():
			if timedOut(ctx) && lastLook(ctx, view, done) {
				return current.Clone(), nil
			}
			return current.Clone(), fmt.Errorf("the wait for %s has ended: %w", ref, context.Cause(ctx))
		}
	}
	return current.Clone(), nil
}

// Check returns why an object that a refresh has read is not ready, or nil. Only a Service costs requests when it is.
func (w *Waiter) Check(ctx context.Context, live object.Object) error {
	if !ready.TestedOnRefresh(live) {
		return nil
	}
	x := w.newWait(live, readiness(ready.Judge), nil)
	defer x.close()
	// What cannot be found out is no reason to call an object unready.
	if !x.judgeOnce(ctx) || x.verdict.State == ready.Ready {
		return nil
	}
	return x.failure(fmt.Sprintf("%s is not ready", live.Ref()), x.investigate(ctx), nil)
}

// Assessment is the state of an object, with all that is known of the reasons.
type Assessment struct {
	ready.Verdict
	Findings []ready.Finding
}

// Assess judges an object as a write of it would be judged, whether or not it would be awaited. It waits for up to
// the given time for it to become ready.
func (w *Waiter) Assess(ctx context.Context, live object.Object, patience time.Duration, report Reporter) (Assessment, error) {
	judge, err := judgeOf(live)
	if err != nil {
		return Assessment{}, err
	}
	x := w.newWait(live, readiness(judge), report)
	defer x.close()
	if patience > 0 {
		limited, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		err = x.follow(limited)
	} else {
		x.judgeOnce(ctx)
	}
	if x.verdict.State == "" || cluster.Is[*unreadableError](err) {
		return Assessment{}, fmt.Errorf("cannot tell whether %s is ready: %w", live.Ref(), cmp.Or(x.facts.Err(), err, errSlow))
	}
	return Assessment{x.verdict, x.investigate(ctx)}, nil
}

var errSlow = errors.New("the cluster does not answer in time")

// ValidateWaitFor returns what is wrong with an object's waitFor annotation, if it has one that applies.
func ValidateWaitFor(o object.Object) error {
	if settings.AnnotationsOf(o).SkipAwait {
		return nil
	}
	_, err := judgeOf(o)
	return err
}

func judgeOf(o object.Object) (judgeFunc, error) {
	text := settings.AnnotationsOf(o).WaitFor
	if text == "" {
		return ready.Judge, nil
	}
	waitFor, err := ready.ParseWaitFor(text)
	if err != nil {
		return nil, fmt.Errorf("the annotation %s of %s cannot be used: %w", settings.WaitFor, o.Ref(), err)
	}
	return waitFor.Judge, nil
}

// unreadableError says that the identity may write an object, but not see what becomes of it.
type unreadableError struct {
	ref   object.Ref
	cause error
}

func (e *unreadableError) Error() string {
	return fmt.Sprintf("cannot wait for %s: %v. Allow \"get\" on it, or set the annotation %s", e.ref, e.cause, settings.SkipAwait)
}

func (e *unreadableError) Unwrap() error { return e.cause }
