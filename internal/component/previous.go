package component

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// previous returns the inputs of the component's children as the stack's state has them. State shows no parents
// here, so children are known by the types in their URNs and by their names. Where another component could have
// made them, they are not certain.
func (c *construction) previous(ctx context.Context) (children []state.Value, certain bool, err error) {
	if !c.monitor.hasState(ctx) {
		return nil, true, nil
	}
	stack, err := c.stack(ctx, c.monitor)
	if err != nil {
		return nil, false, err
	}
	types, _ := state.SplitURN(c.monitor.urn)
	alone, secretsIn := true, secretsOfEach(stack.Secrets)
	for _, urn := range slices.Sorted(maps.Keys(stack.Object)) {
		itsTypes, name := state.SplitURN(urn)
		alone = alone && (itsTypes != types || urn == c.monitor.urn)
		id, ours := strings.CutPrefix(name, childName(c.prefix, "", ""))
		if token, ok := strings.CutPrefix(itsTypes, types+"$"); !ours || !ok || strings.Contains(token, "$") {
			continue
		}
		resource := state.Value{Object: stack.Object.Map(urn), Secrets: secretsIn(object.PathOf(urn)[0])}
		saved := state.DecodeCheckpoint(resource.Under("outputs").Encode())
		// A transform may have changed the object since it was named. A colon before the slash ends a longer prefix.
		if namespace, short := object.SplitID(id); saved.Inputs.Kind() != "" && !strings.Contains(namespace, ":") &&
			(short == saved.Inputs.Name() || !strings.Contains(id, ":")) {
			children = append(children, asNamed(saved, id))
		}
	}
	return children, alone || c.prefix == c.monitor.request.Name, nil
}

// asNamed returns a child's inputs with the identity that it was registered under.
func asNamed(saved state.Checkpoint, id string) state.Value {
	namespace, name := object.SplitID(id)
	saved.Inputs.Set(name, "metadata", "name")
	saved.Inputs.Remove("metadata", "namespace")
	if namespace != "" {
		saved.Inputs.Set(namespace, "metadata", "namespace")
	}
	return state.Value{Object: saved.Inputs, Secrets: saved.Secrets}
}

// stack reads the stack's state once for all components. A component's children do not change before it asks.
func (e *Env) stack(ctx context.Context, m *monitor) (state.Value, error) {
	e.stackMu.Lock()
	defer e.stackMu.Unlock()
	if e.stackState == nil {
		outputs, err := m.stackOutputs(ctx)
		if err != nil {
			return outputs, err
		}
		e.stackState = &outputs
	}
	return *e.stackState, nil
}

// previewAsBefore stands in for a component whose objects depend on a value that the preview does not have.
// Registering no children would show them all as deleted.
func (c *construction) previewAsBefore(ctx context.Context, cause string) error {
	c.provisional, cause = true, cause+", so "
	before, certain, err := c.previous(ctx)
	switch {
	case err != nil || !certain || object.IsUnknown(c.inputs.Object["resourcePrefix"]):
		c.report.Warn(cause + "this preview cannot show the component's objects. Any that it shows as deleted may stay.")
		return nil
	case len(before) == 0:
		c.report.Warn(cause + "this preview cannot show the objects that the component will create.")
		return nil
	}
	c.report.Warn(cause + "this preview shows the component's objects as they are now. The update may change, add or delete some.")
	from := source{mode: manifest.Lenient}
	for _, inputs := range before {
		from.add([]manifest.Document{{Object: inputs.Object, Origin: manifest.Origin{File: "the stack's state"}}}, inputs.Secrets)
	}
	return c.deploy(ctx, from)
}
