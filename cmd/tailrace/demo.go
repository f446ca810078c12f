package main

import (
	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/demo"
)

func demoCommand() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the whole pipeline on this machine, and show each step",
		Long: `Start a throwaway Postgres and an in-process Kafka broker, mirror three tables
through a folder into DuckDB, change them, and compare the two row by row.

Postgres is installed into a cache folder if the machine has none. The exit
status is 1 if source and mirror differ.`,
		Example: `  tailrace demo
  tailrace demo --keep`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tuneGCForMirror()
			return failed(demo.Run(cmd.Context(), cmd.OutOrStdout(), keep))
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "stay up until Ctrl-C, and print how to connect to each part")
	return cmd
}
