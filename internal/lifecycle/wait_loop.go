package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/ready"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

const (
	// explainAfter is how long a wait stays silent. One that ends sooner opens no watch on pods or events.
	explainAfter = 750 * time.Millisecond
	// routineAfter is how long it stays silent if nothing is seen to be wrong.
	routineAfter = 1250 * time.Millisecond
	// explainEvery limits how often the explanation is made anew.
	explainEvery = 250 * time.Millisecond
	// lookTime limits each of the reads that come after a wait has ended: the last look, the explanation, the logs.
	lookTime = 2 * time.Second
	// judgeTime limits the reads for a verdict that is not waited for.
	judgeTime = 30 * time.Second
)

type judgeFunc func(ready.Subject, ready.Surroundings) ready.Verdict

// goal is what a wait is for.
type goal struct {
	word     string // It completes "to be".
	judge    judgeFunc
	vanished func(last object.Object, goneFor time.Duration, around ready.Surroundings) ready.Verdict
	explain  func(object.Object, ready.Surroundings) []ready.Finding
}

func readiness(judge judgeFunc) goal { return goal{"ready", judge, ready.Vanished, ready.Explain} }

var absence = goal{
	word: "gone",
	judge: func(ready.Subject, ready.Surroundings) ready.Verdict {
		return ready.Verdict{State: ready.Waiting, Summary: "it is being deleted"}
	},
	vanished: func(object.Object, time.Duration, ready.Surroundings) ready.Verdict {
		return ready.Verdict{State: ready.Ready}
	},
	explain: ready.ExplainDeletion,
}

// wait is one object's wait. It has a view for the verdict and one for the explanation, so that a change of a pod
// never delays or repeats a verdict.
type wait struct {
	*Waiter
	goal
	report         Reporter
	facts, details *cluster.View
	began          time.Time
	write          *ready.Write

	current  object.Object
	followed bool
	goneAt   time.Time     // When it was first seen to be gone.
	verdict  ready.Verdict // The last one for which nothing was missing.
	row      row
	// troubled is the last explanation in which something was wrong with an object below this one.
	troubled []ready.Finding
	// obstacle is the pod that the last explanation found in the way, and cleared has the names of those dealt with.
	obstacle object.Object
	cleared  []string
}

func (w *Waiter) newWait(o object.Object, g goal, report Reporter) *wait {
	return &wait{
		Waiter: w, goal: g, report: report, current: o, began: time.Now(),
		facts: w.watcher.View(), details: w.watcher.Aside(),
	}
}

func (x *wait) close() {
	x.facts.Close()
	x.details.Close()
}

func (x *wait) last() object.Object {
	if !x.followed {
		return x.current
	}
	last := x.current.Clone()
	if x.verdict.Status != nil { // It is by its stored status that a refresh knows not to run a Job again.
		last["status"] = x.verdict.Status
	}
	return last
}

// run waits, and gives any end but success its explanation.
func (x *wait) run(ctx context.Context) error {
	ref := x.current.Ref()
	switch err := x.follow(ctx); {
	case cluster.Is[*unreadableError](err):
		return err
	case x.verdict.State == ready.Ready:
		return nil
	case x.verdict.State == ready.Failed:
		return x.failure(fmt.Sprintf("%s will not become %s", ref, x.word), x.investigate(ctx), nil)
	case timedOut(ctx):
		waited := time.Since(x.began).Round(time.Second)
		err = x.failure(fmt.Sprintf("timed out after %s waiting for %s to be %s", waited, ref, x.word), x.investigate(ctx), err)
		if limit, ok := errors.AsType[Limit](err); ok {
			return fmt.Errorf("%w\nTo wait longer, raise %s.", err, limit.Setting)
		}
		return fmt.Errorf("%w\nTo wait longer, set customTimeouts or the annotation %s.", err, settings.TimeoutSeconds)
	default:
		findings, _ := x.findings()
		return x.failure(fmt.Sprintf("cancelled while waiting for %s to be %s", ref, x.word), findings, err)
	}
}

// follow keeps the verdict and the row current until the verdict is final, or returns why it stopped before.
func (x *wait) follow(ctx context.Context) error {
	explain := time.After(explainAfter)
	for {
		if x.judgeNow() && x.verdict.State != ready.Waiting {
			return nil
		}
		if x.verdict.State == ready.Waiting && !x.followed {
			x.facts.Follow(x.current)
			x.facts.Wake() // A newer version may be there already.
			x.followed = true
		}
		if err := x.facts.Refusal(x.current.Ref()); err != nil {
			return &unreadableError{x.current.Ref(), err}
		}
		var expired <-chan time.Time
		if x.verdict.Expires > 0 {
			expired = time.After(x.verdict.Expires)
		}
		select {
		case <-x.facts.Changed():
		case <-x.details.Changed():
		case <-expired:
		case <-explain:
			said := x.show()
			x.clearObstacle(ctx)
			if explain = nil; said {
				continue // Nothing is left to say until something changes.
			}
		case <-ctx.Done():
			if timedOut(ctx) {
				lastLook(ctx, x.facts, x.judgeNow)
			}
			return context.Cause(ctx)
		}
		if explain == nil {
			explain = time.After(explainEvery)
		}
	}
}

