package object_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	. "github.com/fairlead-dev/fairlead/internal/object"
)

// inApp writes the managed fields of a Pod's container "app".
func inApp(fields string) string {
	return `"f:spec": {"f:containers": {'k:{"name":"app"}': {` + fields + `}}}`
}

const ownsApp = `".": {}, "f:name": {}, `

func TestIgnoring(t *testing.T) {
	const replicas = `"f:spec": {"f:replicas": {}}`
	for name, c := range map[string]struct{ kind, path, desired, live, ours, theirs, want string }{
		"what we own is sent as it is live": {"Deployment", "spec.replicas", `spec: {replicas: 1}`, `spec: {replicas: 4}`, replicas, "", `spec: {replicas: 4}`},
		"what others own is left out":       {"Deployment", "spec.replicas", `spec: {replicas: 1}`, `spec: {replicas: 4}`, "", replicas, `spec: {}`},
		"what is not live is not added":     {"Deployment", "spec.paused", `spec: {paused: true}`, `spec: {replicas: 4}`, replicas, "", `spec: {}`},
		"a dropped parent": {"Pod", `metadata.labels["a.b/c"]`, `metadata: {name: a}`, `metadata: {labels: {a.b/c: d, e: f}}`,
			`"f:metadata": {"f:labels": {"f:a.b/c": {}, "f:e": {}}}`, "", `metadata: {name: a, labels: {a.b/c: d}}`},
		"all of metadata": {"Pod", "metadata", `metadata: {name: a, namespace: b, labels: {c: new}}`, `metadata: {name: a, uid: u, labels: {c: old, d: e}}`,
			`"f:metadata": {"f:labels": {"f:c": {}}}`, `"f:metadata": {"f:labels": {"f:d": {}}}`, `metadata: {name: a, namespace: b, labels: {c: old}}`},
		"everything": {"ConfigMap", "*", `metadata: {name: a}, data: {a: new, b: new}`, `data: {a: old}`, `"f:data": {"f:a": {}}`, "", `metadata: {name: a}, data: {a: old}`},
		"an index counts in the program, not behind a sidecar": {"Pod", "spec.containers[0].image",
			`spec: {containers: [{name: app, image: a}]}`, `spec: {containers: [{name: sidecar, image: s}, {name: app, image: b}]}`,
			inApp(ownsApp + `"f:image": {}`), "", `spec: {containers: [{name: app, image: b}]}`},
		"a new element keeps its own value": {"Pod", "spec.containers[*].image",
			`spec: {containers: [{name: app, image: a}, {name: new, image: c}]}`, `spec: {containers: [{name: app, image: b}]}`,
			inApp(ownsApp), inApp(`"f:image": {}`), `spec: {containers: [{name: app}, {name: new, image: c}]}`},
		"part of a list that is written whole": {"Pod", "spec.tolerations[0].value",
			`spec: {tolerations: [{key: b, value: a}]}`, `spec: {tolerations: [{key: a, value: b}]}`,
			"", `"f:spec": {"f:tolerations": {}}`, `spec: {tolerations: [{key: b, value: b}]}`},
		"an element that is not live":    {"Thing", "spec[1]", `spec: [a, b]`, `spec: [c]`, `"f:spec": {}`, "", `spec: [a]`},
		"an element that was dropped":    {"Thing", "spec[1]", `spec: [a]`, `spec: [c, d]`, `"f:spec": {}`, "", `spec: [a, d]`},
		"a list with no owner on record": {"Thing", "spec[0]", `spec: [a, b]`, `spec: [c, d]`, "", "", `spec: [c, b]`},
		"an element that only moved": {"Pod", "spec.containers[1]", `spec: {containers: [{name: app}]}`, `spec: {containers: [{name: sidecar}, {name: app}]}`,
			inApp(ownsApp), "", `spec: {containers: [{name: app}]}`},
		"a port keeps its key": {"Service", "spec.ports[0]", `spec: {ports: [{port: 80, name: a}]}`, `spec: {ports: [{port: 80, protocol: TCP, name: b, nodePort: 1}]}`,
			`"f:spec": {"f:ports": {'k:{"port":80,"protocol":"TCP"}': {".": {}, "f:name": {}}}}`, "", `spec: {ports: [{port: 80, protocol: TCP, name: b}]}`},
		"a custom list's keys come from the server": {"Thing", "spec[0].size", `spec: [{id: b, size: 1}]`, `spec: [{id: a, size: 2}, {id: b, size: 3}]`,
			`"f:spec": {'k:{"id":"b"}': {".": {}, "f:id": {}, "f:size": {}}}`, "", `spec: [{id: b, size: 3}]`},
		"a path that leads nowhere": {"Thing", "spec.a[3].b", `spec: {a: 1}`, `spec: {a: 2}`, `"f:spec": {"f:a": {}}`, "", `spec: {a: 1}`},
	} {
		t.Run(name, func(t *testing.T) {
			live := managed(of(c.kind, c.live), c.ours, c.theirs)
			wantObject(t, Ignoring(of(c.kind, c.desired), live, MustParsePaths(c.path), ownersIn(live)), of(c.kind, c.want))
		})
	}
}

