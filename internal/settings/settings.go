// Package settings reads what users can set: the provider's configuration, its environment variables, and the
// annotations on an object. Each is read here once, into a typed value.
package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// Version is Fairlead's version. It is a high 4.x because the engine warns of a plugin that is older than the SDK.
var Version = "4.100.1"

// The variables that lift a safety check. Refusals name them.
const (
	AllowDataLossVariable      = "FAIRLEAD_ALLOW_DATA_LOSS"
	AllowClusterChangeVariable = "FAIRLEAD_ALLOW_CLUSTER_CHANGE"
)

// Config is the configuration of one provider.
type Config struct {
	Connection
	ClusterIdentifier string

	ServerSideApply  bool
	Upsert           bool
	PatchForce       bool
	ConfigMapMutable bool
	SecretMutable    bool

	DeleteUnreachable     bool
	SkipUpdateUnreachable bool

	RenderDirectory string
	AlwaysRender    bool

	SuppressDeprecationWarnings bool
	SuppressHelmHookWarnings    bool
	StrictMode                  bool
	RejectUnknownFields         bool

	Helm Helm

	// The rest comes from the environment alone.
	AwaitAll           bool
	KustomizeHelm      bool
	ManagedBy          string
	AllowDataLoss      Allowance
	AllowClusterChange bool
	// AmbientKubeconfig is $KUBECONFIG, which the SDKs copy into an explicit provider's inputs.
	AmbientKubeconfig string
}

// Connection says which cluster to talk to, and how.
type Connection struct {
	// Kubeconfig is a path, a list of paths or the content. Empty means client-go's usual rules.
	Kubeconfig string
	Context    string
	Cluster    string
	Namespace  string
	// Without QPS or Burst the client does not throttle itself.
	QPS   float64
	Burst int
	// Timeout limits one request.
	Timeout time.Duration
}

// Helm holds helmReleaseSettings. An empty field means Helm's own default.
type Helm struct {
	Driver               string
	PluginsPath          string
	RegistryConfigPath   string
	RepositoryConfigPath string
	RepositoryCache      string
	// SQLConnection is for the driver "sql", and comes from Helm's own variable.
	SQLConnection string
}

// Allowance lists the IDs of the objects whose data may be lost in this run.
type Allowance []string

// Covers reports whether the object with this ID may lose its data.
func (a Allowance) Covers(id string) bool { return slices.Contains(a, "all") || slices.Contains(a, id) }

