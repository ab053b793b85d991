package chart

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// drawing is a chart whose one ConfigMap has the given lines as its data.
func drawing(lines ...string) string {
	return webChart + "-- templates/a.yaml --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  " +
		strings.Join(lines, "\n  ") + "\n"
}

func renderSteady(t *testing.T, files string, options Options, earlier Draws) (map[string]string, Draws) {
	t.Helper()
	rendered, draws, err := load(t, files).RenderSteady(t.Context(), options, Repeating(earlier))
	must(t, err)
	data := map[string]string{}
	for _, document := range rendered.Documents {
		for key, text := range document.Object.StringMap("data") {
			data[key] = text
		}
	}
	return data, draws
}

func TestEveryUnsteadyFunctionRepeats(t *testing.T) {
	lines := []string{`{{- $key := genPrivateKey "ecdsa" }}{{ $ca := genCAWithKey "ca" 30 $key }}`}
	for i, call := range []string{
		"randAlphaNum 9", "randAlpha 9", "randAscii 9", "randNumeric 9", "randBytes 9", "uuidv4", "randInt 0 1000000",
		`shuffle "abcdefghij"`, `htpasswd "a" "b"`, `encryptAES "a" "b"`, "now.UnixNano", "$key", "$ca.Cert",
		`(genSignedCertWithKey "a" nil (list "a") 30 $ca $key).Cert`, `tpl "{{ uuidv4 }}" .`, `include "helper" .`,
		`keys (dict "a" 1 "b" 2 "c" 3 "d" 4 "e" 5 "f" 6)`,
	} {
		lines = append(lines, fmt.Sprintf("k%d: {{ %s | toString | toJson }}", i, call))
	}
	files := drawing(lines...) + "-- templates/_h.tpl --\n{{ define \"helper\" }}{{ range until 2 }}{{ uuidv4 }} {{ end }}{{ end }}"
	first, draws := renderSteady(t, files, Options{}, nil)
	second, again := renderSteady(t, files, Options{}, draws)
	if diff := cmp.Diff(first, second) + cmp.Diff(draws, again); diff != "" {
		t.Error(diff)
	}
	if ids := strings.Fields(first["k15"]); ids[0] == ids[1] {
		t.Errorf("two draws gave the same: %v", ids)
	}
	if fresh, _ := renderSteady(t, files, Options{}, nil); fresh["k0"] == first["k0"] {
		t.Error("another stack gets the same password")
	}
}

func TestDrawsNeverMaskAChange(t *testing.T) {
	lines := []string{
		`mixed: "port={{ .Values.port }} key={{ randAlphaNum 12 }}"`,
		`sized: {{ randAlpha (int .Values.size) | quote }}`,
		`chosen: {{ .Values.password | default (randAlphaNum 12) | quote }}`,
		`time: {{ now.UnixNano | quote }}`,
	}
	before, draws := renderSteady(t, drawing(lines...), Options{Values: values(t, "{port: 80, size: 8}")}, nil)
	edited := drawing(append([]string{"added: {{ randAlphaNum 12 | quote }}"}, lines...)...)
	after, _ := renderSteady(t, edited, Options{Values: values(t, "{port: 81, size: 9, password: mine}")}, draws)
	if after["mixed"] != strings.Replace(before["mixed"], "=80", "=81", 1) || len(after["sized"]) != 9 ||
		after["chosen"] != "mine" || after["time"] == before["time"] || strings.Contains(after["mixed"], after["added"]) {
		t.Errorf("%v became %v", before, after)
	}
}

func TestAChartThatLooksUpItsPassword(t *testing.T) {
	files := drawing(`kept: {{ include "password" "kept" }}`, `plain: {{ include "password" "plain" }}`) +
		"-- templates/_h.tpl --\n" + `{{ define "password" }}{{ with dig "data" . "" (lookup "v1" "Secret" "a" "a") }}{{ . }}` +
		`{{ else }}x{{ randAlphaNum 12 }}{{ end }}{{ end }}` + "\n" +
		"-- templates/sum.yaml --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: sum}\n" +
		`data: {sum: {{ include (print .Template.BasePath "/a.yaml") . | sha256sum | quote }}}`
	first, draws := renderSteady(t, files, Options{}, nil)
	lookup := func(_, _, _, _ string) (map[string]any, error) {
		return map[string]any{"data": map[string]any{"kept": first["kept"]}}, nil
	}
	for range 2 {
		var next map[string]string
		if next, draws = renderSteady(t, files, Options{Lookup: lookup}, draws); !cmp.Equal(first, next) {
			t.Fatal(cmp.Diff(first, next))
		}
	}
}

