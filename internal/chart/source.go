package chart

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/cli"

	"github.com/fairlead-dev/fairlead/internal/redact"
)

// Source says where a chart is and how to get it.
type Source struct {
	// Chart is a folder, an archive, a URL, an oci:// reference, "repo/name", or a name in Repo.
	Chart string
	// Repo is the URL of a repository, or the name of one that `helm repo add` has added.
	Repo string
	// Version is exact, a constraint, or empty for the latest. Devel lets the latest be a pre-release.
	Version string
	Devel   bool

	Username, Password string
	CA, Cert, Key      File
	// PlainHTTP speaks to an OCI registry without TLS.
	PlainHTTP bool

	// Verify demands a provenance file signed by a key of Keyring, which defaults to [DefaultKeyring].
	Verify  bool
	Keyring File

	// DependencyUpdate resolves missing and stale dependencies afresh. Without it the missing are fetched as Chart.lock says.
	DependencyUpdate bool

	Paths Paths
}

// File is given by its path or by its contents. The zero File is absent.
type File struct {
	Path string
	Data []byte
}

func (f File) given() bool { return f.Path != "" || len(f.Data) > 0 }

func (f File) read() ([]byte, error) {
	if len(f.Data) > 0 || f.Path == "" {
		return f.Data, nil
	}
	return os.ReadFile(f.Path)
}

// Paths are Helm's own files and folders. An empty one is where the helm CLI would look.
type Paths struct {
	Plugins          string
	RegistryConfig   string
	RepositoryConfig string
	RepositoryCache  string
}

func (p Paths) settings() *cli.EnvSettings {
	env := cli.New()
	env.PluginsDirectory = cmp.Or(p.Plugins, env.PluginsDirectory)
	env.RegistryConfig = cmp.Or(p.RegistryConfig, env.RegistryConfig)
	env.RepositoryConfig = cmp.Or(p.RepositoryConfig, env.RepositoryConfig)
	env.RepositoryCache = cmp.Or(p.RepositoryCache, env.RepositoryCache)
	return env
}

// DefaultKeyring returns the path of GnuPG's public keyring.
func DefaultKeyring() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".gnupg", "pubring.gpg")
}

// tidied returns the source with the forms that mean the same thing reduced to one.
func (s Source) tidied() Source {
	s.Chart, s.Repo, s.Version = strings.TrimSpace(s.Chart), strings.TrimSpace(s.Repo), strings.TrimSpace(s.Version)
	switch {
	case isURL(s.Chart):
		s.Repo = ""
	case isOCI(s.Repo):
		s.Chart, s.Repo = strings.TrimSuffix(s.Repo, "/")+"/"+s.Chart, ""
	case s.Repo != "" && !isURL(s.Repo):
		if !strings.Contains(s.Chart, "/") {
			s.Chart = s.Repo + "/" + s.Chart
		}
		s.Repo = ""
	}
	if s.Devel && s.Version == "" {
		s.Version = ">0.0.0-0"
	}
	return s
}

// isLocal reports whether the chart is to be read from this machine. A folder that merely shares the name of
// "repo/name" does not count.
func (s Source) isLocal() bool {
	if s.Repo != "" || isURL(s.Chart) {
		return false
	}
	return holdsChart(s.Chart) || filepath.IsAbs(s.Chart) || strings.HasPrefix(s.Chart, ".") || strings.Count(s.Chart, "/") != 1
}

func holdsChart(path string) bool {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		_, err = os.Stat(filepath.Join(path, "Chart.yaml"))
	}
	return err == nil
}

// String names the chart for people, without the credentials that a URL may carry.
func (s Source) String() string {
	name := fmt.Sprintf("%q", redact.Address(s.Chart))
	if s.Repo != "" {
		name += " of " + redact.Address(s.Repo)
	}
	return name
}

func isURL(s string) bool { return strings.Contains(s, "://") }
func isOCI(s string) bool { return strings.HasPrefix(s, "oci://") }

// isExact tells a version from a constraint, of which "1.2" is one.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// SameVersion reports whether a version input names exactly the version that a chart gives itself.
func SameVersion(a, b string) bool { return strings.TrimPrefix(a, "v") == strings.TrimPrefix(b, "v") }
