package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/fairlead-dev/fairlead/internal/redact"
)

// KustomizeOptions are the flags of "kustomize build". The zero value is its defaults, without reordering.
type KustomizeOptions struct {
	Unrestricted bool // files may lie outside the kustomization's folder
	Plugins      bool
	Helm         bool // helmCharts, through the helm on PATH
	LegacyOrder  bool
}

func (o KustomizeOptions) krusty() *krusty.Options {
	options := krusty.MakeDefaultOptions()
	if o.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	if o.Plugins {
		options.PluginConfig = types.EnabledPluginConfig(types.BploUseStaticallyLinked)
	}
	options.PluginConfig.HelmConfig.Enabled, options.PluginConfig.HelmConfig.Command = o.Helm, "helm"
	if o.LegacyOrder {
		options.Reorder = krusty.ReorderOptionUnspecified
	}
	return options
}

// Build is what a kustomization makes.
type Build struct {
	Objects []Document
	// Blank names the files of objects that have not even a comment in them.
	Blank []string
}

// Kustomize builds a folder, or a Git URL, into objects.
func Kustomize(ctx context.Context, directory string, options KustomizeOptions) (Build, error) {
	origin := Origin{File: "kustomization " + redact.Address(directory)}
	target, err := kustomizeTarget(directory)
	if err != nil {
		return Build{}, origin.wrap(err)
	}
	type result struct {
		Build
		err error
	}
	// Kustomize takes no context, and can be waiting for git or a download. Left to itself it writes only
	// temporary files and, for helmCharts, the charts that it pulls into the kustomization's folder.
	done := make(chan result, 1)
	go func() {
		files := newKustomizeFiles()
		docs, err := build(origin, files, target, options)
		done <- result{Build{docs, files.blank}, err}
	}()
	select {
	case r := <-done:
		return r.Build, r.err
	case <-ctx.Done():
		return Build{}, origin.wrap(context.Cause(ctx))
	}
}

// treeURL is a folder's address as a Git host's web pages show it.
var treeURL = regexp.MustCompile(`^(https?://[^/]+/[^/]+/[^?]+?)(?:/-)?/tree/([^/?]+)/?([^?]*)$`)

// remoteTarget is what Kustomize would take for a repository: it opens with a scheme, a user or a host.
var remoteTarget = regexp.MustCompile(`^(git::|[\w+]+://|[\w.-]+@|(?i:github\.com)[/:])`)

func kustomizeTarget(directory string) (string, error) {
	if directory == "" {
		return "", errors.New("the directory is empty")
	}
	_, err := os.Stat(directory)
	switch {
	case err == nil:
		return directory, nil
	case treeURL.MatchString(directory) && !strings.Contains(directory, ".git/"):
		return treeURL.ReplaceAllString(directory, "$1//$3?ref=$2"), nil
	case remoteTarget.MatchString(directory):
		return directory, nil
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("no such directory")
	}
	return "", err
}

// building guards the OpenAPI schema, which Kustomize keeps in a global.
var building sync.Mutex

func build(origin Origin, files *kustomizeFiles, target string, options KustomizeOptions) (docs []Document, err error) {
	building.Lock()
	defer building.Unlock()
	defer func() {
		// Reading the built-in schema again takes long, so it is kept unless this build had its own.
		if files.ownSchema {
			openapi.ResetOpenAPI()
		}
		if p := recover(); p != nil {
			if strings.Contains(fmt.Sprint(p), "number of previous names") { // which it keeps joined by commas
				p = "a name, namespace, prefix or suffix has a comma in it"
			}
			err = origin.Errorf("Kustomize cannot build it: %v", p)
		}
	}()
	resources, err := krusty.MakeKustomizer(options.krusty()).Run(files, target)
	if files.fault != nil {
		return nil, files.fault
	}
	if err != nil {
		return nil, origin.wrap(errors.New(redact.URLs(err.Error())))
	}
	return built(origin, resources)
}

func built(origin Origin, resources resmap.ResMap) ([]Document, error) {
	var stream bytes.Buffer
	for _, resource := range resources.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, origin.wrap(fmt.Errorf("%s %s: %w", resource.GetKind(), resource.GetName(), err))
		}
		stream.Write(text)
		stream.WriteString("\n---\n") // one document has a lower limit than the whole
	}
	docs, err := Documents(origin.File, stream.Bytes(), Strict)
	for i := range docs {
		docs[i].Origin = origin
	}
	return docs, err
}
