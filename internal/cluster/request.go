package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

type request struct {
	method string
	// path holds the segments, unescaped.
	path        []string
	query       url.Values
	accept      string
	contentType string
	body        []byte
}

// try sends a request once, and reads its answer.
func (c *Client) try(ctx context.Context, r request) ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	stream, err := c.open(ctx, r)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	body, err := io.ReadAll(stream)
	if err != nil {
		return nil, &brokenError{err}
	}
	return body, nil
}

// open sends a request once, and returns the body of a success.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	if c.limiter != nil {
		if err := c.limiter.Wait(ctx); err != nil {
			return nil, &brokenError{err}
		}
	}
	address := *c.base
	address.Path, address.RawPath = strings.TrimSuffix(address.Path, "/")+"/"+strings.Join(r.path, "/"), ""
	address.RawQuery = r.query.Encode()
	if !c.contacted.Load() && address.Scheme == "https" {
		// A server that has shown its certificate is there, even if its first answer is lost.
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { c.contacted.Store(true) }})
	}
	req, err := http.NewRequestWithContext(ctx, r.method, address.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if r.body != nil {
		req.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	}

	c.silentSince.CompareAndSwap(0, time.Now().UnixNano())
	response, err := c.http.Do(req)
	if err != nil {
		return nil, c.unanswered(err)
	}
	c.contacted.Store(true)
	if r.method != http.MethodGet {
		warnings, _ := utilnet.ParseWarningHeaders(response.Header.Values("Warning")) // a garbled one is no failure
		for _, warning := range warnings {
			listenerOf(ctx).Warn(warning.Text)
		}
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, c.refusal(response)
}

// brokenError is a request to a known server that got no answer, or half of one.
type brokenError struct{ error }

func (e *brokenError) Error() string {
	if errors.Is(e.error, context.DeadlineExceeded) {
		return "the cluster did not answer in time"
	}
	return "the connection to the cluster broke: " + e.error.Error()
}

func (e *brokenError) Unwrap() error { return e.error }

func (c *Client) unanswered(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // the address is said once, by us
	}
	switch {
	case isDistrust(err):
		return &CredentialsError{fmt.Errorf("the kubeconfig's credentials or certificates do not work for the cluster at %s: %w. "+
			"Get a current kubeconfig, or log in again", c.Server(), err)}
	case c.contacted.Load():
		if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "dial" && !errors.Is(err, context.Canceled) {
			c.lastOutage.Store(time.Now().UnixNano())
		}
		return &brokenError{err}
	}
	return &UnreachableError{Server: c.Server(), Cause: err}
}

func (c *Client) refusal(response *http.Response) error {
	body, cut := io.ReadAll(io.LimitReader(response.Body, 4<<20))
	if cut != nil { // plans rest on the causes, which the code alone does not give
		return &brokenError{cut}
	}
	err := &apierrors.StatusError{}
	if json.Unmarshal(body, &err.ErrStatus) != nil || err.ErrStatus.Kind != "Status" {
		// A proxy's page, or the server's own for a path that it does not have.
		err = apierrors.NewGenericServerResponse(response.StatusCode, response.Request.Method, schema.GroupResource{}, "", "", 0, false)
		err.ErrStatus.Message = fmt.Sprintf("the server at %s answered %s", c.Server(), response.Status)
	}
	err.ErrStatus.Code = int32(response.StatusCode)
	if misleading := []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusConflict}; isWebhookDenial(err.ErrStatus) &&
		slices.Contains(misleading, response.StatusCode) {
		// A webhook chooses its own code, and does not mean that the credentials are bad, or the object gone or changed.
		err.ErrStatus.Code, err.ErrStatus.Reason = http.StatusBadRequest, metav1.StatusReasonBadRequest
	}
	if seconds := retryAfter(response.Header.Get("Retry-After")); seconds > 0 {
		err.ErrStatus.Details = cmp.Or(err.ErrStatus.Details, &metav1.StatusDetails{})
		err.ErrStatus.Details.RetryAfterSeconds = seconds
	}
	if err.ErrStatus.Code == http.StatusUnauthorized {
		return &CredentialsError{fmt.Errorf("the cluster at %s rejected the kubeconfig's credentials (%w). "+
			"Log in again or renew the token", c.Server(), err)}
	}
	return err
}

// retryAfter reads a header that holds seconds or a date.
func retryAfter(header string) int32 {
	if date, err := http.ParseTime(header); err == nil {
		return int32(min(math.Ceil(time.Until(date).Seconds()), math.MaxInt32))
	}
	seconds, _ := strconv.ParseInt(header, 10, 32) // anything else asks for nothing
	return int32(seconds)
}

// keepMethod refuses a redirect that turns a write into a read, whose success would be taken for the write's.
func keepMethod(next *http.Request, before []*http.Request) error {
	const most = 10
	if next.Method != before[0].Method || len(before) >= most {
		return http.ErrUseLastResponse
	}
	return nil
}
