package state

import (
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/fairlead-dev/fairlead/internal/object/objecttest"
)

var expand = strings.NewReplacer("LONG", strings.Repeat("long", large/4), "SEE", seeLive).Replace

func TestLargeValuesAreStoredOnce(t *testing.T) {
	const crd = `apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, `
	for name, c := range map[string]struct{ inputs, live, want string }{
		"a text":                   {`data: {a: LONG, b: short}`, `data: {a: LONG, b: short, c: theirs}`, `data: {a: SEE, b: short}`},
		"one in a list":            {`args: [a, LONG]`, `args: [a, LONG]`, `args: [a, SEE]`},
		"one that has drifted":     {`data: {a: LONG}`, `data: {a: LONGer}`, `data: {a: LONG}`},
		"one that has moved":       {`args: [LONG]`, `args: [a, LONG]`, `args: [LONG]`},
		"one that has gone":        {`data: {a: LONG}`, `kind: Pod`, `data: {a: LONG}`},
		"one that stock reads":     {`metadata: {annotations: {a: LONG}}`, `metadata: {annotations: {a: LONG}}`, `metadata: {annotations: {a: LONG}}`},
		"a schema":                 {crd + `spec: {versions: [{schema: {a: LONG}}]}`, `spec: {versions: [{schema: {a: LONG}}]}`, crd + `spec: {versions: [{schema: SEE}]}`},
		"a small schema":           {crd + `spec: {versions: [{schema: {a: b}}]}`, `spec: {versions: [{schema: {a: b}}]}`, crd + `spec: {versions: [{schema: {a: b}}]}`},
		"a schema of another kind": {`spec: {versions: [{schema: {a: LONG}}]}`, `spec: {versions: [{schema: {a: LONG}}]}`, `spec: {versions: [{schema: {a: SEE}}]}`},
		"a schema that differs in part": {crd + `spec: {versions: [{schema: {a: {b: LONG}, c: d}}, {name: v2}]}`,
			`spec: {versions: [{schema: {a: {b: LONG}}}, {name: v2}]}`, crd + `spec: {versions: [{schema: {a: SEE, c: d}}, {name: v2}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			saved := Checkpoint{Inputs: plain(expand(c.inputs)), Live: plain(expand(c.live))}
			stored := saved.Encode()
			wantSame(t, stored.Fields[InputsKey].GetStructValue().AsMap(), wire(expand(c.want)).AsMap())
			wantSame(t, saved.Inputs, plain(expand(c.inputs)))
			wantSame(t, DecodeCheckpoint(stored).Inputs, saved.Inputs)
		})
	}
}

func TestALargeSecretComesBackSecret(t *testing.T) {
	secret := objecttest.Of("Secret", expand(`metadata: {name: a}, data: {key: LONG}`))
	got := DecodeCheckpoint(Checkpoint{Inputs: secret, Live: secret}.Encode())
	wantSame(t, got.Inputs, secret)
	wantSame(t, got.Secrets, paths("data"))
}

// The file stands for users' stacks, so it is never edited.
func TestAbridgedStateStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/abridged-v1.json")
	stored := &structpb.Struct{}
	if err != nil || stored.UnmarshalJSON(text) != nil {
		t.Fatal("the file cannot be read: ", err)
	}
	wantSame(t, DecodeCheckpoint(stored).Inputs, objecttest.Of("ConfigMap", `metadata: {name: board}, data: {text: the whole text}`))
}
