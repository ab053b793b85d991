package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// rule says which fields of a kind can be updated. A change that is not known to be mutable goes to the server;
// the other two answer only when it cannot be asked. A test holds all three against a real server.
type rule struct {
	mutable   object.Paths
	immutable object.Paths
	// unless tells when a change of an immutable field is allowed after all.
	unless func(e Edit, c object.Change) bool
	// unheeded tells a change that the server accepts and does not make, so that asking it is of no use.
	unheeded func(e Edit, c object.Change) bool
}

func paths(list string) object.Paths { return object.MustParsePaths(strings.Fields(list)...) }

// under returns the paths of some fields of one map.
func under(parent, fields string) object.Paths {
	return paths(parent + "." + strings.Join(strings.Fields(fields), " "+parent+"."))
}

var (
	alwaysMutable = paths("apiVersion metadata")
	anyChange     = rule{mutable: paths("*")}
	podImages     = paths("spec.containers[*].image spec.initContainers[*].image")
	roleBinding   = rule{mutable: paths("subjects"), immutable: paths("roleRef")}

	// Recreatable holds the fields of a StatefulSet that we change by making it anew around its pods and claims.
	// Whether it can be updated is tried first, since revisionHistoryLimit can in later versions of Kubernetes.
	Recreatable = under("spec", "volumeClaimTemplates serviceName podManagementPolicy revisionHistoryLimit")
)

// rules is by the name of a built-in kind.
var rules = map[string]rule{
	"APIService": anyChange, "ClusterRole": anyChange, "CronJob": anyChange, "Endpoints": anyChange,
	"HorizontalPodAutoscaler": anyChange, "Ingress": anyChange, "Lease": anyChange, "LimitRange": anyChange,
	"MutatingWebhookConfiguration": anyChange, "Namespace": anyChange, "NetworkPolicy": anyChange,
	"PodDisruptionBudget": anyChange, "PodTemplate": anyChange, "ReplicationController": anyChange, "Role": anyChange,
	"ServiceAccount": anyChange, "ValidatingAdmissionPolicy": anyChange, "ValidatingAdmissionPolicyBinding": anyChange,
	"ValidatingWebhookConfiguration": anyChange,

	"RoleBinding": roleBinding, "ClusterRoleBinding": roleBinding,

	"ConfigMap": {immutable: paths("data binaryData immutable"), unless: notFrozen},
	"Secret":    {immutable: paths("data stringData immutable type"), unless: notFrozen},

	"Deployment": {
		mutable:   under("spec", "template replicas strategy minReadySeconds revisionHistoryLimit paused progressDeadlineSeconds"),
		immutable: paths("spec.selector"),
	},
	"DaemonSet": {
		mutable:   under("spec", "template updateStrategy minReadySeconds revisionHistoryLimit"),
		immutable: paths("spec.selector"),
	},
	"ReplicaSet": {mutable: under("spec", "template replicas minReadySeconds"), immutable: paths("spec.selector")},
	"StatefulSet": {
		mutable: append(under("spec", "template replicas ordinals updateStrategy minReadySeconds "+
			"persistentVolumeClaimRetentionPolicy"), Recreatable...),
		immutable: paths("spec.selector"),
	},
	"Job": {
		mutable: under("spec", "parallelism activeDeadlineSeconds backoffLimit ttlSecondsAfterFinished suspend"),
		immutable: under("spec",
			"selector template completions completionMode podFailurePolicy backoffLimitPerIndex managedBy successPolicy"),
		unless: jobAllows,
	},
	"Pod": {
		mutable:   podImages,
		immutable: paths("spec"),
		unless:    podAllows,
		unheeded:  neverRuns,
	},
	"Service": {
		mutable: under("spec", "ports selector sessionAffinity sessionAffinityConfig externalIPs externalName "+
			"externalTrafficPolicy internalTrafficPolicy loadBalancerIP loadBalancerSourceRanges publishNotReadyAddresses "+
			"trafficDistribution"),
		immutable: under("spec", "clusterIP clusterIPs[0] ipFamilies[0] loadBalancerClass healthCheckNodePort"),
		unless:    serviceAllows,
		unheeded:  staysHeadless,
	},
	"PersistentVolumeClaim": {immutable: paths("spec"), unless: claimAllows},
	"PersistentVolume": {
		mutable: under("spec", "capacity accessModes persistentVolumeReclaimPolicy storageClassName mountOptions claimRef"),
		immutable: under("spec", "volumeMode nodeAffinity awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc "+
			"flexVolume flocker gcePersistentDisk glusterfs hostPath iscsi local nfs photonPersistentDisk portworxVolume "+
			"quobyte rbd scaleIO storageos vsphereVolume volumeAttributesClassName"),
		unless: volumeAllows,
	},
	"StorageClass": {
		mutable:   paths("allowVolumeExpansion mountOptions allowedTopologies"),
		immutable: paths("parameters provisioner reclaimPolicy volumeBindingMode"),
	},
	"CustomResourceDefinition": {
		mutable:   under("spec", "versions conversion names.shortNames names.categories preserveUnknownFields"),
		immutable: under("spec", "group scope names.plural names.kind"),
	},
	"PriorityClass":             {mutable: paths("description globalDefault"), immutable: paths("value preemptionPolicy")},
	"IngressClass":              {mutable: paths("spec.parameters"), immutable: paths("spec.controller")},
	"CSIDriver":                 {immutable: under("spec", "attachRequired volumeLifecycleModes")},
	"ResourceQuota":             {mutable: paths("spec.hard"), immutable: paths("spec.scopes"), unless: sameScopes},
	"RuntimeClass":              {mutable: paths("overhead scheduling"), immutable: paths("handler")},
	"EndpointSlice":             {mutable: paths("endpoints ports"), immutable: paths("addressType")},
	"ServiceCIDR":               {immutable: paths("spec.cidrs[0]")},
	"VolumeAttributesClass":     {immutable: paths("driverName parameters")},
	"CertificateSigningRequest": {immutable: paths("spec"), unheeded: inSpec},
	"CSIStorageCapacity":        {mutable: paths("capacity maximumVolumeSize"), immutable: paths("nodeTopology storageClassName")},
	"ControllerRevision":        {immutable: paths("data")},
	"IPAddress":                 {immutable: paths("spec")},
	"ResourceClaim":             {immutable: paths("spec")},
	"ResourceClaimTemplate":     {immutable: paths("spec")},
	"VolumeAttachment":          {immutable: paths("spec")},
}