func TestADrawInALoopNeverPassesToTheNextInLine(t *testing.T) {
	files := drawing(`own: {{ randAlpha 12 }}`, `{{- range .Values.users }}`, `{{ . }}: {{ randAlpha 12 }}`, `{{- end }}`)
	before, draws := renderSteady(t, files, Options{Values: values(t, "users: [alice, bob]")}, nil)
	for _, users := range []string{"users: [bob]", "users: [ada, alice, bob]"} {
		options := Options{Values: values(t, users)}
		after, next := renderSteady(t, files, options, draws)
		if after["bob"] == before["alice"] || after["ada"] == before["alice"] || after["own"] != before["own"] {
			t.Errorf("%v became %v", before, after)
		}
		if again, _ := renderSteady(t, files, options, next); !cmp.Equal(after, again) {
			t.Error(cmp.Diff(after, again))
		}
	}
}

func TestAVariantRepeatsTheTimeAndALoopsDraws(t *testing.T) {
	files := drawing(`time: {{ now.UnixNano | quote }}`, `{{- range .Values.users }}`, `{{ . }}: {{ randAlpha 12 }}`, `{{- end }}`)
	options := Options{Values: values(t, "users: [alice, bob]")}
	before, draws := renderSteady(t, files, options, nil)
	variant, _, err := load(t, files).RenderSteady(t.Context(), Options{Values: values(t, "users: [alice]")}, Varying(options, draws))
	must(t, err)
	if delete(before, "bob"); !cmp.Equal(before, variant.Documents[0].Object.StringMap("data")) {
		t.Errorf("%v became %v", before, variant.Manifest)
	}
}

func TestEachUseOfADependencyDrawsItsOwn(t *testing.T) {
	data, _ := renderSteady(t, webChart+"dependencies:\n- {name: db, version: 1.0.0, alias: one}\n- {name: db, version: 1.0.0, alias: two}\n"+
		"-- charts/db/Chart.yaml --\napiVersion: v2\nname: db\nversion: 1.0.0\n-- charts/db/templates/a.yaml --\n"+
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Chart.Name }}}\ndata:\n  {{ .Chart.Name }}: {{ uuidv4 }}\n", Options{}, nil)
	if len(data) != 2 || data["one"] == data["two"] {
		t.Errorf("got %v", data)
	}
}

func TestACertificateIsRenewedBeforeItEnds(t *testing.T) {
	files := drawing(`cert: {{ (genSelfSignedCertWithKey "a" nil nil 90 (genPrivateKey "ecdsa")).Cert | b64enc }}`)
	synctest.Test(t, func(t *testing.T) {
		first, draws := renderSteady(t, files, Options{}, nil)
		for _, renewed := range []bool{false, true} {
			time.Sleep(35 * 24 * time.Hour)
			if later, _ := renderSteady(t, files, Options{}, draws); (later["cert"] != first["cert"]) != renewed {
				t.Errorf("on %v, renewed is not %v", time.Now(), renewed)
			}
		}
	})
}

func TestAlikeTellsADrawFromAChange(t *testing.T) {
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for before, want := range map[string]bool{
		"a=Zx91Qw port=80 b=Pl0k\nmode=x": true,
		"a=Zx91Qw port=81 b=Pl0k\nmode=x": false,
		"a=Zx91Qw port=80 b=Pl0k\nmode=y": false,
		"a=Zx91Q port=80 b=Pl0k\nmode=x":  false,
		"a=Zx91Qw port=80 b=Pl0k":         false,
	} {
		first, second := "a=aB3dE5 port=80 b=q1w2\nmode=x", "a=aK8sT5 port=80 b=z9x8\nmode=x"
		if Alike(before, first, second) != want || Alike(encoded(before), encoded(first), encoded(second)) != want {
			t.Errorf("%q: want %v", before, want)
		}
	}
	certificate := func(host string) string {
		data, _ := renderSteady(t, drawing(`c: {{ (genSelfSignedCertWithKey "a" nil (list "`+host+`") 9 (genPrivateKey "ecdsa")).Cert | b64enc }}`), Options{}, nil)
		return data["c"]
	}
	if !Alike(certificate("a"), certificate("a"), certificate("a")) || Alike(certificate("b"), certificate("a"), certificate("a")) {
		t.Error("certificates are not told apart by their hosts")
	}
}

func TestLostDrawsAreRecoveredFromWhatTheyMade(t *testing.T) {
	files := drawing(`a: {{ randAlphaNum 16 | b64enc | b64enc }}`, `b: "key={{ uuidv4 }};"`)
	before, _ := renderSteady(t, files, Options{}, nil)
	now, draws := renderSteady(t, files, Options{}, nil)
	after, _ := renderSteady(t, files, Options{}, draws.Recover([][2]string{{now["a"], before["a"]}, {now["b"], before["b"]}}))
	if diff := cmp.Diff(before, after); diff != "" {
		t.Error(diff)
	}
}

func FuzzRenameCalls(f *testing.F) {
	f.Add(`{{ define "a" }}{{ now.Unix }}{{ end }}now {{ if (uuidv4) }}{{ template "a" randAlpha 3 }}{{ else }}"now"{{ end }}`)
	f.Fuzz(func(t *testing.T, source string) {
		sites := map[string]site{}
		if renamed := renameCalls("a", source, sites); len(unsteadyCalls(renamed)) > 0 || len(sites) != len(unsteadyCalls(source)) {
			t.Errorf("%q became %q", source, renamed)
		}
	})
}
