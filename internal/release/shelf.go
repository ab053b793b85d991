package release

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// shelf lets Helm's drivers reach their Secrets or ConfigMaps through our client, and so with our retries.
// They pass no context of use, so it has its own.
type shelf[T any] struct {
	ctx        context.Context
	client     *cluster.Client
	collection object.Ref
}

// The store asks the drivers only to get, create and update. The rest of the interfaces that they demand lies one
// level deeper, and is nil.
type (
	secrets struct {
		shelf[corev1.Secret]
		restOfSecrets
	}
	configMaps struct {
		shelf[corev1.ConfigMap]
		restOfConfigMaps
	}
	restOfSecrets    struct{ typedcorev1.SecretInterface }
	restOfConfigMaps struct{ typedcorev1.ConfigMapInterface }
)

func (s shelf[T]) Get(_ context.Context, name string, _ metav1.GetOptions) (*T, error) {
	ref := s.collection
	ref.Name = name
	live, err := s.client.Get(s.ctx, ref)
	if err != nil {
		return nil, err
	} else if live == nil {
		return nil, apierrors.NewNotFound(corev1.Resource(ref.GVK.Kind), name)
	}
	found := new(T)
	return found, runtime.DefaultUnstructuredConverter.FromUnstructured(live, found)
}

func (s shelf[T]) Create(_ context.Context, typed *T, _ metav1.CreateOptions) (*T, error) {
	o, err := s.plain(typed)
	if err != nil {
		return nil, err
	}
	_, err = s.client.Create(s.ctx, o, chart.Writing(s.ctx))
	if apierrors.IsAlreadyExists(err) {
		// A record holds the instant at which it was made, so an equal one is ours, whose answer was lost.
		if live, _ := s.client.Get(s.ctx, o.Ref()); object.Equal(live["data"], o["data"]) {
			return typed, nil
		}
	}
	return typed, err
}

func (s shelf[T]) Update(_ context.Context, typed *T, _ metav1.UpdateOptions) (*T, error) {
	o, err := s.plain(typed)
	if err == nil {
		_, err = s.client.Replace(s.ctx, o, chart.Writing(s.ctx))
	}
	return typed, err
}

func (s shelf[T]) plain(typed *T) (object.Object, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, err
	}
	o := object.Object(fields)
	o["apiVersion"], o["kind"] = s.collection.GVK.ToAPIVersionAndKind()
	o.Set(s.collection.Namespace, "metadata", "namespace")
	return o, nil
}
