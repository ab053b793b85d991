package manifest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fairlead-dev/fairlead/internal/download"
	"github.com/fairlead-dev/fairlead/internal/redact"
)

const filesAtOnce = 8

// litter is what editors and file managers leave beside files. None of it is ever a manifest, as a backup may be.
var litter = regexp.MustCompile(`^(\.#.*|\._.*|\..*\.sw[a-p]|\.DS_Store|Thumbs\.db|desktop\.ini)$`)

// keepsFolder reports whether a file is only there so that version control keeps its folder.
func keepsFolder(path string) bool {
	name := filepath.Base(path)
	return name == ".gitkeep" || name == ".keep"
}

// Glob replaces each pattern by the files that it matches, sorted. Paths and URLs stay as they are. A pattern that
// matches nothing is an error: taken as no objects, a slip of the hand would delete them all.
func Glob(patterns []string) ([]string, error) {
	var files []string
	for _, pattern := range patterns {
		if isURL(pattern) || !strings.ContainsAny(pattern, "*?[") {
			files = append(files, pattern)
			continue
		}
		matches, err := filepath.Glob(pattern)
		matches = slices.DeleteFunc(matches, func(match string) bool { return litter.MatchString(filepath.Base(match)) })
		// Alone, such a file stays and counts as empty: the step that fills the folder may not have run.
		if others := slices.DeleteFunc(slices.Clone(matches), keepsFolder); len(others) > 0 {
			matches = others
		}
		if len(matches) == 0 {
			if _, statErr := os.Stat(pattern); statErr != nil {
				return nil, noMatch(pattern, err)
			}
			matches = []string{pattern} // a name such as "app[1].yaml"
		}
		slices.Sort(matches)
		files = append(files, matches...)
	}
	return files, nil
}

func noMatch(pattern string, err error) error {
	if err != nil {
		return fmt.Errorf("the pattern %q is not valid: %w", pattern, err)
	}
	where := ""
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(pattern) {
		where = " in " + dir
	}
	if strings.Contains(pattern, "**") {
		where += ` ("**" reaches one folder deep, like "*")`
	}
	return fmt.Errorf("the pattern %q matches no file%s; mend it, or take it out if its objects are to be deleted",
		pattern, where)
}

// File is what a file or URL holds.
type File struct {
	Name    string
	Objects []Document
	Blank   bool // see [Blank]
}

// Load reads files and URLs.
func Load(ctx context.Context, files ...string) ([]File, error) {
	loaded, errs := make([]File, len(files)), make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(filesAtOnce)
	for i, file := range files {
		group.Go(func() error {
			loaded[i], errs[i] = load(ctx, file)
			return nil
		})
	}
	_ = group.Wait() // every file's fault is reported, not only the quickest
	return loaded, errors.Join(errs...)
}

func load(ctx context.Context, file string) (File, error) {
	if file == "" {
		return File{}, errors.New("the name of a file is empty")
	}
	data, err := Read(ctx, file)
	if err != nil {
		return File{}, err
	}
	name := redact.Address(file)
	text, err := Text(name, data)
	if err != nil {
		return File{}, err
	}
	objects, err := Parse(name, text, Strict)
	return File{name, objects, Blank(text)}, err
}

// Read returns the bytes of a file or URL, or an error if it has more than [MaxBytes].
func Read(ctx context.Context, file string) ([]byte, error) {
	if !isURL(file) {
		return ReadFile(file)
	}
	data, err := readURL(ctx, file)
	if err != nil {
		return nil, Origin{File: redact.Address(file)}.wrap(err)
	}
	return data, nil
}

func readURL(ctx context.Context, address string) (data []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("is not a valid URL") // the cause would repeat it, token and all
	}
	err = download.Do(http.DefaultClient.Do, request, func(response *http.Response) (err error) {
		if response.StatusCode != http.StatusOK {
			return download.Refusal(response.StatusCode)
		}
		data, err = readLimited(response.Body, response.ContentLength)
		return err
	})
	if err == nil && strings.HasPrefix(http.DetectContentType(data), "text/html") {
		err = errors.New("is a web page, not a manifest; give the address of the raw file")
	}
	return data, err
}

func isURL(file string) bool {
	scheme, _, ok := strings.Cut(file, "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}
