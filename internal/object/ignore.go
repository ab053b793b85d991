package object

import "slices"

// Ignoring returns the object to send so that every ignored path keeps its live value. What we own there is sent as
// it is live, since leaving it out would remove it. What only others own is left out, since sending it would make us
// a co-owner and so make their next write a conflict.
func Ignoring(desired, live Object, ignored Paths, owners Owners) Object {
	result := desired.Clone()
	s := shapeOf(desired.GVK())
	for _, p := range ignored {
		// To ignore all that a value holds is to ignore the value, with what was added to it or removed.
		for len(p) > 1 && p[len(p)-1] == wildcard {
			p = p[:len(p)-1]
		}
		keepInMap(s, p, result, live, owners)
	}
	for _, keys := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		if v := desired.Get(keys...); v != nil {
			result.Set(v, keys...)
		}
	}
	return NormalizeInPlace(result)
}

func keepInMap(s *shape, p Path, desired, live map[string]any, owners Owners) {
	keys := []string{p[0].Key}
	if p[0] == wildcard {
		keys = keysOf(desired, live)
	}
	for _, k := range keys {
		if len(p) > 1 {
			keepBelow(s.field(k), p[1:], desired, k, live[k], owners.key(k))
			continue
		}
		v, ok := live[k]
		if ok && !owners.atom { // part of an atom is sent whoever owns it
			v, ok = owners.key(k).extract(v)
		}
		if delete(desired, k); ok {
			desired[k] = Clone(v)
		}
	}
}

func keepBelow(s *shape, p Path, parent map[string]any, k string, live any, owners Owners) {
	liveMap, liveIsMap := live.(map[string]any)
	switch desired := parent[k].(type) {
	case map[string]any:
		keepInMap(s, p, desired, liveMap, owners)
	case []any:
		liveList, _ := live.([]any)
		parent[k] = keepInList(s, p, desired, liveList, owners)
	case nil:
		// The program dropped the parent of an ignored key that we own.
		if liveIsMap && p[0].Index < 0 && owners.ours.any() {
			restored := map[string]any{}
			if keepInMap(s, p, restored, liveMap, owners); len(restored) > 0 {
				parent[k] = restored
			}
		}
	}
}

func keepInList(s *shape, p Path, desired, live []any, owners Owners) []any {
	if !owners.ours.any() && !owners.theirs.any() {
		owners = Whole // with nothing on record, what is left out may be lost
	}
	result := make([]any, 0, len(desired))
	keep := func(live any) {
		if owners.atom {
			result = append(result, Clone(live))
		} else if elem, ok := owners.extractElem(live); ok {
			result = append(result, elem)
		}
	}
	found := counterparts(s, desired, live, owners)
	for i, counterpart := range found {
		switch {
		case p[0] != wildcard && p[0].Index != i:
			result = append(result, desired[i])
		case len(p) == 1 && counterpart.present:
			keep(counterpart.value)
		case len(p) == 1:
		case counterpart.present:
			elemOwners, element := owners.elem(counterpart.value)
			holder := map[string]any{"": desired[i]}
			keepBelow(s.item(), p[1:], holder, "", counterpart.value, elemOwners)
			restoreKey(holder[""], element)
			result = append(result, holder[""])
		default: // a new element has no live value to keep
			result = append(result, desired[i])
		}
	}
	// The program dropped an ignored element.
	if i := p[0].Index; len(p) == 1 && i >= len(desired) && i < len(live) {
		_, keyed := s.pair(desired, live)
		if !keyed || !slices.ContainsFunc(found, func(c sighting) bool { return Equal(c.value, live[i]) }) {
			keep(live[i])
		}
	}
	return result
}
