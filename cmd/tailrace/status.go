package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/mirror/remote"
	"github.com/tailrace-cdc/tailrace/internal/ui/console"
)

func statusCommand() *cobra.Command {
	var worker string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show each pipeline's state, rate and lag",
		Long: `Show the state, the rate and the lag of each pipeline of a worker's cluster, or of
a mirror that runs with --listen. With a name, show its pipeline stages and tables
too. The command asks only that process, and so never wakes a warehouse.`,
		Example: `  tailrace status
  tailrace status shop --worker http://connect.internal:8083
  tailrace status --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && strings.Contains(args[0], "://") {
				return check.Errorf("a URL is given where a pipeline's name belongs").WithFix("put --worker before it")
			}
			client, err := remote.New(worker, mirror.Config{})
			if err != nil {
				return err
			}
			status, err := client.Status(cmd.Context())
			if err != nil {
				return failed(err)
			}
			show := console.Overview
			if len(args) > 0 {
				show, status.Pipelines = console.Details, slices.DeleteFunc(status.Pipelines, func(p metrics.PipelineStatus) bool { return p.Name != args[0] })
				if len(status.Pipelines) == 0 {
					return failed(check.Errorf("there is no pipeline %q", args[0]).WithFix("tailrace status lists the pipelines"))
				}
			}
			if asJSON {
				return failed(printJSON(cmd.OutOrStdout(), status))
			}
			return failed(show(cmd.OutOrStdout(), status.Pipelines))
		},
	}
	cmd.Flags().StringVar(&worker, "worker", "http://127.0.0.1:8083", "the `URL` of a worker, or of a mirror's --listen: http[s]://[USER:PASSWORD@]HOST:PORT")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
