package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// pageSize keeps one answer, and so our memory, bounded.
const pageSize = 500

// locate returns the path of an object, or of its collection. A namespace on a kind that has none is dropped.
func (c *Client) locate(ctx context.Context, ref object.Ref) ([]string, error) {
	resource, err := c.Resource(ctx, ref.GVK)
	if err != nil {
		return nil, err
	}
	path := groupVersionPath(ref.GVK.GroupVersion())
	if resource.Namespaced && ref.Namespace != "" {
		path = append(path, "namespaces", ref.Namespace)
	} else if resource.Namespaced && ref.Name != "" {
		path = append(path, "namespaces", c.namespace)
	}
	if path = append(path, resource.Plural); ref.Name != "" {
		path = append(path, ref.Name)
	}
	return path, checkSegments(path)
}

// checkSegments keeps a name from leading to another object than its own.
func checkSegments(path []string) error {
	for _, segment := range path {
		if problems := rest.IsValidPathSegmentName(segment); len(problems) > 0 {
			return fmt.Errorf("%q cannot be part of a Kubernetes name or apiVersion: it %s", segment, strings.Join(problems, " and "))
		}
	}
	return nil
}

// call makes a request for one object or a collection. A 404 that is about the kind becomes a [NotServedError].
func (c *Client) call(ctx context.Context, ref object.Ref, r request) (object.Object, error) {
	var err error
	if r.path, err = c.locate(ctx, ref); err != nil {
		return nil, err
	}
	for pause := (Backoff{}); ; {
		body, err := c.do(ctx, r)
		if details := StatusOf(err).Details; apierrors.IsNotFound(err) && (details == nil || details.Name == "") {
			if _, err := c.discover(ctx, ref.GVK, false); err != nil {
				return nil, err
			}
			// Listed and not yet served, as for a moment after a CRD is made. An aggregated server may mean the object.
			switch {
			case pause.next >= glance && r.method == http.MethodPost:
				return nil, &NotServedError{ref.GVK}
			case pause.next >= glance:
			case pause.Wait(ctx):
				continue
			default:
				return nil, context.Cause(ctx)
			}
		}
		if err != nil {
			return nil, err
		}
		var answer map[string]any
		if err := json.Unmarshal(body, &answer); err != nil {
			return nil, c.notKubernetes(err)
		}
		return answer, nil
	}
}

var errNoName = errors.New("the object has no name")

// Get returns an object, or nil if it does not exist.
func (c *Client) Get(ctx context.Context, ref object.Ref) (object.Object, error) {
	if ref.Name == "" {
		return nil, errNoName
	}
	live, err := c.call(ctx, ref, request{method: http.MethodGet})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// Find is like [Client.Get] for an object that may have outlived its API version. It is nil if its kind is gone.
func (c *Client) Find(ctx context.Context, ref object.Ref) (object.Object, error) {
	live, err := c.Get(ctx, ref)
	if Is[*NotServedError](err) {
		if ref.GVK, err = c.Served(ctx, ref.GVK); err == nil {
			live, err = c.Get(ctx, ref)
		}
	}
	if Is[*NotServedError](err) {
		return nil, nil
	}
	return live, err
}

// Query narrows a list.
type Query struct {
	Labels, Fields string
	// MetadataOnly leaves out all but each object's metadata.
	MetadataOnly bool
	// Limit and Continue choose one page.
	Limit    int
	Continue string
}

// Page is one answer to a list.
type Page struct {
	Items           []object.Object
	ResourceVersion string
	// Continue is empty on the last page.
	Continue string
}

// Page lists part of a collection. Without a namespace it lists across all of them.
func (c *Client) Page(ctx context.Context, collection object.Ref, q Query) (Page, error) {
	r := request{method: http.MethodGet, query: url.Values{}}
	for key, value := range map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields, "continue": q.Continue} {
		if value != "" {
			r.query.Set(key, value)
		}
	}
	if q.Limit > 0 {
		r.query.Set("limit", strconv.Itoa(q.Limit))
	}
	if q.MetadataOnly {
		r.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	}
	list, err := c.call(ctx, collection.Collection(), r)
	page := Page{Items: list.Maps("items"), ResourceVersion: list.ResourceVersion(), Continue: list.Str("metadata", "continue")}
	for _, item := range page.Items {
		item["apiVersion"], item["kind"] = collection.GVK.ToAPIVersionAndKind()
	}
	return page, err
}

// List returns all of a collection that matches the query, as one page.
func (c *Client) List(ctx context.Context, collection object.Ref, q Query) (Page, error) {
	var all Page
	for q.Limit = pageSize; ; {
		page, err := c.Page(ctx, collection, q)
		if err != nil {
			return Page{}, err
		}
		all.Items, all.ResourceVersion = append(all.Items, page.Items...), page.ResourceVersion
		if q.Continue = page.Continue; q.Continue == "" {
			return all, nil
		}
	}
}

// Stream opens a watch on a collection, or a subresource such as a pod's log. It tries once.
func (c *Client) Stream(ctx context.Context, ref object.Ref, subresource string, query url.Values) (io.ReadCloser, error) {
	if c.err != nil {
		return nil, c.err
	}
	path, err := c.locate(ctx, ref)
	if err != nil {
		return nil, err
	}
	if subresource != "" {
		path = append(path, subresource)
	}
	return c.open(ctx, request{method: http.MethodGet, path: path, query: query, accept: "application/json, */*"})
}
