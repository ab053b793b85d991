package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/provenance"
	"helm.sh/helm/v4/pkg/registry"
	"helm.sh/helm/v4/pkg/repo/v1"

	"github.com/fairlead-dev/fairlead/internal/rig/chartserver"
)

func tarball(t testing.TB, files map[string][]byte) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	entries := tar.NewWriter(zipped)
	for name, data := range files {
		must(t, entries.WriteHeader(&tar.Header{Name: "web/" + name, Size: int64(len(data)), Mode: 0o644}))
		_, err := entries.Write(data)
		must(t, err)
	}
	must(t, errors.Join(entries.Close(), zipped.Close()))
	return archive.Bytes()
}

func chartYAML(version string) []byte {
	return []byte("{apiVersion: v2, name: web, version: " + version + "}")
}

func newKey(t *testing.T) (*openpgp.Entity, File) {
	t.Helper()
	key, err := openpgp.NewEntity("Charts", "", "charts@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	var public bytes.Buffer
	must(t, key.Serialize(&public))
	return key, File{Data: public.Bytes()}
}

// publisher has three signed versions of the chart "web" in a repository and in a registry.
type publisher struct {
	*chartserver.Server
	dir string
	// source has all that it takes to get in, and a cache of its own.
	source Source
}

func publish(t *testing.T) *publisher {
	t.Helper()
	p := &publisher{dir: t.TempDir()}
	p.Server = chartserver.Start(p.dir)
	t.Cleanup(p.Close)
	key, keyring := newKey(t)
	p.source = Source{
		Username: chartserver.Username, Password: chartserver.Password, CA: File{Data: p.CA()}, Keyring: keyring, Paths: privatePaths(t),
	}
	client, err := registryClient(t.Context(), p.source)
	must(t, err)
	for _, version := range []string{"1.0.0", "v1.1.0", "2.0.0-rc.1"} {
		name, archive := "web-"+version+".tgz", tarball(t, map[string][]byte{"Chart.yaml": chartYAML(version)})
		signature, err := (&provenance.Signatory{Entity: key}).ClearSign(archive, name, chartYAML(version))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(p.dir, name), archive, 0o600))
		must(t, os.WriteFile(filepath.Join(p.dir, name+".prov"), []byte(signature), 0o600))
		_, err = client.Push(archive, p.Host()+"/charts/web:"+strings.TrimPrefix(version, "v"),
			registry.PushOptProvData([]byte(signature)), registry.PushOptStrictMode(false))
		must(t, err)
	}
	index, err := repo.IndexDirectory(p.dir, "")
	must(t, err)
	must(t, index.WriteFile(filepath.Join(p.dir, "index.yaml"), 0o600))
	return p
}

func (p *publisher) at(chart, repository, version string) Source {
	source := p.source
	fill := strings.NewReplacer("HOST", p.Host(), "DIR", p.dir).Replace
	source.Chart, source.Repo, source.Version = fill(chart), fill(repository), version
	return source
}

