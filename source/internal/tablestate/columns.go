package tablestate

import (
	"context"
	"log/slog"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// MaxMissingValueBytes keeps a missing value, which older rows get for a new column, short enough to be written into
// SQL. A table whose new column has a longer one gets a re-snapshot.
const MaxMissingValueBytes = 4 << 10

// AdmitsMissingValue reports whether the sink can give older rows a value for a new column, without a re-snapshot.
func AdmitsMissingValue(opts driver.SourceOptions, column envelope.Column, text []byte) bool {
	alone := &envelope.Table{Columns: []envelope.Column{column}}
	row := &envelope.Change{Table: alone, Op: envelope.Create, After: envelope.Row{{State: envelope.Present, Text: text}}}
	return !opts.WholeRows && opts.Admit(alone)(row) == nil
}

// WarnOfResemblingColumn logs that a column, given as schema.table.column, is excluded although the user has not
// named it.
func WarnOfResemblingColumn(ctx context.Context, log *slog.Logger, column, because string) {
	log.WarnContext(ctx, "the column may hold excluded values, and is excluded too", "column", column, "because", because,
		"fix", "to mirror it, give --allow-columns "+column+", or to erase its history, add it to --exclude-columns")
}
