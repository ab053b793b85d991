package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

var replicas = object.PathOf("spec", "replicas")

// autoscaled reports whether something other than a person scales a workload. The controller manager's claim on
// the replicas outlives its HorizontalPodAutoscaler, so that is looked for. One list serves all the workloads that it
// has an autoscaler for; any other's may have been made since.
func (o *Objects) autoscaled(ctx context.Context, live object.Object) bool {
	scaler := plan.Scaler(live)
	if scaler != "" && scaler != plan.ControllerManager || anyScales(o.autoscalers.Get(live.Namespace()), live) {
		return true
	}
	targeted, err := o.targeted(ctx, live)
	return targeted || err != nil && scaler != ""
}

// targeted asks the cluster whether a workload has a HorizontalPodAutoscaler.
func (o *Objects) targeted(ctx context.Context, workload object.Object) (bool, error) {
	page, err := o.Client.List(ctx, object.Ref{GVK: object.Autoscaler, Namespace: workload.Namespace()}, cluster.Query{})
	o.autoscalers.Set(workload.Namespace(), page.Items)
	return anyScales(page.Items, workload), err
}

func anyScales(autoscalers []object.Object, workload object.Object) bool {
	return slices.ContainsFunc(autoscalers, func(autoscaler object.Object) bool { return plan.Scales(autoscaler, workload) })
}

// leftScaled returns a workload if it is off the program's count by the word of an autoscaler that is gone, or else nil.
func (o *Objects) leftScaled(ctx context.Context, ref object.Ref, count int64) (object.Object, error) {
	live, err := o.Client.Get(ctx, ref)
	if plan.Scaler(live) != plan.ControllerManager || live.Int("spec", "replicas") == count || live.Terminating() {
		return nil, err
	}
	if targeted, err := o.targeted(ctx, live); targeted || err != nil {
		return nil, err
	}
	return live, nil
}

// planReplicas notes the program's count for the delete of an autoscaler. It also makes the plan an update if state
// has the count of one that has gone in another way.
func (o *Objects) planReplicas(ctx context.Context, prior Prior, e plan.Edit, p plan.Plan) plan.Plan {
	count, declared := e.New.Get("spec", "replicas").(int64)
	if !declared || e.Ignored.Cover(replicas) {
		return p
	}
	o.Memory.Replicas.Set(keyOf(prior.Live), count)
	if p.Action != plan.Keep || prior.Inherited || prior.Live.IntOr(count, "spec", "replicas") == count ||
		anyScales(o.autoscalers.Get(prior.Live.Namespace()), prior.Live) {
		return p
	}
	if live, _ := o.leftScaled(ctx, prior.ref(), count); live == nil { // what cannot be seen is not changed on a guess
		return p
	}
	return plan.Plan{Action: plan.Update, Changes: object.Changes{{Kind: object.Changed, Path: replicas}}}
}

// restoreReplicas gives a workload the program's count once its autoscaler has another target, or is deleted and so
// nil. The workload's own step came before that, and had to leave the replicas alone.
func (o *Objects) restoreReplicas(ctx context.Context, c Call, was, is object.Object) error {
	if !was.Is(object.Autoscaler) {
		return nil
	}
	target := was.Map("spec", "scaleTargetRef")
	ref := object.Ref{GVK: target.GVK(), Namespace: was.Namespace(), Name: target.Str("name")}
	count, declared := o.Memory.Replicas.Lookup(ref.Key())
	_, replaced := o.Memory.Replaced.Lookup(keyOf(was))
	if !declared || replaced || plan.Scales(is, ref.Stub()) || o.Command().Destroy {
		return nil
	}
	live, err := o.leftScaled(ctx, ref, count)
	if err != nil && !cluster.IsDenied(err) {
		return Failure("restore the replicas of", ref, err)
	}
	if live == nil {
		return nil
	}
	patch := object.Object{"metadata": map[string]any{"uid": live.UID()}, "spec": map[string]any{"replicas": count}}
	written, err := o.Client.MergePatch(ctx, ref, patch, cluster.Write{Manager: plan.PlainManager})
	if err != nil {
		return Failure("restore the replicas of", ref, err)
	}
	c.Report.Note(fmt.Sprintf("%s goes from the autoscaler's %d replicas to the program's %d", ref, live.Int("spec", "replicas"), count))
	_, err = o.waiter.Ready(ctx, written, c.Report)
	return err
}

func (u *update) leaveReplicas() {
	if u.Ignored = append(u.Ignored, replicas); len(u.changes.Touching(object.Paths{replicas})) > 0 {
		u.Report.Warn(fmt.Sprintf("an autoscaler has set the replicas of %s to %d, and keeps them as long as it exists",
			u.live.Ref(), u.live.Int("spec", "replicas")))
	}
}

// undoesScaling reports whether a merge patch, which meets no conflict, would take the replicas from an autoscaler.
func (u *update) undoesScaling(ctx context.Context) bool {
	want, declared := u.desired.At(replicas)
	was, _ := u.old.At(replicas)
	have, _ := u.live.At(replicas)
	return declared && !u.write.Force && !u.Ignored.Cover(replicas) && !object.Equal(have, want) && !object.Equal(have, was) &&
		u.autoscaled(ctx, u.live)
}

var claimSize = object.PathOf("spec", "resources", "requests", "storage")

// leavesSize ignores the size of a claim, after a write was refused over it, if someone else has grown the claim
// beyond the program. That cannot be taken back.
func (u *update) leavesSize(ctx context.Context, refusal error) bool {
	overSize := slices.ContainsFunc(cluster.Causes(refusal), func(c metav1.StatusCause) bool {
		return strings.TrimPrefix(c.Field, ".") == claimSize.String()
	})
	if !overSize || !u.desired.Is(object.Claim) || u.Patch || u.Ignored.Cover(claimSize) || plan.Outgrown(u.desired, u.old) ||
		u.read(ctx) != nil || !plan.Outgrown(u.desired, u.live) {
		return false
	}
	u.Ignored = append(u.Ignored, claimSize)
	u.Report.Warn(fmt.Sprintf("%s has been grown beyond the program's %v, and keeps its size. Raise it in the program too",
		describeClaim(u.live), plan.Size(u.desired)))
	return true
}
