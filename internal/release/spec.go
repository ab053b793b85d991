package release

import (
	"cmp"
	"time"

	"github.com/fairlead-dev/fairlead/internal/chart"
)

// DefaultTimeout is Helm's, in seconds.
const DefaultTimeout = 300

// Spec is what a program asks of a release. As JSON it is the checked inputs in stock's format, in which a key is
// present even if it is not set.
type Spec struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`

	Chart            string      `json:"chart"`
	Version          string      `json:"version"`
	Devel            bool        `json:"devel"`
	Repository       *Repository `json:"repositoryOpts,omitempty"`
	Verify           bool        `json:"verify"`
	Keyring          string      `json:"keyring"`
	DependencyUpdate bool        `json:"dependencyUpdate"`

	Values              map[string]any `json:"values"`
	AllowNullValues     bool           `json:"allowNullValues"`
	PostRender          string         `json:"postrender"`
	RenderSubchartNotes bool           `json:"renderSubchartNotes"`
	Description         string         `json:"description"`

	SkipAwait     bool  `json:"skipAwait"`
	WaitForJobs   bool  `json:"waitForJobs"`
	Timeout       int64 `json:"timeout"`
	Atomic        bool  `json:"atomic"`
	TakeOwnership bool  `json:"takeOwnership,omitempty"`
	// DisableOpenAPIValidation keeps the server's refusals from failing a preview.
	DisableOpenAPIValidation bool `json:"disableOpenapiValidation"`

	// These bear on an install alone. DisableWebhooks turns off its hooks.
	CreateNamespace bool `json:"createNamespace"`
	Replace         bool `json:"replace"`
	SkipCRDs        bool `json:"skipCrds"`
	DisableWebhooks bool `json:"disableWebhooks"`

	// These bear on an upgrade alone. DisableCRDHooks turns off its hooks, all of them.
	CleanupOnFail   bool   `json:"cleanupOnFail"`
	ForceUpdate     bool   `json:"forceUpdate"`
	RecreatePods    bool   `json:"recreatePods"`
	ResetValues     bool   `json:"resetValues"`
	ReuseValues     bool   `json:"reuseValues"`
	Lint            bool   `json:"lint"`
	DisableCRDHooks bool   `json:"disableCRDHooks"`
	MaxHistory      *int64 `json:"maxHistory,omitempty"`
}

// Repository is where a chart is published, and how to get in. The files are paths.
type Repository struct {
	Repo     string `json:"repo"`
	Username string `json:"username"`
	Password string `json:"password"`
	CAFile   string `json:"caFile"`
	CertFile string `json:"certFile"`
	KeyFile  string `json:"keyFile"`
}

// ID returns "namespace/name".
func (s Spec) ID() string { return s.Namespace + "/" + s.Name }

func (s Spec) source(paths chart.Paths) chart.Source {
	repository := cmp.Or(s.Repository, &Repository{})
	return chart.Source{
		Chart: s.Chart, Repo: repository.Repo, Version: s.Version, Devel: s.Devel,
		Username: repository.Username, Password: repository.Password,
		CA: chart.File{Path: repository.CAFile}, Cert: chart.File{Path: repository.CertFile}, Key: chart.File{Path: repository.KeyFile},
		Verify: s.Verify, Keyring: chart.File{Path: s.Keyring}, DependencyUpdate: s.DependencyUpdate, Paths: paths,
	}
}

// timeout limits each step: a hook, or the writes together with the wait.
func (s Spec) timeout() time.Duration {
	return time.Duration(cmp.Or(max(s.Timeout, 0), DefaultTimeout)) * time.Second
}

func (s Spec) waits() bool { return s.Atomic || !s.SkipAwait }
