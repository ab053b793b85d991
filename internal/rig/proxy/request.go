package proxy

import (
	"net/http"
	"strings"
	"time"
)

// Request is one call of the API, as the proxy recorded it.
type Request struct {
	// Verb is get, list, watch, create, update, apply, patch, delete or discover, with "dry-" before a dry run.
	Verb string
	// Target is the path and the query.
	Target string
	// Faulted is set if a fault was injected.
	Faulted bool
	Arrived time.Time
}

// String is what patterns are matched against, for example "list /api/v1/namespaces/default/pods?limit=500".
func (r Request) String() string { return r.Verb + " " + r.Target }

func describe(r *http.Request) Request {
	verb := verbOf(r)
	if r.URL.Query().Has("dryRun") {
		verb = "dry-" + verb
	}
	return Request{Verb: verb, Target: r.URL.RequestURI(), Arrived: time.Now()}
}

func verbOf(r *http.Request) string {
	switch r.Method {
	case http.MethodPost:
		return "create"
	case http.MethodPut:
		return "update"
	case http.MethodDelete:
		return "delete"
	case http.MethodPatch:
		if strings.Contains(r.Header.Get("Content-Type"), "apply-patch") {
			return "apply"
		}
		return "patch"
	}
	if watch := r.URL.Query().Get("watch"); watch == "true" || watch == "1" {
		return "watch"
	}
	switch len(resourcePath(r.URL.Path)) {
	case 0:
		return "discover"
	case 1:
		return "list"
	default:
		return "get"
	}
}

// resourcePath returns the segments after the group, the version and the namespace.
func resourcePath(path string) []string {
	segments := strings.Split(strings.Trim(path, "/"), "/")
	prefix, ok := map[string]int{"api": 2, "apis": 3}[segments[0]]
	if !ok || len(segments) <= prefix {
		return nil
	}
	segments = segments[prefix:]
	if segments[0] == "namespaces" && len(segments) > 2 {
		return segments[2:]
	}
	return segments
}
