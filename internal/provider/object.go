package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/component"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// objectResource serves the resources that are one Kubernetes object, or a Patch of one.
type objectResource struct{ *session }

// kindOf reads a token of the form package:group/version:Kind.
func kindOf(token string) (schema.GroupVersionKind, error) {
	parts := strings.Split(token, ":")
	if len(parts) != 3 || strings.Count(parts[1], "/") != 1 && parts[1] != "v1" {
		return schema.GroupVersionKind{}, fmt.Errorf("the type %q is not of the form kubernetes:GROUP/VERSION:Kind", token)
	}
	return schema.FromAPIVersionAndKind(strings.TrimPrefix(parts[1], "core/"), parts[2]), nil
}

// callFor describes a resource, whose declared kind tells a Patch from a kind that merely ends in that word.
func callFor(urn, declaredKind string, report lifecycle.Reporter) (lifecycle.Call, error) {
	kind, err := kindOf(state.TypeOf(urn))
	c := lifecycle.Call{URN: urn, Kind: kind, Report: report, InChart: strings.Contains(urn, component.ChartType+"$")}
	if target, ok := strings.CutSuffix(kind.Kind, "Patch"); ok && (declaredKind == target || declaredKind == "" && object.IsBuiltinGroup(kind.Group)) {
		c.Patch, c.Kind.Kind = true, target
	}
	return c, err
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// ignoredPaths leaves out what cannot be read, as the engine does.
func ignoredPaths(texts []string) object.Paths {
	var paths object.Paths
	for _, text := range texts {
		if p, err := object.ParsePath(text); err == nil {
			paths = append(paths, p)
		}
	}
	return paths
}

// ignoredIn adds to a Secret's ignored paths the place where stringData is stored. The engine, finding none in the
// old inputs, takes it out of the new ones, which would otherwise remove those keys from the Secret.
func ignoredIn(kind schema.GroupVersionKind, texts []string) object.Paths {
	paths := ignoredPaths(texts)
	for _, p := range paths {
		if kind == object.Secret && p[0].Key == "stringData" {
			paths = append(paths, append(object.PathOf("data"), p[1:]...))
		}
	}
	return paths
}

func priorOf(id string, outputs, inputs *structpb.Struct) lifecycle.Prior {
	return lifecycle.Prior{ID: id, Checkpoint: state.DecodeCheckpoint(outputs), Recorded: state.DecodeInputs(inputs)}
}

// failure attaches to an error the state that there is, if any.
func failure(err error, id string, saved state.Checkpoint) error {
	if err == nil || saved.Live == nil {
		return err
	}
	return &partialError{err, &pulumirpc.ErrorResourceInitFailed{Id: id, Properties: saved.Encode()}}
}

func (r objectResource) Check(ctx context.Context, request *pulumirpc.CheckRequest, report lifecycle.Reporter) (*pulumirpc.CheckResponse, error) {
	declared := state.Decode(request.News)
	c, err := callFor(request.Urn, declared.Object.Kind(), report)
	if err != nil {
		return nil, err
	}
	if apiVersion := declared.Object.APIVersion(); apiVersion == "" || apiVersion == "core/v1" {
		declared.Object["apiVersion"] = c.Kind.GroupVersion().String()
	}
	if declared.Object.Kind() == "" {
		declared.Object["kind"] = c.Kind.Kind
	}
	r.Vault.Remember(declared)
	if c.Patch {
		warnOfEmptyValues(declared.Object, report)
	}
	declared.Object = object.NormalizeInPlace(declared.Object)

	old := state.Decode(request.Olds).Object
	checked, err := r.life.Check(ctx, c, old, declared, namingOf(request))
	if err != nil {
		return nil, err
	}
	return &pulumirpc.CheckResponse{Inputs: state.EncodeInputs(checked)}, nil
}

// warnOfEmptyValues names what a Patch does not send. To send it would have a program that is unchanged since stock
// clear other managers' fields.
func warnOfEmptyValues(patch object.Object, report lifecycle.Reporter) {
	if patch.Is(object.Secret) { // its empty texts are sent, in data
		return
	}
	var dropped []string
	for _, c := range object.DiffValues(patch, object.Normalize(patch)) {
		list, isList := c.Old.([]any)
		if c.Kind == object.Removed && (c.Old == false || c.Old == "" || c.Old == int64(0) || isList && len(list) == 0) {
			dropped = append(dropped, c.Path.String())
		}
	}
	if len(dropped) > 0 {
		report.Warn("this Patch does not change " + plan.Enumerate(dropped) + ": an empty value counts as none there. " +
			"To clear such a field, change it where it is set")
	}
}

func namingOf(request *pulumirpc.CheckRequest) plan.Naming {
	return plan.Naming{
		Resource: resourceName(request.Urn), Seed: request.RandomSeed, Proposed: request.Autonaming.GetProposedName(),
		Disabled: request.Autonaming.GetMode() == pulumirpc.CheckRequest_AutonamingOptions_DISABLE,
	}
}

func (r objectResource) Diff(ctx context.Context, request *pulumirpc.DiffRequest, report lifecycle.Reporter) (*pulumirpc.DiffResponse, error) {
	prior, desired := priorOf(request.Id, request.Olds, request.OldInputs), state.DecodeInputs(request.News)
	c, err := callFor(request.Urn, prior.Live.Kind(), report)
	if err != nil {
		return nil, err
	}
	c.Ignored = ignoredIn(c.Kind, request.IgnoreChanges)
	d, err := r.life.Diff(ctx, c, prior, desired)
	if err != nil {
		return nil, err
	}
	return diffResponse(d), nil
}

func (r objectResource) Create(ctx context.Context, request *pulumirpc.CreateRequest, report lifecycle.Reporter) (*pulumirpc.CreateResponse, error) {
	desired := state.DecodeInputs(request.Properties)
	c, err := callFor(request.Urn, desired.Object.Kind(), report)
	if err != nil {
		return nil, err
	}
	c.Preview, c.Timeout = request.Preview, seconds(request.Timeout)
	saved, err := r.life.Create(ctx, c, desired)
	saved = r.Conceal(c, lifecycle.Prior{}, saved)
	switch id := saved.Live.Ref().ID(); {
	case c.Preview && err != nil:
		return nil, err
	case c.Preview:
		return &pulumirpc.CreateResponse{Properties: saved.EncodePreview()}, nil
	case err != nil:
		return nil, failure(err, id, saved)
	default:
		return &pulumirpc.CreateResponse{Id: id, Properties: saved.Encode()}, nil
	}
}

func (r objectResource) Read(ctx context.Context, request *pulumirpc.ReadRequest, report lifecycle.Reporter) (*pulumirpc.ReadResponse, error) {
	prior := priorOf(request.Id, request.Properties, request.Inputs)
	c, err := callFor(request.Urn, prior.Live.Kind(), report)
	if err != nil {
		return nil, err
	}
	r.remember(prior)
	ctx, cancel := withTimeout(ctx, request.Timeout)
	defer cancel()
	saved, err := r.life.Read(ctx, c, prior)
	if saved = r.Conceal(c, prior, saved); saved.Live == nil {
		return &pulumirpc.ReadResponse{}, err
	}
	outputs := saved.Encode()
	if saved.Imported && prior.Inputs.Kind() == "" {
		// `pulumi import` writes a program from these inputs, and drops each part of a CRD's schema that has a key
		// which the SDKs do not know.
		saved.Inputs.UseSDKSpelling()
	}
	inputs := state.EncodeInputs(state.Value{Object: saved.Inputs, Secrets: saved.Secrets})
	if err != nil {
		return nil, &partialError{err, &pulumirpc.ErrorResourceInitFailed{Id: request.Id, Properties: outputs, Inputs: inputs}}
	}
	return &pulumirpc.ReadResponse{Id: request.Id, Properties: outputs, Inputs: inputs}, nil
}

func withTimeout(ctx context.Context, limit float64) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, seconds(limit), lifecycle.Limit{Setting: lifecycle.CustomTimeouts})
}

