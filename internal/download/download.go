// Package download gets manifests and charts over HTTP, past the faults that pass.
package download

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	tries        = 5
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second // that a server may ask for
	timeout      = 5 * time.Minute  // for all the tries together
)

// Do sends a request and hands the answer to read. It starts over if the server is busy or failing, or if the
// connection is, so read may be called again after a body that broke off. A status that stays bad is for read to judge.
func Do(send func(*http.Request) (*http.Response, error), request *http.Request, read func(*http.Response) error) error {
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	defer cancel()
	once := request.Body != nil && request.Body != http.NoBody && request.GetBody == nil
	for try, pause := 1, firstPause; ; try, pause = try+1, 2*pause {
		err := attempt(ctx, send, request, read, once || try == tries)
		fault, passing := errors.AsType[*passingFault](err)
		if !passing || once || try == tries || ctx.Err() != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, and then: %w", err, ctx.Err())
		case <-time.After(max(pause, fault.pause)):
		}
	}
}

func attempt(ctx context.Context, send func(*http.Request) (*http.Response, error), request *http.Request, read func(*http.Response) error, last bool) (err error) {
	if request = request.Clone(ctx); request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return err
		}
	}
	response, err := send(request)
	if err != nil {
		return unanswered(err)
	}
	defer response.Body.Close()
	if code := response.StatusCode; !last && (code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout) {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return &passingFault{Refusal(code), min(time.Duration(seconds)*time.Second, longestPause)}
	}
	response.Body = breakable{response.Body}
	return read(response)
}

// unanswered takes every failure to be passing, but for a name that does not exist and TLS that is set up wrongly.
func unanswered(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // it repeats the address, with whatever token that has
	}
	name, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if unresolved && name.IsNotFound || untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	return &passingFault{error: err}
}

// Refusal is an HTTP status other than 200.
type Refusal int

func (r Refusal) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(r), http.StatusText(int(r)))
}

// passingFault is one that another try may get past, after the pause that the server asked for.
type passingFault struct {
	error
	pause time.Duration
}

func (f *passingFault) Unwrap() error { return f.error }

// breakable tells the failures of a body from those of whoever reads it.
type breakable struct{ io.ReadCloser }

func (b breakable) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &passingFault{error: fmt.Errorf("the connection broke: %w", err)}
	}
	return n, err
}
