package ready

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// maxPods is how many of a workload's pods an explanation names. The worst come first.
const maxPods = 3

func judgePod(s Subject, _ Surroundings) Verdict {
	switch phase := s.Str("status", "phase"); {
	case phase == "Succeeded":
		return ready("it has completed")
	case phase == "Failed":
		return failed("%s", joinNonEmpty(": ", "it has failed", because(s.Map("status"))))
	case stale(s.Object, s.Map("status")):
		return waiting("its node has not seen the change yet")
	case s.Holds("Ready"):
		if name := awaitingRestart(s); name != "" {
			return waiting("container %s still runs its previous image", name)
		}
		return ready("it is running and ready")
	case !scheduled(s.Object):
		return waiting("it is not scheduled yet")
	case phase == "Running":
		return waiting("it is running but not ready")
	}
	return waiting("it is starting")
}

// awaitingRestart returns a container whose image the write has changed, and which has not been restarted since.
// A pod stays ready until its node stops that container, and nodes before 1.34 do not say which spec they have seen.
// The image's name alone cannot tell, since a runtime may report any of the names that it has for an image.
func awaitingRestart(s Subject) string {
	if s.Write == nil || s.Write.Before == nil {
		return ""
	}
	for _, group := range [][2]string{{"initContainers", "initContainerStatuses"}, {"containers", "containerStatuses"}} {
		for _, container := range s.Maps("spec", group[0]) {
			name, image := container.Str("name"), container.Str("image")
			then, now := entry(s.Write.Answer.Maps("status", group[1]), name), entry(s.Maps("status", group[1]), name)
			changed := entry(s.Write.Before.Maps("spec", group[0]), name).Str("image") != image
			sameRun := now.Map("state", "running") != nil && object.Equal(then.Get("state"), now.Get("state")) &&
				then.Int("restartCount") == now.Int("restartCount")
			if changed && sameRun && !runs(now, image) {
				return name
			}
		}
	}
	return ""
}

// runs reports whether a container's status names an image, which a runtime spells out in full.
func runs(status object.Object, image string) bool {
	if _, digest, pinned := strings.Cut(image, "@"); pinned {
		return strings.HasSuffix(status.Str("imageID"), digest)
	}
	reported := "/" + status.Str("image")
	return strings.HasSuffix(reported, "/"+image) || strings.HasSuffix(reported, "/"+image+":latest")
}

func entry(list []object.Object, name string) object.Object {
	if i := slices.IndexFunc(list, func(o object.Object) bool { return o.Str("name") == name }); i >= 0 {
		return list[i]
	}
	return nil
}

func scheduled(pod object.Object) bool { return pod.Str("spec", "nodeName") != "" }

// cannotStart reports whether a pod has no node that will take it, or a container that is kept from running.
func cannotStart(pod object.Object) bool {
	return pod.Condition("PodScheduled").Str("reason") == "Unschedulable" ||
		slices.ContainsFunc(slices.Concat(pod.Maps("status", "initContainerStatuses"), pod.Maps("status", "containerStatuses")), blocked)
}

// MayRecover reports whether a pod that is not ready shows signs of getting there by itself: a container is within
// its startup probe's first allowance, or the pod has been ready and now only has to catch up, or to be heard from
// again. A container that crashes beside one that catches up, as an exporter does beside its database, says nothing.
func MayRecover(pod object.Object) bool {
	catchingUp := false
	for _, status := range pod.Maps("status", "containerStatuses") {
		if status.Map("state", "running") == nil || status.Bool("ready") {
			continue
		}
		if catchingUp = true; status.Get("started") == false && status.Int("restartCount") == 0 {
			return true
		}
	}
	return hasBeenReady(pod) && (catchingUp || !cannotStart(pod))
}

// hasBeenReady tells by the time of the Ready condition, which otherwise dates from the node's first report.
func hasBeenReady(pod object.Object) bool {
	const rounding = time.Second
	started, err := time.Parse(time.RFC3339, pod.Str("status", "startTime"))
	changed, _ := time.Parse(time.RFC3339, pod.Condition("Ready").Str("lastTransitionTime"))
	return err == nil && changed.Sub(started) > rounding
}

