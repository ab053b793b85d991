package chart

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fairlead-dev/fairlead/internal/manifest"
)

// wantCheapRefusal counts all that loading allocates, which bounds what it holds at once.
func wantCheapRefusal(t *testing.T, source Source, want string) {
	t.Helper()
	source.Paths = privatePaths(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := new(Loader).Load(t.Context(), source)
	runtime.ReadMemStats(&after)
	wantError(t, err, want)
	if used := (after.TotalAlloc - before.TotalAlloc) / mebibyte; used > 160 {
		t.Errorf("refusing %s took %d MiB", source, used)
	}
}

func endlessly(w http.ResponseWriter, _ *http.Request) {
	for chunk := make([]byte, mebibyte); ; {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

func TestAnEndlessDownloadIsRefusedCheaply(t *testing.T) {
	endless := serve(t, endlessly)
	wantCheapRefusal(t, Source{Chart: endless + "/web.tgz"}, "limit of 50 MiB")
	wantCheapRefusal(t, Source{Chart: "web", Repo: endless}, "limit of 200 MiB")
}

func TestAnEndlessDependencyIsRefused(t *testing.T) {
	repository := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			_, _ = w.Write([]byte("{apiVersion: v1, entries: {web: [{name: web, version: 1.0.0, urls: [web.tgz]}]}}"))
		} else {
			endlessly(w, r)
		}
	})
	_, err := new(Loader).Load(t.Context(), dependingOn(t, repository))
	wantError(t, err, "limit of 50 MiB")
}

func TestALargeLayerIsRefusedCheaply(t *testing.T) {
	p := publish(t)
	source := p.at("oci://HOST/charts/web", "", "3.0.0")
	client, err := registryClient(t.Context(), source)
	must(t, err)
	padded := append(tarball(t, map[string][]byte{"Chart.yaml": chartYAML("3.0.0")}), make([]byte, maxArchive)...)
	_, err = client.Push(padded, p.Host()+"/charts/web:3.0.0")
	must(t, err)
	wantCheapRefusal(t, source, "limit of 50 MiB")
}

func TestAChartPastALimitIsRefusedCheaply(t *testing.T) {
	with := func(name, text string) map[string][]byte {
		return map[string][]byte{"Chart.yaml": chartYAML("1.0.0"), name: []byte(text)}
	}
	// Each of these is within Helm's own limit.
	heavy := tarball(t, with("zeros", string(make([]byte, 40*mebibyte))))
	nested := with("a", "")
	for range maxSubcharts + 1 {
		nested = with("charts/a.tgz", string(tarball(t, nested)))
	}
	many := "a: [" + strings.Repeat("1,", manifest.MaxValues) + "]"
	aliased := "a: &a " + strings.Repeat("x", mebibyte) + "\nb: [" + strings.Repeat("*a,", 900) + "]"
	for name, c := range map[string]struct {
		files map[string][]byte
		want  string
	}{
		"archives in all":      {map[string][]byte{"charts/a.tgz": heavy, "charts/b.tgz": heavy, "charts/c.tgz": heavy}, "limit of 100 MiB"},
		"archives in archives": {nested, "more than 16 deep"},
		"large defaults":       {with("values.yaml", strings.Repeat("#", manifest.MaxBytes+1)), "values.yaml: it is larger than the limit of 64 MiB"},
		"many defaults":        {with("values.yaml", many), "values.yaml:1: holds more than the limit"},
		"a dependency's":       {with("charts/db/values.yaml", many), "db/values.yaml:1: holds more than the limit"},
		"aliases":              {with("Chart.lock", aliased), "Chart.lock:1: holds more than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for name, data := range c.files {
				path := filepath.Join(dir, "web", name)
				must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)))
			}
			must(t, os.WriteFile(filepath.Join(dir, "web.tgz"), tarball(t, c.files), 0o600))
			for _, source := range []string{"web", "web.tgz"} {
				wantCheapRefusal(t, Source{Chart: filepath.Join(dir, source)}, c.want)
			}
		})
	}
}
