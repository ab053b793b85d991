package plan

import (
	"fmt"
	"slices"

	"github.com/fairlead-dev/fairlead/internal/object"
)

var containerLists = object.MustParsePaths(
	"spec.containers", "spec.initContainers", "spec.template.spec.containers", "spec.template.spec.initContainers",
	"spec.jobTemplate.spec.template.spec.containers", "spec.jobTemplate.spec.template.spec.initContainers",
)

// CheckIgnoredImages refuses a new container that has been given another's image. The engine restores ignored paths
// by position before it shows us the program, so the container's own image is lost. The same goes for any field, but
// elements that share other values are too common to refuse.
func (e Edit) CheckIgnoredImages() error {
	for _, list := range containerLists {
		was, is := mapsAt(e.Old, list), mapsAt(e.New, list)
		for i, container := range is[:min(len(was), len(is))] {
			shifted := !hasNamesake(was, container) && hasNamesake(is, was[i])
			if image := list.Index(i).Key("image"); shifted && e.Ignored.Cover(image) && container.Str("image") == was[i].Str("image") {
				return fmt.Errorf("the new container %q of %s would run the image of %q: ignoreChanges covers %s, which Pulumi "+
					"restores by position. Add the container at the end of its list", container.Str("name"), e.Live.Ref(), was[i].Str("name"), image)
			}
		}
	}
	return nil
}

func mapsAt(o object.Object, p object.Path) []object.Object {
	list, _ := o.At(p)
	return object.Object{"": list}.Maps("")
}

func hasNamesake(containers []object.Object, container object.Object) bool {
	return slices.ContainsFunc(containers, func(other object.Object) bool { return other.Str("name") == container.Str("name") })
}
