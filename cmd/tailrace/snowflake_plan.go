package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/recipe"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
	"github.com/tailrace-cdc/tailrace/source/debezium"
)

func snowflakePlanCommand() *cobra.Command {
	var settings *mirrorFlags
	var target mirror.SnowflakeTarget
	var sinkFile string
	cmd := &cobra.Command{
		Use:   "plan --source URL --stage URL --database NAME",
		Short: "Print the SQL that mirrors tables in Snowflake",
		Long: `Print the SQL that the first run of a mirror sends to Snowflake: the stage, file
format, pipe, staging table, stream and task, the tables, and their MERGEs.

With --s3-sink, print instead the SQL that mirrors tables from that sink's files,
with no Tailrace process: a staging table, pipe, stream and task for each topic.

With an Iceberg --target, print the volume, the catalog integration, the Iceberg
tables, and each table's current state as a view, a dynamic table and a task.

It reads the source's catalog or last records, changes nothing, and needs no
Snowflake account.`,
		Example: `  tailrace snowflake plan --source postgres://app@localhost/shop --stage s3://lake/cdc --database ANALYTICS

  tailrace snowflake plan --source kafka://broker:9092 --s3-sink sink.json --database ANALYTICS

  tailrace snowflake plan --source postgres://app@localhost/shop --target iceberg+s3://lake/shop --database ANALYTICS`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if target.Database == "" || target.Integration == "" {
				return errors.New("--database and --storage-integration must not be empty")
			}
			cfg, err := settings.config("source")
			if err != nil {
				return err
			}
			show := func(statements []string, err error) error {
				if err == nil {
					_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(statements, ";\n\n")+";")
				}
				return failed(err)
			}
			if cmd.Flags().Changed("s3-sink") {
				r, err := recipeConfig(cfg, target, sinkFile)
				if err != nil {
					return err
				}
				return show(recipe.Plan(cmd.Context(), r))
			}
			m, err := planned(cfg, target)
			if err != nil {
				return err
			}
			return show(target.Plan(cmd.Context(), m))
		},
	}
	selection := strings.Fields("stage target forms external-volume aws-role tables schemas exclude-tables exclude-columns publication changes-retention")
	settings = addMirrorFlags(cmd, append([]string{"source", "name", "refresh.interval"}, selection...)...)
	cmd.Flag("target").Usage = "in place of --stage, the `URL` of an Iceberg target"
	flags := cmd.Flags()
	flags.StringVar(&target.Database, "database", "", "the `name` of the Snowflake database")
	flags.StringVar(&sinkFile, "s3-sink", "", "in place of --stage, the `file` with the config of an S3 sink; --name is then the schema of the pipes and tasks")
	flags.StringVar(&target.Warehouse, "warehouse", "", "the `name` of the task's warehouse (default: a serverless task)")
	flags.StringVar(&target.Integration, "storage-integration", snowflake.DefaultIntegration, "the `name` of the integration that may read the stage")
	require(cmd, "database")
	cmd.MarkFlagsOneRequired("stage", "s3-sink", "target", "file")
	for _, name := range append(selection, "file") {
		cmd.MarkFlagsMutuallyExclusive("s3-sink", name)
	}
	return cmd
}

func planned(cfg mirror.Config, target mirror.SnowflakeTarget) (*mirror.Mirror, error) {
	if strings.HasPrefix(cfg.Target, "iceberg") {
		return mirror.New(cfg)
	}
	if cfg.Stage == "" {
		return nil, check.Errorf("a plan's --target is Iceberg's").WithFix("for Snowpipe, give --stage in its place")
	}
	return mirror.NewFor(cfg, target)
}

func recipeConfig(cfg mirror.Config, target mirror.SnowflakeTarget, sinkFile string) (r recipe.Config, err error) {
	r = recipe.Config{Database: target.Database, Warehouse: target.Warehouse, Integration: target.Integration, Schema: cfg.Name, Interval: cfg.RefreshInterval}
	if !strings.HasPrefix(cfg.Source, debezium.Scheme) {
		return r, check.Errorf("--s3-sink takes the tables from the sink's topics").WithFix("give --source kafka://HOST:PORT")
	}
	if r.Source, err = debezium.ParseURL(cfg.Source); err != nil {
		return r, err
	}
	r.Source.Logger = cfg.Logger
	r.Sink, err = recipe.ReadSink(sinkFile)
	return r, err
}
