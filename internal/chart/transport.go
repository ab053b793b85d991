package chart

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"

	"helm.sh/helm/v4/pkg/getter"
	"helm.sh/helm/v4/pkg/repo/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/fairlead-dev/fairlead/internal/download"
	"github.com/fairlead-dev/fairlead/internal/redact"
)

// origin is a place to download from. The source's password goes only to the host of url.
type origin struct {
	Source
	url string
	// These two can only be asked for with `helm repo add`.
	insecure, passCredentials bool
}

// originOf fills in from an added repository what the source leaves out.
func originOf(source Source, entry *repo.Entry) origin {
	if source.Username == "" && source.Password == "" {
		source.Username, source.Password = entry.Username, entry.Password
	}
	if !source.CA.given() {
		source.CA.Path = entry.CAFile
	}
	if !source.Cert.given() {
		source.Cert.Path, source.Key.Path = entry.CertFile, entry.KeyFile
	}
	return origin{source, entry.URL, entry.InsecureSkipTLSVerify, entry.PassCredentialsAll}
}

func (o origin) trusts(address string) bool {
	home, err1 := url.Parse(o.url)
	there, err2 := url.Parse(address)
	if err1 != nil || err2 != nil {
		return false
	}
	return o.passCredentials || endpoint(home) == endpoint(there)
}

func endpoint(u *url.URL) string {
	if u.Scheme == "http" {
		return "http " + u.Hostname() + " " + cmp.Or(u.Port(), "80")
	}
	return "https " + u.Hostname() + " " + cmp.Or(u.Port(), "443")
}

// sourceFor returns the source of a chart that the repository's index places elsewhere.
func (o origin) sourceFor(address, version string) Source {
	source := o.Source
	source.Chart, source.Repo, source.Version = address, "", version
	if !o.trusts(address) {
		source.Username, source.Password = "", ""
	}
	return source
}

func (o origin) index(ctx context.Context) (*repo.IndexFile, error) {
	address, err := repo.ResolveReferenceURL(o.url, "index.yaml")
	if err != nil {
		return nil, errors.New("the repository's address is not a valid URL")
	}
	// It goes straight to disk, where Helm wants it, so that one past the limit takes no memory.
	var file string
	err = o.stream(ctx, address, maxIndex, func(body io.Reader) (err error) {
		file, err = writeTemp("", body)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer os.Remove(file)
	index, err := repo.LoadIndexFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s is not the index of a chart repository: %w", redact.Address(address), cmp.Or(errors.Unwrap(err), err))
	}
	return index, nil
}

func (o origin) download(ctx context.Context, address string) (*packed, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("its address is not a valid URL")
	}
	archive := &packed{FileName: path.Base(u.Path)}
	if archive.Archive, err = o.get(ctx, address); err != nil || !o.Verify {
		return archive, err
	}
	u.Path, u.RawPath = u.Path+".prov", ""
	if archive.Provenance, err = o.get(ctx, u.String()); err != nil {
		return nil, fmt.Errorf("verify needs its provenance file: %w", err)
	}
	return archive, nil
}

func (o origin) get(ctx context.Context, address string) (data []byte, err error) {
	err = o.stream(ctx, address, maxArchive, func(body io.Reader) (err error) {
		data, err = io.ReadAll(body)
		return err
	})
	return data, err
}

// stream hands a download to read, which gets an error once it has passed the limit.
func (o origin) stream(ctx context.Context, address string, limit int64, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("its address is not a valid URL")
	}
	if scheme := request.URL.Scheme; scheme == "http" || scheme == "https" {
		err = o.overHTTP(request, limit, read)
	} else {
		err = o.byPlugin(scheme, address, limit, read)
	}
	if err != nil {
		return fmt.Errorf("downloading %s: %w", redact.Address(address), advise(err))
	}
	return nil
}

func (o origin) overHTTP(request *http.Request, limit int64, read func(io.Reader) error) error {
	transport, err := o.transport()
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "Helm/"+helmVersion[1:])
	if path.Ext(request.URL.Path) == ".tgz" {
		request.Header.Set("Accept", "application/gzip,application/octet-stream")
	}
	if (o.Username != "" || o.Password != "") && o.trusts(request.URL.String()) {
		request.SetBasicAuth(o.Username, o.Password)
	}
	return download.Do((&http.Client{Transport: transport}).Do, request, func(response *http.Response) error {
		if response.StatusCode != http.StatusOK {
			return download.Refusal(response.StatusCode)
		}
		return readBody(response, limit, read)
	})
}

// byPlugin serves schemes such as s3:// through Helm's downloader plugins.
func (o origin) byPlugin(scheme, address string, limit int64, read func(io.Reader) error) error {
	plugin, err := getter.All(o.Paths.settings()).ByScheme(scheme)
	if err != nil {
		return fmt.Errorf("no Helm plugin for %s:// is installed", scheme)
	}
	data, err := plugin.Get(address, getter.WithURL(o.url), getter.WithBasicAuth(o.Username, o.Password),
		getter.WithTLSClientConfig(o.Cert.Path, o.Key.Path, o.CA.Path))
	if err != nil {
		return err
	}
	return read(capped{data, &budget{limit: limit}})
}

// advise adds the way out to the errors that have one.
func advise(err error) error {
	status, _ := errors.AsType[download.Refusal](err)
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		status = download.Refusal(response.StatusCode)
	}
	if status == http.StatusUnauthorized || status == http.StatusForbidden || errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return fmt.Errorf("%w; check the username and password", err)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; give the server's certificate authority as caFile", err)
	}
	return err
}
