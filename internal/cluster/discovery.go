package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// missLifetime is how long it is believed that a kind is not served. Its CRD may arrive at any moment, but a
// hundred instances should not ask a hundred times. A hit goes stale only when a request for it gets a 404.
const missLifetime = 250 * time.Millisecond

type discovery struct {
	groupVersions Each[schema.GroupVersion, servedKinds]
	documents     Each[schema.GroupVersion, Memo[object.Object]]
	promised      promises
}

type servedKinds struct {
	turn    turn // held while fetching, so that many misses make one request
	fetched time.Time
	kinds   map[string]object.Resource
}

// Resource returns how a kind is served, or a [NotServedError]. Kubernetes' own kinds cost no request.
func (c *Client) Resource(ctx context.Context, kind schema.GroupVersionKind) (object.Resource, error) {
	if resource, ok := object.Builtin(kind); ok {
		return resource, nil
	}
	return c.discover(ctx, kind, true)
}

func (c *Client) discover(ctx context.Context, kind schema.GroupVersionKind, trustHit bool) (object.Resource, error) {
	served := c.discovery.groupVersions.For(kind.GroupVersion())
	if err := served.turn.take(ctx); err != nil {
		return object.Resource{}, err
	}
	defer served.turn.end()
	resource, ok := served.kinds[kind.Kind]
	if ok && !trustHit || !ok && time.Since(served.fetched) > missLifetime {
		var list metav1.APIResourceList
		if err := c.describe(ctx, groupVersionPath(kind.GroupVersion()), &list); err != nil {
			return resource, err
		}
		served.fetched, served.kinds = time.Now(), map[string]object.Resource{}
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") {
				served.kinds[r.Kind] = object.Resource{Plural: r.Name, Namespaced: r.Namespaced}
			}
		}
		resource, ok = served.kinds[kind.Kind]
	}
	if !ok {
		return resource, &NotServedError{kind}
	}
	return resource, nil
}

// describe fetches a discovery document, and leaves it empty if the server has none. Since "not served" drops
// resources from state, a 404 is believed only of a server that shows itself to be Kubernetes right then: a gateway
// that has lost its route says 404 to everything.
func (c *Client) describe(ctx context.Context, path []string, into any) error {
	if err := checkSegments(path); err != nil {
		return err
	}
	err := c.Fetch(ctx, into, path...)
	if apierrors.IsNotFound(err) {
		_, err = c.askVersion(ctx)
	}
	return err
}

// Fetch decodes the JSON at a path that is not an object's, such as a discovery document.
func (c *Client) Fetch(ctx context.Context, into any, path ...string) error {
	body, err := c.do(ctx, request{method: http.MethodGet, path: path})
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return c.notKubernetes(err)
	}
	return nil
}

func (c *Client) notKubernetes(cause error) error {
	return configErrorf("the server at %s does not answer as Kubernetes does (%v). Check the address in the kubeconfig", c.Server(), cause)
}

// Served returns a version in which the cluster serves a kind, or a [NotServedError].
func (c *Client) Served(ctx context.Context, kind schema.GroupVersionKind) (schema.GroupVersionKind, error) {
	groups := []string{kind.Group}
	if kind.Group == "extensions" { // its kinds moved out, and their objects with them
		groups = []string{"apps", "networking.k8s.io"}
	}
	for _, name := range groups {
		var group metav1.APIGroup
		if name != "" {
			if err := c.describe(ctx, []string{"apis", name}, &group); err != nil {
				return kind, err
			}
		}
		for _, v := range group.Versions {
			other := schema.GroupVersionKind{Group: name, Version: v.Version, Kind: kind.Kind}
			if _, err := c.discover(ctx, other, true); !Is[*NotServedError](err) {
				return other, err
			}
		}
	}
	return kind, &NotServedError{kind}
}

// Version is the API server's version.
type Version = version.Info

// Version asks the server for its version, once.
func (c *Client) Version(ctx context.Context) (Version, error) {
	return c.version.Get(ctx, func() (Version, error) { return c.askVersion(ctx) })
}

func (c *Client) askVersion(ctx context.Context) (Version, error) {
	var v Version
	err := c.Fetch(ctx, &v, "version")
	if apierrors.IsNotFound(err) || err == nil && v.GitVersion == "" {
		err = c.notKubernetes(errors.New("it has no version"))
	}
	return v, err
}

// Schemas returns the OpenAPI schemas of one group and version, by name.
func (c *Client) Schemas(ctx context.Context, gv schema.GroupVersion) (object.Object, error) {
	return c.discovery.documents.For(gv).Get(ctx, func() (object.Object, error) {
		var document struct {
			Components struct{ Schemas object.Object }
		}
		err := c.describe(ctx, append([]string{"openapi", "v3"}, groupVersionPath(gv)...), &document)
		return document.Components.Schemas, err
	})
}

func groupVersionPath(gv schema.GroupVersion) []string {
	if gv.Group == "" {
		return []string{"api", gv.Version}
	}
	return []string{"apis", gv.Group, gv.Version}
}
