package main

import (
	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
)

func sqlCommand() *cobra.Command {
	var settings *mirrorFlags
	var format string
	cmd := &cobra.Command{
		Use:   "sql --target URL QUERY",
		Short: "Query a mirror",
		Long: `Run one statement in a target, and print its result.

A DuckDB file can be queried while a mirror has it open, and is only read.
An Iceberg target is read with DuckDB too: SCHEMA.TABLE has a table's current
rows, and SCHEMA.TABLE_changes has every change to it. The table tailrace.cuts
(the meta log) lists the checkpoints, which are the source commits stored so far.`,
		Example: `  tailrace sql --target duckdb:///tmp/mirror.duckdb 'SELECT count(*) FROM public.orders'
  tailrace sql --target duckdb:///tmp/mirror.duckdb --format csv 'FROM public.orders' > orders.csv`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := settings.config("target")
			if err != nil {
				return err
			}
			target, err := mirror.ParseTarget(cfg.Target)
			if err != nil {
				return err
			}
			printer, err := resultset.NewPrinter(format, cmd.OutOrStdout())
			if err != nil {
				return err
			}
			if err := target.Query(cmd.Context(), args[0], warningWriter{printer, cmd}); err != nil {
				return failed(err)
			}
			return failed(printer.End())
		},
	}
	settings = addMirrorFlags(cmd, "target")
	cmd.Flags().StringVar(&format, "format", "table", "how the rows are printed: `table|csv|json`")
	return cmd
}

// warningWriter prints a query's warnings on standard error, to keep them out of the result.
type warningWriter struct {
	resultset.Writer
	cmd *cobra.Command
}

func (w warningWriter) Warn(message string) { w.cmd.PrintErrln("tailrace:", message) }
