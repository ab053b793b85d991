package state

import "strings"

// SplitURN returns all of a URN up to its last type, and the resource's name, which may itself contain the separator.
// The SDK's type for this panics on what is no URN, and the engine leaves some out.
func SplitURN(urn string) (types, name string) {
	parts := strings.SplitN(urn, "::", 4)
	return strings.Join(parts[:len(parts)-1], "::"), parts[len(parts)-1]
}

// TypeOf returns the type token in a URN, without those of the resource's parents.
func TypeOf(urn string) string {
	types, _ := SplitURN(urn)
	_, qualified := SplitURN(types)
	return qualified[strings.LastIndex(qualified, "$")+1:]
}
