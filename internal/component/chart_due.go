package component

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// due returns the operation that this run begins, and the one that an earlier run left unfinished.
func (in *installation) due(ctx context.Context, made *rendering, next record) (begun, unfinished operation, err error) {
	saved, err := in.savedRecord(ctx)
	if err != nil {
		return nothing, nothing, err
	}
	// What outlives an uninstall, or may be shared, says nothing of whether the chart is installed.
	_, telling := partition(made.children, func(c *child) bool { return isFoundation(c.Object) || c.retain })
	// Nor, once the release has another name or namespace, does what it has outside that namespace.
	renamed, moved := saved.Release != next.Release, saved.Cluster.Compare(next.Cluster) == plan.Other
	if inside, _ := partition(telling, func(c *child) bool { return c.Object.Namespace() == in.options.Namespace }); renamed && len(inside) > 0 {
		telling = inside
	}
	var exists bool
	var group errgroup.Group
	group.Go(func() (err error) { exists, err = in.anyExists(ctx, telling); return err })
	group.Go(func() (err error) { unfinished, err = in.unfinished(ctx); return err })
	if err := group.Wait(); err != nil {
		return nothing, nothing, fmt.Errorf("cannot tell which of the chart's hooks are due: %w", err)
	}
	if saved.Digest == next.Digest && !moved && (exists || len(telling) == 0) {
		return nothing, unfinished, nil
	}
	before, err := in.previousObjects(ctx, made.children)
	if err != nil {
		return nothing, nothing, fmt.Errorf("cannot tell which of the chart's hooks are due: %w", err)
	}
	// What state has in another cluster, or of a release of another name, is not this installation.
	known := !moved && inState(before, len(telling) == 0)
	if renamed && len(telling) > 0 {
		known = known && slices.ContainsFunc(telling, func(c *child) bool { return before[c.Object.Ref().Key()] != nil })
	}
	switch {
	case !known && !exists:
		return install, nothing, nil
	case !known, unfinished == install:
		// Objects are being adopted, or the install has yet to succeed: upgrade hooks expect an application that runs.
		return nothing, unfinished, nil
	case saved.Digest != next.Digest && differ(before, made.children, saved.Digest != ""):
		return upgrade, unfinished, nil
	}
	return nothing, unfinished, nil
}

// inState reports whether an earlier run got as far as making one of the chart's own objects.
func inState(before map[object.Key]object.Object, foundationCounts bool) bool {
	for _, o := range before {
		if !isFoundation(o) || foundationCounts {
			return true
		}
	}
	return false
}

// differ reports whether children differ from their state. That cannot be told exactly, since transforms come in
// between, so a field that only state has counts only if the render is known to have changed.
func differ(before map[object.Key]object.Object, children []*child, renderChanged bool) bool {
	return len(before) != len(children) || slices.ContainsFunc(children, func(c *child) bool {
		was := before[c.Object.Ref().Key()]
		return len(changesSince(was, c.Object)) > 0 || renderChanged && len(object.Diff(was, object.Normalize(c.Object))) > 0
	})
}

// anyExists costs one request for a chart that is installed.
func (in *installation) anyExists(ctx context.Context, children []*child) (bool, error) {
	var found atomic.Bool
	for _, batch := range [][]*child{children[:min(1, len(children))], children[min(1, len(children)):]} {
		var group errgroup.Group
		group.SetLimit(32)
		for _, c := range batch {
			group.Go(func() error {
				if found.Load() {
					return nil
				}
				ref := c.Object.Ref()
				ref.Namespace = cmp.Or(ref.Namespace, in.options.Namespace)
				live, err := in.Client.Find(ctx, ref)
				if live != nil && !live.Terminating() {
					found.Store(true)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil || found.Load() {
			return found.Load(), err
		}
	}
	return false, nil
}

// marker is a ConfigMap that exists only while an operation is unfinished. The record cannot say so: the engine
// takes a component's outputs once in a run, and they are needed before the children.
func (in *installation) marker() object.Ref {
	sum := sha256.Sum256([]byte(in.options.Name))
	return object.Ref{GVK: object.ConfigMap, Namespace: in.options.Namespace, Name: fmt.Sprintf("fairlead-hooks-%x", sum[:5])}
}

func (in *installation) unfinished(ctx context.Context) (operation, error) {
	marker, err := in.Client.Get(ctx, in.marker())
	if op := operation(marker.Str("data", "unfinished")); op == install || op == upgrade {
		return op, nil
	}
	if cluster.IsDenied(err) {
		err = nil
	}
	return nothing, err
}

func (in *installation) markUnfinished(ctx context.Context, op operation) {
	marker := in.marker().Stub()
	marker["data"] = map[string]any{"release": in.options.Name, "unfinished": string(op)}
	if _, err := in.Client.Apply(ctx, marker, cluster.Write{Manager: "fairlead", Force: true}); err != nil {
		in.report.Warn(fmt.Sprintf("if this run fails, the next will not know to run the chart's %s hooks: cannot write %s: %v",
			op.after(), in.marker(), err))
	}
}
