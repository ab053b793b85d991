package ready

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// judgeService waits for an endpoint only if one is to be expected. Programs often create a Service before its
// workload, or for one that is scaled to zero, and such a Service is as ready as it can be.
func judgeService(s Subject, around Surroundings) Verdict {
	if isLoadBalancer(s.Object) && address(s.Object) == "" {
		return waiting("its load balancer has no address yet")
	}
	if !wantsEndpoint(s.Object) {
		return ready("it has its address, and no endpoint is awaited")
	}
	selector := s.StringMap("spec", "selector")
	endpoints, known := endpointPods(s.Object, around)
	if !known {
		return ready("it has its address; its endpoints cannot be read")
	}
	serving := slices.Contains(slices.Collect(maps.Values(endpoints)), true)
	if serving && s.Write == nil {
		return hasEndpoint
	}
	// Endpoints do not say which selector they were made for, so after a write they count only if their pod is selected.
	pods, known := around.Labelled(object.Pod, s.Namespace(), selector)
	if (serving && !known) || slices.ContainsFunc(pods, func(pod object.Object) bool {
		return endpoints[pod.Name()] && len(unmatchedPorts(s.Object, pod)) == 0
	}) {
		return hasEndpoint
	}
	expected := (len(endpoints) > 0 && !known) || slices.ContainsFunc(pods, running)
	switch coming, lost := around.Workloads(s.Namespace(), selector); {
	case len(coming) > 0:
		return waiting("it has no ready endpoint yet, and expects one from %s", coming[0])
	case expected && len(lost) > 0: // The run has failed already, and need not sit out a second timeout.
		return failed("it has no ready endpoint, since %s did not become ready", lost[0])
	case expected && object.FromChart(s.Object) && len(portsThatNoneHas(s.Object, pods)) > 0:
		// Charts keep Services for ports that their values turn off, and Helm installs those.
		return readyBut("none of its pods has a port that it names")
	case expected:
		return judgeUnserved(s, selector, around)
	case s.Write != nil && s.Write.Before != nil && !maps.Equal(selector, s.Write.Before.StringMap("spec", "selector")):
		return readyBut("its new selector matches no running pod")
	}
	return ready("it has its address, and selects no running pod")
}

// planningTime is how long a Service gives the run to reach the workload of its pods.
const planningTime = 5 * time.Second

// judgeUnserved lets a write pass if the pods belong to a workload that the run does not reach. That one most likely
// depends on the Service, so the change that mends its pods would never be made. A new Service is more often for
// another stack's pods, so it passes only for a workload that is known to be this one's.
func judgeUnserved(s Subject, selector map[string]string, around Surroundings) Verdict {
	v := waiting("none of the pods that it selects is a ready endpoint")
	if s.Write == nil || s.Write.Before == nil && object.MakerOf(s.Object) == "" {
		return v
	}
	if v.Expires = max(planningTime-s.Write.Age, 0); v.Expires > 0 {
		return v
	}
	for _, kind := range []schema.GroupVersionKind{object.Deployment, object.StatefulSet, object.DaemonSet} {
		workloads, _ := around.Labelled(kind, s.Namespace(), nil)
		for _, w := range workloads {
			ours := object.MakerOf(w) == object.MakerOf(s.Object)
			if s.Write.Before != nil {
				ours = byPulumi(w)
			}
			if labels.SelectorFromValidatedSet(selector).Matches(labels.Set(PodLabels(w))) && ours && !around.Planned(w.Ref()) {
				return readyBut("it has no ready endpoint, and its pods belong to %s, which this run has not come to", w.Ref())
			}
		}
	}
	return v
}

// byPulumi also knows a workload to which the program gave a field manager of its own.
func byPulumi(o object.Object) bool {
	return object.ByPulumi(o) || settings.AnnotationsOf(o).FieldManager != ""
}

var hasEndpoint = ready("it has a ready endpoint")

func isLoadBalancer(service object.Object) bool { return service.Str("spec", "type") == "LoadBalancer" }

