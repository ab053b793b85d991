package component

import (
	"maps"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// allOf marks a whole object as secret.
var allOf = object.Paths{nil}

// sparingIdentity turns secret paths that cover an object's identity into paths to all that is beside it.
func sparingIdentity(o object.Object, secrets object.Paths) object.Paths {
	var spared object.Paths
	for _, p := range secrets {
		switch {
		case state.Identity.Cover(p):
		case state.Identity.Overlap(p):
			value, _ := o.At(p)
			m, _ := value.(map[string]any)
			for _, key := range slices.Sorted(maps.Keys(m)) {
				spared = append(spared, sparingIdentity(o, object.Paths{p.Key(key)})...)
			}
		default:
			spared = append(spared, p)
		}
	}
	return spared
}

// secretsAt returns the secret paths within one part of a value.
func secretsAt(v state.Value, part object.Path) object.Paths {
	var within object.Paths
	for _, p := range v.Secrets {
		if part.Overlaps(p) {
			within = append(within, p[min(len(part), len(p)):])
		}
	}
	return within
}

// secretsOfEach returns a function that gives the secret paths within one entry of a map or list. It goes through
// the paths once, however many entries are asked for.
func secretsOfEach(secrets object.Paths) func(object.Step) object.Paths {
	within := map[object.Step]object.Paths{}
	for _, p := range secrets {
		if len(p) == 0 {
			return func(object.Step) object.Paths { return allOf }
		}
		within[p[0]] = append(within[p[0]], p[1:])
	}
	return func(entry object.Step) object.Paths { return within[entry] }
}
