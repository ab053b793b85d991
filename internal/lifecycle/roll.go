package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// A workload rolls when a ConfigMap or Secret that it reads is edited in place: we stamp its pod template.
// The stamp has a field manager of its own, or the next apply, ours or stock's, would remove it and roll again.
const (
	stampAnnotation = "fairlead.dev/configRevision"
	stampManager    = "fairlead-restart"
)

var stampKeys = []string{"spec", "template", "metadata", "annotations", stampAnnotation}

// noteConfig tells the workloads that are diffed later how a ConfigMap or Secret stands.
func (s Setting) noteConfig(c Call, prior Prior, changes object.Changes) {
	if plan.ChangesContent(changes) {
		s.noteChanging(c, keyOf(prior.Live))
	} else {
		s.Memory.Configs.Set(keyOf(prior.Live), &run.Config{Revision: prior.Revision})
	}
}

// noteMade is noteConfig for a named one that is created, or that takes over the object found. Pods may have read
// an earlier object of its name, and what that held is not known.
func (s Setting) noteMade(c Call, made, found object.Object) {
	compared := s.Memory.Configs.Get(keyOf(made)) != nil || s.Memory.Resources.Get(c.URN).Config != nil
	if c.Patch || compared || !plan.IsConfig(made) || s.mutable(made.GVK()) || settings.AnnotationsOf(made).Autonamed {
		return
	}
	if found != nil && !madeFor(found, c.URN) && !plan.ChangesContent(object.Diff(object.Normalize(found), object.Normalize(made))) {
		s.Memory.Configs.Set(keyOf(made), &run.Config{})
		return
	}
	s.noteChanging(c, keyOf(made))
}

func (s Setting) noteChanging(c Call, key object.Key) {
	config := run.ChangingConfig(nonce())
	s.Memory.Resources.Edit(c.URN, func(r *run.Resource) { r.Config = config })
	s.Memory.Configs.Set(key, config)
}

// mutable reports whether one of stock's settings has a kind of configuration change with no roll.
func (s Setting) mutable(kind schema.GroupVersionKind) bool {
	return s.Config.ConfigMapMutable && kind == object.ConfigMap || s.Config.SecretMutable && kind == object.Secret
}

// configOf returns what the run knows of a configuration, or nil. One that is new to the stack has no Diff, and with
// no dependency between them its Create is still under way when the workload is diffed.
func (s Setting) configOf(ctx context.Context, ref object.Ref) *run.Config {
	if holder := s.Memory.Holders.Get(ref.Key()); holder != "" && s.Memory.Resources.Get(holder).Old == nil && !s.mutable(ref.GVK) {
		const patience = 3 * time.Second
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		for pause := (cluster.Backoff{}); s.Memory.Configs.Get(ref.Key()) == nil && ctx.Err() == nil; {
			pause.Wait(ctx)
		}
	}
	return s.Memory.Configs.Get(ref.Key())
}

// settleConfig announces the end of a write, and returns the revision that the object now has if it is a config.
func (s Setting) settleConfig(c Call, o object.Object, revision string, written bool) string {
	if config := s.Memory.Resources.Get(c.URN).Config; config != nil {
		config.Settle(written)
		revision = config.Revision
	}
	if plan.IsConfig(o) && !c.Patch && written && s.Memory.Configs.Get(keyOf(o)) == nil {
		s.Memory.Configs.Set(keyOf(o), &run.Config{Revision: revision})
	}
	return revision
}

// seenKey names a configuration in a workload's state.
func seenKey(config object.Ref) string { return config.GVK.Kind + "/" + config.Name }

// planRoll makes a workload's plan an update if its pods will have read older configuration than the cluster has.
func (s Setting) planRoll(ctx context.Context, c Call, prior Prior, workload object.Object, p plan.Plan) plan.Plan {
	if !settings.AnnotationsOf(workload).Restart {
		return p
	}
	var stale []string
	read := object.UsedConfig(prior.Live)
	for _, ref := range object.UsedConfig(workload) {
		if !slices.Contains(read, ref) {
			continue
		}
		config := s.configOf(ctx, ref)
		if config != nil && (config.Changing || plan.Missed(prior.Seen[seenKey(ref)], config.Revision)) {
			stale = append(stale, seenKey(ref))
		}
	}
	if len(stale) == 0 {
		return p
	}
	s.Memory.Resources.Edit(c.URN, func(r *run.Resource) { r.Stale = stale })
	c.Report.Note("rolls its pods, since their configuration changes: " + plan.Enumerate(stale))
	p.Action = plan.Update
	p.Changes = append(slices.Clip(p.Changes), object.Change{Kind: object.Changed, Path: object.PathOf(stampKeys...)})
	return p
}

// seenConfigs waits for the configuration of a workload to be written, and returns the revisions that new pods read.
func (s Setting) seenConfigs(ctx context.Context, c Call, workload object.Object, before map[string]string) map[string]string {
	if !plan.Rolls(workload) || c.Patch {
		return nil
	}
	seen := map[string]string{}
	for _, ref := range object.UsedConfig(workload) {
		key := seenKey(ref)
		if config := s.Memory.Configs.Get(ref.Key()); config != nil && config.InPlace(ctx) {
			seen[key] = plan.Revision(config.Revision)
		} else if before[key] != "" {
			seen[key] = before[key]
		}
	}
	return seen
}

// roll stamps a workload whose configuration has changed, unless the update has started a rollout already. Where the
// pods stay, it puts back in seen what they have read, for a configuration that was diffed too late for the plan.
func (o *Objects) roll(ctx context.Context, u *update, written object.Object, seen map[string]string) (object.Object, error) {
	moved := slices.ContainsFunc(o.Memory.Resources.Get(u.URN).Stale, func(key string) bool {
		return seen[key] != u.prior.Seen[key]
	})
	if u.startedRollout(written) {
		return written, nil
	}
	if !moved {
		for key := range seen {
			seen[key] = cmp.Or(u.prior.Seen[key], seen[key])
		}
		return written, nil
	}
	// The same revisions make the same stamp, so a run that repeats an interrupted one does not roll twice.
	stamp := addressed(written, object.Object{})
	stamp.Set(shortHash(fmt.Sprint(seen)), stampKeys...)
	stamped, err := o.Client.Apply(ctx, stamp, cluster.Write{Manager: stampManager, Force: true})
	if cluster.IsUnfitForApply(err) {
		stamped, err = o.Client.MergePatch(ctx, stamp.Ref(), stamp, cluster.Write{Manager: stampManager})
	}
	return stamped, err
}

// startedRollout reports whether the program's own change has given the pods another template. A change that only
// spells out a default has not.
func (u *update) startedRollout(written object.Object) bool {
	before := u.prior.Live
	if u.live != nil {
		before = u.live
	}
	template := object.Paths{object.PathOf("spec", "template")}
	return len(u.changes.Touching(template)) > 0 && !object.Equal(before.Get("spec", "template"), written.Get("spec", "template"))
}
