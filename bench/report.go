package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The targets, as the most that Fairlead may take of what stock takes.
const (
	addedTimeShare = 0.5
	requestShare   = 0.5
	stateShare     = 0.7
	crdMemoryShare = 0.5
)

const (
	// longestDelay is the time from an object being ready to our saying so.
	longestDelay = 200 * time.Millisecond
	// linearSlack is how much the requests for each object may grow from one size to the next.
	linearSlack = 1.1
)

// lifeSpeedup is how many times faster the mixed workload's whole life must be at 30 ms, by size.
var lifeSpeedup = map[int]float64{100: 4, 1000: 3}

// report prints each setting's results as they come, and keeps the verdicts for the end.
type report struct {
	out    io.Writer
	met    int
	missed []miss
	failed bool

	// previous is the last table's setting, and perObject its requests for each object.
	previous  setting
	perObject float64
}

type miss struct {
	what string
	// excess is the measure divided by its limit.
	excess float64
}

// judge records whether a value is within its limit, and returns the word for that.
func (r *report) judge(s setting, what string, value, limit float64) string {
	switch {
	case math.IsNaN(value) || math.IsNaN(limit):
		return ""
	case value <= limit:
		r.met++
		return "met"
	}
	r.missed = append(r.missed, miss{s.String() + ": " + what, value / max(limit, 0)})
	return "**missed**"
}

func (r *report) print(s setting, all results) {
	fmt.Fprintf(r.out, "\n### %s\n", s)
	if s.workload.print != nil {
		s.workload.print(r, s, all)
	} else {
		r.printCommands(s, all)
		r.printProcessorTime(all)
		r.printTargets(s, all)
	}
	for _, provider := range slices.Sorted(maps.Keys(all)) {
		for _, o := range all[provider] {
			if o.failure != nil {
				first, _, _ := strings.Cut(o.failure.Error(), "\n")
				fmt.Fprintf(r.out, "\nA run of %s failed and is left out (%s).\n", provider, first)
				r.failed = r.failed || provider == ours
			}
		}
	}
}

func (r *report) printCommands(s setting, all results) {
	compared := "Added time"
	if len(all[echo]) == 0 {
		compared = "Whole time"
	}
	r.header("Command", "Fairlead", "Stock", "Echo", "Times faster", compared+", share of stock's", "At most half", "Requests", "Stock's requests")
	for _, name := range append(all.commandNames(), wholeLife) {
		mine, theirs := all.added(ours, name), all.added(stock, name)
		share, verdict := "", ""
		if theirs > 0 { // noise can hide what stock adds, and a share of that says nothing
			share = percent(mine / theirs)
		}
		if name != wholeLife {
			verdict = r.judge(s, "time of "+name, mine, addedTimeShare*theirs)
		}
		r.row(name, number(all.seconds(ours, name), 2), number(all.seconds(stock, name), 2), number(all.seconds(echo, name), 2),
			number(all.seconds(stock, name)/all.seconds(ours, name), 1), share, verdict,
			number(all.requests(ours, name), 0), number(all.requests(stock, name), 0))
	}
}

func (r *report) printProcessorTime(all results) {
	r.header("CPU time", "Fairlead", "Its cluster", "Its engine", "Stock", "Its cluster", "Its engine", "Echo's engine")
	for _, name := range append(all.commandNames(), wholeLife) {
		cells := []string{name}
		add := func(provider string, part func(command) float64) {
			cells = append(cells, number(all.ofCommand(provider, name, part), 2))
		}
		for _, provider := range []string{ours, stock, echo} {
			if provider != echo {
				add(provider, func(c command) float64 { return c.used.plugin })
				add(provider, func(c command) float64 { return c.used.cluster })
			}
			add(provider, func(c command) float64 { return c.used.rest })
		}
		r.row(cells...)
	}
}

func (r *report) printTargets(s setting, all results) {
	r.header("Measure", "Fairlead", "Stock", "Echo", "Share", "Target", "Verdict")
	compare := func(what string, measure func(provider string) float64, share float64) {
		mine, theirs := measure(ours), measure(stock)
		r.row(what, number(mine, 1), number(theirs, 1), number(measure(echo), 1), percent(mine/theirs),
			"at most "+percent(share), r.judge(s, what, mine, share*theirs))
	}
	if speedup, ok := lifeSpeedup[s.size]; ok && s.workload.name == "mixed" && s.roundTrip == 30*time.Millisecond {
		compare("whole life, s", func(provider string) float64 { return all.seconds(provider, wholeLife) }, 1/speedup)
	}
	compare("requests", func(provider string) float64 { return all.requests(provider, wholeLife) }, requestShare)
	compare("state, KB", all.stateKB, stateShare)
	memoryShare := 1.0
	if s.workload.name == "crds" {
		memoryShare = crdMemoryShare
	}
	compare("plugin's peak memory, MB", all.memoryMB, memoryShare)

	perObject := all.requests(ours, wholeLife) / float64(s.size)
	// Sizes are the innermost loop and ascend, so a smaller one of the same workload differs in nothing else.
	if r.previous.workload.name == s.workload.name && r.previous.size < s.size {
		const what = "requests for each object"
		r.row(what, number(perObject, 2), "", "", "", fmt.Sprintf("about %s, as with %d", number(r.perObject, 2), r.previous.size),
			r.judge(s, what, perObject, linearSlack*r.perObject))
	}
	r.previous, r.perObject = s, perObject
}

func (r *report) printDelay(s setting, all results) {
	r.header("From ready to reported, ms", "Median", "Longest", "At most "+longestDelay.String())
	for _, provider := range slices.Sorted(maps.Keys(all)) {
		var delays []float64
		for _, o := range all[provider] {
			delays = append(delays, o.delays...)
		}
		if len(delays) == 0 {
			continue
		}
		verdict := ""
		if provider == ours {
			verdict = r.judge(s, "longest delay", slices.Max(delays), longestDelay.Seconds())
		}
		r.row(provider, number(1000*median(delays), 0), number(1000*slices.Max(delays), 0), verdict)
	}
}

func (r *report) printWhy(_ setting, all results) {
	r.header("On a ready Deployment", "`fairlead why`", "Requests", "`kubectl rollout status`", "Requests")
	for _, name := range all.commandNames() {
		r.row(name, number(all.seconds(ours, name), 2), number(all.requests(ours, name), 0),
			number(all.seconds(stock, name), 2), number(all.requests(stock, name), 0))
	}
}

// summarize returns an error if a command of ours failed. A missed target is a finding, and no error.
func (r *report) summarize() error {
	fmt.Fprintf(r.out, "\n### Targets: %d met, %d missed\n", r.met, len(r.missed))
	if len(r.missed) > 0 {
		slices.SortStableFunc(r.missed, func(a, b miss) int { return cmp.Compare(b.excess, a.excess) })
		r.header("Missed, worst first", "Times the limit")
		for _, m := range r.missed {
			r.row(m.what, number(m.excess, 2))
		}
	}
	if r.failed {
		return errors.New("a run of Fairlead failed")
	}
	return nil
}

func (r *report) header(titles ...string) {
	fmt.Fprintln(r.out)
	r.row(titles...)
	fmt.Fprintf(r.out, "|---|%s\n", strings.Repeat("--:|", len(titles)-1))
}

func (r *report) row(cells ...string) { fmt.Fprintf(r.out, "| %s |\n", strings.Join(cells, " | ")) }

func number(value float64, decimals int) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return ""
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func percent(share float64) string {
	if text := number(100*share, 0); text != "" {
		return text + "%"
	}
	return ""
}
