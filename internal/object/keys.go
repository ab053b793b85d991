package object

import (
	"fmt"
	"slices"
)

// A strategic merge tells the elements of a list apart by one field. It takes one port number under two protocols, or
// a variable that is set twice, for one element, and silently blends or drops them.

// ownKey holds an element's key while a unique one stands in its place.
const ownKey = "fairlead.dev/key"

// HasSharedKeys reports whether a strategic merge would take two elements of a list for one.
func HasSharedKeys(o Object) (shared bool) {
	eachKeyedList(shapeOf(o.GVK()), map[string]any(o), func(key string, elems []Object) {
		for i, elem := range elems {
			shared = shared || slices.ContainsFunc(elems[:i], func(other Object) bool { return Equal(other[key], elem[key]) })
		}
	})
	return shared
}

// WithUniqueKeys returns a copy that is fit for a strategic merge, after which [RestoreKeys] must be called.
func WithUniqueKeys(o Object) Object {
	o = o.Clone()
	eachKeyedList(shapeOf(o.GVK()), map[string]any(o), func(key string, elems []Object) {
		seen := map[string]int{}
		for _, elem := range elems {
			id := fmt.Sprint(elem[key], "/", secondKey(key, elem))
			seen[id]++
			elem[ownKey], elem[key] = elem[key], fmt.Sprint(id, "/", seen[id])
		}
	})
	return o
}

// RestoreKeys undoes [WithUniqueKeys], in place.
func RestoreKeys(o Object) {
	eachKeyedList(shapeOf(o.GVK()), map[string]any(o), func(key string, elems []Object) {
		for _, elem := range elems {
			elem[key] = elem[ownKey]
			delete(elem, ownKey)
		}
	})
}

// eachKeyedList visits the elements that have a key, of each list that has a merge key.
func eachKeyedList(s *shape, v any, visit func(key string, elems []Object)) {
	switch v := v.(type) {
	case map[string]any:
		for k, c := range v {
			if field := s.field(k); field.form != opaque {
				eachKeyedList(field, c, visit)
			}
		}
	case []any:
		var keyed []Object
		for _, c := range v {
			if elem, _ := c.(map[string]any); s.mergeKey != "" && elem[s.mergeKey] != nil {
				keyed = append(keyed, elem)
			}
			eachKeyedList(s.item(), c, visit)
		}
		visit(s.mergeKey, keyed)
	}
}
