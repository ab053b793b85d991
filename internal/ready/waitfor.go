package ready

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/theory/jsonpath"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// maxExpression bounds the recursion of the path's parser. Real expressions have under 200 bytes.
const maxExpression = 4096

// WaitFor is a parsed waitFor annotation: expressions that must all hold at once.
type WaitFor []expression

type expression interface {
	judge(o object.Object) Verdict
}

// ParseWaitFor reads one expression, or a JSON array of them.
func ParseWaitFor(annotation string) (WaitFor, error) {
	texts := []string{annotation}
	if strings.HasPrefix(strings.TrimSpace(annotation), "[") {
		if err := json.Unmarshal([]byte(annotation), &texts); err != nil {
			return nil, fmt.Errorf("it is not a JSON array of strings: %w", err)
		}
		if len(texts) == 0 {
			return nil, errors.New("the array is empty; give at least one expression, or use pulumi.com/skipAwait to wait for nothing")
		}
	}
	expressions := make(WaitFor, len(texts))
	for i, text := range texts {
		if len(text) > maxExpression {
			return nil, fmt.Errorf("an expression has %d bytes, and the limit is %d", len(text), maxExpression)
		}
		var err error
		// A YAML block scalar leaves a line break at the end.
		if expressions[i], err = parseExpression(strings.TrimSpace(text)); err != nil {
			return nil, fmt.Errorf("%q: %w", text, err)
		}
	}
	return expressions, nil
}

// Judge takes the place of the object's own rule.
func (w WaitFor) Judge(s Subject, around Surroundings) Verdict {
	if doomed(s.Object) {
		return beingDeleted
	}
	for _, e := range w {
		v := e.judge(s.Object)
		if v.State == Ready {
			continue
		}
		// Nothing more happens to what has ended in failure.
		if v.State == Waiting && object.Ended(s.Object) {
			if own := Judge(s, around); own.State == Failed {
				return failed("%s, and %s", own.Summary, v.Summary)
			}
		}
		return v
	}
	return ready("what pulumi.com/waitFor asks for holds")
}

func parseExpression(text string) (expression, error) {
	switch form, rest, _ := strings.Cut(text, "="); form {
	case "condition":
		return parseCondition(rest)
	case "jsonpath":
		return parsePath(rest)
	}
	return nil, errors.New("write condition=Type, condition=Type=Status, jsonpath={.path} or jsonpath={.path}=value")
}

type conditionExpression struct{ name, status string }

func parseCondition(text string) (expression, error) {
	name, status, hasStatus := strings.Cut(text, "=")
	if !hasStatus {
		status = "True"
	}
	if name == "" || status == "" || strings.HasPrefix(status, "=") {
		return nil, errors.New("write condition=Type or condition=Type=Status")
	}
	return conditionExpression{name, status}, nil
}

func (e conditionExpression) judge(o object.Object) Verdict {
	for _, c := range o.Maps("status", "conditions") {
		if !strings.EqualFold(c.Str("type"), e.name) {
			continue
		}
		dated := c
		if c.Get("observedGeneration") == nil {
			dated = o.Map("status")
		}
		if stale(o, dated) {
			return notObserved
		}
		if status := fmt.Sprint(c.Get("status")); !strings.EqualFold(status, e.status) {
			return waiting("%s", joinNonEmpty(": ", fmt.Sprintf("condition %s is %s, not %s", e.name, status, e.status), because(c)))
		}
		return ready("condition %s is %s", e.name, e.status)
	}
	return waiting("it has no condition %s yet", e.name)
}

type pathExpression struct {
	text  string
	path  *jsonpath.Path
	value string // If empty, any value will do.
}

func parsePath(text string) (expression, error) {
	end := closingBrace(text)
	if !strings.HasPrefix(text, "{") || end < 0 {
		return nil, errors.New("put the path in braces, with no quotes around them: jsonpath={.status.phase}=Running")
	}
	e := pathExpression{text: text[:end+1]}
	if rest := text[end+1:]; rest != "" {
		var ok bool
		if e.value, ok = strings.CutPrefix(rest, "="); !ok || e.value == "" || e.value[0] == '=' {
			return nil, errors.New("the path may be followed only by one = and a value")
		}
	}
	query := strings.TrimSpace(text[1:end])
	if query == "" {
		return nil, errors.New("the path is empty")
	}
	var err error
	if e.path, err = jsonpath.Parse("$" + strings.TrimPrefix(query, "$")); err != nil {
		return nil, fmt.Errorf("%w (paths follow RFC 9535: .status.phase, .metadata.labels['a.b/c'])", err)
	}
	return e, nil
}

// closingBrace returns the index of the first } that is not in a string, or -1.
func closingBrace(text string) int {
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && c == '}':
			return i
		}
	}
	return -1
}

func (e pathExpression) judge(o object.Object) Verdict {
	if stale(o, o.Map("status")) {
		return notObserved
	}
	nodes := e.path.Select(map[string]any(o))
	if len(nodes) == 0 {
		return waiting("%s selects nothing yet", e.text)
	}
	if e.value == "" {
		return ready("%s is set", e.text)
	}
	switch nodes[0].(type) {
	case map[string]any, []any:
		return failed("%s in pulumi.com/waitFor selects a map or a list, which cannot equal %q; select a single value", e.text, e.value)
	}
	switch found := fmt.Sprint(nodes[0]); {
	case found == e.value:
		return ready("%s is %s", e.text, e.value)
	case o.Is(object.Secret): // What a controller put there is in no program, so nothing else would mask it.
		return waiting("%s has another value", e.text)
	default:
		return waiting("%s is %q, not %q", e.text, found, e.value)
	}
}
