package object

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// form is the way in which the server stores a value.
type form int

const (
	opaque    form = iota // as given: custom resources, and fields that our types lack
	scalar                // a string, number or boolean
	quantity              // "500m", 0.5
	intOrText             // a port or a share
	binary                // base64
	record                // a struct with known fields
	dictionary
	list
)

// shape is what Kubernetes' Go types say about one place in an object. The zero shape is opaque.
type shape struct {
	form      form
	pointer   bool // its zero value differs from its absence
	omitEmpty bool
	zero      any  // nil unless the value has one that means its absence
	open      bool // a record that may have further fields
	mergeKey  string
	isSet     bool // a list of scalars that several managers add to
	// Children are worked out on first use, since types are recursive and most are never needed.
	fields func() map[string]*shape
	elem   func() *shape
}

var (
	anything = &shape{}
	roots    sync.Map // reflect.Type to *shape
)

// envelope is what the server fixes about a custom resource.
type envelope struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
}

func shapeOf(kind schema.GroupVersionKind) *shape {
	t := goType(kind)
	open := t == nil
	if open {
		t = reflect.TypeFor[envelope]()
	}
	s, ok := roots.Load(t)
	if !ok {
		root := newShape(t, "")
		root.open = open
		s, _ = roots.LoadOrStore(t, root)
	}
	return s.(*shape)
}

func newShape(t reflect.Type, tag reflect.StructTag) *shape {
	s := &shape{omitEmpty: strings.Contains(tag.Get("json"), ",omit"), pointer: t.Kind() == reflect.Pointer}
	if s.pointer {
		t = t.Elem()
	}
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		s.form = quantity
	case t == reflect.TypeFor[intstr.IntOrString]():
		s.form, s.zero = intOrText, int64(0)
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		s.form = opaque
	case t.Kind() == reflect.Struct:
		s.form, s.fields = record, sync.OnceValue(func() map[string]*shape { return fieldsOf(t, map[string]*shape{}) })
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s.form, s.zero = binary, ""
	case t.Kind() == reflect.Slice:
		s.form, s.elem, s.mergeKey = list, elemOf(t), tag.Get("patchMergeKey")
		s.isSet = s.mergeKey == "" && tag.Get("patchStrategy") == "merge"
	case t.Kind() == reflect.Map:
		s.form, s.elem = dictionary, elemOf(t)
	case t.Kind() == reflect.String:
		s.form, s.zero = scalar, ""
	case t.Kind() == reflect.Bool:
		s.form, s.zero = scalar, false
	default:
		s.form, s.zero = scalar, int64(0)
	}
	return s
}

func elemOf(t reflect.Type) func() *shape {
	return sync.OnceValue(func() *shape {
		s := newShape(t.Elem(), "")
		s.pointer = true // an entry that is present counts, however empty
		return s
	})
}

func fieldsOf(t reflect.Type, into map[string]*shape) map[string]*shape {
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" && f.Anonymous {
			fieldsOf(f.Type, into)
		} else if name != "" && name != "-" {
			into[name] = newShape(f.Type, f.Tag)
		}
	}
	return into
}

// key returns the shape of a map's entry, and whether our types provide for it.
func (s *shape) key(k string) (*shape, bool) {
	switch s.form {
	case record:
		if field, ok := s.fields()[k]; ok {
			return field, true
		}
		return anything, s.open
	case dictionary:
		return s.elem(), true
	default:
		return anything, true
	}
}

func (s *shape) field(k string) *shape {
	field, _ := s.key(k)
	return field
}

func (s *shape) item() *shape {
	if s.form == list {
		return s.elem()
	}
	return anything
}

// vacuous reports whether the server stores the same with this value as without it. An empty value of the wrong
// type, as in a variable's `value: false`, is not: the server refuses it, and leaving it out would hide the slip.
func (s *shape) vacuous(v any) bool {
	if v == nil {
		return s != anything
	}
	if s.pointer {
		return false
	}
	switch v := v.(type) {
	case map[string]any:
		for k, c := range v {
			if s.form != record || !s.field(k).vacuous(c) {
				return false
			}
		}
		return s.form == record || s.form == dictionary
	case []any:
		return s.form == list && len(v) == 0
	default:
		return Equal(v, s.zero) || s.form == intOrText && v == ""
	}
}

// blank returns what the server makes of a null in a list.
func (s *shape) blank() any {
	if s.form == record {
		return map[string]any{}
	}
	return s.zero
}

// canonical returns a scalar as the server would write it back. What the server would reject is left for it to.
func (s *shape) canonical(v any) any {
	if s.form == quantity {
		if q, ok := ParseQuantity(v); ok {
			return q.String()
		}
	}
	if text, ok := v.(string); ok && s.form == binary {
		if raw, err := base64.StdEncoding.DecodeString(text); err == nil {
			return base64.StdEncoding.EncodeToString(raw)
		}
	}
	return v
}

// same reports whether two scalars mean the same.
func (s *shape) same(a, b any) bool {
	if Equal(a, b) {
		return true
	}
	if s.form == quantity {
		qa, okA := ParseQuantity(a)
		qb, okB := ParseQuantity(b)
		return okA && okB && qa.Cmp(qb) == 0
	}
	return s.form == binary && Equal(s.canonical(a), s.canonical(b))
}

// ParseQuantity reads a quantity from a string or a number.
func ParseQuantity(v any) (resource.Quantity, bool) {
	switch v := v.(type) {
	case string:
		q, err := resource.ParseQuantity(strings.TrimSpace(v))
		return q, err == nil
	case int64, float64:
		text, _ := json.Marshal(v)
		var q resource.Quantity
		return q, q.UnmarshalJSON(text) == nil
	}
	return resource.Quantity{}, false
}

// identify returns what tells the elements of a list apart, or nil if only their positions do.
// Lists of unknown type go by name where every element has one, which is Kubernetes' convention.
func (s *shape) identify(elems []any) []string {
	key := s.mergeKey
	if s.form == opaque {
		key = "name"
	}
	if key == "" {
		return nil
	}
	ids := make([]string, len(elems))
	seen := make(map[string]bool, len(elems))
	for i, elem := range elems {
		m, _ := elem.(map[string]any)
		if m[key] == nil || IsUnknown(m[key]) {
			return nil
		}
		ids[i] = fmt.Sprint(m[key], "/", secondKey(key, m))
		if seen[ids[i]] {
			return nil
		}
		seen[ids[i]] = true
	}
	return ids
}

// secondKey completes the few keys of which the Go types' tags give only the first half.
func secondKey(key string, elem Object) string {
	switch key {
	case "port", "containerPort":
		if protocol := elem.Str("protocol"); protocol != "TCP" {
			return protocol
		}
	case "topologyKey":
		return elem.Str("whenUnsatisfiable")
	}
	return ""
}

// pair returns, for each element of a, the index of its counterpart in b or -1, and whether keys decided that.
func (s *shape) pair(a, b []any) (indexes []int, keyed bool) {
	indexes = make([]int, len(a))
	idsA, idsB := s.identify(a), s.identify(b)
	keyed = idsA != nil && idsB != nil
	inB := make(map[string]int, len(idsB))
	for j, id := range idsB {
		inB[id] = j + 1
	}
	for i := range a {
		switch {
		case keyed:
			indexes[i] = inB[idsA[i]] - 1
		case i < len(b):
			indexes[i] = i
		default:
			indexes[i] = -1
		}
	}
	return indexes, keyed
}
