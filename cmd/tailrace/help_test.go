package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var word = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// mustParse fails unless a command line names a command, with flags and arguments that it takes.
func mustParse(t *testing.T, line string) {
	t.Helper()
	root := rootCommand()
	addCompletion(root)
	var args []string
	for _, arg := range word.FindAllString(line, -1)[1:] {
		if strings.ContainsAny(arg[:1], "|>#") {
			break
		}
		args = append(args, strings.Trim(arg, `'")`))
	}
	cmd, args, err := root.Find(args)
	if err == nil {
		err = cmd.ParseFlags(args)
	}
	if err == nil {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	if err != nil {
		t.Errorf("%s: %v", line, err)
	}
}

func TestEveryHelpHasExamplesThatParse(t *testing.T) {
	root := rootCommand()
	addCompletion(root)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
			if at := strings.Index(line, "tailrace "); at >= 0 {
				mustParse(t, line[at:])
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(root)
}

func TestCompletionOffersCommandsAndValues(t *testing.T) {
	for args, want := range map[string]string{
		"mirror su":               "suspend",
		"mirror run --on-gap ":    "stop\nrecopy\n",
		"sql --format ":           "table\ncsv\njson\n",
		"verify --target ":        "iceberg+s3://\n",
		"connect --log-format ":   "text\njson\n",
		"mirror describe --file ": ":0\n", // This directive lets the shell offer files.
	} {
		var stdout, stderr strings.Builder
		run(t.Context(), strings.Split("__complete "+args, " "), &stdout, &stderr)
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("%s: %s%s", args, &stdout, &stderr)
		}
	}
}
