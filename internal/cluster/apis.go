package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apidiscovery "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// aggregated asks for all of discovery in one answer, which every server since 1.27 gives. An older one
// refuses a request that does not also take plain JSON.
const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

// APIs returns every "group/version" and "group/version/Kind" that the cluster serves, sorted, as charts ask for
// them. It is not remembered, since one chart brings the CRDs that the next looks for.
// The server lists a CRD only a moment after its write, so those that this client has just written are waited for.
func (c *Client) APIs(ctx context.Context) ([]string, error) {
	promised := c.discovery.promised.snapshot()
	for pause := (Backoff{}); ; pause.Wait(ctx) {
		apis, err := c.listAPIs(ctx)
		maps.DeleteFunc(promised, func(api string, due time.Time) bool { return slices.Contains(apis, api) || time.Now().After(due) })
		if err != nil || len(promised) == 0 {
			return apis, err
		}
	}
}

// promises holds the APIs of the CRDs that have been written, each with the time after which it is given up.
type promises struct {
	mu  sync.Mutex
	due map[string]time.Time
}

func (p *promises) add(crd object.Object) {
	const patience = 10 * time.Second
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.due == nil {
		p.due = map[string]time.Time{}
	}
	for _, api := range object.APIsOf([]object.Object{crd}) {
		p.due[api] = time.Now().Add(patience)
	}
}

func (p *promises) snapshot() map[string]time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.due)
}

func (c *Client) listAPIs(ctx context.Context) ([]string, error) {
	var lists [2]struct {
		apidiscovery.APIGroupDiscoveryList
		Groups []metav1.APIGroup // what an older server answers instead
	}
	var group errgroup.Group
	for i, root := range []string{"api", "apis"} {
		group.Go(func() error {
			body, err := c.do(ctx, request{method: http.MethodGet, path: []string{root}, accept: aggregated})
			if err != nil {
				return err
			}
			if err := json.Unmarshal(body, &lists[i]); err != nil {
				return c.notKubernetes(err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(lists[1].Groups) > 0 {
		return c.apisOneByOne(ctx, lists[1].Groups)
	}
	var apis []string
	for _, served := range slices.Concat(lists[0].Items, lists[1].Items) {
		for _, version := range served.Versions {
			if version.Freshness != apidiscovery.DiscoveryFreshnessStale {
				apis = append(apis, apisOf(served.Name, version)...)
			}
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis), nil
}

// apisOneByOne asks for each version of each group. Like Helm, it leaves out one whose own server is down.
func (c *Client) apisOneByOne(ctx context.Context, groups []metav1.APIGroup) ([]string, error) {
	versions := []schema.GroupVersion{{Version: "v1"}}
	for _, group := range groups {
		for _, version := range group.Versions {
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: version.Version})
		}
	}
	found := make([][]string, len(versions))
	var group errgroup.Group
	for i, gv := range versions {
		group.Go(func() error {
			list, err := c.resourcesOf(ctx, gv)
			if apierrors.IsServiceUnavailable(err) || apierrors.IsNotFound(err) {
				return nil
			}
			found[i] = []string{gv.String()}
			for _, resource := range list.APIResources {
				found[i] = append(found[i], gv.String()+"/"+resource.Kind)
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(found...)))), err
}

// resourcesOf gives up on a 503 after a few tries, since the server of an aggregated API can be down for good.
func (c *Client) resourcesOf(ctx context.Context, gv schema.GroupVersion) (list metav1.APIResourceList, err error) {
	var pause Backoff
	for range 4 {
		var body []byte
		switch body, err = c.try(ctx, request{method: http.MethodGet, path: groupVersionPath(gv)}); {
		case err == nil:
			err = json.Unmarshal(body, &list)
			return list, err
		case !apierrors.IsServiceUnavailable(err) || !pause.Wait(ctx):
			err = c.Fetch(ctx, &list, groupVersionPath(gv)...)
			return list, err
		}
	}
	return list, err
}

func apisOf(group string, version apidiscovery.APIVersionDiscovery) []string {
	gv := schema.GroupVersion{Group: group, Version: version.Version}.String()
	apis := []string{gv}
	for _, resource := range version.Resources {
		if resource.ResponseKind != nil {
			apis = append(apis, gv+"/"+resource.ResponseKind.Kind)
		}
		for _, subresource := range resource.Subresources {
			if subresource.ResponseKind != nil {
				apis = append(apis, gv+"/"+subresource.ResponseKind.Kind)
			}
		}
	}
	return apis
}
