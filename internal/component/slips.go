package component

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// The components that live in the SDKs, by the function that they call.
var (
	sdkYAML      = []string{"kubernetes:yaml:ConfigFile", "kubernetes:yaml:ConfigGroup"}
	sdkKustomize = []string{"kubernetes:kustomize:Directory"}
	sdkChart     = []string{"kubernetes:helm.sh/v3:Chart"}
)

// slip is an input that may have lost objects by accident. Programs that work have empty files and disabled documents
// too, so it is refused only together with a delete that it may have caused.
type slip struct {
	what, remedy string
	// It is about the children of components of these types, and of that kind and name as far as it has those.
	parents    []string
	kind, name string
}

func blankFiles(names []string, parents ...string) slip {
	what := strings.Join(names, " and ") + " is empty, as after a failed export"
	return slip{what: what, remedy: "put a comment in the file", parents: parents}
}

// hashedName ends the names that Kustomize's generators make. Those come from no file of objects, and go with each edit.
var hashedName = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// refusal returns an error if the slip may be why an object is deleted.
func (s slip) refusal(ref object.Ref, allowed settings.Allowance) error {
	generated := strings.Contains(s.parents[0], ":kustomize") && hashedName.MatchString(ref.Name) &&
		(ref.GVK == object.ConfigMap || ref.GVK == object.Secret)
	if generated || cmp.Or(s.kind, ref.GVK.Kind) != ref.GVK.Kind || cmp.Or(s.name, ref.Name) != ref.Name || allowed.Covers(ref.ID()) {
		return nil
	}
	return fmt.Errorf("%s, and %s would be deleted; if that is meant, %s, or run once with %s=%s",
		s.what, ref, s.remedy, settings.AllowDataLossVariable, ref.ID())
}

func (s slip) reaches(urn string) bool {
	types, _ := state.SplitURN(urn)
	return slices.ContainsFunc(s.parents, func(parent string) bool {
		return strings.HasSuffix(types, parent+"$"+state.TypeOf(urn))
	})
}

// suspect is for a function, which sees neither its component nor state. The engine deletes once the program has
// ended, and never asks in a preview.
func (e *Env) suspect(s slip) {
	e.slipsMu.Lock()
	e.slips = append(e.slips, s)
	e.slipsMu.Unlock()
	e.Reporter("").Warn(fmt.Sprintf("%s, so an update refuses to delete what may have come from it; if it is meant, %s", s.what, s.remedy))
}

// VetDelete refuses to delete a child that may have left the program by a slip.
func (e *Env) VetDelete(urn string, ref object.Ref) error {
	e.slipsMu.Lock()
	slips := e.slips
	e.slipsMu.Unlock()
	// What the program still declares is being replaced, or has moved to another resource.
	if len(slips) == 0 || e.Memory.Resources.Get(urn).Checked || e.Memory.Holders.Get(ref.Key()) != "" || e.Command().Destroy {
		return nil
	}
	for _, s := range slips {
		if err := s.refusal(ref, e.Config.AllowDataLoss); err != nil && s.reaches(urn) {
			return err
		}
	}
	return nil
}

// refuseLosses fails if a child has gone while a file is blank. A child that may be another component's counts too:
// to be wrong about that costs the user one comment. It cannot be left to the deletes, since under an SDK's default
// provider the children are served by another process.
func (c *construction) refuseLosses(ctx context.Context, blank []string) error {
	s := blankFiles(blank, c.monitor.request.Type)
	before, _, err := c.previous(ctx)
	if err != nil {
		return fmt.Errorf("%s, and what it held cannot be told; if that is meant, %s: %w", s.what, s.remedy, err)
	}
	kept := objectsOf(c.registered)
	for _, lost := range before {
		ref := lost.Object.Ref()
		if err := s.refusal(ref, c.Config.AllowDataLoss); err != nil && kept[ref.Key()] == nil {
			return err
		}
	}
	return nil
}

// failureText is what a download or a command that failed leaves in a file, and YAML reads as a map.
var failureText = regexp.MustCompile(`(?i)^([45]\d\d|error( from server .*)?): .*\s*$`)

// vetText notes a text that has nothing of a manifest, not even a comment.
func (e *Env) vetText(text string) {
	s := blankFiles([]string{"a YAML text or file"}, sdkYAML...)
	if failureText.MatchString(text) {
		s.what, s.remedy = "a YAML text or file holds only an error message", "put a comment in its place"
	} else if !manifest.Blank([]byte(text)) {
		return
	}
	e.suspect(s)
}

// vetDropped is for a document that lacks a kind or an apiVersion. One that also lacks a name is no object at all.
func (e *Env) vetDropped(ctx context.Context, doc manifest.Document, namespace string, parents []string) error {
	o := doc.Object
	if o.Name() == "" {
		return nil
	}
	meant := object.Object{"metadata": o["metadata"]}
	var missing, miscased []string
	for _, field := range []string{"apiVersion", "kind"} {
		if meant[field] = o[field]; o.Str(field) != "" {
			continue
		}
		missing = append(missing, field)
		for key, value := range o {
			if key != field && strings.EqualFold(key, field) {
				meant[field], miscased = value, append(miscased, fmt.Sprintf("%q for %q", key, field))
			}
		}
	}
	if ref := meant.Ref(); meant.Kind() != "" && meant.APIVersion() != "" && !e.rendering() {
		ref.Namespace = cmp.Or(ref.Namespace, namespace, e.Client.Namespace())
		if live, _ := e.Client.Get(ctx, ref); object.ByPulumi(live) { // with no answer, it is left to the delete
			return doc.Origin.Errorf("the document has %s, so %s would be deleted; mend it, or take the document out",
				strings.Join(miscased, " and "), live.Ref())
		}
	}
	e.suspect(slip{
		what:   fmt.Sprintf("%s: the document of %s has no %s and is left out", doc.Origin, o.Name(), strings.Join(missing, " or ")),
		remedy: "take the document out", parents: parents, kind: o.Kind(), name: o.Name(),
	})
	return nil
}