// remember learns the secrets of a resource for the calls that have no Check before them.
func (r objectResource) remember(prior lifecycle.Prior) {
	r.Vault.Name(prior.ID)
	r.Vault.Remember(state.Value{Object: prior.Inputs, Secrets: prior.Secrets})
	r.Vault.Remember(state.Value{Object: prior.Live, Secrets: prior.Concealed})
}

func (r objectResource) Update(ctx context.Context, request *pulumirpc.UpdateRequest, report lifecycle.Reporter) (*pulumirpc.UpdateResponse, error) {
	prior, desired := priorOf(request.Id, request.Olds, request.OldInputs), state.DecodeInputs(request.News)
	c, err := callFor(request.Urn, desired.Object.Kind(), report)
	if err != nil {
		return nil, err
	}
	c.Preview, c.Timeout, c.Ignored = request.Preview, seconds(request.Timeout), ignoredIn(c.Kind, request.IgnoreChanges)
	saved, err := r.life.Update(ctx, c, prior, desired)
	saved = r.Conceal(c, prior, saved)
	switch {
	case err == nil && c.Preview:
		return &pulumirpc.UpdateResponse{Properties: saved.EncodePreview()}, nil
	case err == nil:
		return &pulumirpc.UpdateResponse{Properties: saved.Encode()}, nil
	case c.Preview:
		return nil, err
	}
	return nil, failure(err, request.Id, saved)
}

func (r objectResource) Delete(ctx context.Context, request *pulumirpc.DeleteRequest, report lifecycle.Reporter) error {
	prior := priorOf(request.Id, request.Properties, request.OldInputs)
	c, err := callFor(request.Urn, prior.Live.Kind(), report)
	if err != nil {
		return err
	}
	r.remember(prior)
	if err := r.components.VetDelete(c.URN, prior.Live.Ref()); err != nil {
		return err
	}
	c.Timeout = seconds(request.Timeout)
	saved, err := r.life.Delete(ctx, c, prior)
	return failure(err, request.Id, r.Conceal(c, prior, saved))
}
