package release

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// worthListing is the number of objects of a kind in a namespace from which one list beats reading each.
const worthListing = 4

// observe fills in what the cluster has of each item.
func (op *operation) observe(ctx context.Context, all items) error {
	if err := op.readLives(ctx, op.unscouted(all.where(func(it *item) bool { return it.ref.Name != "" }))); err != nil {
		return err
	}
	return op.observeScaling(ctx, all)
}

// readLives makes one list for many where it may.
func (op *operation) readLives(ctx context.Context, all items) error {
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
		query = cluster.Query{Labels: object.ManagedByLabel + "=Helm"}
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
