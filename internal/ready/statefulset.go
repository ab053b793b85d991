package ready

import (
	"fmt"

	"github.com/fairlead-dev/fairlead/internal/object"
)

func judgeStatefulSet(s Subject, around Surroundings) Verdict {
	if unobserved(s.Object) {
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
	position := int64(object.Ordinal(pod.Name(), set.Name())) - firstOrdinal(set)
	return position >= heldBack(set) && position < wantedReplicas(set)
}

// due reports whether the controller has yet to replace a pod with one of the current revision.
func due(set, pod object.Object) bool {
	return rolled(set, pod) && pod.Label("controller-revision-hash") != set.Str("status", "updateRevision")
}

func updatesOnDelete(o object.Object) bool {
	return o.Str("spec", "updateStrategy", "type") == "OnDelete"
}

func readyOnDelete(updated, want int64) Verdict {
	return readyBut("%d of %d pods are updated; with the OnDelete strategy the others change only when they are deleted",
		updated, want)
}

func explainStatefulSet(o object.Object, around Surroundings) []Finding {
	var findings []Finding
	pods, known := around.Owned(object.Pod, o)
	for _, pod := range pods {
		// In this mode the controller touches no pod while one is unready, not even to replace that one.
		if o.Str("spec", "podManagementPolicy") != "Parallel" && !unobserved(o) && due(o, pod) && !pod.Terminating() &&
			podFinding(pod, around).worst() == Trouble {
			findings = append(findings, trouble(fmt.Sprintf(
				"the rollout is stuck behind pod %s, which has an earlier template and is not ready (`kubectl delete %s` lets it go on)",
				pod.Name(), pod.Ref().Kubectl())))
			break
		}
	}
	return append(findings, explainPods(pods, known, around)...)
}
