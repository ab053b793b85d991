package object

import "slices"

// Observe returns the declared object with drift written into it: a field that is gone is removed, and one that
// was changed has its live value. before is the object as we last saw it, which holds whatever defaulting and
// admission made of our own request; so a value that is still as it was then is drift only if others own it.
func Observe(declared, before, live Object, owners Owners) Object {
	observed := observeMap(shapeOf(declared.GVK()), declared, before, live, owners)
	// These are ours to say, or the server's to say, whatever was declared.
	for _, key := range []string{"apiVersion", "status"} {
		if v, ok := declared[key]; ok {
			observed[key] = v
		}
	}
	if namespace := declared.Namespace(); namespace != "" {
		observed.Set(namespace, "metadata", "namespace")
	}
	return observed
}

// sighting is a value that may be absent.
type sighting struct {
	value   any
	present bool
}

func sight(m map[string]any, k string) sighting {
	v, ok := m[k]
	return sighting{v, ok}
}

func observe(s *shape, declared any, before, live sighting, owners Owners) sighting {
	asDeclared := sighting{declared, true}
	if !live.present {
		if before.present && !s.vacuous(declared) {
			return sighting{}
		}
		return asDeclared
	}
	untouched := before.present && s.same(before.value, live.value)
	declaredMap, isMap := declared.(map[string]any)
	declaredList, isList := declared.([]any)
	liveMap, liveIsMap := live.value.(map[string]any)
	liveList, liveIsList := live.value.([]any)
	switch {
	case s.same(declared, live.value), untouched && !owners.theirs.any():
		return asDeclared
	case owners.atom && owners.foreign() && !untouched && len(declaredMap)+len(declaredList) > 0:
		// What was added to a value that is written whole is lost at our next write, so that is drift too.
		return sighting{normalize(s, Clone(live.value)), true}
	case isMap && liveIsMap:
		beforeMap, _ := before.value.(map[string]any)
		return sighting{map[string]any(observeMap(s, declaredMap, beforeMap, liveMap, owners)), true}
	case isList && liveIsList:
		beforeList, _ := before.value.([]any)
		return sighting{observeList(s, declaredList, beforeList, liveList, owners), true}
	case untouched && !owners.foreign():
		return asDeclared
	}
	return live
}

func observeMap(s *shape, declared, before, live map[string]any, owners Owners) Object {
	observed := make(Object, len(declared))
	for k, v := range declared {
		if seen := observe(s.field(k), v, sight(before, k), sight(live, k), owners.key(k)); seen.present {
			observed[k] = seen.value
		}
	}
	return observed
}

func observeList(s *shape, declared, before, live []any, owners Owners) []any {
	inBefore, inLive := counterparts(s, declared, before, owners), counterparts(s, declared, live, owners)
	observed := []any{}
	for i, v := range declared {
		elemOwners, _ := owners.elem(inLive[i].value)
		if seen := observe(s.item(), v, inBefore[i], inLive[i], elemOwners); seen.present {
			observed = append(observed, seen.value)
		}
	}
	_, keyed := s.pair(declared, live)
	if grown := len(live) > len(declared) && len(live) != len(before); grown && !keyed && owners.atom {
		observed = append(observed, Clone(live[len(declared):]).([]any)...)
	}
	return observed
}

// counterparts finds each declared element in another list. managedFields knows the keys of lists for which we
// have no types, so it is asked first.
func counterparts(s *shape, declared, other []any, owners Owners) []sighting {
	indexes, keyed := s.pair(declared, other)
	found := make([]sighting, len(declared))
	var positions map[string]int
	if !keyed {
		positions = owners.list.positions(other)
	}
	for i, j := range indexes {
		if !keyed && !owners.atom {
			switch id := owners.list.find(declared[i]); {
			case id == "" && s.isSet:
				j = slices.IndexFunc(other, func(elem any) bool { return Equal(elem, declared[i]) })
			case id != "" && (j < 0 || owners.list.find(other[j]) != id):
				var ok bool
				if j, ok = positions[id]; !ok {
					continue
				}
			}
		}
		if j >= 0 {
			found[i] = sighting{other[j], true}
		}
	}
	return found
}
