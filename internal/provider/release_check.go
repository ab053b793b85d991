package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/component"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/release"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// releaseNotes is what this run has seen of one Release.
type releaseNotes struct {
	checked bool
	// chart is the one that Check has pinned, if it could.
	chart *chart.Chart
	// named is set if the program gives the name.
	named bool
	// old is the release in state, if there is one, and replaced says that it is to make way for another.
	old      release.Spec
	replaced bool
	// cause says which changes Diff found, and unsure that they rest on unknown values.
	cause  string
	unsure bool
	// edited is set if the chart differs from the one in the record, for a release with no checksum in state.
	edited bool
}

// sourceInputs say which chart is meant.
var sourceInputs = []string{"chart", "version", "devel", "repositoryOpts", "verify", "keyring", "dependencyUpdate"}

// Check completes the inputs as stock does, and pins the chart. The engine checks a second time, with no old inputs,
// once it has decided on a replacement and before it deletes anything, so that is where a replacement is vetted.
func (r releaseResource) Check(ctx context.Context, request *pulumirpc.CheckRequest, report lifecycle.Reporter) (*pulumirpc.CheckResponse, error) {
	declared, old := state.Decode(request.News), state.Decode(request.Olds).Object
	r.Vault.Remember(declared)
	inputs, err := r.complete(ctx, request, declared, old)
	if err != nil {
		return nil, err
	}
	r.Vault.Remember(inputs)
	spec, err := specOf(inputs.Object)
	if err != nil {
		return nil, err
	}
	if err := r.pin(ctx, request.Urn, inputs.Object, spec); err != nil {
		// `pulumi import` only warns of a failure, and it can but guess where a chart came from.
		failure := &pulumirpc.CheckFailure{Reason: r.Vault.Redact(err.Error())}
		return &pulumirpc.CheckResponse{Inputs: inputs.Encode(), Failures: []*pulumirpc.CheckFailure{failure}}, nil
	}
	if spec.AllowNullValues {
		report.Warn("allowNullValues has no effect: nulls are always kept")
	}
	r.Vault.Name(spec.ID())
	r.Memory.Holders.Set(releaseKey(spec), request.Urn)
	again := len(old) == 0 && r.releaseNotes.Get(request.Urn).old.Name != ""
	if !again && r.objects != nil {
		r.objects.HandOver(lifecycle.Handover{})
	}
	notes := r.releaseNotes.Edit(request.Urn, func(n *releaseNotes) {
		n.checked, n.named = true, declared.Object["name"] != nil
		switch {
		case len(old) > 0:
			n.old, _ = specOf(old)
		case again:
			n.replaced = true
		case n.named && spec.Name != "" && r.Command().Replaces(request.Urn):
			n.old, n.replaced, n.cause = spec, true, "the command line asks for that"
		}
	})
	if notes.replaced {
		if err := r.vet(ctx, request.Urn, inputs, notes, report); err != nil {
			return nil, err
		}
	}
	return &pulumirpc.CheckResponse{Inputs: inputs.Encode()}, nil
}

// releaseKey stands for a release among the objects that the program declares.
func releaseKey(spec release.Spec) object.Key {
	key := object.Key{Namespace: spec.Namespace, Name: spec.Name}
	key.Kind.Group, key.Kind.Kind = "helm.sh", "Release"
	return key
}

