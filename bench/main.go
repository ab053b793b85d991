// Command bench times whole Pulumi commands on Fairlead, the stock provider and an echo provider in turn, and prints
// Markdown tables with a verdict on each target. docs/speed.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/fairlead-dev/fairlead/internal/rig"
)

const (
	ours  = "fairlead"
	stock = "stock"
	echo  = "echo"
)

type options struct {
	workloads            []workload
	providers, languages []string
	sizes                []int
	roundTrips           []time.Duration
	repeats, crds        int
	timeout              time.Duration
	traces               string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	chosen := flags.String("workloads", "mixed,no-services,delay,why", "all, or some of "+strings.Join(names, ",")+
		", or paths of manifests that end in .yaml")
	providers := flags.String("providers", "all", "all, or some of fairlead,stock,echo")
	languages := flags.String("languages", "yaml", "all, or some of yaml,typescript")
	sizes := flags.String("sizes", "100", "numbers of objects, for the workloads that are generated")
	roundTrips := flags.String("rtt", "0,30ms", "round trip times to the API server")
	flags.IntVar(&o.repeats, "repeats", 1, "runs of which to take the median")
	flags.IntVar(&o.crds, "crds", 200, "large CRDs in the cluster of the crds workload")
	flags.DurationVar(&o.timeout, "timeout", 20*time.Minute, "limit for one command")
	flags.StringVar(&o.traces, "trace", "", "folder that gets each command's requests with their times, its output and its state")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	var faults [5]error
	o.workloads, faults[0] = chooseWorkloads(*chosen, names)
	o.providers, faults[1] = choose(*providers, []string{ours, stock, echo})
	o.languages, faults[2] = choose(*languages, []string{"yaml", "typescript"})
	o.sizes, faults[3] = parseList(*sizes, strconv.Atoi)
	o.roundTrips, faults[4] = parseList(*roundTrips, time.ParseDuration)
	if err := errors.Join(faults[:]...); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.repeats < 1 || slices.Min(o.sizes) < len(rig.AllKinds) {
		return o, fmt.Errorf("it takes only flags, at least 1 repeat, and sizes of at least %d", len(rig.AllKinds))
	}
	slices.Sort(o.sizes)
	return o, nil
}

func chooseWorkloads(list string, names []string) ([]workload, error) {
	if list == "all" {
		return workloads, nil
	}
	return parseList(list, func(name string) (workload, error) {
		if strings.HasSuffix(name, ".yaml") {
			_, err := os.Stat(name)
			return ofManifest(name), err
		}
		i, err := indexOf(name, names)
		return workloads[i], err
	})
}

func choose(list string, known []string) ([]string, error) {
	if list == "all" {
		return known, nil
	}
	return parseList(list, func(name string) (string, error) {
		i, err := indexOf(name, known)
		return known[i], err
	})
}

func indexOf(name string, known []string) (int, error) {
	if i := slices.Index(known, name); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
}

func parseList[T any](list string, parse func(string) (T, error)) (values []T, err error) {
	for text := range strings.SplitSeq(list, ",") {
		value, err := parse(text)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// bench is one run of the instrument.
type bench struct {
	options
	rig       *rig.Rig
	contender map[string]contender
	report    *report
	progress  io.Writer
}

type contender struct {
	executable string
	plugin     rig.Plugin
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	b := &bench{options: o, contender: map[string]contender{}, report: &report{out: out}, progress: progress}
	if b.rig, err = rig.New(); err != nil {
		return err
	}
	defer b.rig.Close()
	for _, name := range o.providers {
		if b.contender[name], err = b.install(ctx, name); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "`bench %s` on %s/%s with %d cores. Times are in seconds, each the median of %d.\n",
		strings.Join(args, " "), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.repeats)
	for _, w := range o.workloads {
		if err := b.runWorkload(ctx, w); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return b.report.summarize()
}

func (b *bench) install(ctx context.Context, name string) (c contender, err error) {
	fmt.Fprintln(b.progress, "bench: preparing", name)
	switch name {
	case stock:
		c.executable, err = rig.Stock()
	case echo:
		c.executable, err = rig.Build(ctx, "./bench/echo")
	default:
		c.executable, err = rig.Build(ctx, "./cmd/"+rig.PluginName)
	}
	if err == nil {
		c.plugin, err = b.rig.Install(c.executable)
	}
	return c, err
}
