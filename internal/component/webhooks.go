package component

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/ready"
)

func isWebhooks(o object.Object) bool {
	return o.GVK().Group == "admissionregistration.k8s.io" && strings.HasSuffix(o.Kind(), "WebhookConfiguration")
}

// lockedOut returns the workloads that a configuration would keep from starting, although they serve its webhooks.
// It errs towards a lock, which only delays the configuration: operations and matchConditions are not looked at.
func lockedOut(configuration object.Object, children []*child) []*child {
	var locked []*child
	objects := objectsOf(children)
	for _, webhook := range configuration.Maps("webhooks") {
		target := webhook.Map("clientConfig", "service")
		if target == nil || webhook.Str("failurePolicy") == "Ignore" {
			continue
		}
		namespace := target.Str("namespace")
		service := objects[object.Ref{GVK: object.Service, Namespace: namespace, Name: target.Str("name")}.Key()]
		// A Namespace from elsewhere is taken to have only the label that all have.
		declared := objects[object.Ref{GVK: object.Namespace, Name: namespace}.Key()].StringMap("metadata", "labels")
		if !selects(webhook.Map("namespaceSelector"), labels.Merge(declared, labels.Set{corev1.LabelMetadataName: namespace})) {
			continue
		}
		// A Service from elsewhere may select any pod.
		serves := labels.SelectorFromValidatedSet(service.StringMap("spec", "selector")).Matches
		for _, c := range children {
			pods := ready.PodLabels(c.Object)
			if pods != nil && c.Object.Namespace() == namespace && serves(labels.Set(pods)) && hinders(webhook, c.Object, service) {
				locked = append(locked, c)
			}
		}
	}
	return locked
}

// hinders reports whether a webhook is asked about anything that has to be written before a workload can answer it.
func hinders(webhook, workload, service object.Object) bool {
	pods, front := ready.PodLabels(workload), service.StringMap("metadata", "labels")
	return intercepts(webhook, workload.GVK(), workload.StringMap("metadata", "labels")) ||
		workload.Is(object.Deployment) && intercepts(webhook, object.ReplicaSet, pods) ||
		intercepts(webhook, object.Pod, pods) ||
		intercepts(webhook, object.Service, front) || intercepts(webhook, object.EndpointSlice, front)
}

func intercepts(webhook object.Object, kind schema.GroupVersionKind, set labels.Set) bool {
	resource, _ := object.Builtin(kind)
	return selects(webhook.Map("objectSelector"), set) && slices.ContainsFunc(webhook.Maps("rules"), func(rule object.Object) bool {
		has := func(key string, names ...string) bool {
			return slices.ContainsFunc(rule.Strings(key), func(name string) bool { return slices.Contains(names, name) })
		}
		return has("apiGroups", "*", kind.Group) && has("resources", "*", "*/*", resource.Plural, resource.Plural+"/*")
	})
}

// selects is true of a selector that is absent or cannot be read.
func selects(raw object.Object, set labels.Set) bool {
	var typed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &typed) != nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(&typed)
	return err != nil || selector.Matches(set)
}
