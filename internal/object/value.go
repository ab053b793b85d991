package object

import (
	"math"
	"slices"
)

// Unknown stands for a value, of any type, that a preview does not have yet.
type Unknown struct{}

// IsUnknown reports whether the value itself is unknown.
func IsUnknown(v any) bool {
	_, ok := v.(Unknown)
	return ok
}

// HasUnknown reports whether anything in the value is unknown.
func HasUnknown(v any) bool {
	switch v := plain(v).(type) {
	case Unknown:
		return true
	case []any:
		return slices.ContainsFunc(v, HasUnknown)
	case map[string]any:
		for _, child := range v {
			if HasUnknown(child) {
				return true
			}
		}
	}
	return false
}

// Number returns a whole number as int64 and any other as it is. Pulumi has only floats; Kubernetes tells them apart.
func Number(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		return int64(f)
	}
	return f
}

// plain lets callers pass an Object where a value is wanted.
func plain(v any) any {
	if o, ok := v.(Object); ok {
		return map[string]any(o)
	}
	return v
}

// Clone returns a deep copy of a value.
func Clone(v any) any {
	switch v := plain(v).(type) {
	case map[string]any:
		return cloneMap(v)
	case []any:
		list := make([]any, len(v))
		for i, child := range v {
			list[i] = Clone(child)
		}
		return list
	}
	return v
}

func cloneMap(m map[string]any) map[string]any {
	clone := make(map[string]any, len(m))
	for k, child := range m {
		clone[k] = Clone(child)
	}
	return clone
}

// Equal compares values exactly, but numbers as Pulumi stores them. An unknown equals nothing.
func Equal(a, b any) bool {
	a, b = plain(a), plain(b)
	switch a := a.(type) {
	case Unknown:
		return false
	case map[string]any:
		b, ok := b.(map[string]any)
		if !ok || len(a) != len(b) {
			return false
		}
		for k, child := range a {
			if other, ok := b[k]; !ok || !Equal(child, other) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case int64:
		return isNumber(b, float64(a))
	case float64:
		return isNumber(b, a)
	}
	return a == b
}

func isNumber(v any, want float64) bool {
	if n, ok := v.(int64); ok {
		return float64(n) == want
	}
	f, ok := v.(float64)
	return ok && f == want
}

// renameKeys renames map keys at every depth, in place.
func renameKeys(v any, names map[string]string) {
	switch v := plain(v).(type) {
	case []any:
		for _, child := range v {
			renameKeys(child, names)
		}
	case map[string]any:
		for k, child := range v {
			renameKeys(child, names)
			if name, ok := names[k]; ok {
				v[name] = child
				delete(v, k)
			}
		}
	}
}