// A merge replaces a custom resource's lists, so what others own in them has to be sent too.
func TestIgnoringForAMerge(t *testing.T) {
	old, desired := of("Thing", `spec: [{name: a, size: 1}]`), of("Thing", `spec: [{name: a, size: 1, more: 1}]`)
	live := of("Thing", `spec: [{name: a, size: 5}]`)
	body := Ignoring(desired, live, MustParsePaths("spec[*].size"), Whole)
	wantObject(t, Merge(old, body, live), of("Thing", `spec: [{name: a, size: 5, more: 1}]`))
}

func TestObserve(t *testing.T) {
	image, args := inApp(`"f:image": {}`), inApp(`"f:args": {}`)
	app := func(fields string) string { return `spec: {containers: [{name: app, ` + fields + `}]}` }
	for name, c := range map[string]struct{ kind, declared, before, live, ours, theirs, want string }{
		"defaults and a sidecar":  {"Pod", app(`image: a`), "=", `spec: {dnsPolicy: Default, containers: [{name: sidecar}, {name: app, image: a}]}`, image, "", "="},
		"what admission changed":  {"Pod", app(`image: a`), "=", app(`image: mirror/a`), image, "", "="},
		"what admission dropped":  {"Pod", app(`image: a, tty: true`), "=", app(`image: a`), image, "", "="},
		"an edit":                 {"Pod", app(`image: a`), app(`image: a`), app(`image: b`), "", image, app(`image: b`)},
		"an edit that state has":  {"Pod", app(`image: a`), "=", app(`image: b`), "", image, app(`image: b`)},
		"an edit under our name":  {"Pod", app(`image: a`), app(`image: a`), app(`image: b`), image, "", app(`image: b`)},
		"a field that is gone":    {"Pod", app(`image: a, tty: true`), app(`image: a, tty: true`), app(`image: a`), image, "", app(`image: a`)},
		"an element that is gone": {"Pod", app(`env: [{name: A}, {name: B}]`), app(`env: [{name: A}, {name: B}]`), app(`env: [{name: B}]`), image, "", app(`env: [{name: B}]`)},
		"edits in two elements": {"Pod", `spec: {containers: [{name: a, image: a}, {name: b, image: b}]}`, "=", `spec: {containers: [{name: a, image: c}, {name: b, image: d}]}`,
			"", `"f:metadata": {"f:labels": {"f:a": {}}}, "f:spec": {"f:containers": {'k:{"name":"a"}': {"f:image": {}}, 'k:{"name":"b"}': {"f:image": {}}}, "f:volumes": {'k:{"name":"v"}': {}}}`,
			`spec: {containers: [{name: a, image: c}, {name: b, image: d}]}`},
		"others' element":      {"Pod", app(`env: [{name: A}]`), app(`env: [{name: A}]`), app(`env: [{name: B}, {name: A}]`), image, inApp(`"f:env": {'k:{"name":"B"}': {}}`), "="},
		"an added argument":    {"Pod", app(`args: [a]`), app(`args: [a]`), app(`args: [a, b]`), "", args, app(`args: [a, b]`)},
		"admission's argument": {"Pod", app(`args: [a]`), "=", app(`args: [a, b]`), args, "", "="},
		"a quantity respelt":   {"Pod", `spec: {overhead: {a: 1Gi}}`, `spec: {overhead: {a: 1Gi}}`, `spec: {overhead: {a: "1073741824"}}`, "", `"f:spec": {"f:overhead": {"f:a": {}}}`, "="},
		"others' finalizer": {"Thing", `metadata: {finalizers: [a]}`, `metadata: {finalizers: [a]}`, `metadata: {finalizers: [b, a]}`,
			`"f:metadata": {"f:finalizers": {'v:"a"': {}}}`, `"f:metadata": {"f:finalizers": {'v:"b"': {}}}`, "="},
		"a custom list by its keys": {"Thing", `spec: [{id: b, size: 1}]`, `spec: [{id: b, size: 1}]`, `spec: [{id: a, size: 2}, {id: b, size: 1}]`,
			`"f:spec": {'k:{"id":"b"}': {".": {}, "f:size": {}}}`, `"f:spec": {'k:{"id":"a"}': {".": {}, "f:size": {}}}`, "="},
		"the status": {"Thing", `status: {a: 1}`, `status: {a: 1}`, `status: {a: 2}`, "", `"f:status": {"f:a": {}}`, "="},
	} {
		t.Run(name, func(t *testing.T) {
			if c.before == "=" { // the object is as we last saw it
				c.before = c.live
			}
			if c.want == "=" { // there is no drift
				c.want = c.declared
			}
			live := managed(of(c.kind, c.live), c.ours, c.theirs)
			observed := Observe(of(c.kind, c.declared), of(c.kind, c.before), live, ownersIn(live))
			wantObject(t, observed, of(c.kind, c.want))
			wantObject(t, Observe(observed, live, live, ownersIn(live)), observed)
		})
	}
}

