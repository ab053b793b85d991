package chart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	"helm.sh/helm/v4/pkg/registry"
	"helm.sh/helm/v4/pkg/repo/v1"
)

// fetch returns the archive of a chart that is not on this machine.
func (l *Loader) fetch(ctx context.Context, source Source) (*packed, error) {
	switch {
	case isOCI(source.Chart):
		return l.fromRegistry(ctx, source)
	case isURL(source.Chart):
		return l.fromURL(ctx, source)
	case source.Repo != "":
		return l.fromRepository(ctx, origin{Source: source, url: source.Repo}, "")
	}
	name, chart, _ := strings.Cut(source.Chart, "/")
	added, err := addedRepositories(source.Paths)
	if err != nil {
		return nil, err
	}
	entry := added.Get(name)
	if entry == nil {
		return nil, fmt.Errorf("it is not a local chart, and no repository named %q has been added with `helm repo add`; "+
			"give the repository's URL instead", name)
	}
	source.Chart, source.Repo = chart, entry.URL
	return l.fromRepository(ctx, originOf(source, entry), cachedIndexPath(source.Paths, entry))
}

func addedRepositories(paths Paths) (*repo.File, error) {
	added, err := repo.LoadFile(paths.settings().RepositoryConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return repo.NewFile(), nil
	}
	return added, err
}

func cachedIndexPath(paths Paths, entry *repo.Entry) string {
	return filepath.Join(paths.settings().RepositoryCache, helmpath.CacheIndexFile(entry.Name))
}

// Guess returns where an installed chart may have come from, which a release does not record: the working folder,
// or an added repository whose cached index lists it. Failing those, it is the bare name.
func Guess(paths Paths, name, version string) string {
	for _, path := range []string{name + "-" + version, name + "-" + version + ".tgz", name, name + ".tgz"} {
		if filepath.IsLocal(path) && holdsChart(path) {
			return path
		}
	}
	if added, err := addedRepositories(paths); err == nil {
		for _, entry := range added.Repositories {
			if index, err := repo.LoadIndexFile(cachedIndexPath(paths, entry)); err == nil && index.Has(name, version) {
				return entry.Name + "/" + name
			}
		}
	}
	return name
}

// fromURL keeps an archive for later runs only if its URL names its version. What "latest.tgz" holds may change at any time.
func (l *Loader) fromURL(ctx context.Context, source Source) (*packed, error) {
	if archive := l.cached(source, ""); archive != nil {
		return archive, nil
	}
	added, err := addedRepositories(source.Paths)
	if err != nil {
		return nil, err
	}
	from := origin{Source: source, url: source.Chart}
	for _, entry := range added.Repositories {
		if strings.HasPrefix(source.Chart, strings.TrimSuffix(entry.URL, "/")+"/") {
			from = originOf(source, entry)
		}
	}
	archive, err := from.download(ctx, source.Chart)
	if err != nil {
		return nil, err
	}
	ch, err := archive.open(source)
	if err != nil {
		return nil, err
	}
	if u, err := url.Parse(source.Chart); err == nil && strings.Contains(u.Path, strings.TrimPrefix(ch.Metadata.Version, "v")) {
		l.keep(source, "", archive)
	} else {
		l.archives.known.Store(cachePath(source, ""), archive)
	}
	return archive, nil
}

// fromRepository tries the index that `helm repo update` left at cachedIndex before it downloads one.
func (l *Loader) fromRepository(ctx context.Context, from origin, cachedIndex string) (*packed, error) {
	var listed *repo.ChartVersion
	resolve := func() (string, error) {
		var err error
		if listed, err = l.lookUp(ctx, from, cachedIndex); err != nil {
			return "", err
		}
		return listed.Version, nil
	}
	return l.pinned(from.Source, resolve, func(string) (*packed, error) {
		if len(listed.URLs) == 0 {
			return nil, fmt.Errorf("the index gives no URL for version %s", listed.Version)
		}
		address, err := repo.ResolveReferenceURL(from.url, listed.URLs[0])
		if err != nil {
			return nil, err
		}
		if isOCI(address) {
			return l.fromRegistry(ctx, from.sourceFor(address, listed.Version))
		}
		return from.download(ctx, address)
	})
}

