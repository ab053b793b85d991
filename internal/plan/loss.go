package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// HoldsData reports whether deleting an object of this kind can lose data.
func HoldsData(o object.Object) bool {
	return o.Is(object.Claim) || o.Is(object.Volume) || o.Is(object.StatefulSet) || o.Is(object.Namespace) || o.Is(object.CRD)
}

// Swap is a volume of a workload's pods that goes from one claim to another.
type Swap struct{ From, To object.Ref }

// SwappedClaims returns the volumes whose claim the pods would no longer mount anywhere.
func SwappedClaims(was, is object.Object) []Swap {
	claimOf := func(volume object.Object) object.Ref {
		return object.Ref{GVK: object.Claim, Namespace: was.Namespace(), Name: volume.Str("persistentVolumeClaim", "claimName")}
	}
	var swaps []Swap
	for _, before := range object.PodSpec(was).Maps("volumes") {
		for _, after := range object.PodSpec(is).Maps("volumes") {
			from, to := claimOf(before), claimOf(after)
			if before.Str("name") == after.Str("name") && from.Name != "" && to.Name != "" && !slices.Contains(object.MountedClaims(is), from) {
				swaps = append(swaps, Swap{from, to})
			}
		}
	}
	return swaps
}

// Refusal is the data guard's answer to a step that would lose data.
type Refusal struct {
	Object object.Ref
	// Verb is what would be done to the object: "delete", "replace", "change" or "unmount".
	Verb  string
	Cause string
	// Losses says what would be lost, a line each.
	Losses []string
	// Part says that the object is no resource of its own, so that neither an alias nor an edit of state would keep it.
	Part bool
}

func (r *Refusal) Error() string {
	const most = 8
	var b strings.Builder
	fmt.Fprintf(&b, "refusing to %s %s, because data would be lost:\n", r.Verb, r.Object)
	for _, loss := range r.Losses[:min(len(r.Losses), most)] {
		fmt.Fprintf(&b, "  - %s\n", loss)
	}
	if len(r.Losses) > most {
		fmt.Fprintf(&b, "  - and %d more\n", len(r.Losses)-most)
	}
	fmt.Fprintf(&b, "Cause: %s.\n", r.Cause)
	keep, lose := "To keep the data, undo the change", fmt.Sprintf("run `kubectl annotate %s %s=true`", r.Object.Kubectl(), settings.AllowDataLoss)
	switch r.Verb {
	case "delete":
		if !r.Part {
			keep = "To keep it, put it back in the program (with an alias, if it was renamed), or drop it from the stack with `pulumi state delete`"
		}
	case "unmount":
		keep = "To keep it, put it back in the program (with an alias, if it was renamed), or run `pulumi state untaint` if it is tainted"
	default:
		lose = fmt.Sprintf("give it the annotation %s: \"true\" in the program", settings.AllowDataLoss)
	}
	fmt.Fprintf(&b, "It has not been touched. %s.\nTo lose the data, %s", keep, lose)
	fmt.Fprintf(&b, ", or run once with %s=%s", settings.AllowDataLossVariable, r.Object.ID())
	return b.String()
}
