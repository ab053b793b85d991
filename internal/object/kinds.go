package object

import (
	"reflect"
	"strconv"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
)

func gvk(apiVersion, kind string) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(apiVersion, kind)
}

// The kinds that the provider has rules for, each in the version that it reads them in.
var (
	ConfigMap             = gvk("v1", "ConfigMap")
	Secret                = gvk("v1", "Secret")
	Namespace             = gvk("v1", "Namespace")
	Pod                   = gvk("v1", "Pod")
	Service               = gvk("v1", "Service")
	ServiceAccount        = gvk("v1", "ServiceAccount")
	Event                 = gvk("v1", "Event")
	Claim                 = gvk("v1", "PersistentVolumeClaim")
	Volume                = gvk("v1", "PersistentVolume")
	ReplicationController = gvk("v1", "ReplicationController")
	ResourceQuota         = gvk("v1", "ResourceQuota")
	Deployment            = gvk("apps/v1", "Deployment")
	StatefulSet           = gvk("apps/v1", "StatefulSet")
	DaemonSet             = gvk("apps/v1", "DaemonSet")
	ReplicaSet            = gvk("apps/v1", "ReplicaSet")
	ControllerRevision    = gvk("apps/v1", "ControllerRevision")
	Job                   = gvk("batch/v1", "Job")
	CronJob               = gvk("batch/v1", "CronJob")
	Autoscaler            = gvk("autoscaling/v1", "HorizontalPodAutoscaler")
	Ingress               = gvk("networking.k8s.io/v1", "Ingress")
	EndpointSlice         = gvk("discovery.k8s.io/v1", "EndpointSlice")
	StorageClass          = gvk("storage.k8s.io/v1", "StorageClass")
	CRD                   = gvk("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	APIService            = gvk("apiregistration.k8s.io/v1", "APIService")
)

// clusterScoped lists the built-in kinds that have no namespace. A test holds it against the server's discovery.
var clusterScoped = sets.New(
	"APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
	"ClusterTrustBundle", "ComponentStatus", "CustomResourceDefinition", "DeviceClass", "DeviceTaintRule",
	"FlowSchema", "IPAddress", "IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	"MutatingWebhookConfiguration", "Namespace", "Node", "PersistentVolume", "PodSecurityPolicy", "PriorityClass",
	"PriorityLevelConfiguration", "ResourcePoolStatusRequest", "ResourceSlice", "RuntimeClass",
	"SelfSubjectAccessReview", "SelfSubjectReview", "SelfSubjectRulesReview", "ServiceCIDR", "StorageClass",
	"StorageVersion", "StorageVersionMigration", "SubjectAccessReview", "TokenReview", "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass",
)

// Resource is how the API server serves a kind.
type Resource struct {
	Plural     string
	Namespaced bool
}

// Builtin returns how a kind of Kubernetes' own is served, which spares the request for discovery.
func Builtin(kind schema.GroupVersionKind) (Resource, bool) {
	if goType(kind) == nil && kind != APIService {
		return Resource{}, false
	}
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return Resource{Plural: plural.Resource, Namespaced: !clusterScoped.Has(kind.Kind)}, true
}

// IsBuiltinGroup reports whether an API group is Kubernetes' own, as opposed to a custom resource's.
func IsBuiltinGroup(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || group == CRD.Group || group == APIService.Group
}

// DefinedBy returns the kind that a CustomResourceDefinition defines, and how it is served.
func DefinedBy(crd Object) (schema.GroupKind, Resource) {
	return schema.GroupKind{Group: crd.Str("spec", "group"), Kind: crd.Str("spec", "names", "kind")},
		Resource{Plural: crd.Str("spec", "names", "plural"), Namespaced: crd.Str("spec", "scope") != "Cluster"}
}

// APIsOf returns what CRDs add to a cluster's APIs.
func APIsOf(crds []Object) (apis []string) {
	for _, crd := range crds {
		kind, _ := DefinedBy(crd)
		for _, version := range crd.Maps("spec", "versions") {
			if version.Bool("served") {
				gv := kind.Group + "/" + version.Str("name")
				apis = append(apis, gv, gv+"/"+kind.Kind)
			}
		}
	}
	return apis
}

func goType(kind schema.GroupVersionKind) reflect.Type {
	if kind == CRD {
		return reflect.TypeFor[apiextensions.CustomResourceDefinition]()
	}
	return scheme.Scheme.AllKnownTypes()[kind]
}

// PodSpec returns the spec of a Pod, or of the pods that a workload makes; nil for other kinds.
func PodSpec(o Object) Object {
	switch o.GroupKind() {
	case Pod.GroupKind():
		return o.Map("spec")
	case CronJob.GroupKind():
		return o.Map("spec", "jobTemplate", "spec", "template", "spec")
	case Deployment.GroupKind(), StatefulSet.GroupKind(), DaemonSet.GroupKind(), ReplicaSet.GroupKind(),
		ReplicationController.GroupKind(), Job.GroupKind():
		return o.Map("spec", "template", "spec")
	}
	return nil
}

// MountedClaims returns the claims that a Pod or a workload's pods name as volumes.
func MountedClaims(o Object) []Ref {
	var claims []Ref
	for _, volume := range PodSpec(o).Maps("volumes") {
		if name := volume.Str("persistentVolumeClaim", "claimName"); name != "" {
			claims = append(claims, Ref{GVK: Claim, Namespace: o.Namespace(), Name: name})
		}
	}
	return claims
}

// RolloutAnnotation numbers the rollouts of a Deployment, on it and on its ReplicaSets.
const RolloutAnnotation = "deployment.kubernetes.io/revision"

// IsToken reports whether an object is a Secret that Kubernetes fills with a service account's token.
func IsToken(o Object) bool {
	return o.Is(Secret) && o.Str("type") == "kubernetes.io/service-account-token"
}

// Ended reports whether an object is a Job or a Pod that has run to its end, well or badly.
func Ended(o Object) bool {
	switch {
	case o.Is(Job):
		return o.Holds("Complete") || o.Holds("Failed")
	case o.Is(Pod):
		phase := o.Str("status", "phase")
		return phase == "Succeeded" || phase == "Failed"
	}
	return false
}

// Ordinal returns the number in a name of the form prefix-N, or -1.
func Ordinal(name, prefix string) int {
	digits, ok := strings.CutPrefix(name, prefix+"-")
	if n, err := strconv.Atoi(digits); ok && err == nil && n >= 0 && digits == strconv.Itoa(n) {
		return n
	}
	return -1
}
