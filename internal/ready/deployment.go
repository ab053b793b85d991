package ready

import (
	"fmt"
	"time"

	"github.com/fairlead-dev/fairlead/internal/object"
)

const defaultProgressDeadline = 600

// judgeDeployment goes by the counts. The conditions lag behind them, and say nothing of a change in scale.
func judgeDeployment(s Subject, _ Surroundings) Verdict {
	if s.Bool("spec", "paused") {
		return readyBut("it is paused, so no change of its pods is rolled out until it is resumed")
	}
	if Unobserved(s.Object) {
		return notObserved
	}
	v := rolloutProgress(s.Object)
	if v.State == Ready || !missedDeadline(s.Object) {
		return v
	}
	seconds := s.IntOr(defaultProgressDeadline, "spec", "progressDeadlineSeconds")
	if s.Write != nil {
		if seconds == defaultProgressDeadline && s.declared().Get("spec", "progressDeadlineSeconds") == nil {
			return v // Nobody chose this deadline, so the timeout decides.
		}
		// The controller counts from the last progress, which may lie before the write, and leaves a missed deadline
		// standing until there is more. That says nothing of the write, which gets a deadline of its own.
		if left := time.Duration(seconds)*time.Second - s.Write.Age; left > 0 {
			v.Expires = left
			return v
		}
	}
	return failed("ProgressDeadlineExceeded: no progress for %ds, and %s", seconds, v.Summary)
}

func rolloutProgress(o object.Object) Verdict {
	want := wantedReplicas(o)
	total, updated := o.Int("status", "replicas"), o.Int("status", "updatedReplicas")
	switch available := o.Int("status", "availableReplicas"); {
	case updated < want:
		return waiting("%d of %d replicas are updated", updated, want)
	case total > updated:
		return waiting("the new replicas have yet to take over from %s", count(total-updated, "old one"))
	case total > want:
		return waiting("it is scaling down from %d to %d replicas", total, want)
	case available < want:
		return waiting("%d of %d replicas are available", available, want)
	}
	return ready("%d of %d replicas are updated and available", want, want)
}

func missedDeadline(o object.Object) bool {
	return o.Condition("Progressing").Str("reason") == "ProgressDeadlineExceeded"
}

func explainDeployment(o object.Object, around Surroundings) []Finding {
	var findings []Finding
	if failure := o.Condition("ReplicaFailure"); failure.Str("status") == "True" {
		findings = append(findings, trouble(withoutPodName(because(failure))))
	}
	sets, known := around.Owned(object.ReplicaSet, o)
	if !known {
		pods, known := around.Labelled(object.Pod, o.Namespace(), o.StringMap("spec", "selector", "matchLabels"))
		return append(findings, explainPods(pods, known, around)...)
	}
	// What is wrong with old pods is usually what the rollout is there to mend. They hold up only a Recreate.
	oldLevel := Fine
	if o.Str("spec", "strategy", "type") == "Recreate" {
		oldLevel = Pending
	}
	var old []Finding
	for _, set := range sets {
		pods, known := around.Owned(object.Pod, set)
		if len(pods) == 0 && wantedReplicas(set) == 0 {
			continue
		}
		f := Finding{Ref: set.Ref(), Below: explainPods(pods, known, around)}
		f.Text = fmt.Sprintf("%d of %d replicas are ready", set.Int("status", "readyReplicas"), wantedReplicas(set))
		if set.Annotation(object.RolloutAnnotation) == o.Annotation(object.RolloutAnnotation) {
			findings = append(findings, f)
			continue
		}
		f.Text = "old, " + f.Text
		old = append(old, f.atMost(oldLevel))
	}
	return append(findings, old...)
}
