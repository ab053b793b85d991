package release

import (
	"context"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// scaling is what is known of a workload's autoscaler, beyond the live object's own word.
type scaling struct {
	// targeted says that the wanted manifest has an autoscaler for it.
	targeted bool
	// abandoned says that the autoscaler that set its replicas has gone, or is going.
	abandoned bool
}

// cedesReplicas reports whether a write must leave the replicas as they are. A chart that turns autoscaling on stops
// declaring them, and Helm then first scales down to one.
func (it *item) cedesReplicas(before, wanted object.Object) bool {
	scaled, count := plan.Scaler(it.live) != "" && !it.abandoned, wanted.Get("spec", "replicas")
	if count == nil {
		return scaled || it.targeted
	}
	return scaled && object.Equal(before.Get("spec", "replicas"), count)
}

// observeScaling asks the cluster only of a workload that is off its count, and has no autoscaler in the manifest.
func (op *operation) observeScaling(ctx context.Context, all items) error {
	scalers := all.where(func(it *item) bool { return it.wanted.Get("spec", "scaleTargetRef") != nil })
	doubtful := map[string]items{} // by namespace
	for _, it := range all.wanted() {
		it.scaling = scaling{targeted: slices.ContainsFunc(scalers, func(scaler *item) bool {
			return scaler.ref.Namespace == it.ref.Namespace && plan.Scales(scaler.wanted, it.wanted)
		})}
		if count := it.wanted.Get("spec", "replicas"); !it.targeted && count != nil &&
			plan.Scaler(it.live) == plan.ControllerManager && !object.Equal(count, it.live.Get("spec", "replicas")) {
			doubtful[it.ref.Namespace] = append(doubtful[it.ref.Namespace], it)
		}
	}
	for namespace, workloads := range doubtful {
		page, err := op.Client.List(ctx, object.Ref{GVK: object.Autoscaler, Namespace: namespace}, cluster.Query{})
		if cluster.IsDenied(err) { // unseen, the autoscaler is taken to be there
			continue
		} else if err != nil {
			return err
		}
		going := op.doomed(all).lives()
		staying := slices.DeleteFunc(page.Items, func(scaler object.Object) bool {
			return slices.ContainsFunc(going, func(o object.Object) bool { return o.UID() == scaler.UID() })
		})
		for _, it := range workloads {
			it.abandoned = !slices.ContainsFunc(staying, func(scaler object.Object) bool { return plan.Scales(scaler, it.live) })
		}
	}
	return nil
}
