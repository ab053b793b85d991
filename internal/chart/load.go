package chart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/repo/v1"
)

// Loader loads charts. A chart of an exact version is downloaded once and then kept on disk, and a repository's
// index or a registry's tags are downloaded at most once in the life of the Loader. The zero Loader is ready for use.
type Loader struct {
	archives memo[*packed]
	indexes  memo[*repo.IndexFile]
	tags     memo[[]string]
	// dependencies is held while Helm rewrites a chart's charts/ folder, which two resources may share.
	dependencies sync.Mutex
}

// Load returns the chart that the source names.
func (l *Loader) Load(ctx context.Context, source Source) (*Chart, error) {
	source = source.tidied()
	c, err := l.load(ctx, source)
	if err == nil && strings.EqualFold(c.helm.Metadata.Type, "library") {
		err = errors.New("it is a library chart, which only other charts can use")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load chart %s: %w", source, err)
	}
	c.crds = new(memo[[]piece])
	return c, nil
}

func (l *Loader) load(ctx context.Context, source Source) (*Chart, error) {
	if source.Chart == "" {
		return nil, errors.New("no chart is named")
	}
	if !source.isLocal() {
		archive, err := l.fetch(ctx, source)
		if err != nil {
			return nil, err
		}
		ch, err := archive.open(source)
		return &Chart{helm: ch}, err
	}
	info, err := os.Stat(source.Chart)
	if errors.Is(err, fs.ErrNotExist) {
		here, _ := os.Getwd()
		return nil, fmt.Errorf("there is no such file or folder (relative paths start at %s); "+
			"for a chart in a repository, give the repository's URL as well", here)
	} else if err != nil {
		return nil, err
	}
	if info.IsDir() {
		ch, err := l.loadFolder(ctx, source)
		return &Chart{helm: ch, dir: source.Chart, Local: true}, err
	}
	archive, err := readPacked(source)
	if err != nil {
		return nil, err
	}
	ch, err := archive.open(source)
	return &Chart{helm: ch, Local: true}, err
}

func (l *Loader) loadFolder(ctx context.Context, source Source) (*helmchart.Chart, error) {
	if source.Verify {
		return nil, errors.New("a folder has no signature to verify; use the signed archive, or turn verify off")
	}
	l.dependencies.Lock()
	defer l.dependencies.Unlock()
	ch, err := readFolder(source.Chart)
	if err != nil {
		return nil, err
	}
	missing := missingDependencies(ch)
	if missing == "" && source.DependencyUpdate {
		missing = staleDependencies(source.Chart, ch)
	}
	if missing == "" {
		return ch, nil
	}
	if !source.DependencyUpdate && ch.Lock == nil {
		return nil, fmt.Errorf("its charts/ folder lacks %s; set dependencyUpdate, or run `helm dependency update`", missing)
	}
	if err := fetchDependencies(ctx, source); err != nil {
		return nil, fmt.Errorf("cannot fetch its dependencies %s: %w", missing, err)
	}
	return readFolder(source.Chart)
}

func readFolder(dir string) (*helmchart.Chart, error) {
	if err := newBudget().spendOnFolder(dir); err != nil {
		return nil, err
	}
	return asInHelm3(loader.LoadDir(dir))
}