// notFrozen allows all but a Secret's type to change, as long as the object is not marked immutable.
func notFrozen(e Edit, c object.Change) bool {
	return c.Path[0].Key != "type" && !e.Live.Bool("immutable")
}

// setOnce allows fields to be set that the object does not have yet.
func setOnce(fields object.Paths) func(Edit, object.Change) bool {
	return func(e Edit, c object.Change) bool {
		for _, p := range fields {
			if _, set := e.Live.At(p); p.Covers(c.Path) && !set {
				return true
			}
		}
		return false
	}
}

var (
	jobScheduling = append(under("spec.template.spec", "affinity.nodeAffinity nodeSelector tolerations schedulingGates"),
		under("spec.template.metadata", "labels annotations")...)
	claimResizing = under("spec", "resources.requests.storage volumeAttributesClassName")
	claimBinding  = setOnce(under("spec", "volumeName storageClassName"))
	volumeSetOnce = setOnce(under("spec", "nodeAffinity csi.controllerExpandSecretRef"))
)

func jobAllows(e Edit, c object.Change) bool {
	if field(c) == "completions" {
		return e.Live.Str("spec", "completionMode") == "Indexed" &&
			object.Equal(e.New.Get("spec", "completions"), e.New.Get("spec", "parallelism"))
	}
	return jobScheduling.Cover(c.Path) && e.Live.Bool("spec", "suspend") && e.Live.Get("status", "startTime") == nil
}

// field returns the field of the spec in which a change lies, or "".
func field(c object.Change) string {
	if len(c.Path) < 2 || c.Path[0].Key != "spec" {
		return ""
	}
	return c.Path[1].Key
}

func inSpec(_ Edit, c object.Change) bool { return c.Path[0].Key == "spec" }

func podAllows(e Edit, c object.Change) bool {
	gated := len(e.Live.List("spec", "schedulingGates")) > 0
	switch field(c) {
	case "activeDeadlineSeconds":
		deadline := e.New.Int("spec", "activeDeadlineSeconds")
		return deadline > 0 && deadline <= e.Live.IntOr(deadline, "spec", "activeDeadlineSeconds")
	case "tolerations":
		return keepsAll(e, "tolerations", func(a, b object.Object) bool {
			return !slices.ContainsFunc([]string{"key", "operator", "value", "effect"}, func(k string) bool { return a.Str(k) != b.Str(k) })
		})
	case "nodeSelector":
		return gated && c.Kind == object.Added
	case "affinity":
		return gated && narrowsNodeAffinity(e, c)
	case "schedulingGates":
		return !slices.ContainsFunc(e.New.Maps("spec", "schedulingGates"), func(gate object.Object) bool {
			return !slices.ContainsFunc(e.Live.Maps("spec", "schedulingGates"), func(had object.Object) bool { return object.Equal(gate, had) })
		})
	}
	return false
}

