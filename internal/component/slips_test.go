package component

import (
	"testing"

	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

type silent struct{ lifecycle.Reporter }

func (silent) Warn(string) {}

func TestWhichDeletesASlipRefuses(t *testing.T) {
	const (
		stack     = "urn:pulumi:dev::app::"
		child     = "$kubernetes:core/v1:ConfigMap::web"
		ofFile    = stack + "kubernetes:yaml:ConfigGroup$kubernetes:yaml:ConfigFile" + child
		ofOverlay = stack + "my:app:Site$kubernetes:kustomize:Directory" + child
	)
	web := object.Ref{GVK: object.ConfigMap, Namespace: "shop", Name: "web"}
	blankResource := func(e *Env) { e.suspect(blankFiles([]string{"a.yaml"}, sdkKustomize...)) }
	for name, c := range map[string]struct {
		text, urn, suffix string
		also              func(*Env)
		refused           bool
	}{
		"empty":                  {text: "", urn: ofFile, refused: true},
		"saved empty on Windows": {text: "\uFEFF\r\n", urn: ofFile, refused: true},
		"failed loop":            {text: "---\n---\n", urn: ofFile, refused: true},
		"failed yq":              {text: "null\n", urn: ofFile, refused: true},
		"failed download":        {text: "404: Not Found", urn: ofFile, refused: true},
		"failed kubectl":         {text: "Error from server (NotFound): configmaps \"web\" not found\n", urn: ofFile, refused: true},
		"lost apiVersion":        {text: "{kind: ConfigMap, metadata: {name: web}}", urn: ofFile, refused: true},
		"lost kind":              {text: "{apiVersion: v1, metadata: {name: web}}", urn: ofFile, refused: true},
		"empty resource":         {text: "#", also: blankResource, urn: ofOverlay, refused: true},

		"comment":               {text: "# none", urn: ofFile},
		"no manifest":           {text: "name: app\nruntime: nodejs\n", urn: ofFile},
		"another kind disabled": {text: "{kind: Service, metadata: {name: web}}", urn: ofFile},
		"another name disabled": {text: "{kind: ConfigMap, metadata: {name: db}}", urn: ofFile},
		"no child":              {urn: stack + child[1:]},
		"another's child":       {urn: ofOverlay},
		"generated":             {also: blankResource, urn: ofOverlay, suffix: "-5g4bh88kt7"},
		"replaced":              {urn: ofFile, also: func(e *Env) { e.Memory.Resources.Set(ofFile, run.Resource{Checked: true}) }},
		"moved":                 {urn: ofFile, also: func(e *Env) { e.Memory.Holders.Set(web.Key(), ofOverlay) }},
		"allowed":               {urn: ofFile, also: func(e *Env) { e.Config.AllowDataLoss = settings.Allowance{"shop/web"} }},
		"destroyed":             {urn: ofFile, also: func(e *Env) { e.Command = func() run.Command { return run.Command{Destroy: true} } }},
	} {
		e := &Env{
			Setting:  lifecycle.Setting{Memory: &run.Memory{}, Command: func() run.Command { return run.Command{} }},
			Reporter: func(string) lifecycle.Reporter { return silent{} },
		}
		if _, err := e.decodeYAML(t.Context(), object.Object{"text": c.text}); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if c.also != nil {
			c.also(e)
		}
		ref := web
		ref.Name += c.suffix
		if err := e.VetDelete(c.urn, ref); (err != nil) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
