package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/connect"
)

func connectCommand() *cobra.Command {
	var dryRun bool
	var format *logFormat
	cmd := &cobra.Command{
		Use:   "connect [WORKER.properties [CONNECTOR.json|.properties...]]",
		Short: "Run as a Kafka Connect worker with Debezium's connector",
		Long: `Run as a Kafka Connect worker with Debezium's connector, until stopped.

Given a distributed worker's properties, the worker joins that group, and continues
with the connectors and offsets in the group's topics. Given a standalone worker's
properties, it runs alone. In both modes it creates or updates the connectors whose
files are given, and serves Connect's REST API, by default at http://127.0.0.1:8083.
The same address serves the web UI at /ui/, and /metrics, /healthz and /readyz.

With no file, it reads the environment variables of Debezium's and Confluent's images.`,
		Example: `  tailrace connect connect-distributed.properties
  tailrace connect connect-standalone.properties orders.json
  tailrace connect --dry-run connect-distributed.properties orders.json billing.properties
  BOOTSTRAP_SERVERS=broker:9092 CONFIG_STORAGE_TOPIC=configs OFFSET_STORAGE_TOPIC=offsets tailrace connect`,
		RunE: func(cmd *cobra.Command, args []string) error {
			out := format.console(cmd)
			worker, err := connect.Load(out, os.Environ(), args...)
			switch {
			case errors.Is(err, connect.ErrNoWorker):
				return err
			case err != nil:
				return failed(err)
			case dryRun:
				_, err := fmt.Fprintln(cmd.OutOrStdout(), "Every setting can be used.")
				return failed(err)
			}
			slog.SetDefault(worker.Log()) // The transforms log to the default logger.
			worker.OnMirror(tuneGCForMirror)
			defer watch(cmd.Context(), worker.Metrics(), out)()
			return failed(worker.Run(cmd.Context(), version))
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check the settings and exit, without connecting to anything")
	format = addLogFormat(cmd)
	return cmd
}
