package lifecycle

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/fairlead-dev/fairlead/internal/cluster"
	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/settings"
)

// autonamed holds the metadata of a collection's objects with generated names, by the part of their mark that stands
// for the URN. Those without a mark, as stock makes them, are under "".
type autonamed map[string][]object.Object

// autonamedIn returns what a collection had when it was first asked for. That is one request for any number of creates,
// and none of them fails or waits long for the lack of it.
func (o *Objects) autonamedIn(ctx context.Context, collection object.Ref) autonamed {
	const searchTime = 15 * time.Second
	found, _ := o.leftovers.For(collection).Get(ctx, func() (autonamed, error) {
		search, cancel := context.WithTimeout(quietly(cluster.Optional(ctx)), searchTime)
		defer cancel()
		page, _ := o.Client.List(search, collection, cluster.Query{MetadataOnly: true})
		found := autonamed{}
		for _, item := range page.Items {
			generated := item.Str("metadata", "generateName") != "" && markOf(item) != ""
			if !item.Terminating() && (generated || settings.AnnotationsOf(item).Autonamed) {
				item.Remove("metadata", "managedFields")
				maker, _, _ := strings.Cut(markOf(item), "-")
				found[maker] = append(found[maker], item)
			}
		}
		return found, ctx.Err()
	})
	return found
}

func (a autonamed) madeFor(urn string) []object.Object { return a[shortHash(urn)] }

// nameLeftovers warns of objects that a killed run made for this resource under another generated name.
// They are never deleted: a stack of the same name in another backend makes the same mark.
func (o *Objects) nameLeftovers(ctx context.Context, c Call, desired object.Ref) {
	predecessor := o.Memory.Resources.Get(c.URN).Old.Name()
	for _, other := range o.autonamedIn(ctx, desired.Collection()).madeFor(c.URN) {
		if other.Name() != desired.Name && other.Name() != predecessor {
			c.Report.Warn(fmt.Sprintf("%s was also made for this resource, most likely by a run that was interrupted. "+
				"If no stack has it, remove it with `kubectl delete %s`", other.Ref(), other.Ref().Kubectl()))
		}
	}
}
