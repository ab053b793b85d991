package component

import (
	"context"
	"fmt"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// maxMessage is the engine's own limit.
const maxMessage = 400 << 20

const getResource = "pulumi:pulumi:getResource"

// monitor is the engine's resource monitor, as one Construct request uses it.
type monitor struct {
	client  pulumirpc.ResourceMonitorClient
	request *pulumirpc.ConstructRequest
	urn     string // the component's, once it is registered
	// stateExists is set once it is certain that the stack has been saved.
	stateExists bool
}

func dial(endpoint string) (*grpc.ClientConn, error) {
	return grpc.NewClient(endpoint, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage)),
		grpc.WithInitialWindowSize(1<<22), grpc.WithInitialConnWindowSize(1<<24))
}

// registerComponent hands the program's options back to the engine, which passes on to the children those that
// they inherit.
func (m *monitor) registerComponent(ctx context.Context) error {
	r := m.request
	request := &pulumirpc.RegisterResourceRequest{
		Type: r.Type, Name: r.Name, Parent: r.Parent, Object: state.Value{}.Encode(),
		Dependencies: r.Dependencies, Providers: r.Providers, Aliases: r.Aliases, AliasSpecs: true,
		Protect: r.Protect, RetainOnDelete: r.RetainOnDelete, DeletedWith: r.DeletedWith,
		IgnoreChanges: r.IgnoreChanges, ReplaceOnChanges: r.ReplaceOnChanges, ReplaceWith: r.ReplaceWith,
		ReplacementTrigger: r.ReplacementTrigger, AdditionalSecretOutputs: r.AdditionalSecretOutputs,
		DeleteBeforeReplace: r.GetDeleteBeforeReplace(), DeleteBeforeReplaceDefined: r.DeleteBeforeReplace != nil,
		ParentStackTraceHandle: r.StackTraceHandle, AcceptSecrets: true, SupportsResultReporting: true,
	}
	if t := r.CustomTimeouts; t != nil {
		request.CustomTimeouts = &pulumirpc.RegisterResourceRequest_CustomTimeouts{
			Create: t.Create, Update: t.Update, Delete: t.Delete, Read: t.Read,
		}
	}
	if h := r.ResourceHooks; h != nil {
		request.Hooks = &pulumirpc.RegisterResourceRequest_ResourceHooksBinding{
			BeforeCreate: h.BeforeCreate, AfterCreate: h.AfterCreate, BeforeUpdate: h.BeforeUpdate,
			AfterUpdate: h.AfterUpdate, BeforeDelete: h.BeforeDelete, AfterDelete: h.AfterDelete, OnError: h.OnError,
		}
	}
	response, err := m.client.RegisterResource(ctx, request)
	m.urn = response.GetUrn()
	return err
}

// registerChild returns when the engine has finished with the child, which for a create includes the wait.
func (m *monitor) registerChild(ctx context.Context, c *child) error {
	inputs := state.EncodeInputs(c.Value)
	request := &pulumirpc.RegisterResourceRequest{
		Type: tokenOf(c.Object.GVK()), Name: c.name, Parent: m.urn, Custom: true, Object: inputs,
		Provider: m.request.Providers["kubernetes"], AliasSpecs: true, AcceptSecrets: true,
		SupportsPartialValues: true, SupportsResultReporting: true,
		// Without an entry for each, the engine takes every input to be computed from every dependency, and would
		// replace a Namespace's objects with it.
		PropertyDependencies: map[string]*pulumirpc.RegisterResourceRequest_PropertyDependencies{},
	}
	for key := range inputs.Fields {
		request.PropertyDependencies[key] = &pulumirpc.RegisterResourceRequest_PropertyDependencies{}
	}
	for _, need := range c.needs {
		request.Dependencies = append(request.Dependencies, need.reference.URN)
	}
	for _, alias := range c.aliases {
		spec := &pulumirpc.Alias_Spec{Name: alias.name, Type: alias.token}
		request.Aliases = append(request.Aliases, &pulumirpc.Alias{Alias: &pulumirpc.Alias_Spec_{Spec: spec}})
	}
	if c.retain {
		request.RetainOnDelete = proto.Bool(true)
	}
	response, err := m.client.RegisterResource(ctx, request)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Object.Ref(), err)
	}
	c.reference = state.Reference{URN: response.Urn, ID: response.Id}
	c.applied = response.Result == pulumirpc.Result_SUCCESS && !response.Unknown
	c.planned = m.request.DryRun && response.Object.GetFields()[state.InputsKey] == nil // which only stored outputs have
	return nil
}

// saveOutputs stores outputs on the component. The engine allows it once.
func (m *monitor) saveOutputs(ctx context.Context, outputs state.Value) error {
	_, err := m.client.RegisterResourceOutputs(ctx,
		&pulumirpc.RegisterResourceOutputsRequest{Urn: m.urn, Outputs: outputs.Encode()})
	return err
}

// savedOutputs returns what an earlier run stored, even if the component had another name then.
func (m *monitor) savedOutputs(ctx context.Context) (state.Value, error) {
	result, err := m.askEngine(ctx, getResource, object.Object{"urn": m.urn})
	outputs := result.Under("state")
	m.stateExists = m.stateExists || len(outputs.Object) > 0
	return outputs, err
}

// hasState must hold before [monitor.stackOutputs] is called: the CLI crashes when it is asked for the resources of
// a stack on a file or bucket backend that has never been saved.
func (m *monitor) hasState(ctx context.Context) bool {
	if !m.stateExists && m.request.DryRun {
		// A new SDK version brings a new provider. The engine's own, through which the SDKs read a component's
		// children, stays, and in a preview it has an ID only if it is in state.
		urn := fmt.Sprintf("urn:pulumi:%s::%s::pulumi:providers:pulumi::default", m.request.Stack, m.request.Project)
		builtin, _ := m.askEngine(ctx, getResource, object.Object{"urn": urn}) // no answer is no proof
		m.stateExists = builtin.Object.Str("id") != ""
	}
	return m.stateExists
}

// stackOutputs returns the type and outputs of every resource in the stack's state, by URN. Nothing else shows a
// provider the children of an earlier run. It makes the engine load the state again, so it is for rare cases.
func (m *monitor) stackOutputs(ctx context.Context) (state.Value, error) {
	stack := m.request.Stack
	if m.request.Organization != "" {
		stack = m.request.Organization + "/" + m.request.Project + "/" + stack
	}
	const function = "pulumi:pulumi:readStackResourceOutputs"
	result, err := m.askEngine(ctx, function, object.Object{"stackName": stack})
	if err != nil && stack != m.request.Stack { // a file backend from before projects knows only the short name
		result, err = m.askEngine(ctx, function, object.Object{"stackName": m.request.Stack})
	}
	return result.Under("outputs"), err
}

func (m *monitor) askEngine(ctx context.Context, function string, args object.Object) (state.Value, error) {
	response, err := m.client.Invoke(ctx, &pulumirpc.ResourceInvokeRequest{Tok: function, Args: state.Value{Object: args}.Encode()})
	if err != nil {
		return state.Value{}, fmt.Errorf("cannot read the stack's state: %w", err)
	}
	return state.Decode(response.Return), nil
}
