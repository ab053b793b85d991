package chart

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// FieldManager is the CLI's, so that Helm 4 finds the fields its own if it goes over to server-side apply.
const FieldManager = "helm"

// Writing says how to write a chart's objects.
func Writing(ctx context.Context) cluster.Write {
	w := cluster.Write{Manager: FieldManager, Patience: 30 * time.Second}
	if deadline, ok := ctx.Deadline(); ok {
		w.Patience = min(w.Patience, time.Until(deadline)/2)
	}
	return w
}

// Placed returns the object in the given namespace, unless it names another. The server drops the namespace of a
// kind that has none.
func Placed(o object.Object, namespace string) object.Object {
	if resource, builtin := object.Builtin(o.GVK()); o.Namespace() != "" || builtin && !resource.Namespaced {
		return o
	}
	o = o.Clone()
	o.Set(namespace, "metadata", "namespace")
	return o
}

// Delete deletes this very object as Helm does, leaving its dependents to the garbage collector. It returns the
// object if it may linger.
func Delete(ctx context.Context, client *cluster.Client, live object.Object) (object.Object, error) {
	answer, err := client.Delete(ctx, live.Ref(), cluster.Deletion{Propagation: metav1.DeletePropagationBackground, UID: live.UID()})
	switch {
	case cluster.Is[*cluster.NotServedError](err): // it went with its CRD
		return nil, nil
	case apierrors.IsConflict(err): // another object has its name by now, or it is on its way out already
		return live, nil
	case !answer.Terminating(): // some kinds, such as Services, are returned as they were just before they went
		return nil, err
	}
	return answer, err
}