// neverRuns is for a new image in a Pod that has ended, which no node starts again.
func neverRuns(e Edit, c object.Change) bool {
	return podImages.Cover(c.Path) && object.Ended(e.Live)
}

// MayHaveEnded reports whether the plan depends on the present phase of a Pod that is meant to end.
func (e Edit) MayHaveEnded(changes object.Changes) bool {
	return e.New.Is(object.Pod) && e.Live.Str("spec", "restartPolicy") != "Always" && len(changes.Touching(podImages)) > 0
}

// keepsAll reports whether each element of a list in the old spec has its like, in any place, in the new one.
func keepsAll(e Edit, list string, alike func(a, b object.Object) bool) bool {
	return !slices.ContainsFunc(e.Old.Maps("spec", list), func(old object.Object) bool {
		return !slices.ContainsFunc(e.New.Maps("spec", list), func(updated object.Object) bool { return alike(old, updated) })
	})
}

var (
	nodeAffinity = paths("spec.affinity.nodeAffinity")
	nodeTerms    = paths("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms")[0]
)

// narrowsNodeAffinity allows any preference, the first required terms, and further requirements within a term.
func narrowsNodeAffinity(e Edit, c object.Change) bool {
	if _, had := e.Live.At(nodeTerms); !had || !nodeTerms.Overlaps(c.Path) {
		return nodeAffinity.Cover(c.Path)
	}
	const requirement = 3 // the term, its matchExpressions or matchFields, and the place in those
	return c.Kind == object.Added && len(c.Path) == len(nodeTerms)+requirement
}

func serviceAllows(e Edit, c object.Change) bool {
	was, is := e.Live.Str("spec", "type"), e.New.Str("spec", "type")
	switch {
	case was == "ExternalName" || is == "ExternalName":
		return true
	case field(c) == "loadBalancerClass":
		return was != "LoadBalancer" || is != "LoadBalancer"
	case field(c) == "healthCheckNodePort" && e.Live.Get("spec", "healthCheckNodePort") == nil:
		return true
	case field(c) == "ipFamilies" && e.Live.Str("spec", "clusterIP") == "None":
		return true
	}
	return c.Kind == object.Removed // the server keeps an address or a port that it is no longer told
}

// staysHeadless is for a Service that is to get an address: the server keeps "None" as it would keep an address.
func staysHeadless(e Edit, c object.Change) bool {
	return c.Kind == object.Removed && c.Old == "None" && strings.HasPrefix(field(c), "clusterIP") &&
		e.New.Get("spec", "clusterIP") == nil && e.New.Get("spec", "clusterIPs") == nil &&
		e.Live.Str("spec", "clusterIP") == "None" && e.New.Str("spec", "type") != "ExternalName"
}

// claimAllows takes any claim for bound. One that waits for its first pod is stored as pending, and stays so in
// state for years; to guess that it must be replaced would have the data guard refuse a mere growth.
func claimAllows(e Edit, c object.Change) bool {
	size, capacity := Size(e.New), e.Live.Get("status", "capacity", "storage")
	retreats := shrinks(size, capacity) // from a growth that failed
	return claimBinding(e, c) || claimResizing.Cover(c.Path) && (!shrinks(Size(e.Live), size) || retreats)
}

func volumeAllows(e Edit, c object.Change) bool {
	return volumeSetOnce(e, c) || field(c) == "volumeAttributesClassName" && c.Kind != object.Removed
}

func sameScopes(e Edit, _ object.Change) bool {
	scopes := func(quota object.Object) sets.Set[string] { return sets.New(quota.Strings("spec", "scopes")...) }
	return !object.HasUnknown(e.New.Get("spec", "scopes")) && scopes(e.Live).Equal(scopes(e.New))
}

func shrinks(old, updated any) bool {
	was, okWas := object.ParseQuantity(old)
	is, okIs := object.ParseQuantity(updated)
	return okWas && okIs && is.Cmp(was) < 0
}
