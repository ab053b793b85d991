package release

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// Read returns the release as it stands, or nil if there is none. With drift, it looks at the objects too.
func (e *Env) Read(ctx context.Context, request Request, drift bool) (*Outcome, error) {
	ctx, op, err := e.begin(ctx, request)
	if err == nil {
		err = op.load(ctx)
	}
	if err != nil || !op.history.exists() {
		return nil, err
	}
	outcome := outcomeOf(op.latest())
	if drift && op.history.last().status == common.StatusDeployed {
		outcome.Drift, err = op.drift(ctx)
	}
	if outcome.Unseen = cluster.IsDenied(err); outcome.Unseen {
		op.Report.Warn("cannot tell whether the release's objects are missing or edited: " + err.Error())
		return outcome, nil
	}
	return outcome, err
}

// Standing is what one small request tells of a release.
type Standing struct {
	Exists bool
	// Unfinished says that an operation on it has begun and not ended, or that one of ours has failed.
	Unfinished bool
}

// Standing looks at the release's history, without its records.
func (e *Env) Standing(ctx context.Context, spec Spec) (Standing, error) {
	s, err := e.store(spec.Namespace, spec.Name)
	if err != nil {
		return Standing{}, err
	}
	h, err := s.history(ctx)
	last := h.last()
	// State does not hear of a failure if the run is killed, or stops right after marking a killed run's revision.
	failed := last.status == common.StatusFailed && last.labels[timeoutLabel] != ""
	return Standing{h.exists(), failed || last.status.IsPending() || last.status == common.StatusUninstalling}, err
}

// Edited reports whether the chart is known to differ from the one in the release's last record. A published chart
// is compared only if the record's may have come from anywhere.
func (e *Env) Edited(ctx context.Context, request Request, fromAnywhere bool) bool {
	c, chartErr := e.Chart(ctx, request)
	s, err := e.store(request.Namespace, request.Name)
	if chartErr != nil || err != nil || !c.Local && !fromAnywhere {
		return false
	}
	h, err := s.history(ctx)
	if err != nil || len(h) == 0 {
		return false
	}
	last, err := s.record(ctx, h.last().revision)
	return err == nil && !c.Matches(last.Chart, !request.ReuseValues)
}

// expired reports whether an object is missing because that is what it does.
func (it *item) expired() bool {
	return it.live == nil && (it.ref.Name == "" || it.wanted.Is(object.Job) && it.wanted.Get("spec", "ttlSecondsAfterFinished") != nil)
}

func (op *operation) drift(ctx context.Context) ([]string, error) {
	r, err := op.restoration(ctx)
	if err != nil {
		return nil, err
	}
	findings := make([]string, len(r.items))
	err = each(len(r.items), func(i int) error {
		switch it := r.items[i]; {
		case it.live == nil:
			findings[i] = fmt.Sprintf("%s is missing", it.ref)
		case it.live.Terminating():
			findings[i] = fmt.Sprintf("%s is being deleted", it.ref)
		default:
			if edits := op.edits(ctx, it); len(edits) > 0 {
				findings[i] = fmt.Sprintf("%s was edited: %s", it.ref, edits.Paths())
			}
		}
		return ctx.Err()
	})
	return slices.DeleteFunc(findings, func(finding string) bool { return finding == "" }), err
}

// edits returns what a repair would change in an object. A dry run tells, so that what defaulting and admission make
// of the manifest is not taken for an edit. Where that is refused, managedFields tell who last wrote each field.
func (op *operation) edits(ctx context.Context, it *item) object.Changes {
	if it.settled() {
		return nil
	}
	p, err := it.patch(true)
	if err == nil && p.empty() {
		return nil
	}
	var repaired object.Object
	if err == nil {
		quiet := cluster.WithListener(cluster.Optional(ctx), lifecycle.Silent())
		repaired, err = op.Client.Patch(quiet, it.ref, p.how, p.body, dryRun)
	}
	if err != nil {
		declared := object.Normalize(it.wanted)
		owners := object.OwnersOf(it.live, func(m object.Manager) bool { return isHelm(m) || m.Name == plan.Scaler(it.live) })
		return object.Diff(object.Observe(declared, it.live, it.live, owners), declared)
	}
	return object.Diff(object.Normalize(it.live), object.Normalize(repaired))
}