// blocked reports whether a container waits for anything but its turn.
func blocked(status object.Object) bool {
	reason := status.Str("state", "waiting", "reason")
	return reason != "" && reason != "ContainerCreating" && reason != "PodInitializing"
}

func explainOwnedPods(o object.Object, around Surroundings) []Finding {
	pods, known := around.Owned(object.Pod, o)
	return explainPods(pods, known, around)
}

func explainPods(pods []object.Object, known bool, around Surroundings) []Finding {
	if !known {
		return []Finding{pending(`its pods cannot be seen without the permission to "list" them`)}
	}
	findings := make([]Finding, len(pods))
	for i, pod := range pods {
		findings[i] = podFinding(pod, around)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.worst(), a.worst()) })
	return firstOf(findings, maxPods, "pod")
}

func podFinding(pod object.Object, around Surroundings) Finding {
	f := Finding{Ref: pod.Ref(), Level: Pending}
	if doomed(pod) {
		f.Text, f.Below = "it is terminating", finalizers(pod)
		return f
	}
	v := judgePod(Subject{Object: pod}, around)
	f.Text = v.Summary
	switch v.State {
	case Ready:
		f.Level = Fine
		return f
	case Failed:
		f.Level = Trouble
	}
	f.Below = append(explainPod(pod, around), warnings(pod, around)...)
	return f
}

func explainPod(pod object.Object, around Surroundings) []Finding {
	if !scheduled(pod) {
		return explainUnscheduled(pod, around)
	}
	var findings []Finding
	for _, status := range pod.Maps("status", "initContainerStatuses") {
		findings = append(findings, explainContainer(pod, "init container", status)...)
	}
	for _, status := range pod.Maps("status", "containerStatuses") {
		findings = append(findings, explainContainer(pod, "container", status)...)
	}
	for _, gate := range pod.Maps("spec", "readinessGates") {
		if name := gate.Str("conditionType"); !pod.Holds(name) {
			findings = append(findings, pending(joinNonEmpty(": ", "readiness gate "+name+" is not passed", because(pod.Condition(name)))))
		}
	}
	return findings
}

func explainUnscheduled(pod object.Object, around Surroundings) []Finding {
	condition := pod.Condition("PodScheduled")
	if condition.Str("status") != "False" {
		return nil
	}
	findings := []Finding{trouble(because(condition))}
	for _, ref := range object.MountedClaims(pod) {
		if claim, _ := around.Get(ref); claim != nil && claim.Str("status", "phase") != "Bound" {
			v := judgeClaim(Subject{Object: claim}, around)
			findings = append(findings, Finding{Ref: ref, Text: v.Summary, Level: Pending, Below: warnings(claim, around)})
		}
	}
	return findings
}

func explainContainer(pod object.Object, role string, status object.Object) []Finding {
	if status.Bool("ready") {
		return nil
	}
	name := role + " " + status.Str("name")
	state, exit := status.Map("state"), status.Map("state", "terminated")
	reason := state.Str("waiting", "reason")
	previous := exit == nil && (reason == "CrashLoopBackOff" || state.Map("running") != nil)
	if previous {
		exit = status.Map("lastState", "terminated")
	}
	switch {
	case exit.Int("exitCode") != 0 || (exit != nil && reason == "CrashLoopBackOff"):
		return []Finding{explainExit(pod, name, status, exit, previous)}
	case state.Map("running") != nil:
		return []Finding{pending(name + " is running but not ready")}
	case !blocked(status):
		return nil
	}
	f := trouble(name + ": " + because(state.Map("waiting")))
	f.brief = name + ": " + reason
	return []Finding{f}
}

// explainExit leaves out the restart count and the back-off, so that a crash loop reads the same on each turn.
func explainExit(pod object.Object, name string, status, exit object.Object, previous bool) Finding {
	f := trouble(fmt.Sprintf("%s ended with exit code %d", name, exit.Int("exitCode")))
	if reason := exit.Str("reason"); reason != "" && reason != "Error" {
		f.Text += " (" + reason + ")"
	}
	if status.Str("state", "waiting", "reason") == "CrashLoopBackOff" {
		f.Text += " and is in CrashLoopBackOff"
	}
	f.Crash = &Crash{Pod: pod, Container: status.Str("name"), Previous: previous, Message: exit.Str("message")}
	return f
}
