package main

import (
	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

func mirrorAttachCommand() *cobra.Command {
	return verifyingCommand(&cobra.Command{
		Use:   "attach --source URL --target URL",
		Short: "Continue from an upgraded or moved source, without a new snapshot",
		Long: `Continue from a source that has the mirror's rows but not its slot, as after
pg_upgrade or a move to another server.

First stop the writes, and drain the old source with mirror run --once. Then attach
the new source before it takes writes. Attach creates the slot, and compares every table.

A source with different rows needs a new snapshot: tailrace mirror run --adopt-source.`,
		Example: `  tailrace mirror run --file shop.properties --once
  tailrace mirror attach --file shop.properties --source postgres://app@new-db/shop`,
	}, (*mirror.Admin).Attach)
}
