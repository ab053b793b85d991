package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// The labels that we add to a record. The helm CLI carries them along.
const (
	markLabel    = object.MarkAnnotation
	timeoutLabel = "fairlead.dev/timeout"
)

// verb is what a revision does, with what goes with that.
type verb struct {
	name      string
	pending   common.Status
	pre, post chart.Event
	done      string
}

var (
	install  = verb{"install", common.StatusPendingInstall, chart.PreInstall, chart.PostInstall, "Install complete"}
	upgrade  = verb{"upgrade", common.StatusPendingUpgrade, chart.PreUpgrade, chart.PostUpgrade, "Upgrade complete"}
	rollback = verb{"rollback", common.StatusPendingRollback, chart.PreRollback, chart.PostRollback, ""}
)

// revision is a revision that is about to be made.
type revision struct {
	verb
	record    *record
	documents []manifest.Document
	// hooks are those to run, which are not all that the record lists.
	hooks []chart.Hook
	items items
	// restore takes back what others changed in custom resources too.
	restore bool
}

// lastGood returns the last revision that succeeded, or nil.
func (op *operation) lastGood() *record {
	if len(op.records) == 0 {
		return nil
	}
	if status := op.records[0].Info.Status; status == common.StatusDeployed || status == common.StatusSuperseded {
		return op.records[0]
	}
	return nil
}

// verb is install until one has succeeded. Helm would upgrade a failed install, and so never run its remaining hooks,
// and run those that expect a working release.
func (op *operation) verb() verb {
	if op.lastGood() == nil {
		return install
	}
	return upgrade
}

// plan turns what was rendered into a revision, whose items have yet to be observed.
func (op *operation) plan(ctx context.Context, rendered *chart.Rendered, previous *Previous) (*revision, error) {
	documents, err := manifest.Unpack(rendered.Documents, manifest.Lenient)
	if err != nil {
		return nil, err
	}
	op.learn(manifest.Objects(documents)...)
	r := op.newRevision(op.verb(), rendered)
	r.documents, r.restore = documents, previous != nil && previous.Drifted
	for _, hook := range rendered.Hooks {
		op.learn(hook.Object)
		r.record.Hooks = append(r.record.Hooks, hook.Hook)
	}
	if r.verb == install && !op.DisableWebhooks || r.verb == upgrade && !op.DisableCRDHooks {
		r.hooks = rendered.Hooks
	}
	op.skipFinishedHooks(r)
	if r.items, err = op.match(ctx, documents, op.manifests...); err != nil {
		return nil, err
	}
	return r, slices.Concat(r.items.wanted(), r.hookItems()).each(func(it *item) error { return checkTypes(it.wanted) })
}

// checkTypes finds a value of the wrong type in a built-in kind, with no request and before anything is written.
func checkTypes(o object.Object) error {
	typed, err := scheme.Scheme.New(o.GVK())
	if err != nil {
		return nil
	}
	data, err := json.Marshal(o)
	if err == nil {
		err = utiljson.Unmarshal(data, typed)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		given, _, _ := strings.Cut(wrong.Value, " ") // a number's value follows, and may be secret
		return fmt.Errorf("%s must be of type %s, not %s", wrong.Field, wrong.Type, given)
	}
	return err
}

func (r *revision) dueHooks() []chart.Hook {
	return slices.DeleteFunc(slices.Clone(r.hooks), func(h chart.Hook) bool { return !h.RunsAt(r.pre) && !h.RunsAt(r.post) })
}

// hookItems returns the objects of the hooks that are due.
func (r *revision) hookItems() (due items) {
	for _, hook := range r.dueHooks() {
		due = append(due, itemOf(hook))
	}
	return due
}

func itemOf(hook chart.Hook) *item {
	return &item{ref: hook.Object.Ref(), wanted: hook.Object, template: hook.Path}
}

func (op *operation) newRevision(v verb, from *chart.Rendered) *revision {
	now := time.Now()
	r := &record{
		Name: op.Name, Namespace: op.Namespace, Version: op.history.last().revision + 1,
		Chart: from.Chart, Config: from.Values, Manifest: from.Manifest,
		Info: &helmrelease.Info{
			FirstDeployed: now, LastDeployed: now, Notes: from.Notes, Status: v.pending, Description: "Preparing " + v.name,
		},
		Labels: map[string]string{}, ApplyMethod: string(helmrelease.ApplyMethodClientSideApply),
	}
	if len(op.records) > 0 {
		r.Info.FirstDeployed = op.records[0].Info.FirstDeployed
		maps.Copy(r.Labels, op.history.last().labels)
		for _, key := range driver.GetSystemLabels() {
			delete(r.Labels, key)
		}
	}
	if op.Mark != "" && (op.creating || r.Labels[markLabel] == "") {
		r.Labels[markLabel] = op.Mark
	}
	r.Labels[timeoutLabel] = strconv.Itoa(int(op.timeout().Seconds()))
	return &revision{verb: v, record: r}
}

// skipFinishedHooks spares an install that is taken up again with the same values its pre-install hooks, if they all
// succeeded. They may have drawn a password that is by now in use.
func (op *operation) skipFinishedHooks(r *revision) {
	if r.verb != install || len(op.records) == 0 {
		return
	}
	last, _ := op.latest()
	finished := map[[2]string]helmrelease.HookExecution{}
	for _, hook := range last.Hooks {
		if hook.LastRun.Phase == helmrelease.HookPhaseSucceeded {
			finished[[2]string{hook.Kind, hook.Name}] = hook.LastRun
		}
	}
	unfinished := func(h chart.Hook) bool {
		_, ok := finished[[2]string{h.Kind, h.Name}]
		return h.RunsAt(chart.PreInstall) && !ok
	}
	if !op.declares(last) || slices.ContainsFunc(r.hooks, unfinished) {
		return
	}
	r.pre = ""
	for _, hook := range r.hooks {
		if hook.RunsAt(chart.PreInstall) {
			hook.LastRun = finished[[2]string{hook.Kind, hook.Name}]
		}
	}
}

// declares reports whether a record has the spec's chart version and values.
func (op *operation) declares(r *record) bool {
	return chart.SameVersion(op.Version, r.Chart.Metadata.Version) && object.Equal(op.Values, chart.PlainValues(r.Config))
}

// checkName refuses a new release whose name is taken, unless an earlier run for this same resource took it.
func (op *operation) checkName() error {
	if !op.history.exists() {
		return nil
	}
	last, _ := op.latest()
	switch {
	case op.isOurs() && (op.lastGood() == nil || op.declares(last)):
		return nil
	case op.Replace && last.Info.Status == common.StatusFailed:
		return nil
	}
	return fmt.Errorf("release %s already exists (revision %d of chart %s, %s). Choose another name, "+
		"adopt it with the resource option `import: %s`, or remove it with `helm uninstall %s -n %s`",
		op.ID(), last.Version, last.Chart.Name(), last.Info.Status, op.ID(), op.Name, op.Namespace)
}

// isOurs reports whether the release was made for a resource with this URN.
func (op *operation) isOurs() bool {
	return lifecycle.IsMarkOf(op.history.last().labels[markLabel], op.URN)
}
