package cluster

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// A chart that missed an API would leave out its objects, and an upgrade would delete them.
func TestAPIsOfAServerWithoutAggregatedDiscovery(t *testing.T) {
	documents := map[string]string{
		"/api":    `{"versions":["v1"]}`,
		"/api/v1": `{"resources":[{"name":"pods","kind":"Pod"},{"name":"pods/status","kind":"Pod"}]}`,
		"/apis": `{"groups":[{"name":"example.com","versions":[{"version":"v1"}]},` +
			`{"name":"metrics.k8s.io","versions":[{"version":"v1beta1"}]}]}`,
		"/apis/example.com/v1": `{"resources":[{"name":"widgets","kind":"Widget"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		document, served := documents[r.URL.Path]
		if !served {
			w.WriteHeader(http.StatusServiceUnavailable)
			document = `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"ServiceUnavailable","code":503}`
		}
		_, _ = io.WriteString(w, document)
	}))
	defer server.Close()
	apis, err := For(&rest.Config{Host: server.URL}, "default").APIs(t.Context())
	if got, want := strings.Join(apis, " "), "example.com/v1 example.com/v1/Widget v1 v1/Pod"; got != want || err != nil {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}

func TestAPIsHaveTheCRDThatWasJustWritten(t *testing.T) {
	const listed = `{"items": [{"metadata": {"name": "example.com"}, "versions": [{"version": "v1",
		"resources": [{"resource": "widgets", "responseKind": {"kind": "Widget"}}]}]}]}`
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := []byte("{}")
		if r.Method == http.MethodPost {
			answer, _ = io.ReadAll(r.Body)
		} else if r.URL.Path == "/apis" && asked.Add(1) > 2 {
			answer = []byte(listed)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(answer)
	}))
	defer server.Close()
	client, crd := For(&rest.Config{Host: server.URL}, "default"), object.Ref{GVK: object.CRD, Name: "widgets.example.com"}.Stub()
	crd["spec"] = map[string]any{
		"group": "example.com", "names": map[string]any{"kind": "Widget"}, "versions": []any{map[string]any{"name": "v1", "served": true}},
	}
	if _, err := client.Create(t.Context(), crd, Write{}); err != nil {
		t.Fatal(err)
	}
	if apis, err := client.APIs(t.Context()); !slices.Contains(apis, "example.com/v1/Widget") {
		t.Errorf("got %v, %v", apis, err)
	}
}
