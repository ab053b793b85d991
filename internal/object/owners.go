package object

import "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

// Owners tells, for one place in a live object, whether we or others own anything there.
type Owners struct {
	ours, theirs claim
	// atom is set at and under a value that is owned, and written, only as a whole.
	atom bool
	list elements
}

// Whole takes all of an object for ours. It is for a write that replaces lists whoever owns their elements, as a
// merge patch does.
var Whole = Owners{ours: claim{here: true}, atom: true}

type claim struct {
	here  bool
	below *fieldpath.Set
}

func (c claim) any() bool { return c.here || c.below != nil }

func (c claim) descend(element fieldpath.PathElement) claim {
	if c.below == nil {
		return claim{}
	}
	below, _ := c.below.Children.Get(element)
	return claim{here: c.below.Members.Has(element), below: below}
}

// OwnersOf splits a live object's managers into ours and others.
func OwnersOf(live Object, ours func(Manager) bool) Owners {
	o := Owners{ours: claim{below: fieldpath.NewSet()}, theirs: claim{below: fieldpath.NewSet()}}
	for _, m := range Managers(live) {
		if ours(m) {
			o.ours.below = o.ours.below.Union(m.written())
		} else {
			o.theirs.below = o.theirs.below.Union(m.written())
		}
	}
	return o
}

func (o Owners) descend(element fieldpath.PathElement) Owners {
	if o.atom {
		return o
	}
	next := Owners{ours: o.ours.descend(element), theirs: o.theirs.descend(element)}
	next.atom = (next.ours.here || next.theirs.here) && next.ours.below == nil && next.theirs.below == nil
	next.list = elementsOf(next.ours.below, next.theirs.below)
	return next
}

func (o Owners) key(k string) Owners { return o.descend(fieldpath.PathElement{FieldName: &k}) }

// elem returns the owners of a list element, and how managedFields names it.
func (o Owners) elem(elem any) (Owners, fieldpath.PathElement) {
	element, ok := o.list.byID[o.list.find(elem)]
	if !ok && !o.atom {
		return Owners{}, element
	}
	return o.descend(element), element
}

// foreign reports whether only others own the place.
func (o Owners) foreign() bool { return o.theirs.any() && !o.ours.any() }

// Empties reports whether an apply would remove the last entries of a map or list that is declared as empty. The
// server then puts null in its place, which a custom resource's schema refuses or prunes.
func (o Owners) Empties(declared, live any) bool {
	if o.ours.below == nil {
		return false
	}
	switch declared := plain(declared).(type) {
	case map[string]any:
		live, _ := plain(live).(map[string]any)
		for k, v := range declared {
			if o.key(k).Empties(v, live[k]) {
				return true
			}
		}
		return len(declared) == 0 && len(live) > 0 && o.theirs.below == nil
	case []any:
		live, _ := live.([]any)
		for i, elem := range counterparts(anything, declared, live, o) {
			if owners, _ := o.elem(elem.value); owners.Empties(declared[i], elem.value) {
				return true
			}
		}
		return len(declared) == 0 && len(live) > 0 && o.theirs.below == nil
	}
	return false
}

// Extract returns the part of the live object that we own.
func (o Owners) Extract(live Object) Object {
	extracted, _ := o.extract(map[string]any(live))
	m, _ := extracted.(map[string]any)
	return m
}

func (o Owners) extract(live any) (any, bool) {
	if !o.ours.any() {
		return nil, false
	}
	if o.atom {
		return Clone(live), true
	}
	switch live := live.(type) {
	case map[string]any:
		m := map[string]any{}
		for k, c := range live {
			if v, ok := o.key(k).extract(c); ok {
				m[k] = v
			}
		}
		return m, true
	case []any:
		elems := []any{}
		for _, c := range live {
			if v, ok := o.extractElem(c); ok {
				elems = append(elems, v)
			}
		}
		return elems, true
	}
	return live, true
}

func (o Owners) extractElem(live any) (any, bool) {
	owners, element := o.elem(live)
	v, ok := owners.extract(live)
	restoreKey(v, element)
	return v, ok
}

// restoreKey gives a list element its key back, without which it could not be applied.
func restoreKey(elem any, element fieldpath.PathElement) {
	if m, ok := elem.(map[string]any); ok && element.Key != nil {
		for _, f := range *element.Key {
			m[f.Name] = f.Value.Unstructured()
			if n, ok := m[f.Name].(float64); ok {
				m[f.Name] = Number(n)
			}
		}
	}
}

// Foreign reports whether only others own anything at a path of the live object.
func (o Owners) Foreign(live Object, p Path) bool {
	var v any = map[string]any(live)
	for _, step := range p {
		if v, _ = child(v, step); step.Index < 0 {
			o = o.key(step.Key)
		} else {
			o, _ = o.elem(v)
		}
	}
	return o.foreign()
}
