package object_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/fairlead-dev/fairlead/internal/object"
)

func TestNormalize(t *testing.T) {
	for name, c := range map[string]struct{ kind, given, want string }{
		"quantities": {"ResourceQuota", `spec: {hard: {a: 0.5, b: 1, c: 1024Mi, d: " 1k ", e: lots, f: 0}}`,
			`spec: {hard: {a: 500m, b: "1", c: 1Gi, d: 1k, e: lots, f: "0"}}`},
		"stringData wins over data":   {"Secret", `data: {a: eA==, b: eA==}, stringData: {a: é}`, `data: {a: w6k=, b: eA==}`},
		"empty stringData":            {"Secret", `stringData: {a: null}`, ``},
		"base64 with line breaks":     {"Secret", `data: {a: "eHh4\r\neHh4\n", b: "not base64"}`, `data: {a: eHh4eHh4, b: "not base64"}`},
		"an unknown in stringData":    {"Secret", `stringData: {a: UNKNOWN, b: ""}`, `data: {a: UNKNOWN, b: ""}`},
		"unknown stringData":          {"Secret", `data: {a: eA==}, stringData: UNKNOWN`, `data: UNKNOWN`},
		"a number in stringData":      {"Secret", `stringData: {a: 1}`, `stringData: {a: 1}`},
		"a null entry is no entry":    {"ConfigMap", `data: {a: null, b: ""}`, `data: {b: ""}`},
		"a null in a list":            {"Pod", `spec: {imagePullSecrets: [null], containers: [{args: [a, null]}]}`, `spec: {imagePullSecrets: [{}], containers: [{args: [a, ""]}]}`},
		"what only the server writes": {"ConfigMap", `metadata: {name: a, uid: b, resourceVersion: "1", managedFields: [{}], creationTimestamp: null}`, `metadata: {name: a}`},
		"empty values that the server drops": {"Pod",
			`metadata: {labels: {}}, spec: {hostNetwork: false, nodeName: "", volumes: [], affinity: null, containers: [{env: [{name: A, value: ""}]}]}`,
			`metadata: {}, spec: {containers: [{env: [{name: A}]}]}`},
		"a target port left to the server": {"Service", `spec: {ports: [{targetPort: 0}, {targetPort: ""}, {targetPort: 1}]}`, `spec: {ports: [{}, {}, {targetPort: 1}]}`},
		"empty values that mean something": {"Pod",
			`spec: {automountServiceAccountToken: false, priority: 0, volumes: [{emptyDir: {}}], containers: [{args: [""]}]}`, "="},
		"empty values of the wrong type":  {"Pod", `spec: {hostNetwork: "", volumes: {}, nodeSelector: [], containers: [{env: [{value: false}, {value: 0}]}]}`, "="},
		"selectors and rules for all":     {"NetworkPolicy", `spec: {podSelector: {}, ingress: [{}, {from: [{namespaceSelector: {}}]}]}`, "="},
		"fields that our types lack":      {"Pod", `spec: {novel: {a: "", b: []}}`, "="},
		"a custom resource":               {"Thing", `metadata: {labels: {}}, spec: {a: null, b: [], c: 0.5, d: "", e: [null, {f: null}]}`, `metadata: {}, spec: {b: [], c: 0.5, d: "", e: [null, {}]}`},
		"a custom resource called Secret": {"Thing", `stringData: {a: b}`, "="},
		"a definition's spelling, default": {"CustomResourceDefinition",
			`status: {storedVersions: [v1]}, spec: {preserveUnknownFields: false, versions: [{served: false, subresources: {status: {}},
				schema: {openAPIV3Schema: {x_kubernetes_preserve_unknown_fields: true, default: {}, properties: {a: {default: false}, b: {}}}}}]}`,
			`spec: {versions: [{served: false, subresources: {status: {}},
				schema: {openAPIV3Schema: {x-kubernetes-preserve-unknown-fields: true, default: {}, properties: {a: {default: false}, b: {}}}}}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			if c.want == "=" {
				c.want = c.given
			}
			given := of(c.kind, c.given)
			wantObject(t, Normalize(given), of(c.kind, c.want))
			wantObject(t, given, of(c.kind, c.given))
		})
	}
}

func TestStrangers(t *testing.T) {
	var got []string
	for _, s := range Strangers(of("Pod", `metadata: {label: {}}, spec: {volumes: UNKNOWN, nodeSelector: {any: key},
			containers: [{imag: a, port: {a: b}}, {resources: {limit: 1}}]}`)) {
		got = append(got, fmt.Sprint(s.Path, " ", slices.Contains(s.Known, "image")))
	}
	want := []string{"metadata.label false", "spec.containers[0].imag true", "spec.containers[0].port true", "spec.containers[1].resources.limit false"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if found := Strangers(of("Thing", `anything: {goes: 1}, metadata: {nam: a}`)); len(found) != 1 || found[0].Path.String() != "metadata.nam" {
		t.Errorf("in a custom resource: %v", found)
	}
}
