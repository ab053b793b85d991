package plan

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// doubtful returns the changes that are not known to be mutable.
func (e Edit) doubtful(changes object.Changes) object.Changes {
	r := rules[e.New.Kind()]
	return substantial(changes).Outside(alwaysMutable).Outside(r.mutable).Where(func(c object.Change) bool {
		return !IsConfig(e.New) || !r.unless(e, c)
	})
}

// unheeded returns the changes that the server would accept and not make.
func (e Edit) unheeded(changes object.Changes) object.Changes {
	is := rules[e.New.Kind()].unheeded
	return e.effective(changes.Where(func(c object.Change) bool { return is != nil && is(e, c) }))
}

// Guess settles a plan by our own table, for when the server cannot be asked.
func (e Edit) Guess(p Plan) Plan {
	if forcing := e.immutable(p.Changes); len(forcing) > 0 {
		return p.replace(forcing, "Kubernetes cannot update that in place")
	}
	p.Action = Update
	return p
}

func (e Edit) immutable(changes object.Changes) object.Changes {
	r := rules[e.New.Kind()]
	return e.effective(e.doubtful(changes).Touching(r.immutable)).Where(func(c object.Change) bool {
		return r.unless == nil || !r.unless(e, c)
	})
}

// effective leaves out the changes that only spell out, or stop spelling out, what the server had filled in.
func (e Edit) effective(changes object.Changes) object.Changes {
	liveAt := e.New.Finder(e.Live)
	return changes.Where(func(c object.Change) bool {
		if c.Kind == object.Removed {
			fallback := e.defaultAt(c.Path)
			return fallback == nil || !object.Equal(fallback, c.Old)
		}
		live, ok := liveAt(c.Path)
		return !ok || !object.Equal(live, c.New)
	})
}

// defaultAt returns what the server fills in for an immutable field, or nil.
func (e Edit) defaultAt(p object.Path) any {
	kind, key := e.New.Kind(), p[len(p)-1].Key
	if kind != "Pod" && (kind != "Job" || field(object.Change{Path: p}) != "template") {
		return defaults[kind+"."+key]
	}
	if key != "imagePullPolicy" {
		return defaults["Pod."+key]
	}
	value, _ := e.Old.At(p[:len(p)-1].Key("image"))
	image, _ := value.(string)
	image, _, pinned := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if _, tag, _ := strings.Cut(image, ":"); tag == "latest" || tag == "" && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}

const defaultVolumeMode = "Filesystem"

// defaults holds what the server fills in for immutable fields, by kind and field.
var defaults = map[string]any{
	"Secret.type":                      "Opaque",
	"Job.completionMode":               "NonIndexed",
	"PersistentVolume.volumeMode":      defaultVolumeMode,
	"PersistentVolumeClaim.volumeMode": defaultVolumeMode,
	"StorageClass.reclaimPolicy":       "Delete",
	"StorageClass.volumeBindingMode":   "Immediate",
	"PriorityClass.preemptionPolicy":   "PreemptLowerPriority",
	"CSIDriver.attachRequired":         true,

	"Pod.dnsPolicy": "ClusterFirst", "Pod.restartPolicy": "Always", "Pod.schedulerName": "default-scheduler",
	"Pod.terminationGracePeriodSeconds": int64(30), "Pod.protocol": "TCP", "Pod.defaultMode": int64(0o644),
	"Pod.terminationMessagePath": "/dev/termination-log", "Pod.terminationMessagePolicy": "File",
	"Pod.scheme": "HTTP", "Pod.timeoutSeconds": int64(1), "Pod.periodSeconds": int64(10),
	"Pod.successThreshold": int64(1), "Pod.failureThreshold": int64(3),
}

// Refused settles a plan by the causes for which the server refused the update. Only if each of them says
// "immutable" is it a replacement. Otherwise it stays an update, which fails with the server's words and harms nothing.
func (e Edit) Refused(p Plan, causes []metav1.StatusCause) Plan {
	if !AllImmutable(causes) {
		p.Action = Update
		return p
	}
	// The server often names only `spec`, or a field by another name than the manifest's.
	forcing := e.immutable(p.Changes)
	if len(forcing) == 0 {
		forcing = e.doubtful(p.Changes)
	}
	return p.replace(forcing, "Kubernetes cannot update that in place ("+Brief(causes[0])+")")
}

