package component

import (
	"context"
	"regexp"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Many charts draw a password only if they cannot look it up in their own Secret. The render that follows an install
// so takes another way through the templates, to the same password but often to another checksum of it.

// clusterLookup returns a Lookup that notes what the templates ask for, and the secrets that they get.
func (in *installation) clusterLookup(ctx context.Context) chart.Lookup {
	lookup := chart.LookupIn(ctx, in.Client, func(found object.Object) {
		in.lookedUp.Remember(state.Value{Object: found})
		in.Vault.Remember(state.Value{Object: found})
	})
	in.sought = map[object.Key]object.Object{}
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		found, err := lookup(apiVersion, kind, namespace, name)
		in.sought[chart.SoughtKey(apiVersion, kind, namespace, name)] = object.Object(found).Clone()
		return found, err
	}
}

// ownFinds returns the children that the templates have looked up, and found with the very data that they render.
func (in *installation) ownFinds(children []*child) (own []object.Key) {
	for _, c := range children {
		key := c.Object.Ref().Key()
		if data := in.sought[key].Map("data"); len(data) > 0 && object.Equal(data, object.Normalize(c.Object).Map("data")) {
			own = append(own, key)
		}
	}
	return own
}

// renderSteadily returns what to deploy, and the record for the next run. It renders as before the chart's own
// objects existed for as long as finding them changes nothing but checksums, which would restart pods for nothing.
func (in *installation) renderSteadily(ctx context.Context) (*rendering, record, error) {
	seeing, next, err := in.renderOnRecord(ctx)
	if err != nil {
		return nil, next, err
	}
	own := in.ownFinds(seeing.children)
	if len(own) == 0 {
		return seeing, next, nil
	}
	saved, err := in.savedRecord(ctx)
	if in.needsRecord = true; err != nil || saved.Digest != "" && len(saved.Draws) == 0 {
		return seeing, next, err
	}
	if saved.Digest == "" {
		// The stock provider has gone over to the later checksums if it has run twice.
		if before, err := in.previousObjects(ctx, seeing.children); err != nil || hasChecksumsOf(before, seeing.children) {
			return seeing, next, nil //nolint:nilerr // without the state, there is nothing to keep
		}
	}
	sighted := in.options
	in.options.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		if slices.Contains(own, chart.SoughtKey(apiVersion, kind, namespace, name)) {
			return map[string]any{}, nil
		}
		return sighted.Lookup(apiVersion, kind, namespace, name)
	}
	blind, asBefore, err := in.renderOnRecord(ctx)
	twin := seeing
	if err == nil && !sameButForChecksums(blind.children, twin.children) {
		twin, err = in.render(ctx, sighted, chart.Varying(in.options, blind.draws)) // each may have drawn new values of its own
	}
	if err == nil && sameButForChecksums(blind.children, twin.children) {
		return blind, asBefore, nil
	}
	in.options = sighted
	return seeing, next, nil
}

var digestForm = regexp.MustCompile(`^[0-9a-f]{16,}$`)

func isChecksum(change object.Change) bool {
	was, _ := change.Old.(string)
	now, _ := change.New.(string)
	p := change.Path
	return len(p) > 2 && p[len(p)-2].Key == "annotations" && digestForm.MatchString(was) && digestForm.MatchString(now)
}

func sameButForChecksums(children, others []*child) bool {
	twins := objectsOf(others)
	return len(children) == len(others) && !slices.ContainsFunc(children, func(c *child) bool {
		changes := object.DiffValues(twins[c.Object.Ref().Key()], c.Object)
		return len(changes.Where(isChecksum)) < len(changes)
	})
}

func hasChecksumsOf(before map[object.Key]object.Object, children []*child) bool {
	return !slices.ContainsFunc(children, func(c *child) bool {
		return slices.ContainsFunc(changesSince(before[c.Object.Ref().Key()], c.Object), isChecksum)
	})
}
