package main

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/diff"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

func diffCommand() *cobra.Command {
	var cfg diff.Config
	cmd := &cobra.Command{
		Use:   "diff --kafka HOST:PORT PREFIX_A PREFIX_B",
		Short: "Compare the topics of two connectors",
		Long: `Compare the topics that two connectors write from one database, and name each
difference. Run Tailrace beside Debezium, under its own slot and topic.prefix.

Only the period that both connectors cover is compared, and the database may keep
taking writes. Nothing is written to Kafka. The exit status is 0 only if the topics
are equal.`,
		Example: `  tailrace diff --kafka localhost:9092 shop shop-trial
  tailrace diff --kafka localhost:9092 --skip-snapshots --schema-registry http://localhost:8081 shop shop-trial`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg.Prefixes = [2]string(args)
			cfg.KafkaConfig = cmp.Or(cfg.KafkaConfig, os.Getenv(variableOf("kafka.config")))
			if err := cfg.Validate(); err != nil {
				return err
			}
			return failed(diff.Run(cmd.Context(), cfg, cmd.OutOrStdout()))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var((*mirror.List)(&cfg.Brokers), "kafka", "the brokers, as `HOST:PORT,...`")
	flags.StringVar(&cfg.KafkaConfig, "kafka-config", "", "a `file` of Java client properties, such as security.protocol, for the brokers and the registry")
	flags.StringVar(&cfg.SchemaRegistry, "schema-registry", "", "for Avro, the registry's `URL`: http[s]://[USER:PASSWORD@]HOST[:PORT]")
	flags.BoolVar(&cfg.SkipSnapshots, "skip-snapshots", false, "leave out the rows of snapshots")
	flags.TimeVar(&cfg.Since, "since", time.Time{}, []string{time.RFC3339Nano},
		"compare the changes from this `TIME`, such as 2026-01-31T12:00:00Z (default: the later side's start)")
	flags.DurationVar(&cfg.Settle, "settle", 2*time.Second, "how long to wait for the side that lags")
	flags.IntVar(&cfg.Limit, "limit", 100, "print at most `N` differences")
	return cmd
}
