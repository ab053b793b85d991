package chart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/fairlead-dev/fairlead/internal/manifest"
)

// helmVersion is what templates see as .Capabilities.HelmVersion. Some write it into objects, and some refuse a
// major version that they do not know.
const helmVersion = "v3.20"

// Options say how to render a chart.
type Options struct {
	// Name and Namespace are the release's. Objects that name no namespace are left without one.
	Name, Namespace string
	// Revision is 1 if not given.
	Revision  int
	IsUpgrade bool

	Values map[string]any
	// Defaults, if not nil, stand in for the chart's own values.yaml.
	Defaults             map[string]any
	SkipSchemaValidation bool

	// KubeVersion is that of our client libraries if not given.
	KubeVersion string
	// ServedAPIs are a cluster's "group/version" and "group/version/Kind". If nil, the built-in versions stand in.
	ServedAPIs []string
	// APIVersions are added to those.
	APIVersions []string
	// hopeful takes every API that the templates ask about to be served, and an unknown KubeVersion to suit the chart.
	hopeful bool
	// Lookup serves the template function of that name. Without it, nothing is found.
	Lookup Lookup
	// Funcs are added to the template functions, or take their place.
	Funcs template.FuncMap

	// IncludeCRDs puts the objects of crds/ first in the manifest.
	// With ServeCRDs the templates see their APIs too, as under `helm install`.
	IncludeCRDs, ServeCRDs bool
	SubchartNotes          bool
	// PostRenderer is a program and its arguments. It gets the manifest, without hooks, and prints a new one.
	PostRenderer []string
}

// Lookup returns an object, or a list if the name is empty, or an empty map if there is none.
type Lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)

// Rendered is what a chart makes.
type Rendered struct {
	// Manifest is the text that a release records, and Documents are its objects, in Helm's order of installation.
	// Lists stay packed and no field is required; manifest.Unpack sees to both.
	Manifest  string
	Documents []manifest.Document
	// Hooks are in the same order; tests are among them.
	Hooks []Hook
	Notes string
	// Chart and Values are as a release records them.
	Chart  *helmchart.Chart
	Values map[string]any
}

// CRDs returns what is in the crds/ folders of the chart and of the dependencies that the values enable.
func (c *Chart) CRDs(values map[string]any) ([]manifest.Document, error) {
	ch, err := c.enabled(Options{Values: values})
	if err != nil {
		return nil, err
	}
	pieces, err := c.crdsOf(ch)
	return documentsOf(pieces), err
}

// crdsOf returns copies, since callers change the objects. They are parsed once for each set of enabled dependencies.
func (c *Chart) crdsOf(ch *helmchart.Chart) ([]piece, error) {
	crds := ch.CRDObjects()
	var key []byte
	for _, crd := range crds {
		key = fmt.Appendf(key, "%q %p ", crd.Filename, crd.File)
	}
	parsed, err := c.crds.get(string(key), func() (pieces []piece, _ error) {
		for _, crd := range crds {
			pieces = append(pieces, split(filepath.ToSlash(crd.Filename), string(crd.File.Data))...)
		}
		return pieces, parseAll(pieces)
	})
	pieces := slices.Clone(parsed)
	for i, p := range parsed {
		pieces[i].documents = slices.Clone(p.documents)
		for j, document := range p.documents {
			pieces[i].documents[j].Object = document.Object.Clone()
		}
	}
	return pieces, err
}

// enabled returns a copy of the chart with just the dependencies that the values enable.
func (c *Chart) enabled(options Options) (*helmchart.Chart, error) {
	ch := clone(c.helm)
	if options.Defaults != nil {
		ch.Values = helmValues(options.Defaults)
	}
	return ch, chartutil.ProcessDependencies(ch, helmValues(options.Values))
}

// Render runs the chart's templates.
func (c *Chart) Render(ctx context.Context, options Options) (*Rendered, error) {
	result, err := c.render(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot render chart %s %s: %w", c.Name(), c.Version(), err)
	}
	return result, nil
}

