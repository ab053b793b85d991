package rig

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fairlead-dev/fairlead/internal/sandbox"
)

// Webhook changes the workloads of one namespace as a service mesh and a policy engine would: it puts a container
// named "sidecar" before the others, and raises any CPU request below 250m to that.
type Webhook struct {
	// Down makes it break its connections, so that the API server refuses all writes of workloads.
	Down atomic.Bool
	// Denial, if set, is its answer to every write and delete of a PodTemplate, a kind that nothing else uses.
	Denial atomic.Pointer[metav1.Status]
	server *httptest.Server
}

var leastCPU = resource.MustParse("250m")

// StartWebhook returns when the webhook is in force.
func StartWebhook(ctx context.Context, cluster *sandbox.Cluster, namespace string) (*Webhook, error) {
	certificate, err := cluster.Certificate()
	if err != nil {
		return nil, err
	}
	w := &Webhook{}
	w.server = httptest.NewUnstartedServer(http.HandlerFunc(w.serve))
	w.server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	w.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	w.server.StartTLS()
	if err := w.register(ctx, cluster, namespace); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close leaves the registration, which affects the one namespace only.
func (w *Webhook) Close() { w.server.Close() }

func (w *Webhook) register(ctx context.Context, cluster *sandbox.Cluster, namespace string) error {
	configuration := &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name:              "sidecar.example.com",
			ClientConfig:      registrationv1.WebhookClientConfig{URL: &w.server.URL, CABundle: cluster.Access().CA},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule: registrationv1.Rule{
					APIGroups: []string{"apps", "batch"}, APIVersions: []string{"v1"},
					Resources: []string{"deployments", "statefulsets", "daemonsets", "jobs"},
				},
			}, {
				Operations: []registrationv1.OperationType{registrationv1.OperationAll},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"podtemplates"}},
			}},
			SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
		}},
	}
	client := cluster.Client()
	if _, err := client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, configuration, metav1.CreateOptions{}); err != nil {
		return err
	}
	labels := map[string]string{"app": "probe"}
	probe := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
		},
	}}
	return Eventually(ctx, func() error {
		answer, err := client.AppsV1().Deployments(namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && len(answer.Spec.Template.Spec.Containers) == 1 {
			return errors.New("the API server does not call the webhook yet")
		}
		return err
	})
}

func (w *Webhook) serve(out http.ResponseWriter, r *http.Request) {
	if w.Down.Load() {
		panic(http.ErrAbortHandler)
	}
	var review admissionv1.AdmissionReview
	err := json.NewDecoder(r.Body).Decode(&review)
	if err == nil {
		review.Response, err = w.judge(review.Request)
	}
	if err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	review.Request = nil
	_ = json.NewEncoder(out).Encode(review) // The API server reports an answer that did not arrive.
}

func (w *Webhook) judge(request *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	if denial := w.Denial.Load(); request.Kind.Kind == "PodTemplate" {
		return &admissionv1.AdmissionResponse{UID: request.UID, Allowed: denial == nil, Result: denial}, nil
	}
	var workload struct {
		Spec struct{ Template corev1.PodTemplateSpec }
	}
	err := json.Unmarshal(request.Object.Raw, &workload)
	return &admissionv1.AdmissionResponse{
		UID: request.UID, Allowed: true,
		PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: mutation(workload.Spec.Template.Spec.Containers),
	}, err
}

func mutation(containers []corev1.Container) []byte {
	const list = "/spec/template/spec/containers"
	patch := []map[string]any{}
	for i, container := range containers {
		if cpu, ok := container.Resources.Requests[corev1.ResourceCPU]; ok && cpu.Cmp(leastCPU) < 0 {
			patch = append(patch, map[string]any{"op": "replace", "path": fmt.Sprintf("%s/%d/resources/requests/cpu", list, i), "value": leastCPU.String()})
		}
	}
	if !slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == "sidecar" }) {
		patch = append(patch, map[string]any{"op": "add", "path": list + "/0", "value": corev1.Container{Name: "sidecar", Image: "mesh:1"}})
	}
	encoded, _ := json.Marshal(patch) // Maps of strings and a Container always encode.
	return encoded
}
