package plan

import (
	"slices"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// isSystem reports whether a manager is one of Kubernetes' own controllers.
func isSystem(m object.Manager) bool {
	system := []string{ControllerManager, "kube-scheduler", "kube-apiserver", "kubelet", "k3s", "clusterrole-aggregation-controller"}
	return m.Subresource == "status" || slices.Contains(system, m.Name)
}

// Manifest returns what a program would declare for a live object: all but what Kubernetes itself has added,
// such as a claim's volume or a Service's address.
func Manifest(live object.Object) object.Object {
	manifest := object.OwnersOf(live, func(m object.Manager) bool { return !isSystem(m) }).Extract(live)
	if len(manifest) == 0 {
		manifest = live.Clone() // Kubernetes made all of it, or nobody's fields are on record
	}
	delete(manifest, "status")
	if live.Is(object.Secret) {
		manifest["data"] = live["data"] // whoever applied stringData owns that, and not data
	}
	manifest = object.Merge(nil, live.Ref().Stub(), manifest)
	manifest.RemoveAnnotation(object.RolloutAnnotation)
	if object.ByHelm(live) { // Helm adds these to every manifest
		manifest.RemoveAnnotation("meta.helm.sh/release-name")
		manifest.RemoveAnnotation("meta.helm.sh/release-namespace")
		manifest.Remove("metadata", "labels", object.ManagedByLabel)
	}
	return object.Normalize(manifest)
}

// Authors returns the test for the managers whose place a program takes by importing an object: whoever wrote its
// manifest, as opposed to those who have since annotated, restarted or injected something.
func Authors(live object.Object) func(object.Manager) bool {
	known := func(m object.Manager) bool {
		return m.Subresource == "" && (IsPlain(m.Name) ||
			slices.Contains([]string{"kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-replace"}, m.Name))
	}
	managers := slices.DeleteFunc(object.Managers(live), func(m object.Manager) bool { return m.Subresource != "" || isSystem(m) })
	if len(managers) == 0 || slices.ContainsFunc(managers, known) {
		return known
	}
	// Among other tools it is the one that wrote most. A wrong guess leaves a field in place, or shows in the preview.
	weight := func(m object.Manager) int {
		if IsByHand(m.Name) {
			return 0
		}
		return m.Fields.Size()
	}
	author := slices.MaxFunc(managers, func(a, b object.Manager) int { return weight(a) - weight(b) })
	return func(m object.Manager) bool { return m.Subresource == "" && m.Name == author.Name }
}