func (c *Chart) render(ctx context.Context, options Options) (*Rendered, error) {
	ch, err := c.enabled(options)
	if err != nil {
		return nil, err
	}
	var crds []piece
	if options.IncludeCRDs {
		if crds, err = c.crdsOf(ch); err != nil {
			return nil, err
		}
	}
	if options.ServeCRDs {
		options.ExpectCRDs(manifest.Objects(documentsOf(crds)))
	}
	files, err := execute(ctx, ch, options)
	if err != nil {
		return nil, err
	}
	result := &Rendered{Chart: ch, Values: helmValues(options.Values), Notes: takeNotes(files, ch, options.SubchartNotes)}
	var pieces []piece
	for _, name := range slices.Sorted(maps.Keys(files)) {
		pieces = append(pieces, split(name, files[name])...)
	}
	if err := parseAll(pieces); err != nil {
		return nil, c.locate(ctx, err, options)
	}
	SortForInstall(pieces, piece.kind)
	pieces, result.Hooks = separateHooks(pieces)
	pieces = append(crds, pieces...)
	result.Manifest, result.Documents = join(pieces), documentsOf(pieces)
	if len(options.PostRenderer) > 0 {
		if result.Manifest, err = postRender(ctx, options.PostRenderer, result.Manifest); err != nil {
			return nil, err
		}
		result.Documents, err = Parse("post-renderer", result.Manifest)
	}
	return result, err
}

// execute returns the output of each template.
func execute(ctx context.Context, ch *helmchart.Chart, options Options) (map[string]string, error) {
	capabilities, err := capabilitiesOf(options)
	if err != nil {
		return nil, err
	}
	if options.hopeful {
		capabilities.APIVersions = append(capabilities.APIVersions, mentionedAPIs(ch)...)
	}
	if wanted := ch.Metadata.KubeVersion; wanted != "" && (options.KubeVersion != "" || !options.hopeful) &&
		!chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return nil, fmt.Errorf("it needs Kubernetes %s, not %s", wanted, capabilities.KubeVersion.Version)
	}
	values := helmValues(options.Values)
	if err := fillDefaults(ch, values); err != nil {
		return nil, err
	}
	if !options.SkipSchemaValidation {
		if err := util.ValidateAgainstSchema(ch, values); err != nil {
			return nil, fmt.Errorf("the values do not meet values.schema.json of %s", strings.TrimSpace(err.Error()))
		}
	}
	funcs := template.FuncMap{}
	if options.Lookup != nil {
		funcs["lookup"] = options.Lookup
	}
	maps.Copy(funcs, options.Funcs)
	return engine.Engine{CustomTemplateFuncs: funcs}.RenderWithContext(ctx, ch, common.Values{
		"Capabilities": capabilities,
		"Values":       common.Values(values),
		"Release": map[string]any{
			"Name": options.Name, "Namespace": options.Namespace, "Service": "Helm",
			"Revision": cmp.Or(options.Revision, 1), "IsInstall": !options.IsUpgrade, "IsUpgrade": options.IsUpgrade,
		},
	})
}

func capabilitiesOf(options Options) (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.HelmVersion.Version = helmVersion
	if options.ServedAPIs != nil {
		capabilities.APIVersions = options.ServedAPIs
	}
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, options.APIVersions)
	if options.KubeVersion != "" {
		version, err := common.ParseKubeVersion(strings.TrimSpace(options.KubeVersion))
		if err != nil {
			return nil, fmt.Errorf("%q is not a Kubernetes version such as 1.34.0", options.KubeVersion)
		}
		capabilities.KubeVersion = *version
	}
	return capabilities, nil
}

// takeNotes removes every NOTES.txt from the files, and returns the wanted ones.
func takeNotes(files map[string]string, ch *helmchart.Chart, subcharts bool) string {
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		if subcharts || name == path.Join(ch.Name(), "templates", "NOTES.txt") {
			notes = append(notes, files[name])
		}
		delete(files, name)
	}
	return strings.Join(notes, "\n")
}

func postRender(ctx context.Context, command []string, input string) (string, error) {
	fail := func(err error) (string, error) { return "", fmt.Errorf("post-renderer %s: %w", command[0], err) }
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fail(err)
	}
	output, readErr := readUpTo(stdout, manifest.MaxBytes)
	if readErr != nil {
		stop()
	}
	if err := cmp.Or(readErr, cmd.Wait()); err != nil {
		return fail(fmt.Errorf("%w\n%s", err, bytes.TrimSpace(complaints.Bytes())))
	}
	// Taken at its word, a script that forgets to print would delete every object.
	if len(bytes.TrimSpace(output)) == 0 && strings.TrimSpace(input) != "" {
		return fail(errors.New("it printed nothing; it must write the manifest to standard output"))
	}
	return string(output), nil
}
