package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/state"
)

// Step is what an operation did, or a preview would do, to one resource.
type Step struct {
	URN URN
	// Op is create, update, replace, delete, same, read, import or discard. For a refresh it is the outcome.
	Op string
	// DeleteFirst is set on a replacement that deletes the old object before it creates the new one.
	DeleteFirst bool
	// Paths are those of the provider's detailed diff, sorted.
	Paths []string
}

// URN is Pulumi's name of a resource.
type URN string

// Short returns "Kind::name".
func (u URN) Short() string {
	types, name := state.SplitURN(string(u))
	return types[strings.LastIndex(types, ":")+1:] + "::" + name
}

// Matches takes "name" or "Kind::name", in which * stands for any text. A provider's kind is its package.
func (u URN) Matches(pattern string) bool {
	if !strings.Contains(pattern, "::") {
		pattern = "*::" + pattern
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(u.Short())
}

// Implicit is true of the resources that no program declares: the stack and default providers.
func (u URN) Implicit() bool {
	return strings.Contains(string(u), "::pulumi:pulumi:Stack::") || defaultProvider.MatchString(string(u))
}

var defaultProvider = regexp.MustCompile(`::pulumi:providers:[\w-]+::default(_\d.*)?$`)

type stepEvent struct {
	Metadata struct {
		Op           string
		URN          URN
		DetailedDiff map[string]any
	}
}

// Steps waits for the operation and returns a step for each declared resource that it reached.
func (p *Process) Steps() ([]Step, error) {
	<-p.done
	log, err := os.Open(p.events)
	if err != nil {
		return nil, fmt.Errorf("reading the command's events: %w", err)
	}
	defer log.Close()
	steps := map[URN]*Step{}
	for decoder := json.NewDecoder(log); ; {
		var event struct {
			PreludeEvent                      *struct{}
			ResourcePreEvent, ResOutputsEvent *stepEvent
		}
		// A killed CLI leaves half a line.
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("reading the command's events: %w", err)
		}
		switch {
		case event.PreludeEvent != nil:
			clear(steps) // What came before was the operation's own preview.
		case event.ResourcePreEvent != nil:
			record(steps, event.ResourcePreEvent)
		case event.ResOutputsEvent != nil:
			if step := steps[event.ResOutputsEvent.Metadata.URN]; step != nil && step.Op == "refresh" {
				record(steps, event.ResOutputsEvent)
			}
		}
	}
	var all []Step
	for _, urn := range slices.Sorted(maps.Keys(steps)) {
		all = append(all, *steps[urn])
	}
	return all, nil
}

// record folds the engine's three steps of a replacement into one.
func record(steps map[URN]*Step, event *stepEvent) {
	m := event.Metadata
	if m.URN.Implicit() {
		return
	}
	step := steps[m.URN]
	if step == nil {
		step = &Step{URN: m.URN}
		steps[m.URN] = step
	}
	switch {
	case step.Op == "replace":
	case strings.Contains(m.Op, "replace"):
		step.Op, step.DeleteFirst = "replace", m.Op == "delete-replaced"
	default:
		step.Op = m.Op
	}
	if len(m.DetailedDiff) > 0 {
		step.Paths = slices.Sorted(maps.Keys(m.DetailedDiff))
	}
}

// CheckSteps holds steps against wishes such as "web=update". The first wish that matches a resource counts, a
// resource that none matches must be "same", and each wish must be used. Besides the values of Step.Op, a wish may
// say delete-first or create-first for a replacement, and list alternatives with "|".
func CheckSteps(steps []Step, wishes ...string) error {
	var faults []error
	unused := slices.Clone(wishes)
	for _, step := range steps {
		want := "same"
		for _, wish := range wishes {
			if at := strings.LastIndex(wish, "="); at >= 0 && step.URN.Matches(wish[:at]) {
				want = wish[at+1:]
				unused = slices.DeleteFunc(unused, func(w string) bool { return w == wish })
				break
			}
		}
		if ops := strings.Split(want, "|"); !slices.Contains(ops, step.Op) && !slices.Contains(ops, step.exactOp()) {
			faults = append(faults, fmt.Errorf("%s: %s %v, want %s", step.URN.Short(), step.exactOp(), step.Paths, want))
		}
	}
	for _, wish := range unused {
		faults = append(faults, fmt.Errorf("%s: no such resource among the %d steps", wish, len(steps)))
	}
	return errors.Join(faults...)
}

func (s Step) exactOp() string {
	switch {
	case s.Op != "replace":
		return s.Op
	case s.DeleteFirst:
		return "delete-first"
	default:
		return "create-first"
	}
}
