package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/compat"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

func checkCommand() *cobra.Command {
	var setup compat.Setup
	var cluster string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check --source URL | CONNECTOR.json|.properties... | --connect URL",
		Short: "Report every problem of a mirror or of connectors, with its fix",
		Long: `Report every problem at once, each with the statement or the setting that fixes it.

For a mirror, give the flags, file or variables of mirror run. The target may be
left out. For connectors, give their files or the address of their Connect cluster.
The check then also shows which of their settings Tailrace supports. To check their
Kafka brokers too, give --worker-file.

The check changes nothing, and says what it could not test without writing. The
exit status is 1 if there is a problem, and 0 if there are only warnings or none.`,
		Example: `  tailrace check --source postgres://app@db/shop --tables public.orders
  tailrace check --file shop.properties --json
  tailrace check orders.json billing.properties --worker-file connect-distributed.properties
  tailrace check --connect http://connect:8083`,
	}
	settings := addMirrorFlags(cmd, mirror.Keys(mirror.Roles...)...)
	cmd.RunE = func(cmd *cobra.Command, files []string) (err error) {
		var findings []check.Finding
		ofMirror := cmd.Flag("file").Changed || len(settings.given(mirror.Roles...)) > 0
		ofConnectors := len(files) > 0 || cmd.Flag("connect").Changed || setup.WorkerFile != ""
		if _, inEnvironment := os.LookupEnv(variableOf("source")); inEnvironment && !ofConnectors {
			ofMirror = true
		}
		switch {
		case slices.ContainsFunc(files, func(file string) bool { return strings.Contains(file, "://") }):
			return check.Errorf("a URL is given where a connector's file belongs").WithFix("put --source before it, or --connect")
		case ofMirror == ofConnectors:
			return errors.New("give either a mirror, with --source or --file, or connectors, as files or with --connect")
		case ofMirror:
			cfg, err := settings.config("source")
			if err == nil {
				_, err = mirror.NewForCheck(cfg)
			}
			if err != nil {
				return err
			}
			findings = mirror.Check(cmd.Context(), cfg)
		default:
			setup.Files, setup.Environment = files, os.Environ()
			if cmd.Flag("connect").Changed {
				if setup.Cluster, err = compat.NewCluster(cluster); err != nil {
					return err
				}
			}
			findings = compat.Check(cmd.Context(), setup)
		}
		return failed(printFindings(cmd, findings, asJSON))
	}
	flags := cmd.Flags()
	flags.StringVar(&cluster, "connect", "", "check the connectors of the Connect cluster at this `URL`")
	flags.StringVar(&setup.WorkerFile, "worker-file", "", "the `file` of the connectors' worker, for its brokers, converters, config providers and offsets")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// printFindings prints the findings, and fails if any of them is a problem.
func printFindings(cmd *cobra.Command, findings []check.Finding, asJSON bool) (err error) {
	problems := check.Count(findings, check.Problem)
	if asJSON {
		err = printJSON(cmd.OutOrStdout(), map[string]any{"problems": problems, "warnings": check.Count(findings, check.Warning), "findings": findings})
	} else {
		err = check.Print(cmd.OutOrStdout(), findings)
	}
	if err == nil && problems > 0 {
		err = errors.New("found " + humanize.Counted(problems, "problem"))
	}
	return err
}
