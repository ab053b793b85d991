package chart

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/helmpath"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// PathsOf returns the paths of helmReleaseSettings.
func PathsOf(helm settings.Helm) Paths {
	// Older versions of Helm kept their logins here, and stock still prefers the file.
	if former := helmpath.ConfigPath("registry.json"); helm.RegistryConfigPath == "" && os.Getenv("HELM_REGISTRY_CONFIG") == "" {
		if _, err := os.Stat(former); err == nil {
			helm.RegistryConfigPath = former
		}
	}
	return Paths{
		Plugins: helm.PluginsPath, RegistryConfig: helm.RegistryConfigPath,
		RepositoryConfig: helm.RepositoryConfigPath, RepositoryCache: helm.RepositoryCache,
	}
}

// AskCluster fills in the cluster's APIs and, unless one is given, its version. An error changes nothing.
func (o *Options) AskCluster(ctx context.Context, client *cluster.Client) error {
	var version cluster.Version
	var apis []string
	var group errgroup.Group
	group.Go(func() (err error) { version, err = client.Version(ctx); return err })
	group.Go(func() (err error) { apis, err = client.APIs(ctx); return err })
	if err := group.Wait(); err != nil {
		return err
	}
	o.KubeVersion, o.ServedAPIs = cmp.Or(o.KubeVersion, version.GitVersion), apis
	return nil
}

// ExpectCRDs adds the APIs of CRDs that will be installed before the chart's objects are.
func (o *Options) ExpectCRDs(crds []object.Object) {
	o.APIVersions = slices.Concat(o.APIVersions, object.APIsOf(crds))
}

// LookupIn returns a Lookup that reads a cluster. It shows each object that it finds to seen, so that the data of
// a Secret can be kept secret wherever the chart puts it.
func LookupIn(ctx context.Context, client *cluster.Client, seen func(object.Object)) Lookup {
	known := map[object.Ref]object.Object{} // helpers ask for the same Secret many times, and templates run in turn
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		ref := object.Ref{GVK: schema.FromAPIVersionAndKind(apiVersion, kind), Namespace: namespace, Name: name}
		if _, asked := known[ref]; !asked {
			found, err := lookUp(ctx, client, ref, seen)
			if err != nil && !cluster.Is[*cluster.NotServedError](err) {
				return nil, fmt.Errorf("looking up %s: %w", ref, err)
			}
			known[ref] = found
		}
		if known[ref] == nil {
			return map[string]any{}, nil
		}
		return known[ref].Clone(), nil
	}
}

func lookUp(ctx context.Context, client *cluster.Client, ref object.Ref, seen func(object.Object)) (object.Object, error) {
	if ref.Name != "" {
		resource, err := client.Resource(ctx, ref.GVK)
		if err != nil || resource.Namespaced && ref.Namespace == "" {
			return nil, err
		}
		found, err := client.Get(ctx, ref)
		if found != nil {
			seen(found)
		}
		return found, err
	}
	page, err := client.List(ctx, ref, cluster.Query{})
	if err != nil {
		return nil, err
	}
	items := make([]any, len(page.Items))
	for i, item := range page.Items {
		seen(item)
		items[i] = map[string]any(item)
	}
	return object.Object{
		"apiVersion": ref.GVK.GroupVersion().String(), "kind": ref.GVK.Kind + "List", "items": items,
		"metadata": map[string]any{"resourceVersion": page.ResourceVersion},
	}, nil
}

// customAPI matches the quoted name of an API that only a CRD can bring.
var customAPI = regexp.MustCompile(`"([a-z0-9-]+(?:\.[a-z0-9-]+)+/v\d\w*(?:/\w+)?)"`)

func mentionedAPIs(ch *helmchart.Chart) []string {
	var apis []string
	for _, file := range ch.Templates {
		for _, match := range customAPI.FindAllSubmatch(file.Data, -1) {
			if group, _, _ := strings.Cut(string(match[1]), "/"); !scheme.Scheme.IsGroupRegistered(group) {
				apis = append(apis, string(match[1]))
			}
		}
	}
	for _, dependency := range ch.Dependencies() {
		apis = append(apis, mentionedAPIs(dependency)...)
	}
	return apis
}
