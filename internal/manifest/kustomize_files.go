package manifest

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// role is what a kustomization does with a file. Of a file's roles, the highest counts.
type role int

const (
	otherFile  role = iota // passed on as it is
	yamlFile               // decoded and checked
	objectFile             // the same, and objects come from it
	envFile                // decoded
	dataFile               // a generator copies its bytes, so they must not change
)

// kustomizeFiles is the disk as Kustomize sees it: with the encodings, limits and checks of every other manifest.
// It learns the role of each file from the kustomizations that pass through it, which are always read first.
type kustomizeFiles struct {
	filesys.FileSystem
	roles     map[string]role
	ownSchema bool
	blank     []string
	// fault is the first of our errors. Kustomize would bury it, or take the file for absent.
	fault error
}

func newKustomizeFiles() *kustomizeFiles {
	return &kustomizeFiles{FileSystem: filesys.MakeFsOnDisk(), roles: map[string]role{}}
}

func (f *kustomizeFiles) ReadFile(path string) ([]byte, error) {
	data, err := readFile(path)
	if errors.Is(err, errTooLarge) {
		err = Origin{File: path}.wrap(err)
	} else if err != nil {
		// Kustomize tries folders as files, and names that may not exist.
		if _, named := errors.AsType[*fs.PathError](err); !named {
			err = Origin{File: path}.wrap(err)
		}
		return nil, err
	} else {
		data, err = f.prepare(path, data)
	}
	if f.fault == nil {
		f.fault = err
	}
	return data, err
}

func (f *kustomizeFiles) prepare(path string, data []byte) ([]byte, error) {
	role := f.roles[realPath(path)]
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
	if role == dataFile || role == otherFile && !isKustomization {
		return data, nil
	}
	text, err := Text(path, data)
	if err != nil {
		return nil, err
	}
	text = unixLines(text)
	if role == envFile {
		return text, nil
	}
	if err := (&decoder{mode: Strict, lists: true}).read(path, text); err != nil {
		return nil, err
	}
	if role == objectFile && Blank(text) && !slices.Contains(f.blank, path) {
		f.blank = append(f.blank, path)
	}
	if isKustomization {
		return text, f.learn(path, text)
	}
	return text, nil
}

// sources are the keys of a kustomization that objects come from. Kustomize keeps only the last of a repeated key.
var sources = []string{
	"resources", "bases", "components", "generators", "configMapGenerator", "secretGenerator", "helmCharts",
}

func (f *kustomizeFiles) learn(path string, text []byte) error {
	isSource := func(key string) bool { return slices.Contains(sources, key) }
	if err := repeatedKey(chunk{text, Origin{path, 1}}, isSource, "join the two lists"); err != nil {
		return err
	}
	var k types.Kustomization
	if err := k.Unmarshal(text); err != nil {
		return Origin{File: path}.wrap(err)
	}
	k.FixKustomization()
	if err := checkInline(path, &k); err != nil {
		return err
	}
	f.ownSchema = f.ownSchema || len(k.OpenAPI) > 0
	for role, names := range filesOf(&k) {
		for _, name := range names {
			if !filepath.IsAbs(name) {
				name = filepath.Join(filepath.Dir(path), name)
			}
			name = realPath(name)
			f.roles[name] = max(f.roles[name], role)
		}
	}
	return nil
}

// checkInline holds the YAML that a kustomization has within its texts to the limits: Kustomize would expand its
// aliases without end. Any other fault is Kustomize's to find, since such a text may as well be a path.
func checkInline(path string, k *types.Kustomization) error {
	texts := slices.Concat(k.Generators, k.Transformers, k.Validators)
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // still in use
		texts = append(texts, patch.Patch)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // still in use
		texts = append(texts, string(patch))
	}
	d := decoder{mode: Lenient, lists: true}
	for _, text := range texts {
		if limit := limitOf(d.read(path, []byte(text))); limit != nil {
			return Origin{File: path}.Errorf("in an inline patch or plugin: %w", limit)
		}
	}
	return nil
}

// filesOf lists what a kustomization names. Folders, URLs and inline text among them do no harm: they are never read.
func filesOf(k *types.Kustomization) map[role][]string {
	yaml := slices.Concat(k.Crds, k.Configurations, k.Generators, k.Transformers, k.Validators)
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // still in use
		yaml = append(yaml, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // still in use
		yaml = append(yaml, string(patch))
	}
	for _, replacement := range k.Replacements {
		yaml = append(yaml, replacement.Path)
	}
	var generators []types.GeneratorArgs
	for _, generator := range k.ConfigMapGenerator {
		generators = append(generators, generator.GeneratorArgs)
	}
	for _, generator := range k.SecretGenerator {
		generators = append(generators, generator.GeneratorArgs)
	}
	files := map[role][]string{yamlFile: yaml, objectFile: k.Resources}
	for _, generator := range generators {
		files[envFile] = append(files[envFile], generator.EnvSources...)
		for _, source := range generator.FileSources { // "PATH" or "KEY=PATH"
			files[dataFile] = append(files[dataFile], source[strings.Index(source, "=")+1:])
		}
	}
	return files
}

// realPath gives one name to a file that Kustomize asks for with or without its links resolved.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
