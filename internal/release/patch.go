package release

import (
	"encoding/json"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// patch is the body of a PATCH request. Like Helm 3, we merge on the client, so that Helm 3 and 4 can both carry on.
type patch struct {
	how  types.PatchType
	body json.RawMessage
}

func (p patch) empty() bool { return string(p.body) == "{}" }

// patch returns what makes the item's live object the wanted one.
//
// A null or an empty value clears a field, as in Helm, only when the object's declaration changes. Otherwise it would
// take from others what they have put there since, such as a restart's annotation or an injected certificate.
func (it *item) patch(restore bool) (patch, error) {
	if len(it.before) == 1 && !it.unproven && object.Equal(it.before[0], it.wanted) {
		declared := object.Normalize(it.wanted)
		return it.patchFor(declared, declared, restore)
	}
	return it.patchFor(it.everDeclared(), it.wanted, restore || it.unproven)
}

// patchFor returns what turns the live object into the wanted one, and removes what only before declared.
//
// Helm leaves alone what others changed in a custom resource, since operators write to theirs, and so do we unless
// asked to restore it.
func (it *item) patchFor(before, wanted object.Object, restore bool) (patch, error) {
	if before == nil {
		before, restore = wanted, true
	}
	if wanted.Is(object.Secret) { // the server ignores the removal of a key from stringData
		before, wanted = object.Normalize(before), object.Normalize(wanted)
	}
	if it.cedesReplicas(before, wanted) {
		before, wanted = before.Clone(), wanted.Clone()
		before.Remove("spec", "replicas")
		wanted.Remove("spec", "replicas")
	}
	live := bearingOn(wanted, it.live)
	if typed, err := scheme.Scheme.New(wanted.GVK()); err == nil && !wanted.Is(object.CRD) {
		// This fails on a field that our types lack, or a list element without its key. The server is to judge those.
		if p, err := strategicPatch(typed, before, wanted, live); err == nil {
			return p, nil
		}
	}
	texts, err := asJSON(before, wanted, live)
	if err != nil {
		return patch{}, err
	}
	if _, builtin := object.Builtin(wanted.GVK()); builtin || restore {
		body, err := jsonmergepatch.CreateThreeWayJSONMergePatch(texts[0], texts[1], texts[2])
		return patch{types.MergePatchType, body}, err
	}
	body, err := jsonpatch.CreateMergePatch(texts[0], texts[1])
	return patch{types.MergePatchType, body}, err
}

// strategicPatch merges as Helm does. Where the server would confuse the elements of a list in that, the merge is
// made here, and the server gets its outcome.
func strategicPatch(typed any, before, wanted, live object.Object) (patch, error) {
	keys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return patch{}, err
	}
	sides := []object.Object{before, wanted, live}
	shared := slices.ContainsFunc(sides, object.HasSharedKeys)
	for i := 0; shared && i < len(sides); i++ {
		sides[i] = object.WithUniqueKeys(sides[i])
	}
	texts, err := asJSON(sides...)
	if err != nil {
		return patch{}, err
	}
	body, err := strategicpatch.CreateThreeWayMergePatch(texts[0], texts[1], texts[2], keys, true)
	if err != nil || !shared {
		return patch{types.StrategicMergePatchType, body}, err
	}
	var merged map[string]any
	if body, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(texts[2], body, keys); err == nil {
		err = utiljson.Unmarshal(body, &merged)
	}
	if err != nil {
		return patch{}, err
	}
	object.RestoreKeys(merged)
	if texts, err = asJSON(live, merged); err == nil {
		body, err = jsonpatch.CreateMergePatch(texts[0], texts[1])
	}
	return patch{types.MergePatchType, body}, err
}

func asJSON(objects ...object.Object) (texts [][]byte, err error) {
	texts = make([][]byte, len(objects))
	for i := 0; err == nil && i < len(objects); i++ {
		texts[i], err = json.Marshal(objects[i])
	}
	return texts, err
}

// bearingOn returns the parts of a live object that a patch is computed from. Its status and managedFields are most
// of it, and would be written as JSON and read back for nothing.
func bearingOn(wanted, live object.Object) object.Object {
	part := maps.Clone(live)
	maps.DeleteFunc(part, func(key string, _ any) bool { return wanted[key] == nil })
	if metadata := maps.Clone(part.Map("metadata")); metadata != nil {
		delete(metadata, "managedFields")
		part["metadata"] = map[string]any(metadata)
	}
	return part
}

// isHelm knows the CLI's field manager, which is also ours, and stock's.
func isHelm(m object.Manager) bool {
	return m.Name == chart.FieldManager || plan.IsPlain(m.Name)
}

// mayDiffer reports whether the live object might not be as declared. Only the server can tell for sure, since it
// defaults and drops fields, and admission changes them.
func (it *item) mayDiffer() bool {
	declared := object.Normalize(it.wanted)
	p, err := it.patchFor(declared, declared, true)
	return err != nil || !p.empty()
}

// settled reports whether an item that exists needs no write.
func (it *item) settled() bool {
	return !slices.ContainsFunc(it.before, func(o object.Object) bool { return !object.Equal(o, it.wanted) }) && !it.mayDiffer()
}

// everDeclared returns all the fields that any earlier revision declared. One that failed may have added some,
// which Helm would leave behind.
func (it *item) everDeclared() object.Object {
	var all object.Object
	for _, o := range it.before {
		if all == nil {
			all = o
		} else {
			all = object.Merge(nil, o, all)
		}
	}
	return all
}