func wantsEndpoint(service object.Object) bool {
	return service.Str("spec", "type") != "ExternalName" && service.Str("spec", "clusterIP") != "None" &&
		len(service.Map("spec", "selector")) > 0
}

// address returns where the load balancer of a Service or an Ingress listens, or "".
func address(o object.Object) string {
	for _, entry := range o.Maps("status", "loadBalancer", "ingress") {
		if where := joinNonEmpty(" ", entry.Str("hostname"), entry.Str("ip")); where != "" {
			return where
		}
	}
	return ""
}

func running(pod object.Object) bool {
	return pod.Str("status", "phase") == "Running" && !pod.Terminating()
}

// unmatchedPorts returns the names of a Service's target ports, if a pod has none of them. Kubernetes then lists the
// pod as a ready endpoint all the same, and sends it nothing.
func unmatchedPorts(service, pod object.Object) (names []string) {
	containers := slices.Concat(pod.Maps("spec", "containers"), pod.Maps("spec", "initContainers"))
	for _, port := range service.Maps("spec", "ports") {
		name := port.Str("targetPort")
		if name == "" || slices.ContainsFunc(containers, func(c object.Object) bool { return entry(c.Maps("ports"), name) != nil }) {
			return nil
		}
		names = append(names, name)
	}
	return names
}

func portsThatNoneHas(service object.Object, pods []object.Object) (names []string) {
	for _, pod := range pods {
		if names = unmatchedPorts(service, pod); len(names) == 0 {
			break
		}
	}
	return names
}

// endpointPods tells, for the name of each pod that is an endpoint of a Service, whether it is a ready one.
func endpointPods(service object.Object, around Surroundings) (pods map[string]bool, known bool) {
	pods = map[string]bool{}
	found, known := around.Labelled(object.EndpointSlice, service.Namespace(), map[string]string{"kubernetes.io/service-name": service.Name()})
	for _, slice := range found {
		routed := len(slice.List("ports")) > 0 || len(service.List("spec", "ports")) == 0
		for _, endpoint := range slice.Maps("endpoints") {
			name := endpoint.Str("targetRef", "name")
			pods[name] = pods[name] || routed && endpoint.Get("conditions", "ready") != false // The API says that absent is true.
		}
	}
	if known {
		return pods, true
	}
	// Roles that were written for the older Endpoints often allow only those.
	endpoints, known := around.Get(object.Ref{GVK: endpointsKind, Namespace: service.Namespace(), Name: service.Name()})
	for _, subset := range endpoints.Maps("subsets") {
		for _, entry := range subset.Maps("notReadyAddresses") {
			pods[entry.Str("targetRef", "name")] = false
		}
		for _, entry := range subset.Maps("addresses") {
			pods[entry.Str("targetRef", "name")] = true
		}
	}
	return pods, known
}

var endpointsKind = object.Service.GroupVersion().WithKind("Endpoints")

// PodLabels returns the labels of the pods that a workload keeps running, or nil if it keeps none.
func PodLabels(o object.Object) map[string]string {
	switch o.GroupKind() {
	case object.Pod.GroupKind():
		return o.StringMap("metadata", "labels")
	case object.Deployment.GroupKind(), object.StatefulSet.GroupKind(), object.DaemonSet.GroupKind(),
		object.ReplicationController.GroupKind():
		if wantedReplicas(o) > 0 && !o.Bool("spec", "paused") {
			return o.StringMap("spec", "template", "metadata", "labels")
		}
	}
	return nil
}

// explainService quotes nothing of its pods. They are another resource's, whose secrets cannot be masked until the
// run has come to it.
func explainService(o object.Object, around Surroundings) []Finding {
	if !wantsEndpoint(o) {
		return nil
	}
	pods, known := around.Labelled(object.Pod, o.Namespace(), o.StringMap("spec", "selector"))
	findings := unquoted(explainPods(pods, known, around))
	if names := portsThatNoneHas(o, pods); len(names) > 0 {
		return append([]Finding{trouble("no pod has a port named " + strings.Join(names, " or ") + ", which is its targetPort")}, findings...)
	}
	return findings
}
