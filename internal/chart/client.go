package chart

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"helm.sh/helm/v4/pkg/registry"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"oras.land/oras-go/v2/registry/remote/retry"
)

const downloadTimeout = 5 * time.Minute

func registryClient(ctx context.Context, source Source) (*registry.Client, error) {
	client, err := origin{Source: source}.client(ctx, maxArchive)
	if err != nil {
		return nil, err
	}
	options := []registry.ClientOption{
		registry.ClientOptHTTPClient(client),
		registry.ClientOptEnableCache(true),
		registry.ClientOptCredentialsFile(source.Paths.settings().RegistryConfig),
		registry.ClientOptBasicAuth(source.Username, source.Password),
	}
	if source.PlainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	return registry.NewClient(options...)
}

// client returns an HTTP client that retries passing faults, stops with ctx and refuses answers past the limit.
func (o origin) client(ctx context.Context, limit int64) (*http.Client, error) {
	config, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Some servers label an archive as gzip-encoded, and it must not be unzipped on the way.
	transport.TLSClientConfig, transport.DisableCompression = config, true
	return &http.Client{Transport: bounded{ctx, limit, retry.NewTransport(transport)}}, nil
}

func (o origin) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: o.insecure}
	if o.CA.given() {
		authority, err := o.CA.read()
		if err != nil {
			return nil, fmt.Errorf("cannot read caFile: %w", err)
		}
		// An index behind a private authority may well point at public hosts.
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, errors.New("caFile holds no certificate in PEM form")
		}
	}
	if o.Cert.given() || o.Key.given() {
		cert, certErr := o.Cert.read()
		key, keyErr := o.Key.read()
		pair, err := tls.X509KeyPair(cert, key)
		if err := cmp.Or(certErr, keyErr, err); err != nil {
			return nil, fmt.Errorf("cannot use certFile and keyFile: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// bounded ties requests to a context, which Helm's registry client does not take, and to limits of time and size.
type bounded struct {
	ctx   context.Context
	limit int64
	next  http.RoundTripper
}

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(b.ctx, downloadTimeout)
	response, err := b.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		if utilnet.IsProbableEOF(err) {
			err = brokenError{err}
		}
		return nil, err
	}
	response.Body = boundedBody{capped{breakable{ctx, response.Body}, &budget{limit: b.limit}}, response.Body, cancel}
	if response.ContentLength > b.limit {
		response.Body.Close()
		return nil, tooLarge{b.limit}
	}
	return response, nil
}

type boundedBody struct {
	io.Reader
	body   io.Closer
	cancel context.CancelFunc
}

func (b boundedBody) Close() error {
	defer b.cancel()
	return b.body.Close()
}

// brokenError is a connection that ended before the answer did. Only the caller can start over.
type brokenError struct{ cause error }

func (e brokenError) Error() string { return "the connection broke: " + e.cause.Error() }

// breakable is an answer whose failures are a [brokenError], unless it was our own context that ended it.
type breakable struct {
	ctx  context.Context
	body io.Reader
}

func (b breakable) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && b.ctx.Err() == nil {
		err = brokenError{err}
	}
	return n, err
}
