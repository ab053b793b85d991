package lifecycle

import (
	"slices"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// An object's owner, its Patches and each get() of it all have the whole object as their outputs. So each of them
// has to conceal the secrets of the others.

// confidential ends the field manager of a Patch that writes secrets. A refresh reads resources in any order, and
// the Patch may be in another stack, so only the object itself can tell its owner.
const confidential = "-secret"

// managerFor returns the field manager under which a resource is to write these values.
func (c Call) managerFor(desired state.Value, manager string) string {
	chosen := settings.AnnotationsOf(desired.Object).FieldManager != ""
	if !c.Patch || chosen || len(desired.Secrets) == 0 || desired.Object.Is(object.Secret) {
		return manager
	}
	return strings.TrimSuffix(manager, confidential) + confidential
}

// Conceal marks what other resources have written into an object as secrets. prior is empty for a new resource.
func (s Setting) Conceal(c Call, prior Prior, saved state.Checkpoint) state.Checkpoint {
	if saved.Live == nil {
		return saved
	}
	var theirs object.Paths
	if c.Patch || saved.Imported {
		theirs = slices.Clone(s.Memory.Secrets.Get(keyOf(saved.Live)))
	}
	for _, entry := range saved.Live.Maps("metadata", "managedFields") {
		if name := entry.Str("manager"); strings.HasSuffix(name, confidential) && name != saved.FieldManager {
			theirs = append(theirs, fieldsOf(saved.Live, name)...)
		}
	}
	if _, checked := s.Memory.Holders.Lookup(keyOf(saved.Live)); c.Patch && !checked && prior.Live != nil {
		// The owner's inputs are out of sight, as in a refresh, so what it has changed since may be secret.
		changed := object.DiffValues(prior.Live, saved.Live).Paths()
		for _, p := range fieldsOf(saved.Live, markerOf(saved.Live)) {
			if changed.Overlap(p) && !p.Overlaps(object.PathOf("metadata", "annotations", object.MarkAnnotation)) {
				theirs = append(theirs, p)
			}
		}
	}
	saved.Concealed = slices.Concat(saved.Concealed, theirs)
	for _, p := range theirs {
		// An import takes its inputs from the object, a refresh writes drift into them, and an update ignored values.
		was, _ := prior.Inputs.At(p)
		is, declared := saved.Inputs.At(p)
		if declared && (saved.Imported || prior.Inputs != nil && !object.Equal(was, is) || prior.Secrets.Cover(p)) {
			saved.Secrets = append(slices.Clip(saved.Secrets), p)
		}
	}
	return saved
}

// templateGeneration belongs to whoever posted a DaemonSet, and the server counts it up whoever changes that.
const templateGeneration = "deprecated.daemonset.template.generation"

// concealUnrecorded marks in refreshed state what the resource has written and state did not have, as after a run that
// was killed. Nothing tells which of those values the program had marked secret.
func concealUnrecorded(c Call, prior Prior, saved state.Checkpoint) state.Checkpoint {
	if prior.Imported || saved.Live.ResourceVersion() == prior.Live.ResourceVersion() {
		return saved
	}
	ours := ownersOf(saved.Live, c.Patch, prior.FieldManager)
	written := marked(ours.Extract(saved.Live), "")
	written.RemoveAnnotation(state.LastApplied)
	written.RemoveAnnotation(templateGeneration)
	declared := prior.declared()
	for _, p := range object.Unmet(written, ours.Extract(prior.Live)).Paths() {
		p = state.UpToList(p)
		saved.Concealed = append(slices.Clip(saved.Concealed), p)
		was, _ := declared.At(p)
		if is, _ := saved.Inputs.At(p); !object.Equal(was, is) {
			saved.Secrets = append(slices.Clip(saved.Secrets), p)
		}
	}
	return saved
}

// fieldsOf returns the fields that a manager owns, each as far as the first list.
func fieldsOf(live object.Object, manager string) (paths object.Paths) {
	for _, m := range object.Managers(live) {
		if m.Name != manager {
			continue
		}
		for field := range m.Fields.Leaves().All() {
			var p object.Path
			for i := 0; i < len(field) && field[i].FieldName != nil; i++ {
				p = p.Key(*field[i].FieldName)
			}
			if !paths.Cover(p) {
				paths = append(paths, p)
			}
		}
	}
	return paths
}
