package object

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
)

// Pulumi's SDKs spell the x-kubernetes-* keys of a CRD's schema with underscores, and expect them back so.
var dashed, underscored = func() (dashed, underscored map[string]string) {
	dashed, underscored = map[string]string{}, map[string]string{}
	for _, suffix := range []string{
		"embedded_resource", "int_or_string", "list_map_keys", "list_type", "map_type", "preserve_unknown_fields",
		"validations",
	} {
		name := "x_kubernetes_" + suffix
		dashed[name] = strings.ReplaceAll(name, "_", "-")
		underscored[dashed[name]] = name
	}
	return dashed, underscored
}()

// UseServerSpelling gives the x-kubernetes-* keys their dashes, in place.
func (o Object) UseServerSpelling() { renameKeys(o, dashed) }

// UseSDKSpelling gives the x-kubernetes-* keys underscores, in place.
func (o Object) UseSDKSpelling() { renameKeys(o, underscored) }

// OtherSpelling returns an x-kubernetes-* key with underscores for dashes or the reverse, and any other as it is.
func OtherSpelling(key string) string { return cmp.Or(dashed[key], underscored[key], key) }

// serverSet lists the metadata that only the server writes.
var serverSet = []string{
	"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation", "managedFields",
	"resourceVersion", "selfLink", "uid",
}

// Normalize returns a copy of the object as it is sent and stored: quantities and base64 canonical, stringData
// folded into data, and without server-set metadata, nulls and the empty values that the server drops.
// A null entry goes from any map, a custom resource's too, and a null in a typed list becomes an empty element, both as
// in stock. Fields that our types do not know are kept.
func Normalize(o Object) Object { return NormalizeInPlace(o.Clone()) }

// NormalizeInPlace is [Normalize] for an object that shares nothing with another, such as one just decoded.
func NormalizeInPlace(o Object) Object {
	if o == nil {
		return nil
	}
	o.UseServerSpelling()
	for _, key := range serverSet {
		o.Remove("metadata", key)
	}
	switch {
	case o.Is(Secret):
		foldStringData(o)
	case o.Is(CRD):
		delete(o, "status")
	}
	normalize(shapeOf(o.GVK()), map[string]any(o))
	return o
}

func foldStringData(secret Object) {
	if IsUnknown(secret["stringData"]) {
		secret["data"] = Unknown{}
		delete(secret, "stringData")
	}
	texts := secret.Map("stringData")
	for k, v := range texts {
		switch v := v.(type) {
		case string:
			secret.Set(base64.StdEncoding.EncodeToString([]byte(v)), "data", k)
		case nil:
		case Unknown:
			secret.Set(v, "data", k)
		default:
			continue // left for the server to reject
		}
		delete(texts, k)
	}
}

func normalize(s *shape, v any) any {
	switch v := v.(type) {
	case []any:
		for i, c := range v {
			if v[i] = normalize(s.item(), c); c == nil {
				v[i] = s.item().blank()
			}
		}
	case map[string]any:
		normalizeEntries(s, v)
	default:
		return s.canonical(v)
	}
	return v
}

func normalizeEntries(s *shape, m map[string]any) {
	for k, c := range m {
		field := s.field(k)
		m[k] = normalize(field, c)
		// An empty struct stays, since `podSelector: {}` is how people say "all pods".
		droppable := field.form == list || field.form == dictionary || field.omitEmpty && field.form != record
		if c == nil || droppable && field.vacuous(m[k]) {
			delete(m, k)
		}
	}
}

// Stranger is a field that Kubernetes' types, as we have them, do not know.
type Stranger struct {
	Path Path
	// Known lists the fields that may stand in its place.
	Known []string
}

// Strangers returns the fields of a built-in object that our types lack: typos, or news from a later Kubernetes.
func Strangers(o Object) []Stranger {
	var found []Stranger
	// The path is reused on the way down, so it is copied when it is kept.
	var walk func(s *shape, at Path, v any)
	walk = func(s *shape, at Path, v any) {
		switch v := v.(type) {
		case []any:
			for i := 0; s.form == list && i < len(v); i++ {
				walk(s.elem(), append(at, Step{Index: i}), v[i])
			}
		case map[string]any:
			if s.form != record && s.form != dictionary {
				return
			}
			for k, c := range v {
				if field, known := s.key(k); known {
					walk(field, append(at, Step{Key: k, Index: -1}), c)
				} else {
					found = append(found, Stranger{at.Key(k), slices.Sorted(maps.Keys(s.fields()))})
				}
			}
		}
	}
	const usualDepth = 16
	walk(shapeOf(o.GVK()), make(Path, 0, usualDepth), map[string]any(o))
	slices.SortFunc(found, func(a, b Stranger) int { return strings.Compare(a.Path.String(), b.Path.String()) })
	return found
}
