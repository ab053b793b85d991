// Package release is the life of a Helm release: install, upgrade, repair, refresh and uninstall, and a preview of each.
//
// Records, hooks, the order of kinds and the way objects are merged are Helm's, so the helm CLI can take over at any
// point. The steps are ours, since Helm's own make several round trips for each object, one after the other, and
// leave no place for the data guard. Every change is first worked out as a list of items: what is wanted, what
// earlier revisions declared, and what is live.
package release

import (
	"context"
	"fmt"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	"helm.sh/helm/v4/pkg/storage/driver"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Env is what all the releases of one provider share.
type Env struct {
	lifecycle.Setting
	Charts *chart.Loader
	Waiter *lifecycle.Waiter
	Guard  *lifecycle.Guard

	// drivers holds the storage that is outside the cluster, by namespace.
	drivers run.Table[string, driver.Driver]
}

// Request is one call about one release.
type Request struct {
	Spec
	URN string
	// Checked is the chart that Check has loaded for this resource, if any.
	Checked *chart.Chart
	// Mark tells the release that this resource made from any other of the same name. It may be empty.
	Mark string
	// Revision is the one that state has, or 0, and ResourceNames are its objects.
	Revision      int
	ResourceNames ResourceNames
	// Secretive says that some of the values are or were secret, so that nothing made from them may be shown.
	Secretive bool
	// Timeout, if set, stands in for the Spec's.
	Timeout time.Duration
	Report  lifecycle.Reporter
}

// Previous is what state says of a release that is to be updated.
type Previous struct {
	Spec Spec
	// Unchanged says that the program and the chart are as they were.
	Unchanged bool
	// Drifted says that a refresh found objects missing or edited.
	Drifted bool
}

// Outcome is a release as it stands. An operation that returns one with an error has changed the cluster.
type Outcome struct {
	Status Status
	// Values are those that the release was given, without the chart's defaults.
	Values        map[string]any
	ResourceNames ResourceNames
	// Drift says of each object that is not as the release declares it what is wrong, with no values.
	Drift []string
	// Unseen says that the identity may not read all the objects, so that Drift tells nothing.
	Unseen bool
}

// Status is the output of that name.
type Status struct {
	Name       string `json:"name"`
	Namespace  string `json:"namespace"`
	Revision   int64  `json:"revision"`
	Status     string `json:"status"`
	Chart      string `json:"chart"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion"`
}

// Deployed reports whether the last operation on the release ended well.
func (s Status) Deployed() bool { return s.Status == common.StatusDeployed.String() }

func outcomeOf(r *record, documents []manifest.Document) *Outcome {
	return &Outcome{
		Status: Status{
			Name: r.Name, Namespace: r.Namespace, Revision: int64(r.Version), Status: r.Info.Status.String(),
			Chart: r.Chart.Name(), Version: r.Chart.Metadata.Version, AppVersion: r.Chart.AppVersion(),
		},
		Values: chart.PlainValues(r.Config), ResourceNames: resourceNamesOf(documents),
	}
}

// Chart returns the chart that a request names. Check pins the version in Chart.yaml, under which the chart may not
// be found again: an index or a registry can list it under another.
func (e *Env) Chart(ctx context.Context, request Request) (*chart.Chart, error) {
	if c := request.Checked; c != nil && c.Version() == request.Version {
		return c, nil
	}
	return e.Charts.Load(ctx, request.source(chart.PathsOf(e.Config.Helm)))
}

// operation is a request at work.
type operation struct {
	*Env
	Request
	store   *store
	history history
	// records are those of history.current(), and manifests are their objects.
	records   []*record
	manifests [][]manifest.Document
	// crds are what crds/ is about to install. newCRDs has them once that is done, with nil for those that existed.
	crds, newCRDs []object.Object
	// creating is set for a resource that is new, which alone may put its mark in the place of another.
	creating bool
	// offline is set in a preview that has no cluster to ask.
	offline bool
	// replaces is set in a preview, to the ID of the release that this one takes the place of.
	replaces string
	// scouted waits for the objects that [operation.scout] reads, and is nil without that.
	scouted func() items
}

func (e *Env) begin(ctx context.Context, request Request) (context.Context, *operation, error) {
	s, err := e.store(request.Namespace, request.Name)
	return cluster.WithListener(ctx, request.Report), &operation{Env: e, Request: request, store: s}, err
}

// load reads the history, and the records whose objects may be in the cluster.
func (op *operation) load(ctx context.Context) (err error) {
	if op.history, op.records, err = op.store.current(ctx, op.Revision); err != nil {
		return err
	}
	op.manifests = make([][]manifest.Document, len(op.records))
	for i, r := range op.records {
		if op.manifests[i], err = declaredBy(r); err != nil {
			return fmt.Errorf("cannot read revision %d of release %s: %w", r.Version, op.ID(), err)
		}
		op.learn(manifest.Objects(op.manifests[i])...)
		// A run that was killed has not told state which of its values are secret.
		if r.Version > op.Revision && r.Info.Status != common.StatusDeployed && !op.declares(r) {
			op.Secretive = true
		}
	}
	return nil
}

// latest returns the last revision's record and objects. The release must exist.
func (op *operation) latest() (*record, []manifest.Document) {
	return op.records[len(op.records)-1], op.manifests[len(op.manifests)-1]
}

// learn keeps the data of the chart's Secrets out of messages.
func (op *operation) learn(objects ...object.Object) {
	for _, o := range objects {
		op.Vault.Name(o.Name())
		op.Vault.Remember(state.Value{Object: o})
	}
}

func (op *operation) timeout() time.Duration {
	if op.Request.Timeout > 0 {
		return op.Request.Timeout
	}
	return op.Spec.timeout()
}

// step limits one step of an operation.
func (op *operation) step(ctx context.Context) (context.Context, context.CancelFunc) {
	setting := "the Release's timeout"
	if op.Request.Timeout > 0 {
		setting = lifecycle.CustomTimeouts
	}
	return context.WithTimeoutCause(ctx, op.timeout(), lifecycle.Limit{Setting: setting})
}
