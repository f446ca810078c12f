package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
)

func verifyCommand() *cobra.Command {
	return verifyingCommand(&cobra.Command{
		Use:   "verify --source URL --target URL",
		Short: "Compare a mirror with its source, and repair it",
		Long: `Compare each table with its source at one position, while writes continue, and name
the rows and columns that differ. The exit status is 0 only if all tables are equal.

Each side sums hashes of its own rows, and only the rows behind a sum that differs
are fetched. A running mirror pauses while its side is read. A mirror that is
not running is caught up first.`,
		Example: `  tailrace verify --source postgres://app@localhost/shop --target duckdb:///tmp/mirror.duckdb
  tailrace verify --file shop.properties --repair`,
	}, (*mirror.Admin).Verify)
}

func verifyingCommand(cmd *cobra.Command, act func(*mirror.Admin, context.Context, mirror.Verification, io.Writer) error) *cobra.Command {
	how := mirror.Verification{Wait: 5 * time.Minute}
	cmd.Args = cobra.NoArgs
	settings := addMirrorFlags(cmd, mirror.Keys(mirror.Address)...)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := settings.config("source", "target")
		if err != nil {
			return err
		}
		if how.Wait <= 0 {
			return errors.New("--wait must be above zero, such as 30s or 5m")
		}
		tuneGCForMirror() // The command runs the mirror itself if no process does.
		a, err := mirror.NewAdmin(cfg)
		if err != nil {
			return err
		}
		return failed(act(a, cmd.Context(), how, cmd.OutOrStdout()))
	}
	flags := cmd.Flags()
	flags.BoolVar(&how.Repair, "repair", false, "rewrite the rows that differ, and compare their tables once more")
	flags.Var((*mirror.Span)(&how.Wait), "wait", "how long the mirror may take to finish a snapshot, or to reach the source's position")
	return cmd
}
