package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// How Helm tells a release's objects.
const (
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
)

// declaredBy returns the objects of a record's manifest.
func declaredBy(r *record) ([]manifest.Document, error) {
	documents, err := chart.Parse(fmt.Sprintf("revision %d", r.Version), r.Manifest)
	if err != nil {
		return nil, err
	}
	return manifest.Unpack(documents, manifest.Lenient)
}

// match pairs the wanted objects with those of earlier manifests. The wanted come first, in their order.
func (op *operation) match(ctx context.Context, wanted []manifest.Document, earlier ...[]manifest.Document) (items, error) {
	clusterScoped, err := op.clusterScoped(ctx, slices.Concat(wanted, slices.Concat(earlier...)))
	if err != nil {
		return nil, err
	}
	var all items
	byKey := map[object.Key]*item{}
	itemFor := func(document manifest.Document) (*item, object.Object) {
		o := op.claim(document.Object, clusterScoped[document.Object.GroupKind()])
		it := byKey[o.Ref().Key()]
		if it == nil || o.Name() == "" { // with generateName, each is another object
			it = &item{ref: o.Ref()}
			byKey[o.Ref().Key()], all = it, append(all, it)
		}
		return it, o
	}
	for _, document := range wanted {
		it, o := itemFor(document)
		it.wanted, it.ref, it.template = o, o.Ref(), chart.TemplateOf(document)
	}
	for i, documents := range earlier {
		for _, document := range documents {
			if document.Object.Name() == "" {
				continue
			}
			it, o := itemFor(document)
			if it.template = cmp.Or(it.template, chart.TemplateOf(document)); !object.Equal(it.lastDeclared(), o) {
				it.before, it.unproven = append(it.before, o), i > 0 || op.lastGood() == nil
			}
		}
	}
	return all, nil
}

// claim returns the object as Helm sends it: in its namespace, and marked as the release's.
func (op *operation) claim(declared object.Object, clusterScoped bool) object.Object {
	o := declared.Clone()
	if clusterScoped {
		o.Remove("metadata", "namespace")
	} else {
		o.Set(cmp.Or(o.Namespace(), op.Namespace), "metadata", "namespace")
	}
	for _, key := range []string{"labels", "annotations"} {
		if o.Get("metadata", key) == nil {
			o.Remove("metadata", key)
		}
	}
	o.Set("Helm", "metadata", "labels", object.ManagedByLabel)
	o.Set(op.Name, "metadata", "annotations", nameAnnotation)
	o.Set(op.Namespace, "metadata", "annotations", namespaceAnnotation)
	return o
}

func (op *operation) owns(live object.Object) bool {
	return live.Annotation(nameAnnotation) == op.Name && live.Annotation(namespaceAnnotation) == op.Namespace
}

// clusterScoped finds the kinds that have no namespace, in any version. One that nobody knows yet is taken to have one.
func (op *operation) clusterScoped(ctx context.Context, documents []manifest.Document) (map[schema.GroupKind]bool, error) {
	objects := manifest.Objects(documents)
	scopes, err := op.ScopesOf(ctx, objects, slices.Concat(op.crds, objects), func(error) bool { return op.offline })
	kinds := map[schema.GroupKind]bool{}
	for kind, namespaced := range scopes {
		if !namespaced {
			kinds[kind.GroupKind()] = true
		}
	}
	return kinds, err
}

// checkNames refuses to take over what is not the release's. A release that is being replaced is no obstacle.
func (op *operation) checkNames(all items) error {
	if op.TakeOwnership {
		return nil
	}
	return all.wanted().each(func(it *item) error {
		if it.live == nil || len(it.before) > 0 || op.owns(it.live) {
			return nil
		}
		owner := "is not part of a Helm release"
		if name := it.live.Annotation(nameAnnotation); name != "" {
			id := it.live.Annotation(namespaceAnnotation) + "/" + name
			if id == op.replaces {
				return nil
			}
			owner = "belongs to release " + id
		}
		return fmt.Errorf("it already exists and %s. Rename one of the two, or set takeOwnership to adopt it", owner)
	})
}
