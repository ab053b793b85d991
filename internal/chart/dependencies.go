package chart

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/downloader"
	"helm.sh/helm/v4/pkg/getter"
	"helm.sh/helm/v4/pkg/repo/v1"

	"github.com/fairlead-dev/fairlead/internal/download"
	"github.com/fairlead-dev/fairlead/internal/redact"
)

// missingDependencies lists what Chart.yaml asks for and charts/ does not hold.
func missingDependencies(ch *helmchart.Chart) string {
	var missing []string
	for _, wanted := range ch.Metadata.Dependencies {
		if !slices.ContainsFunc(ch.Dependencies(), func(held *helmchart.Chart) bool { return held.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	return strings.Join(missing, ", ")
}

// staleDependencies lists what charts/ holds, but not as Chart.yaml in dir asks for it: in another version, or as a
// copy of a folder that has been edited since.
func staleDependencies(dir string, ch *helmchart.Chart) string {
	var stale []string
	for _, wanted := range ch.Metadata.Dependencies {
		suits := func(held *helmchart.Chart) bool {
			return held.Name() == wanted.Name && chartutil.IsCompatibleRange(wanted.Version, held.Metadata.Version)
		}
		if folder, local := strings.CutPrefix(wanted.Repository, "file://"); local {
			if !filepath.IsAbs(folder) {
				folder = filepath.Join(dir, folder)
			}
			if !holdsChart(folder) { // the chart has been shipped without it
				continue
			}
			original, err := readFolder(folder)
			suits = func(held *helmchart.Chart) bool { return err == nil && bytes.Equal(digest(held), digest(original)) }
		} else if wanted.Repository == "" || wanted.Version == "" {
			continue
		}
		if !slices.ContainsFunc(ch.Dependencies(), suits) {
			stale = append(stale, wanted.Name)
		}
	}
	return strings.Join(stale, ", ")
}

func fetchDependencies(ctx context.Context, source Source) error {
	// The source's credentials are not for whichever hosts the dependencies name.
	registry, err := registryClient(ctx, Source{PlainHTTP: source.PlainHTTP, CA: source.CA, Paths: source.Paths})
	if err != nil {
		return err
	}
	transport := &dependencyTransport{ctx: ctx}
	getters, err := transport.getters(source.Paths)
	if err != nil {
		return err
	}
	env := source.Paths.settings()
	manager := downloader.Manager{
		Out:              io.Discard,
		ChartPath:        source.Chart,
		Getters:          getters,
		RegistryClient:   registry,
		RepositoryConfig: env.RepositoryConfig,
		RepositoryCache:  env.RepositoryCache,
		ContentCache:     env.ContentCache,
	}
	fetch := manager.Build
	if source.DependencyUpdate {
		fetch = manager.Update
	}
	if err := fetch(); err != nil {
		return errors.Join(append(transport.indexFaults, err)...)
	}
	return nil
}

// dependencyTransport gives Helm's downloads the retries and limits of ours.
type dependencyTransport struct {
	ctx context.Context

	mu sync.Mutex // guards the one below
	// indexFaults say why an index could not be had. Helm goes on without it, and then only misses it in its cache.
	indexFaults []error
}

// getters returns Helm's getters, with the transport under the one for HTTP. Helm does not say which repository a
// request is for, so they stay as they are if any added repository has TLS settings of its own.
func (d *dependencyTransport) getters(paths Paths) (getter.Providers, error) {
	all := getter.All(paths.settings())
	added, err := addedRepositories(paths)
	if err != nil || slices.ContainsFunc(added.Repositories, func(e *repo.Entry) bool {
		return e.CAFile != "" || e.CertFile != "" || e.InsecureSkipTLSVerify
	}) {
		return all, err
	}
	// Helm takes nothing but an *http.Transport, so this one only passes requests on.
	front := &http.Transport{TLSNextProto: map[string]func(string, *tls.Conn) http.RoundTripper{}}
	ours := getter.Provider{Schemes: []string{"http", "https"}, New: func(options ...getter.Option) (getter.Getter, error) {
		return getter.NewHTTPGetter(append(options, getter.WithTransport(front))...)
	}}
	for _, scheme := range ours.Schemes {
		front.RegisterProtocol(scheme, d)
	}
	return append(getter.Providers{ours}, all...), nil
}

func (d *dependencyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	first := request
	for first.Response != nil { // a redirect may lead to any name
		first = first.Response.Request
	}
	if path.Base(first.URL.Path) != "index.yaml" {
		return d.send(request, maxArchive)
	}
	response, err := d.send(request, maxIndex)
	fault := err
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		fault = download.Refusal(response.StatusCode)
	}
	if fault != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.indexFaults = append(d.indexFaults, fmt.Errorf("downloading %s: %w", redact.Address(first.URL.String()), fault))
	}
	return response, err
}

func (d *dependencyTransport) send(request *http.Request, limit int64) (*http.Response, error) {
	transport, err := origin{}.transport()
	if err != nil {
		return nil, err
	}
	return whole{d.ctx, limit, transport}.RoundTrip(request)
}
