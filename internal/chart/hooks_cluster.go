package chart

import (
	"context"
	"errors"
	"time"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// ClusterHooks is the [HookRunner] for a cluster. It notes how each hook went in the hook's LastRun.
type ClusterHooks struct {
	Client *cluster.Client
	// Namespace is for hooks that name none.
	Namespace string
	// Limit bounds the running or the removal of one hook.
	Limit func(context.Context) (context.Context, context.CancelFunc)
	// Finished waits for a Job or a Pod to end, and Gone for an object that has been deleted.
	Finished, Gone func(context.Context, object.Object) error
	// Guard may refuse to let an object that an earlier run left be deleted.
	Guard func(context.Context, object.Object) error

	// made holds the object of each hook that has been run, and nil for one that has been removed.
	made map[*helmrelease.Hook]object.Object
}

// Run implements [HookRunner].
func (h *ClusterHooks) Run(ctx context.Context, hook Hook) error {
	ctx, cancel := h.Limit(ctx)
	defer cancel()
	hook.LastRun = helmrelease.HookExecution{StartedAt: time.Now(), Phase: helmrelease.HookPhaseRunning}
	live, err := h.create(ctx, hook)
	if err == nil && hook.TakesTime() {
		err = h.Finished(ctx, live)
	}
	hook.LastRun.CompletedAt, hook.LastRun.Phase = time.Now(), helmrelease.HookPhaseSucceeded
	if err != nil {
		hook.LastRun.Phase = helmrelease.HookPhaseFailed
	}
	return err
}

func (h *ClusterHooks) create(ctx context.Context, hook Hook) (object.Object, error) {
	wanted := Placed(hook.Object, h.Namespace)
	if live, known := h.made[hook.Hook]; (!known || live != nil) && hook.Name != "" && !wanted.Is(object.CRD) {
		// Helm would fail on what a failed or interrupted run left, in every run until someone deleted it.
		if err := h.Remove(ctx, hook); err != nil {
			return nil, err
		}
	}
	live, err := h.Client.Create(ctx, wanted, Writing(ctx))
	if apierrors.IsAlreadyExists(err) && hook.Name != "" { // a CRD, or our own first try, whose answer was lost
		if live, _ = h.Client.Get(ctx, wanted.Ref()); live != nil {
			err = nil
		}
	}
	h.note(hook, live)
	return live, err
}

func (h *ClusterHooks) note(hook Hook, live object.Object) {
	if h.made == nil {
		h.made = map[*helmrelease.Hook]object.Object{}
	}
	h.made[hook.Hook] = live
}

// Remove implements [HookRunner].
func (h *ClusterHooks) Remove(ctx context.Context, hook Hook) (err error) {
	ctx, cancel := h.Limit(ctx)
	defer cancel()
	live, known := h.made[hook.Hook]
	if !known {
		if live, err = h.leftover(ctx, hook); err != nil {
			return err
		}
	}
	if h.note(hook, nil); live == nil {
		return nil
	}
	if live, err = Delete(ctx, h.Client, live); err != nil || live == nil {
		return err
	}
	return h.Gone(ctx, live)
}

// leftover returns the object that stands in a hook's place, if it may be deleted.
func (h *ClusterHooks) leftover(ctx context.Context, hook Hook) (object.Object, error) {
	live, err := h.Client.Find(ctx, Placed(hook.Object, h.Namespace).Ref())
	if err != nil || live == nil {
		return nil, err
	}
	if live.Annotation(helmrelease.HookAnnotation) == "" && !hook.deletedBy(helmrelease.HookBeforeHookCreation) {
		return nil, errors.New("an object of that name already exists, and is not a hook")
	}
	return live, h.Guard(ctx, live)
}
