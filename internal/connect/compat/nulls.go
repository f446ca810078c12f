package compat

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
)

// describeNulls lists the columns in which Debezium, under this config, writes a NULL as the column's default, where
// Tailrace writes null. It also gives the config lines that restore Debezium's output.
func (e connectorCheck) describeNulls(n check.Notes, tables []envelope.Table) {
	var inRows, inKeys []string
	for _, t := range tables {
		rows, key := e.parts.Source.(debezium.Configured).Settings().DefaultedColumns(t)
		inRows, inKeys = append(inRows, rows...), append(inKeys, key...)
	}
	lines := e.replacingLines("value.converter")
	// The transforms follow the value converter's setting, so they need lines of their own only if it needs none.
	if lines == nil {
		lines = e.withFileHint("", e.parts.Transforms.NullsAsInConnect()...)
	}
	warnOfNulls(n, "values", inRows, lines)
	warnOfNulls(n, "keys", inKeys, append(e.replacingLines("key.converter"), e.replacingLines("header.converter")...))
}

func warnOfNulls(n check.Notes, part string, columns, lines []string) {
	if len(columns) > 0 && len(lines) > 0 {
		n.Add(check.Warning, "the "+part+" of records have null for a NULL in these columns, where Debezium writes the column's default: "+
			strings.Join(columns, ", "), lines...)
	}
}

// replacingLines returns the advice that makes a converter replace nulls with defaults, or nil if it already behaves as
// Connect's does.
func (e connectorCheck) replacingLines(converterKey string) []string {
	if line := converter.NullsOf(e.parts.Converters[converterKey]).AsInConnect; line != "" {
		return e.withFileHint(converterKey, line)
	}
	return nil
}

// withFileHint prefixes config lines with the file that they belong in. A converter's settings count only in the file
// that names its class.
func (e connectorCheck) withFileHint(converterKey string, lines ...string) []string {
	if len(lines) == 0 {
		return nil
	}
	place := "the connector's config"
	if converterKey != "" && strings.TrimSpace(e.config[converterKey]) == "" {
		place = "the worker's properties"
	}
	return append([]string{"if consumers depend on Debezium's bytes, add to " + place + ":"}, lines...)
}
