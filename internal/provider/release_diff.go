package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/release"
	"github.com/fairlead-dev/fairlead/internal/state"
)

var (
	// releaseIdentity holds the inputs whose change makes another release.
	releaseIdentity = object.MustParsePaths("name", "namespace")
	// observable holds the inputs that a release's record tells, and the one that changes objects without a trace in it.
	observable = object.MustParsePaths("name", "namespace", "version", "values", "postrender")
	// credentials hold the inputs that only get at the chart. Some registries hand out a new password for every run.
	credentials = object.MustParsePaths("repositoryOpts.username", "repositoryOpts.password",
		"repositoryOpts.caFile", "repositoryOpts.certFile", "repositoryOpts.keyFile")
	// repairable holds the changes that need no new revision.
	repairable = append(object.MustParsePaths("manifest"), credentials...)
	// chartSource holds the inputs whose change explains a new checksum.
	chartSource = object.MustParsePaths("chart", "version")
)

func (r releaseResource) Diff(ctx context.Context, request *pulumirpc.DiffRequest, report lifecycle.Reporter) (*pulumirpc.DiffResponse, error) {
	prior, recorded, inputs := decodeReleaseState(request.Olds), state.Decode(request.OldInputs).Object, state.Decode(request.News)
	ignored, notes := ignoredPaths(request.IgnoreChanges), r.releaseNotes.Get(request.Urn)
	var d lifecycle.Difference
	d.Changes = append(prior.changes(recorded, inputs.Object), prior.ailments()...).Outside(ignored)
	unverified := prior.checksum(recorded) == "" || prior.record.Revised
	if notes.checked {
		// A repair makes no revision, so it must not pass over an edit to the chart.
		if len(d.Changes.Outside(repairable)) == 0 {
			d.Changes = append(d.Changes, r.unrecorded(ctx, inputs.Object, notes.chart, unverified, prior).Outside(ignored)...)
		}
		d.Changes = append(d.Changes, prior.newSecrets(inputs, d.Changes)...)
	}
	if len(d.Changes) == 0 {
		return diffResponse(lifecycle.Difference{Plan: plan.Plan{Action: plan.Keep}}), nil
	}
	d.Action, d.Forcing = plan.Update, d.Changes.Touching(releaseIdentity)
	d.DeleteFirst = notes.named && len(d.Forcing) == 0
	blamed := d.Changes
	if len(d.Forcing) > 0 {
		d.Action, blamed = plan.Replace, d.Forcing
	}
	notes = r.releaseNotes.Edit(request.Urn, func(n *releaseNotes) {
		n.old, n.cause = prior.spec(), fmt.Sprintf("%s changed", blamed.Paths())
		n.edited = unverified && d.Changes.Paths().Cover(object.PathOf(checksumKey))
		n.unsure = len(blamed.Where(func(c object.Change) bool { return !object.HasUnknown(c.New) })) == 0
	})
	if !notes.checked && len(d.Forcing) > 0 && notes.unsure { // the engine asks what goes with something that it deletes first
		notes.unsure, notes.cause = false, fmt.Sprintf("%s comes from a resource that is deleted first", blamed.Paths())
		if err := r.vet(ctx, request.Urn, inputs, notes, report); err != nil {
			return nil, err
		}
	}
	response := diffResponse(d)
	for _, c := range d.Changes {
		// What a refresh found is not in the old inputs.
		was, _ := recorded.At(c.Path)
		response.DetailedDiff[c.Path.String()].InputDiff = !object.Equal(was, c.New)
	}
	return response, nil
}

// ailments returns what is wrong with the release as it was last seen, as changes to the outputs that it concerns.
func (s releaseState) ailments() (changes object.Changes) {
	if len(s.record.Drift) > 0 {
		changes = append(changes, changeAt("manifest"))
	}
	if status := s.status(); status.Status != "" && !status.Deployed() {
		changes = append(changes, changeAt("status", "status"))
	}
	return changes
}

// newSecrets returns a change for each value that the outputs hold in the clear, and that has become secret.
func (s releaseState) newSecrets(inputs state.Value, changes object.Changes) object.Changes {
	var prior lifecycle.Prior
	prior.Secrets, prior.Inherited = slices.Concat(s.outputs.Secrets, s.wrapped()), !s.record.Deployed && !s.record.Imported
	return lifecycle.NewSecrets(prior, state.Value{Object: s.outputs.Object, Secrets: inputs.Secrets}, changes)
}

func changeAt(keys ...string) object.Change {
	return object.Change{Kind: object.Changed, Path: object.PathOf(keys...)}
}

// unrecorded asks the cluster for the two changes that state cannot know of: a run that was killed, and a chart
// that is not the one that stock or the helm CLI deployed.
func (r releaseResource) unrecorded(ctx context.Context, inputs object.Object, checked *chart.Chart, unverified bool, prior releaseState) object.Changes {
	spec, _ := specOf(inputs) // they have passed Check
	request := release.Request{Spec: spec, Revision: int(prior.status().Revision)}
	// A published chart is compared only if the record's may have come from anywhere.
	if unverified && checked != nil && (checked.Local || prior.record.Imported || prior.record.Revised) {
		request.Checked = checked
	}
	switch standing, err := r.releases.Standing(cluster.Optional(ctx), request); {
	case err != nil: // without a cluster, state is all that there is to go by
	case standing.Unfinished, !standing.Exists && r.handover().Blind:
		return object.Changes{changeAt("status", "status")}
	case standing.Edited:
		return object.Changes{changeAt(checksumKey)}
	}
	return nil
}

// changes compares checked inputs with the state. recorded is the engine's copy of the old inputs.
func (s releaseState) changes(recorded, inputs object.Object) object.Changes {
	declared, wanted := s.inputs, specInputs(inputs)
	guessed := s.record.Imported && checksumOf(recorded) == ""
	if s.record.Imported && !guessed {
		declared = specInputs(recorded)
	}
	changes := object.DiffValues(withBlanks(declared), withBlanks(wanted))
	if guessed {
		changes = changes.Touching(observable)
	}
	// A refresh may have found that someone else has upgraded the release.
	seen := object.Object{"version": s.outputs.Object["version"], "values": s.outputs.Object["values"]}
	changed := changes.Paths()
	for _, c := range object.DiffValues(seen, object.Object{"version": wanted["version"], "values": wanted["values"]}) {
		if c.Kind != object.Removed && c.New != nil && !changed.Overlap(c.Path) {
			changes = append(changes, c)
		}
	}
	before, after := s.checksum(recorded), checksumOf(inputs)
	if before != "" && after != "" && before != after && len(changes.Touching(chartSource)) == 0 {
		changes = append(changes, object.Change{Kind: object.Changed, Path: object.PathOf(checksumKey), Old: before, New: after})
	}
	return changes
}

// checksum returns the digest of the chart that was last deployed, or "" if we have never seen it. After a swap it
// is at first only in the engine's copy of the inputs, which is stored even when nothing changes.
func (s releaseState) checksum(recorded object.Object) string {
	if sum := checksumOf(s.outputs.Object); sum != "" {
		return sum
	}
	return checksumOf(recorded)
}

// withBlanks fills in the inputs that an older version of stock did not have yet.
func withBlanks(inputs object.Object) object.Object {
	filled := object.Object(maps.Clone(blankInputs))
	maps.Copy(filled, inputs)
	return filled
}
