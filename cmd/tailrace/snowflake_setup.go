package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

func snowflakeSetupCommand() *cobra.Command {
	var ids driver.CloudIDs
	var only string
	cmd := &cobra.Command{
		Use:   "setup --source URL --stage URL --target URL",
		Short: "Print the grants, storage integration, IAM policies and notification for a mirror",
		Long: `Print what administrators run once, so that a mirror has all that it needs and no
more: a role, a user, a storage integration and grants as SQL, followed by the
IAM policies and the bucket's notification as SQL comments. The last comment has
the grants of a role for analysts, to run once the mirror has been created.

With provided=true in the target, the SQL also creates the schemas, the Snowflake
stage, the staging table and the pipe, and the role may only use them.

It reads the source's catalog, changes nothing, and does not log in to Snowflake.`,
		Example: `  tailrace snowflake setup --file shop.properties --reader-role arn:aws:iam::123456789012:role/snowflake
  tailrace snowflake setup --file shop.properties --only reader-policy > policy.json
  tailrace snowflake setup --file shop.properties --only analyst-grants --analyst-role analyst`,
		Args: cobra.NoArgs,
	}
	settings := addMirrorFlags(cmd, "source", "stage", "target", "name", "kafka.config", "tables", "schemas", "exclude.tables", "publication", "rename")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := settings.config("source", "target")
		if err != nil {
			return err
		}
		m, err := mirror.New(cfg)
		if err != nil {
			return err
		}
		statements, documents, err := m.Setup(cmd.Context(), ids)
		if err != nil {
			return failed(err)
		}
		return printSetup(cmd.OutOrStdout(), statements, documents, only)
	}
	flags := cmd.Flags()
	flags.StringVar(&ids.ReaderRole, "reader-role", "", "the `ARN` of the role with which Snowflake reads the bucket")
	flags.StringVar(&ids.UserARN, "iam-user", "", "the `ARN` of Snowflake's IAM user: STORAGE_AWS_IAM_USER_ARN in the output of DESCRIBE INTEGRATION")
	flags.StringVar(&ids.ExternalID, "external-id", "", "Snowflake's external `ID`: STORAGE_AWS_EXTERNAL_ID in the output of DESCRIBE INTEGRATION")
	flags.StringVar(&ids.Channel, "channel", "", "the `ARN` of the pipe's queue: notification_channel in the output of DESCRIBE PIPE")
	flags.StringVar(&ids.AnalystRole, "analyst-role", "", "the Snowflake `ROLE` that may read the mirror (default TAILRACE_READER)")
	flags.StringVar(&only, "only", "", "print one `part`: sql, writer-policy, reader-policy, trust-policy, notification or analyst-grants")
	return cmd
}

func printSetup(to io.Writer, statements []string, documents []driver.Document, only string) error {
	text := strings.Join(statements, ";\n") + ";\n"
	switch at := slices.IndexFunc(documents, func(d driver.Document) bool { return d.Name == only }); {
	case at >= 0:
		text = documents[at].Text + "\n"
	case only == "":
		for _, d := range documents {
			text += fmt.Sprintf("\n-- %s: %s\n-- %s\n", d.Name, d.Purpose, strings.ReplaceAll(d.Text, "\n", "\n-- "))
		}
	case only != "sql":
		parts := []string{"sql"}
		for _, d := range documents {
			parts = append(parts, d.Name)
		}
		return fmt.Errorf("this setup has no part %.40q; it has %s (the others are for a staging area in S3)", only, strings.Join(parts, ", "))
	}
	_, err := io.WriteString(to, text)
	return failed(err)
}
