package provider

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/release"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// checksumKey holds the chart's digest, in checked inputs and in outputs. It stays out of __inputs, or stock would
// take it for an input that was removed. Old versions of stock kept a sum of their own under this key.
const checksumKey = "checksum"

func checksumOf(o object.Object) string {
	if sum := o.Str(checksumKey); strings.HasPrefix(sum, "sha256:") {
		return sum
	}
	return ""
}

// releaseState is a Release's outputs.
type releaseState struct {
	// outputs has the inputs too, with the values and the version that the release had when it was last seen.
	outputs state.Value
	// inputs are the checked inputs as they were last deployed, without the checksum.
	inputs object.Object
	record releaseRecord
}

// releaseRecord is what we keep beyond stock's format.
type releaseRecord struct {
	Mark string `json:"mark,omitempty"`
	// Imported is set until the first update: the inputs are then guesses, and not a program's.
	Imported bool `json:"imported,omitempty"`
	// Veiled keeps all the values secret until the program has said which of them are. An import is saved before the
	// provider sees the program.
	Veiled bool `json:"veiled,omitempty"`
	// Deployed is set once a create or an update of ours has written the state.
	Deployed bool `json:"deployed,omitempty"`
	// Revised says that a refresh found a revision that someone else made, so the checksum may not be of its chart.
	Revised bool     `json:"revised,omitempty"`
	Drift   []string `json:"drift,omitempty"`
}

func decodeReleaseState(wire *structpb.Struct) releaseState {
	s := releaseState{outputs: state.Decode(wire)}
	s.inputs = specInputs(s.outputs.Object.Map(state.InputsKey))
	_ = convert(s.outputs.Object[state.RecordKey], &s.record) // none is what stock leaves
	s.outputs.Secrets = slices.DeleteFunc(s.outputs.Secrets, s.wrapped().Cover)
	delete(s.outputs.Object, state.InputsKey)
	delete(s.outputs.Object, state.RecordKey)
	return s
}

func (s releaseState) encode() *structpb.Struct {
	wire := state.Value{Object: maps.Clone(s.outputs.Object), Secrets: slices.Concat(s.outputs.Secrets, s.wrapped())}
	wire.Object[state.InputsKey], wire.Object[state.RecordKey] = s.inputs, plain(s.record)
	return wire.Encode()
}

// wrapped returns the outputs that are secret as a whole, which says nothing of what is in them. Stock needs
// __inputs to be.
func (s releaseState) wrapped() object.Paths {
	if s.record.Veiled {
		return object.Paths{object.PathOf(state.InputsKey), object.PathOf("values")}
	}
	return object.Paths{object.PathOf(state.InputsKey)}
}

// declared returns the checked inputs as they were last deployed.
func (s releaseState) declared() state.Value {
	declared := state.Value{Object: maps.Clone(s.inputs), Secrets: s.outputs.Secrets}
	if sum := checksumOf(s.outputs.Object); sum != "" && declared.Object != nil {
		declared.Object[checksumKey] = sum
	}
	return declared
}

func (s releaseState) spec() release.Spec {
	spec, _ := specOf(s.inputs) // they have passed Check
	return spec
}

func (s releaseState) status() (status release.Status) {
	_ = convert(s.outputs.Object["status"], &status)
	return status
}

func (s releaseState) resourceNames() (names release.ResourceNames) {
	_ = convert(s.outputs.Object["resourceNames"], &names)
	return names
}

// releaseStateOf returns the state of a release that has the given checked inputs. Without an outcome, as in a
// preview, what only Helm can say is unknown.
func releaseStateOf(inputs state.Value, outcome *release.Outcome, record releaseRecord) releaseState {
	s := releaseState{outputs: state.Value{Object: maps.Clone(inputs.Object), Secrets: inputs.Secrets}, inputs: specInputs(inputs.Object), record: record}
	outputs := s.outputs.Object
	if outcome == nil {
		outputs["status"], outputs["resourceNames"] = object.Unknown{}, object.Unknown{}
		return s
	}
	outputs["status"], outputs["resourceNames"] = plain(outcome.Status), plain(outcome.ResourceNames)
	// Helm drops nulls when it reuses values, and stock would take that for a change.
	outputs["values"] = chart.MergeValues(nullsOf(inputs.Object.Map("values")), outcome.Values)
	outputs["version"], s.record.Drift = outcome.Status.Version, outcome.Drift
	return s
}

func nullsOf(values map[string]any) map[string]any {
	nulls := map[string]any{}
	for key, value := range values {
		if inner, isMap := value.(map[string]any); value == nil {
			nulls[key] = nil
		} else if isMap && len(nullsOf(inner)) > 0 {
			nulls[key] = nullsOf(inner)
		}
	}
	return nulls
}

// specInputs returns the inputs that a Spec has a field for, leaving out what says no more than absence does.
func specInputs(inputs object.Object) object.Object {
	if inputs == nil {
		return nil
	}
	kept := maps.Clone(inputs)
	maps.DeleteFunc(kept, func(key string, value any) bool {
		_, always := blankInputs[key]
		return value == nil || !always && !slices.Contains(optionalInputs, key) || key == "takeOwnership" && value == false
	})
	return kept
}

// blankInputs has the inputs that stock always stores, unset, and optionalInputs the others.
var (
	blankInputs    = plain(release.Spec{Values: map[string]any{}})
	optionalInputs = []string{"repositoryOpts", "maxHistory", "takeOwnership"}
)

// plain turns one of our own structs into Pulumi's values.
func plain(typed any) map[string]any {
	var fields map[string]any
	if err := convert(typed, &fields); err != nil {
		panic(fmt.Sprintf("a %T cannot be written as JSON: %v", typed, err))
	}
	return fields
}

func convert(from, into any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, into)
}
