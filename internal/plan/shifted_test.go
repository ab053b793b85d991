package plan

import (
	"testing"

	"github.com/fairlead-dev/fairlead/internal/object"
)

func TestAContainerNeverTakesAnothersIgnoredImage(t *testing.T) {
	const app, side = `{name: app, image: a}`, `{name: side, image: a}`
	for _, test := range []struct {
		containers, ignored string
		refused             bool
	}{
		{side + "," + app, "spec.containers[*].image", true},
		{side + "," + app, "spec.containers[0].image", true},
		{side + "," + app, "spec.containers[0].env", false},
		{app + "," + side, "spec.containers[*].image", false},
		{side, "spec.containers[*].image", false}, // renamed
	} {
		e := edit("Pod", "spec: {containers: ["+app+"]}", "spec: {containers: ["+test.containers+"]}")
		e.Ignored = object.MustParsePaths(test.ignored)
		if err := e.CheckIgnoredImages(); (err != nil) != test.refused {
			t.Errorf("[%s] with %s ignored: %v", test.containers, test.ignored, err)
		}
	}
}
