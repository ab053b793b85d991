package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Check completes a declared object. The engine checks a second time once it has decided on a replacement, for
// whatever reason and before it deletes anything, so that is where a replacement is vetted.
func (o *Objects) Check(ctx context.Context, c Call, old object.Object, declared state.Value, naming plan.Naming) (state.Value, error) {
	seen := o.Memory.Resources.Get(c.URN)
	again := seen.Old != nil && old.Kind() == ""
	if !again {
		o.handover.Store(nil)
	}
	checked, err := o.complete(ctx, c, old, declared, naming)
	if err != nil || c.Patch || old.Kind() != "" {
		return checked, err
	}
	if !again {
		if !o.Command().Replaces(c.URN) {
			return checked, nil
		}
		seen.Cause = "the command line asks for its replacement"
		if seen.Old, err = o.findReplaced(ctx, c, checked.Object, naming); seen.Old == nil {
			return checked, err
		}
		o.Memory.Resources.Edit(c.URN, func(r *run.Resource) { r.Old = seen.Old })
	}
	return checked, o.vetReplacement(ctx, c, seen, checked.Object)
}

// complete gives an object its name, namespace and label, and refuses what cannot work.
func (s Setting) complete(ctx context.Context, c Call, old object.Object, declared state.Value, naming plan.Naming) (state.Value, error) {
	o := declared.Object
	if err := s.validate(c, o); err != nil {
		return declared, err
	}
	if o.Annotation(settings.Autonamed) != "" && old.Kind() == "" {
		c.Report.Warn("the annotation " + settings.Autonamed + " is the provider's own: remove it from the program")
	}
	if err := plan.Name(o, old, naming); err != nil {
		return declared, fmt.Errorf("cannot create this %s: %w in metadata.name", o.Kind(), err)
	}
	nameless := o.Get("metadata", "name") == nil && o.Get("metadata", "generateName") != nil
	if nameless && (s.Config.ServerSideApply || s.Config.RenderDirectory != "") {
		return declared, errors.New("metadata.generateName works only with enableServerSideApply: false and a cluster. " +
			"Give a name, or leave both out to have one generated")
	}
	// A file that is rendered with no word of a namespace leaves that to whoever applies it.
	placed := s.Config.RenderDirectory == "" || s.Client.HasNamespace()
	if placed && o.Get("metadata", "namespace") == nil && s.mayBeNamespaced(ctx, o) {
		o.Set(s.Client.Namespace(), "metadata", "namespace")
	}
	if by := s.Config.ManagedBy; old.Label(object.ManagedByLabel) == by || old.Kind() == "" && !s.Config.ServerSideApply {
		o.Set(by, "metadata", "labels", object.ManagedByLabel)
	}
	if err := s.dropStrangers(ctx, c, o); err != nil {
		return declared, err
	}
	s.advise(c, o)
	s.noteChecked(c, old, o)
	if len(declared.Secrets) > 0 {
		s.Memory.Secrets.Edit(keyOf(o), func(known *object.Paths) { *known = slices.Concat(*known, declared.Secrets) })
	}
	return declared, nil
}

func (s Setting) validate(c Call, o object.Object) error {
	switch name := o.Get("metadata", "name"); {
	case o["metadata"] != nil && o.Map("metadata") == nil && !object.IsUnknown(o["metadata"]):
		return fmt.Errorf("the metadata of this %s must be a map", o.Kind())
	case name != nil && o.Name() == "" && !object.IsUnknown(name):
		return fmt.Errorf("metadata.name of this %s must be text, and is %v: put it in quotes", o.Kind(), name)
	case strings.HasSuffix(o.Kind(), "List") && object.IsBuiltinGroup(o.GVK().Group):
		return fmt.Errorf("a %s is not an object that a cluster keeps. Declare its items one by one, or put it in a ConfigGroup", o.Kind())
	case c.Patch && !s.Config.ServerSideApply:
		return errors.New("a Patch resource needs server-side apply: remove enableServerSideApply: false from its provider")
	case c.Patch && name == nil && !object.IsUnknown(o["metadata"]):
		return fmt.Errorf("a Patch resource needs the metadata.name of the %s that it changes", o.Kind())
	}
	return ValidateWaitFor(o)
}

// advise warns of what works now, and not as the program seems to expect or not for long.
func (s Setting) advise(c Call, o object.Object) {
	if notice := object.Deprecation(o.GVK()); notice != "" && !s.Config.SuppressDeprecationWarnings {
		c.Report.Warn(notice)
	}
	if settings.AnnotationsOf(o).ReplaceUnready && !o.Is(object.Job) {
		c.Report.Warn("the annotation " + settings.ReplaceUnready + " has an effect only on a Job")
	}
	if strings.Contains(o.Annotation("helm.sh/hook"), "test") && !s.Config.SuppressHelmHookWarnings {
		c.Report.Warn(fmt.Sprintf("%s is a Helm test hook, and is deployed here as a plain object. "+
			"Leave it out, or set suppressHelmHookWarnings", o.Ref()))
	}
}

func (s Setting) noteChecked(c Call, old, checked object.Object) {
	s.Vault.Name(checked.Ref().ID())
	s.Memory.Resources.Edit(c.URN, func(r *run.Resource) {
		if r.Checked, r.New = true, memento(checked); old.Kind() != "" {
			r.Old = memento(old)
		}
	})
	if c.Patch {
		return
	}
	if checked.Name() != "" {
		s.Memory.Holders.Set(keyOf(checked), c.URN)
	}
	if checked.Is(object.CRD) {
		s.Memory.Definitions.Set(object.DefinedBy(checked))
	}
}

// memento returns as much of an object as later calls need, so that memory does not grow with the stack's size.
func memento(o object.Object) object.Object {
	if plan.HoldsData(o) && !o.Is(object.CRD) {
		return o
	}
	kept := o.Ref().Stub()
	if allowed := o.Annotation(settings.AllowDataLoss); allowed != "" {
		kept.Set(allowed, "metadata", "annotations", settings.AllowDataLoss)
	}
	return kept
}
