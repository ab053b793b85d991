package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/rig"
	"github.com/fairlead-dev/fairlead/internal/sandbox"
)

type workload struct {
	name string
	// sized says that it is generated in each of the sizes.
	sized bool
	// manifest is the path of its file, if it is one.
	manifest string
	// program writes the files that a revision of the program needs, and returns its resources. The revision is in
	// the images. Most workloads have only this, and are taken through a stack's life.
	program func(t *trial, revision int) ([]rig.Resource, error)
	// prepare fills the cluster before the first trial.
	prepare func(context.Context, *sandbox.Cluster, options) error
	// measure takes the place of a stack's life, for which the language does not matter.
	measure func(context.Context, *trial) error
	// print takes the place of the comparison of commands, and the echo then has no turn.
	print func(*report, setting, results)
}

var workloads = []workload{
	{name: "mixed", sized: true, program: plain(rig.AllKinds)},
	{name: "no-services", sized: true, program: plain(rig.AllKinds[:3])},
	public("online-boutique.yaml"),
	public("ingress-nginx.yaml"),
	public("argo-cd.yaml"),
	{name: "release", sized: true, program: chart("kubernetes:helm.sh/v3:Release")},
	{name: "chart", sized: true, program: chart("kubernetes:helm.sh/v4:Chart")},
	{name: "kustomize", sized: true, program: kustomization},
	{name: "crds", program: tenProviders, prepare: installCRDs},
	{name: "render", sized: true, program: rendered},
	{name: "import", sized: true, measure: measureImport},
	{name: "delay", measure: measureDelay, print: (*report).printDelay},
	{name: "why", measure: measureWhy, print: (*report).printWhy},
}

func public(file string) workload {
	dir, _ := rig.RealManifests()
	return ofManifest(filepath.Join(dir, file))
}

func ofManifest(path string) workload {
	return workload{name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), manifest: path, program: configFile}
}

func image(revision int) string { return fmt.Sprint("registry.example/app:", revision) }

func plain(kinds []string) func(*trial, int) ([]rig.Resource, error) {
	return func(t *trial, revision int) ([]rig.Resource, error) {
		return rig.Resources(rig.Objects(t.size, kinds, image(revision))), nil
	}
}

func rendered(t *trial, revision int) ([]rig.Resource, error) {
	// An SDK would otherwise fill in KUBECONFIG, which stock refuses beside a directory.
	settings := map[string]any{"renderYamlToDirectory": "rendered", "kubeconfig": ""}
	return under("files", settings, rig.Objects(t.size, rig.AllKinds, image(revision))), nil
}

func tenProviders(_ *trial, revision int) (all []rig.Resource, _ error) {
	objects := rig.Objects(30, rig.AllKinds[:3], image(revision))
	for i := range 10 {
		all = append(all, under(fmt.Sprint("provider-", i), map[string]any{}, objects[3*i:3*i+3])...)
	}
	return all, nil
}

// under returns an explicit provider and its resources.
func under(provider string, settings map[string]any, objects []object.Object) []rig.Resource {
	resources := rig.Resources(objects)
	for i := range resources {
		resources[i].Provider = provider
	}
	return append([]rig.Resource{{Name: provider, Type: rig.ProviderType, Properties: settings}}, resources...)
}

var imageLine = regexp.MustCompile(`(?m)^([ -]+image: "?)(\w)`)

// configFile makes a new revision by moving all images to another registry.
func configFile(t *trial, revision int) ([]rig.Resource, error) {
	content, err := os.ReadFile(t.workload.manifest)
	if err != nil {
		return nil, err
	}
	if revision > 1 {
		content = imageLine.ReplaceAll(content, []byte("${1}mirror.example/${2}"))
	}
	file := rig.Resource{Name: "app", Type: "kubernetes:yaml/v2:ConfigFile", Properties: map[string]any{"file": "manifest.yaml"}}
	docs, err := manifest.Parse("manifest.yaml", content, manifest.Strict)
	return []rig.Resource{file}, errors.Join(err, t.write("manifest.yaml", content), t.listChildren(manifest.Objects(docs)))
}

