package component

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
)

// A function is not told which component calls it, so it cannot see what a slip would delete, and programs that work
// have empty files and disabled documents. So slips are warnings here, unless the cluster shows the loss.

func (e *Env) warnOfBlank(name string) {
	e.Reporter("").Warn(name + " is empty, so any objects that it held are deleted; if that is meant, put a comment in it")
}

// vetDropped is for a document that lacks a kind or an apiVersion. One that also lacks a name is no object at all.
func (e *Env) vetDropped(ctx context.Context, doc manifest.Document, namespace string) error {
	o := doc.Object
	if o.Name() == "" {
		return nil
	}
	meant := object.Object{"metadata": o["metadata"]}
	var missing, miscased []string
	for _, field := range []string{"apiVersion", "kind"} {
		if meant[field] = o[field]; o.Str(field) != "" {
			continue
		}
		missing = append(missing, field)
		for key, value := range o {
			if key != field && strings.EqualFold(key, field) {
				meant[field], miscased = value, append(miscased, fmt.Sprintf("%q for %q", key, field))
			}
		}
	}
	if ref := meant.Ref(); meant.Kind() != "" && meant.APIVersion() != "" && !e.rendering() {
		ref.Namespace = cmp.Or(ref.Namespace, namespace, e.Client.Namespace())
		if live, _ := e.Client.Get(ctx, ref); object.ByPulumi(live) { // with no answer, it stays a warning
			return doc.Origin.Errorf("the document has %s, so %s would be deleted; mend it, or take the document out",
				strings.Join(miscased, " and "), live.Ref())
		}
	}
	e.Reporter("").Warn(fmt.Sprintf("%s: the document of %s has no %s, so it is left out, and any object that it made is deleted",
		doc.Origin, o.Name(), strings.Join(missing, " or ")))
	return nil
}
