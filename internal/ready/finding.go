package ready

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fairlead-dev/fairlead/internal/object"
)

// Level says how much a finding has to do with the wait.
type Level int

const (
	Fine    Level = iota // It holds nothing up.
	Pending              // It is on its way, as far as can be told.
	Trouble              // Something is wrong.
)

// Finding is one fact in an explanation, with the facts behind it.
type Finding struct {
	Ref   object.Ref // The object that it is about; unset if that is the object of the finding above.
	Text  string
	Level Level
	Below []Finding
	Crash *Crash
	// brief, if set, is Text without the message that it quotes.
	brief string
}

// Crash points at the output of a container that ended badly.
type Crash struct {
	Pod       object.Object
	Container string
	Previous  bool   // The run that ended is not the container's current one.
	Message   string // The termination message, which may hold anything that the container knew.
	// Output is the end of what the container wrote, for whoever can read logs to fill in.
	Output []string
}

func pending(text string) Finding { return Finding{Text: text, Level: Pending} }
func trouble(text string) Finding { return Finding{Text: text, Level: Trouble} }

// Explain returns what is known of an object's state beyond its verdict.
func Explain(o object.Object, around Surroundings) []Finding {
	if doomed(o) {
		return ExplainDeletion(o, around)
	}
	var findings []Finding
	if r, ok := rules[o.GroupKind()]; !ok {
		findings = explainByConvention(o, around)
	} else if r.explain != nil {
		findings = r.explain(o, around)
	}
	return append(findings, warnings(o, around)...)
}

// Beyond leaves out the findings that only say again what a verdict says.
func Beyond(v Verdict, findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		return f.Ref.Name == "" && v.Summary != "" && strings.HasSuffix(f.Text, v.Summary)
	})
}

// Headline puts a summary and the worst of the findings on one line.
func Headline(summary string, findings []Finding) string {
	return joinNonEmpty(": ", strings.Join(strings.Fields(summary), " "), worstLine(findings))
}

// worstLine gives what holds up one object, and then what holds up the first of the worst objects below it.
func worstLine(findings []Finding) string {
	var parts []string
	level := max(Finding{Below: findings}.worst(), Pending)
	for _, f := range findings {
		if f.Ref.Name == "" && f.Level > Fine {
			parts = append(parts, f.Text)
		}
	}
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Ref.Name != "" && f.worst() == level }); i >= 0 {
		parts = append(parts, findings[i].line())
	}
	return strings.ReplaceAll(strings.Join(parts, "; "), "\n", " ")
}

// line passes over an object, such as a ReplicaSet, that is only the way to others.
func (f Finding) line() string {
	below := worstLine(f.Below)
	if below != "" && !slices.ContainsFunc(f.Below, func(b Finding) bool { return b.Ref.Name == "" && b.Level > Fine }) {
		return below
	}
	return f.label() + ": " + cmp.Or(below, f.Text)
}

// Tree prints findings as a tree, a line for each, leaving out those under the given level.
func Tree(findings []Finding, least Level) string {
	var b strings.Builder
	writeTree(&b, "", findings, least)
	return b.String()
}

func writeTree(b *strings.Builder, indent string, findings []Finding, least Level) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.worst() < least })
	for i, f := range findings {
		branch, stem := "├─ ", "│  "
		if i == len(findings)-1 {
			branch, stem = "└─ ", "   "
		}
		fmt.Fprintf(b, "%s%s%s\n", indent, branch, joinNonEmpty(": ", f.label(), f.Text))
		if f.Crash != nil {
			for _, line := range f.Crash.Output {
				fmt.Fprintf(b, "%s%s> %s\n", indent, stem, line)
			}
		}
		writeTree(b, indent+stem, f.Below, least)
	}
}

// Troubled reports whether any of the findings says that something is wrong.
func Troubled(findings []Finding) bool { return Finding{Below: findings}.worst() == Trouble }

// TroubleBelow reports whether the findings name another object, such as a pod, with which something is wrong.
func TroubleBelow(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Ref.Name != "" && f.worst() == Trouble })
}

// Crashes returns the crashes among the findings that are trouble, in their order.
func Crashes(findings []Finding) []*Crash {
	var crashes []*Crash
	for _, f := range findings {
		if f.Crash != nil && f.Level == Trouble {
			crashes = append(crashes, f.Crash)
		}
		crashes = append(crashes, Crashes(f.Below)...)
	}
	return crashes
}

func (f Finding) label() string { return joinNonEmpty(" ", f.Ref.GVK.Kind, f.Ref.Name) }

func (f Finding) worst() Level {
	level := f.Level
	for _, below := range f.Below {
		level = max(level, below.worst())
	}
	return level
}

// atMost lowers a finding, and all below it, to a level.
func (f Finding) atMost(level Level) Finding {
	f.Level, f.Below = min(f.Level, level), slices.Clone(f.Below)
	for i, below := range f.Below {
		f.Below[i] = below.atMost(level)
	}
	return f
}

// unquoted leaves out all that a container or its probes may have written, and messages that may repeat its spec.
func unquoted(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		f.Text, f.Crash, f.Below = cmp.Or(f.brief, f.Text), nil, unquoted(f.Below)
		findings[i] = f
	}
	return findings
}

// firstOf keeps a list short, and says how much it left out.
func firstOf(findings []Finding, n int, noun string) []Finding {
	if len(findings) <= n {
		return findings
	}
	rest := Finding{Text: "and " + count(int64(len(findings)-n), "more "+noun)}
	return append(findings[:n:n], rest)
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func ofTotal(n, total int64) string { return fmt.Sprintf("%d of %d", n, total) }

func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
