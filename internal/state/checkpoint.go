package state

import (
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// The keys that an object's outputs have besides the object. Stock skips any key that starts with two underscores.
const (
	InputsKey         = "__inputs"
	fieldManagerKey   = "__fieldManager"
	initialVersionKey = "__initialApiVersion"
	RecordKey         = "__fairlead"
)

func isBookkeeping(key string) bool { return strings.HasPrefix(key, "__") }

// LastApplied is where kubectl keeps a copy of a manifest, secrets and all.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

var secretData = object.MustParsePaths("data", "stringData")

// Checkpoint is the state of one Kubernetes object.
type Checkpoint struct {
	// Live is the object as it was last seen, and Inputs is what the program declared when it was last written.
	Live, Inputs object.Object
	// Secrets leads to the secret parts of Inputs, and so of Live.
	Secrets object.Paths
	// Concealed leads to further secret parts of Live, such as those that another resource wrote.
	Concealed         object.Paths
	FieldManager      string
	InitialAPIVersion string
	Record
}

// Record is what we keep beyond stock's format. It is empty in state that stock wrote last.
type Record struct {
	// Inherited is set, and never stored, for state that stock wrote last.
	Inherited bool `json:"-"`
	// Mark is the object's [object.MarkAnnotation] as we wrote it.
	Mark string `json:"mark,omitempty"`
	// Unapplied is set while fields that the program declares may belong to a manager other than FieldManager.
	Unapplied bool `json:"unapplied,omitempty"`
	// Imported is set until the first write: Inputs are then the cluster's, and not a program's.
	Imported bool `json:"imported,omitempty"`
	// Unfinished is set while a StatefulSet's recreation has steps left.
	Unfinished bool `json:"unfinished,omitempty"`
	// Revision is drawn anew each time that we edit a ConfigMap's or Secret's content. It says nothing of the content.
	Revision string `json:"revision,omitempty"`
	// Seen holds the Revision of each ConfigMap and Secret that a workload's pods were last started with.
	Seen map[string]string `json:"seen,omitempty"`
}

// DecodeInputs reads an object that a program declares, in normal form.
func DecodeInputs(wire *structpb.Struct) Value {
	v := Decode(wire)
	v.Object = object.NormalizeInPlace(v.Object)
	return v
}

// EncodeInputs writes a declared object. A Secret's data is secret whatever the program says.
func EncodeInputs(v Value) *structpb.Struct { return withSecretData(v).Encode() }

func withSecretData(v Value) Value {
	if v.Object.Kind() != object.Secret.Kind {
		return v
	}
	v.Secrets = slices.Concat(v.Secrets, secretData)
	// Tools keep copies of a manifest in its annotations, and these come along with an import or an exported file.
	for name, text := range v.Object.StringMap("metadata", "annotations") {
		if strings.Contains(text, `"data":`) || strings.Contains(text, `"stringData":`) {
			v.Secrets = append(v.Secrets, object.PathOf("metadata", "annotations", name))
		}
	}
	return v
}

// DecodeCheckpoint reads an object's outputs.
func DecodeCheckpoint(wire *structpb.Struct) Checkpoint {
	outputs := Decode(wire)
	live, liveSecrets, inputs := outputs.Object, outputs.Secrets, outputs.Under(InputsKey)
	if live.Kind() == "" && live.Map("inputs") != nil && live.Map("live") != nil { // stock's oldest format
		live, liveSecrets, inputs = live.Map("live"), outputs.Under("live").Secrets, outputs.Under("inputs")
	}
	restore(inputs.Object, live)
	c := Checkpoint{
		Inputs:  object.NormalizeInPlace(inputs.Object),
		Secrets: inputs.Secrets,
		Concealed: slices.DeleteFunc(slices.Clone(liveSecrets), func(p object.Path) bool {
			return len(p) == 0 || isBookkeeping(p[0].Key) || inputs.Secrets.Cover(p)
		}),
		FieldManager:      outputs.Object.Str(fieldManagerKey),
		InitialAPIVersion: outputs.Object.Str(initialVersionKey),
	}
	record := outputs.Object.Map(RecordKey)
	if record == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(record, &c.Record) != nil {
		// Stock keeps our mark in its outputs, as it does any annotation, until its first update removes it.
		c.Record = Record{Inherited: true, Unapplied: true, Mark: live.Annotation(object.MarkAnnotation)}
	}
	maps.DeleteFunc(live, func(key string, _ any) bool { return isBookkeeping(key) })
	live.UseServerSpelling()
	c.Live = live
	return c
}

// Encode writes an object's outputs.
func (c Checkpoint) Encode() *structpb.Struct {
	outputs := c.visible()
	inputs := withSecretData(Value{Object: c.Inputs.Clone(), Secrets: c.Secrets})
	abridge(inputs.Object, outputs.Object)
	outputs.Put(InputsKey, inputs)
	outputs.Object.UseSDKSpelling()

	// These come last, since stock cannot read them as secrets.
	wire := outputs.Encode()
	record, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&c.Record) // plain fields always convert
	wire.Fields[fieldManagerKey] = encode(c.FieldManager)
	wire.Fields[initialVersionKey] = encode(c.InitialAPIVersion)
	wire.Fields[RecordKey] = encode(record)
	return wire
}

// EncodePreview writes only the outputs that a program can read. A preview stores nothing, and yet the engine goes
// over all outputs so far at every step.
func (c Checkpoint) EncodePreview() *structpb.Struct {
	outputs := c.visible()
	outputs.Object.UseSDKSpelling()
	return outputs.Encode()
}

// visible returns a copy of the live object with its secrets marked. It leaves out managedFields and kubectl's copy of
// the manifest: the engine writes the whole state at every step, so its size sets the speed of every command.
func (c Checkpoint) visible() Value {
	live := object.Object{}
	maps.Copy(live, c.Live)
	if metadata := maps.Clone(live.Map("metadata")); metadata != nil {
		delete(metadata, "managedFields")
		live.Set(metadata, "metadata")
	}
	live = live.Clone()
	live.RemoveAnnotation(LastApplied)
	if live.Annotation(object.MarkAnnotation) == c.Mark {
		live.RemoveAnnotation(object.MarkAnnotation)
	}
	inputs := withSecretData(Value{Object: c.Inputs, Secrets: c.Secrets})
	return withSecretData(Value{Object: live, Secrets: slices.Concat(inputs.Secrets, c.Concealed, copiesOfSecrets(inputs, live))})
}

// copiesOfSecrets finds where the server, admission or a controller repeats a secret of the object, as in a status
// message or an annotation.
func copiesOfSecrets(inputs Value, live object.Object) object.Paths {
	if len(inputs.Secrets) == 0 {
		return nil
	}
	var vault Vault
	vault.Remember(inputs)
	vault.Remember(Value{Object: live})
	vault.Name(live.Name())
	// What the program itself declares in the clear is no copy.
	declared := vault.Find(inputs.Object, Distinctive)
	return slices.DeleteFunc(vault.Find(live, Distinctive), declared.Cover)
}
