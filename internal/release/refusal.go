package release

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// reword shortens the server's refusal of an object, which can repeat a whole pod template. For a release with
// secrets it leaves out every value, since a template can turn a secret into text that no search would find.
func (op *operation) reword(err error) error {
	status := cluster.StatusOf(err)
	if !apierrors.IsInvalid(err) || len(cluster.Causes(err)) == 0 {
		return err
	}
	status = *status.DeepCopy()
	var faults []string
	for i, cause := range status.Details.Causes {
		if op.Secretive {
			cause = plan.WithoutValue(cause)
		}
		status.Details.Causes[i], faults = cause, append(faults, plan.Brief(cause))
	}
	status.Message = "the server finds it invalid: " + strings.Join(faults, "; ")
	if plan.AllImmutable(status.Details.Causes) {
		status.Message += ". " + wayPastImmutable(status.Details.Kind)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// wayPastImmutable never advises a step that would lose data.
func wayPastImmutable(kind string) string {
	switch kind {
	case object.StatefulSet.Kind:
		return "Put the value back, or delete the StatefulSet with `kubectl delete --cascade=orphan`, which leaves its pods " +
			"and claims as they are, so that the upgrade can make it anew. Existing claims keep their size and class even then, " +
			"and a claim template under a new name starts empty"
	case object.Claim.Kind, "PersistentVolume", object.CRD.Kind:
		return "Put the value back"
	}
	return "Put the value back, or delete the object so that the upgrade can make it anew"
}

// rewordedHooks does the same for hooks.
type rewordedHooks struct {
	chart.HookRunner
	op *operation
}

func (h rewordedHooks) Run(ctx context.Context, hook chart.Hook) error {
	return h.op.reword(h.HookRunner.Run(ctx, hook))
}
