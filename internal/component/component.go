// Package component makes child resources of manifests, kustomizations and charts. It serves Construct, for the
// components that live in the provider, and Invoke, for the older ones that live in the SDKs.
//
// Each kind of component finds its objects; children.go names and orders them as the stock provider does, and
// schedule.go hands them to the engine, which calls back for each as for any other resource.
package component

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Env is what the components of one configured provider share.
type Env struct {
	lifecycle.Setting
	Waiter *lifecycle.Waiter
	Guard  *lifecycle.Guard
	Charts *chart.Loader
	// Reporter returns the reporter of a resource.
	Reporter func(urn string) lifecycle.Reporter

	stackMu    sync.Mutex
	stackState *state.Value

	slipsMu sync.Mutex
	slips   []slip
}

func (e *Env) rendering() bool { return e.Config.RenderDirectory != "" }

// canDoWithout reports whether work goes on after a failure to ask the cluster.
func (e *Env) canDoWithout(ctx context.Context, err error) bool {
	return e.rendering() || cluster.IsOptional(ctx) && cluster.IsOffline(err)
}

// ChartType is the type of the v4 Chart.
const ChartType = "kubernetes:helm.sh/v4:Chart"

var components = map[string]func(context.Context, *construction) error{
	"kubernetes:yaml/v2:ConfigFile":     configFile,
	"kubernetes:yaml/v2:ConfigGroup":    configGroup,
	"kubernetes:kustomize/v2:Directory": directory,
	ChartType:                           helmChart,
}

// construction is one component being made.
type construction struct {
	*Env
	monitor *monitor
	report  lifecycle.Reporter
	inputs  state.Value
	prefix  string
	preview bool
	workers int // the engine's
	// registered holds the children, in the order of the output.
	registered []*child
	// provisional is set in a preview that cannot tell what the children will be.
	provisional bool
}

// Construct registers a component and its children, and returns when the engine has finished with all of them.
// stateExists says that the stack is known to have been saved at least once.
func (e *Env) Construct(ctx context.Context, request *pulumirpc.ConstructRequest, stateExists bool) (*pulumirpc.ConstructResponse, error) {
	construct, ok := components[request.Type]
	if !ok {
		return nil, fmt.Errorf("there is no component of the type %s", request.Type)
	}
	connection, err := dial(request.MonitorEndpoint)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	c := &construction{
		Env: e, monitor: &monitor{client: pulumirpc.NewResourceMonitorClient(connection), request: request, stateExists: stateExists},
		inputs: state.Decode(request.Inputs), prefix: request.Name, preview: request.DryRun, workers: int(request.Parallel),
	}
	e.Vault.Remember(c.inputs)
	if prefix, given := c.inputs.Object["resourcePrefix"].(string); given {
		c.prefix = prefix
	}
	if err := c.monitor.registerComponent(ctx); err != nil {
		return nil, err
	}
	c.report = e.Reporter(c.monitor.urn)
	ctx = cluster.WithListener(ctx, c.report)
	// An update insists on the cluster. Without it a chart may lose objects, or passwords that it would look up.
	if c.preview || e.rendering() {
		ctx = cluster.Optional(ctx)
	}

	if unknown := c.unknownInputs(); len(unknown) > 0 {
		err = c.previewAsBefore(ctx, strings.Join(unknown, " and ")+" will not be known until the update")
	} else {
		err = construct(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	// Under an SDK's default provider another process serves the children, and this one what depends on them.
	for _, child := range c.registered {
		if child.planned {
			c.NoteComing(child.Object)
		}
	}
	if c.provisional {
		return c.response(object.Unknown{}), nil
	}
	references := make([]any, len(c.registered))
	for i, child := range c.registered {
		references[i] = child.reference
	}
	return c.response(references), nil
}

func (c *construction) response(resources any) *pulumirpc.ConstructResponse {
	dependencies := &pulumirpc.ConstructResponse_PropertyDependencies{}
	for _, child := range c.registered {
		dependencies.Urns = append(dependencies.Urns, child.reference.URN)
	}
	return &pulumirpc.ConstructResponse{
		Urn:               c.monitor.urn,
		State:             state.Value{Object: object.Object{"resources": resources}}.Encode(),
		StateDependencies: map[string]*pulumirpc.ConstructResponse_PropertyDependencies{"resources": dependencies},
	}
}

// unknownInputs names the inputs without which it cannot be said what the children are.
func (c *construction) unknownInputs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.inputs.Object)), func(key string) bool {
		value := c.inputs.Object[key]
		return !object.HasUnknown(value) || key == "objs" && identified(value)
	})
}

// deploy registers a source's objects as the component's children.
func (c *construction) deploy(ctx context.Context, from source) (err error) {
	if c.registered, err = c.children(ctx, from); err != nil {
		return err
	}
	if len(from.blank) > 0 && !c.Command().Destroy {
		if err := c.refuseLosses(ctx, from.blank); err != nil {
			return err
		}
	}
	return registerAll(ctx, c.registered, c.monitor.registerChild)
}
