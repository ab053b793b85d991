package state

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fairlead-dev/fairlead/internal/object"
)

const (
	// shortest is the length below which a secret is masked only where a message quotes it.
	shortest = 3
	// Distinctive is the length from which a text is not expected to turn up by chance.
	Distinctive = 8
)

// Identity stays readable wherever a secret is found in it: Pulumi shows it in URNs and IDs anyway.
var Identity = object.MustParsePaths("apiVersion", "kind", "metadata.name", "metadata.namespace")

// Vault knows secrets by their text, plain, quoted or in base64. The zero value is empty and ready.
type Vault struct {
	mu sync.Mutex
	// spellings maps each way to write a secret to the length of that secret.
	spellings map[string]int
	index     index
	// names holds what Pulumi shows in the clear. A secret that is part of one, as the user name "postgres" is of
	// the claim "data-postgres-0", is not masked, or no message could name that object.
	names map[string]bool
}

// Remember learns the secrets of a value, and the data of a Kubernetes Secret.
func (v *Vault) Remember(value Value) {
	for _, p := range value.Secrets {
		if secret, ok := value.Object.At(p); ok {
			v.Add(secret)
		}
	}
	if value.Object.Kind() != object.Secret.Kind {
		return
	}
	for _, text := range value.Object.StringMap("stringData") {
		v.Add(text)
	}
	for _, encoded := range value.Object.StringMap("data") {
		v.Add(encoded)
		if text, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			v.Add(string(text))
		}
	}
}

// Add learns a secret, or every text in it.
func (v *Vault) Add(secret any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.spellings == nil {
		v.spellings = map[string]int{}
	}
	eachText(nil, secret, func(_ object.Path, text string) {
		// Templates trim a value, indent it and print it a line at a time.
		parts := []string{text, strings.TrimSpace(text)}
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= Distinctive {
				parts = append(parts, line)
			}
		}
		for _, part := range parts {
			if _, known := v.spellings[part]; !known && part != "" {
				for _, spelling := range spell(part) {
					if v.spellings[spelling] == 0 {
						v.index.add(spelling)
					}
					v.spellings[spelling] = len(part)
				}
			}
		}
	})
}

// Name learns a name that is public.
func (v *Vault) Name(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.names == nil {
		v.names = map[string]bool{}
	}
	v.names[name] = true
}

// Redact masks every secret in a message.
func (v *Vault) Redact(message string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	// Secrets may overlap, so each is looked for in the message as it came.
	var hidden []bool
	public := v.publicLocked()
	for from, spelling := range v.index.in(message) {
		to := from + len(spelling)
		if !(sighting{message[:from], spelling, message[to:]}).reveals(v.spellings[spelling], public(spelling)) {
			continue
		}
		if hidden == nil {
			hidden = make([]bool, len(message))
		}
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}
	if hidden == nil {
		return message
	}
	var b strings.Builder
	for i := range len(message) {
		if !hidden[i] {
			b.WriteByte(message[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString("[secret]")
		}
	}
	return b.String()
}

// publicLocked returns the test whether a text is part of a name. It holds for as long as the lock does.
func (v *Vault) publicLocked() func(text string) bool {
	answers := map[string]bool{}
	return func(text string) bool {
		public, asked := answers[text]
		if !asked {
			for name := range v.names {
				public = public || strings.Contains(name, text)
			}
			answers[text] = public
		}
		return public
	}
}

// Find returns the paths of the values in an object that hold a secret of at least the given length.
func (v *Vault) Find(o object.Object, minLength int) object.Paths {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.spellings) == 0 {
		return nil
	}
	var paths object.Paths
	public := v.publicLocked()
	eachText(nil, o, func(at object.Path, text string) {
		for _, spelling := range v.index.in(text) {
			if v.spellings[spelling] >= minLength && !Identity.Cover(at) && !public(spelling) {
				paths = append(paths, slices.Clone(at))
				return
			}
		}
	})
	return paths
}

// spell returns the ways in which a text shows up in manifests and in the server's replies.
func spell(text string) []string {
	quoted := strconv.Quote(text)
	escaped, _ := json.Marshal(text)                            // a string always encodes
	twice := strconv.Quote(string(escaped[1 : len(escaped)-1])) // the server quotes the JSON of a patch that it refuses
	spellings := []string{
		text, quoted[1 : len(quoted)-1], string(escaped[1 : len(escaped)-1]), twice[1 : len(twice)-1],
		base64.StdEncoding.EncodeToString([]byte(text)),
	}
	if len(text) < Distinctive {
		return spellings
	}
	// Inside longer base64 a text starts at any of three offsets, and only its whole groups of three bytes are fixed.
	for offset := range 3 {
		groups := text[offset:]
		spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(groups[:len(groups)/3*3])))
	}
	return spellings
}

// eachText reuses the path on the way down, so visit must copy one that it keeps.
func eachText(at object.Path, v any, visit func(object.Path, string)) {
	switch v := v.(type) {
	case string:
		visit(at, v)
	case int64, float64:
		visit(at, fmt.Sprint(v))
	case Asset:
		visit(at, v.Text)
	case object.Object:
		eachText(at, map[string]any(v), visit)
	case map[string]any:
		for k, child := range v {
			eachText(append(at, object.Step{Key: k, Index: -1}), child, visit)
		}
	case []any:
		for i, child := range v {
			eachText(append(at, object.Step{Index: i}), child, visit)
		}
	}
}
