package object_test

import (
	"testing"

	. "github.com/fairlead-dev/fairlead/internal/object"
)

func TestDiff(t *testing.T) {
	for name, c := range map[string]struct{ kind, old, new, want string }{
		"the same in other words": {"Pod", `spec: {overhead: {a: 1Gi}, hostPID: false, containers: [{resources: {}}]}`, `spec: {overhead: {a: 1073741824}, containers: [{}]}`, ""},
		"leaves, with quoted keys": {"Pod", `spec: {nodeSelector: {a: b}}`, `metadata: {labels: {a.b/c: d, e: ""}}`,
			`+metadata.labels["a.b/c"] +metadata.labels.e -spec.nodeSelector.a`},
		"a zero that differs from its absence": {"Deployment", `spec: {}`, `spec: {replicas: 0, paused: false}`, "+spec.replicas"},
		"an empty map that means something":    {"Pod", `spec: {volumes: [{name: a}]}`, `spec: {volumes: [{name: a, emptyDir: {}}]}`, "+spec.volumes[0].emptyDir"},
		"an element put first": {"Pod", `spec: {containers: [{name: a, image: "1"}]}`, `spec: {containers: [{name: b}, {name: a, image: "2"}]}`,
			"+spec.containers[0] ~spec.containers[1].image"},
		"the first element removed": {"Pod", `spec: {containers: [{name: a}, {name: b}]}`, `spec: {containers: [{name: b}]}`, "-spec.containers[0]"},
		"a new order":               {"Pod", `spec: {containers: [{name: a}, {name: b}]}`, `spec: {containers: [{name: b}, {name: a}]}`, "~spec.containers[0].name ~spec.containers[1].name"},
		"a key that repeats":        {"Pod", `spec: {containers: [{name: a}, {name: a}]}`, `spec: {containers: [{name: a}, {name: a, image: b}]}`, "+spec.containers[1].image"},
		"one port in two protocols": {"Service", `spec: {ports: [{port: 53, protocol: UDP}, {port: 53}]}`, `spec: {ports: [{port: 53}]}`, "-spec.ports[0]"},
		"an unknown":                {"Pod", `spec: {hostname: a, volumes: [{name: a}]}`, `spec: {hostname: UNKNOWN, volumes: UNKNOWN, subdomain: UNKNOWN}`, "~spec.hostname +spec.subdomain ~spec.volumes"},
		"an unknown key":            {"Pod", `spec: {volumes: [{name: a}]}`, `spec: {volumes: [{name: UNKNOWN}]}`, "~spec.volumes[0].name"},
		"a built-in kind's status":  {"Pod", `status: {phase: a}`, `status: {phase: b}`, ""},
		"a custom resource": {"Thing", `spec: {a: 1, b: 1, c: [], e: "1", f: 1}, status: a`, `spec: {a: 1.0, b: null, d: null, e: 1, f: {}}, status: b`,
			"-spec.b -spec.c ~spec.e ~spec.f ~status"},
		"a custom resource's list goes by name": {"Thing", `spec: [{name: a}, {name: b}]`, `spec: [{name: b}]`, "-spec[0]"},
	} {
		if got := printed(Diff(Normalize(of(c.kind, c.old)), Normalize(of(c.kind, c.new)))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestUnmetAndFinderSeePastAdmission(t *testing.T) {
	declared := of("Pod", `spec: {containers: [{name: app, image: a, tty: true}]}`)
	live := of("Pod", `spec: {dnsPolicy: Default, containers: [{name: sidecar, image: s}, {name: app, image: b}]}`)
	if got := printed(Unmet(declared, live)); got != "~spec.containers[0].image +spec.containers[0].tty" {
		t.Errorf("unmet: %s", got)
	}
	image := MustParsePaths("spec.containers[0].image")[0]
	if got, _ := declared.Finder(live)(image); got != "b" {
		t.Errorf("found %v", got)
	}
	if got, ok := declared.Finder(of("Pod", `spec: {containers: [{name: other, image: c}]}`))(image); ok {
		t.Errorf("found another container's %v", got)
	}
}

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ kind, old, new, live, want string }{
		"others' labels stay": {"Pod", `metadata: {labels: {a: b}}`, ``, `metadata: {labels: {a: b, c: d}}`, `metadata: {labels: {c: d}}`},
		"an injected container keeps its place": {"Pod",
			`spec: {containers: [{name: a, image: "1"}, {name: b}]}`, `spec: {containers: [{name: a, image: "2"}, {name: c}]}`,
			`spec: {containers: [{name: first}, {name: a, image: "1", tty: true}, {name: next}, {name: b}]}`,
			`spec: {containers: [{name: first}, {name: a, image: "2", tty: true}, {name: next}, {name: c}]}`},
		"one source gives way to another": {"Pod", `spec: {volumes: [{name: a, configMap: {name: b}}]}`, `spec: {volumes: [{name: a, emptyDir: {}}]}`,
			`spec: {volumes: [{name: a, configMap: {name: b, defaultMode: 420}}]}`, `spec: {volumes: [{name: a, emptyDir: {}}]}`},
		"a list without keys is replaced": {"Service", `spec: {externalIPs: [a]}`, `spec: {externalIPs: [b]}`, `spec: {externalIPs: [a, c]}`, `spec: {externalIPs: [b]}`},
		"a node port stays": {"Service", `spec: {ports: [{port: 80}]}`, `spec: {ports: [{port: 80, name: a}]}`,
			`spec: {ports: [{port: 80, protocol: TCP, nodePort: 1}]}`, `spec: {ports: [{port: 80, protocol: TCP, nodePort: 1, name: a}]}`},
		"others' finalizers stay": {"Thing", `metadata: {finalizers: [a]}`, `metadata: {finalizers: [b]}`, `metadata: {finalizers: [a, c]}`, `metadata: {finalizers: [b, c]}`},
		"a custom resource":       {"Thing", `spec: {a: 1, l: [1]}`, `spec: {b: 1, l: [2]}`, `spec: {a: 1, c: 1, l: [1, 3]}`, `spec: {b: 1, c: 1, l: [2]}`},
	} {
		t.Run(name, func(t *testing.T) {
			live := of(c.kind, c.live)
			wantObject(t, Merge(of(c.kind, c.old), of(c.kind, c.new), live), of(c.kind, c.want))
			wantObject(t, live, of(c.kind, c.live))
		})
	}
}
