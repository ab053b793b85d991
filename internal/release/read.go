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
	if err != nil {
		return nil, err
	}
	if drift {
		defer op.scout(ctx)()
	}
	if err = op.load(ctx); err != nil || !op.history.exists() {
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

// Standing is what one round trip tells of a release.
type Standing struct {
	Exists bool
	// Unfinished says that an operation on it has begun and not ended, or that one of ours has failed.
	Unfinished bool
	// Edited says that the request's chart is known to differ from the one in the last record.
	Edited bool
}

// Standing looks at the release's history, and at its last record only if the request has a chart to compare.
func (e *Env) Standing(ctx context.Context, request Request) (Standing, error) {
	s, err := e.store(request.Namespace, request.Name)
	if err != nil {
		return Standing{}, err
	}
	var h history
	var records []*record
	if request.Checked == nil {
		h, err = s.history(ctx)
	} else {
		h, records, err = s.current(ctx, request.Revision)
	}
	if len(h) == 0 {
		return Standing{}, err
	}
	last := h.last()
	// State does not hear of a failure if the run is killed, or stops right after marking a killed run's revision.
	failed := last.status == common.StatusFailed && last.labels[timeoutLabel] != ""
	return Standing{
		Exists: h.exists(), Unfinished: failed || last.status.IsPending() || last.status == common.StatusUninstalling,
		Edited: err == nil && len(records) > 0 && !request.Checked.Matches(records[len(records)-1].Chart, !request.ReuseValues),
	}, nil
}

// expired reports whether an object is missing because that is what it does.
func (it *item) expired() bool {
	return it.live == nil && (it.ref.Name == "" || it.wanted.Is(object.Job) && it.wanted.Get("spec", "ttlSecondsAfterFinished") != nil)
}

func (op *operation) drift(ctx context.Context) ([]string, error) {
	r, err := op.restoration(ctx, nil)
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
