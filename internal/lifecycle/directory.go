package lifecycle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/fairlead-dev/fairlead/internal/object"
	"github.com/fairlead-dev/fairlead/internal/plan"
	"github.com/fairlead-dev/fairlead/internal/run"
	"github.com/fairlead-dev/fairlead/internal/state"
)

// Directory keeps objects as files, for renderYamlToDirectory. A preview writes nothing. It needs no
// cluster, but Check asks one that is there for the scope of custom kinds and for fields that our types lack.
type Directory struct{ Setting }

// The two folders sort so that `kubectl apply -R` brings definitions before their instances.
const definitionsFolder, manifestsFolder = "0-crd", "1-manifest"

// Check completes a declared object.
func (d Directory) Check(ctx context.Context, c Call, old object.Object, declared state.Value, naming plan.Naming) (state.Value, error) {
	checked, err := d.complete(ctx, c, old, declared, naming)
	if err != nil {
		return checked, err
	}
	return checked, d.claim(c, checked.Object)
}

// claim refuses an object that would overwrite another's file. The parts of a file's name may have dashes of their
// own, and a Patch has the name of its object.
func (d Directory) claim(c Call, o object.Object) error {
	path, err := d.path(o)
	if err != nil || object.HasUnknown(o) {
		return err
	}
	text, err := asYAML(o)
	digest := fmt.Sprintf("%x", sha256.Sum256(text))
	file := d.Memory.Files.Edit(path, func(f *run.File) {
		if f.URN == "" || f.URN == c.URN {
			f.URN, f.Digest = c.URN, digest
		}
	})
	if file.Digest != digest {
		return fmt.Errorf("%s cannot be rendered: %s is also the file of %s, with other content. "+
			"Rename one, merge them, or give one a provider with another directory", o.Ref(), path, file.URN)
	}
	return err
}

// Diff goes by our own table of what Kubernetes cannot update, so that generated names change when they have to.
func (d Directory) Diff(ctx context.Context, c Call, prior Prior, desired state.Value) (Difference, error) {
	e := d.editOf(c, prior, desired.Object)
	if (e.Live.Namespace() == "" || e.New.Namespace() == "") && d.mayBeNamespaced(ctx, e.New) {
		e.Live, e.New = withNamespace(e.Live), withNamespace(e.New)
	}
	changes := e.Changes()
	p := e.Decide(slices.Concat(changes, NewSecrets(prior, desired, changes)))
	if p.Action == plan.Ask {
		p = e.Guess(p)
	}
	if p.Action == plan.Keep && d.Config.AlwaysRender {
		p.Action = plan.Update
	}
	return Difference{Plan: p, DeleteFirst: e.KeepsAddress(changes)}, nil
}

// withNamespace reads no namespace as "default", as a file's name does, and not as a kind that has none.
func withNamespace(o object.Object) object.Object {
	if o.Get("metadata", "namespace") == nil {
		o = o.Clone()
		o.Set("default", "metadata", "namespace")
	}
	return o
}

// Create writes an object's file.
func (d Directory) Create(_ context.Context, c Call, desired state.Value) (state.Checkpoint, error) {
	return d.write(c, d.newCheckpoint(desired))
}

// Read returns the state as it is: the files are output, which others move and delete.
func (d Directory) Read(_ context.Context, _ Call, prior Prior) (state.Checkpoint, error) {
	if prior.Inputs.Kind() == "" {
		return state.Checkpoint{}, fmt.Errorf("cannot read %s: a provider with renderYamlToDirectory has no cluster to read from", prior.ID)
	}
	return prior.Checkpoint, nil
}

// Update writes an object's file again. A new API version gives it another name.
func (d Directory) Update(_ context.Context, c Call, prior Prior, desired state.Value) (state.Checkpoint, error) {
	saved, err := d.write(c, d.nextCheckpoint(prior, desired))
	was, _ := d.path(prior.Live)
	if is, _ := d.path(desired.Object); err == nil && !c.Preview && was != is {
		err = d.remove(prior.Live)
	}
	return saved, err
}

// Delete removes an object's file, unless the program still has an object for it.
func (d Directory) Delete(_ context.Context, c Call, prior Prior) (state.Checkpoint, error) {
	path, _ := d.path(prior.Live)
	if file := d.Memory.Files.Get(path); file.Written || file.URN != "" && file.URN != c.URN {
		return state.Checkpoint{}, nil
	}
	return state.Checkpoint{}, d.remove(prior.Live)
}

func (d Directory) write(c Call, saved state.Checkpoint) (state.Checkpoint, error) {
	o := saved.Inputs
	if c.Preview {
		saved.Live = o
		return saved, nil
	}
	path, pathErr := d.path(o)
	text, err := asYAML(o)
	err = cmp.Or(pathErr, err)
	for _, folder := range []string{definitionsFolder, manifestsFolder} {
		err = cmp.Or(err, os.MkdirAll(filepath.Join(d.Config.RenderDirectory, folder), 0o700))
	}
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		return state.Checkpoint{}, fmt.Errorf("cannot render %s: %w. Check renderYamlToDirectory", o.Ref(), err)
	}
	if len(saved.Secrets) > 0 {
		c.Report.Warn(fmt.Sprintf("%s holds secret values in plain text", path))
	}
	d.Memory.Files.Edit(path, func(f *run.File) { f.Written = true })
	saved.Live = o
	return saved, nil
}

func (d Directory) remove(o object.Object) error {
	path, err := d.path(o)
	if err == nil {
		err = os.Remove(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot remove the file of %s: %w", o.Ref(), err)
	}
	return nil
}

func (d Directory) path(o object.Object) (string, error) {
	version := strings.NewReplacer("/", "_", ":", "_").Replace(o.APIVersion())
	name := fmt.Sprintf("%s-%s-%s-%s.yaml", version, strings.ToLower(o.Kind()), cmp.Or(o.Namespace(), "default"), o.Name())
	if strings.ContainsAny(name, `/\`) {
		return "", fmt.Errorf("%s cannot be rendered: a name or namespace may not contain a slash", o.Ref())
	}
	if runtime.GOOS == "windows" {
		name = strings.ReplaceAll(name, ":", "_") // as in system:reader, which would name a hidden stream of a file
	}
	folder := manifestsFolder
	if o.Is(object.CRD) {
		folder = definitionsFolder
	}
	return filepath.Join(d.Config.RenderDirectory, folder, name), nil
}

func asYAML(o object.Object) ([]byte, error) {
	text, err := object.JSON(o)
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(text)
}
