package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on one file, download or rendered chart. The largest public manifests, bundles of CRDs, reach a third
// of each.
const (
	MaxBytes     = 64 << 20  // of text, before and after aliases are expanded
	MaxValues    = 2_000_000 // scalars, lists and maps, after aliases are expanded
	MaxDepth     = 200       // lists and maps within each other
	MaxDocuments = 100_000
)

var (
	errTooLarge = fmt.Errorf("larger than the limit of %d MiB; split it into several files", MaxBytes>>20)
	errTooMany  = fmt.Errorf("holds more than the limit of %d values, or %d MiB, with its aliases expanded; "+
		"split it into several files", MaxValues, MaxBytes>>20)
	errTooLong    = fmt.Errorf("holds more than the limit of %d documents; split it into several files", MaxDocuments)
	errTooAliased = errors.New("aliases make up nearly all of the document, which is past the limit; write the values out")
	errTooDeep    = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
)

// limitOf returns the limit that an error is about, or nil.
func limitOf(err error) error {
	for _, limit := range []error{errTooLarge, errTooMany, errTooLong, errTooDeep, errTooAliased} {
		if errors.Is(err, limit) {
			return limit
		}
	}
	return nil
}

// Text returns a file's content as UTF-8 without a byte order mark. It takes UTF-8, and UTF-16 with a mark, as
// Windows writes it. Anything else is an error, since a guess at the code page would change the user's data.
func Text(name string, data []byte) ([]byte, error) {
	if len(data) > MaxBytes {
		return nil, Origin{File: name}.wrap(errTooLarge)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Origin{File: name}.wrap(err)
	}
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return text, nil
	}
	at := 0
	for text[at] != 0 {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		at += size
	}
	return nil, Origin{name, lineAt(text, at)}.Errorf("byte 0x%02X is not UTF-8 text; save the file as UTF-8", text[at])
}

var nothing = regexp.MustCompile(`^([\s\x{FEFF}]|---|null)*$`)

// Blank reports whether a text is as a failed export leaves it: with not even a comment, but at most the separators
// of a loop or the null of jq and yq.
func Blank(text []byte) bool { return nothing.Match(text) }

// lineAt returns the number of the line that holds the byte at an offset.
func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}

// ReadFile returns a file's bytes, or an error if it has more than [MaxBytes].
func ReadFile(path string) ([]byte, error) {
	data, err := readFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, Origin{File: path}.wrap(err)
	}
	return data, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, errors.New("is a directory, not a file")
	}
	return readLimited(f, info.Size())
}

// readLimited reads a stream whose announced size may be unknown or wrong.
func readLimited(r io.Reader, size int64) ([]byte, error) {
	if size > MaxBytes {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	return data, err
}