// immutableForms holds how Kubernetes' validation says that a field cannot change. It has no code for that.
var immutableForms = []string{
	"field is immutable", "is immutable after creation", "may not change once set", "cannot change roleRef",
	"may not be changed in an update", "field cannot be modified once set", "field cannot be cleared once set",
	"field cannot be set once created", "primary clusterIP can not be unset", "can only be modified in tandem with",
	"pod updates may not", "must be less than or equal to previous value", "must not update from a positive integer to nil",
	"existing toleration can not be modified", "only deletion is allowed", "only additions to", "only additions are allowed", "no additions/deletions to",
	"updates to statefulset spec for fields other than", "updates to parameters are forbidden",
	"updates to provisioner are forbidden", "updates to reclaimPolicy are forbidden", "updates to driverName are forbidden",
	"update from non-nil value to nil is forbidden", "field can not be less than", "cannot change healthCheckNodePort",
}

// AllImmutable reports whether there are causes, and each says that a field cannot change.
func AllImmutable(causes []metav1.StatusCause) bool {
	return len(causes) > 0 && !slices.ContainsFunc(causes, func(c metav1.StatusCause) bool { return !isImmutable(c) })
}

// isImmutable reports whether a cause says that a field cannot change. An admission policy's cause has no field.
func isImmutable(c metav1.StatusCause) bool {
	if c.Field == "" || strings.HasPrefix(c.Field, "status") || c.Field == "metadata.uid" {
		return false
	}
	text := detail(c)
	return slices.ContainsFunc(immutableForms, func(form string) bool { return strings.Contains(text, form) })
}

// detail returns what a cause says, without the value that it echoes: that may be long, be secret, or hold the very
// words that are looked for.
func detail(c metav1.StatusCause) string {
	switch c.Type {
	case metav1.CauseTypeForbidden:
		text, _, _ := strings.Cut(strings.TrimPrefix(c.Message, "Forbidden: "), "\n") // a diff may follow
		return text
	case metav1.CauseTypeFieldValueInvalid:
		return afterValue(strings.TrimPrefix(c.Message, "Invalid value: "))
	}
	return ""
}

// afterValue skips a value, as JSON or as Go prints it, and the colon after it.
func afterValue(text string) string {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case quoted && b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '{' || b == '[' || b == '(':
			depth++
		case b == '}' || b == ']' || b == ')':
			depth--
		case depth == 0 && strings.HasPrefix(text[i:], ": "):
			return text[i+2:]
		}
	}
	return ""
}

// Brief returns a cause in one short line. The server repeats whole pod templates in some.
func Brief(c metav1.StatusCause) string {
	const longest = 300
	text := c.Message
	if d := detail(c); d != "" && (isImmutable(c) || len(text) > longest) {
		text = d
	}
	if c.Field == "" {
		return text
	}
	return c.Field + ": " + text
}

// Taken reports whether a new object is refused only for ports or addresses that the old one holds.
func Taken(causes []metav1.StatusCause, old object.Object) bool {
	held := append([]any{old.Get("spec", "healthCheckNodePort")}, old.List("spec", "clusterIPs")...)
	for _, port := range old.Maps("spec", "ports") {
		held = append(held, port["nodePort"])
	}
	return len(causes) > 0 && !slices.ContainsFunc(causes, func(c metav1.StatusCause) bool {
		return !strings.Contains(c.Message, "already allocated") || !slices.ContainsFunc(held, func(v any) bool {
			return v != nil && slices.Contains(words(c.Message), fmt.Sprint(v))
		})
	})
}

func words(message string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(message, ": ", " "), func(r rune) bool { return strings.ContainsRune(` "[]{},`, r) })
}

// Blockers returns the fields that the server objects to, and that are its own defaults and not the program's: as
// rollingUpdate is once the strategy becomes Recreate. An apply cannot remove what no manager owns.
func Blockers(causes []metav1.StatusCause, desired, live object.Object, owners object.Owners) object.Paths {
	var blockers object.Paths
	for _, c := range causes {
		p, err := object.ParsePath(c.Field)
		if err != nil || isImmutable(c) || p[len(p)-1].Index >= 0 {
			continue
		}
		if strings.Contains(c.Message, "more than 1 volume type") {
			p = p[:len(p)-1].Key("emptyDir") // which a volume without a source was given, while the server names the new one
		}
		_, declared := desired.At(p)
		if _, present := live.At(p); present && !declared && !owners.Foreign(live, p) {
			blockers = append(blockers, p)
		}
	}
	return blockers
}

// Disputed returns the places where the server objects to a combination of fields. It names either the place or one
// of the fields, and counts list elements in an object that we never see.
func Disputed(causes []metav1.StatusCause) object.Paths {
	var places object.Paths
	for _, c := range causes {
		if p, err := object.ParsePath(c.Field); err == nil && !isImmutable(c) {
			places = append(places, p.AnyIndex(), p[:len(p)-1].AnyIndex())
		}
	}
	return places
}

// IsSecondDefault reports whether a new PriorityClass is refused only because the old one is the global default.
func IsSecondDefault(refusal metav1.Status, old object.Object) bool {
	return strings.Contains(refusal.Message, "PriorityClass "+old.Name()+" is already marked as default")
}
