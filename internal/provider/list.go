package provider

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// listPageSize is for an engine that asks for no size.
const listPageSize = 500

// List streams one page of the IDs of a kind's objects, as import takes them.
func (s *server) List(request *pulumirpc.ListRequest, stream grpc.ServerStreamingServer[pulumirpc.ListResponse]) error {
	return s.supervise(stream.Context(), func(ctx context.Context) error { return s.streamPage(ctx, request, stream) })
}

// queryError is a fault in what a List asks for.
type queryError struct{ error }

func (s *server) streamPage(ctx context.Context, request *pulumirpc.ListRequest, stream grpc.ServerStreamingServer[pulumirpc.ListResponse]) error {
	n := s.session.Load()
	if n == nil {
		return errUnconfigured
	}
	query := state.Decode(request.Query).Object
	if object.HasUnknown(query) {
		return stream.Send(&pulumirpc.ListResponse{Response: &pulumirpc.ListResponse_Computed_{Computed: &pulumirpc.ListResponse_Computed{}}})
	}
	l, err := listingOf(request, query)
	if err != nil {
		return queryError{err}
	}
	page, err := n.list(ctx, l)
	if err != nil {
		return err
	}
	for _, item := range page.Items {
		result := &pulumirpc.ListResponse_Result{Id: item.Ref().ID(), Name: item.Name()}
		if err := stream.Send(&pulumirpc.ListResponse{Response: &pulumirpc.ListResponse_Result_{Result: result}}); err != nil {
			return err
		}
	}
	if next := l.after(page); next != "" {
		continuation := &pulumirpc.ListResponse_Continuation{ContinuationToken: next}
		return stream.Send(&pulumirpc.ListResponse{Response: &pulumirpc.ListResponse_Continuation_{Continuation: continuation}})
	}
	return nil
}

// listing asks for one page.
type listing struct {
	collection object.Ref
	query      cluster.Query
	// wanted is how many objects this page and the later ones may have together, or 0 for all.
	wanted int
}

func listingOf(request *pulumirpc.ListRequest, query object.Object) (listing, error) {
	kind, err := kindOf(request.Token)
	if err != nil {
		return listing{}, err
	}
	for _, key := range []string{"namespace", "name", "labelSelector", "fieldSelector"} {
		if _, isText := query[key].(string); !isText && query[key] != nil {
			return listing{}, fmt.Errorf("%s must be text, and is %v: put it in quotes", key, query[key])
		}
	}
	l := listing{
		collection: object.Ref{GVK: kind, Namespace: cmp.Or(query.Str("namespace"), query.Namespace())},
		query:      cluster.Query{Labels: query.Str("labelSelector"), Fields: query.Str("fieldSelector"), MetadataOnly: true},
		wanted:     int(max(request.Limit, 0)),
	}
	if name := cmp.Or(query.Str("name"), query.Name()); name != "" {
		l.query.Fields = strings.TrimPrefix(l.query.Fields+","+fields.OneTermEqualSelector("metadata.name", name).String(), ",")
	}
	if request.ContinuationToken != "" {
		wanted, position, _ := strings.Cut(request.ContinuationToken, ":")
		if l.wanted, err = strconv.Atoi(wanted); err != nil || l.wanted < 0 || position == "" {
			return listing{}, fmt.Errorf("the continuation token %q is not one that this provider gave", request.ContinuationToken)
		}
		l.query.Continue = position
	}
	l.query.Limit = cmp.Or(int(max(request.PageSize, 0)), listPageSize)
	l.query.Limit = min(l.query.Limit, cmp.Or(l.wanted, l.query.Limit))
	return l, nil
}

// after returns the token for the next page, or "" if there is none. It carries what is left of the limit.
func (l listing) after(page cluster.Page) string {
	if page.Continue == "" || l.wanted > 0 && len(page.Items) >= l.wanted {
		return ""
	}
	return strconv.Itoa(max(l.wanted-len(page.Items), 0)) + ":" + page.Continue
}

func (n *session) list(ctx context.Context, l listing) (cluster.Page, error) {
	resource, err := n.Client.Resource(ctx, l.collection.GVK)
	if target, ok := strings.CutSuffix(l.collection.GVK.Kind, "Patch"); ok && cluster.Is[*cluster.NotServedError](err) {
		l.collection.GVK.Kind = target
		resource, err = n.Client.Resource(ctx, l.collection.GVK)
	}
	if err != nil {
		return cluster.Page{}, lifecycle.Failure("list", object.Ref{GVK: l.collection.GVK}, err)
	}
	if !resource.Namespaced && l.collection.Namespace != "" {
		return cluster.Page{}, queryError{fmt.Errorf("a %s has no namespace: leave that out", l.collection.GVK.Kind)}
	}
	page, err := n.Client.Page(ctx, l.collection, l.query)
	switch {
	case apierrors.IsBadRequest(err):
		return page, queryError{fmt.Errorf("cannot list %s: %w", l.collection.GVK.Kind, err)}
	case err != nil:
		return page, lifecycle.Failure("list", object.Ref{GVK: l.collection.GVK}, err)
	}
	return page, nil
}
