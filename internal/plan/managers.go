package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// PlainManager is the field manager of every write that is not an apply, as in stock.
const PlainManager = object.PulumiManager

// ControllerManager is the manager under which the HorizontalPodAutoscaler scales.
const ControllerManager = "kube-controller-manager"

// IsPlain reports whether a manager stands for Pulumi's own writes that were not applies.
func IsPlain(manager string) bool {
	return slices.Contains([]string{PlainManager, "pulumi-resource-kubernetes"}, strings.TrimSuffix(manager, ".exe"))
}

// IsByHand reports whether a manager is a person at kubectl, or whoever wrote an object before managers were kept.
func IsByHand(manager string) bool {
	return strings.HasPrefix(manager, "kubectl") || manager == "before-first-apply"
}

// Conflict is a field that we would change and that another manager owns.
type Conflict struct {
	Field, Manager string
	// Scaled is set if the manager wrote through the scale subresource.
	Scaled bool
}

var conflictForm = regexp.MustCompile(`^conflict with "((?:\\.|[^"])*)"( with subresource "scale")?`)

// Conflicts picks the conflicts out of the causes for which an apply was refused.
func Conflicts(causes []metav1.StatusCause) []Conflict {
	var conflicts []Conflict
	for _, c := range causes {
		if m := conflictForm.FindStringSubmatch(c.Message); m != nil && c.Type == metav1.CauseTypeFieldManagerConflict {
			conflicts = append(conflicts, Conflict{Field: strings.TrimPrefix(c.Field, "."), Manager: m[1], Scaled: m[2] != ""})
		}
	}
	return conflicts
}

// ConflictError is an apply that would take fields from managers that we must not override unasked.
type ConflictError []Conflict

func (e ConflictError) Error() string {
	var b strings.Builder
	b.WriteString("other field managers own fields that the program sets to something else:\n")
	for _, c := range e {
		fmt.Fprintf(&b, "  - %s is owned by %q\n", c.Field, c.Manager)
	}
	fmt.Fprintf(&b, "To take them over, set the annotation %s: \"true\". "+
		"To leave them to their owner, list them in the resource option ignoreChanges", settings.PatchForce)
	return b.String()
}

// Scaler returns the manager, other than a person, that has set a workload's replicas through the scale subresource.
func Scaler(live object.Object) string {
	for _, entry := range live.Maps("metadata", "managedFields") {
		if manager := entry.Str("manager"); entry.Str("subresource") == "scale" && !IsByHand(manager) {
			return manager
		}
	}
	return ""
}

// Scales reports whether a HorizontalPodAutoscaler has a workload as its target.
func Scales(autoscaler, workload object.Object) bool {
	target := autoscaler.Map("spec", "scaleTargetRef")
	return target.Kind() == workload.Kind() && target.Str("name") == workload.Name() && !autoscaler.Terminating()
}
