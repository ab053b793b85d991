package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestVerdicts(t *testing.T) {
	trial := func(preview, up float64, requests int, state int64) outcome {
		return outcome{commands: []command{{name: "preview", seconds: preview}, {"up", up, requests, processorTime{0.1, 0.2, up}}}, stateSize: state, memory: 50e6}
	}
	var out strings.Builder
	r := &report{out: &out}
	r.print(setting{workloads[0], 100, "yaml", 30 * time.Millisecond}, results{
		ours:  {trial(2.5, 2, 100, 8000), trial(9, 9, 100, 8000), trial(1, 1, 100, 8000)},
		stock: {trial(3, 21, 400, 10000), {failure: errors.New("up: exit status 1\nmore")}},
		echo:  {trial(1, 1, 0, 5000)},
	})
	r.print(setting{workloads[0], 200, "yaml", 30 * time.Millisecond}, results{ours: {trial(1, 1, 440, 8000)}})
	r.print(setting{workloads[1], 4, "yaml", 0}, results{ours: {trial(2, 1, 0, 0)}, stock: {trial(1, 2, 0, 0)}, echo: {trial(1.5, 1, 0, 0)}})
	if err := r.summarize(); err != nil {
		t.Errorf("a failure of stock is an error: %v", err)
	}
	for _, want := range []string{
		"| preview | 2.50 | 3.00 | 1.00 | 1.2 | 75% | **missed** | 0 | 0 |",
		"| up | 2.00 | 21.00 | 1.00 | 10.5 | 5% | met | 100 | 400 |",
		"| up | 0.10 | 0.20 | 2.00 | 0.10 | 0.20 | 21.00 | 1.00 |",
		"| whole life, s | 4.5 | 24.0 | 2.0 | 19% | at most 25% | met |",
		"| state, KB | 8.0 | 10.0 | 5.0 | 80% | at most 70% | **missed** |",
		"A run of stock failed and is left out (up: exit status 1).",
		"| up | 1.00 |  |  |  |  |  | 440 |  |",
		"| preview | 2.00 | 1.00 | 1.50 | 0.5 |  | **missed** | 0 | 0 |",
		"8 met, 4 missed",
		"--:|\n| no-services, 4 objects, yaml, 0 ms: time of preview |  |\n| mixed, 200 objects, yaml, 30 ms: requests for each object | 2.00 |",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("missing %q in\n%s", want, &out)
		}
	}
}

func TestSmallestRun(t *testing.T) {
	var out strings.Builder
	traces := t.TempDir()
	args := append(strings.Fields("-workloads kustomize -sizes 4 -rtt 1ms -providers fairlead,echo -trace"), traces)
	err := run(t.Context(), args, &out, &out)
	if err != nil || !strings.Contains(out.String(), "| destroy | ") || strings.Contains(out.String(), "failed") {
		t.Errorf("%v\n%s", err, &out)
	}
	trace, err := os.ReadFile(filepath.Join(traces, "kustomize, 4 objects, yaml, 1 ms", ours, "destroy.txt"))
	if strings.Count(string(trace), " delete /api") != 4 {
		t.Errorf("%v\n%s", err, trace)
	}
}

func TestBadOptions(t *testing.T) {
	for args, want := range map[string]string{"-workloads mixd": `"mixd" is not one of mixed`, "-workloads absent.yaml": "absent.yaml: no such file", "-rtt 30": "missing unit", "-sizes 0": "at least 4"} {
		if err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
