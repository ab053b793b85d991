package release

import (
	"context"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// scout starts to read the objects that state lists, so that a preview or a refresh need not first wait for the
// record to name them. The caller must call stop.
func (op *operation) scout(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ahead := &operation{Env: op.Env, Request: op.Request, manifests: [][]manifest.Document{op.ResourceNames.stubs()}}
	op.scouted = sync.OnceValue(func() items {
		all, err := ahead.remains(ctx)
		if err != nil { // whatever is needed is asked for again
			return nil
		}
		return all
	})
	go op.scouted()
	return func() {
		cancel()
		op.scouted()
	}
}

// unscouted fills in the live objects that the scout has read, and returns the other items.
func (op *operation) unscouted(all items) items {
	// Another revision than the one in state may have written its objects after the scout saw them.
	if last := op.history.last(); op.scouted == nil || last.revision != op.Revision || last.status != common.StatusDeployed {
		return all
	}
	seen := map[object.Ref]object.Object{}
	for _, it := range op.scouted() {
		seen[it.ref] = it.live
	}
	var rest items
	for _, it := range all {
		var ok bool
		if it.live, ok = seen[it.ref]; !ok {
			rest = append(rest, it)
		}
	}
	return rest
}

// ResourceNames lists a manifest's objects under "Kind.group/apiVersion".
type ResourceNames map[string][]string

func resourceNamesOf(documents []manifest.Document) ResourceNames {
	names := ResourceNames{}
	for _, o := range manifest.Objects(documents) {
		key := o.GroupKind().String() + "/" + o.APIVersion()
		names[key] = append(names[key], o.Ref().ID())
	}
	for key := range names {
		slices.Sort(names[key])
		names[key] = slices.Compact(names[key])
	}
	return names
}

func (names ResourceNames) stubs() (documents []manifest.Document) {
	for key, ids := range names {
		kind, apiVersion, _ := strings.Cut(key, "/")
		ref := object.Ref{GVK: schema.FromAPIVersionAndKind(apiVersion, schema.ParseGroupKind(kind).Kind)}
		for _, id := range ids {
			ref.Namespace, ref.Name = object.SplitID(id)
			documents = append(documents, manifest.Document{Object: ref.Stub()})
		}
	}
	return documents
}
