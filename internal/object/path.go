package object

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Step is one step of a [Path]: a map key, or a list index if Index is not negative.
type Step struct {
	Key   string
	Index int
}

// wildcard matches every key of a map and every element of a list.
var wildcard = Step{Key: "*", Index: -1}

// Path leads into a value. It reads and prints in Pulumi's syntax: spec.ports[0].name, metadata.labels["a.b/c"].
type Path []Step

// PathOf returns the path through the given map keys.
func PathOf(keys ...string) Path {
	p := make(Path, len(keys))
	for i, k := range keys {
		p[i] = Step{Key: k, Index: -1}
	}
	return p
}

// Key returns the path to a key of the map at p.
func (p Path) Key(key string) Path { return append(slices.Clip(p), Step{Key: key, Index: -1}) }

// Index returns the path to an element of the list at p.
func (p Path) Index(i int) Path { return append(slices.Clip(p), Step{Index: i}) }

var (
	bareKey    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	firstStep  = regexp.MustCompile(`^\.*(?:([^.\[]+)|\[(\d+|\*)\]|\["((?:\\"|[^"])*)"\])`)
	errNoSteps = errors.New("the path is empty")
)

func (p Path) String() string {
	var b strings.Builder
	for i, s := range p {
		switch {
		case s.Index >= 0:
			fmt.Fprintf(&b, "[%d]", s.Index)
		case s == wildcard:
			b.WriteString("[*]")
		case !bareKey.MatchString(s.Key):
			b.WriteString(`["` + strings.ReplaceAll(s.Key, `"`, `\"`) + `"]`)
		case i > 0:
			b.WriteString("." + s.Key)
		default:
			b.WriteString(s.Key)
		}
	}
	return b.String()
}

// ParsePath reads a path as ignoreChanges gives it.
func ParsePath(text string) (Path, error) {
	if text == "" {
		return nil, errNoSteps
	}
	var p Path
	for rest := text; rest != ""; {
		m := firstStep.FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("path %q cannot be read from %q on", text, rest)
		}
		if index, err := strconv.Atoi(m[2]); err == nil {
			p = append(p, Step{Index: index})
		} else if errors.Is(err, strconv.ErrRange) {
			return nil, fmt.Errorf("path %q has an index that no list reaches", text)
		} else {
			p = append(p, Step{Key: m[1] + m[2] + strings.ReplaceAll(m[3], `\"`, `"`), Index: -1})
		}
		rest = rest[len(m[0]):]
	}
	return p, nil
}

// AnyIndex returns the path with a wildcard for each index.
func (p Path) AnyIndex() Path {
	p = slices.Clone(p)
	for i := range p {
		if p[i].Index >= 0 {
			p[i] = wildcard
		}
	}
	return p
}

// Covers reports whether other is p or lies under it. Wildcards in p match anything.
func (p Path) Covers(other Path) bool {
	return len(p) <= len(other) && p.Overlaps(other)
}

// Overlaps reports whether either path covers the other. Wildcards in p match anything.
func (p Path) Overlaps(other Path) bool {
	for i := range min(len(p), len(other)) {
		if p[i] != wildcard && p[i] != other[i] {
			return false
		}
	}
	return true
}

// Paths is a set of paths, which may have wildcards.
type Paths []Path

// MustParsePaths reads paths that are part of our own source.
func MustParsePaths(texts ...string) Paths {
	paths := make(Paths, len(texts))
	for i, text := range texts {
		p, err := ParsePath(text)
		if err != nil {
			panic(err)
		}
		paths[i] = p
	}
	return paths
}

// Cover reports whether any of the paths covers p.
func (ps Paths) Cover(p Path) bool {
	return slices.ContainsFunc(ps, func(own Path) bool { return own.Covers(p) })
}

// Overlap reports whether any of the paths overlaps p.
func (ps Paths) Overlap(p Path) bool {
	return slices.ContainsFunc(ps, func(own Path) bool { return own.Overlaps(p) })
}

func (ps Paths) String() string {
	texts := make([]string, len(ps))
	for i, p := range ps {
		texts[i] = p.String()
	}
	return strings.Join(texts, ", ")
}

// At returns the value that a path without wildcards leads to.
func (o Object) At(p Path) (any, bool) {
	var v any = map[string]any(o)
	for _, s := range p {
		var ok bool
		if v, ok = child(v, s); !ok {
			return nil, false
		}
	}
	return v, true
}

// RemoveAt deletes the map key that a path leads to. The path must not be empty.
func (o Object) RemoveAt(p Path) {
	if parent, ok := o.At(p[:len(p)-1]); ok {
		m, _ := parent.(map[string]any)
		delete(m, p[len(p)-1].Key)
	}
}

// SetAt changes the value of the map key that a path leads to, if that map exists.
func (o Object) SetAt(p Path, value any) {
	parent, _ := o.At(p[:len(p)-1])
	if m, ok := parent.(map[string]any); ok && p[len(p)-1].Index < 0 {
		m[p[len(p)-1].Key] = plain(value)
	}
}

func child(v any, s Step) (any, bool) {
	if s.Index < 0 {
		m, _ := v.(map[string]any)
		c, ok := m[s.Key]
		return c, ok
	}
	if list, _ := v.([]any); s.Index < len(list) {
		return list[s.Index], true
	}
	return nil, false
}

// keysOf returns the keys of all the maps, sorted.
func keysOf(ms ...map[string]any) []string {
	var keys []string
	for _, m := range ms {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
