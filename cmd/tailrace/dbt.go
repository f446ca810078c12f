package main

import (
	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/dbt"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

func dbtSourcesCommand() *cobra.Command {
	var thresholds dbt.Thresholds
	cmd := &cobra.Command{
		Use:   "sources --target URL [--source URL]",
		Short: "Print a dbt sources.yml for a mirror's tables",
		Long: `Print a sources.yml for dbt 1.10 or later. It lists each table of the mirror with
its columns, and takes the table's freshness from the mirror's status view, so
that an idle source is fresh and a stopped mirror is not.

With the source, it also has the comments on the tables and columns. It changes
nothing.`,
		Example: `  tailrace dbt sources --file shop.properties > models/sources.yml
  tailrace dbt sources --target duckdb:///tmp/mirror.duckdb --warn-after 1h --error-after 6h`,
		Args: cobra.NoArgs,
	}
	settings := addMirrorFlags(cmd, mirror.Keys(mirror.Address)...)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if warn, fail := thresholds.WarnAfter, thresholds.ErrorAfter; warn < 0 || fail < 0 || (fail > 0 && fail < warn) {
			return check.Errorf("--warn-after is %s and --error-after is %s", warn, fail).WithFix("give times above 0, and no less for the error than for the warning")
		}
		cfg, err := settings.config("target")
		if err != nil {
			return err
		}
		admin, err := mirror.NewAdmin(cfg)
		if err != nil {
			return err
		}
		catalog, err := admin.Catalog(cmd.Context())
		if err != nil {
			return failed(err)
		}
		return failed(dbt.WriteSources(cmd.OutOrStdout(), catalog, thresholds))
	}
	cmd.Flags().DurationVar(&thresholds.WarnAfter, "warn-after", 0, "the `AGE` at which dbt warns of a table (default: well above a working mirror's)")
	cmd.Flags().DurationVar(&thresholds.ErrorAfter, "error-after", 0, "the `AGE` at which dbt fails (default: twice --warn-after)")
	return cmd
}
