package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/rest"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

func mirrorRunCommand() *cobra.Command {
	var process mirror.Process
	var listen, users string
	cmd := &cobra.Command{
		Use:   "run --source URL --target URL",
		Short: "Take a snapshot of tables into a target, then stream their changes",
		Long: `Take a snapshot of tables into a target, then stream their changes until stopped.

In Postgres, the first run creates a publication and a replication slot. In MySQL
and MariaDB it creates nothing. Each later run continues where the last one ended,
however it ended. A running mirror applies schema changes as they come, and also
the changes that the other mirror commands make.

Beside each table T, the target gets T$live, which also has the changes that are
not merged yet, and T$changes, which lists each change. An Iceberg target gets
only the changelog T_changes. With --snowflake, Snowflake shows its current state.

A setting can also be a key of the --file, or an environment variable: the flag
--exclude-columns is the key exclude.columns, and TAILRACE_EXCLUDE_COLUMNS.

Moves: a mirror remembers its source and its target, and refuses to run with any
other, so that a wrong URL does no harm. If you have moved either on purpose:
  - After moving the DuckDB file to another machine, or renaming the Snowflake
    database, run once with --adopt-target.
  - After replacing the source database, run once with --adopt-source. For Postgres
    you can use tailrace mirror attach instead, which needs no new snapshot.`,
		Example: `  tailrace mirror run --source postgres://app@localhost/shop --target duckdb:///tmp/mirror.duckdb

  tailrace mirror run --source postgres://app@db/shop --schemas public,sales \
    --kafka broker:9093 --kafka-config client.properties --stage s3://lake/cdc \
    --target 'snowflake://loader@acme-prod/ANALYTICS?warehouse=LOADING&private_key_file=key.p8'

  tailrace mirror run --source mysql://app@db/shop --target iceberg+s3://lake/shop
  tailrace mirror run --file shop.properties --listen 127.0.0.1:8083`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return check.Errorf("%q has no flag before it", args[0]).WithFix("give a file with --file, and a URL with --source or --target")
			}
			return nil
		},
	}
	settings := addMirrorFlags(cmd, mirror.Keys(mirror.Roles...)...)
	format := addLogFormat(cmd)
	run := func() error {
		cfg, err := settings.config("source", "target")
		if err != nil {
			return err
		}
		out := format.console(cmd)
		process.Recopy = process.Recopy || process.AdoptSource
		cfg.Process, cfg.Logger = process, out.Logger(slog.LevelInfo)
		m, err := mirror.New(cfg)
		if err != nil {
			return err
		}
		var registry metrics.Registry
		registry.Add(m.Meter())
		if cmd.Flag("listen").Changed || users != "" {
			api, err := rest.ForOneMirror(listen, users)
			if err != nil {
				return err
			}
			stop, err := api.ServeMirror(cmd.Context(), m, &registry, cfg.Logger, version)
			if err != nil {
				return failed(err)
			}
			defer stop()
		}
		tuneGCForMirror()
		defer watch(cmd.Context(), &registry, out)()
		return failed(m.Run(cmd.Context()))
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return withConfirmation(cmd, &process.DeleteHistory, run) }
	flags := cmd.Flags()
	flags.BoolVar(&process.Once, "once", false, "catch up with the source as it is now, apply, and exit")
	flags.BoolVar(&process.Recopy, "recopy", false, "start with a new snapshot of every table, as after a gap in the log")
	flags.BoolVar(&process.AdoptSource, "adopt-source", false, "replace the mirror's data with a new snapshot from a source that is not its own")
	flags.BoolVar(&process.AdoptTarget, "adopt-target", false, "make this target the mirror's, in place of the one that it had")
	addDeleteHistory(cmd, &process.DeleteHistory)
	flags.StringVar(&listen, "listen", "", "serve the web UI, the status, metrics and health at `HOST:PORT`")
	flags.StringVar(&users, "users", "", "require a password at --listen, from a `file` of NAME=PASSWORD lines")
	return cmd
}
