package chart

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"

	"helm.sh/helm/v4/pkg/registry"

	"github.com/fairlead-dev/fairlead/internal/download"
)

func registryClient(ctx context.Context, source Source) (*registry.Client, error) {
	transport, err := origin{Source: source}.transport()
	if err != nil {
		return nil, err
	}
	options := []registry.ClientOption{
		registry.ClientOptHTTPClient(&http.Client{Transport: whole{ctx, maxArchive, transport}}),
		registry.ClientOptEnableCache(true),
		registry.ClientOptCredentialsFile(source.Paths.settings().RegistryConfig),
		registry.ClientOptBasicAuth(source.Username, source.Password),
	}
	if source.PlainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	return registry.NewClient(options...)
}

func (o origin) transport() (*http.Transport, error) {
	config, err := o.tlsConfig()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Some servers label an archive as gzip-encoded, and it must not be unzipped on the way.
	transport.TLSClientConfig, transport.DisableCompression = config, true
	return transport, nil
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

// whole gives Helm's own clients our retries, a limit and a context, none of which they take. It reads each answer
// to its end first, since they would not start over; they keep it in memory anyway.
type whole struct {
	ctx   context.Context
	limit int64
	next  http.RoundTripper
}

func (w whole) RoundTrip(request *http.Request) (answer *http.Response, err error) {
	err = download.Do(w.next.RoundTrip, request.WithContext(w.ctx), func(response *http.Response) error {
		return readBody(response, w.limit, func(body io.Reader) error {
			data, err := io.ReadAll(body)
			answer, response.Body = response, io.NopCloser(bytes.NewReader(data))
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return answer, nil
}

// readBody hands an answer to read, which gets an error once it has passed the limit.
func readBody(response *http.Response, limit int64, read func(io.Reader) error) error {
	if response.ContentLength > limit {
		return tooLarge{limit}
	}
	return read(capped{response.Body, &budget{limit: limit}})
}
