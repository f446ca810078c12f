package debezium

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

// CheckInput is what tailrace check knows of a connector before it reaches the database.
type CheckInput struct {
	// Offset is nil if the offset store was not read. It points to nil if the store has no offset for the connector.
	Offset *[]byte
	// Valid reports whether every key that starts with one of the given prefixes is free of errors.
	Valid func(prefixes ...string) bool
	// DescribeNulls notes the columns whose NULLs Debezium would write as their defaults.
	DescribeNulls func(check.Notes, []envelope.Table)
}

// TableChecker finds what a run would find of its tables, and changes nothing.
type TableChecker interface {
	// CheckTables returns the number of captured tables, and all their problems as one joined error.
	CheckTables(context.Context) (captured int, err error)
	// Definitions describes the captured tables.
	Definitions(context.Context) ([]envelope.Table, error)
}

// ReportTables notes whether a connector's tables can be captured.
func (in CheckInput) ReportTables(ctx context.Context, n check.Notes, tables TableChecker) {
	captured, err := tables.CheckTables(ctx)
	if !n.Report(err) {
		return
	}
	n.OK("%s can be captured", humanize.Counted(captured, "table"))
	if definitions, err := tables.Definitions(ctx); n.Report(err) {
		in.DescribeNulls(n, definitions)
	}
}