// listChildren tells the echo, which reads no manifest or chart, what a component is made of.
func (t *trial) listChildren(objects []object.Object) error {
	list, err := json.Marshal(rig.Resources(objects))
	return errors.Join(err, t.write("children.json", list))
}

func chart(token string) func(*trial, int) ([]rig.Resource, error) {
	return func(t *trial, revision int) ([]rig.Resource, error) {
		_, err := t.writeObjects("chart/templates", "{{ .Values.image }}")
		err = errors.Join(err, t.write("chart/Chart.yaml", []byte("{apiVersion: v2, name: app, version: 1.0.0}\n")),
			t.listChildren(rig.Objects(t.size, rig.AllKinds, image(revision))))
		properties := map[string]any{"chart": "./chart", "name": "app", "namespace": t.namespace, "values": map[string]any{"image": image(revision)}}
		return []rig.Resource{{Name: "app", Type: token, Properties: properties}}, err
	}
}

func kustomization(t *trial, revision int) ([]rig.Resource, error) {
	files, err := t.writeObjects("base", image(1))
	if err != nil {
		return nil, err
	}
	name, tag, _ := strings.Cut(image(revision), ":")
	content, err := json.Marshal(map[string]any{"resources": files, "images": []any{map[string]any{"name": name, "newTag": tag}}})
	directory := rig.Resource{Name: "app", Type: "kubernetes:kustomize/v2:Directory", Properties: map[string]any{"directory": "./base"}}
	return []rig.Resource{directory}, errors.Join(err, t.write("base/kustomization.yaml", content),
		t.listChildren(rig.Objects(t.size, rig.AllKinds, image(revision))))
}

// writeObjects writes a file for each object, and returns their names.
func (t *trial) writeObjects(dir, image string) (files []string, err error) {
	for _, r := range rig.Resources(rig.Objects(t.size, rig.AllKinds, image)) {
		content, err := yaml.Marshal(r.Properties)
		if err := errors.Join(err, t.write(filepath.Join(dir, r.Name+".yaml"), content)); err != nil {
			return nil, err
		}
		files = append(files, r.Name+".yaml")
	}
	return files, nil
}

// installCRDs makes definitions of about 100 KB with their prose, ten to a group, as cloud operators do.
func installCRDs(ctx context.Context, cluster *sandbox.Cluster, o options) error {
	sections := map[string]any{}
	for i := range 25 {
		fields := map[string]any{}
		for j := range 20 {
			fields[fmt.Sprint("field", j)] = map[string]any{"type": "string", "description": strings.Repeat("What this field is for. ", 7)}
		}
		sections[fmt.Sprint("section", i)] = map[string]any{"type": "object", "properties": fields}
	}
	spec, err := json.Marshal(sections)
	if err != nil {
		return err
	}
	client := cluster.Client().Discovery().RESTClient()
	for i := range o.crds {
		body := fmt.Appendf(nil, `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
			"metadata": {"name": "thing%[1]ds.group%[2]d.example.com"},
			"spec": {"group": "group%[2]d.example.com", "scope": "Namespaced", "names": {"kind": "Thing%[1]d", "plural": "thing%[1]ds"},
				"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema":
					{"type": "object", "properties": {"spec": {"type": "object", "properties": %[3]s}}}}}]}}`, i, i/10, spec)
		if err := client.Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").Body(body).Do(ctx).Error(); err != nil {
			return err
		}
	}
	// The server builds this document at its first use, and no provider should pay for that.
	return rig.Eventually(ctx, func() error {
		document, err := client.Get().AbsPath("/openapi/v2").DoRaw(ctx)
		if err == nil && o.crds > 0 && !strings.Contains(string(document), fmt.Sprintf("/thing%ds", o.crds-1)) {
			return errors.New("the last CRD is not published")
		}
		return err
	})
}