func (r releaseResource) complete(ctx context.Context, request *pulumirpc.CheckRequest, declared state.Value, old object.Object) (state.Value, error) {
	o := withBlanks(specInputs(declared.Object))
	inputs := state.Value{Object: o, Secrets: slices.DeleteFunc(slices.Clone(declared.Secrets), func(p object.Path) bool {
		return len(p) > 0 && (p[0].Key == "values" || p[0].Key == "valueYamlFiles")
	})}
	if repository := o.Map("repositoryOpts"); repository != nil {
		filled := plain(release.Repository{})
		for key := range filled {
			filled[key] = cmp.Or(repository[key], filled[key])
		}
		if o["repositoryOpts"] = filled; filled["password"] != "" {
			inputs.Secrets = append(inputs.Secrets, object.PathOf("repositoryOpts", "password"))
		}
	}
	if o["namespace"] == "" {
		o["namespace"] = r.Client.Namespace()
	}
	if o["timeout"] == int64(0) && o["skipAwait"] != true {
		o["timeout"] = int64(release.DefaultTimeout)
	}
	if o["verify"] == true && o["keyring"] == "" {
		o["keyring"] = chart.DefaultKeyring()
	}
	// The engine gives no old inputs for a replacement either, whose old release is in state and keeps its name.
	if namespace := o.Str("namespace"); o["name"] == "" && len(old) == 0 && namespace != "" &&
		!r.releaseNotes.Get(request.Urn).checked && !r.Command().Replaces(request.Urn) {
		o["name"] = r.releases.Unfinished(ctx, namespace, request.Urn)
	}
	if err := nameRelease(o, old, request); err != nil {
		return inputs, err
	}
	if object.IsUnknown(o["values"]) || object.HasUnknown(declared.Object["valueYamlFiles"]) {
		o["values"] = object.Unknown{}
		return inputs, nil
	}
	if o.Map("values") == nil {
		return inputs, errors.New("values must be a map")
	}
	values, err := component.ChartValues(ctx, declared)
	inputs.Put("values", values)
	return inputs, err
}

// nameRelease keeps the name that a release has, or draws one. As in stock, the stack's autonaming does not apply.
func nameRelease(o, old object.Object, request *pulumirpc.CheckRequest) (err error) {
	if o["name"] == "" {
		if o["name"] = old.Str("name"); o["name"] == "" {
			o["name"], err = plan.Naming{Resource: resourceName(request.Urn), Seed: request.RandomSeed}.Generate()
		}
	}
	if name := o.Str("name"); err == nil && name != "" && chartutil.ValidateReleaseName(name) != nil {
		return fmt.Errorf("%q cannot be a release's name: set name to at most 53 lower-case letters, digits, dots and hyphens", name)
	}
	return err
}

// specOf reads checked inputs. What is unknown is left unset.
func specOf(inputs object.Object) (spec release.Spec, err error) {
	known := specInputs(inputs)
	maps.DeleteFunc(known, func(_ string, value any) bool { return object.HasUnknown(value) })
	err = convert(known, &spec)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("the input %s must be of type %s", wrong.Field, wrong.Type)
	}
	return spec, err
}

// pin writes the chart's exact version and its digest into the inputs.
func (r releaseResource) pin(ctx context.Context, urn string, inputs object.Object, spec release.Spec) error {
	if slices.ContainsFunc(sourceInputs, func(key string) bool { return object.HasUnknown(inputs[key]) }) {
		return nil
	}
	c, err := r.releases.Chart(ctx, release.Request{Spec: spec})
	if err == nil {
		r.releaseNotes.Edit(urn, func(n *releaseNotes) { n.chart = c })
		inputs["version"], inputs[checksumKey] = c.Version(), c.Digest()
	} else if object.HasUnknown(map[string]any(inputs)) {
		return nil // the step that the Release waits for may also bring the chart
	}
	return err
}

func (r releaseResource) vet(ctx context.Context, urn string, inputs state.Value, notes releaseNotes, report lifecycle.Reporter) error {
	replacement := release.Replacement{
		Old: notes.old, Unsure: notes.unsure, Unknown: object.HasUnknown(map[string]any(inputs.Object)),
		Cause: cmp.Or(notes.cause, "a resource option such as replaceWith or replacementTrigger asks for that"),
	}
	if former := r.handover().Former; former != nil {
		replacement.Client, replacement.Cause = former, "its provider now leads to another cluster"
	}
	return r.releases.Vet(ctx, r.request(urn, inputs, releaseState{}, report), replacement)
}

func (r releaseResource) handover() lifecycle.Handover {
	if r.objects == nil {
		return lifecycle.Handover{}
	}
	return r.objects.Handover()
}
