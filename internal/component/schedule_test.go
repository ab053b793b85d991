package component

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fairlead-dev/fairlead/internal/lifecycle"
	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// childrenOf orders objects that are given as "apiVersion kind name [more fields]".
func childrenOf(t *testing.T, lines ...string) []*child {
	t.Helper()
	var text strings.Builder
	for _, line := range lines {
		f := append(strings.SplitN(line, " ", 4), "")
		fmt.Fprintf(&text, "---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", f[0], f[1], f[2], f[3])
	}
	docs, err := manifest.Parse("test", []byte(text.String()), manifest.Strict)
	if err != nil {
		t.Fatal(err)
	}
	nodes, err := manifest.Order(docs)
	if err != nil {
		t.Fatal(err)
	}
	var children []*child
	for _, node := range nodes {
		c := &child{Value: state.Value{Object: node.Object}}
		for _, position := range node.DependsOn {
			c.needs = append(c.needs, children[position])
		}
		children = append(children, c)
	}
	assignWaves(children, false)
	return children
}

// runOnWorkers plays an engine with two workers, in which a child holds its worker until the one that it waits for
// has been written.
func runOnWorkers(t *testing.T, children []*child, waitsFor func(object.Object) string) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		workers := make(chan struct{}, 2)
		var written sync.Map
		err := registerAll(ctx, children, func(ctx context.Context, c *child) error {
			workers <- struct{}{}
			defer func() { <-workers }()
			time.Sleep(30 * time.Millisecond)
			written.Store(c.Object.Name(), true)
			for needed := waitsFor(c.Object); needed != ""; time.Sleep(time.Second) {
				if _, ok := written.Load(needed); ok {
					break
				}
				if ctx.Err() != nil {
					return fmt.Errorf("%s starved %s", c.Object.Ref(), needed)
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestWaitsDoNotStarveWhatTheyNeed(t *testing.T) {
	const crd = "apiextensions.k8s.io/v1 CustomResourceDefinition crd spec: {group: example.com, names: {kind: Widget}}"
	for name, c := range map[string]struct {
		waiter string
		others []string
	}{
		"a ServiceAccount":        {"apps/v1 Deployment", []string{"v1 ServiceAccount needed"}},
		"what follows a CRD":      {"apps/v1 Deployment", []string{crd, "example.com/v1 Widget needed"}},
		"a claim":                 {"apps/v1 Deployment", []string{"v1 PersistentVolumeClaim needed"}},
		"a database":              {"apps/v1 Deployment", []string{"apps/v1 StatefulSet needed"}},
		"an Ingress's controller": {"networking.k8s.io/v1 Ingress", []string{"apps/v1 Deployment needed"}},
		"a webhook's pods": {"example.com/v1 Widget", []string{
			crd, "apps/v1 Deployment needed",
			"admissionregistration.k8s.io/v1 MutatingWebhookConfiguration hook webhooks: [{rules: [{apiGroups: [example.com]}]}]",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			lines := slices.Clone(c.others)
			for i := range 12 {
				lines = append(lines, fmt.Sprintf("%s waiter-%d", c.waiter, i))
			}
			runOnWorkers(t, childrenOf(t, lines...), func(o object.Object) string {
				if strings.HasPrefix(o.Name(), "waiter") {
					return "needed"
				}
				return ""
			})
		})
	}
}

func TestAWaveThatWaitsDoesNotHoldUpTheNext(t *testing.T) {
	children := childrenOf(t, "apps/v1 Deployment late", "batch/v1 Job first", "example.com/v1 Widget early", "example.org/v1 Widget after-job")
	children[3].needs = children[1:2]
	runOnWorkers(t, children, func(o object.Object) string { return map[string]string{"early": "first", "first": "late"}[o.Name()] })
}

func TestAFailureStopsWhatDependsOnIt(t *testing.T) {
	children := childrenOf(t, "v1 ConfigMap a", "v1 ConfigMap b")
	children[1].needs = children[:1]
	failure := errors.New("refused")
	err := registerAll(t.Context(), children, func(_ context.Context, c *child) error {
		if c != children[0] {
			t.Error("b was registered")
		}
		return failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

// webhookAndServer is a Deployment, its Service and its Namespace, and a webhook of theirs with the given fields.
func webhookAndServer(t *testing.T, fields string) (children []*child, webhook *child) {
	children = childrenOf(t,
		"v1 Namespace ops,labels:\t{system:\tinside}",
		"v1 Service front,namespace:\tops spec: {selector: {app: server}}",
		"apps/v1 Deployment server,namespace:\tops spec: {template: {metadata: {labels: {app: server}}}}",
		"apps/v1 Deployment other,namespace:\tops spec: {template: {metadata: {labels: {app: other}}}}",
		"admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration hook webhooks: [{"+fields+"}]")
	return children, children[slices.IndexFunc(children, func(c *child) bool { return isWebhooks(c.Object) })]
}

const (
	ownService = "clientConfig: {service: {namespace: ops, name: front}}, "
	onPods     = "rules: [{apiGroups: [''], resources: [pods]}], "
)

func TestOnlyAWebhookThatLocksItsServerOutIsLate(t *testing.T) {
	for fields, want := range map[string]wave{
		ownService + onPods: admission,
		ownService + "rules: [{apiGroups: [apps], resources: [deployments]}]":      admission,
		ownService + "rules: [{apiGroups: [apps], resources: [replicasets]}]":      admission,
		ownService + "rules: [{apiGroups: [''], resources: [services]}]":           admission,
		ownService + "rules: [{apiGroups: ['*'], resources: ['*/*']}]":             admission,
		ownService + onPods + "namespaceSelector: {matchLabels: {system: inside}}": admission,
		onPods + "clientConfig: {service: {namespace: ops, name: elsewhere}}":      admission,

		ownService + "rules: [{apiGroups: [networking.k8s.io], resources: [ingresses]}]":                       groundwork,
		ownService + "rules: [{apiGroups: [''], resources: [pods/exec]}]":                                      groundwork,
		ownService + onPods + "failurePolicy: Ignore":                                                          groundwork,
		ownService + onPods + "objectSelector: {matchLabels: {app: other}}":                                    groundwork,
		ownService + onPods + "namespaceSelector: {matchExpressions: [{key: system, operator: DoesNotExist}]}": groundwork,
		ownService + onPods + "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}":          groundwork,
		onPods + "clientConfig: {service: {namespace: shop, name: front}}":                                     groundwork,
		onPods + "clientConfig: {url: 'https://example.com'}":                                                  groundwork,
	} {
		children, webhook := webhookAndServer(t, fields)
		if webhook.wave != want {
			t.Errorf("%s: wave %d, want %d", fields, webhook.wave, want)
		}
		if foldWaves(children); webhook.wave != immediate {
			t.Errorf("%s: a preview would plan the workloads before their rules", fields)
		}
	}
}

func TestAServerThatNeedsItsWebhookConfigurationGetsIt(t *testing.T) {
	children, _ := webhookAndServer(t, ownService+onPods)
	runOnWorkers(t, children, func(o object.Object) string { return map[string]string{"server": "hook"}[o.Name()] })
}

func TestOnlyUnknownKindsThatCouldStarveAnOperatorAreLate(t *testing.T) {
	const operator, widget, gadget = "apps/v1 Deployment operator spec: {template: {spec: {}}}", "example.com/v1 Widget w", "example.com/v1 Gadget g"
	for name, c := range map[string]struct {
		lines   []string
		workers int
		want    string
	}{
		"few workers":  {[]string{operator, widget, gadget}, 4, "asked Widget"},
		"many workers": {[]string{operator, widget, gadget}, 8, ""},
		"no workload":  {[]string{widget, gadget}, 4, ""},
	} {
		var got []string
		children := childrenOf(t, c.lines...)
		deferUnserved(children, c.workers, func([]object.Object) lifecycle.Scopes {
			got = append(got, "asked")
			return lifecycle.Scopes{{Group: "example.com", Version: "v1", Kind: "Gadget"}: true}
		})
		for _, child := range children {
			if child.wave == served {
				got = append(got, child.Object.Kind())
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
