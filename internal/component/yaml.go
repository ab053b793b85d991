package component

import (
	"context"
	"errors"
	"fmt"

	"github.com/fairlead-dev/fairlead/internal/manifest"
	"github.com/fairlead-dev/fairlead/internal/object"
)

func configFile(ctx context.Context, c *construction) error {
	file := c.inputs.Object.Str("file")
	if file == "" {
		return errors.New("file is required: the path or URL of a manifest")
	}
	var from source
	if err := from.addFiles(ctx, file); err != nil {
		return err
	}
	return c.deploy(ctx, from)
}

func directory(ctx context.Context, c *construction) error {
	path := c.inputs.Object.Str("directory")
	if path == "" {
		return errors.New("directory is required: the path or Git URL of a kustomization")
	}
	built, err := manifest.Kustomize(ctx, path, manifest.KustomizeOptions{Unrestricted: true, Plugins: true, Helm: true})
	if err != nil {
		return err
	}
	docs, err := manifest.Unpack(built.Objects, manifest.Strict)
	if err != nil {
		return err
	}
	return c.deploy(ctx, source{docs: docs, blank: built.Blank, namespace: c.inputs.Object.Str("namespace")})
}

func configGroup(ctx context.Context, c *construction) error {
	var from source
	files, err := manifest.Glob(c.inputs.Object.Strings("files"))
	if err != nil {
		return err
	}
	if err := from.addFiles(ctx, files...); err != nil {
		return err
	}
	docs, err := manifest.Parse("yaml", []byte(c.inputs.Object.Str("yaml")), manifest.Strict)
	if err != nil {
		return err
	}
	// Pulumi makes a whole text secret when a secret goes into it, and does not say where it went.
	from.add(docs, secretsAt(c.inputs, object.PathOf("yaml")))

	secretsIn := secretsOfEach(secretsAt(c.inputs, object.PathOf("objs")))
	for i, value := range c.inputs.Object.List("objs") {
		if err := from.addObject(i, value, secretsIn(object.Step{Index: i})); err != nil {
			return err
		}
	}
	return c.deploy(ctx, from)
}

func (s *source) add(docs []manifest.Document, secrets object.Paths) {
	for _, doc := range docs {
		s.docs, s.secrets = append(s.docs, doc), append(s.secrets, sparingIdentity(doc.Object, secrets))
	}
}

func (s *source) addFiles(ctx context.Context, names ...string) error {
	files, err := manifest.Load(ctx, names...)
	for _, file := range files {
		s.add(file.Objects, nil)
		if file.Blank {
			s.blank = append(s.blank, file.Name)
		}
	}
	return err
}

func (s *source) addObject(i int, value any, secrets object.Paths) error {
	origin := manifest.Origin{File: fmt.Sprintf("objs[%d]", i)}
	o, ok := value.(map[string]any)
	if !ok && value != nil {
		return origin.Errorf("not an object")
	}
	if len(o) == 0 {
		return nil
	}
	docs, err := manifest.Unpack([]manifest.Document{{Object: o, Origin: origin}}, manifest.Strict)
	if _, isList := o["items"].([]any); isList && len(secrets) > 0 {
		secrets = allOf
	}
	s.add(docs, secrets)
	return err
}

// identified reports whether the unknowns in a ConfigGroup's objs leave it plain which children there are.
func identified(objs any) bool {
	list, ok := objs.([]any)
	if !ok {
		return !object.IsUnknown(objs)
	}
	for _, value := range list {
		m, _ := value.(map[string]any)
		o := object.Object(m)
		if object.IsUnknown(value) || !identified(o["items"]) {
			return false
		}
		for _, part := range []any{o["apiVersion"], o["kind"], o["metadata"], o.Get("metadata", "name"), o.Get("metadata", "namespace")} {
			if object.IsUnknown(part) {
				return false
			}
		}
	}
	return true
}
