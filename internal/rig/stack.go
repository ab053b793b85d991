package rig

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/sandbox"
)

//go:embed automation.js
var automationScript []byte

// Stack is a program's folder and the whole environment of the commands that run in it. Both may be changed between
// commands; a later entry of Env wins.
type Stack struct {
	Dir string
	Env []string
}

// NewStack keeps a Pulumi home and a file backend in dir/.rig, and takes nothing but PATH from our own environment.
func (r *Rig) NewStack(dir string, plugin Plugin, kubeconfig string) (*Stack, error) {
	private := filepath.Join(dir, ".rig")
	for _, name := range []string{"home", "pulumi", "tmp", "backend/.pulumi"} {
		if err := os.MkdirAll(filepath.Join(private, name), 0o700); err != nil {
			return nil, err
		}
	}
	s := &Stack{Dir: dir, Env: []string{
		"PATH=" + filepath.Join(sandbox.ToolFolder(), "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + filepath.Join(private, "home"),
		"TMPDIR=" + filepath.Join(private, "tmp"),
		"KUBECONFIG=" + kubeconfig,
		"NODE_PATH=" + filepath.Join(sandbox.ToolFolder(), "node", "node_modules"),
		"PULUMI_HOME=" + filepath.Join(private, "pulumi"),
		"PULUMI_BACKEND_URL=file://" + filepath.Join(private, "backend"),
		"PULUMI_STACK=dev",
		"PULUMI_CONFIG_PASSPHRASE=passphrase",
		"PULUMI_SKIP_UPDATE_CHECK=true",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		"PULUMI_DISABLE_REGISTRY_RESOLVE=true",
		"PULUMI_DEBUG_COMMANDS=true", // for --event-log
		"PULUMI_PARALLEL=8",          // what two cores get, on any machine
		"GORACE=halt_on_error=1",     // the engine would hide the report of a plugin that goes on
		"VAULT_SERVER_URL=" + r.keys.URL,
		"VAULT_SERVER_TOKEN=rig",
	}}
	meta := filepath.Join(private, "backend", ".pulumi", "meta.yaml")
	return s, errors.Join(os.WriteFile(meta, []byte("version: 1\n"), 0o600), s.Use(plugin))
}

// Getenv reads the stack's environment.
func (s *Stack) Getenv(name string) string {
	for _, entry := range slices.Backward(s.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Use switches to another provider. The zero Plugin leaves the stack with an empty plugin cache of its own.
func (s *Stack) Use(plugin Plugin) error {
	for _, name := range []string{"plugins", "schemas"} {
		link := filepath.Join(s.Getenv("PULUMI_HOME"), name)
		if err := os.RemoveAll(link); err != nil {
			return err
		}
		if plugin.home == "" {
			continue
		}
		if err := os.Symlink(filepath.Join(plugin.home, name), link); err != nil {
			return err
		}
	}
	return nil
}

// AsUser takes from a new stack what makes its commands cost other than a user's: it gets a passphrase and the
// machine's own number of workers, and keeps no event log, so that its operations have no steps.
func (s *Stack) AsUser() {
	s.Env = slices.DeleteFunc(s.Env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "VAULT_SERVER_URL" || name == "PULUMI_DEBUG_COMMANDS" || name == "PULUMI_PARALLEL"
	})
}

// TypeScript reports whether the program is an index.ts.
func (s *Stack) TypeScript() bool {
	_, err := os.Stat(filepath.Join(s.Dir, "index.ts"))
	return err == nil
}

// Run does one of preview, up, refresh and destroy in the way that the program's language needs.
func (s *Stack) Run(ctx context.Context, operation string) (*Process, error) {
	p, err := s.Begin(ctx, operation)
	if err != nil {
		return nil, err
	}
	if err := p.Wait(); err != nil {
		return p, fmt.Errorf("pulumi %s: %w\n%s", operation, err, p.Output())
	}
	return p, nil
}

// Begin is Run without the wait.
func (s *Stack) Begin(ctx context.Context, operation string) (*Process, error) {
	if s.TypeScript() {
		return s.Automation(ctx, operation)
	}
	return s.Pulumi(ctx, operation)
}

// Pulumi starts the CLI. Operations ask nothing and skip their preview, unless given --skip-preview=false.
func (s *Stack) Pulumi(ctx context.Context, args ...string) (*Process, error) {
	events, err := s.prepare()
	if err != nil {
		return nil, err
	}
	switch append(args, "")[0] {
	case "up", "refresh", "destroy", "import":
		args = slices.Insert(slices.Clone(args), 1, "--yes", "--skip-preview")
	case "preview":
	default:
		events = ""
	}
	if events != "" {
		args = slices.Insert(slices.Clone(args), 1, "--event-log="+events)
	}
	return s.start(ctx, events, "pulumi", args)
}

// Automation starts an operation on index.ts as an inline program. A second argument is its options, as JSON.
func (s *Stack) Automation(ctx context.Context, args ...string) (*Process, error) {
	if _, err := Tool("node/installed.json", "node"); err != nil {
		return nil, err
	}
	events, err := s.prepare()
	if err != nil {
		return nil, err
	}
	script := filepath.Join(s.Getenv("TMPDIR"), "automation.js")
	if err := os.WriteFile(script, automationScript, 0o600); err != nil {
		return nil, err
	}
	return s.start(ctx, events, "node", append([]string{script, s.project(), events}, args...))
}

// Start runs any other program in the stack's folder and environment.
func (s *Stack) Start(ctx context.Context, program string, args ...string) (*Process, error) {
	return s.start(ctx, "", program, args)
}

// prepare does the work of `pulumi stack init` without its cost, and returns a new file for the event log, if one is kept.
func (s *Stack) prepare() (string, error) {
	err := ensureKey(filepath.Join(s.Dir, "Pulumi.yaml"), "name", "name: test\nruntime: yaml\n")
	if err != nil {
		return "", err
	}
	if s.Getenv("VAULT_SERVER_URL") != "" {
		settings := filepath.Join(s.Dir, "Pulumi."+s.Getenv("PULUMI_STACK")+".yaml")
		if err := ensureKey(settings, "secretsprovider|encryptionsalt", "secretsprovider: hashivault://rig\n"); err != nil {
			return "", err
		}
	}
	if _, err := os.Stat(s.StateFile()); err != nil {
		empty := fmt.Appendf(nil, `{"version":3,"checkpoint":{"stack":"organization/%s/%s"}}`, s.project(), s.Getenv("PULUMI_STACK"))
		if err := errors.Join(os.MkdirAll(filepath.Dir(s.StateFile()), 0o700), os.WriteFile(s.StateFile(), empty, 0o600)); err != nil {
			return "", err
		}
	}
	if s.Getenv("PULUMI_DEBUG_COMMANDS") == "" {
		return "", nil
	}
	log, err := os.CreateTemp(s.Getenv("TMPDIR"), "events-")
	if err != nil {
		return "", err
	}
	return log.Name(), log.Close()
}

// ensureKey puts lines at the top of a YAML file, unless it has a top-level key that matches.
func ensureKey(path, key, lines string) error {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if regexp.MustCompile(`(?m)^(` + key + `):`).Match(content) {
		return nil
	}
	return os.WriteFile(path, append([]byte(lines), content...), 0o600)
}

var projectName = regexp.MustCompile(`(?m)^name: *["']?([\w.-]+)`)

func (s *Stack) project() string {
	content, _ := os.ReadFile(filepath.Join(s.Dir, "Pulumi.yaml")) // With no file, prepare is about to write one.
	var name string
	if match := projectName.FindSubmatch(content); match != nil {
		name = string(match[1])
	}
	return cmp.Or(name, "test")
}

// StateFile returns the path of the stack's checkpoint.
func (s *Stack) StateFile() string {
	backend := strings.TrimPrefix(s.Getenv("PULUMI_BACKEND_URL"), "file://")
	return filepath.Join(backend, ".pulumi", "stacks", s.project(), s.Getenv("PULUMI_STACK")+".json")
}

// Resources returns the checkpoint's resources as stored, so with their secrets encrypted.
func (s *Stack) Resources() ([]map[string]any, error) {
	content, err := os.ReadFile(s.StateFile())
	if err != nil {
		return nil, err
	}
	var file struct {
		Checkpoint struct {
			Latest struct{ Resources []map[string]any }
		}
	}
	err = json.Unmarshal(content, &file)
	return file.Checkpoint.Latest.Resources, err
}
