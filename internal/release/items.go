package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fairlead-dev/fairlead/internal/chart"
	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// How Helm tells a release's objects.
const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
)

const (
	// atOnce bounds the requests in flight, well within what one HTTP/2 connection carries.
	atOnce = 50
	// worthListing is the number of objects of a kind in a namespace from which one list beats reading each.
	worthListing = 4
	// mostErrors is how many failures one message tells of.
	mostErrors = 10
)

// item is one object on its way from the revisions before to the one that is wanted.
type item struct {
	ref object.Ref
	// wanted is nil for an object that is to go. template is where it comes from.
	wanted   object.Object
	template string
	// before holds what the revisions since the last good one declared, oldest first.
	before []object.Object
	// live is nil if the object is not in the cluster.
	live object.Object
	// created is set once this operation has made the object, and former holds what it was if it has changed it.
	created bool
	former  object.Object
	trial
}

func (it *item) kind() string { return it.ref.GVK.Kind }

func (it *item) written() bool { return it.created || it.former != nil }

func (it *item) lastDeclared() object.Object {
	if len(it.before) == 0 {
		return nil
	}
	return it.before[len(it.before)-1]
}

// fail names the object in an error, and the template to mend.
func (it *item) fail(err error) error {
	switch {
	case err == nil:
		return nil
	case it.template == "":
		return fmt.Errorf("%s: %w", it.ref, err)
	}
	return fmt.Errorf("%s (%s): %w", it.ref, it.template, err)
}

type items []*item

func (all items) where(keep func(*item) bool) items {
	return slices.DeleteFunc(slices.Clone(all), func(it *item) bool { return !keep(it) })
}

func (all items) wanted() items { return all.where(func(it *item) bool { return it.wanted != nil }) }

func (all items) lives() []object.Object {
	var lives []object.Object
	for _, it := range all {
		if it.live != nil {
			lives = append(lives, it.live)
		}
	}
	return lives
}

// inheritCreated carries over which objects this operation has made.
func (all items) inheritCreated(from items) {
	created := map[object.Key]bool{}
	for _, it := range from {
		created[it.ref.Key()] = it.created
	}
	for _, it := range all {
		it.created = created[it.ref.Key()]
	}
}

// each does something for all the items at once.
func (all items) each(do func(*item) error) error {
	return each(len(all), func(i int) error { return all[i].fail(do(all[i])) })
}

// kindByKind keeps Helm's order of kinds, which charts rely on, and does all items of one kind at once.
func (all items) kindByKind(do func(*item) error) error {
	for len(all) > 0 {
		n := slices.IndexFunc(all, func(it *item) bool { return it.kind() != all[0].kind() })
		if n < 0 {
			n = len(all)
		}
		if err := all[:n].each(do); err != nil {
			return err
		}
		all = all[n:]
	}
	return nil
}

// each calls do for the indexes below n at once, lets all finish, and reports the failures in order.
func each(n int, do func(i int) error) error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() error {
			errs[i] = do(i)
			return nil
		})
	}
	_ = group.Wait()
	return joined(errs)
}

func joined(errs []error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) > mostErrors {
		errs = append(errs[:mostErrors], fmt.Errorf("and %d more", len(errs)-mostErrors))
	}
	return errors.Join(errs...)
}

// declaredBy returns the objects of a record's manifest.
func declaredBy(r *record) ([]manifest.Document, error) {
	documents, err := chart.Parse(fmt.Sprintf("revision %d", r.Version), r.Manifest)
	if err != nil {
		return nil, err
	}
	return manifest.Unpack(documents, manifest.Lenient)
}

// match pairs the wanted objects with those of earlier manifests. The wanted come first, in their order.
func (op *operation) match(ctx context.Context, wanted []manifest.Document, earlier ...[]manifest.Document) (items, error) {
	clusterScoped, err := op.clusterScoped(ctx, slices.Concat(wanted, slices.Concat(earlier...)))
	if err != nil {
		return nil, err
	}
	var all items
	byKey := map[object.Key]*item{}
	itemFor := func(document manifest.Document) (*item, object.Object) {
		o := op.claim(document.Object, clusterScoped[document.Object.GroupKind()])
		it := byKey[o.Ref().Key()]
		if it == nil || o.Name() == "" { // with generateName, each is another object
			it = &item{ref: o.Ref()}
			byKey[o.Ref().Key()], all = it, append(all, it)
		}
		return it, o
	}
	for _, document := range wanted {
		it, o := itemFor(document)
		it.wanted, it.ref, it.template = o, o.Ref(), chart.TemplateOf(document)
	}
	for _, document := range slices.Concat(earlier...) {
		if document.Object.Name() == "" {
			continue
		}
		it, o := itemFor(document)
		if it.template = cmp.Or(it.template, chart.TemplateOf(document)); !object.Equal(it.lastDeclared(), o) {
			it.before = append(it.before, o)
		}
	}
	return all, nil
}

