package ready

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// fixtures is a file of testdata: the states of one rule. Each object is a merge patch of the file's base.
type fixtures struct {
	Base   json.RawMessage
	States []fixture
}

type fixture struct {
	Name       string
	Object     json.RawMessage
	Around     []json.RawMessage
	Coming     []json.RawMessage
	Failed     []string // Names of Deployments.
	Planned    []string // Names of workloads.
	Unreadable []string // Kinds.
	Write      *struct {
		Declared, Before, Answer json.RawMessage
		Seconds                  int
	}
	Vanished bool
	GoneFor  int      // Seconds.
	Asks     []string // The kinds that the verdict may look at, which is what it costs.
	Want     string   // The verdict, then the explanation.
	Row      string   // If given, the status row.
	Deletes  string   // The pod that is in the way.
}

func TestStates(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.yaml")
	covered := map[schema.GroupKind]bool{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var all fixtures
		if err := yaml.Unmarshal(text, &all); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		for _, f := range all.States {
			covered[patched(t, all.Base, f.Object).GroupKind()] = true
			t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml")+"/"+f.Name, func(t *testing.T) { f.run(t, all.Base) })
		}
	}
	for kind := range rules {
		if !covered[kind] {
			t.Errorf("the rule for %s has no fixture", kind)
		}
	}
}

func TestWhatIsAwaited(t *testing.T) {
	const (
		deployment = `{"apiVersion": "apps/v1", "kind": "Deployment"}`
		service    = `{"apiVersion": "v1", "kind": "Service"}`
		secret     = `{"apiVersion": "v1", "kind": "Secret"}`
		widget     = `{"apiVersion": "example.com/v1", "kind": "Widget"}`
	)
	for _, test := range []struct {
		base, patch              string
		usually, withAll, tested bool
	}{
		{deployment, `{}`, true, true, true},
		{deployment, `{"apiVersion": "example.com/v1"}`, false, true, false},
		{deployment, `{"metadata": {"annotations": {"pulumi.com/skipAwait": "true", "pulumi.com/waitFor": "condition=A"}}}`, false, false, false},
		{deployment, `{"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}`, true, true, false},
		{service, `{}`, false, true, true},
		{service, `{"spec": {"selector": {"a": "b"}}}`, true, true, true},
		{service, `{"spec": {"selector": {"a": "b"}, "clusterIP": "None"}}`, false, true, true},
		{service, `{"spec": {"type": "LoadBalancer"}}`, true, true, true},
		{secret, `{}`, false, true, false},
		{secret, `{"type": "kubernetes.io/service-account-token"}`, true, true, false},
		{widget, `{}`, false, true, false},
		{widget, `{"metadata": {"annotations": {"pulumi.com/waitFor": "condition=A"}}}`, true, true, false},
	} {
		o := patched(t, []byte(test.base), []byte(test.patch))
		got, want := [3]bool{Awaits(o, false), Awaits(o, true), TestedOnRefresh(o)}, [3]bool{test.usually, test.withAll, test.tested}
		if got != want {
			t.Errorf("%v: awaited, awaited with all, and tested on refresh are %v, want %v", o, got, want)
		}
	}
}

