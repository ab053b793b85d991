package object

import "slices"

// ChangeKind says what happened at a path.
type ChangeKind int

// The kinds of change.
const (
	Added ChangeKind = iota
	Removed
	Changed
	// Concealed is a value that stays as it is and becomes secret. [Diff] never finds one: it does not see secrecy.
	Concealed
)

// Change is one difference between two objects.
type Change struct {
	Kind ChangeKind
	// Path indexes lists as the new object does, except for a removed element.
	Path     Path
	Old, New any
}

// Changes is the difference between two objects.
type Changes []Change

// Diff compares two objects in normal form. It matches list elements by key and reports the deepest paths it can.
// A new order of a list is a change, as it is to the server.
func Diff(old, updated Object) Changes {
	s := shapeOf(updated.GVK())
	var d differ
	d.maps(s, nil, old, updated)
	if s.open {
		return d.changes
	}
	// The server ignores what a manifest says of a built-in kind's status.
	return d.changes.Outside(Paths{PathOf("status")})
}

// DiffValues compares two maps that are not Kubernetes objects, such as a chart's values.
func DiffValues(old, updated Object) Changes {
	var d differ
	d.maps(anything, nil, old, updated)
	return d.changes
}

// Where returns the changes that pass the test.
func (cs Changes) Where(keep func(Change) bool) Changes {
	return slices.DeleteFunc(slices.Clone(cs), func(c Change) bool { return !keep(c) })
}

// Outside returns the changes that none of the paths covers.
func (cs Changes) Outside(paths Paths) Changes {
	return cs.Where(func(c Change) bool { return !paths.Cover(c.Path) })
}

// Touching returns the changes at, under or above any of the paths.
func (cs Changes) Touching(paths Paths) Changes {
	return cs.Where(func(c Change) bool { return paths.Overlap(c.Path) })
}

// Paths returns the path of each change.
func (cs Changes) Paths() Paths {
	paths := make(Paths, len(cs))
	for i, c := range cs {
		paths[i] = c.Path
	}
	return paths
}

type differ struct{ changes Changes }

func (d *differ) report(kind ChangeKind, at Path, old, updated any) {
	d.changes = append(d.changes, Change{kind, at, old, updated})
}

func (d *differ) values(s *shape, at Path, old, updated any) {
	oldMap, wasMap := old.(map[string]any)
	newMap, isMap := updated.(map[string]any)
	oldList, wasList := old.([]any)
	newList, isList := updated.([]any)
	switch {
	case wasMap && isMap:
		d.maps(s, at, oldMap, newMap)
	case wasList && isList:
		d.lists(s, at, oldList, newList)
	case !s.same(old, updated):
		d.report(Changed, at, old, updated)
	}
}

func (d *differ) maps(s *shape, at Path, old, updated map[string]any) {
	for _, k := range keysOf(old, updated) {
		before, was := old[k]
		after, is := updated[k]
		switch field := s.field(k); {
		case was && is && Equal(before, after):
		case was && is && before != nil && after != nil:
			d.values(field, at.Key(k), before, after)
		case was && is && field == anything:
			d.report(Changed, at.Key(k), before, after)
		case is && !field.vacuous(after):
			d.oneSided(field, at.Key(k), Change{Kind: Added, New: after})
		case was && !field.vacuous(before):
			d.oneSided(field, at.Key(k), Change{Kind: Removed, Old: before})
		}
	}
}

// oneSided reports a value that came or went by its leaves, so that ignoreChanges and replaceOnChanges find theirs.
func (d *differ) oneSided(s *shape, at Path, c Change) {
	reported := len(d.changes)
	oldMap, _ := c.Old.(map[string]any)
	newMap, _ := c.New.(map[string]any)
	d.maps(s, at, oldMap, newMap)
	oldList, _ := c.Old.([]any)
	newList, _ := c.New.([]any)
	d.lists(s, at, oldList, newList)
	if len(d.changes) == reported {
		d.report(c.Kind, at, c.Old, c.New)
	}
}

func (d *differ) lists(s *shape, at Path, old, updated []any) {
	inOld, _ := s.pair(updated, old)
	if !slices.IsSorted(slices.DeleteFunc(slices.Clone(inOld), func(j int) bool { return j < 0 })) {
		// Reordered: position by position is the one account that shows it.
		inOld, _ = (&shape{form: list}).pair(updated, old)
	}
	kept := make([]bool, len(old))
	for i, j := range inOld {
		if j < 0 {
			d.report(Added, at.Index(i), nil, updated[i])
			continue
		}
		kept[j] = true
		d.values(s.item(), at.Index(i), old[j], updated[i])
	}
	for j := range old {
		if !kept[j] {
			d.report(Removed, at.Index(j), old[j], nil)
		}
	}
}

// Finder returns a function that gives what other holds at the place that a path names in o. List elements are
// matched by key, so a sidecar that admission put first does not shift the program's containers.
func (o Object) Finder(other Object) func(Path) (any, bool) {
	pairs := map[string][]int{} // by the path of each list, which is paired once for all paths into it
	return func(p Path) (any, bool) {
		s := shapeOf(o.GVK())
		var own, theirs any = map[string]any(o), map[string]any(other)
		for depth, step := range p {
			theirStep := step
			if step.Index < 0 {
				s = s.field(step.Key)
			} else {
				list := p[:depth].String()
				if pairs[list] == nil {
					ownList, _ := own.([]any)
					theirList, _ := theirs.([]any)
					pairs[list], _ = s.pair(ownList, theirList)
				}
				if step.Index < len(pairs[list]) {
					theirStep.Index = pairs[list][step.Index]
				}
				s = s.item()
			}
			own, _ = child(own, step)
			var ok bool
			if theirs, ok = child(theirs, theirStep); !ok {
				return nil, false
			}
		}
		return theirs, true
	}
}

// Unmet returns what the live object lacks of the declared one. Whatever else it has, such as defaults, is no matter.
func Unmet(declared, live Object) Changes {
	return Diff(live, declared).Where(func(c Change) bool { return c.Kind != Removed })
}
