package provider

import (
	"context"
	"fmt"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// resource serves the calls for one family of resource types. What holds for all of them is done before: the right
// cluster, and what to do about one that cannot be reached. A failure that leaves state is a [partialError].
type resource interface {
	Check(context.Context, *pulumirpc.CheckRequest, lifecycle.Reporter) (*pulumirpc.CheckResponse, error)
	Diff(context.Context, *pulumirpc.DiffRequest, lifecycle.Reporter) (*pulumirpc.DiffResponse, error)
	Create(context.Context, *pulumirpc.CreateRequest, lifecycle.Reporter) (*pulumirpc.CreateResponse, error)
	Read(context.Context, *pulumirpc.ReadRequest, lifecycle.Reporter) (*pulumirpc.ReadResponse, error)
	Update(context.Context, *pulumirpc.UpdateRequest, lifecycle.Reporter) (*pulumirpc.UpdateResponse, error)
	Delete(context.Context, *pulumirpc.DeleteRequest, lifecycle.Reporter) error
}

// resourceFor returns what serves a resource, and whether that works on the cluster.
func (n *session) resourceFor(urn string) (r resource, inCluster bool) {
	if state.TypeOf(urn) == releaseType {
		return releaseResource{n}, true // in render mode too, as in stock
	}
	return objectResource{n}, n.objects != nil
}

// admitted returns what serves a resource, once its requests are known to go to the right cluster.
func (n *session) admitted(ctx context.Context, urn string, preview bool) (resource, error) {
	r, inCluster := n.resourceFor(urn)
	if !inCluster {
		return r, nil
	}
	return r, n.admit(ctx, preview)
}

func (s *server) Check(ctx context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	ctx, n, report, err := s.begin(ctx, request.Urn)
	if err != nil {
		return nil, err
	}
	r, inCluster := n.resourceFor(request.Urn)
	if inCluster && n.Config.SkipUpdateUnreachable && len(request.Olds.GetFields()) > 0 {
		if err := n.isUnreachable(ctx); err != nil {
			report.Warn("left as it is, because of skipUpdateUnreachable: " + err.Error())
			return &pulumirpc.CheckResponse{Inputs: request.Olds}, nil
		}
	}
	if inCluster {
		if err := n.usable(ctx); err != nil {
			return nil, err
		}
	}
	return r.Check(ctx, request, report)
}

func (s *server) Diff(ctx context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	ctx, n, report, err := s.begin(ctx, request.Urn)
	if err != nil {
		return nil, err
	}
	r, _ := n.resourceFor(request.Urn)
	return r.Diff(ctx, request, report)
}

func (s *server) Create(ctx context.Context, request *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	return serveWrite(ctx, s, request, resource.Create)
}

func (s *server) Update(ctx context.Context, request *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	return serveWrite(ctx, s, request, resource.Update)
}

type writeRequest interface {
	GetUrn() string
	GetPreview() bool
}

func serveWrite[Q writeRequest, A any](
	ctx context.Context, s *server, request Q, write func(resource, context.Context, Q, lifecycle.Reporter) (*A, error),
) (*A, error) {
	ctx, n, report, err := s.begin(ctx, request.GetUrn())
	if err != nil {
		return nil, err
	}
	r, err := n.admitted(ctx, request.GetUrn(), request.GetPreview())
	if err != nil {
		return nil, err
	}
	response, err := write(r, ctx, request, report)
	if !request.GetPreview() {
		report.conclude(err)
	}
	return response, err
}

func (s *server) Read(ctx context.Context, request *pulumirpc.ReadRequest) (response *pulumirpc.ReadResponse, err error) {
	ctx, n, report, err := s.begin(ctx, request.Urn)
	if err != nil {
		return nil, err
	}
	r, err := n.admitted(ctx, request.Urn, false)
	if err == nil {
		response, err = r.Read(ctx, request, report)
	}
	switch {
	case !cluster.Is[*cluster.UnreachableError](err):
		return response, err
	case n.Config.DeleteUnreachable:
		report.Warn("dropped from the stack, because of deleteUnreachable: " + err.Error())
		return &pulumirpc.ReadResponse{}, nil
	case n.Config.SkipUpdateUnreachable:
		report.Warn("left as it is, because of skipUpdateUnreachable: " + err.Error())
		return &pulumirpc.ReadResponse{Id: request.Id, Properties: request.Properties, Inputs: request.Inputs}, nil
	}
	return nil, goneForGood(err)
}

func (s *server) Delete(ctx context.Context, request *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	ctx, n, report, err := s.begin(ctx, request.Urn)
	if err != nil {
		return nil, err
	}
	r, err := n.admitted(ctx, request.Urn, false)
	if err == nil {
		err = r.Delete(ctx, request, report)
		report.conclude(err)
	}
	switch {
	case !cluster.Is[*cluster.UnreachableError](err):
		return &emptypb.Empty{}, err
	case n.Config.DeleteUnreachable:
		report.Warn("dropped from the stack, because of deleteUnreachable: " + err.Error())
		return &emptypb.Empty{}, nil
	}
	return nil, goneForGood(err)
}

func goneForGood(err error) error {
	return fmt.Errorf("%w. If the cluster is gone for good, run with PULUMI_K8S_DELETE_UNREACHABLE=true to drop its resources from the stack", err)
}
