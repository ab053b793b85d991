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
	scales := func(autoscaler object.Object) bool { return plan.Scales(autoscaler, live) }
	if scaler != "" && scaler != plan.ControllerManager || slices.ContainsFunc(o.autoscalers.Get(live.Namespace()), scales) {
		return true
	}
	page, err := o.Client.List(ctx, object.Ref{GVK: object.Autoscaler, Namespace: live.Namespace()}, cluster.Query{})
	o.autoscalers.Set(live.Namespace(), page.Items)
	return slices.ContainsFunc(page.Items, scales) || err != nil && scaler != ""
}

func (u *update) leaveReplicas() {
	if u.Ignored = append(u.Ignored, replicas); len(u.changes.Touching(object.Paths{replicas})) > 0 {
		u.Report.Warn(fmt.Sprintf("an autoscaler has set the replicas of %s to %d, and keeps them",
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
