package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/recipe"
)

func snowflakePlanCommand() *cobra.Command {
	var settings *mirrorFlags
	var account driver.Account
	var sinkFile string
	cmd := &cobra.Command{
		Use:   "plan --source URL --stage URL --database NAME",
		Short: "Print the SQL that mirrors tables in Snowflake",
		Long: `Print the SQL that the first run of a mirror sends to Snowflake: the Snowflake
stage, file format, pipe, staging table, stream and task, the tables, and their MERGEs.

With --s3-sink, print instead the SQL that mirrors tables from that sink's files,
with no Tailrace process: a staging table, pipe, stream and task for each topic.

With an Iceberg --target, print the external volume, the catalog integration, the
Iceberg tables, and each table's current state as a view, a dynamic table and a task.

It reads the source's catalog or last records, changes nothing, and needs no
Snowflake account.`,
		Example: `  tailrace snowflake plan --source postgres://app@localhost/shop --stage s3://lake/cdc --database ANALYTICS

  tailrace snowflake plan --source kafka://broker:9092 --s3-sink sink.json --database ANALYTICS

  tailrace snowflake plan --source postgres://app@localhost/shop --target iceberg+s3://lake/shop --database ANALYTICS`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if account.Database == "" || account.Integration == "" {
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
				r, err := recipeConfig(cfg, account, sinkFile)
				if err != nil {
					return err
				}
				return show(recipe.Plan(cmd.Context(), r))
			}
			if cfg.Stage+cfg.Target == "" {
				return errors.New("give --stage, --s3-sink or an Iceberg --target")
			}
			m, err := mirror.NewForPlan(cfg)
			if err != nil {
				return err
			}
			return show(m.Plan(cmd.Context(), account))
		},
	}
	selection := strings.Fields("stage target forms external-volume aws-role tables schemas exclude-tables exclude-columns publication changes-retention " +
		"rename soft-delete synced-at history")
	settings = addMirrorFlags(cmd, append([]string{"source", "kafka.config", "schema.registry.url", "name", "refresh.interval"}, selection...)...)
	cmd.Flag("target").Usage = "in place of --stage, the `URL` of an Iceberg target"
	flags := cmd.Flags()
	flags.StringVar(&account.Database, "database", "", "the `name` of the Snowflake database")
	flags.StringVar(&sinkFile, "s3-sink", "", "in place of --stage, the `file` with the config of an S3 sink; --name is then the schema of the pipes and tasks")
	flags.StringVar(&account.Warehouse, "warehouse", "", "the `name` of the task's warehouse (default: a serverless task)")
	flags.StringVar(&account.Integration, "storage-integration", mirror.DefaultIntegration, "the `name` of the storage integration that may read the staging area")
	require(cmd, "database")
	for _, name := range append(selection, "file") {
		cmd.MarkFlagsMutuallyExclusive("s3-sink", name)
	}
	return cmd
}

func recipeConfig(cfg mirror.Config, account driver.Account, sinkFile string) (r recipe.Config, err error) {
	if len(slices.Concat(cfg.Tables, cfg.Schemas, cfg.ExcludeTables, cfg.ExcludeColumns)) > 0 { // The flags are refused already.
		return r, check.Errorf("--s3-sink loads all the tables and columns of the sink's files, and the environment selects or excludes some").
			WithFix("unset those %s variables, and leave out columns in the connector", variablePrefix)
	}
	r = recipe.Config{Database: account.Database, Warehouse: account.Warehouse, Integration: account.Integration, Schema: cfg.Name, Interval: cfg.RefreshInterval}
	if err := r.SetSource(cfg.Source, cfg.KafkaConfig, cfg.RegistryURL, cfg.Logger); err != nil {
		return r, err
	}
	r.Sink, err = recipe.ReadSink(sinkFile)
	return r, err
}
