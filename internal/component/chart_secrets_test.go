package component

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// installationOf returns a chart of one ConfigMap, given from its name on, with values that are all secret but for "open".
func installationOf(t *testing.T, template string) *installation {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "templates"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
		"templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + template,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	loaded, err := new(chart.Loader).Load(t.Context(), chart.Source{Chart: dir})
	if err != nil {
		t.Fatal(err)
	}
	return &installation{
		construction: &construction{Env: &Env{Setting: lifecycle.Setting{
			Client: cluster.Offline("default"), Memory: &run.Memory{}, Vault: &state.Vault{},
		}}},
		chart: loaded, secretValues: object.MustParsePaths("db", "users[0].token"),
		options: chart.Options{Name: "web", Namespace: "default", Values: map[string]any{
			"open":  "port 7",
			"users": []any{map[string]any{"name": "ada", "token": "t0k"}},
			"db": map[string]any{
				"mode": "tls", "name": "shop", "password": "hunter2-hunter2", "pin": int64(7), "encoded": "b3BlbiBzZXNhbWU=",
			},
		}},
	}
}

func secretFields(t *testing.T, in *installation) string {
	t.Helper()
	made, err := in.render(t.Context(), in.options, chart.Repeating(nil))
	if err != nil {
		t.Fatal(err)
	}
	in.markSecrets(t.Context(), made)
	var fields []string
	for _, p := range made.children[0].Secrets {
		fields = append(fields, p.String())
	}
	slices.Sort(fields)
	return strings.Join(slices.Compact(fields), " ")
}

func TestWhatAChartMakesOfASecretIsSecret(t *testing.T) {
	const data = "\ndata:\n  open: {{ .Values.open }}\n  "
	const hashed = "a: {{ .Values.db.password | sha256sum | quote }}"
	for name, c := range map[string]struct{ template, want string }{
		"nothing":        {"web" + data, ""},
		"a random value": {"web" + data + "a: x{{ randAlpha 9 }}", ""},
		"the time":       {"web" + data + "a: x{{ now.UnixNano }}", ""},
		"hashed":         {"web" + data + hashed, "data.a"},
		"cut":            {"web" + data + "a: {{ .Values.db.password | trunc 3 }}", "data.a"},
		"salted":         {"web" + data + `a: {{ encryptAES "key" .Values.db.password | quote }}`, "data.a"},
		"short":          {"web" + data + "a: pin {{ .Values.db.pin }}", "data.a"},
		"decoded":        {"web" + data + "a: {{ .Values.db.encoded | b64dec }}", "data.a"},
		"in a list":      {"web" + data + "{{ range .Values.users }}a: {{ .token }}\n  b: {{ .name }}{{ end }}", "data.a"},
		"as a key":       {"web" + data + "{{ .Values.db.password }}: x", "data"},
		"beside one that the chart checks": {
			"web" + data + hashed + "\n  b: {{ if ne .Values.db.mode `tls` }}{{ fail `no` }}{{ end }}{{ .Values.db.mode }}", "data.a data.b",
		},
		"beside one that names the object": {"{{ .Values.db.name }}" + data + hashed, "data.a"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := secretFields(t, installationOf(t, c.template)); got != c.want {
				t.Errorf("the secret fields are %q, want %q", got, c.want)
			}
		})
	}
}

func TestTracingIsBoundedAndLetsNoSecretThrough(t *testing.T) {
	in := installationOf(t, `web
data:
  {{- $_ := lookup "v1" "ConfigMap" "default" "counted" }}
  {{- range $key, $mode := .Values.db.modes }}{{ if ne $mode "tls" }}{{ fail "no" }}{{ end }}{{ end }}
  a: {{ .Values.db.password | sha256sum | quote }}`)
	modes, renders := map[string]any{}, 0
	for i := range 300 {
		modes[strconv.Itoa(i)] = "tls"
	}
	object.Object(in.options.Values).Set(modes, "db", "modes")
	in.options.Lookup = func(_, _, _, _ string) (map[string]any, error) { renders++; return nil, nil }
	// A render that fails is made again, for its error's sake.
	if got := secretFields(t, in); got != "data" || renders > 1+2*mostTraces {
		t.Errorf("after %d renders, the secret fields are %q", renders, got)
	}
}