// Parse reads a provider's inputs, in which any value may be JSON text, as the Node and Python SDKs send it.
// An unknown value counts as absent.
func Parse(inputs object.Object, getenv func(string) string) (Config, error) {
	r := &reader{values: inputs, getenv: getenv, problems: new([]error)}
	client, helm := r.section("kubeClientSettings"), r.section("helmReleaseSettings")
	c := Config{
		Connection: Connection{
			Kubeconfig: r.text("kubeconfig", ""),
			Context:    strings.TrimSpace(r.text("context", "")),
			Cluster:    strings.TrimSpace(r.text("cluster", "")),
			Namespace:  strings.TrimSpace(r.text("namespace", "")),
			QPS:        client.number("qps", "PULUMI_K8S_CLIENT_QPS"),
			Burst:      int(client.number("burst", "PULUMI_K8S_CLIENT_BURST")),
			Timeout:    time.Duration(client.number("timeout", "PULUMI_K8S_CLIENT_TIMEOUT") * float64(time.Second)),
		},
		ClusterIdentifier:           r.text("clusterIdentifier", ""),
		ServerSideApply:             slices.Contains([]string{"", "true"}, r.text("enableServerSideApply", "PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY")),
		Upsert:                      r.flag("upsertExistingObjects", "PULUMI_K8S_UPSERT_EXISTING_OBJECTS"),
		PatchForce:                  r.flag("enablePatchForce", "PULUMI_K8S_ENABLE_PATCH_FORCE"),
		ConfigMapMutable:            r.flag("enableConfigMapMutable", "PULUMI_K8S_ENABLE_CONFIGMAP_MUTABLE"),
		SecretMutable:               r.flag("enableSecretMutable", "PULUMI_K8S_ENABLE_SECRET_MUTABLE"),
		DeleteUnreachable:           r.flag("deleteUnreachable", "PULUMI_K8S_DELETE_UNREACHABLE"),
		SkipUpdateUnreachable:       r.flag("skipUpdateUnreachable", "PULUMI_K8S_SKIP_UPDATE_UNREACHABLE"),
		RenderDirectory:             r.text("renderYamlToDirectory", ""),
		AlwaysRender:                r.flag("alwaysRender", ""),
		SuppressDeprecationWarnings: r.flag("suppressDeprecationWarnings", "PULUMI_K8S_SUPPRESS_DEPRECATION_WARNINGS"),
		SuppressHelmHookWarnings:    r.flag("suppressHelmHookWarnings", "PULUMI_K8S_SUPPRESS_HELM_HOOK_WARNINGS"),
		StrictMode:                  r.flag("strictMode", "") || stackConfig(getenv)["strictMode"] == "true",
		RejectUnknownFields:         r.flag("rejectUnknownResources", ""),
		Helm: Helm{
			Driver:               helm.text("driver", "PULUMI_K8S_HELM_DRIVER"),
			PluginsPath:          helm.text("pluginsPath", "PULUMI_K8S_HELM_PLUGINS_PATH"),
			RegistryConfigPath:   helm.text("registryConfigPath", "PULUMI_K8S_HELM_REGISTRY_CONFIG_PATH"),
			RepositoryConfigPath: helm.text("repositoryConfigPath", "PULUMI_K8S_HELM_REPOSITORY_CONFIG_PATH"),
			RepositoryCache:      helm.text("repositoryCache", "PULUMI_K8S_HELM_REPOSITORY_CACHE"),
			SQLConnection:        getenv("HELM_DRIVER_SQL_CONNECTION_STRING"),
		},
		AwaitAll:           getenv("PULUMI_K8S_AWAIT_ALL") == "true",
		ManagedBy:          cmp.Or(getenv("PULUMI_KUBERNETES_MANAGED_BY_LABEL"), "pulumi"),
		AllowDataLoss:      strings.FieldsFunc(getenv(AllowDataLossVariable), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }),
		AllowClusterChange: strings.TrimSpace(getenv(AllowClusterChangeVariable)) == "true",
		AmbientKubeconfig:  getenv("KUBECONFIG"),
	}
	c.KustomizeHelm, _ = strconv.ParseBool(getenv("PULUMI_K8S_KUSTOMIZE_HELM"))
	return c, errors.Join(*r.problems...)
}

// stackConfig returns the stack's kubernetes:* keys without that prefix, which an explicit provider does not get as inputs.
func stackConfig(getenv func(string) string) map[string]string {
	var config map[string]string
	_ = json.Unmarshal([]byte(getenv("PULUMI_CONFIG")), &config) // unset outside the engine
	return config
}

type reader struct {
	prefix   string
	values   object.Object
	getenv   func(string) string
	problems *[]error
}

// text returns a setting as text, from the inputs or else from its variable.
func (r *reader) text(key, variable string) string {
	switch v := r.values[key].(type) {
	case nil, object.Unknown:
	case string:
		if v != "" {
			return v
		}
	default:
		text, _ := json.Marshal(v) // decoded values always encode
		return string(text)
	}
	return r.getenv(variable)
}

func (r *reader) flag(key, variable string) bool { return r.text(key, variable) == "true" }

func (r *reader) number(key, variable string) float64 {
	text := strings.TrimSpace(r.text(key, variable))
	if text == "" {
		return 0
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		*r.problems = append(*r.problems,
			fmt.Errorf("the setting %s%s (or %s) is %q: give a number", r.prefix, key, variable, text))
		return 0
	}
	// More is as good as no limit, and would overflow as a duration.
	return min(max(n, math.MinInt32), math.MaxInt32)
}

func (r *reader) section(key string) *reader {
	section := &reader{prefix: key + ".", values: r.values.Map(key), getenv: r.getenv, problems: r.problems}
	if text := r.text(key, ""); section.values == nil && text != "" {
		if err := json.Unmarshal([]byte(text), &section.values); err != nil {
			*r.problems = append(*r.problems, fmt.Errorf("the setting %s must be a JSON object: %w", key, err))
		}
	}
	return section
}
