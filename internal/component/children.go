package component

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// child is one object on its way to becoming a resource.
type child struct {
	state.Value
	name    string
	aliases []alias
	needs   []*child
	retain  bool

	wave     wave
	hindered bool
	servers  []*child // of a webhook configuration: the workloads that it would lock out

	// What the engine answered. A child that failed or was skipped is not applied. One that a preview creates or
	// updates is planned.
	reference        state.Reference
	applied, planned bool
}

func objectsOf(children []*child) map[object.Key]object.Object {
	objects := make(map[object.Key]object.Object, len(children))
	for _, c := range children {
		objects[c.Object.Ref().Key()] = c.Object
	}
	return objects
}

// alias is a name or type that a child may have had. An empty part is as it is now.
type alias struct{ name, token string }

// source is what a component makes its children of.
type source struct {
	docs []manifest.Document
	// secrets holds the secret parts of each of docs, or is nil.
	secrets []object.Paths
	// namespace is for the objects that name none. Empty means the provider's.
	namespace string
	mode      manifest.Mode
	// blank names the files that have nothing in them.
	blank []string
}

func tokenOf(kind schema.GroupVersionKind) string {
	return "kubernetes:" + cmp.Or(kind.Group, "core") + "/" + kind.Version + ":" + kind.Kind
}

// childName is stock's, since the URN is how the engine knows a child from one run to the next.
func childName(prefix, namespace, name string) string {
	id := object.Ref{Namespace: namespace, Name: name}.ID()
	if prefix == "" {
		return id
	}
	return prefix + ":" + id
}

// children names and orders a source's objects. It changes them in place.
func (c *construction) children(ctx context.Context, from source) ([]*child, error) {
	namespace := cmp.Or(from.namespace, c.Client.Namespace())
	scopes, err := c.scopes(ctx, from.docs, from.docs)
	if err != nil {
		return nil, err
	}
	byKey := make(map[object.Key]*child, len(from.docs))
	for i, doc := range from.docs {
		o := doc.Object
		dropNulls(map[string]any(o))
		made := &child{Value: state.Value{Object: o}}
		made.aliases = c.placeInNamespace(o, namespace, scopes)
		if twin := byKey[o.Ref().Key()]; twin != nil {
			made.Secrets = twin.Secrets
		}
		if from.secrets != nil {
			made.Secrets = slices.Concat(made.Secrets, from.secrets[i])
		}
		byKey[o.Ref().Key()] = made
	}
	docs, err := manifest.Unique(from.docs, from.mode)
	if err != nil {
		return nil, err
	}
	nodes, err := manifest.Order(docs)
	if err != nil {
		return nil, err
	}
	defined := definedVersions(docs)
	children := make([]*child, len(nodes))
	for i, node := range nodes {
		o := node.Object
		made := byKey[o.Ref().Key()]
		made.name = childName(c.prefix, o.Namespace(), o.Name())
		made.aliases = append(made.aliases, otherVersions(o.GVK(), defined[o.GroupKind()])...)
		for _, position := range node.DependsOn {
			made.needs = append(made.needs, children[position])
		}
		if c.inputs.Object.Bool("skipAwait") {
			o.Set("true", "metadata", "annotations", settings.SkipAwait)
		}
		children[i] = made
	}
	if assignWaves(children, c.Config.AwaitAll); c.preview {
		foldWaves(children)
	} else if !c.rendering() {
		deferUnserved(children, c.workers, func(objects []object.Object) lifecycle.Scopes {
			known, _ := c.ScopesOf(ctx, objects, manifest.Objects(docs), func(error) bool { return true }) // it only sets an order
			return known
		})
	}
	return children, nil
}

// placeInNamespace gives a namespaced object its default. A custom kind's scope may be unknown in one run and known
// in the next, which changes the child's name; the alias keeps that from deleting the object.
func (c *construction) placeInNamespace(o object.Object, namespace string, scopes lifecycle.Scopes) []alias {
	if o.Namespace() != "" {
		return nil
	}
	namespaced, known := scopes[o.GVK()]
	if !known {
		c.report.Warn(fmt.Sprintf("%s has no namespace, and neither the cluster nor this component defines its kind in %s; "+
			"if it is namespaced, give it one", o.Ref(), o.APIVersion()))
		return []alias{{name: childName(c.prefix, namespace, o.Name())}}
	}
	if !namespaced {
		return nil
	}
	o.Set(namespace, "metadata", "namespace")
	if _, builtin := object.Builtin(o.GVK()); builtin {
		return nil
	}
	return []alias{{name: childName(c.prefix, "", o.Name())}}
}

var (
	usualVersions = strings.Fields("v1 v2 v1beta1 v1beta2 v1beta3 v2beta1 v2beta2 v1alpha1 v1alpha2 v1alpha3 v2alpha1")
	// settledGroups have had one version on every supported server.
	settledGroups = []string{"", "apps", "batch", "rbac.authorization.k8s.io", "apiextensions.k8s.io"}
)

// definedVersions returns the versions of each kind that a CRD among the documents defines, served or not.
func definedVersions(docs []manifest.Document) map[schema.GroupKind][]string {
	defined := map[schema.GroupKind][]string{}
	for _, doc := range docs {
		if doc.Object.Is(object.CRD) {
			kind, _ := object.DefinedBy(doc.Object)
			defined[kind] = nil
			for _, version := range doc.Object.Maps("spec", "versions") {
				defined[kind] = append(defined[kind], version.Str("name"))
			}
		}
	}
	return defined
}

// otherVersions makes a new apiVersion an update, as the SDKs do for their resources. The version is part of the
// type, so the engine would otherwise create the object a second time and then delete it.
// Each alias costs the engine time, so a kind that has long had one version gets none.
func otherVersions(kind schema.GroupVersionKind, defined []string) []alias {
	versions := slices.Concat(usualVersions, defined)
	switch {
	case kind.GroupKind() == object.CronJob.GroupKind():
		versions = []string{"v1", "v1beta1"}
	case slices.Contains(settledGroups, kind.Group):
		return nil
	}
	slices.Sort(versions)
	var aliases []alias
	for _, version := range slices.Compact(versions) {
		if version != kind.Version {
			aliases = append(aliases, alias{token: tokenOf(kind.GroupKind().WithVersion(version))})
		}
	}
	return aliases
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, v any) bool { return v == nil })
		for _, v := range value {
			dropNulls(v)
		}
	case []any:
		for _, v := range value {
			dropNulls(v)
		}
	}
}

// scopes finds the scope of the objects that name no namespace. The CRDs among the company count.
func (e *Env) scopes(ctx context.Context, docs, company []manifest.Document) (lifecycle.Scopes, error) {
	unplaced := slices.DeleteFunc(manifest.Objects(docs), func(o object.Object) bool { return o.Namespace() != "" })
	return e.ScopesOf(ctx, unplaced, manifest.Objects(company), func(err error) bool { return e.canDoWithout(ctx, err) })
}
