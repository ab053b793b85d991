package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/structpb"
)

// Construct registers the children that the benchmark has listed in children.json, all at once. It returns the
// output that the schema promises, since an SDK asks the engine for each resource in it whether or not it is used.
func (echo) Construct(ctx context.Context, r *pulumirpc.ConstructRequest) (*pulumirpc.ConstructResponse, error) {
	var children []struct {
		Name, Type string
		Properties *structpb.Struct
	}
	list, err := os.ReadFile("children.json")
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(list, &children); err != nil {
		return nil, err
	}
	connection, err := grpc.NewClient(r.MonitorEndpoint, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	monitor := pulumirpc.NewResourceMonitorClient(connection)
	component, err := monitor.RegisterResource(ctx, &pulumirpc.RegisterResourceRequest{Type: r.Type, Name: r.Name, Parent: r.Parent})
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	references, urns := make([]any, len(children)), make([]string, len(children))
	for i, child := range children {
		group.Go(func() error {
			made, err := monitor.RegisterResource(ctx, &pulumirpc.RegisterResourceRequest{
				Type: child.Type, Name: child.Name, Parent: component.Urn, Custom: true, Object: child.Properties,
				Provider: r.Providers["kubernetes"], AcceptSecrets: true,
			})
			urns[i] = made.GetUrn()
			references[i] = map[string]any{sig.Key: sig.ResourceReference, "urn": urns[i], "id": made.GetId()}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	outputs, err := structpb.NewStruct(map[string]any{"resources": references})
	return &pulumirpc.ConstructResponse{
		Urn: component.Urn, State: outputs,
		StateDependencies: map[string]*pulumirpc.ConstructResponse_PropertyDependencies{"resources": {Urns: urns}},
	}, err
}
