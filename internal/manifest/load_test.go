package manifest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// inFolder makes a folder with the given files the working directory.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestGlob(t *testing.T) {
	inFolder(t, map[string]string{
		"k8s/b.yaml": "", "k8s/a.yaml": "", "copy[1].yaml": "",
		"k8s/.#a.yaml": "", "k8s/._a.yaml": "",
		"all/.DS_Store": "", "all/.a.yaml.swp": "", "all/.a.yaml.swo": "", "all/Thumbs.db": "", "all/desktop.ini": "", "all/.hidden.yaml": "",
		"all/.gitkeep": "", "all/.keep": "", "unfilled/.gitkeep": "",
	})
	if files, err := Glob([]string{"unfilled/*"}); err != nil || len(files) != 1 {
		t.Errorf("in a folder that is only kept: got %v, %v", files, err)
	}
	if files, err := Glob([]string{"all/*"}); err != nil || len(files) != 1 || filepath.Base(files[0]) != ".hidden.yaml" {
		t.Errorf("among litter: got %v, %v", files, err)
	}
	files, err := Glob([]string{"k8s/*.yaml", "copy[1].yaml", "plain.yaml", "https://127.0.0.1/a?b"})
	if got := strings.Join(files, " "); err != nil || got != "k8s/a.yaml k8s/b.yaml copy[1].yaml plain.yaml https://127.0.0.1/a?b" {
		t.Errorf("got %s, %v", got, err)
	}
	_, err = Glob([]string{"k8s/*.yaml", "k8s/*.yml"})
	wantError(t, err, `the pattern "k8s/*.yml" matches no file`)
	_, err = Glob([]string{"k8s/[a.yaml"})
	wantError(t, err, `the pattern "k8s/[a.yaml" is not valid`)
}

func TestLoadNamesEveryFileThatFails(t *testing.T) {
	inFolder(t, map[string]string{"k8s/a.yaml": "a: b: c", "huge.yaml": ""})
	if err := os.Truncate("huge.yaml", 1<<40); err != nil {
		t.Fatal(err)
	}
	_, err := Load(t.Context(), "k8s/a.yaml", "k8s", "gone.yaml", "huge.yaml")
	for _, want := range []string{"k8s/a.yaml:1: invalid YAML", "k8s: is a directory", "gone.yaml: no such file", "huge.yaml: larger than"} {
		wantError(t, err, want)
	}
}

func TestLoadFromURL(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/busy.yaml":
			if requests.Add(1) == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprint(w, configMap("a"))
		case "/page.yaml":
			fmt.Fprint(w, "<!DOCTYPE html><html></html>")
		case "/endless.yaml":
			for block := make([]byte, 1<<20); r.Context().Err() == nil; {
				_, _ = w.Write(block)
			}
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()

	files, err := Load(t.Context(), server.URL+"/busy.yaml")
	if err != nil || len(files[0].Objects) != 1 {
		t.Errorf("after one 503: got %v, %v", files, err)
	}
	for path, want := range map[string]string{
		"/gone.yaml": "the server answered 404", "/page.yaml": "is a web page", "/endless.yaml": "larger than the limit",
	} {
		_, err := Load(t.Context(), strings.Replace(server.URL, "//", "//me:hunter2@", 1)+path+"?token=hunter2")
		wantError(t, err, server.URL+path+": "+want)
	}
}
