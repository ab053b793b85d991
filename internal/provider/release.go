package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/release"
	"github.com/fairlead-dev/fairlead/internal/state"
)

const releaseType = "kubernetes:helm.sh/v3:Release"

// releaseResource serves Helm releases.
type releaseResource struct{ *session }

// request describes a call. prior is empty for a resource that is new.
func (r releaseResource) request(urn string, inputs state.Value, prior releaseState, report lifecycle.Reporter) release.Request {
	spec, _ := specOf(inputs.Object) // they have passed Check
	r.Vault.Name(spec.ID())
	r.Vault.Remember(inputs)
	r.Vault.Remember(prior.outputs)
	return release.Request{
		Spec: spec, URN: urn, Mark: prior.record.Mark, Revision: int(prior.status().Revision), Report: report,
		Checked: r.releaseNotes.Get(urn).chart, ResourceNames: prior.resourceNames(),
		Secretive: slices.Concat(inputs.Secrets, prior.outputs.Secrets).Overlap(object.PathOf("values")),
	}
}

// stateOf returns the state after an operation. A release can hold values that the inputs do not. Those that were
// secret stay so, and those that state has never had become so: they may be the secrets of a run that was killed.
func (r releaseResource) stateOf(inputs state.Value, outcome *release.Outcome, prior releaseState) releaseState {
	s := releaseStateOf(inputs, outcome, prior.record)
	values := object.Object{"values": s.outputs.Object["values"]}
	suspects := slices.Concat(prior.outputs.Secrets, r.Vault.Find(values, state.Distinctive))
	for _, c := range object.DiffValues(object.Object{"values": prior.outputs.Object["values"]}, values) {
		if c.Kind != object.Removed {
			suspects = append(suspects, c.Path)
		}
	}
	for _, p := range suspects {
		declared, _ := inputs.Object.At(p)
		if held, ok := s.outputs.Object.At(p); ok && outcome != nil && !object.Equal(declared, held) {
			s.outputs.Secrets = append(slices.Clip(s.outputs.Secrets), p)
		}
	}
	return s
}

const unknownInputs = "the chart cannot be rendered until all its inputs are known"

func (r releaseResource) Create(ctx context.Context, request *pulumirpc.CreateRequest, report lifecycle.Reporter) (*pulumirpc.CreateResponse, error) {
	inputs, fresh := state.Decode(request.Properties), releaseState{record: releaseRecord{Mark: lifecycle.NewMark(request.Urn), Deployed: true}}
	call := r.request(request.Urn, inputs, fresh, report)
	call.Timeout = seconds(request.Timeout)
	if request.Preview {
		return &pulumirpc.CreateResponse{Properties: r.stateOf(inputs, nil, fresh).encode()}, r.previewCreate(ctx, call, inputs)
	}
	outcome, err := r.releases.Deploy(ctx, call, nil)
	if outcome == nil {
		return nil, err
	}
	outputs := r.stateOf(inputs, outcome, fresh).encode()
	if err != nil {
		return nil, &partialError{err, &pulumirpc.ErrorResourceInitFailed{Id: call.ID(), Properties: outputs}}
	}
	return &pulumirpc.CreateResponse{Id: call.ID(), Properties: outputs}, nil
}

func (r releaseResource) previewCreate(ctx context.Context, call release.Request, inputs state.Value) error {
	var replaces string
	if notes := r.releaseNotes.Get(call.URN); notes.replaced {
		replaces = notes.old.ID()
	}
	if !object.HasUnknown(map[string]any(inputs.Object)) {
		return r.releases.Preview(ctx, call, nil, replaces)
	}
	call.Report.Status(unknownInputs)
	if call.Name == "" || call.Namespace == "" || replaces == call.ID() {
		return nil
	}
	return r.releases.PreviewName(ctx, call)
}

func (r releaseResource) Update(ctx context.Context, request *pulumirpc.UpdateRequest, report lifecycle.Reporter) (*pulumirpc.UpdateResponse, error) {
	inputs, prior, ignored := state.Decode(request.News), decodeReleaseState(request.Olds), ignoredPaths(request.IgnoreChanges)
	call := r.request(request.Urn, inputs, prior, report)
	if call.Timeout = seconds(request.Timeout); ignored.Cover(object.PathOf("version")) {
		call.Version = cmp.Or(prior.status().Version, call.Version)
	}
	changes := prior.changes(state.Decode(request.OldInputs).Object, inputs.Object).Outside(ignored)
	previous := &release.Previous{
		Spec: prior.spec(), Drifted: len(prior.record.Drift) > 0,
		Unchanged: len(changes.Outside(credentials)) == 0 && !r.releaseNotes.Get(request.Urn).edited,
	}
	next := prior
	next.record = releaseRecord{Mark: prior.record.Mark, Deployed: true, Drift: prior.record.Drift}
	if request.Preview {
		response := &pulumirpc.UpdateResponse{Properties: r.stateOf(inputs, nil, next).encode()}
		if object.HasUnknown(map[string]any(inputs.Object)) {
			report.Status(unknownInputs)
			return response, nil
		}
		return response, r.releases.Preview(ctx, call, previous, "")
	}
	outcome, err := r.releases.Deploy(ctx, call, previous)
	switch {
	case outcome == nil:
		return nil, err
	case err == nil:
		return &pulumirpc.UpdateResponse{Properties: r.stateOf(inputs, outcome, next).encode()}, nil
	case outcome.Status.Deployed(): // it was rolled back, or not repaired, and what was to do still is
		inputs, next, outcome.Drift = prior.declared(), prior, prior.record.Drift
	}
	return nil, &partialError{err, &pulumirpc.ErrorResourceInitFailed{Id: request.Id, Properties: r.stateOf(inputs, outcome, next).encode()}}
}

