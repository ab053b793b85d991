package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fairlead-dev/fairlead/internal/rig"
	"github.com/fairlead-dev/fairlead/internal/rig/proxy"
	"github.com/fairlead-dev/fairlead/internal/sandbox"
)

// A setting is what one table is about.
type setting struct {
	workload  workload
	size      int
	language  string
	roundTrip time.Duration
}

func (s setting) String() string {
	text := s.workload.name
	if s.workload.sized {
		text += fmt.Sprintf(", %d objects", s.size)
	}
	if s.workload.program != nil {
		text += ", " + s.language
	}
	return fmt.Sprintf("%s, %d ms", text, s.roundTrip.Milliseconds())
}

// A trial is one provider's turn at a setting, with a new stack in a new namespace.
type trial struct {
	setting
	provider, executable string
	timeout              time.Duration
	traces               string

	cluster   *sandbox.Cluster
	namespace string
	front     *proxy.Proxy
	stack     *rig.Stack

	outcome
}

func (b *bench) settings(w workload) (all []setting) {
	sizes, languages := b.sizes, b.languages
	if !w.sized {
		sizes = []int{0}
	}
	if w.program == nil {
		languages = []string{"yaml"}
	}
	for _, language := range languages {
		for _, roundTrip := range b.roundTrips {
			for _, size := range sizes {
				all = append(all, setting{w, size, language, roundTrip})
			}
		}
	}
	return all
}

func (b *bench) runWorkload(ctx context.Context, w workload) error {
	if _, err := os.Stat(w.manifest); w.manifest != "" && err != nil {
		fmt.Fprintf(b.report.out, "\n%s is left out: %v.\n", w.name, err)
		return nil
	}
	cluster, err := sandbox.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = cluster.Stop() }()
	if w.prepare != nil {
		if err := w.prepare(ctx, cluster, b.options); err != nil {
			return err
		}
	}
	providers := slices.DeleteFunc(slices.Clone(b.providers), func(name string) bool { return name == echo && w.print != nil })
	for _, s := range b.settings(w) {
		all := results{}
		for repeat := range b.repeats {
			for i := range providers {
				// Each repeat begins with another provider, so that none always gets the emptier cluster.
				provider := providers[(i+repeat)%len(providers)]
				fmt.Fprintf(b.progress, "bench: %s: %s, run %d of %d\n", s, provider, repeat+1, b.repeats)
				result, err := b.try(ctx, cluster, s, provider)
				if err := errors.Join(err, ctx.Err(), cluster.Err()); err != nil {
					return err
				}
				if result.failure != nil {
					fmt.Fprintln(b.progress, "bench:", result.failure)
				}
				all[provider] = append(all[provider], result)
			}
		}
		b.report.print(s, all)
	}
	return nil
}

// try returns an error only for a fault of the instrument. A provider's failure is part of the outcome.
func (b *bench) try(ctx context.Context, cluster *sandbox.Cluster, s setting, provider string) (outcome, error) {
	c := b.contender[provider]
	t := &trial{setting: s, provider: provider, executable: c.executable, timeout: b.timeout, traces: b.traces, cluster: cluster}
	t.namespace = "bench-" + rand.String(5)
	dir, err := os.MkdirTemp("", "fairlead-bench-")
	if err != nil {
		return outcome{}, err
	}
	defer os.RemoveAll(dir)
	if t.front, err = proxy.Start(cluster); err != nil {
		return outcome{}, err
	}
	defer t.front.Close()
	access, kubeconfig := cluster.Access(), filepath.Join(dir, "kubeconfig")
	access.Server, access.Namespace = t.front.URL(), t.namespace
	t.stack, err = b.rig.NewStack(dir, c.plugin, kubeconfig)
	if err := errors.Join(err, access.Write(kubeconfig), rig.CreateNamespace(ctx, cluster, t.namespace)); err != nil {
		return outcome{}, err
	}
	t.stack.AsUser()
	if err := t.warmUp(ctx); err != nil {
		return outcome{}, err
	}
	t.front.SetRoundTrip(s.roundTrip)
	if s.workload.measure != nil {
		t.failure = s.workload.measure(ctx, t)
	} else {
		t.failure = life(ctx, t)
	}
	return t.outcome, t.cleanUp(ctx)
}

