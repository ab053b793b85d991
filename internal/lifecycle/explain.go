package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// explained is an error in our words, with its cause, if it has one, still within reach.
type explained struct {
	text  string
	cause error
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.cause }

// Failure words a request that failed: the step, the object, the cause and the way out.
func Failure(verb string, ref object.Ref, err error) error {
	text := err.Error()
	switch causes := cluster.Causes(err); {
	case errors.Is(err, context.Canceled):
	case apierrors.IsInvalid(err) && len(causes) > 0:
		var b strings.Builder
		b.WriteString("the server finds it invalid:\n")
		for _, c := range causes {
			fmt.Fprintf(&b, "  - %s\n", plan.Brief(c))
		}
		if b.WriteString("Correct that in the program"); plan.AllImmutable(causes) {
			b.WriteString(", or have the object replaced with the resource option replaceOnChanges")
		} else if verb == "update" && !object.IsBuiltinGroup(ref.GVK.Group) { // its authors word "immutable" as they like
			b.WriteString(". If it cannot change, have the object replaced with the resource option replaceOnChanges")
		}
		text = b.String()
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		text += ". Correct that in the program"
	case cluster.IsDenied(err):
		text += ". Grant that permission, or use other credentials"
	case cluster.IsNamespaceMissing(err):
		text += ". Create the namespace first, or make this resource depend on the one that does"
	case cluster.IsRoleMissing(err) && strings.HasSuffix(ref.GVK.Kind, "Binding"):
		text += ". That is the role in roleRef: create it first, or make this resource depend on the one that does"
	}
	return &explained{fmt.Sprintf("cannot %s %s: %s", verb, ref, text), err}
}

// unanswerable reports whether a dry run failed for a reason that says nothing of the object.
func unanswerable(err error) bool {
	return cluster.IsOffline(err) || cluster.IsDenied(err) || cluster.IsEscalation(err) || cluster.IsUntriable(err) ||
		cluster.IsPremature(err) || errors.Is(err, errMissing)
}

// Excuse decides whether a failed dry run must fail the preview. It must not if the update may well succeed, since
// a failed preview stops `pulumi up`: the run itself may bring the quota, the policy or the CRD that is lacking.
func (s Setting) Excuse(report Reporter, desired object.Object, err error) bool {
	if unanswerable(err) {
		return true
	}
	if cluster.IsOverQuota(err) || cluster.IsAdmission(err) && s.Memory.RulesChange.Load() ||
		s.Memory.Redefined.Get(desired.GroupKind()) && !cluster.Is[plan.ConflictError](err) {
		report.Warn("as the cluster is now, this would fail: " + Failure("write", desired.Ref(), err).Error())
		return true
	}
	return false
}

// NoteComing records a planned write of which this process may get no Check.
func (s Setting) NoteComing(o object.Object) {
	s.Memory.Coming.Set(keyOf(o), true)
	if s.NoteRules(o); o.Is(object.CRD) {
		s.Memory.Definitions.Set(object.DefinedBy(o))
	}
}

// NoteRules records a planned write that changes what the server will accept of later objects.
func (s Setting) NoteRules(desired object.Object) {
	switch kind := desired.Kind(); {
	case desired.Is(object.CRD):
		defined, _ := object.DefinedBy(desired)
		s.Memory.Redefined.Set(defined, true)
	case desired.Is(object.Namespace), desired.Is(object.StorageClass), desired.Is(object.ResourceQuota), kind == "LimitRange",
		desired.GVK().Group == "admissionregistration.k8s.io", strings.HasSuffix(kind, "Policy") && kind != "NetworkPolicy":
		s.Memory.RulesChange.Store(true)
	}
}