func TestEveryKindOfSourceIsFoundVerifiedAndCached(t *testing.T) {
	p := publish(t)
	for name, c := range map[string]struct {
		chart, repo, version string
		devel                bool
		want                 string
		// pinned says that a later run makes no request.
		pinned bool
	}{
		"archive":              {chart: "DIR/web-1.0.0.tgz", want: "1.0.0", pinned: true},
		"URL":                  {chart: "https://HOST/web-1.0.0.tgz", want: "1.0.0", pinned: true},
		"repository, exact":    {chart: "web", repo: "https://HOST", version: "1.0.0", want: "1.0.0", pinned: true},
		"repository, no v":     {chart: "web", repo: "https://HOST/", version: " 1.1.0", want: "v1.1.0", pinned: true},
		"repository, latest":   {chart: "web", repo: "https://HOST", want: "v1.1.0"},
		"repository, 1.0":      {chart: "web", repo: "https://HOST", version: "1.0", want: "1.0.0"},
		"repository, devel":    {chart: "web", repo: "https://HOST", devel: true, want: "2.0.0-rc.1"},
		"added repository":     {chart: "shop/web", version: "1.0.0", want: "1.0.0", pinned: true},
		"added, named apart":   {chart: "web", repo: "shop", version: "^1", want: "v1.1.0"},
		"registry, exact":      {chart: "oci://HOST/charts/web", version: "1.1.0", want: "v1.1.0", pinned: true},
		"registry, tag":        {chart: "oci://HOST/charts/web:1.0.0", want: "1.0.0", pinned: true},
		"registry, constraint": {chart: "oci://HOST/charts/web", version: "~1.0", want: "1.0.0"},
		"registry as repo":     {chart: "web", repo: "oci://HOST/charts", want: "v1.1.0"},
	} {
		t.Run(name, func(t *testing.T) {
			source := p.at(c.chart, c.repo, c.version)
			source.Devel, source.Verify, source.Paths = c.devel, true, privatePaths(t)
			if strings.HasPrefix(name, "added") {
				added := repo.NewFile()
				added.Add(&repo.Entry{Name: "shop", URL: p.URL, Username: source.Username, Password: source.Password})
				must(t, added.WriteFile(source.Paths.RepositoryConfig, 0o600))
				source.Username, source.Password = "", ""
			}
			loader := new(Loader)
			for range 2 {
				p.Requests()
				ch, err := loader.Load(t.Context(), source)
				must(t, err)
				if ch.Version() != c.want {
					t.Fatalf("got version %s, want %s", ch.Version(), c.want)
				}
				loader = new(Loader)
			}
			if n := p.Requests(); (n == 0) != c.pinned {
				t.Errorf("the second run made %d requests", n)
			}
			source.Version = c.want // as a Release pins it
			_, err := loader.Load(t.Context(), source)
			if n := p.Requests(); err != nil || n > 0 {
				t.Errorf("with the version pinned: %d requests, error %v", n, err)
			}
		})
	}
}

func TestTagsAreListedOnceInARun(t *testing.T) {
	p, loader := publish(t), new(Loader)
	for range 2 {
		p.Requests()
		_, err := loader.Load(t.Context(), p.at("oci://HOST/charts/web", "", "^1"))
		must(t, err)
	}
	if n := p.Requests(); n > 0 {
		t.Errorf("the second load made %d requests", n)
	}
}

func TestFailuresToFetchSayWhatToDo(t *testing.T) {
	p := publish(t)
	_, stranger := newKey(t)
	must(t, os.WriteFile(filepath.Join(p.dir, "page.tgz"), []byte("<html>please log in</html>"), 0o600))
	for name, c := range map[string]struct {
		source Source
		change func(*Source)
		want   string
	}{
		"wrong password":     {p.at("web", "https://HOST", ""), func(s *Source) { s.Password = "x" }, "401 Unauthorized; check the username"},
		"registry, password": {p.at("oci://HOST/charts/web", "", "1.0.0"), func(s *Source) { s.Password = "x" }, "check the username"},
		"unknown authority":  {p.at("web", "https://HOST", ""), func(s *Source) { s.CA = File{} }, "as caFile"},
		"another signer":     {p.at("web", "https://HOST", ""), func(s *Source) { s.Verify, s.Keyring = true, stranger }, "does not pass verification"},
		"no such version":    {source: p.at("web", "https://HOST", "3.0.0"), want: `no version matches "3.0.0"; the newest is 2.0.0-rc.1`},
		"no such chart":      {source: p.at("wev", "https://HOST", ""), want: "no chart of that name"},
		"no such repository": {source: p.at("shop/web", "", ""), want: `no repository named "shop"`},
		"no such folder":     {source: p.at("./web", "", ""), want: "no such file or folder"},
		"not an archive":     {source: p.at("https://HOST/page.tgz", "", ""), want: "not a chart archive"},
		"token in the URL":   {source: p.at("https://me:hunter2@HOST/x.tgz?token=hunter2", "", ""), want: "404"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.source.Paths = privatePaths(t); c.change != nil {
				c.change(&c.source)
			}
			_, err := new(Loader).Load(t.Context(), c.source)
			if wantError(t, err, c.want); strings.Contains(fmt.Sprint(err), "hunter2") {
				t.Errorf("the error shows a credential: %v", err)
			}
		})
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestPasswordStaysWithTheRepositoryAndPassingFaultsAreRetried(t *testing.T) {
	var tries atomic.Int32
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the password went to another host")
		}
		if tries.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write(tarball(t, map[string][]byte{"Chart.yaml": chartYAML("1.0.0")}))
	})
	repository := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "{apiVersion: v1, entries: {web: [{name: web, version: 1.0.0, urls: ['%s/web.tgz']}]}}", elsewhere)
	})
	_, err := new(Loader).Load(t.Context(), Source{Chart: "web", Repo: repository, Username: "a", Password: "b", Paths: privatePaths(t)})
	must(t, err)
}

