package release

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/object"
)

const (
	mostFields  = 12 // of one object
	longestText = 80 // of one value
)

// describe lists the objects that a revision creates, changes and deletes, and the hooks that it runs.
func (op *operation) describe(r *revision) string {
	var lines []string
	var created, changed int
	for _, it := range r.items.wanted() {
		if it.live == nil || it.live.Terminating() || len(it.before) == 0 && !op.TakeOwnership && len(it.changes) == 0 {
			created++
			lines = append(lines, "+ "+it.ref.String())
		} else if len(it.changes) > 0 {
			changed++
			lines = append(lines, "~ "+it.ref.String())
			lines = append(lines, op.describeFields(it)...)
		}
	}
	doomed := op.doomed(r.items)
	for _, it := range doomed {
		lines = append(lines, "- "+it.ref.String())
	}
	if len(op.crds) > 0 {
		lines = append(lines, fmt.Sprintf("crds/: %d to create, unless they exist", len(op.crds)))
	}
	for _, event := range []chart.Event{r.pre, r.post} {
		for _, hook := range r.hooks {
			if hook.RunsAt(event) {
				lines = append(lines, fmt.Sprintf("%s hook: %s %s", event, hook.Kind, hook.Name))
			}
		}
	}
	what := "repair"
	if r.record != nil {
		what = fmt.Sprintf("%s, revision %d", r.name, r.record.Version)
	}
	head := fmt.Sprintf("%s: %d to create, %d to update, %d to delete, %d unchanged",
		what, created, changed, len(doomed), len(r.items.wanted())-created-changed)
	return strings.Join(append([]string{head}, lines...), "\n  ")
}

func (op *operation) describeFields(it *item) []string {
	changes := it.changes
	var lines []string
	for _, c := range changes[:min(len(changes), mostFields)] {
		line := "    " + [...]string{object.Added: "+ ", object.Removed: "- ", object.Changed: "~ "}[c.Kind] + c.Path.String()
		// A template can turn a secret into anything, so no search for its text would do.
		hidden := op.Secretive || it.wanted.Is(object.Secret) && c.Path[0].Key != "metadata"
		was, is := op.brief(c.Old, c.New), op.brief(c.New, c.Old)
		switch {
		case hidden:
		case c.Kind == object.Added:
			line += ": " + is
		case c.Kind == object.Removed:
			line += ": " + was
		default:
			line += ": " + was + " => " + is
		}
		lines = append(lines, line)
	}
	if len(changes) > mostFields {
		lines = append(lines, fmt.Sprintf("    and %d more", len(changes)-mostFields))
	}
	return lines
}

// brief writes a value in one short line. Of a long text it shows the part where it starts to differ from the other.
// Secrets are masked first, since a part of one would not be recognised.
func (op *operation) brief(value, other any) string {
	write := func(v any) []rune {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(v) // it came from JSON
		return []rune(op.Vault.Redact(strings.TrimSpace(text.String())))
	}
	text, otherText := write(value), write(other)
	if max(len(text), len(otherText)) <= longestText {
		return string(text)
	}
	same := 0
	for same < min(len(text), len(otherText)) && text[same] == otherText[same] {
		same++
	}
	if skip := same - longestText/2; skip > 0 {
		text = append([]rune("..."), text[skip:]...)
	}
	if len(text) > longestText {
		text = append(text[:longestText], []rune("...")...)
	}
	return string(text)
}
