package main

import (
	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

func mirrorSlotsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "slots --source URL",
		Short:   "List the slots that mirrors have on a server, and the WAL that they retain",
		Example: `  tailrace mirror slots --source postgres://app@localhost/shop`,
		Args:    cobra.NoArgs,
	}
	settings := addMirrorFlags(cmd, "source")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := settings.config("source")
		if err != nil {
			return err
		} else if binlog.IsURL(cfg.Source) {
			return check.Errorf("MySQL has no slots, and retains nothing for a mirror").WithFix("see tailrace mirror describe")
		}
		slots, err := mirror.Slots(cmd.Context(), cfg.Source)
		switch {
		case err != nil:
			return failed(err)
		case asJSON:
			return failed(printJSON(cmd.OutOrStdout(), slots))
		default:
			return failed(mirror.PrintSlots(cmd.OutOrStdout(), slots))
		}
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