func (r releaseResource) Read(ctx context.Context, request *pulumirpc.ReadRequest, report lifecycle.Reporter) (*pulumirpc.ReadResponse, error) {
	ctx, cancel := withTimeout(ctx, request.Timeout)
	defer cancel()
	prior, recorded := decodeReleaseState(request.Properties), state.Decode(request.Inputs)
	if prior.inputs == nil {
		return r.adopt(ctx, request, report)
	}
	// Only a program's inputs have a checksum. Until the engine has stored those, it has the import's.
	if prior.record.Veiled = prior.record.Veiled && checksumOf(recorded.Object) == ""; prior.record.Veiled {
		recorded.Secrets = nil
	}
	r.Vault.Remember(recorded)
	declared := prior.declared()
	declared.Secrets = slices.Concat(declared.Secrets, recorded.Secrets)
	managed := !prior.record.Imported || recorded.Object["chart"] != nil // what get reads has no inputs
	outcome, err := r.releases.Read(ctx, r.request(request.Urn, declared, prior, report), managed)
	if outcome == nil || err != nil {
		return &pulumirpc.ReadResponse{}, err
	}
	if outcome.Unseen {
		outcome.Drift = prior.record.Drift
	}
	if len(outcome.Drift) > 0 {
		report.Warn("the next update will repair these objects:\n  " + strings.Join(outcome.Drift, "\n  "))
	}
	prior.record.Revised = prior.record.Revised || outcome.Status.Revision != prior.status().Revision
	response := &pulumirpc.ReadResponse{Id: request.Id, Properties: r.stateOf(declared, outcome, prior).encode(), Inputs: request.Inputs}
	if managed && !outcome.Status.Deployed() {
		err = fmt.Errorf("revision %d of release %s is %s", outcome.Status.Revision, request.Id, outcome.Status.Status)
		return nil, &partialError{err, &pulumirpc.ErrorResourceInitFailed{Id: request.Id, Properties: response.Properties, Inputs: response.Inputs}}
	}
	return response, nil
}

// adopt reads a release that no state describes, for an import or for get.
func (r releaseResource) adopt(ctx context.Context, request *pulumirpc.ReadRequest, report lifecycle.Reporter) (*pulumirpc.ReadResponse, error) {
	namespace, name := object.SplitID(request.Id)
	spec := release.Spec{Name: name, Namespace: cmp.Or(namespace, r.Client.Namespace())}
	outcome, err := r.releases.Read(ctx, release.Request{Spec: spec, URN: request.Urn, Report: report}, false)
	if outcome == nil || err != nil {
		return &pulumirpc.ReadResponse{}, err
	}
	spec.Version, spec.Values = outcome.Status.Version, outcome.Values
	spec.Chart = chart.Guess(chart.PathsOf(r.Config.Helm), outcome.Status.Chart, spec.Version)
	inputs := state.Value{Object: plain(spec)}
	// What a Secret of the release holds is secret in the values too.
	for _, p := range r.Vault.Find(spec.Values, state.Distinctive) {
		inputs.Secrets = append(inputs.Secrets, slices.Concat(object.PathOf("values"), p))
	}
	// `pulumi import` has no program to wait for, and would write the veil into the code that it generates.
	record := releaseRecord{Imported: true, Veiled: len(spec.Values) > 0 && !r.Command().Import}
	outputs := releaseStateOf(inputs, outcome, record).encode()
	if record.Veiled {
		inputs.Secrets = object.Paths{object.PathOf("values")}
	}
	return &pulumirpc.ReadResponse{Id: spec.ID(), Properties: outputs, Inputs: inputs.Encode()}, nil
}

func (r releaseResource) Delete(ctx context.Context, request *pulumirpc.DeleteRequest, report lifecycle.Reporter) error {
	prior, recorded := decodeReleaseState(request.Properties), state.Decode(request.OldInputs)
	declared := prior.declared()
	if declared.Object = withBlanks(declared.Object); prior.record.Imported {
		maps.Copy(declared.Object, specInputs(recorded.Object))
	}
	r.Vault.Remember(recorded)
	call := r.request(request.Urn, declared, prior, report)
	call.Namespace, call.Name = object.SplitID(request.Id)
	call.Timeout = seconds(request.Timeout)
	holder := r.Memory.Holders.Get(releaseKey(call.Spec))
	if holder != "" && holder != request.Urn && !r.releaseNotes.Get(request.Urn).replaced {
		report.Warn(fmt.Sprintf("release %s is not uninstalled: it now belongs to the resource %s", request.Id, holder))
		return nil
	}
	return r.releases.Uninstall(ctx, call)
}
