package chart

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// piece is one YAML document of a chart's output.
type piece struct {
	// template is the path of the file that made it, such as "web/templates/service.yaml".
	template string
	// line is where it starts in that template's output.
	line int
	text string
	// documents is empty for a piece of nothing but comments, and has several only for a stream of JSON.
	documents []manifest.Document
}

func (p piece) object() object.Object {
	if len(p.documents) == 0 {
		return nil
	}
	return p.documents[0].Object
}

func (p piece) kind() string { return p.object().Kind() }

// renderedSuffix ends the name of a template whose lines are counted in its output.
const renderedSuffix = " (rendered)"

func (p *piece) parse() error {
	var err error
	p.documents, err = manifest.Documents(p.template+renderedSuffix, []byte(p.text), manifest.Lenient)
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		fault.Origin.Line = p.line + max(fault.Origin.Line-1, 0)
	}
	for i := range p.documents {
		p.documents[i].Origin.Line += p.line - 1
	}
	return err
}

// TemplateOf returns the path of the template that made a document.
func TemplateOf(document manifest.Document) string {
	return strings.TrimSuffix(document.Origin.File, renderedSuffix)
}

func documentsOf(pieces []piece) []manifest.Document {
	var documents []manifest.Document
	for _, p := range pieces {
		documents = append(documents, p.documents...)
	}
	return documents
}

// Parse reads a manifest, such as the one in a release record. The name is for documents that do not say their
// source. Lists stay packed.
func Parse(name, text string) ([]manifest.Document, error) {
	pieces := split(name, text)
	for i := range pieces {
		if strings.HasPrefix(pieces[i].text, sourceComment) {
			pieces[i].line = 1
		}
	}
	err := parseAll(pieces)
	return documentsOf(pieces), err
}

const sourceComment = "# Source: "

// separator is more lenient than YAML, as charts need: `{{- if ... -}}` often glues a key to the dashes.
var separator = regexp.MustCompile(`(?m)^---`)

// split cuts output into documents. Like Helm 3 and unlike Helm 4 it trims their ends, which decides how a block
// scalar in the last line ends.
func split(template, output string) []piece {
	var pieces []piece
	trimmed := strings.TrimLeftFunc(output, unicode.IsSpace)
	line := 1 + strings.Count(output[:len(output)-len(trimmed)], "\n")
	for _, part := range separator.Split(trimmed, -1) {
		if text := strings.TrimSpace(part); text != "" {
			blank := strings.Count(part, "\n") - strings.Count(strings.TrimLeftFunc(part, unicode.IsSpace), "\n")
			pieces = append(pieces, piece{template: template, line: line + blank, text: text + "\n"})
		}
		line += strings.Count(part, "\n")
	}
	return pieces
}

func join(pieces []piece) string {
	var joined strings.Builder
	for _, p := range pieces {
		fmt.Fprintf(&joined, "---\n%s%s\n%s", sourceComment, p.template, p.text)
	}
	return joined.String()
}

// parseAll fills in each piece's documents, on all cores, since charts bring megabytes of CRDs.
func parseAll(pieces []piece) error {
	errs := make([]error, len(pieces))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range pieces {
		group.Go(func() error {
			errs[i] = pieces[i].parse()
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(errs...)
}

// ResourcePolicy is the annotation that keeps an object in the cluster when its chart no longer has it.
const ResourcePolicy = "helm.sh/resource-policy"

// IsKept reports whether an object's [ResourcePolicy] says so.
func IsKept(o object.Object) bool {
	return strings.EqualFold(strings.TrimSpace(o.Annotation(ResourcePolicy)), "keep")
}

// installOrder is Helm 3's. Helm 4 puts webhook configurations before custom resources, and so has a chart's own
// custom resources refused by a webhook whose pods have yet to start.
var installOrder = slices.DeleteFunc(slices.Clone(releaseutil.InstallOrder), func(kind string) bool {
	return strings.HasSuffix(kind, "WebhookConfiguration")
})

// SortForInstall puts things in the order in which Helm installs their kinds, and keeps the order within a kind.
func SortForInstall[T any](things []T, kind func(T) string) {
	sortByKind(things, kind, installOrder)
}

// SortForUninstall puts things in the order in which Helm deletes their kinds.
func SortForUninstall[T any](things []T, kind func(T) string) {
	sortByKind(things, kind, releaseutil.UninstallOrder)
}

func sortByKind[T any](things []T, kind func(T) string, order []string) {
	rank := func(kind string) int {
		if i := slices.Index(order, kind); i >= 0 {
			return i
		}
		return len(order)
	}
	slices.SortStableFunc(things, func(a, b T) int {
		return cmp.Or(cmp.Compare(rank(kind(a)), rank(kind(b))), cmp.Compare(kind(a), kind(b)))
	})
}
