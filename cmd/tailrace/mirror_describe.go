package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

func mirrorListCommand() *cobra.Command {
	return showCommand(&cobra.Command{
		Use:   "list --target URL | --worker URL",
		Short: "List the mirrors of a target or a worker",
		Example: `  tailrace mirror list --target duckdb:///tmp/mirror.duckdb
  tailrace mirror list --worker http://127.0.0.1:8083 --json`,
	}, admin.List, func(all []mirror.Description, to io.Writer) error { return mirror.PrintList(to, all) })
}

func mirrorDescribeCommand() *cobra.Command {
	return showCommand(&cobra.Command{
		Use:   "describe [NAME]",
		Short: "Show each table's state, and the lag of each pipeline stage",
		Example: `  tailrace mirror describe --file shop.properties
  tailrace mirror describe shop --worker http://127.0.0.1:8083 --json`,
	}, admin.Describe, mirror.Description.Print)
}

func showCommand[T any](cmd *cobra.Command, ask func(admin, context.Context) (T, error), show func(T, io.Writer) error) *cobra.Command {
	var asJSON bool
	adminCommand(cmd, func(a admin, _ *mirrorFlags) error {
		answer, err := ask(a, cmd.Context())
		switch {
		case err != nil:
			return failed(err)
		case !asJSON:
			return failed(show(answer, cmd.OutOrStdout()))
		}
		return failed(printJSON(cmd.OutOrStdout(), answer))
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
