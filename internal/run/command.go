package run

import (
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/spf13/pflag"
)

// Command is what the pulumi command line says. No RPC tells a destroy from a removal, or --replace from a create.
// The zero value, for a command line that cannot be read, lifts no safety check.
type Command struct {
	Destroy bool
	// Import is set for `pulumi import`, which writes nothing to a cluster.
	Import  bool
	replace urns
	// A refresh or destroy may run the program, and so may an update that is limited to some resources.
	refresh                             bool
	targets, excludes                   urns
	targetDependents, excludeDependents bool
}

// Parent returns the command that started this process, directly or through a wrapper script.
var Parent = sync.OnceValue(func() Command {
	const generations = 4
	ancestor, err := process.NewProcess(int32(os.Getppid()))
	for i := 0; err == nil && i < generations; i++ {
		if args, _ := ancestor.CmdlineSlice(); len(args) > 0 && isCLI(args[0]) {
			return parseCommand(args[1:], os.Getenv)
		}
		ancestor, err = ancestor.Parent()
	}
	return Command{}
})

func isCLI(program string) bool {
	name := strings.ToLower(filepath.Base(strings.Trim(program, `"`)))
	return strings.HasPrefix(name, "pulumi") && !strings.HasPrefix(name, "pulumi-resource-")
}

// globalSwitches are the flags that may come before the subcommand without a value.
var globalSwitches = []string{
	"--disable-integrity-checking", "--emoji", "-e", "--fully-qualify-stack-names", "-Q", "--logflow", "--logtostderr",
	"--non-interactive",
}

// parseCommand reads the arguments of pulumi. A stack, folder or message called "destroy" is not the subcommand.
// The CLI takes a flag that is not given from a variable such as PULUMI_OPTION_REPLACE, which its plugins inherit.
func parseCommand(args []string, getenv func(string) string) Command {
	var c Command
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if !strings.HasPrefix(arg, "-") {
			c.Destroy = slices.Contains([]string{"destroy", "down", "dn"}, arg)
			c.refresh, c.Import = arg == "refresh", arg == "import"
			break
		}
		standsAlone := strings.Contains(arg, "=") || !strings.HasPrefix(arg, "--") && len(arg) > 2
		if !standsAlone && !slices.Contains(globalSwitches, arg) {
			i++
		}
	}

	flags := pflag.NewFlagSet("pulumi", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	replace, targetReplace := flags.StringArray("replace", nil, ""), flags.StringArray("target-replace", nil, "")
	targets, excludes := flags.StringArrayP("target", "t", nil, ""), flags.StringArrayP("exclude", "x", nil, "")
	flags.BoolVar(&c.targetDependents, "target-dependents", false, "")
	flags.BoolVar(&c.excludeDependents, "exclude-dependents", false, "")
	// The values of these may look like flags, and the short switches may be joined with others, as in -yt URN.
	for short, name := range map[string]string{"m": "message", "s": "stack", "C": "cwd", "c": "config"} {
		flags.StringP(name, short, "", "")
	}
	for short, name := range map[string]string{"y": "yes", "f": "skip-preview", "d": "debug", "j": "json", "e": "emoji"} {
		flags.BoolP(name, short, false, "")
	}
	_ = flags.Parse(args) // the CLI has accepted them
	flags.VisitAll(func(f *pflag.Flag) {
		text := getenv("PULUMI_OPTION_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_")))
		if f.Changed || text == "" {
			return
		}
		values, err := csv.NewReader(strings.NewReader(text)).Read()
		if err != nil {
			values = []string{text}
		}
		for _, value := range values {
			_ = f.Value.Set(value) // the CLI, too, passes over what is no boolean
		}
	})
	c.replace, c.targets, c.excludes = urnsOf(*replace, *targetReplace), urnsOf(*targets, *targetReplace), urnsOf(*excludes)
	return c
}

// urns is what a flag selects. In a pattern, * stands for any text without a colon, and ** for any text.
type urns []*regexp.Regexp

var wildcards = strings.NewReplacer(`\*\*`, `.*`, `\*`, `[^:]*`)

func urnsOf(patterns ...[]string) (selected urns) {
	for _, pattern := range slices.Concat(patterns...) {
		quoted := regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\uFFFD"))
		selected = append(selected, regexp.MustCompile("^"+wildcards.Replace(quoted)+"$"))
	}
	return selected
}

func (u urns) holdAny(candidates ...string) bool {
	return slices.ContainsFunc(u, func(pattern *regexp.Regexp) bool { return slices.ContainsFunc(candidates, pattern.MatchString) })
}

// Replaces reports whether the command line asks for a resource's replacement.
func (c Command) Replaces(urn string) bool { return c.replace.holdAny(urn) }

// Limited reports whether the command may pass over some resources, of which a provider then hears nothing.
func (c Command) Limited() bool { return len(c.targets)+len(c.excludes) > 0 }

// Deploys reports whether the command may create or update a resource, given those that it hangs on: its parents,
// provider and dependencies.
func (c Command) Deploys(urn string, above []string) bool {
	targeted := len(c.targets) == 0 || c.targets.holdAny(urn) || c.targetDependents && c.targets.holdAny(above...)
	excluded := c.excludes.holdAny(urn) || c.excludeDependents && c.excludes.holdAny(above...)
	return !c.Destroy && !c.refresh && targeted && !excluded
}
