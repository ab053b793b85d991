package lifecycle

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
)

// A mark is a hash of the URN, which lets a run know what a killed run made, and a nonce, which tells the two
// halves of a replacement apart. An object's mark ends with a hash of the provider resource's ID, which the engine
// draws at random and stores before it makes anything else: stacks may share a URN, but not that.

// markField is how the server names the mark in a conflict.
const markField = "metadata.annotations." + object.MarkAnnotation

func markPrefix(urn string) string { return shortHash(urn) + "-" }

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// NewMark returns a mark for something that a resource is about to make.
func NewMark(urn string) string { return markPrefix(urn) + nonce() }

func (s Setting) newMark(urn string) string { return NewMark(urn) + "-" + shortHash(s.ProviderID) }

// unrecorded reports whether this very stack made an object for this resource, and does not have it in state.
func (s Setting) unrecorded(live object.Object, urn string) bool {
	return s.madeHere(live) && madeFor(live, urn) && s.Memory.Resources.Get(urn).Old.Name() != live.Name()
}

// madeHere reports whether this very provider resource made an object.
func (s Setting) madeHere(live object.Object) bool {
	return s.ProviderID != "" && object.MakerOf(live) == shortHash(s.ProviderID)
}

// repeatableManager returns a field manager for a new Patch that a run after a killed one arrives at too, or the
// first would go on owning the fields. The two halves of a replacement must differ, so for that it returns "".
func (s Setting) repeatableManager(c Call, desired object.Object) string {
	if s.ProviderID == "" || s.Memory.Resources.Get(c.URN).Old.Name() == desired.Name() || s.Command().Replaces(c.URN) {
		return ""
	}
	return plan.PlainManager + "-" + shortHash(s.ProviderID + c.URN)[:8]
}

func markOf(live object.Object) string { return live.Annotation(object.MarkAnnotation) }

// madeFor reports whether an object was made for a resource with this URN, in this stack or in a namesake.
func madeFor(live object.Object, urn string) bool {
	return IsMarkOf(markOf(live), urn)
}

// IsMarkOf reports whether a mark was drawn for a resource with this URN.
func IsMarkOf(mark, urn string) bool { return strings.HasPrefix(mark, markPrefix(urn)) }

// takenOver reports whether an object bears another mark than ours. No mark is not another's: stock strips it.
func takenOver(live object.Object, ours string) bool {
	return markOf(live) != "" && markOf(live) != ours
}

// marked returns a copy of an object with the given mark, or with none.
func marked(o object.Object, mark string) object.Object {
	o = o.Clone()
	if o.RemoveAnnotation(object.MarkAnnotation); mark != "" && o != nil {
		o.Set(mark, "metadata", "annotations", object.MarkAnnotation)
	}
	return o
}

// markerOf returns the field manager that applied an object's mark, or "".
func markerOf(live object.Object) string {
	for _, m := range object.Managers(live) {
		if m.Applies && m.Owns("metadata", "annotations", object.MarkAnnotation) {
			return m.Name
		}
	}
	return ""
}
