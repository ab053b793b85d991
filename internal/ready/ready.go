// Package ready decides whether an object is ready, and says what holds it up. It does no I/O.
//
// [Judge] gives the verdict, from the object's own status wherever that is enough. [Explain] looks further, at pods
// and events, and is worth calling only once a wait has dragged on. Both reach other objects through [Surroundings],
// so nothing is fetched that no rule asks for. Each kind has its rule in a file of its own and a row in [rules].
package ready

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// State is the outcome of a verdict.
type State string

const (
	Ready   State = "Ready"
	Waiting State = "Waiting" // It may yet become ready.
	Failed  State = "Failed"  // It will not become ready as it is.
)

// Verdict is what a rule makes of an object.
type Verdict struct {
	State   State
	Summary string
	// Notable marks an object that counts as ready without doing what its owner may expect, such as a paused one.
	Notable bool
	// Status, if set, is the status that the object is known to have ended with, though it was never seen.
	Status map[string]any
	// Expires, if set, is the time after which the verdict changes although no object has.
	Expires time.Duration
}

func ready(format string, args ...any) Verdict {
	return Verdict{State: Ready, Summary: fmt.Sprintf(format, args...)}
}

func readyBut(format string, args ...any) Verdict {
	return Verdict{State: Ready, Summary: fmt.Sprintf(format, args...), Notable: true}
}

func waiting(format string, args ...any) Verdict {
	return Verdict{State: Waiting, Summary: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) Verdict {
	return Verdict{State: Failed, Summary: fmt.Sprintf(format, args...)}
}

// Surroundings are the objects around the one that is judged. Each is looked for in that object's namespace.
// What cannot be read is reported as unknown (false), which is not the same as absent.
type Surroundings interface {
	// Get returns one object, or nil.
	Get(ref object.Ref) (found object.Object, known bool)
	// Owned returns the objects of a kind that name owner in their owner references.
	Owned(kind schema.GroupVersionKind, owner object.Object) (found []object.Object, known bool)
	// Labelled returns the objects of a kind that have all of the labels; with no labels, all of that kind.
	Labelled(kind schema.GroupVersionKind, namespace string, labels map[string]string) (found []object.Object, known bool)
	// Mounting returns the pods that name a claim as a volume.
	Mounting(claim object.Object) []object.Object
	// Events returns the warnings about an object; for a Job or a claim, its other events too.
	Events(about object.Object) (found []object.Object, known bool)
	// Workloads returns the workloads of this run whose pods have all of the labels: those that are being written and
	// awaited, and those whose wait has failed.
	Workloads(namespace string, labels map[string]string) (coming, failed []object.Ref)
	// Planned reports whether this run has found a workload unchanged, or has begun to write it.
	Planned(workload object.Ref) bool
}

// Subject is an object to judge.
type Subject struct {
	object.Object
	// Write is the write that is awaited, or nil if the object is judged as it was found.
	Write *Write
}

// Write is what is known of the write that a wait follows.
type Write struct {
	Declared object.Object // What the program asked for, if that is known.
	Before   object.Object // What it was before, if that is known.
	Answer   object.Object // What the server made of it.
	Age      time.Duration
}

// declared returns what the program asked for, or nil.
func (s Subject) declared() object.Object {
	if s.Write == nil {
		return nil
	}
	return s.Write.Declared
}

type rule struct {
	judge   func(Subject, Surroundings) Verdict
	explain func(object.Object, Surroundings) []Finding // Optional: what lies below the object.
	// onRefresh marks the kinds whose readiness a refresh tests.
	onRefresh bool
}

// rules holds the kinds that are awaited without being asked. Programs rely on all others not being awaited.
var rules = map[schema.GroupKind]rule{
	object.Deployment.GroupKind():            {judgeDeployment, explainDeployment, true},
	object.StatefulSet.GroupKind():           {judgeStatefulSet, explainStatefulSet, true},
	object.DaemonSet.GroupKind():             {judgeDaemonSet, explainOwnedPods, true},
	object.Pod.GroupKind():                   {judgePod, explainPod, true},
	object.Job.GroupKind():                   {judgeJob, explainOwnedPods, true},
	object.Service.GroupKind():               {judgeService, explainService, true},
	object.Ingress.GroupKind():               {judgeIngress, explainIngress, true},
	object.ReplicationController.GroupKind(): {judgeReplicationController, explainOwnedPods, false},
	object.Volume.GroupKind():                {judgeVolume, nil, false},
	object.Claim.GroupKind():                 {judgeClaim, nil, false},
	object.ResourceQuota.GroupKind():         {judgeQuota, nil, false},
	object.Secret.GroupKind():                {judgeSecret, explainSecret, false},
}

// Awaits reports whether a write of this object is followed by a wait. With all, every kind is awaited.
func Awaits(o object.Object, all bool) bool {
	switch asked := settings.AnnotationsOf(o); {
	case asked.SkipAwait:
		return false
	case asked.WaitFor != "" || all:
		return true
	case o.Is(object.Secret):
		return object.IsToken(o)
	case o.Is(object.Service):
		return isLoadBalancer(o) || wantsEndpoint(o)
	}
	_, ok := rules[o.GroupKind()]
	return ok
}

// TestedOnRefresh reports whether a refresh tests an object's readiness.
func TestedOnRefresh(o object.Object) bool {
	return rules[o.GroupKind()].onRefresh && !settings.AnnotationsOf(o).SkipAwait && !o.Terminating()
}

// Judge gives the verdict of the object's own rule, or of the conventions for status if its kind has none.
func Judge(s Subject, around Surroundings) Verdict {
	if doomed(s.Object) {
		return beingDeleted
	}
	if r, ok := rules[s.GroupKind()]; ok {
		return r.judge(s, around)
	}
	return judgeByConvention(s, around)
}

// doomed reports whether an object is being deleted. A Job or Pod that has ended keeps its result meanwhile.
func doomed(o object.Object) bool { return o.Terminating() && !object.Ended(o) }

var beingDeleted = failed("it is being deleted")

// Vanished gives the verdict on an object that was deleted before it was seen to be ready, and has been known
// to be gone for the given time.
func Vanished(last object.Object, goneFor time.Duration, around Surroundings) Verdict {
	if last.Is(object.Job) && last.Get("spec", "ttlSecondsAfterFinished") != nil {
		return judgeExpiredJob(last, goneFor, around)
	}
	return failed("it was deleted before it became ready")
}

// Unobserved reports whether a controller that always records what it has seen has yet to see this spec.
func Unobserved(o object.Object) bool {
	return o.Int("status", "observedGeneration") < o.Int("metadata", "generation")
}

// stale reports whether a status or a condition says that it describes an earlier spec. One that does not say is
// taken to be current.
func stale(o, part object.Object) bool {
	generation := o.Int("metadata", "generation")
	return part.IntOr(generation, "observedGeneration") < generation
}

var notObserved = waiting("its controller has not seen the change yet")

func wantedReplicas(o object.Object) int64 { return o.IntOr(1, "spec", "replicas") }

// because joins the reason and the message of a condition, an event or a container's state.
func because(o object.Object) string { return joinNonEmpty(": ", o.Str("reason"), o.Str("message")) }
