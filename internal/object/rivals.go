package object

import (
	"maps"
	"slices"
)

// WithoutRivals returns the live object without what some managers have put in the place of declared fields, and the
// paths of that. A probe's tcpSocket for the declared httpGet is such a rival, and so is a port with another number
// under a declared port's name. Only the maps and lists at the given places, which may have wildcards, are looked at.
func WithoutRivals(desired, live Object, theirs Owners, places Paths) (Object, Paths) {
	r := rivals{places: places}
	live = live.Clone()
	r.remove(shapeOf(desired.GVK()), nil, map[string]any(desired), map[string]any(live), theirs)
	return live, r.found
}

type rivals struct{ places, found Paths }

func (r *rivals) looksAt(at Path) bool {
	return slices.ContainsFunc(r.places, func(place Path) bool { return len(place) == len(at) && place.Covers(at) })
}

func (r *rivals) remove(s *shape, at Path, desired, live any, owners Owners) any {
	switch live := live.(type) {
	case map[string]any:
		desired, _ := desired.(map[string]any)
		displaced := r.looksAt(at) && slices.ContainsFunc(keysOf(desired), func(k string) bool { return live[k] == nil })
		for _, k := range slices.Sorted(maps.Keys(live)) {
			if desired[k] != nil {
				live[k] = r.remove(s.field(k), at.Key(k), desired[k], live[k], owners.key(k))
			} else if displaced && owners.key(k).ours.any() {
				delete(live, k)
				r.found = append(r.found, at.Key(k))
			}
		}
	case []any:
		desired, _ := desired.([]any)
		return r.removeElements(s, at, desired, live, owners)
	}
	return live
}

func (r *rivals) removeElements(s *shape, at Path, desired, live []any, owners Owners) []any {
	nameOf := func(elem any) string {
		fields, _ := elem.(map[string]any)
		return Object(fields).Str("name")
	}
	inDesired, _ := s.pair(live, desired)
	kept := []any{}
	for i, elem := range live {
		elemOwners, _ := owners.elem(elem)
		switch {
		case inDesired[i] >= 0:
			kept = append(kept, r.remove(s.item(), at.Index(i), desired[inDesired[i]], elem, elemOwners))
		case r.looksAt(at.Index(i)) && elemOwners.ours.any() &&
			slices.ContainsFunc(desired, func(declared any) bool { return nameOf(declared) == nameOf(elem) }):
			r.found = append(r.found, at.Index(i))
		default:
			kept = append(kept, elem)
		}
	}
	return kept
}
