package state

import (
	"encoding/json"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// Stock's format holds an object three times, and the engine writes all of it at every step. But stock takes from
// __inputs only the metadata and the shape to which it prunes the live object. So where a large value is the same in
// both, __inputs has seeLive in its place: for a text that is the same shape, and for a map it makes stock keep the
// live one whole. That is safe in a CRD's schema, to which nobody adds and for which stock replaces nothing.
const (
	// seeLive is valid base64, since stock decodes some texts.
	seeLive = "FairleadSeeTheLiveObject"
	// large is in bytes: of a text, or of a schema as JSON.
	large = 4 << 10
)

// abridge shortens the inputs in place.
func abridge(inputs, live object.Object) {
	if inputs.Is(object.CRD) {
		versions, served := inputs.Maps("spec", "versions"), live.Maps("spec", "versions")
		for i := range min(len(versions), len(served)) {
			if schema, ok := versions[i]["schema"]; ok {
				versions[i]["schema"] = rewrite(schema, served[i]["schema"], shortenSchema)
			}
		}
	}
	for key, declared := range inputs {
		if key != "metadata" {
			inputs[key] = rewrite(declared, live[key], shortenText)
		}
	}
}

func shortenText(declared, live any) (_ any, decided bool) {
	text, _ := declared.(string)
	return seeLive, len(text) >= large && live == text
}

func shortenSchema(declared, live any) (_ any, decided bool) {
	if _, is := declared.(map[string]any); !is || !object.Equal(declared, live) {
		return nil, false
	}
	if text, _ := json.Marshal(declared); len(text) < large {
		return declared, true
	}
	return seeLive, true
}

// restore undoes that in place. It also serves state that stock wrote last, which may have copied ours.
func restore(inputs, live object.Object) {
	rewrite(map[string]any(inputs), map[string]any(live), func(declared, live any) (any, bool) {
		if declared == seeLive && live != nil {
			return object.Clone(live), true
		}
		return nil, false
	})
}

// rewrite walks a value beside the live one, by key and by position as stock does, and puts in what replace decides on.
func rewrite(declared, live any, replace func(declared, live any) (_ any, decided bool)) any {
	if v, decided := replace(declared, live); decided {
		return v
	}
	switch declared := declared.(type) {
	case map[string]any:
		entries, _ := live.(map[string]any)
		for key, v := range declared {
			declared[key] = rewrite(v, entries[key], replace)
		}
	case []any:
		items, _ := live.([]any)
		for i := range min(len(declared), len(items)) {
			declared[i] = rewrite(declared[i], items[i], replace)
		}
	}
	return declared
}
