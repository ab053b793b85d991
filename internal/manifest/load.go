package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fairlead-dev/fairlead/internal/redact"
)

const (
	downloadTimeout = 5 * time.Minute
	downloadTries   = 4
	filesAtOnce     = 8
)

// litter is what editors and file managers leave beside files. None of it is ever a manifest, as a backup may be.
var litter = regexp.MustCompile(`^(\.#.*|\._.*|\..*\.sw[a-p]|\.DS_Store|Thumbs\.db|desktop\.ini)$`)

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
	// Blank says that it has not even a comment, which is how a failed export leaves a file.
	Blank bool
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
	return File{name, objects, len(bytes.TrimSpace(text)) == 0}, err
}

// Read returns the bytes of a file or URL, or an error if it has more than [MaxBytes].
func Read(ctx context.Context, file string) ([]byte, error) {
	if !isURL(file) {
		return ReadFile(file)
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	for try := 1; ; try++ {
		data, passing, err := download(ctx, file)
		if err == nil {
			return data, nil
		}
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err // its text repeats the URL, token and all
		}
		if !passing || try == downloadTries || ctx.Err() != nil {
			return nil, Origin{File: redact.Address(file)}.wrap(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(try*try) * 100 * time.Millisecond):
		}
	}
}

// download makes one attempt, and says whether another might go better.
func download(ctx context.Context, address string) (data []byte, passing bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, false, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, true, err
	}
	defer response.Body.Close()
	if code := response.StatusCode; code != http.StatusOK {
		return nil, code >= 500 || code == http.StatusTooManyRequests, fmt.Errorf("the server answered %s", response.Status)
	}
	if data, err = readLimited(response.Body, response.ContentLength); err != nil {
		return nil, !errors.Is(err, errTooLarge), err
	}
	if strings.HasPrefix(http.DetectContentType(data), "text/html") {
		return nil, false, errors.New("is a web page, not a manifest; give the address of the raw file")
	}
	return data, false, nil
}

func isURL(file string) bool {
	scheme, _, ok := strings.Cut(file, "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}
