package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

const dryRunUsage = "show what would change, and change nothing"

func mirrorCreateCommand() *cobra.Command {
	return declareCommand(mirror.Declaration{CreateOnly: true}, &cobra.Command{
		Use:   "create [NAME] --source URL --target URL",
		Short: "Check and store a new mirror",
		Long: `Check the source, the staging area and the target, and store a new mirror.

With --worker, the worker runs the mirror. Otherwise start it with tailrace mirror
run, which then needs only --source, --target, --stage and --name. The replication
slot is created when the mirror first runs.`,
		Example: `  tailrace mirror create --source postgres://app@localhost/shop --target duckdb:///tmp/mirror.duckdb --tables orders
  tailrace mirror create --worker http://127.0.0.1:8083 --file shop.properties`,
	})
}

func mirrorApplyCommand() *cobra.Command {
	return declareCommand(mirror.Declaration{}, &cobra.Command{
		Use:   "apply --file FILE",
		Short: "Create a mirror, or alter it to match its file",
		Long: `Create a mirror, or alter it to match its file. The command is safe to repeat.

The file's keys are the flags, with dots in place of their hyphens. A key that is
left out goes back to its default. A suspended mirror stays suspended.`,
		Example: `  tailrace mirror apply --file shop.properties --dry-run
  tailrace mirror apply --file shop.properties --worker http://127.0.0.1:8083`,
	})
}

func declareCommand(how mirror.Declaration, cmd *cobra.Command) *cobra.Command {
	adminCommand(cmd, func(a admin, flags *mirrorFlags) error {
		if _, err := flags.config("source", "target"); err != nil {
			return err
		}
		return withConfirmation(cmd, &how.DeleteHistory, func() error { return printChanges(cmd, how.DryRun)(a.Declare(cmd.Context(), how)) })
	}, mirror.Alterable, mirror.Fixed)
	cmd.Flags().BoolVar(&how.DryRun, "dry-run", false, dryRunUsage)
	addDeleteHistory(cmd, &how.DeleteHistory)
	return cmd
}

func mirrorAlterCommand() *cobra.Command {
	var change mirror.Alteration
	cmd := &cobra.Command{
		Use:   "alter [NAME]",
		Short: "Change a mirror's tables or settings",
		Long: `Change the settings that are given as flags, and leave the others.

A running mirror applies the change within seconds. An added table gets a snapshot
while the others keep streaming. A removed table stays in the target as it is.`,
		Example: `  tailrace mirror alter --file shop.properties --add-tables public.invoices
  tailrace mirror alter shop --worker http://127.0.0.1:8083 --refresh-interval 5m --dry-run`,
	}
	adminCommand(cmd, func(a admin, flags *mirrorFlags) error {
		change.Set = flags.given(mirror.Alterable)
		if len(change.Set)+len(change.Reset)+len(change.AddTables)+len(change.RemoveTables) == 0 {
			return errors.New("say what to alter, with a flag such as --add-tables; " +
				"to apply a file's settings, use tailrace mirror apply")
		}
		return withConfirmation(cmd, &change.DeleteHistory, func() error { return printChanges(cmd, change.DryRun)(a.Alter(cmd.Context(), change)) })
	}, mirror.Alterable)
	flags := cmd.Flags()
	flags.Var((*mirror.List)(&change.AddTables), "add-tables", "also mirror the tables `SCHEMA.TABLE,...`")
	flags.Var((*mirror.List)(&change.RemoveTables), "remove-tables", "stop mirroring the tables `SCHEMA.TABLE,...`")
	flags.Var((*mirror.List)(&change.Reset), "reset", "reset the settings `SETTING,...` to their defaults, such as copy-rate")
	flags.BoolVar(&change.DryRun, "dry-run", false, dryRunUsage)
	addDeleteHistory(cmd, &change.DeleteHistory)
	return cmd
}

// printChanges is printDone for a command that changes settings. It prints no change if the command failed.
func printChanges(cmd *cobra.Command, dryRun bool) func([]string, error) error {
	return func(changes []string, err error) error {
		switch {
		case err != nil:
			changes = nil
		case len(changes) == 0:
			changes = []string{"nothing to change"}
		case dryRun:
			changes = append(changes, "this was a dry run, and has changed nothing")
		case cmd.Name() == "create" && !cmd.Flag("worker").Changed:
			changes = append(changes, "start it with tailrace mirror run, and the same --file, or --source, --target, --stage and --name")
		}
		return printDone(cmd)(changes, err)
	}
}
