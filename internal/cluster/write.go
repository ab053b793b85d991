package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// Write says how to write.
type Write struct {
	Manager string
	DryRun  bool
	// Force takes fields from other managers in an apply.
	Force bool
	// Patience is how long to wait for a namespace, a CRD or the like that is not there yet.
	Patience time.Duration
}

// Create posts an object. After a lost answer it returns AlreadyExists, so the object must have a name.
func (c *Client) Create(ctx context.Context, o object.Object, w Write) (object.Object, error) {
	collection := o.Ref().Collection()
	if collection.Namespace == "" {
		collection.Namespace = c.namespace
	}
	return c.write(ctx, collection, request{method: http.MethodPost}, o, w)
}

// Apply writes an object by server-side apply.
func (c *Client) Apply(ctx context.Context, o object.Object, w Write) (object.Object, error) {
	return c.Patch(ctx, o.Ref(), types.ApplyYAMLPatchType, o, w)
}

// MergePatch changes an object by a JSON merge patch.
func (c *Client) MergePatch(ctx context.Context, ref object.Ref, patch object.Object, w Write) (object.Object, error) {
	return c.Patch(ctx, ref, types.MergePatchType, patch, w)
}

// Patch changes an object by a patch of any type. Bytes that are JSON already go in as a [json.RawMessage].
func (c *Client) Patch(ctx context.Context, ref object.Ref, how types.PatchType, patch any, w Write) (object.Object, error) {
	if ref.Name == "" {
		return nil, errNoName
	}
	w.Force = w.Force && how == types.ApplyYAMLPatchType
	return c.write(ctx, ref, request{method: http.MethodPatch, contentType: string(how)}, patch, w)
}

// Replace puts a whole object in the place of the live one.
func (c *Client) Replace(ctx context.Context, o object.Object, w Write) (object.Object, error) {
	return c.write(ctx, o.Ref(), request{method: http.MethodPut}, o, w)
}

func (c *Client) write(ctx context.Context, ref object.Ref, r request, body any, w Write) (object.Object, error) {
	var err error
	if r.body, err = object.JSON(body); err != nil {
		return nil, fmt.Errorf("the object cannot be written as JSON: %w", err)
	}
	r.query = url.Values{}
	if w.Manager != "" {
		r.query.Set("fieldManager", w.Manager)
	}
	if w.DryRun {
		r.query.Set("dryRun", metav1.DryRunAll)
	}
	if w.Force && r.method == http.MethodPatch {
		r.query.Set("force", "true")
	}
	written, err := outwait(ctx, w.Patience, func() (object.Object, error) { return c.call(ctx, ref, r) })
	if err == nil && !w.DryRun && written.Is(object.CRD) {
		c.discovery.promised.add(written)
	}
	return written, err
}

// AwaitKind waits until the cluster serves a kind, for as long as a [Write] would.
func (c *Client) AwaitKind(ctx context.Context, kind schema.GroupVersionKind, patience time.Duration) error {
	_, err := outwait(ctx, patience, func() (object.Resource, error) { return c.Resource(ctx, kind) })
	return err
}

// outwait repeats a step while it lacks something that may be about to be made.
func outwait[T any](ctx context.Context, patience time.Duration, step func() (T, error)) (T, error) {
	start := time.Now()
	var lacking error
	for pause := (Backoff{}); ; pause.Wait(ctx) {
		result, err := step()
		if err != nil && ctx.Err() != nil && lacking != nil {
			return result, ended(ctx, lacking)
		}
		if !IsPremature(err) || time.Since(start) >= patience || ctx.Err() != nil {
			return result, err
		}
		lacking = err
		listenerOf(ctx).Status("waiting to write: " + err.Error())
	}
}

// Deletion says how to delete.
type Deletion struct {
	Propagation metav1.DeletionPropagation
	// With a UID or a ResourceVersion, any other object of that name gives a conflict.
	UID, ResourceVersion string
	DryRun               bool
}

// Delete starts an object's deletion. It returns the object while it lingers, and nil once it is gone or if it
// did not exist. The server also returns some kinds, such as Services, as they were just before they went.
func (c *Client) Delete(ctx context.Context, ref object.Ref, d Deletion) (object.Object, error) {
	if ref.Name == "" {
		return nil, errNoName // the request would delete the whole collection
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{}}
	if d.Propagation != "" {
		options.PropagationPolicy = &d.Propagation
	}
	if d.UID != "" {
		options.Preconditions.UID = (*types.UID)(&d.UID)
	}
	if d.ResourceVersion != "" {
		options.Preconditions.ResourceVersion = &d.ResourceVersion
	}
	if d.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	body, _ := json.Marshal(options) // plain fields always encode
	answer, err := c.call(ctx, ref, request{method: http.MethodDelete, body: body})
	if StatusOf(err).Code == http.StatusNotFound || err == nil && answer.Kind() == "Status" {
		return nil, nil
	}
	return answer, err
}
