// Package chart fetches and renders Helm charts, for a Release, a v4 Chart and the helm:template invoke alike.
//
// A [Loader] turns a [Source] into a [Chart]. [MergeValues] makes the values, and [Chart.Render] turns both into
// objects and hooks, with or without a cluster. [RunHooks] runs the hooks of one event.
//
// It is built on Helm 4's libraries, but renders as Helm 3 does wherever the two disagree, because that is what
// made the objects of existing stacks.
package chart

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// Chart is a loaded chart with its dependencies. Nothing changes it, so it may be rendered many times at once.
type Chart struct {
	helm *helmchart.Chart
	// dir is the chart's folder, if it came from one.
	dir string
	// Local says that the chart is a folder or an archive on this machine.
	Local bool
	// crds holds what has been parsed of crds/.
	crds *memo[[]piece]
}

// Name returns the name in Chart.yaml.
func (c *Chart) Name() string { return c.helm.Name() }

// Version returns the version in Chart.yaml.
func (c *Chart) Version() string { return c.helm.Metadata.Version }

// Digest identifies what the chart and its dependencies contain, however and whenever they were packed.
func (c *Chart) Digest() string { return fmt.Sprintf("sha256:%x", digest(c.helm)) }

// Matches reports whether this is the chart that a release record holds. A record leaves out dependencies and
// blends their values into the chart's own, so a chart with dependencies is compared by its own files alone.
func (c *Chart) Matches(recorded *helmchart.Chart, withDefaults bool) bool {
	if recorded == nil || recorded.Metadata == nil {
		return false
	}
	own := func(ch *helmchart.Chart) []byte {
		part := &helmchart.Chart{Templates: ch.Templates, Files: ch.Files, Schema: ch.Schema}
		part.Metadata = &helmchart.Metadata{Name: ch.Name(), Version: ch.Metadata.Version, AppVersion: ch.AppVersion()}
		if withDefaults && len(c.helm.Dependencies()) == 0 && len(ch.Values) > 0 {
			part.Values = ch.Values
		}
		return digest(part)
	}
	return bytes.Equal(own(c.helm), own(recorded))
}

func digest(ch *helmchart.Chart) []byte {
	var parts []string
	add := func(name string, data []byte) {
		// A checkout on Windows is the same chart.
		parts = append(parts, fmt.Sprintf("%q %x", name, sha256.Sum256(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))))
	}
	// Both were read from YAML through JSON, so they can be written as JSON.
	parsed, _ := json.Marshal([]any{ch.Metadata, ch.Values})
	add("Chart.yaml", parsed)
	add("values.schema.json", ch.Schema)
	for _, file := range slices.Concat(ch.Templates, ch.Files) {
		if !incidental(file) {
			add(file.Name, file.Data)
		}
	}
	for _, dependency := range ch.Dependencies() {
		add("charts/", digest(dependency))
	}
	slices.Sort(parts)
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return sum[:]
}

// incidental picks the files that tools rewrite without anyone editing the chart.
func incidental(file *common.File) bool {
	return strings.HasPrefix(file.Name, ".git/") || file.Name == "requirements.lock" || strings.HasSuffix(file.Name, ".DS_Store")
}

// clone copies what Helm changes while it enables, renames and blends dependencies. Files are shared.
func clone(ch *helmchart.Chart) *helmchart.Chart {
	copied, metadata := *ch, *ch.Metadata
	copied.Metadata = &metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		own := *dependency
		metadata.Dependencies[i] = &own
	}
	copied.Values = helmValues(ch.Values)
	copied.SetDependencies()
	for _, dependency := range ch.Dependencies() {
		copied.AddDependency(clone(dependency))
	}
	return &copied
}
