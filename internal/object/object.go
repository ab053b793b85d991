// Package object holds what is true of any Kubernetes object, wherever it came from: its identity, paths into
// it, its normal form, how two versions of it differ, and who owns its fields. Nothing here does I/O.
//
// Values are those of JSON, with whole numbers as int64, plus [Unknown].
package object

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is a Kubernetes object, or any other map of JSON values. Nested maps are plain map[string]any.
type Object map[string]any

// Get returns the value under the given keys, or nil.
func (o Object) Get(keys ...string) any {
	var v any = map[string]any(o)
	for _, k := range keys {
		m, _ := v.(map[string]any)
		v = m[k]
	}
	return v
}

// Str returns the string under the given keys, or "".
func (o Object) Str(keys ...string) string {
	s, _ := o.Get(keys...).(string)
	return s
}

// Bool reports whether the value under the given keys is true.
func (o Object) Bool(keys ...string) bool {
	b, _ := o.Get(keys...).(bool)
	return b
}

// Int returns the whole number under the given keys, or 0.
func (o Object) Int(keys ...string) int64 { return o.IntOr(0, keys...) }

// IntOr returns the whole number under the given keys, or the fallback if there is none.
func (o Object) IntOr(fallback int64, keys ...string) int64 {
	switch n := o.Get(keys...).(type) {
	case int64:
		return n
	case float64:
		return int64(n)
	}
	return fallback
}

// Map returns the map under the given keys, or nil. It is not a copy.
func (o Object) Map(keys ...string) Object {
	m, _ := o.Get(keys...).(map[string]any)
	return m
}

// List returns the list under the given keys, or nil.
func (o Object) List(keys ...string) []any {
	l, _ := o.Get(keys...).([]any)
	return l
}

// Maps returns the maps in the list under the given keys.
func (o Object) Maps(keys ...string) []Object {
	var maps []Object
	for _, v := range o.List(keys...) {
		if m, ok := v.(map[string]any); ok {
			maps = append(maps, m)
		}
	}
	return maps
}

// Strings returns the strings in the list under the given keys.
func (o Object) Strings(keys ...string) []string {
	var strs []string
	for _, v := range o.List(keys...) {
		if s, ok := v.(string); ok {
			strs = append(strs, s)
		}
	}
	return strs
}

// StringMap returns the string values of the map under the given keys, such as labels or a selector.
func (o Object) StringMap(keys ...string) map[string]string {
	m := o.Map(keys...)
	strs := make(map[string]string, len(m))
	for k, v := range m {
		if s, ok := v.(string); ok {
			strs[k] = s
		}
	}
	return strs
}

// Set stores a value under the given keys and makes the maps on the way. It leaves alone whatever else is in the
// way, such as an unknown.
func (o Object) Set(value any, keys ...string) {
	m := map[string]any(o)
	for _, k := range keys[:len(keys)-1] {
		if m[k] == nil {
			m[k] = map[string]any{}
		}
		next, ok := m[k].(map[string]any)
		if !ok {
			return
		}
		m = next
	}
	m[keys[len(keys)-1]] = plain(value)
}

// Remove deletes the value under the given keys, if there is one.
func (o Object) Remove(keys ...string) {
	delete(o.Map(keys[:len(keys)-1]...), keys[len(keys)-1])
}

// RemoveAnnotation deletes an annotation, and the map of annotations with the last one.
func (o Object) RemoveAnnotation(name string) {
	annotations := o.Map("metadata", "annotations")
	if _, ok := annotations[name]; !ok {
		return
	}
	delete(annotations, name)
	if len(annotations) == 0 {
		o.Remove("metadata", "annotations")
	}
}

// Clone returns a deep copy.
func (o Object) Clone() Object {
	if o == nil {
		return nil
	}
	return cloneMap(o)
}

// APIVersion returns apiVersion.
func (o Object) APIVersion() string { return o.Str("apiVersion") }

// Kind returns kind.
func (o Object) Kind() string { return o.Str("kind") }

// Name returns metadata.name, or "" if it is absent or unknown.
func (o Object) Name() string { return o.Str("metadata", "name") }

// Namespace returns metadata.namespace, or "" if it is absent or unknown.
func (o Object) Namespace() string { return o.Str("metadata", "namespace") }

// UID returns metadata.uid.
func (o Object) UID() string { return o.Str("metadata", "uid") }

// ResourceVersion returns metadata.resourceVersion.
func (o Object) ResourceVersion() string { return o.Str("metadata", "resourceVersion") }

// Annotation returns one annotation, or "".
func (o Object) Annotation(name string) string { return o.Str("metadata", "annotations", name) }

// Label returns one label, or "".
func (o Object) Label(name string) string { return o.Str("metadata", "labels", name) }

// Terminating reports whether the object's deletion has begun.
func (o Object) Terminating() bool { return o.Get("metadata", "deletionTimestamp") != nil }

// Condition returns the entry of status.conditions with the given type, or nil.
func (o Object) Condition(conditionType string) Object {
	for _, c := range o.Maps("status", "conditions") {
		if c.Str("type") == conditionType {
			return c
		}
	}
	return nil
}

// Holds reports whether the condition of the given type is true.
func (o Object) Holds(conditionType string) bool {
	return o.Condition(conditionType).Str("status") == "True"
}

// GVK returns the object's group, version and kind.
func (o Object) GVK() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind())
}

// GroupKind returns the object's kind, whatever its version.
func (o Object) GroupKind() schema.GroupKind { return o.GVK().GroupKind() }

// Is reports whether the object has the given kind, in any version.
func (o Object) Is(kind schema.GroupVersionKind) bool { return o.GroupKind() == kind.GroupKind() }

// Ref returns the object's address.
func (o Object) Ref() Ref { return Ref{GVK: o.GVK(), Namespace: o.Namespace(), Name: o.Name()} }
