package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fairlead-dev/fairlead/internal/settings"
)

// ErrNoCluster says that nothing names a cluster. Previews and render mode work without one.
var ErrNoCluster = errors.New("no Kubernetes cluster is configured: set the provider's kubeconfig, or KUBECONFIG")

// ConfigError is a kubeconfig that cannot be used.
type ConfigError struct{ error }

func (e *ConfigError) Unwrap() error { return e.error }

func configErrorf(format string, args ...any) error { return &ConfigError{fmt.Errorf(format, args...)} }

// target is what a kubeconfig and the provider's settings come to.
type target struct {
	rest      *rest.Config
	namespace string
	// hasNamespace is false if namespace is only the fallback, for lack of both a setting and a kubeconfig.
	hasNamespace bool
	// entry is the cluster as the kubeconfig has it; nil inside a pod that has none.
	entry *clientcmdapi.Cluster
}

func resolve(c settings.Connection) (target, error) {
	t := target{namespace: cmp.Or(c.Namespace, "default"), hasNamespace: c.Namespace != ""}
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.Context}
	overrides.Context.Cluster = c.Cluster
	loader, source, err := loaderFor(c.Kubeconfig, overrides)
	if err != nil {
		return t, err
	}
	raw, err := loader.RawConfig()
	if err != nil {
		return t, configErrorf("%s cannot be read: %s. Check it with `kubectl config view`", source, explainSyntax(err))
	}

	contextName := cmp.Or(c.Context, raw.CurrentContext)
	context := raw.Contexts[contextName]
	if context == nil && contextName != "" {
		return t, configErrorf("the context %q is not in %s, which has %s. Set the provider's context to one that exists; "+
			"if another resource makes it, pass that resource's output", contextName, source, listNames(raw.Contexts))
	}
	clusterName := c.Cluster
	if context != nil {
		clusterName = cmp.Or(c.Cluster, context.Cluster)
	}
	if t.entry = raw.Clusters[clusterName]; t.entry == nil && clusterName != "" {
		return t, configErrorf("the cluster %q is not in %s, which has %s. Name one that exists",
			clusterName, source, listNames(raw.Clusters))
	}
	// A value that a script has put in often ends with a line break, which no request could carry. The loader shares
	// this entry, and gives no credentials to an address that it cannot read.
	if t.entry != nil {
		t.entry.Server = strings.TrimSpace(t.entry.Server)
	}
	if namespace, _, err := loader.Namespace(); err == nil {
		t.namespace, t.hasNamespace = cmp.Or(c.Namespace, namespace), true
	}

	t.rest, err = loader.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err) && len(raw.Contexts) > 0:
		return t, configErrorf("%s has no current context. Set the provider's context to one of %s", source, listNames(raw.Contexts))
	case clientcmd.IsEmptyConfig(err) && strings.TrimSpace(c.Kubeconfig) != "":
		return t, fmt.Errorf("%s has no context, so %w", source, ErrNoCluster)
	case clientcmd.IsEmptyConfig(err):
		return t, ErrNoCluster
	case err != nil:
		return t, configErrorf("%s cannot be used: %w", source, err)
	}
	t.rest.BearerToken, t.namespace = strings.TrimSpace(t.rest.BearerToken), strings.TrimSpace(t.namespace)
	return t, nil
}

// echoed matches where the loader's errors go on to print entries of the kubeconfig, credentials and all.
var echoed = regexp.MustCompile(`(?s)( in list: |, key: |: map\[|: \[\]interface).*`)

var syntaxHints = []struct{ sign, hint string }{
	{"UTF-8", "save it as UTF-8"},
	{"control characters", "save it as UTF-8"},
	{"cannot start any token", "look for a tab, or for backticks around the text"},
	{"unknown escape character", "a Windows path needs single quotes or none"},
	{"hexdecimal number", "a Windows path needs single quotes or none"},
	{"mapping values are not allowed", "look for wrong indentation, or for a no-break space from a web page"},
	{"cannot unmarshal string into Go value", "if it is in base64, decode it first"},
}

func explainSyntax(err error) string {
	text := echoed.ReplaceAllString(err.Error(), "")
	for _, h := range syntaxHints {
		if strings.Contains(text, h.sign) {
			return text + " (" + h.hint + ")"
		}
	}
	return text
}

// maxKubeconfig leaves room for thousands of clusters, each with its certificates.
const maxKubeconfig = 16 << 20

func checkSizes(files []string) error {
	for _, path := range files {
		if info, err := os.Stat(path); err == nil && info.Size() > maxKubeconfig {
			return configErrorf("the kubeconfig %s is larger than the limit of %d MiB. Check the path, "+
				"or make a smaller one with `kubectl config view --minify --flatten`", path, maxKubeconfig>>20)
		}
	}
	return nil
}

// loaderFor tells a path from a list of paths and from content. It also returns how messages name the kubeconfig,
// which is never by its content: that holds credentials.
func loaderFor(kubeconfig string, overrides *clientcmd.ConfigOverrides) (clientcmd.ClientConfig, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil // they would write to the user's home
	text := strings.TrimSpace(kubeconfig)
	if text == "" {
		source := "the kubeconfig " + strings.Join(rules.Precedence, ", ")
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides), source, checkSizes(rules.Precedence)
	}

	source := "the provider's kubeconfig"
	var config *clientcmdapi.Config
	var err error
	if rules.Precedence = existingFiles(text); len(rules.Precedence) > 0 {
		source = "the kubeconfig " + strings.Join(rules.Precedence, ", ")
		if err := checkSizes(rules.Precedence); err != nil {
			return nil, "", err
		}
		config, err = rules.Load()
	} else if looksLikePath(text) {
		return nil, "", configErrorf("the kubeconfig file %s does not exist. Correct the path; "+
			"if another resource writes the file, pass that resource's output", text)
	} else if len(text) > maxKubeconfig {
		return nil, "", configErrorf("%s is larger than the limit of %d MiB. Pass only the cluster that is used", source, maxKubeconfig>>20)
	} else {
		config, err = clientcmd.Load([]byte(kubeconfig))
	}
	if err != nil {
		return nil, "", configErrorf("%s cannot be read: %s. It must be a kubeconfig's path, or its YAML or JSON", source, explainSyntax(err))
	}
	return clientcmd.NewNonInteractiveClientConfig(*config, overrides.CurrentContext, overrides, nil), source, nil
}

func existingFiles(text string) []string {
	for _, paths := range [][]string{{text}, filepath.SplitList(text)} {
		var files []string
		for _, path := range paths {
			if home, err := os.UserHomeDir(); err == nil && len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) {
				path = filepath.Join(home, path[1:])
			}
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				files = append(files, path)
			}
		}
		if len(files) > 0 || !looksLikePath(text) {
			return files
		}
	}
	return nil
}

// looksLikePath is false for YAML, for JSON, and for a kubeconfig that someone forgot to decode from base64.
func looksLikePath(text string) bool {
	const longestName = 255
	tooLong := slices.ContainsFunc(filepath.SplitList(text), func(path string) bool { return len(path) > longestName })
	return !tooLong && !strings.ContainsAny(text, "\n{") && !strings.Contains(text, ": ")
}

func listNames[V any](entries map[string]V) string {
	const most = 8
	names := slices.Sorted(maps.Keys(entries))
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
