// Package cluster talks to one Kubernetes API server: it connects, identifies the cluster, discovers kinds, reads,
// writes and watches. Every request outlasts passing faults until its context ends.
//
// It speaks JSON over client-go's transport, since objects are plain maps here from end to end.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"sync/atomic"
	"time"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubeconfigs with an auth-provider
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/fairlead-dev/fairlead/internal/settings"
)

const dialTimeout = 5 * time.Second

// Client is a connection to one cluster. Making one costs no request and cannot fail: a kubeconfig that is of no
// use fails each request instead, so that whatever needs no cluster still works.
type Client struct {
	target
	err     error
	http    *http.Client
	base    *url.URL
	limiter flowcontrol.RateLimiter
	timeout time.Duration

	// contacted is set by the server's first sign of life. From then on a dead connection is an outage, to be outlasted.
	contacted atomic.Bool
	// silentSince is when a server that has never answered was first tried, in Unix nanoseconds.
	silentSince atomic.Int64
	// lastOutage is when a server that had answered last took no connection, in Unix nanoseconds.
	lastOutage atomic.Int64
	// unreachable spares each optional request its own wait for a server that has been given up on.
	unreachable atomic.Pointer[UnreachableError]

	discovery discovery
	identity  Memo[Identity]
	version   Memo[Version]
}

// New reads the kubeconfig.
func New(connection settings.Connection) *Client {
	t, err := resolve(connection)
	if err != nil {
		return &Client{target: t, err: err}
	}
	if connection.QPS > 0 || connection.Burst > 0 {
		const stockQPS, stockBurst = 50, 120 // for whichever of the two is not set
		t.rest.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(
			float32(cmp.Or(max(connection.QPS, 0), stockQPS)), cmp.Or(max(connection.Burst, 0), stockBurst))
	}
	t.rest.Timeout = connection.Timeout
	return connect(t)
}

// For returns a client for a configuration that was loaded elsewhere.
func For(config *rest.Config, namespace string) *Client {
	return connect(target{rest: rest.CopyConfig(config), namespace: namespace})
}

// Offline returns a client that has no cluster.
func Offline(namespace string) *Client {
	return &Client{target: target{namespace: cmp.Or(namespace, "default")}, err: ErrNoCluster}
}

func connect(t target) *Client {
	// The server ends a request after 60 s, so one that takes longer has lost its connection.
	c := &Client{target: t, limiter: t.rest.RateLimiter, timeout: cmp.Or(max(t.rest.Timeout, 0), 65*time.Second)}
	t.rest.Timeout = 0 // it would cut watches short
	t.rest.QPS = -1
	t.rest.UserAgent = fmt.Sprintf("pulumi-kubernetes/%s (%s/%s) fairlead", settings.Version, runtime.GOOS, runtime.GOARCH)
	t.rest.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 15 * time.Second}).DialContext
	t.rest.WarningHandler = rest.NoWarnings{}
	c.http = &http.Client{CheckRedirect: keepMethod}
	var err error
	if c.base, _, err = rest.DefaultServerUrlFor(t.rest); err == nil {
		c.http.Transport, err = rest.TransportFor(t.rest)
	}
	if err != nil {
		c.err = configErrorf("the kubeconfig's address, certificates or credentials cannot be used: %w", err)
	}
	return c
}

// Namespace returns the namespace for objects that name none.
func (c *Client) Namespace() string { return c.namespace }

// HasNamespace reports whether a setting or a kubeconfig stands behind [Client.Namespace].
func (c *Client) HasNamespace() bool { return c.hasNamespace }

// Server returns the API server's address, or "".
func (c *Client) Server() string {
	if c.base == nil {
		return ""
	}
	return c.base.Redacted()
}

// Listener hears what the user should know of a request.
type Listener interface {
	// Status says why a request is being repeated.
	Status(message string)
	// Warn passes on a warning from the server.
	Warn(message string)
}

type listenerKey struct{}

// WithListener returns a context whose requests the listener hears of.
func WithListener(ctx context.Context, l Listener) context.Context {
	return context.WithValue(ctx, listenerKey{}, l)
}

type deaf struct{}

func (deaf) Status(string) {}
func (deaf) Warn(string)   {}

func listenerOf(ctx context.Context) Listener {
	if l, ok := ctx.Value(listenerKey{}).(Listener); ok {
		return l
	}
	return deaf{}
}
