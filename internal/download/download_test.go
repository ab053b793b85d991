package download

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

type answer func() (*http.Response, error)

func status(code int, header ...string) answer {
	return func() (*http.Response, error) {
		return &http.Response{StatusCode: code, Header: http.Header{"Retry-After": header}, Body: io.NopCloser(strings.NewReader("whole"))}, nil
	}
}

func failure(err error) answer {
	return func() (*http.Response, error) { return nil, &url.Error{Op: "Get", URL: "?token=hunter2", Err: err} }
}

func cutShort() (*http.Response, error) {
	body := io.MultiReader(strings.NewReader("wh"), iotest.ErrReader(io.ErrUnexpectedEOF))
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
}

func TestOnlyPassingFaultsAreTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		// answers come in turn, and the last one from then on.
		answers []answer
		want    string
		tries   int
		waited  time.Duration
	}{
		"busy, cut short":  {[]answer{status(503), cutShort, status(200)}, "whole", 3, 3 * firstPause},
		"restarting":       {[]answer{failure(syscall.ECONNREFUSED), status(200)}, "whole", 2, firstPause},
		"asked to wait":    {[]answer{status(429, "7"), status(429, "3600"), status(200)}, "whole", 3, 7*time.Second + longestPause},
		"always failing":   {[]answer{status(502)}, "the server answered 502 Bad Gateway", tries, 15 * firstPause},
		"always cut short": {[]answer{cutShort}, "the connection broke: unexpected EOF", tries, 15 * firstPause},
		"not there":        {[]answer{status(404)}, "the server answered 404 Not Found", 1, 0},
		"no such host":     {[]answer{failure(&net.DNSError{Name: "x", Err: "no such host", IsNotFound: true})}, "lookup x: no such host", 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sent, start := 0, time.Now()
				send := func(*http.Request) (*http.Response, error) {
					sent++
					return c.answers[min(sent, len(c.answers))-1]()
				}
				var got []byte
				err := Do(send, &http.Request{}, func(response *http.Response) (err error) {
					if got, err = io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
						err = errors.Join(err, Refusal(response.StatusCode))
					}
					return err
				})
				if err != nil {
					got = []byte(err.Error())
				}
				if waited := time.Since(start); string(got) != c.want || sent != c.tries || waited != c.waited {
					t.Errorf("got %q after %d tries and %s", got, sent, waited)
				}
			})
		})
	}
}
