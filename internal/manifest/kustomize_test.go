package manifest

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

var overlay = map[string]string{
	"base/kustomization.yaml": "resources: [app.yaml]\n",
	"base/app.yaml":           configMap("a") + "data:\n  city: Zürich\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n",
	"prod/kustomization.yaml": "namePrefix: prod-\nresources:\n- ../base\npatches:\n- path: patch.yaml\n  target: {name: a}\n" +
		"configMapGenerator:\n- name: env\n  envs: [app.env]\n",
	"prod/patch.yaml": "- {op: add, path: /data/size, value: groß}\n",
	"prod/app.env":    "MODE=über\nLEVEL=2\n",
}

func mustBuild(t *testing.T, directory string, options KustomizeOptions) []Document {
	t.Helper()
	made, err := Kustomize(t.Context(), directory, options)
	if err != nil {
		t.Fatal(err)
	}
	return made.Objects
}

func TestKustomizationsAsPeopleSaveThem(t *testing.T) {
	inFolder(t, overlay)
	want := Objects(mustBuild(t, "prod", KustomizeOptions{}))
	if len(want) != 3 || want[0].Name() != "prod-a" || want[0].Str("data", "size") != "groß" || want[2].Str("data", "MODE") != "über" {
		t.Fatalf("got %v", want)
	}
	for name, save := range savedAs {
		files := map[string]string{}
		for path, text := range overlay {
			files[path] = save(text)
		}
		inFolder(t, files)
		if diff := cmp.Diff(want, Objects(mustBuild(t, "prod", KustomizeOptions{}))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestGeneratorsGetTheBytesOfTheirFiles(t *testing.T) {
	const template = "\uFEFFa: {{ b }}\r\n"
	inFolder(t, map[string]string{
		"kustomization.yaml": "configMapGenerator:\n- {name: a, files: [t=kustomization.yml.d/kustomization.yaml, logo.bin]}\n",
		"logo.bin":           "\xff\xfe\x00\x01",

		"kustomization.yml.d/kustomization.yaml": template,
	})
	got := mustBuild(t, ".", KustomizeOptions{})[0].Object
	if got.Str("data", "t") != template || got.Str("binaryData", "logo.bin") != "//4AAQ==" {
		t.Errorf("got %v", got)
	}
}

func TestKustomizeErrorsNameTheFile(t *testing.T) {
	for name, c := range map[string]struct{ file, text, want string }{
		"lost separator":   {"base/app.yaml", configMap("a") + configMap("b"), `app.yaml:5: "apiVersion" was already given`},
		"syntax":           {"prod/patch.yaml", "- a\n- b: c: d\n", "patch.yaml:2: invalid YAML"},
		"code page":        {"prod/app.env", "A=b\nB=\xfc\n", "app.env:2: byte 0xFC is not UTF-8"},
		"aliases":          {"base/app.yaml", aliasBomb(), "app.yaml:1: aliases make up"},
		"inline aliases":   {"base/kustomization.yaml", "resources: [app.yaml]\npatches:\n- patch: " + strconv.Quote(configMap("a")+aliasBomb()), "kustomization.yaml: in an inline patch or plugin: aliases make up"},
		"comma":            {"base/app.yaml", configMap("a,b"), "has a comma in it"},
		"repeated sources": {"base/kustomization.yaml", "resources: [app.yaml]\nresources: []\n", `kustomization.yaml:2: "resources" was already given`},
		"unknown field":    {"base/kustomization.yaml", "resource: [app.yaml]\n", `kustomization.yaml: invalid Kustomization: json: unknown field "resource"`},
		"missing file":     {"base/kustomization.yaml", "resources: [gone.yaml]\n", "gone.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			files := maps.Clone(overlay)
			files[c.file] = c.text
			inFolder(t, files)
			_, err := Kustomize(t.Context(), "prod", KustomizeOptions{})
			wantError(t, err, c.want)
		})
	}
	_, err := Kustomize(t.Context(), "gone", KustomizeOptions{})
	wantError(t, err, "kustomization gone: no such directory")
}

func TestTheLimitOfOneDocumentIsNotThatOfAKustomization(t *testing.T) {
	data := "data: {a: '" + strings.Repeat(",", MaxValues*6/10) + "'}\n"
	inFolder(t, map[string]string{"kustomization.yaml": "resources: [a.yaml, b.yaml]\n", "a.yaml": configMap("a") + data, "b.yaml": configMap("b") + data})
	if docs := mustBuild(t, ".", KustomizeOptions{}); len(docs) != 2 {
		t.Errorf("got %d objects", len(docs))
	}
}

func TestKustomizeOptions(t *testing.T) {
	files := maps.Clone(overlay)
	files["other/kustomization.yaml"] = "resources: [../base/app.yaml]\n"
	inFolder(t, files)
	_, err := Kustomize(t.Context(), "other", KustomizeOptions{})
	wantError(t, err, "is not in or below")
	if docs := mustBuild(t, "other", KustomizeOptions{Unrestricted: true}); docs[0].Object.Kind() != "ConfigMap" {
		t.Errorf("reordered: %s", summary(docs))
	}
	if docs := mustBuild(t, "base", KustomizeOptions{LegacyOrder: true}); docs[0].Object.Kind() != "Namespace" {
		t.Errorf("not reordered: %s", summary(docs))
	}
}

func TestKustomizeClonesARepository(t *testing.T) {
	inFolder(t, overlay)
	for _, args := range [][]string{{"init", "-b", "v1"}, {"add", "."}, {"-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a"}} {
		if out, err := exec.Command("git", args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	repository, _ := os.Getwd()
	if docs := mustBuild(t, "file://"+repository+"//prod?ref=v1", KustomizeOptions{}); len(docs) != 3 {
		t.Errorf("got %s", summary(docs))
	}
	for address, want := range map[string]string{
		"https://example.com/org/repo/tree/v1/k8s/prod": "https://example.com/org/repo//k8s/prod?ref=v1",
		"https://example.com/org/sub/repo/-/tree/main":  "https://example.com/org/sub/repo//?ref=main",
		"https://example.com/org/repo//tree/a?ref=v1":   "https://example.com/org/repo//tree/a?ref=v1",
		"git@example.com:org/repo":                      "git@example.com:org/repo",
	} {
		if got, err := kustomizeTarget(address); got != want {
			t.Errorf("%s gives %s, %v", address, got, err)
		}
	}
}

// FuzzKustomization covers what we read of a kustomization before Kustomize does. It builds nothing, since a
// kustomization can name programs and addresses.
func FuzzKustomization(f *testing.F) {
	for _, text := range overlay {
		f.Add([]byte(text))
	}
	f.Add([]byte("patches: [{patch: 'a: &a [*a]'}]\nsecretGenerator: [{files: [=, a=b=c]}]\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const path = "kustomization.yaml"
		text, err := newKustomizeFiles().prepare(path, data)
		if err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Fatalf("the error names no file: %v", err)
		}
		if err == nil && (!utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00")) {
			t.Fatalf("Kustomize is given %q", text)
		}
	})
}

func TestKustomizeErrorsHaveNoCredentials(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	t.Setenv("GIT_TERMINAL_PROMPT", "0")
	address := strings.Replace(server.URL, "//", "//me:hunter2@hunter3@", 1)
	inFolder(t, map[string]string{"app/kustomization.yaml": "resources: ['" + server.URL + "/org/repo/app.yaml?token=hunter2']\n"})
	for _, directory := range []string{address + "/org/repo.git", "git::" + address + "/org/repo.git?ref=main", "app"} {
		_, err := Kustomize(t.Context(), directory, KustomizeOptions{})
		if err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), server.URL+"/org/repo") {
			t.Errorf("got %v", err)
		}
	}
}
