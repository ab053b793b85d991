package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Delete deletes an object and waits until it is gone, unless it has become another resource's.
func (o *Objects) Delete(ctx context.Context, c Call, prior Prior) (_ state.Checkpoint, err error) {
	declared := prior.declared()
	defer func() {
		if err != nil { // no Create follows, for which the workloads that use a ConfigMap would wait
			o.settleConfig(c, declared, "", false)
		}
	}()
	ctx, cancel, _ := c.limit(ctx, declared)
	defer cancel()
	if c.Patch {
		return state.Checkpoint{}, o.releasePatch(ctx, c, prior)
	}
	if o.heldByAnother(c, prior) {
		live, _ := o.Client.Find(ctx, prior.ref()) // fields that stay behind are no reason to fail
		o.leave(ctx, c, prior, live)
		return state.Checkpoint{}, nil
	}
	if successor := o.Memory.Replaced.Get(keyOf(prior.Live)).Unproven; successor != nil {
		const patience = 5 * time.Second // for what a step beside this one is making
		if err := o.prove(ctx, prior.Live, successor, patience, c.Report); err != nil && !cluster.IsUntriable(err) {
			return state.Checkpoint{}, unproven(prior.Live, err)
		}
	}
	lingering, err := o.remove(ctx, c, prior)
	skipsWait := settings.AnnotationsOf(declared).SkipAwait && slices.Contains(ownersOfPods, declared.Kind())
	if err == nil {
		err = o.restoreReplicas(ctx, c, prior.Live, nil)
	}
	if err != nil || !lingering.Terminating() || skipsWait {
		return state.Checkpoint{}, err
	}
	saved := prior.Checkpoint
	saved.Live, err = o.waiter.Gone(ctx, lingering, c.Report)
	return saved, err
}

// ownersOfPods lists the kinds whose delete skipAwait does not wait for, as in stock.
var ownersOfPods = []string{"Namespace", "Pod", "ReplicationController", "Job", "Deployment", "StatefulSet", "DaemonSet"}

// heldByAnother reports whether the program now declares the object under another URN, as after a rename.
func (s Setting) heldByAnother(c Call, prior Prior) bool {
	holder := s.Memory.Holders.Get(keyOf(prior.Live))
	_, replaced := s.Memory.Replaced.Lookup(keyOf(prior.Live))
	if holder == "" || holder == c.URN || replaced {
		return false
	}
	c.Report.Warn(fmt.Sprintf("%s is not deleted: it now belongs to the resource %s", prior.ref(), holder))
	return true
}

// remove starts the deletion. An object that is just as it was last seen still bears our mark, so the usual case is
// one request.
func (o *Objects) remove(ctx context.Context, c Call, prior Prior) (object.Object, error) {
	ref, declared := prior.ref(), prior.declared()
	d := cluster.Deletion{Propagation: PropagationFor(declared), UID: prior.Live.UID(), ResourceVersion: prior.Live.ResourceVersion()}
	guarded := plan.HoldsData(declared) && !o.Command().Destroy
	if !guarded && d.ResourceVersion != "" && !takenOver(prior.Live, prior.Mark) {
		lingering, err := o.Client.Delete(ctx, ref, d)
		if err == nil && (lingering != nil || !prior.Unfinished) {
			return lingering, nil
		}
		if err != nil && !apierrors.IsConflict(err) && !cluster.Is[*cluster.NotServedError](err) {
			return nil, Failure("delete", ref, err)
		}
	}
	for {
		live, err := o.Client.Find(ctx, ref)
		switch {
		case cluster.IsDenied(err) && !guarded:
			live = ref.Stub() // the delete is all that this identity may do
		case err != nil:
			return nil, Failure("delete", ref, err)
		case live == nil:
			return nil, nil
		case takenOver(live, prior.Mark):
			c.Report.Warn(fmt.Sprintf("%s is not deleted: another resource, in this stack or another, has taken it over", live.Ref()))
			o.leave(ctx, c, prior, live)
			return nil, nil
		}
		if err := o.guard.Check(ctx, o.removalOf(c, prior), c.Report); err != nil {
			return nil, err
		}
		lingering, err := o.Client.Delete(ctx, live.Ref(), cluster.Deletion{Propagation: d.Propagation, UID: live.UID()})
		if err == nil {
			return lingering, nil
		}
		if !apierrors.IsConflict(err) || live.UID() == "" {
			return nil, Failure("delete", ref, err)
		}
	}
}

// removalOf says why an object is deleted. A resource that has been checked in this run is still in the program.
func (o *Objects) removalOf(c Call, prior Prior) Removal {
	declared := object.Merge(nil, prior.ref().Stub(), prior.declared())
	seen := o.Memory.Resources.Get(c.URN)
	if !seen.Checked {
		return Removal{Object: declared, Cause: "the program no longer declares it under this name and provider"}
	}
	return Removal{Object: declared, Successor: seen.New, Cause: cmp.Or(seen.Cause, "it is marked for replacement")}
}

// leave gives up the fields that only we declared, once another resource has written the object as its own.
func (o *Objects) leave(ctx context.Context, c Call, prior Prior, live object.Object) {
	if marker := markerOf(live); marker != "" && marker != prior.FieldManager && live.UID() == prior.Live.UID() {
		if err := o.release(ctx, live, prior.FieldManager); err != nil {
			c.Report.Warn(Failure("release the fields of", live.Ref(), err).Error())
		}
	}
}

// childless lists kinds whose dependents, if they have any, are of no concern to whatever is deleted next. Foreground
// deletion would only add a trip through the garbage collector, which serves a few dozen objects a second.
var childless = []string{
	"ClusterRole", "ClusterRoleBinding", "ConfigMap", "Endpoints", "HorizontalPodAutoscaler", "Ingress", "IngressClass",
	"Lease", "LimitRange", "MutatingWebhookConfiguration", "NetworkPolicy", "PersistentVolume", "PersistentVolumeClaim",
	"Pod", "PodDisruptionBudget", "PriorityClass", "ResourceQuota", "Role", "RoleBinding", "RuntimeClass", "Secret",
	"Service", "ServiceAccount", "StorageClass", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	"ValidatingWebhookConfiguration",
}

// PropagationFor returns how an object is deleted: as its annotation says, or else with its pods gone first.
func PropagationFor(declared object.Object) metav1.DeletionPropagation {
	usual := metav1.DeletePropagationForeground
	if object.IsBuiltinGroup(declared.GVK().Group) && slices.Contains(childless, declared.Kind()) {
		usual = metav1.DeletePropagationBackground
	}
	return cmp.Or(settings.AnnotationsOf(declared).Propagation, usual)
}
