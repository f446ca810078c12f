package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// schemes are the completions of the flags that take a URL.
var schemes = map[string][]string{
	"source": {"postgres://", "mysql://", "kafka://"},
	"stage":  {"s3://", "file:///"},
	"target": {"duckdb:///", "snowflake://", "iceberg+file:///", "iceberg+s3://", "iceberg+rest://", "iceberg+glue://"},
	"worker": {"http://", "https://"},
}

// addCompletion adds cobra's completion command, with examples. Each flag completes to the values that its usage names.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	examples := map[string]string{
		"bash":       "  source <(tailrace completion bash)",
		"fish":       "  tailrace completion fish > ~/.config/fish/completions/tailrace.fish",
		"powershell": "  tailrace completion powershell | Out-String | Invoke-Expression",
		"zsh":        `  tailrace completion zsh > "${fpath[1]}/_tailrace"`,
	}
	for _, shell := range completion.Commands() {
		shell.Example = examples[shell.Name()]
	}
	completion.Example = examples["bash"] + "\n" + examples["zsh"]
	completeFlags(root)
}

func completeFlags(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		complete := cobra.NoFileCompletions
		switch value, _ := pflag.UnquoteUsage(flag); {
		case strings.EqualFold(value, "file"):
			return
		case schemes[flag.Name] != nil:
			complete = cobra.FixedCompletions(schemes[flag.Name], cobra.ShellCompDirectiveNoSpace|cobra.ShellCompDirectiveNoFileComp)
		case strings.Contains(value, "|"):
			complete = cobra.FixedCompletions(strings.Split(value, "|"), cobra.ShellCompDirectiveNoFileComp)
		}
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, complete))
	})
	for _, sub := range cmd.Commands() {
		completeFlags(sub)
	}
}