func (l *Loader) lookUp(ctx context.Context, from origin, cachedIndex string) (*repo.ChartVersion, error) {
	if cachedIndex != "" {
		index, err := l.indexes.get(cachedIndex, func() (*repo.IndexFile, error) { return repo.LoadIndexFile(cachedIndex) })
		if err == nil && index.Has(from.Chart, from.Version) {
			return index.Get(from.Chart, from.Version)
		}
	}
	index, err := l.indexes.get(fmt.Sprintf("%q %q %q", from.url, from.Username, from.Password), func() (*repo.IndexFile, error) {
		return from.index(ctx)
	})
	if err != nil {
		return nil, err
	}
	versions := index.Entries[from.Chart]
	if len(versions) == 0 {
		return nil, errors.New("the repository has no chart of that name")
	}
	listed, err := index.Get(from.Chart, from.Version)
	if err != nil {
		return nil, noSuchVersion(from.Version, versions[0].Version)
	}
	return listed, nil
}

func noSuchVersion(wanted, newest string) error {
	if wanted == "" {
		return fmt.Errorf("it has only pre-releases, the newest being %s; name one, or set devel", newest)
	}
	return fmt.Errorf("no version matches %q; the newest is %s", wanted, newest)
}

// pinned returns the archive of the version that resolve settles on. An exact version that is cached costs no
// request at all, and a constraint costs only its resolution.
func (l *Loader) pinned(source Source, resolve func() (string, error), download func(version string) (*packed, error)) (*packed, error) {
	if isExact(source.Version) {
		if archive := l.cached(source, source.Version); archive != nil {
			return archive, nil
		}
	}
	version, err := resolve()
	if err != nil {
		return nil, err
	}
	archive := l.cached(source, version)
	if archive != nil && !isExact(source.Version) {
		return archive, nil
	}
	if archive == nil {
		if archive, err = download(version); err != nil {
			return nil, err
		}
	}
	ch, err := archive.open(source)
	if err != nil {
		return nil, err
	}
	// The program, the index and Chart.yaml may each spell the version in their own way, and all are asked for.
	for spelling := range map[string]bool{source.Version: true, version: true, ch.Metadata.Version: true} {
		if isExact(spelling) && SameVersion(spelling, version) {
			l.keep(source, spelling, archive)
		}
	}
	return archive, nil
}

func (l *Loader) fromRegistry(ctx context.Context, source Source) (*packed, error) {
	ref := strings.TrimPrefix(source.Chart, "oci://")
	if strings.Contains(ref, "@") {
		return l.byDigest(ctx, source, ref)
	}
	if name, tag, tagged := strings.Cut(path.Base(ref), ":"); tagged {
		if isExact(tag) && isExact(source.Version) && !SameVersion(strings.ReplaceAll(tag, "_", "+"), source.Version) {
			return nil, fmt.Errorf("its tag and version %q disagree; give only one of them", source.Version)
		}
		ref, source.Version = path.Dir(ref)+"/"+name, tag
		return l.pinned(source, func() (string, error) { return tag, nil }, pullTag(ctx, source, ref))
	}
	return l.pinned(source, func() (string, error) { return l.newestTag(ctx, source, ref) }, pullTag(ctx, source, ref))
}

func (l *Loader) byDigest(ctx context.Context, source Source, ref string) (*packed, error) {
	if archive := l.cached(source, ""); archive != nil {
		return archive, nil
	}
	archive, err := pull(ctx, source, ref)
	if err == nil {
		l.keep(source, "", archive)
	}
	return archive, err
}

func (l *Loader) newestTag(ctx context.Context, source Source, ref string) (string, error) {
	if isExact(source.Version) {
		return source.Version, nil
	}
	tags, err := l.tags.get(fmt.Sprintf("%q %q %q", ref, source.Username, source.Password), func() ([]string, error) {
		client, err := registryClient(ctx, source)
		if err != nil {
			return nil, err
		}
		tags, err := client.Tags(ref)
		if err != nil {
			return nil, advise(err)
		}
		return tags, nil
	})
	if err != nil {
		return "", err
	}
	if len(tags) == 0 {
		return "", errors.New("the registry has no version of it")
	}
	tag, err := registry.GetTagMatchingVersionOrConstraint(tags, source.Version)
	if err != nil {
		return "", noSuchVersion(source.Version, tags[0])
	}
	return tag, nil
}

func pullTag(ctx context.Context, source Source, ref string) func(string) (*packed, error) {
	return func(tag string) (*packed, error) { return pull(ctx, source, ref+":"+tag) }
}

func pull(ctx context.Context, source Source, ref string) (*packed, error) {
	client, err := registryClient(ctx, source)
	if err != nil {
		return nil, err
	}
	pulled, err := client.Pull(ref, registry.PullOptWithProv(source.Verify))
	if err != nil {
		return nil, advise(err)
	}
	archive := &packed{Archive: pulled.Chart.Data, Provenance: pulled.Prov.Data}
	if meta := pulled.Chart.Meta; meta != nil {
		archive.FileName = meta.Name + "-" + meta.Version + ".tgz"
	}
	return archive, nil
}