// breaking serves what the publisher does, but cuts an answer to a GET short whenever it is told to.
func (p *publisher) breaking(t *testing.T, cut func(path string) bool) string {
	transport, err := origin{Source: p.source}.transport()
	must(t, err)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		request, _ := http.NewRequestWithContext(r.Context(), r.Method, p.URL+r.URL.RequestURI(), nil)
		request.SetBasicAuth(p.source.Username, p.source.Password)
		response, err := transport.RoundTrip(request)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		if r.Method == http.MethodGet && cut(r.URL.Path) {
			_, _ = w.Write(body[:len(body)/2])
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
		_, _ = w.Write(body)
	})
}

func TestADownloadThatBreaksIsBegunAgain(t *testing.T) {
	p := publish(t)
	var seen sync.Map
	once := p.breaking(t, func(path string) bool { _, again := seen.LoadOrStore(path, true); return !again })
	for _, source := range []Source{
		{Chart: "web", Repo: once},
		{Chart: strings.Replace(once, "http", "oci", 1) + "/charts/web", PlainHTTP: true},
	} {
		source.Version, source.Paths = "1.0.0", privatePaths(t)
		_, err := new(Loader).Load(t.Context(), source)
		must(t, err)
	}
	seen.Clear()
	_, err := new(Loader).Load(t.Context(), dependingOn(t, once))
	must(t, err)
}

func TestADependencyComesWithItsRepositorysSettings(t *testing.T) {
	p := publish(t)
	authority := filepath.Join(p.dir, "ca.pem")
	must(t, os.WriteFile(authority, p.CA(), 0o600))
	plain := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != chartserver.Username || password != chartserver.Password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(p.dir)).ServeHTTP(w, r)
	})
	for _, entry := range []repo.Entry{{URL: plain}, {URL: p.URL, CAFile: authority}} {
		entry.Name, entry.Username, entry.Password = "shop", chartserver.Username, chartserver.Password
		source := dependingOn(t, entry.URL)
		must(t, (&repo.File{Repositories: []*repo.Entry{&entry}}).WriteFile(source.Paths.RepositoryConfig, 0o600))
		_, err := new(Loader).Load(t.Context(), source)
		must(t, err)
	}
	_, err := new(Loader).Load(t.Context(), dependingOn(t, p.URL))
	wantError(t, err, "cannot fetch its dependencies web", "unknown authority")
	_, err = new(Loader).Load(t.Context(), dependingOn(t, plain))
	wantError(t, err, "index.yaml: the server answered 401")
}

