package component

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

var invokes = map[string]func(*Env, context.Context, object.Object) ([]manifest.Document, error){
	"kubernetes:yaml:decode":         (*Env).decodeYAML,
	"kubernetes:kustomize:directory": (*Env).buildDirectory,
	"kubernetes:helm:template":       (*Env).templateChart,
}

// Invoke returns the objects of a text, a kustomization or a chart. The SDK that asks names the children by them,
// so a namespace more or less than the stock provider gives would replace an object.
func (e *Env) Invoke(ctx context.Context, token string, wire *structpb.Struct) (*structpb.Struct, error) {
	invoke, ok := invokes[token]
	if !ok {
		return nil, fmt.Errorf("there is no function %s", token)
	}
	args := state.Decode(wire)
	e.Vault.Remember(args)
	docs, err := invoke(e, cluster.Optional(ctx), args.Object)
	if err != nil {
		return nil, err
	}
	objects := []any{}
	for _, doc := range docs {
		objects = append(objects, map[string]any(doc.Object))
	}
	return state.Value{Object: object.Object{"result": objects}}.Encode(), nil
}

func (e *Env) decodeYAML(ctx context.Context, args object.Object) ([]manifest.Document, error) {
	docs, err := manifest.Documents("yaml", []byte(args.Str("text")), manifest.Strict)
	if err != nil {
		return nil, err
	}
	e.vetText(args.Str("text"))
	return e.decoded(ctx, docs, args.Str("defaultNamespace"), sdkYAML)
}

// decoded drops what is no Kubernetes object, and gives the namespace, if there is one, to all that may need it.
func (e *Env) decoded(ctx context.Context, all []manifest.Document, namespace string, callers []string) ([]manifest.Document, error) {
	var docs []manifest.Document
	for _, doc := range all {
		if doc.Object.Kind() != "" && doc.Object.APIVersion() != "" {
			docs = append(docs, doc)
		} else if err := e.vetDropped(ctx, doc, namespace, callers); err != nil {
			return nil, err
		}
	}
	if namespace == "" {
		return docs, nil
	}
	// These very documents' CRDs do not count: they did not for the stock provider, which named existing children.
	scopes, err := e.scopes(ctx, docs, nil)
	if err != nil {
		return nil, err
	}
	for _, doc := range docs {
		if namespaced, known := scopes[doc.Object.GVK()]; doc.Object.Namespace() == "" && (namespaced || !known) {
			doc.Object.Set(namespace, "metadata", "namespace")
		}
	}
	return docs, nil
}

func (e *Env) buildDirectory(ctx context.Context, args object.Object) ([]manifest.Document, error) {
	built, err := manifest.Kustomize(ctx, args.Str("directory"), manifest.KustomizeOptions{LegacyOrder: true, Helm: e.Config.KustomizeHelm})
	if len(built.Blank) > 0 {
		e.suspect(blankFiles(built.Blank, sdkKustomize...))
	}
	return built.Objects, err
}

// templateOptions is the jsonOpts of helm:template. The SDKs send other keys too.
type templateOptions struct {
	ReleaseName    string         `json:"release_name"`
	Chart          string         `json:"chart"`
	Repo           string         `json:"repo"`
	Path           string         `json:"path"`
	Version        string         `json:"version"`
	Namespace      string         `json:"namespace"`
	Values         map[string]any `json:"values"`
	APIVersions    []string       `json:"api_versions"`
	KubeVersion    string         `json:"kube_version"`
	IncludeTests   bool           `json:"include_test_hook_resources"`
	SkipCRDs       bool           `json:"skip_crd_rendering"`
	RegistryConfig string         `json:"helm_registry_config"`
	Fetch          object.Object  `json:"fetch_opts"`
}

func (o templateOptions) source() (chart.Source, error) {
	if o.Path != "" {
		return chart.Source{Chart: o.Path}, nil
	}
	if strings.Contains(o.Repo, "://") {
		return chart.Source{}, errors.New("repo takes the name of a repository that `helm repo add` has added; give a URL as fetchOpts.repo")
	}
	// Node sends these in camel case, and the other SDKs with an underscore.
	file := func(kind string) chart.File {
		return chart.File{Path: cmp.Or(o.Fetch.Str(kind+"_file"), o.Fetch.Str(kind+"File"))}
	}
	s := chart.Source{
		Chart: o.Chart, Repo: o.Fetch.Str("repo"), Version: cmp.Or(o.Version, o.Fetch.Str("version")), Devel: o.Fetch.Bool("devel"),
		Username: o.Fetch.Str("username"), Password: o.Fetch.Str("password"), CA: file("ca"), Cert: file("cert"), Key: file("key"),
		Verify: o.Fetch.Bool("verify"), Keyring: chart.File{Path: o.Fetch.Str("keyring")},
		Paths: chart.Paths{RegistryConfig: o.RegistryConfig},
	}
	if o.Repo != "" && s.Repo == "" {
		s.Chart = path.Join(o.Repo, o.Chart)
	}
	return s, nil
}

func (e *Env) templateChart(ctx context.Context, args object.Object) ([]manifest.Document, error) {
	var o templateOptions
	if err := json.Unmarshal([]byte(args.Str("jsonOpts")), &o); err != nil {
		return nil, fmt.Errorf("the chart's options cannot be read: %w", err)
	}
	source, err := o.source()
	if err != nil {
		return nil, err
	}
	e.Vault.Add(source.Password)
	options := chart.Options{
		Name: o.ReleaseName, Namespace: cmp.Or(o.Namespace, "default"), Values: o.Values,
		KubeVersion: o.KubeVersion, APIVersions: o.APIVersions, IncludeCRDs: !o.SkipCRDs,
	}
	loaded, _, err := e.loadChart(ctx, source, &options)
	if err != nil {
		return nil, err
	}
	if len(o.APIVersions) > 0 {
		options.ServedAPIs = nil
	}
	rendered, err := loaded.Render(ctx, options)
	if err != nil {
		return nil, err
	}
	docs := rendered.Documents
	for _, hook := range rendered.Hooks {
		if o.IncludeTests || !hook.RunsAt(chart.Test) {
			docs = append(docs, documentOf(hook))
		}
	}
	return e.decoded(ctx, docs, o.Namespace, sdkChart)
}
