package component

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// mostTraces bounds the renders that trace secrets. One is enough for most charts, and each secret that cannot be
// traced costs about twice the binary logarithm of their number.
const mostTraces = 32

// markSecrets marks the children's fields that hold a secret value, or something made of one.
//
// A search finds a secret that is long enough to be told from chance. To find a short one, or one that a template
// has cut, hashed or escaped, the chart is rendered again with other secrets: what differs was made of them.
func (in *installation) markSecrets(ctx context.Context, made *rendering) {
	values := object.Object(in.options.Values)
	secrets := disguisable(in.options.Values, nil, in.secretValues)
	left := mostTraces
	given, untraced := vaultOf(values, secrets), vaultOf(values, in.trace(ctx, made, secrets, &left))
	var unchecked object.Paths
	if left < 0 { // any field may be made of a secret whose turn did not come
		unchecked = allOf
	}
	for _, c := range made.children {
		// The next run will find it, and a field that became secret only then would show as a change.
		if _, sought := in.sought[c.Object.Ref().Key()]; sought {
			in.lookedUp.Remember(state.Value{Object: c.Object})
		}
	}
	for _, c := range made.children {
		c.Secrets = sparingIdentity(c.Object, slices.Concat(c.Secrets, unchecked, untraced.Find(c.Object, 1),
			given.Find(c.Object, state.Distinctive), in.lookedUp.Find(c.Object, state.Distinctive)))
	}
	// A hook that fails has its log shown.
	for _, hook := range made.hooks {
		in.Vault.Remember(state.Value{Object: hook.Object, Secrets: sparingIdentity(hook.Object, unchecked)})
	}
}

// disguisable returns the paths of the texts and numbers that are secret.
func disguisable(value any, at object.Path, secrets object.Paths) (found object.Paths) {
	if !secrets.Overlap(at) {
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, disguisable(value[key], at.Key(key), secrets)...)
		}
	case []any:
		for i, child := range value {
			found = append(found, disguisable(child, at.Index(i), secrets)...)
		}
	case string, int64, float64:
		found = object.Paths{at}
	}
	return found
}

func vaultOf(values object.Object, secrets object.Paths) *state.Vault {
	var vault state.Vault
	for _, p := range secrets {
		secret, _ := values.At(p)
		vault.Add(secret)
		text, _ := secret.(string)
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && len(decoded) >= state.Distinctive && utf8.Valid(decoded) {
			vault.Add(string(decoded))
		}
	}
	return &vault
}

// trace marks what changes in the children when some secrets do. It returns those for which that cannot be seen,
// because the chart refuses another value or makes other objects of it. Halving keeps them from hiding the rest.
// left counts down the renders, and ends below zero if they were not enough.
func (in *installation) trace(ctx context.Context, made *rendering, secrets object.Paths, left *int) (untraced object.Paths) {
	if len(secrets) == 0 {
		return nil
	}
	if *left--; *left < 0 {
		return nil
	}
	other := in.withOtherSecrets(ctx, made.draws, secrets)
	// Hooks are not in state, but the server's refusal of one quotes its fields.
	for i, hook := range made.hooks {
		if len(other.hooks) == len(made.hooks) && other.hooks[i].Path == hook.Path {
			in.Vault.Remember(state.Value{Object: hook.Object, Secrets: differingParts(hook.Object, other.hooks[i].Object)})
		}
	}
	twins, complete := objectsOf(other.children), true
	for _, c := range made.children {
		if twin, ok := twins[c.Object.Ref().Key()]; ok {
			c.Secrets = append(c.Secrets, differingParts(c.Object, twin)...)
		} else {
			complete = false
		}
	}
	switch half := len(secrets) / 2; {
	case complete:
		return nil
	case half == 0:
		return secrets
	default:
		return slices.Concat(in.trace(ctx, made, secrets[:half], left), in.trace(ctx, made, secrets[half:], left))
	}
}

// differingParts returns where an object differs from its twin. A key cannot be secret, so its map has to be.
func differingParts(o, twin object.Object) (parts object.Paths) {
	for _, change := range object.DiffValues(twin, o) {
		p := change.Path
		if _, present := o.At(p); !present {
			continue
		}
		for change.Kind == object.Added && len(p) > 1 {
			if _, shared := twin.At(p); shared {
				break
			}
			p = p[:len(p)-1]
		}
		parts = append(parts, p)
	}
	return parts
}

// withOtherSecrets returns what the chart makes of other secrets, which is nothing if it refuses those.
func (in *installation) withOtherSecrets(ctx context.Context, draws chart.Draws, secrets object.Paths) *rendering {
	options := in.options
	options.SkipSchemaValidation = true
	options.Values, _ = disguise(in.options.Values, nil, secrets).(map[string]any)
	other, err := in.render(ctx, options, chart.Varying(in.options, draws))
	if err != nil {
		return &rendering{}
	}
	return other
}

// disguise returns a copy of a value in which each secret text and number is another of the same form.
func disguise(value any, at object.Path, secrets object.Paths) any {
	if !secrets.Overlap(at) {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, child := range value {
			copied[key] = disguise(child, at.Key(key), secrets)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, child := range value {
			copied[i] = disguise(child, at.Index(i), secrets)
		}
		return copied
	case string:
		if other := strings.Map(neighbour, value); other != value || value == "" {
			return other
		}
		return value + "x"
	case int64:
		return value + 1
	case float64:
		return value + 1
	}
	return value
}

// neighbour returns the next letter or digit, going round.
func neighbour(r rune) rune {
	for _, span := range [][2]rune{{'a', 'z'}, {'A', 'Z'}, {'0', '9'}} {
		if first, last := span[0], span[1]; first <= r && r <= last {
			return first + (r-first+1)%(last-first+1)
		}
	}
	return r
}
