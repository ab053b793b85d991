package ready

import (
	"fmt"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/object"
)

func judgeStatefulSet(s Subject, around Surroundings) Verdict {
	if Unobserved(s.Object) {
		return notObserved
	}
	want, total := wantedReplicas(s.Object), s.Int("status", "replicas")
	updated, available := s.Int("status", "updatedReplicas"), s.Int("status", "readyReplicas")
	if s.Int("spec", "minReadySeconds") > 0 {
		available = s.Int("status", "availableReplicas")
	}
	held := heldBack(s.Object)
	switch {
	case total > want:
		return waiting("it is scaling down from %d to %d replicas", total, want)
	case updated < want-held && total == want:
		return waiting("%d of %d replicas are updated", updated, want-held)
	case available < want:
		return waiting("%d of %d replicas are ready", available, want)
	case updated < want && updatesOnDelete(s.Object):
		return readyOnDelete(updated, want)
	}
	// The counts take in every pod, so after a rollback or a change of ordinals they can be met by the wrong ones.
	if updated < want || renumbered(s) {
		if v := judgeRolledPods(s.Object, around); v.State != Ready {
			return v
		}
	}
	if updated < want {
		return readyBut("%d of %d replicas are updated; partition %d holds back the others", updated, want, held)
	}
	return ready("%d of %d replicas are updated and ready", want, want)
}

func renumbered(s Subject) bool {
	return s.Write != nil && s.Write.Before != nil && firstOrdinal(s.Write.Before) != firstOrdinal(s.Object)
}

func firstOrdinal(set object.Object) int64 { return set.Int("spec", "ordinals", "start") }

// judgeRolledPods also wants the pods to be there and ready, since they may be a step ahead of the counts.
func judgeRolledPods(set object.Object, around Surroundings) Verdict {
	pods, known := around.Owned(object.Pod, set)
	var serving int64
	for _, pod := range pods {
		if due(set, pod) {
			return waiting("pod %s is not updated yet", pod.Name())
		}
		if rolled(set, pod) && pod.Holds("Ready") && !pod.Terminating() {
			serving++
		}
	}
	if want := wantedReplicas(set) - heldBack(set); known && serving < want {
		return waiting("%d of %d updated replicas are ready", serving, want)
	}
	return Verdict{State: Ready}
}

// heldBack returns how many of the first replicas the controller leaves as they are.
func heldBack(o object.Object) int64 {
	if updatesOnDelete(o) {
		return wantedReplicas(o)
	}
	return min(o.Int("spec", "updateStrategy", "rollingUpdate", "partition"), wantedReplicas(o))
}

// rolled reports whether a pod is one of those that the controller keeps at the current revision.
func rolled(set, pod object.Object) bool {
	at := position(set, pod)
	return at >= heldBack(set) && at < wantedReplicas(set)
}

func position(set, pod object.Object) int64 {
	return int64(object.Ordinal(pod.Name(), set.Name())) - firstOrdinal(set)
}

// due reports whether the controller has yet to replace a pod with one of the current revision.
func due(set, pod object.Object) bool {
	return rolled(set, pod) && revisionOf(pod) != set.Str("status", "updateRevision")
}

func revisionOf(pod object.Object) string { return pod.Label("controller-revision-hash") }

func updatesOnDelete(o object.Object) bool {
	return o.Str("spec", "updateStrategy", "type") == "OnDelete"
}

func readyOnDelete(updated, want int64) Verdict {
	return readyBut("%d of %d pods are updated; with the OnDelete strategy the others change only when they are deleted",
		updated, want)
}

// Outdated reports whether a pod is not ready, and has a template that its StatefulSet is to replace.
func Outdated(set, pod object.Object) bool {
	return !Unobserved(set) && due(set, pod) && !pod.Terminating() && !pod.Holds("Ready")
}

// stuckBehind returns the outdated pod that holds up a rollout, or nil. Under OrderedReady the controller stops at the
// first pod that is not ready, and does not even replace that one.
func stuckBehind(set object.Object, pods []object.Object) object.Object {
	unready := slices.DeleteFunc(slices.Clone(pods), func(pod object.Object) bool { return pod.Holds("Ready") && !pod.Terminating() })
	if set.Str("spec", "podManagementPolicy") == "Parallel" || len(unready) == 0 {
		return nil
	}
	first := slices.MinFunc(unready, func(a, b object.Object) int {
		return object.Ordinal(a.Name(), set.Name()) - object.Ordinal(b.Name(), set.Name())
	})
	if !Outdated(set, first) {
		return nil
	}
	return first
}

// Obstacle returns a pod that has to be deleted for the write of a StatefulSet to be rolled out, or nil. The rollout
// would delete it anyway, but it is spared while it may be on its way up, as a database is that replays its log, and
// while the new template has a pod that is not ready either, or is not there.
func Obstacle(s Subject, around Surroundings) object.Object {
	if !s.Is(object.StatefulSet) || s.Write == nil || s.Terminating() {
		return nil
	}
	if declared := s.declared(); declared != nil && declared.Get("spec", "template") == nil {
		return nil // The rollout is not this Patch's.
	}
	pods, _ := around.Owned(object.Pod, s.Object)
	pod := stuckBehind(s.Object, pods)
	if pod == nil || MayRecover(pod) || gapBelow(s.Object, pod, pods) || slices.ContainsFunc(pods, func(other object.Object) bool {
		return revisionOf(other) == s.Str("status", "updateRevision") && !other.Holds("Ready")
	}) {
		return nil
	}
	before, troubled := s.Write.Before, podFinding(pod, around).worst() == Trouble
	abandoned := revisionOf(pod) != s.Str("status", "currentRevision") // by a rollout that never ended
	awaited := revisionOf(pod) == before.Str("status", "updateRevision")
	wasDown := before != nil && before.Int("status", "readyReplicas") == 0
	if cannotStart(pod) || abandoned && (troubled || awaited) || wasDown && troubled {
		return pod
	}
	return nil
}

// gapBelow reports whether one of the pods that come before this one has yet to be made.
func gapBelow(set, pod object.Object, pods []object.Object) bool {
	missing := position(set, pod)
	for _, other := range pods {
		if at := position(set, other); at >= 0 && at < position(set, pod) {
			missing--
		}
	}
	return missing > 0
}

func explainStatefulSet(o object.Object, around Surroundings) []Finding {
	var findings []Finding
	pods, known := around.Owned(object.Pod, o)
	if pod := stuckBehind(o, pods); pod != nil && podFinding(pod, around).worst() == Trouble {
		findings = append(findings, trouble(fmt.Sprintf(
			"the rollout is stuck behind pod %s, which has an earlier template and is not ready (`kubectl delete %s` lets it go on)",
			pod.Name(), pod.Ref().Kubectl())))
	}
	return append(findings, explainPods(pods, known, around)...)
}