func (f fixture) run(t *testing.T, base json.RawMessage) {
	s := Subject{Object: patched(t, base, f.Object)}
	if w := f.Write; w != nil {
		s.Write = &Write{Declared: patched(t, base, w.Declared), Answer: patched(t, base, w.Answer), Age: time.Duration(w.Seconds) * time.Second}
		if w.Before != nil {
			s.Write.Before = patched(t, base, w.Before)
		}
	}
	around := &scene{planned: f.Planned, unreadable: f.Unreadable, asked: map[string]bool{}}
	for _, raw := range f.Around {
		around.objects = append(around.objects, patched(t, []byte(`{"apiVersion":"v1","metadata":{"namespace":"shop"}}`), raw))
	}
	for _, raw := range f.Coming {
		around.coming = append(around.coming, patched(t, []byte("{}"), raw))
	}
	for _, name := range f.Failed {
		around.failed = append(around.failed, object.Ref{GVK: object.Deployment, Name: name})
	}
	v := f.judge(t, s, around)
	if diff := cmp.Diff(f.Asks, slices.Sorted(maps.Keys(around.asked))); diff != "" {
		t.Errorf("the kinds that the verdict looked at (-want +got):\n%s", diff)
	}
	got := string(v.State)
	if v.Notable {
		got += " with a note"
	}
	if v.Expires > 0 {
		got += " for " + v.Expires.String()
	}
	got += ": " + v.Summary + "\n"
	var findings []Finding
	if v.State != Ready {
		findings = Beyond(v, Explain(s.Object, around))
		got += Tree(findings, Fine)
	}
	if pod := Obstacle(s, around); pod.Name() != f.Deletes {
		t.Errorf("the pod to delete is %q, want %q", pod.Name(), f.Deletes)
	}
	if s.Is(object.Service) && len(Crashes(findings)) > 0 {
		t.Error("the output of another resource's container would be shown")
	}
	if strings.TrimSpace(got) != strings.TrimSpace(f.Want) {
		t.Errorf("got\n%s\nwant\n%s", got, f.Want)
	}
	if row := Headline(v.Summary, findings); f.Row != "" && row != f.Row {
		t.Errorf("the row is\n%s\nwant\n%s", row, f.Row)
	}
}

func (f fixture) judge(t *testing.T, s Subject, around Surroundings) Verdict {
	if f.Vanished {
		return Vanished(s.Object, time.Duration(f.GoneFor)*time.Second, around)
	}
	text := s.Annotation("pulumi.com/waitFor")
	if text == "" {
		return Judge(s, around)
	}
	waitFor, err := ParseWaitFor(text)
	if err != nil {
		t.Fatal(err)
	}
	return waitFor.Judge(s, around)
}

func patched(t *testing.T, base, patch json.RawMessage) object.Object {
	var err error
	if patch != nil {
		if base, err = jsonpatch.MergePatch(base, patch); err != nil {
			t.Fatal(err)
		}
	}
	var o map[string]any
	if err := utiljson.Unmarshal(base, &o); err != nil {
		t.Fatal(err)
	}
	return o
}

// scene is a fixture's surroundings.
type scene struct {
	objects, coming []object.Object
	failed          []object.Ref
	planned         []string
	unreadable      []string
	asked           map[string]bool
}

func (s *scene) find(kind schema.GroupVersionKind, match func(object.Object) bool) ([]object.Object, bool) {
	s.asked[kind.Kind] = true
	if slices.Contains(s.unreadable, kind.Kind) {
		return nil, false
	}
	return slices.DeleteFunc(slices.Clone(s.objects), func(o object.Object) bool { return o.Kind() != kind.Kind || !match(o) }), true
}

func (s *scene) Get(ref object.Ref) (object.Object, bool) {
	found, known := s.find(ref.GVK, func(o object.Object) bool { return o.Name() == ref.Name })
	return append(found, nil)[0], known
}

func (s *scene) Owned(kind schema.GroupVersionKind, owner object.Object) ([]object.Object, bool) {
	return s.find(kind, func(o object.Object) bool {
		return slices.ContainsFunc(o.Maps("metadata", "ownerReferences"), func(r object.Object) bool { return r.Str("uid") == owner.UID() })
	})
}

func (s *scene) Labelled(kind schema.GroupVersionKind, _ string, want map[string]string) ([]object.Object, bool) {
	return s.find(kind, func(o object.Object) bool {
		return labels.SelectorFromSet(want).Matches(labels.Set(o.StringMap("metadata", "labels")))
	})
}

func (s *scene) Mounting(claim object.Object) []object.Object {
	found, _ := s.find(object.Pod, func(o object.Object) bool { return slices.Contains(object.MountedClaims(o), claim.Ref()) })
	return found
}

func (s *scene) Events(about object.Object) ([]object.Object, bool) {
	return s.find(object.Event, func(o object.Object) bool { return o.Str("involvedObject", "uid") == about.UID() })
}

func (s *scene) Workloads(_ string, want map[string]string) (coming, failed []object.Ref) {
	for _, o := range s.coming {
		if labels.SelectorFromSet(want).Matches(labels.Set(PodLabels(o))) {
			coming = append(coming, o.Ref())
		}
	}
	return coming, s.failed
}

func (s *scene) Planned(workload object.Ref) bool { return slices.Contains(s.planned, workload.Name) }
