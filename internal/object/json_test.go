package object_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	. "github.com/fairlead-dev/fairlead/internal/object"
)

func TestJSONIsReadTheSameAsYAML(t *testing.T) {
	for r := rune(0); r <= 0x10100; r += 0x100 {
		var block []rune
		for i := range rune(0x100) {
			block = append(block, r+i, ' ')
		}
		text, err := JSON(Object{"text": string(block)})
		var read Object
		if err == nil {
			err = yaml.Unmarshal(text, &read)
		}
		if err != nil || read.Str("text") != string(block) {
			t.Errorf("the characters from %U on come back as %q (%v)", r, read.Str("text"), err)
		}
	}
}
