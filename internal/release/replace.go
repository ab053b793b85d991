package release

import (
	"context"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/lifecycle"
)

// Replacement is a release that is to be uninstalled for a new one.
type Replacement struct {
	// Old is the release that goes, and Client leads to its cluster if that is another one.
	Old    Spec
	Client *cluster.Client
	Cause  string
	// Unsure says that the replacement rests on unknown values, and Unknown that the new release has any.
	Unsure, Unknown bool
}

// Vet refuses a replacement whose new release would not install, or that would lose data. It runs before the engine
// deletes anything.
func (e *Env) Vet(ctx context.Context, request Request, r Replacement) error {
	ctx = cluster.Optional(ctx)
	arrivals, err := e.arrivals(ctx, request, r)
	if err != nil {
		return err
	}
	if r.Client != nil {
		elsewhere := &Env{Setting: e.Setting, Guard: e.Guard.In(r.Client)}
		elsewhere.Client, e = r.Client, elsewhere
	}
	ctx, old, err := e.begin(ctx, Request{Spec: r.Old, Report: request.Report})
	if err == nil {
		err = old.load(ctx)
	}
	var all items
	if err == nil {
		all, err = old.remains(ctx)
	}
	if cluster.IsOffline(err) || cluster.IsDenied(err) {
		return nil // Uninstall looks again
	} else if err != nil {
		return err
	}
	return old.guard(ctx, old.doomed(all), arrivals, lifecycle.Removal{
		Cause: "that is to be replaced: " + r.Cause, Unsure: r.Unsure, Moved: r.Client != nil,
	})
}

// arrivals rehearses a replacement's new release, and returns its objects if those can be known.
func (e *Env) arrivals(ctx context.Context, request Request, r Replacement) (items, error) {
	if r.Unknown {
		return nil, nil
	}
	request.Report = lifecycle.Silent()
	ctx, op, err := e.begin(ctx, request)
	if err != nil {
		return nil, err
	}
	next, err := op.rehearse(ctx, nil, r.Old.ID())
	if err != nil || next == nil {
		return nil, err
	}
	return next.items, nil
}
