package chart

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// This file is for previews, which see a cluster that earlier steps of the run have yet to change.

// Excuse decides whether a failure to render must fail a preview. It must not, and only draws a warning, if earlier
// steps may bring an API that the chart asks for or an object that it looks up: a failed preview would keep them
// from it. expected tells the objects that the run makes.
func (c *Chart) Excuse(ctx context.Context, report cluster.Listener, options Options, expected func(object.Key) bool, failure error) bool {
	lookup, early := options.Lookup, false
	options.Lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		if lookup == nil {
			early = true
			return map[string]any{}, nil
		}
		found, err := lookup(apiVersion, kind, namespace, name)
		early = early || cluster.IsDenied(err) || len(found) == 0 && expected(SoughtKey(apiVersion, kind, namespace, name))
		return found, err
	}
	if _, err := c.Render(ctx, options); err == nil {
		return false // so the fault is in what it makes
	}
	if options.hopeful = true; !early {
		if _, err := c.Render(ctx, options); err != nil && !early {
			return false
		}
	}
	report.Warn("the chart needs something that the cluster does not have yet; unless this run brings it, the update will fail: " + failure.Error())
	return true
}

// SoughtKey returns the key of the object that a [Lookup] is asked for.
func SoughtKey(apiVersion, kind, namespace, name string) object.Key {
	return object.Key{Kind: object.Object{"apiVersion": apiVersion, "kind": kind}.GroupKind(), Namespace: namespace, Name: name}
}

// Try foresees [ClusterHooks.Run] by a dry run. It fails if Guard refuses to give up the object in the hook's place,
// and for a fault in the hook itself: what else the server misses, earlier hooks may bring. It may be called for
// many hooks at once.
func (h *ClusterHooks) Try(ctx context.Context, hook Hook, report cluster.Listener) error {
	wanted := Placed(hook.Object, h.Namespace)
	_, err := h.Client.Create(ctx, wanted, cluster.Write{Manager: FieldManager, DryRun: true})
	var standing object.Object
	if err != nil && !apierrors.IsNotFound(err) && hook.Name != "" && !wanted.Is(object.CRD) { // a CRD is never deleted
		standing, _ = h.Client.Find(ctx, wanted.Ref()) // unseen, it is judged by the dry run alone
	}
	if standing != nil {
		if err := h.Guard(ctx, standing); err != nil || wanted.Is(object.Service) { // which holds its own ports
			return err
		}
	}
	switch {
	case !IsFaulty(err):
		return nil
	case !object.IsBuiltinGroup(wanted.GVK().Group):
		// A Job or an operator may change its definition. The refusal is left out, since it may quote a secret.
		report.Warn(fmt.Sprintf("the hook %s (%s) is invalid; unless its CustomResourceDefinition changes before its turn, "+
			"the update will fail", wanted.Ref(), hook.Path))
		return nil
	}
	return err
}

// IsFaulty reports whether the server has refused an object for what it says.
func IsFaulty(err error) bool { return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) }
