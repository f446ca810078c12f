package main

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/tailrace-cdc/tailrace/internal/ui/console"
)

func printJSON(to io.Writer, value any) error {
	encoder := json.NewEncoder(to)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// logFormat is the --log-format flag of the long-running commands.
type logFormat string

func addLogFormat(cmd *cobra.Command) *logFormat {
	format := logFormat("text")
	cmd.Flags().Var(&format, "log-format", "the log's format (on a terminal, text also shows progress): `text|json`")
	return &format
}

func (f *logFormat) String() string { return string(*f) }
func (f *logFormat) Type() string   { return "format" }

func (f *logFormat) Set(value string) error {
	if value != "text" && value != "json" {
		return errors.New("write text or json")
	}
	*f = logFormat(value)
	return nil
}

func (f *logFormat) console(cmd *cobra.Command) *console.Console {
	return console.New(cmd.ErrOrStderr(), *f == "json")
}
