package component

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/object"
)

func TestOtherVersions(t *testing.T) {
	widget := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}
	for _, c := range []struct {
		kind    schema.GroupVersionKind
		defined []string
		earlier string
		count   int
	}{
		{object.Deployment, nil, "", 0},
		{object.Job, nil, "", 0},
		{object.CronJob, nil, "v1beta1", 1},
		{widget, nil, "v1alpha1", 10},
		{widget, []string{"v1", "v1beta1", "v1alpha5"}, "v1alpha5", 11},
	} {
		got := otherVersions(c.kind, c.defined)
		earlier := alias{token: tokenOf(c.kind.GroupKind().WithVersion(c.earlier))}
		if len(got) != c.count || c.earlier != "" && !slices.Contains(got, earlier) {
			t.Errorf("%s: got %v, want %d with %q among them", c.kind, got, c.count, c.earlier)
		}
	}
}