func TestDependencyUpdateRenewsWhatIsStaleAndNothingElse(t *testing.T) {
	var requests atomic.Int32
	files := http.FileServer(http.Dir(publish(t).dir))
	repository := serve(t, func(w http.ResponseWriter, r *http.Request) { requests.Add(1); files.ServeHTTP(w, r) })
	root := t.TempDir()
	write := func(name, text string) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	write("lib/Chart.yaml", "apiVersion: v2\nname: lib # ours\nversion: 0.1.0\n")
	write("lib/values.yaml", "a: null # none\n")
	write("lib/.helmignore", "*.bak\n")
	write("lib/notes.bak", "")
	source := Source{Chart: filepath.Join(root, "shop"), DependencyUpdate: true, Paths: privatePaths(t)}
	for i, step := range []struct {
		version, template, want string
		fetches                 bool
	}{
		{"1.0.0", "first", "1.0.0 first", true},
		{"^1", "first", "1.0.0 first", false},
		{"1.1.0", "first", "v1.1.0 first", true},
		{"1.1.0", "second", "v1.1.0 second", true},
		{"1.1.0", "second", "v1.1.0 second", false},
	} {
		write("lib/templates/a.yaml", step.template)
		write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: lib, version: 0.1.0, repository: 'file://../lib'}, "+
			"{name: web, version: '"+step.version+"', repository: '"+repository+"'}]}")
		requests.Store(0)
		c, err := new(Loader).Load(t.Context(), source)
		must(t, err)
		held := map[string]*helmchart.Chart{}
		for _, dependency := range c.helm.Dependencies() {
			held[dependency.Name()] = dependency
		}
		if got := held["web"].Metadata.Version + " " + string(held["lib"].Templates[0].Data); got != step.want || requests.Load() > 0 != step.fetches {
			t.Errorf("step %d: got %q after %d requests", i, got, requests.Load())
		}
	}
	must(t, os.RemoveAll(filepath.Join(root, "lib")))
	_, err := new(Loader).Load(t.Context(), source)
	must(t, err)
}

// dependingOn returns a folder that lacks the chart "web" of a repository.
func dependingOn(t *testing.T, repository string) Source {
	dir := t.TempDir()
	text := "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: web, version: 1.0.0, repository: '" + repository + "'}]}"
	must(t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte(text), 0o600))
	return Source{Chart: dir, DependencyUpdate: true, Paths: privatePaths(t)}
}

func TestClientCertificateIsPresented(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(tarball(t, map[string][]byte{"Chart.yaml": chartYAML("1.0.0")}))
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	cert := File{Path: filepath.Join(t.TempDir(), "cert.pem")}
	must(t, os.WriteFile(cert.Path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	_, err = new(Loader).Load(t.Context(), Source{
		Chart: server.URL + "/web.tgz", CA: cert, Cert: cert, Paths: privatePaths(t),
		Key: File{Data: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})},
	})
	must(t, err)
}

func TestURLWithoutAVersionIsFetchedEachRun(t *testing.T) {
	var runs atomic.Int32
	source := Source{Paths: privatePaths(t), Chart: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(tarball(t, map[string][]byte{"Chart.yaml": chartYAML(fmt.Sprintf("%d.0.0", runs.Add(1)))}))
	}) + "/latest.tgz"}
	for _, want := range []string{"1.0.0", "2.0.0"} {
		loader := new(Loader)
		for range 2 { // what a run checks is what it installs
			ch, err := loader.Load(t.Context(), source)
			if must(t, err); ch.Version() != want {
				t.Errorf("got version %s, want %s", ch.Version(), want)
			}
		}
	}
}

func TestDamagedCacheIsFetchedAgain(t *testing.T) {
	source := publish(t).at("web", "https://HOST", "1.0.0")
	for range 2 {
		_, err := new(Loader).Load(t.Context(), source)
		must(t, err)
		must(t, os.Truncate(cachePath(source, "1.0.0"), 100))
	}
}

func TestCancellingEndsADownload(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stalled := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	source := Source{Chart: strings.Replace(stalled, "http", "oci", 1) + "/web", Version: "1.0.0", PlainHTTP: true, Paths: privatePaths(t)}
	if _, err := new(Loader).Load(ctx, source); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
