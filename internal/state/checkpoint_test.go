package state

import (
	"os"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/object/objecttest"
)

// The file stands for users' stacks, so it is never edited. A new format gets a new file beside it.
func TestTheFirstReleasesStateStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/record-v1.json")
	stored := &structpb.Struct{}
	if err != nil || stored.UnmarshalJSON(text) != nil {
		t.Fatal("the file cannot be read: ", err)
	}
	want := Checkpoint{
		Live:    objecttest.Of("StatefulSet", `metadata: {name: db, namespace: shop, uid: 6b1f, resourceVersion: "812"}, spec: {replicas: 2, serviceName: db}`),
		Inputs:  objecttest.Of("StatefulSet", `metadata: {name: db, namespace: shop}, spec: {serviceName: db}`),
		Secrets: paths("spec.serviceName"), FieldManager: "pulumi-kubernetes-0a1b2c3d", InitialAPIVersion: "apps/v1beta2",
		Record: Record{
			Mark: "5d41402abc4b-9f8e7d6c", Unapplied: true, Imported: true, Unfinished: true, Revision: "1a2b3c4d",
			Seen: map[string]string{"ConfigMap/settings": "0", "Secret/login": "5e6f7a8b"},
		},
	}
	wantSame(t, DecodeCheckpoint(stored), want)
	wantSame(t, want.Encode().AsMap(), stored.AsMap())

	stored.Fields[RecordKey].GetStructValue().Fields["fromALaterRelease"] = structpb.NewBoolValue(true)
	wantSame(t, DecodeCheckpoint(stored), want)
}

func TestStateThatStockWrote(t *testing.T) {
	const live = `apiVersion: example.com/v1, kind: Thing, metadata: {annotations: {fairlead.dev/owner: m}}, spec: {x_kubernetes_list_type: a}, status: {SECRET: b}`
	const inputs = `apiVersion: example.com/v1, kind: Thing, metadata: {resourceVersion: "1"}, spec: {SECRET: {x_kubernetes_list_type: a}}`
	for _, stored := range []string{live + `, __inputs: {` + inputs + `}`, `live: {` + live + `}, inputs: {` + inputs + `}`} {
		wantSame(t, DecodeCheckpoint(wire(stored)), Checkpoint{
			Live:    objecttest.Of("Thing", `metadata: {annotations: {fairlead.dev/owner: m}}, spec: {x-kubernetes-list-type: a}, status: b`),
			Inputs:  objecttest.Of("Thing", `metadata: {}, spec: {x-kubernetes-list-type: a}`),
			Secrets: paths("spec"), Concealed: paths("status"), Record: Record{Inherited: true, Unapplied: true, Mark: "m"},
		})
	}
	if DecodeCheckpoint(nil).Live.Kind() != "" || DecodeCheckpoint(Checkpoint{}.Encode()).Inherited {
		t.Error("no state is taken for some, or ours for stock's")
	}
}

func TestOutputs(t *testing.T) {
	for name, c := range map[string]struct{ inputs, secrets, live, wantInputs, want string }{
		"what is left out": {`kind: Pod`, "",
			`metadata: {name: a, managedFields: [{}], annotations: {fairlead.dev/owner: ours, kubectl.kubernetes.io/last-applied-configuration: b}}`,
			`kind: Pod`, `metadata: {name: a}`},
		"another's mark stays": {`kind: Pod`, "", `metadata: {annotations: {fairlead.dev/owner: theirs}}`, `kind: Pod`, `metadata: {annotations: {fairlead.dev/owner: theirs}}`},
		"the SDKs' spelling":   {`x-kubernetes-map-type: a`, "", `x-kubernetes-map-type: a`, `x_kubernetes_map_type: a`, `x_kubernetes_map_type: a`},
		"a Secret and a copy of its data": {`kind: Secret, data: {a: aHVudGVyMi1odW50ZXIy}`, "",
			`kind: Secret, data: {a: aHVudGVyMi1odW50ZXIy}, metadata: {annotations: {copy: "a=hunter2-hunter2", other: b}}`,
			`kind: Secret, data: {SECRET: {a: aHVudGVyMi1odW50ZXIy}}`,
			`kind: Secret, data: {SECRET: {a: aHVudGVyMi1odW50ZXIy}}, metadata: {annotations: {copy: {SECRET: "a=hunter2-hunter2"}, other: b}}`},
		"a copy of what a controller put in a Secret": {`kind: Secret`, "",
			`kind: Secret, data: {a: aHVudGVyMi1odW50ZXIy}, metadata: {annotations: {copy: hunter2-hunter2}}`, `kind: Secret`,
			`kind: Secret, data: {SECRET: {a: aHVudGVyMi1odW50ZXIy}}, metadata: {annotations: {copy: {SECRET: hunter2-hunter2}}}`},
		"a status that repeats a secret": {`spec: {token: hunter2-hunter2}`, "spec.token",
			`spec: {token: hunter2-hunter2}, status: {ok: false, conditions: [{message: hunter2-hunter2 is wrong}]}`,
			`spec: {token: {SECRET: hunter2-hunter2}}`,
			`spec: {token: {SECRET: hunter2-hunter2}}, status: {ok: false, conditions: {SECRET: [{message: hunter2-hunter2 is wrong}]}}`},
		"a list that admission shifted": {`spec: [a]`, "spec[0]", `spec: [b, a]`, `spec: {SECRET: [a]}`, `spec: {SECRET: [b, a]}`},
	} {
		t.Run(name, func(t *testing.T) {
			saved := Checkpoint{Inputs: plain(c.inputs), Secrets: paths(c.secrets), Live: plain(c.live), FieldManager: "f", InitialAPIVersion: "v", Record: Record{Mark: "ours"}}
			want := wire(c.want + `, __inputs: {` + c.wantInputs + `}, __fieldManager: f, __initialApiVersion: v, __fairlead: {mark: ours}`)
			wantSame(t, saved.Encode().AsMap(), want.AsMap())
			wantSame(t, saved.Live, plain(c.live))
			wantSame(t, saved.Inputs, plain(c.inputs))
		})
	}
}

func TestStocksKeysAreNeverSecret(t *testing.T) {
	stored := DecodeCheckpoint(wire(`kind: Pod, __inputs: {SECRET: {kind: Pod}}, __fieldManager: f`)).Encode()
	wantSame(t, stored.Fields[fieldManagerKey].GetStringValue(), "f")
	wantSame(t, listed(Decode(stored).Secrets), "__inputs kind")
}

func TestASecretsInputsAreSecretAndFolded(t *testing.T) {
	got := EncodeInputs(DecodeInputs(wire(`apiVersion: v1, kind: Secret, stringData: {a: {SECRET: x}}, data: {b: eA==}`)))
	wantSame(t, got.AsMap(), wire(`apiVersion: v1, kind: Secret, data: {SECRET: {a: eA==, b: eA==}}`).AsMap())
}

func TestAPreviewHasTheObjectAndItsSecretsAlone(t *testing.T) {
	secret := objecttest.Of("Secret", `metadata: {name: login}, data: {password: c3dvcmRmaXNo}`)
	got := Decode(Checkpoint{Live: secret, Inputs: secret, FieldManager: "ours"}.EncodePreview())
	if !object.Equal(got.Object, secret) || !got.Secrets.Cover(object.PathOf("data")) {
		t.Errorf("got %v with the secrets %v", got.Object, got.Secrets)
	}
}
