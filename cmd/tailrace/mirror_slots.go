package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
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
		}
		slots, err := mirror.ListSlots(cmd.Context(), cfg.Source)
		switch {
		case errors.Is(err, mirror.ErrNoSlots):
			return err
		case err != nil:
			return failed(err)
		case asJSON:
			return failed(printJSON(cmd.OutOrStdout(), slots.Slots))
		default:
			return failed(slots.Print(cmd.OutOrStdout()))
		}
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
