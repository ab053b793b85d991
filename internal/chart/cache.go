package chart

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/singleflight"
)

// memo remembers successes, and lets callers that want the same thing share one attempt.
type memo[T any] struct {
	known   sync.Map
	flights singleflight.Group
}

func (m *memo[T]) get(key string, obtain func() (T, error)) (T, error) {
	value, err, _ := m.flights.Do(key, func() (any, error) {
		if value, ok := m.known.Load(key); ok {
			return value, nil
		}
		value, err := obtain()
		if err == nil {
			m.known.Store(key, value)
		}
		return value, err
	})
	return value.(T), err
}

// cachePath returns where the archive of one version of a chart is kept. Credentials are no part of the key, since
// registries such as ECR hand out new ones for every run.
func cachePath(source Source, version string) string {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t", source.Repo, source.Chart, version, source.Verify))
	return filepath.Join(source.Paths.settings().RepositoryCache, "fairlead", fmt.Sprintf("%x", key))
}

// cached returns a kept archive, or nil. One that is damaged counts as absent.
func (l *Loader) cached(source Source, version string) *packed {
	path := cachePath(source, version)
	archive, _ := l.archives.get(path, func() (*packed, error) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var archive packed
		if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&archive); err != nil {
			return nil, err
		}
		if _, err := archive.unpack(); err != nil {
			return nil, err
		}
		return &archive, nil
	})
	return archive
}

// keep stores an archive for this process and, if the cache can be written, for later ones.
func (l *Loader) keep(source Source, version string, archive *packed) {
	path := cachePath(source, version)
	l.archives.known.Store(path, archive)
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(archive) != nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	if temp, err := writeTemp(filepath.Dir(path), &data); err == nil && os.Rename(temp, path) != nil {
		os.Remove(temp)
	}
}
