package object

import (
	"encoding/json"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// elements holds how managedFields names the elements of one list, so that finding one takes no search.
type elements struct {
	byID map[string]fieldpath.PathElement
	// keys holds the fields of each form of key, longest first. No fields stand for a set, whose keys are its values.
	keys [][]string
}

// elementsOf indexes what some sets hold at one place. That is nothing unless the place is a list.
func elementsOf(sets ...*fieldpath.Set) elements {
	var e elements
	for _, set := range sets {
		if set != nil {
			set.Members.Iterate(e.add)
			set.Children.Iterate(e.add) // not All, which panics if its loop is left early
		}
	}
	slices.SortStableFunc(e.keys, func(a, b []string) int { return len(b) - len(a) })
	return e
}

func (e *elements) add(element fieldpath.PathElement) {
	if element.Key == nil && element.Value == nil {
		return
	}
	if e.byID == nil {
		e.byID = map[string]fieldpath.PathElement{}
	}
	key, elem := sampleOf(element)
	e.byID[idUnder(key, elem)] = element
	if !slices.ContainsFunc(e.keys, func(known []string) bool { return slices.Equal(known, key) }) {
		e.keys = append(e.keys, key)
	}
}

// find returns the ID of a list element, or "" if managedFields does not have it.
func (e elements) find(elem any) string {
	for _, key := range e.keys {
		id := idUnder(key, elem)
		if _, ok := e.byID[id]; ok {
			return id
		}
	}
	return ""
}

// positions returns, by ID, where a list first has each element.
func (e elements) positions(list []any) map[string]int {
	positions := map[string]int{}
	for i, elem := range slices.Backward(list) {
		if id := e.find(elem); id != "" {
			positions[id] = i
		}
	}
	return positions
}

// sampleOf returns the fields of an element's key, and the least list element that has that key.
func sampleOf(element fieldpath.PathElement) (key []string, elem any) {
	switch {
	case element.Value != nil:
		return nil, (*element.Value).Unstructured()
	case element.Key == nil:
		return nil, nil
	}
	fields := map[string]any{}
	for _, f := range *element.Key {
		key, fields[f.Name] = append(key, f.Name), f.Value.Unstructured()
	}
	return key, fields
}

func idOf(element fieldpath.PathElement) string { return idUnder(sampleOf(element)) }

// idUnder spells out the key of a list element.
func idUnder(key []string, elem any) string {
	if len(key) > 0 {
		fields, _ := elem.(map[string]any)
		parts := make([]any, 0, 2*len(key))
		for _, name := range key {
			v := fields[name]
			if v == nil {
				v = "TCP" // a declared port may lack the half of its key that the server fills in
			}
			parts = append(parts, name, v)
		}
		elem = parts
	}
	text, _ := json.Marshal(elem) // which writes a whole number the same, whatever its type
	return string(text)
}
