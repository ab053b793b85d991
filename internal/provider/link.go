package provider

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// identityKey is where a provider's inputs keep which cluster its resources are in.
const identityKey = "__fairlead"

// link is the way to the cluster that some settings lead to.
type link struct {
	*cluster.Client
	once     sync.Once
	identity plan.Cluster
	err      error
}

func (s *server) linkTo(connection settings.Connection) *link {
	return s.links.Edit(connection, func(l **link) {
		if *l == nil {
			*l = &link{Client: cluster.New(connection)}
		}
	})
}

// probe asks the cluster who it is, once and without insisting: the engine repeats its question for every resource.
// With an error it still returns what the kubeconfig says.
func (l *link) probe(ctx context.Context) (plan.Cluster, error) {
	l.once.Do(func() { l.identity, l.err = l.identify(cluster.Optional(ctx)) })
	return l.identity, l.err
}

func (l *link) identify(ctx context.Context) (plan.Cluster, error) {
	identity, err := l.Identify(ctx)
	return plan.Cluster(identity), err
}

// storedIdentity returns the identity in a provider's inputs. Stock's have none.
func storedIdentity(inputs object.Object) (identity plan.Cluster) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(inputs.Map(identityKey), &identity) // as storeIdentity wrote it
	return identity
}

func storeIdentity(inputs object.Object, identity plan.Cluster) {
	if delete(inputs, identityKey); identity.UID != "" || identity.CA != "" {
		inputs[identityKey], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&identity) // strings always convert
	}
}