// judgeNow brings the object and the verdict up to date, and reports whether it had all that it takes.
func (x *wait) judgeNow() (complete bool) {
	var verdict ready.Verdict
	complete = x.facts.Pass(func() {
		gone := false
		if x.followed {
			x.current, gone = x.facts.Current(x.current)
		}
		if x.write != nil {
			x.write.Age = time.Since(x.began)
		}
		around := surroundings{view: x.facts, writes: &x.writes, frugal: x.write == nil}
		verdict = x.judge(ready.Subject{Object: x.current, Write: x.write}, around)
		if gone && verdict.State == ready.Waiting {
			if x.goneAt.IsZero() {
				x.goneAt = time.Now()
			}
			verdict = x.vanished(x.current, time.Since(x.goneAt), around)
		}
	})
	if complete {
		x.verdict = verdict
	}
	return complete
}

func (x *wait) judgeOnce(ctx context.Context) (complete bool) {
	ctx, cancel := context.WithTimeout(ctx, judgeTime)
	defer cancel()
	return settle(ctx, x.facts, x.judgeNow)
}

func (x *wait) findings() (findings []ready.Finding, complete bool) {
	complete = x.details.Pass(func() {
		around := surroundings{view: x.details, writes: &x.writes}
		findings, x.obstacle = x.explain(x.current, around), ready.Obstacle(ready.Subject{Object: x.current, Write: x.write}, around)
	})
	findings = ready.Beyond(x.verdict, findings)
	if ready.TroubleBelow(findings) {
		x.troubled = findings
	} else if x.verdict.State == ready.Failed && x.troubled != nil {
		// A Job deletes its pods as it fails, and with them the cause.
		findings = x.troubled
	}
	return findings, complete
}

// show puts what holds the object up in its row. It returns false if it has to be called again in a moment, as for
// an explanation that is half fetched.
func (x *wait) show() bool {
	findings, complete := x.findings()
	age := time.Since(x.began)
	if age < routineAfter && !(complete && ready.Troubled(findings)) {
		return false
	}
	next := line{text: "waiting to be " + x.word, weight: routine}
	switch fault, headline := x.facts.Err(), ready.Headline(x.verdict.Summary, findings); {
	case cluster.Is[*cluster.CredentialsError](fault):
		next = line{next.text + ": " + fault.Error(), outage}
	case fault != nil:
		next = line{next.text + ": the cluster does not answer; retrying", outage}
	case headline != "":
		if next.text += ": " + headline; ready.Troubled(findings) {
			next.weight = problem
		}
	}
	text, later := x.row.offer(next, age)
	if text != "" {
		x.report.Status(text)
	}
	return !later
}

// clearObstacle deletes the pod that a rollout is stuck behind, unless that has changed since it was judged. It does
// so once for each name, since the controller may bring a pod back with its earlier template.
func (x *wait) clearObstacle(ctx context.Context) {
	pod := x.obstacle
	if pod == nil || slices.Contains(x.cleared, pod.Name()) {
		return
	}
	_, err := x.client.Delete(ctx, pod.Ref(), cluster.Deletion{UID: pod.UID(), ResourceVersion: pod.ResourceVersion()})
	switch {
	case apierrors.IsConflict(err), ctx.Err() != nil:
		return
	case err != nil:
		x.report.Warn("the rollout is stuck: " + Failure("delete", pod.Ref(), err).Error())
	default:
		x.report.Note(fmt.Sprintf("deleted pod %s, which had an earlier template and was not ready, so that the rollout can go on", pod.Name()))
	}
	x.cleared = append(x.cleared, pod.Name())
}

// investigate gathers the explanation for the end of a wait, with logs. It works on past a deadline.
func (x *wait) investigate(ctx context.Context) (findings []ready.Finding) {
	if x.facts.Err() != nil {
		findings, _ = x.findings()
		return findings
	}
	look, cancel := overtime(ctx)
	defer cancel()
	if x.followed {
		x.details.Reread() // The news of its pods may be a step behind.
	}
	settle(look, x.details, func() (complete bool) {
		findings, complete = x.findings()
		return complete
	})
	readOutput(ctx, x.client, ready.Crashes(findings))
	return findings
}

func (x *wait) failure(what string, findings []ready.Finding, cause error) error {
	if x.verdict.Summary != "" {
		what += ": " + x.verdict.Summary
	}
	if err := x.facts.Err(); err != nil {
		findings = append(findings, ready.Finding{Text: "this may be out of date: " + err.Error(), Level: ready.Trouble})
	}
	return &explained{strings.TrimSpace(what + "\n" + ready.Tree(findings, ready.Pending)), cause}
}

func timedOut(ctx context.Context) bool { return errors.Is(ctx.Err(), context.DeadlineExceeded) }

// overtime returns a short context that outlasts the deadline of its parent, but not an interrupt.
func overtime(ctx context.Context) (context.Context, context.CancelFunc) {
	if timedOut(ctx) {
		ctx = context.WithoutCancel(ctx)
	}
	return context.WithTimeout(ctx, lookTime)
}

// lastLook makes a pass over what has just been read directly, so that no fault of a watch can cause a timeout.
func lastLook(ctx context.Context, view *cluster.View, pass func() bool) bool {
	ctx, cancel := overtime(ctx)
	defer cancel()
	view.Reread()
	return settle(ctx, view, pass)
}

// settle repeats a pass until nothing that it looks up is missing, and returns its last result.
func settle(ctx context.Context, view *cluster.View, pass func() bool) bool {
	for !pass() {
		if !view.Loading() {
			return false
		}
		select {
		case <-view.Changed():
		case <-ctx.Done():
			return false
		}
	}
	return true
}
