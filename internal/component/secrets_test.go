package component

import (
	"slices"
	"testing"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

func TestSecretsOfEachEntry(t *testing.T) {
	some := object.MustParsePaths("[0].a", "[0].b[1]", "[2]", "key.a")
	for _, secrets := range []object.Paths{nil, some, allOf} {
		within := secretsOfEach(secrets)
		for _, entry := range object.MustParsePaths("[0]", "[1]", "[2]", "key", "other") {
			got, want := within(entry[0]), secretsAt(state.Value{Secrets: secrets}, entry)
			if !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("%s of %s: got %s, want %s", entry, secrets, got, want)
			}
		}
	}
}
