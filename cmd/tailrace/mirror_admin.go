package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/mirror/remote"
)

// An admin carries out the commands on a mirror, either directly or through a worker.
type admin interface {
	Declare(context.Context, mirror.Declaration) ([]string, error)
	Alter(context.Context, mirror.Alteration) ([]string, error)
	Suspend(context.Context) ([]string, error)
	Resume(context.Context) ([]string, error)
	Resync(ctx context.Context, tables []string) ([]string, error)
	Drop(ctx context.Context, data bool) ([]string, error)
	List(context.Context) ([]mirror.Description, error)
	Describe(context.Context) (mirror.Description, error)
}

// adminCommand makes a command call act with an admin. It adds the flags that locate a mirror, and the flags of the
// given roles.
func adminCommand(cmd *cobra.Command, act func(admin, *mirrorFlags) error, roles ...mirror.Role) *cobra.Command {
	var worker string
	flags := addMirrorFlags(cmd, mirror.Keys(append(roles, mirror.Address)...)...)
	cmd.Flags().StringVar(&worker, "worker", "", "the `URL` of the worker that has the mirror: http[s]://[USER:PASSWORD@]HOST:PORT")
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if name := cmd.Flag("name"); name.Changed && name.Value.String() != args[0] {
				return check.Errorf("the mirror is named both %.80q and %.80q", args[0], name.Value).WithFix("give one name")
			}
			cobra.CheckErr(cmd.Flags().Set("name", args[0]))
		}
		a, err := newAdmin(flags, worker)
		if err != nil {
			return err
		}
		return act(a, flags)
	}
	return cmd
}

func newAdmin(flags *mirrorFlags, worker string) (admin, error) {
	if flags.cmd.Flag("worker").Changed {
		cfg, err := flags.config()
		if err != nil {
			return nil, err
		}
		return remote.New(worker, cfg)
	}
	cfg, err := flags.config("target")
	if err != nil {
		return nil, err
	}
	if flags.strayName { // A leftover variable could have drop destroy another mirror of the same target.
		return nil, check.Errorf("%s names the mirror %.80q, and may not be meant for this target", variableOf("name"), cfg.Name).
			WithFix("give the name as an argument, or unset the variable")
	}
	return mirror.NewAdmin(cfg)
}

// printDone returns a function that prints the lines of what a command did, even if the command then failed.
func printDone(cmd *cobra.Command) func([]string, error) error {
	return func(done []string, err error) error {
		for _, line := range done {
			fmt.Fprintln(cmd.OutOrStdout(), line)
		}
		return failed(err)
	}
}