// warmUp fills the schema cache and the file cache, as any earlier command of a user's would have.
func (t *trial) warmUp(ctx context.Context) error {
	if err := t.writeProgram(rig.Resources(rig.Objects(1, rig.AllKinds, ""))); err != nil {
		return err
	}
	_, err := t.stack.Run(ctx, "preview")
	return err
}

// cleanUp keeps one trial's leftovers from taking the next one's names or CPU time.
func (t *trial) cleanUp(ctx context.Context) error {
	if t.failure == nil && t.workload.measure == nil {
		return nil // its destroy has left only events
	}
	t.front.SetRoundTrip(0)
	if t.failure != nil {
		// Both may fail again; the next trial would then say what is in its way.
		if unlock, err := t.stack.Pulumi(ctx, "cancel", "--yes"); err == nil {
			_ = unlock.Wait()
		}
		_, _ = t.stack.Run(ctx, "destroy")
	}
	namespaces := t.cluster.Client().CoreV1().Namespaces()
	if err := namespaces.Delete(ctx, t.namespace, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return rig.Eventually(ctx, func() error {
		if _, err := namespaces.Get(ctx, t.namespace, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return cmp.Or(err, errors.New("the namespace is still being emptied"))
		}
		return nil
	})
}

var plansChange = regexp.MustCompile(`\d+ to (create|update|replace|delete)`)

func life(ctx context.Context, t *trial) error {
	for _, step := range []struct {
		name, operation string
		revision        int // to be written first
		changes         bool
	}{
		{"preview, new", "preview", 1, true},
		{"up, new", "up", 0, false},
		{"preview, unchanged", "preview", 0, false},
		{"preview, new images", "preview", 2, true},
		{"up, new images", "up", 0, false},
		{"refresh", "refresh", 0, false},
		{"destroy", "destroy", 0, false},
	} {
		if step.revision > 0 {
			resources, err := t.workload.program(t, step.revision)
			if err := errors.Join(err, t.writeProgram(resources)); err != nil {
				return err
			}
		}
		output, err := t.time(ctx, step.name, func(ctx context.Context) (*rig.Process, error) { return t.stack.Begin(ctx, step.operation) })
		if err != nil {
			return err
		}
		// A provider that is quick because it overlooks a change has not done the job.
		if step.operation == "preview" && plansChange.MatchString(output) != step.changes {
			return fmt.Errorf("%s: the plan is wrong\n%s", step.name, output)
		}
	}
	return nil
}

// time runs a command and adds what it cost to the outcome.
func (t *trial) time(ctx context.Context, name string, start func(context.Context) (*rig.Process, error)) (output string, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	t.front.Reset()
	meter := newMeter(t.executable)
	began := time.Now()
	p, err := start(ctx)
	if err != nil {
		return "", err
	}
	memory, used := meter.until(p.Done())
	t.memory = max(t.memory, memory)
	if err := p.Wait(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, p.Output())
	}
	t.commands = append(t.commands, command{name, p.Took().Seconds(), len(t.front.Requests()), used})
	if state, err := os.Stat(t.stack.StateFile()); err == nil {
		t.stateSize = max(t.stateSize, state.Size())
	}
	return p.Output(), t.trace(name, began, p)
}

func (t *trial) writeProgram(resources []rig.Resource) error {
	if t.language == "typescript" {
		return t.stack.WriteTypeScript(resources)
	}
	return t.stack.WriteYAML(resources)
}

func (t *trial) write(name string, content []byte) error {
	path := filepath.Join(t.stack.Dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
}