func TestOwnersOfAnObject(t *testing.T) {
	live := managed(of("Pod", `spec: {hostname: h, containers: [{name: sidecar}, {name: app, image: a, tty: true, stdin: true}]}`),
		inApp(ownsApp+`"f:image": {}`), inApp(`"f:tty": {}, "f:stdin": {}, "f:image": {}`))
	wantObject(t, ownersIn(live).Extract(live), parse(`spec: {containers: [{name: app, image: a}]}`))
	for path, want := range map[string]bool{"spec.containers[1].tty": true, "spec.containers[1].image": false, "spec.hostname": false, "spec.containers[5]": false} {
		if got := ownersIn(live).Foreign(live, MustParsePaths(path)[0]); got != want {
			t.Errorf("%s is foreign: %v", path, got)
		}
	}

	declared := of("Pod", `spec: {containers: [{name: app, tty: false}]}`)
	entries, err := Handover(live, "us", func(m Manager) *fieldpath.Set { return m.Within(declared) })
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(map[string]any{"managedFields": entries})
	live.Set(parse(string(text)), "metadata")
	wantObject(t, ownersIn(live).Extract(live), parse(`spec: {containers: [{name: app, image: a, tty: true}]}`))
	if !ownersIn(live).Foreign(live, MustParsePaths("spec.containers[1].stdin")[0]) {
		t.Error("the other manager has lost a field that was not declared")
	}
	if entries, _ := Handover(live, "us", func(m Manager) *fieldpath.Set { return m.Within(declared) }); entries != nil {
		t.Errorf("a second handover moves something: %s", entries)
	}
}

// A search through the list for each of its elements makes this many times slower.
func TestALongKeyedList(t *testing.T) {
	const length = 4_000
	var declaredList, liveList []any
	owned := map[string]any{}
	for i := range int64(length) {
		declaredList = append(declaredList, map[string]any{"id": i, "size": "declared"})
		liveList = append(liveList, map[string]any{"id": length - 1 - i, "size": "live"})
		owned[fmt.Sprintf(`k:{"id":%d}`, i)] = map[string]any{".": map[string]any{}, "f:id": map[string]any{}, "f:size": map[string]any{}}
	}
	declared, live := of("Thing", ""), managed(of("Thing", ""), `"f:spec": {}`, "")
	declared["spec"], live["spec"] = declaredList, liveList
	live.Maps("metadata", "managedFields")[0].Set(owned, "fieldsV1", "f:spec")
	owners := ownersIn(live)

	if !Equal(owners.Extract(live)["spec"], liveList) {
		t.Error("what we own is not the live list")
	}
	if got := Managers(live)[0].Within(declared).Size(); got != 3*length {
		t.Errorf("%d fields are declared", got)
	}
	slices.Reverse(liveList)
	want := Clone(liveList)
	slices.Reverse(liveList)
	if !Equal(Observe(declared, declared, live, owners)["spec"], want) {
		t.Error("the drift is not the live values in the declared order")
	}
	if !Equal(Ignoring(declared, live, MustParsePaths("spec[*].size"), owners)["spec"], want) {
		t.Error("what is sent is not the live values in the declared order")
	}
}

func TestElementsAreFoundByTheirWholeKey(t *testing.T) {
	for name, c := range map[string]struct{ live, ours, want string }{
		"a protocol":         {`[{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]`, `'k:{"port":53,"protocol":"UDP"}': {}`, `[{port: 53, protocol: UDP}]`},
		"a number as text":   {`[{id: "1"}, {id: 1}]`, `'k:{"id":1}': {}`, `[{id: 1}]`},
		"a large number":     {`[{id: 30000000}, {id: 3}]`, `'k:{"id":30000000}': {}`, `[{id: 30000000}]`},
		"keys of two shapes": {`[{a: x}, {a: w, b: z}, {a: w, b: v}]`, `'k:{"a":"x"}': {}, 'k:{"a":"w","b":"z"}': {}`, `[{a: x}, {a: w, b: z}]`},
		"a set":              {`[a, TCP, 1]`, `'v:"TCP"': {}, 'v:1': {}`, `[TCP, 1]`},
	} {
		t.Run(name, func(t *testing.T) {
			live := managed(of("Thing", "spec: "+c.live), `"f:spec": {`+c.ours+`}`, "")
			wantObject(t, ownersIn(live).Extract(live), parse("spec: "+c.want))
		})
	}
}
