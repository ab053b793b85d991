package object

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// PulumiManager is how the names of Pulumi's field managers begin, unless a program chooses one.
const PulumiManager = "pulumi-kubernetes"

// MarkAnnotation holds the mark that an object gets when a resource creates it.
const MarkAnnotation = "fairlead.dev/owner"

// MakerOf returns the part of an object's mark that stands for the provider resource that made it, or "".
func MakerOf(live Object) string {
	if parts := strings.Split(live.Annotation(MarkAnnotation), "-"); len(parts) == 3 {
		return parts[2]
	}
	return ""
}

// ByHelm reports whether a live object is a Helm release's.
func ByHelm(live Object) bool { return live.Annotation("meta.helm.sh/release-name") != "" }

// ManagedByLabel names the tool that an object is deployed with.
const ManagedByLabel = "app.kubernetes.io/managed-by"

// FromChart reports whether an object shows that it was rendered from a chart, whoever deployed it.
func FromChart(o Object) bool {
	return o.Label(ManagedByLabel) == "Helm" || o.Label("helm.sh/chart") != ""
}

// ByPulumi reports whether a live object shows that Pulumi has written it.
func ByPulumi(live Object) bool {
	return live.Annotation(MarkAnnotation) != "" || slices.ContainsFunc(live.Maps("metadata", "managedFields"), func(entry Object) bool {
		return strings.HasPrefix(entry.Str("manager"), PulumiManager)
	})
}

// Manager is one entry of metadata.managedFields.
type Manager struct {
	Name        string
	Applies     bool // by server-side apply, and not by any other kind of write
	Subresource string
	Fields      *fieldpath.Set
	entry       Object
	ofSecret    bool
}

// Managers returns who has written which fields of a live object.
func Managers(live Object) []Manager {
	var managers []Manager
	for _, entry := range live.Maps("metadata", "managedFields") {
		fields := fieldpath.NewSet()
		raw, err := json.Marshal(entry["fieldsV1"])
		if err != nil || fields.FromJSON(bytes.NewReader(raw)) != nil {
			fields = fieldpath.NewSet() // the server checks this field; what we cannot read, we take as nobody's
		}
		managers = append(managers, Manager{
			Name: entry.Str("manager"), Applies: entry.Str("operation") == "Apply",
			Subresource: entry.Str("subresource"), Fields: fields, entry: entry, ofSecret: live.Is(Secret),
		})
	}
	return managers
}

// written returns the manager's fields where the live object has them. Whoever applies a Secret's stringData is on
// record for that, and nobody for the data that it became.
func (m Manager) written() *fieldpath.Set {
	if !m.ofSecret {
		return m.Fields
	}
	stored := fieldpath.NewSet()
	for key := range m.Fields.WithPrefix(fieldpath.FieldNameElement("stringData")).Members.All() {
		stored.Insert(fieldpath.Path{fieldpath.FieldNameElement("data"), key})
	}
	return m.Fields.Union(stored)
}

// Owns reports whether the manager owns the field under the given keys.
func (m Manager) Owns(keys ...string) bool {
	p := make(fieldpath.Path, len(keys))
	for i := range keys {
		p[i].FieldName = &keys[i]
	}
	return m.Fields.Has(p)
}

// Handover returns managedFields in which heir, as an applier, also has the fields that take picks from each other
// manager. It returns nil if that moves nothing.
func Handover(live Object, heir string, take func(Manager) *fieldpath.Set) ([]any, error) {
	inherited := Manager{Fields: fieldpath.NewSet(), entry: Object{
		"manager": heir, "operation": "Apply", "apiVersion": live.APIVersion(), "fieldsType": "FieldsV1",
	}}
	var kept []Manager
	moved := false
	for _, m := range Managers(live) {
		if m.Name == heir && m.Applies && m.Subresource == "" {
			inherited.Fields = inherited.Fields.Union(m.Fields)
			continue
		}
		if taken := take(m); taken != nil && !taken.Empty() {
			moved = true
			inherited.Fields = inherited.Fields.Union(taken)
			m.Fields = m.Fields.Difference(taken)
		}
		if !m.Fields.Empty() {
			kept = append(kept, m)
		}
	}
	if !moved {
		return nil, nil
	}
	var entries []any
	for _, m := range append(kept, inherited) {
		raw, err := m.Fields.ToJSON()
		if err != nil {
			return nil, fmt.Errorf("encoding the fields of manager %q: %w", m.Name, err)
		}
		entry := m.entry.Clone()
		entry["fieldsV1"] = json.RawMessage(raw)
		entries = append(entries, map[string]any(entry))
	}
	return entries, nil
}

// Within returns those of the manager's fields that the declared object names.
func (m Manager) Within(declared Object) *fieldpath.Set {
	return within(m.written(), map[string]any(declared))
}

func within(fields *fieldpath.Set, declared any) *fieldpath.Set {
	entries, _ := declared.(map[string]any)
	elems, _ := declared.([]any)
	positions := elementsOf(fields).positions(elems)
	follow := func(element fieldpath.PathElement) (any, bool) {
		if element.FieldName != nil {
			v, ok := entries[*element.FieldName]
			return v, ok
		}
		if i, ok := positions[idOf(element)]; ok {
			return elems[i], true
		}
		return nil, false
	}
	named := fieldpath.NewSet()
	for element := range fields.Members.All() {
		if _, ok := follow(element); ok {
			named.Members.Insert(element)
		}
	}
	for element := range fields.Children.All() {
		v, ok := follow(element)
		if !ok {
			continue
		}
		children, _ := fields.Children.Get(element)
		if below := within(children, v); !below.Empty() {
			*named.Children.Descend(element) = *below
		}
	}
	return named
}
