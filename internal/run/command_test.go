package run

import (
	"slices"
	"strings"
	"testing"
)

func TestWhichCommandsDeployAResource(t *testing.T) {
	for line, want := range map[string]bool{
		"up --refresh":                                       true,
		"refresh --run-program":                              false,
		"destroy --run-program":                              false,
		"up -t **::child":                                    true,
		"up --target=**::parent":                             false,
		"up -t **::parent --target-dependents":               true,
		"up --exclude **::child":                             false,
		"preview -x **::child":                               false,
		"up -yt **::parent":                                  false,
		"up -t**::parent --target-dependents=true":           true,
		"PULUMI_OPTION_TARGET=a,**::parent up":               false,
		"PULUMI_OPTION_TARGET=**::parent up -t **::child":    true,
		"PULUMI_OPTION_TARGET_DEPENDENTS=1 up -t **::parent": true,
		"up --exclude **::parent":                            true,
		"up --exclude **::p* --exclude-dependents":           false,
	} {
		if got := commandOf(line).Deploys("urn:a::child", []string{"urn:a::parent"}); got != want {
			t.Errorf("pulumi %s: got %v", line, got)
		}
	}
}

// commandOf reads a line as a shell would, with at most one variable before the arguments.
func commandOf(line string) Command {
	args, environment := strings.Fields(line), map[string]string{}
	if strings.HasPrefix(line, "PULUMI_") {
		name, value, _ := strings.Cut(args[0], "=")
		environment[name], args = value, args[1:]
	}
	return parseCommand(args, func(name string) string { return environment[name] })
}

var destroys = map[string]bool{
	"destroy --yes": true, "down": true, "dn": true, "-C dir destroy": true, "-v3 --logtostderr destroy": true,
	"--non-interactive -s prod destroy": true, "--color=never -Q destroy": true,

	"": false, "up -m destroy": false, "-C destroy up": false, "--stack destroy up": false, "up destroy": false,
	"-v 3 --cwd down preview": false, "-C": false,
}

func TestOnlyTheSubcommandDestroys(t *testing.T) {
	for line, want := range destroys {
		if got := commandOf(line).Destroy; got != want {
			t.Errorf("pulumi %s: got %v", line, got)
		}
	}
}

func TestWhichCommandsReplaceAResource(t *testing.T) {
	const urn = "urn:pulumi:dev::app::a:b:Parent$kubernetes:core/v1:Secret::db.1"
	for line, want := range map[string]bool{
		"up --replace " + urn: true, "up --yes --replace=other --replace=" + urn: true, "up --target-replace **::db.*": true,
		"up --parallel 4 --refresh --replace **Secret::*": true, "PULUMI_OPTION_REPLACE=" + urn + " up": true,

		"up": false, "up --replace": false, "up --target " + urn: false, "up --replace *::db.1": false, "up --replace **::db": false,
		"up --replace **::d..1": false, "up -m --replace=**": false, "up --replace \xff(": false,
	} {
		if got := commandOf(line).Replaces(urn); got != want {
			t.Errorf("pulumi %s: got %v", line, got)
		}
	}
}

func TestWhichProgramIsTheCLI(t *testing.T) {
	for program, want := range map[string]bool{
		"pulumi": true, "/opt/bin/pulumi-3.2": true, `"Pulumi.exe"`: true, "/opt/pulumi/sh": false, "pulumi-resource-command": false,
	} {
		if isCLI(program) != want {
			t.Errorf("%s: got %v", program, !want)
		}
	}
}

func FuzzParseCommand(f *testing.F) {
	for line := range destroys {
		f.Add(line, "")
	}
	f.Add("up -yt a --replace=** -- x", `"a,b`)
	f.Fuzz(func(t *testing.T, line, variable string) {
		args, getenv := strings.Split(line, " "), func(string) string { return variable }
		named := slices.ContainsFunc(args, func(arg string) bool { return arg == "destroy" || arg == "down" || arg == "dn" })
		c := parseCommand(args, getenv)
		if c.Destroy && (!named || c.Deploys("urn", nil)) || parseCommand(append([]string{"up"}, args...), getenv).Destroy {
			t.Error("taken for a destroy, which lifts the data guard")
		}
	})
}
