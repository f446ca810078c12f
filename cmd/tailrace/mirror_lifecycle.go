package main

import (
	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

func mirrorSuspendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend [NAME]",
		Short: "Stop a mirror until it is resumed",
		Long: `Stop a mirror until it is resumed, however often its process is restarted.

Postgres retains its WAL meanwhile, so watch its disk. MySQL does not keep its
binlog for a mirror, so resume before that expires.`,
		Example: `  tailrace mirror suspend --target duckdb:///tmp/mirror.duckdb`,
	}
	return adminCommand(cmd, func(a admin, _ *mirrorFlags) error { return printDone(cmd)(a.Suspend(cmd.Context())) })
}

func mirrorResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [NAME]",
		Short: "Let a suspended mirror continue",
		Long: `Let a suspended mirror continue from where it was. A worker also restarts a mirror
that has failed.`,
		Example: `  tailrace mirror resume shop --worker http://127.0.0.1:8083`,
	}
	return adminCommand(cmd, func(a admin, _ *mirrorFlags) error { return printDone(cmd)(a.Resume(cmd.Context())) })
}

func mirrorResyncCommand() *cobra.Command {
	var tables mirror.List
	cmd := &cobra.Command{
		Use:   "resync [NAME] [--table S.T]",
		Short: "Take a new snapshot of some tables, or of all",
		Long: `Take a new snapshot of some tables, while the others keep streaming. With no
--table, take a snapshot of every table, from a new slot. Each table keeps its rows
until its new snapshot is complete.`,
		Example: `  tailrace mirror resync --file shop.properties --table public.orders`,
	}
	adminCommand(cmd, func(a admin, _ *mirrorFlags) error { return printDone(cmd)(a.Resync(cmd.Context(), tables)) })
	cmd.Flags().Var(&tables, "table", "take a snapshot of only the tables `SCHEMA.TABLE,...`")
	return cmd
}

func mirrorDropCommand() *cobra.Command {
	var data bool
	cmd := &cobra.Command{
		Use:   "drop [NAME]",
		Short: "End a mirror, and remove its slot, publication, pipe and task",
		Long: `End a mirror's process, and remove its slot and publication, and its Snowflake
stage, pipe, stream and task. If the mirror runs with --kafka, drop also removes
the topics that hold its bookkeeping, such as the control topic. A drop that fails
may be run again.

The data stays unless --delete-data is given: the mirrored tables, the staged
files, and the Kafka topics that hold each table's changes.`,
		Example: `  tailrace mirror drop --file shop.properties
  tailrace mirror drop shop --worker http://127.0.0.1:8083 --delete-data`,
	}
	adminCommand(cmd, func(a admin, _ *mirrorFlags) error { return printDone(cmd)(a.Drop(cmd.Context(), data)) })
	cmd.Flags().BoolVar(&data, "delete-data", false, "delete the mirrored tables, their topics and the staged files too")
	return cmd
}
