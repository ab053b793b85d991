package release

import (
	"testing"

	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
)

func parse(t *testing.T, head, fields string) object.Object {
	t.Helper()
	documents, err := manifest.Documents("test", []byte("{"+head+", "+fields+"}"), manifest.Strict)
	if err != nil {
		t.Fatal(err)
	}
	return documents[0].Object
}

func TestPatches(t *testing.T) {
	const (
		deployment = "apiVersion: apps/v1, kind: Deployment"
		service    = "apiVersion: v1, kind: Service"
		widget     = "apiVersion: example.com/v1, kind: Widget"
		scaled     = "metadata: {managedFields: [{manager: kube-controller-manager, subresource: scale, fieldsV1: {'f:spec': {'f:replicas': {}}}}]}, "
		byHand     = "metadata: {managedFields: [{manager: kubectl, subresource: scale, fieldsV1: {'f:spec': {'f:replicas': {}}}}]}, "
	)
	for name, c := range map[string]struct {
		head         string
		before       []string
		wanted, live string
		restore      bool
		want         string
	}{
		"an autoscaler keeps its replicas": {
			deployment, []string{"spec: {replicas: 1}"}, "spec: {replicas: 1}", scaled + "spec: {replicas: 4}", true, `{}`,
		},
		"unless the chart's number changes": {
			deployment, []string{"spec: {replicas: 1}"}, "spec: {replicas: 2}", scaled + "spec: {replicas: 4}", false, `{"spec":{"replicas":2}}`,
		},
		"or the chart gives up the number": {
			deployment, []string{"spec: {replicas: 1}"}, "spec: {}", scaled + "spec: {replicas: 4}", false, `{}`,
		},
		"scaling by hand is taken back": {
			deployment, []string{"spec: {replicas: 1}"}, "spec: {replicas: 1}", byHand + "spec: {replicas: 4}", false, `{"spec":{"replicas":1}}`,
		},
		"what a failed revision added goes": {
			deployment, []string{"spec: {replicas: 1}", "spec: {paused: true}"}, "spec: {replicas: 1}",
			"spec: {replicas: 1, paused: true, minReadySeconds: 3}", false, `{"spec":{"paused":null}}`,
		},
		"a new null clears a field": {
			deployment, []string{"spec: {}"}, "spec: {minReadySeconds: null}", "spec: {minReadySeconds: 3}", false, `{"spec":{"minReadySeconds":null}}`,
		},
		"an empty value does not clear what was injected since": {
			"apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration",
			[]string{"webhooks: [{name: a, clientConfig: {caBundle: ''}}]"}, "webhooks: [{name: a, clientConfig: {caBundle: ''}}]",
			"webhooks: [{name: a, clientConfig: {caBundle: eA==}}]", true, `{}`,
		},
		"a key taken out of stringData goes": {
			"apiVersion: v1, kind: Secret", []string{"stringData: {a: x, b: x}"}, "stringData: {a: x}", "data: {a: eA==, b: eA==}", false,
			`{"data":{"b":null}}`,
		},
		"a port is added under a second protocol": {
			service, []string{"spec: {ports: [{port: 53}]}"}, "spec: {ports: [{port: 53}, {port: 53, protocol: UDP}]}",
			"spec: {ports: [{port: 53, protocol: TCP, nodePort: 30053}]}", false,
			`{"spec":{"ports":[{"nodePort":30053,"port":53,"protocol":"TCP"},{"port":53,"protocol":"UDP"}]}}`,
		},
		"and taken out without the first": {
			service, []string{"spec: {ports: [{port: 53, protocol: UDP}, {port: 53}]}"}, "spec: {ports: [{port: 53}]}",
			"spec: {ports: [{port: 53, protocol: UDP, nodePort: 30054}, {port: 53, protocol: TCP, nodePort: 30053}]}", false,
			`{"spec":{"ports":[{"nodePort":30053,"port":53,"protocol":"TCP"}]}}`,
		},
		"two such ports that are as declared need nothing": {
			service, []string{"spec: {ports: [{port: 53}, {port: 53, protocol: UDP}]}"}, "spec: {ports: [{port: 53}, {port: 53, protocol: UDP}]}",
			"spec: {ports: [{port: 53, protocol: TCP, nodePort: 30053}, {port: 53, protocol: UDP, nodePort: 30054}]}", true, `{}`,
		},
		"a variable is set a second time, and what was injected stays": {
			"apiVersion: v1, kind: Pod", []string{"spec: {containers: [{name: a, env: [{name: A, value: x}]}]}"},
			"spec: {containers: [{name: a, env: [{name: A, value: x}, {name: A, value: z}]}]}",
			"spec: {containers: [{name: sidecar}, {name: a, env: [{name: A, value: x}]}]}", false,
			`{"spec":{"containers":[{"name":"sidecar"},{"env":[{"name":"A","value":"x"},{"name":"A","value":"z"}],"name":"a"}]}}`,
		},
		"an operator's change to a custom resource stays": {
			widget, []string{"spec: {a: 1, b: 1}"}, "spec: {a: 1, b: 2}", "spec: {a: 9, b: 1}", false, `{"spec":{"b":2}}`,
		},
		"until it is to be restored": {
			widget, []string{"spec: {a: 1}"}, "spec: {a: 1}", "spec: {a: 9, c: 1}", true, `{"spec":{"a":1}}`,
		},
		"a status that the chart declares is compared":   {widget, nil, "status: {a: 1}", "status: {a: 1}", true, `{}`},
		"an adopted custom resource gets what is wanted": {widget, nil, "spec: {a: 1}", "spec: {a: 9, c: 1}", false, `{"spec":{"a":1}}`},
	} {
		t.Run(name, func(t *testing.T) {
			it := item{wanted: parse(t, c.head, c.wanted), live: parse(t, c.head, c.live), unproven: len(c.before) > 1}
			for _, fields := range c.before {
				it.before = append(it.before, parse(t, c.head, fields))
			}
			p, err := it.patch(c.restore)
			if err != nil || string(p.body) != c.want {
				t.Errorf("got %s, %v; want %s", p.body, err, c.want)
			}
		})
	}
}

func TestReplicasStayWhenTheChartTurnsAutoscalingOn(t *testing.T) {
	const deployment = "apiVersion: apps/v1, kind: Deployment, metadata: {name: web}"
	running := parse(t, deployment, "spec: {replicas: 5}")
	for target, want := range map[string]string{"web": `{}`, "other": `{"spec":{"replicas":null}}`} {
		all := items{
			{wanted: parse(t, deployment, "spec: {}"), before: []object.Object{running}, live: running},
			{wanted: parse(t, "kind: HorizontalPodAutoscaler", "spec: {scaleTargetRef: {kind: Deployment, name: "+target+"}}")},
		}
		err := new(operation).observeScaling(t.Context(), all)
		if p, _ := all[0].patch(false); err != nil || string(p.body) != want {
			t.Errorf("with an autoscaler for %s: got %s, %v", target, p.body, err)
		}
	}
}