// claim returns the object as Helm sends it: in its namespace, and marked as the release's.
func (op *operation) claim(declared object.Object, clusterScoped bool) object.Object {
	o := declared.Clone()
	if clusterScoped {
		o.Remove("metadata", "namespace")
	} else {
		o.Set(cmp.Or(o.Namespace(), op.Namespace), "metadata", "namespace")
	}
	for _, key := range []string{"labels", "annotations"} {
		if o.Get("metadata", key) == nil {
			o.Remove("metadata", key)
		}
	}
	o.Set("Helm", "metadata", "labels", managedByLabel)
	o.Set(op.Name, "metadata", "annotations", nameAnnotation)
	o.Set(op.Namespace, "metadata", "annotations", namespaceAnnotation)
	return o
}

func (op *operation) owns(live object.Object) bool {
	return live.Annotation(nameAnnotation) == op.Name && live.Annotation(namespaceAnnotation) == op.Namespace
}

// clusterScoped finds the kinds that have no namespace, in any version. One that nobody knows yet is taken to have one.
func (op *operation) clusterScoped(ctx context.Context, documents []manifest.Document) (map[schema.GroupKind]bool, error) {
	objects := manifest.Objects(documents)
	scopes, err := op.ScopesOf(ctx, objects, slices.Concat(op.crds, objects), func(error) bool { return op.offline })
	kinds := map[schema.GroupKind]bool{}
	for kind, namespaced := range scopes {
		if !namespaced {
			kinds[kind.GroupKind()] = true
		}
	}
	return kinds, err
}

// observe reads the live object of each item, with one list for many where it may.
func (op *operation) observe(ctx context.Context, all items) error {
	all = all.where(func(it *item) bool { return it.ref.Name != "" })
	byCollection := map[object.Ref]items{}
	for _, it := range all {
		byCollection[it.ref.Collection()] = append(byCollection[it.ref.Collection()], it)
	}
	var groups []items
	for group := range maps.Values(byCollection) {
		if len(group) >= worthListing {
			groups = append(groups, group)
		} else {
			groups = slices.AppendSeq(groups, slices.Chunk(group, 1))
		}
	}
	return each(len(groups), func(i int) error {
		unsettled, err := op.observeByList(ctx, groups[i])
		if err != nil {
			return err
		}
		return unsettled.each(func(it *item) (err error) {
			it.live, err = op.Client.Find(ctx, it.ref)
			return err
		})
	})
}

// observeByList returns the items that a list could not settle.
func (op *operation) observeByList(ctx context.Context, group items) (unsettled items, err error) {
	if len(group) < worthListing {
		return group, nil
	}
	// What the release should have is listed by its label. Of the rest, only names are: they are to be absent.
	query := cluster.Query{MetadataOnly: true}
	if len(group.where(func(it *item) bool { return len(it.before) > 0 || it.created })) >= worthListing {
		query = cluster.Query{Labels: managedByLabel + "=Helm"}
	}
	page, err := op.Client.List(ctx, group[0].ref, query)
	if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || cluster.Is[*cluster.NotServedError](err) {
		return group, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot list the kind %s: %w", group[0].kind(), err)
	}
	listed := map[string]object.Object{}
	for _, o := range page.Items {
		listed[o.Name()] = o
	}
	for _, it := range group {
		if it.live = listed[it.ref.Name]; query.MetadataOnly == (it.live != nil) {
			unsettled = append(unsettled, it)
		}
	}
	return unsettled, nil
}

// checkNames refuses to take over what is not the release's. A release that is being replaced is no obstacle.
func (op *operation) checkNames(all items) error {
	if op.TakeOwnership {
		return nil
	}
	return all.wanted().each(func(it *item) error {
		if it.live == nil || len(it.before) > 0 || op.owns(it.live) {
			return nil
		}
		owner := "is not part of a Helm release"
		if name := it.live.Annotation(nameAnnotation); name != "" {
			id := it.live.Annotation(namespaceAnnotation) + "/" + name
			if id == op.replaces {
				return nil
			}
			owner = "belongs to release " + id
		}
		return fmt.Errorf("it already exists and %s. Rename one of the two, or set takeOwnership to adopt it", owner)
	})
}
