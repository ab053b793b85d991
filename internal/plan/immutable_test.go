package plan

import (
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// The table of kinds is held against a server in e2e. Here is what no server can be asked.

func TestGuess(t *testing.T) {
	size := func(n string) string { return `spec: {resources: {requests: {storage: ` + n + `}}}` }
	app := func(fields string) string { return `spec: {containers: [{name: a, ` + fields + `}]}` }
	for name, c := range map[string]struct {
		Edit
		want string
	}{
		"an unknown spec":         {edit("Deployment", `spec: {replicas: 1}`, `spec: UNKNOWN`), "replace spec"},
		"an unknown template":     {edit("Deployment", `spec: {}`, `spec: {template: UNKNOWN}`), "update"},
		"a field that we lack":    {edit("Deployment", `spec: {}`, `spec: {novel: 1}`), "update"},
		"unknown claim templates": {edit("StatefulSet", `spec: {}`, `spec: {volumeClaimTemplates: UNKNOWN}`), "update"},
		"an unknown size":         {edit("PersistentVolumeClaim", size("1Gi"), size("UNKNOWN")), "update"},
		"a claim stored unbound":  {edit("PersistentVolumeClaim", size("1Gi"), size("2Gi")).live("Pending", "status", "phase"), "update"},
		"a growth that failed":    {edit("PersistentVolumeClaim", size("9Ti"), size("2Gi")).live("1Gi", "status", "capacity", "storage"), "update"},
		"a claim's volume, named": {edit("PersistentVolumeClaim", `spec: {}`, `spec: {volumeName: v}`).live("v", "spec", "volumeName"), "update"},
		"a Job that has started":  {edit("Job", `spec: {suspend: true}`, `spec: {suspend: true, template: {spec: {nodeSelector: {a: b}}}}`).live("then", "status", "startTime"), "replace spec.template.spec.nodeSelector.a"},
		"a default pull policy":   {edit("Pod", app(`image: "host:5000/a", imagePullPolicy: Always`), app(`image: "host:5000/a"`)), "update"},
		"another pull policy":     {edit("Pod", app(`image: "a@sha256:0", imagePullPolicy: Always`), app(`image: "a@sha256:0"`)), "replace spec.containers[0].imagePullPolicy"},
		"unknown tolerations":     {edit("Pod", `spec: {tolerations: [{key: a}]}`, `spec: {tolerations: UNKNOWN}`), "replace spec.tolerations"},
		"another primary family":  {edit("Service", `spec: {ipFamilies: [IPv4]}`, `spec: {ipFamilies: [IPv6]}`), "replace spec.ipFamilies[0]"},
		"a second address family": {edit("Service", `spec: {ipFamilies: [IPv4]}`, `spec: {ipFamilies: [IPv4, IPv6]}`), "update"},
	} {
		if got := outcome(c.Guess(c.Decide(c.Changes()))); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func invalid(field, message string) metav1.StatusCause {
	return metav1.StatusCause{Type: metav1.CauseTypeFieldValueInvalid, Field: field, Message: "Invalid value: " + message}
}

func forbidden(field, message string) metav1.StatusCause {
	return metav1.StatusCause{Type: metav1.CauseTypeForbidden, Field: field, Message: "Forbidden: " + message}
}

func TestIsImmutable(t *testing.T) {
	for cause, want := range map[metav1.StatusCause]bool{
		invalid("spec.selector", `{"matchLabels":{"a":"}: \""}}: field is immutable`):                    true,
		invalid("spec.selector", `v1.LabelSelector{A:(*int)(nil), B:[]string{"]"}}: field is immutable`): true,
		invalid("spec.a", `null: field cannot be cleared once set`):                                      true,
		forbidden("value", "field is immutable"):                                                         true,

		invalid("metadata.labels", `"a: field is immutable": a valid label must be`):                          false,
		invalid("spec.a", `"field is immutable"`):                                                             false,
		invalid("metadata.uid", `"a": field is immutable`):                                                    false,
		invalid("status.storedVersions[0]", `"v1": field is immutable`):                                       false,
		invalid("", `"a": field is immutable`):                                                                false,
		forbidden("spec", "not allowed\n+ field is immutable"):                                                false,
		forbidden("metadata.finalizers", "no new finalizers can be added"):                                    false,
		{Type: metav1.CauseTypeFieldValueRequired, Field: "a", Message: "Required value: field is immutable"}: false,
	} {
		if isImmutable(cause) != want {
			t.Errorf("%s: %s: got %v", cause.Field, cause.Message, !want)
		}
	}
}

func TestRefused(t *testing.T) {
	e := edit("Job", `spec: {}`, `spec: {parallelism: 2, completions: 2}`)
	asked, frozen := e.Decide(e.Changes()), invalid("spec", `{"password":"hunter2"}: field is immutable`)
	wantSame(t, e.Refused(asked, []metav1.StatusCause{frozen}).Cause(),
		"spec.completions changes, and Kubernetes cannot update that in place (spec: field is immutable)")
	wantSame(t, outcome(e.Refused(asked, []metav1.StatusCause{frozen, invalid("spec.a", "1: must be 2")})), "update")
	wantSame(t, outcome(e.Refused(asked, nil)), "update")

	e = edit("Job", `spec: {}`, `spec: {parallelism: 2, novel: 1}`)
	wantSame(t, outcome(e.Refused(e.Decide(e.Changes()), []metav1.StatusCause{frozen})), "replace spec.novel")
}

func TestTakenIsOnlyForWhatTheOldServiceHolds(t *testing.T) {
	old := of("Service", `spec: {clusterIPs: [10.0.0.1], ports: [{nodePort: 30001}]}`)
	for message, want := range map[string]bool{
		`30001: provided port is already allocated`:                                        true,
		`["10.0.0.1"]: failed to allocate IP 10.0.0.1: provided IP is already allocated`:   true,
		`30002: provided port is already allocated`:                                        false,
		`["10.0.0.11"]: failed to allocate IP 10.0.0.11: provided IP is already allocated`: false,
		`30001: provided port is not in the valid range`:                                   false,
	} {
		if Taken([]metav1.StatusCause{invalid("spec", message)}, old) != want {
			t.Errorf("%s: got %v", message, !want)
		}
	}
}

func TestOnlyTheServersOwnDefaultsAreBlockers(t *testing.T) {
	live := of("Deployment", `spec: {a: 1, b: 1, c: 1, e: 1}, metadata: {managedFields: [{manager: other, fieldsV1: {"f:spec": {"f:c": {}}}}]}`)
	causes := []metav1.StatusCause{invalid("spec.e", "1: field is immutable"), forbidden("", "no"), forbidden("spec.limits[cpu]", "no")}
	for _, field := range []string{"spec.a", "spec.b", "spec.c", "spec.d"} {
		causes = append(causes, forbidden(field, "may not be specified"))
	}
	owners := object.OwnersOf(live, func(object.Manager) bool { return false })
	wantSame(t, Blockers(causes, of("Deployment", `spec: {b: 1}`), live, owners).String(), "spec.a")
}

// Whatever a value says, it is never taken for the server's verdict, and never hides that.
func FuzzIsImmutable(f *testing.F) {
	f.Add(`": field is immutable`)
	f.Add(`\"}): may not change once set`)
	f.Fuzz(func(t *testing.T, value string) {
		for _, echoed := range []string{strconv.Quote(value), `[]string{` + strconv.Quote(value) + `}`} {
			if isImmutable(invalid("a", echoed+": is too long")) || Brief(invalid("a", echoed+": field is immutable")) != "a: field is immutable" {
				t.Errorf("%s is misread", echoed)
			}
		}
	})
}
