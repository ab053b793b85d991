package object

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// JSON encodes a value so that a YAML parser reads the same from it, as the server's must from an apply. Plain JSON
// leaves some characters bare that YAML refuses or takes for a line break.
func JSON(v any) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil || !bytes.ContainsFunc(text, unfitForYAML) {
		return text, err
	}
	escaped := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if unfitForYAML(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped, nil
}

func unfitForYAML(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfffe || r == 0xffff }
