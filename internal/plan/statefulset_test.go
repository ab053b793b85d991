package plan

import (
	"strings"
	"testing"

	"github.com/fairlead-dev/fairlead/internal/object"
)

var database = of("StatefulSet", `metadata: {name: db, namespace: shop}, spec: {serviceName: db, volumeClaimTemplates: [{metadata: {name: data}}]}`)

func TestWhichClaimsAreAStatefulSets(t *testing.T) {
	for id, want := range map[string]bool{
		"shop/data-db-0": true, "shop/data-db-12": true,
		"other/data-db-0": false, "shop/data-db-01": false, "shop/data-db--1": false, "shop/data-db-2-0": false, "shop/data-db": false, "shop/logs-db-0": false,
	} {
		ref := object.Ref{GVK: object.Claim}
		ref.Namespace, ref.Name = object.SplitID(id)
		if got := TemplateOf(database, ref.Stub()) != nil; got != want {
			t.Errorf("%s: got %v", id, got)
		}
	}
}

func TestSizesOfAClaimAndItsTemplate(t *testing.T) {
	// The claim, the old template and the new one.
	for sizes, want := range map[string]struct{ outgrown, shrunk bool }{
		"1Gi 1Gi 2Gi": {outgrown: true}, "1Gi 1Gi 1024Mi": {}, "1Gi 1Gi 1G": {shrunk: true}, "1Gi 1Gi UNKNOWN": {},
		"5Gi 1Gi 2Gi": {}, "1Gi 9Ti 2Gi": {outgrown: true},
	} {
		var o []object.Object
		for size := range strings.FieldsSeq(sizes) {
			o = append(o, of("PersistentVolumeClaim", `spec: {resources: {requests: {storage: `+size+`}}}`))
		}
		if Outgrown(o[0], o[2]) != want.outgrown || Shrunk(o[0], o[1], o[2]) != want.shrunk {
			t.Errorf("%s: want %+v", sizes, want)
		}
	}
}

func TestWedged(t *testing.T) {
	volume := func(name, claim string) string {
		return `{name: ` + name + `, persistentVolumeClaim: {claimName: ` + claim + `}}, `
	}
	for spec, want := range map[string]bool{
		`subdomain: db, volumes: [` + volume("data", "data-db-0") + volume("shared", "shared") + `{name: token}]`: false,
		`subdomain: old, volumes: [` + volume("data", "data-db-0") + `]`:                                          true,
		`subdomain: db, volumes: [` + volume("data", "data-db-0") + volume("logs", "logs-db-0") + `]`:             true,
		`subdomain: db, volumes: [{name: data, emptyDir: {}}]`:                                                    true,
	} {
		if Wedged(of("Pod", `metadata: {name: db-0}, spec: {`+spec+`}`), database) != want {
			t.Errorf("%s: got %v", spec, !want)
		}
	}
}

func TestARefusalNamesTheLossAndTheWayOut(t *testing.T) {
	for verb, way := range map[string]string{
		"delete": "kubectl annotate statefulset.apps db -n shop fairlead.dev/allowDataLoss=true", "replace": `fairlead.dev/allowDataLoss: "true"`,
	} {
		message := (&Refusal{Object: database.Ref(), Verb: verb, Cause: "spec.a changes", Losses: strings.Split("abcdefghij", "")}).Error()
		for _, want := range []string{"refusing to " + verb + " StatefulSet shop/db", "- a\n", "and 2 more", "spec.a changes", way, "FAIRLEAD_ALLOW_DATA_LOSS=shop/db"} {
			if !strings.Contains(message, want) {
				t.Errorf("%q is not in:\n%s", want, message)
			}
		}
	}
}

func TestStranded(t *testing.T) {
	claim := func(spec string) object.Object { return of("PersistentVolumeClaim", "spec: {"+spec+"}") }
	const typo, class, small, large = "storageClassName: fsat", "storageClassName: fast", "resources: {requests: {storage: 1Gi}}", "resources: {requests: {storage: 2Gi}}"
	for name, c := range map[string]struct {
		claim, was, is string
		want           bool
	}{
		"a mended class":               {typo, typo, class, true},
		"a new size":                   {small, small, large, true},
		"a new volume mode":            {"volumeMode: Filesystem", "volumeMode: Filesystem", "volumeMode: Block", true},
		"a mode that was filled in":    {"volumeMode: Filesystem", "volumeMode: Filesystem", "", false},
		"a claim with a volume":        {typo + ", volumeName: a", typo, class, false},
		"a claim that is new already":  {class, typo, class, false},
		"a class that was filled in":   {class, "", "", false},
		"a claim that was made larger": {large, small, small, false},
	} {
		if got := Stranded(claim(c.claim), claim(c.was), claim(c.is)); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
