package lifecycle

import (
	"context"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// diffUnchecked answers the two Diffs that come without a Check. One follows a refresh, and only shows the drift.
// The other is the engine's probe whether a resource must go along with one that is deleted before its replacement:
// every input that comes from that one is then unknown, so it has to be judged by what else is known.
func (o *Objects) diffUnchecked(ctx context.Context, c Call, prior Prior, e plan.Edit) (Difference, error) {
	d := Difference{Plan: plan.Plan{Changes: e.Changes()}, DeleteFirst: true}
	if !object.HasUnknown(e.New) {
		d.Changes = append(d.Changes, unfinished(prior)...)
	}
	if len(d.Changes) > 0 {
		d.Action = plan.Update
	}
	root := o.doomedBy(prior, c.Patch)
	if !object.HasUnknown(e.New) || root == "" {
		return d, nil
	}
	d.Plan = d.Force(object.PathOf("metadata"), root+" is deleted before its replacement")
	c.Report.Note("is replaced: " + d.Cause())
	if c.Patch {
		return d, nil
	}
	o.Memory.Replaced.Set(keyOf(prior.Live), run.Replacement{})
	successor := prior.declared().Clone()
	if settings.AnnotationsOf(successor).Autonamed {
		successor.Set(successor.Name()+"-next", "metadata", "name") // any name but the old one
	}
	return d, o.guard.Check(ctx, Removal{Object: prior.Live, Successor: successor, Cause: d.Cause()}, c.Report)
}

// doomedBy names the object being replaced that takes this one along, or that cannot go while this one is there.
func (o *Objects) doomedBy(prior Prior, patch bool) string {
	live := prior.Live
	needs := append(object.MountedClaims(live), object.Ref{GVK: object.Namespace, Name: live.Namespace()})
	if live.Is(object.Claim) {
		needs = append(needs, object.Ref{GVK: object.Volume, Name: live.Str("spec", "volumeName")})
	}
	if resource, ok := o.Memory.Definitions.Lookup(live.GroupKind()); ok {
		needs = append(needs, object.Ref{GVK: object.CRD, Name: resource.Plural + "." + live.GVK().Group})
	}
	if patch {
		needs = []object.Ref{live.Ref()}
	}
	for _, ref := range needs {
		if _, replaced := o.Memory.Replaced.Lookup(ref.Key()); replaced {
			return ref.String()
		}
	}
	return ""
}
