package release

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fairlead-dev/fairlead/internal/object"
)

const (
	// atOnce bounds the requests in flight. With a few lists and watches beside them, they fit the 100 streams that an
	// API server allows one connection.
	atOnce = 90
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
	// unproven says that the last of them comes from a revision that did not succeed, and may never have been written.
	unproven bool
	// live is nil if the object is not in the cluster.
	live object.Object
	// created is set once this operation has made the object, and former holds what it was if it has changed it.
	created bool
	former  object.Object
	// heir says that it was made around storage that was there before, whose data would go with it.
	heir bool
	scaling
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
	created := map[object.Key]*item{}
	for _, it := range from.where(func(it *item) bool { return it.created }) {
		created[it.ref.Key()] = it
	}
	for _, it := range all {
		if made := created[it.ref.Key()]; made != nil {
			it.created, it.heir = true, made.heir
		}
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
