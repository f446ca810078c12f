package connector

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// Check implements debezium.Configured.
func (c *config) Check(in debezium.CheckInput) (check.Check, bool) {
	if !in.Valid("database.") {
		return check.Check{}, false
	}
	return NewPreflight(c).check(in), true
}

func (r *Preflight) check(in debezium.CheckInput) check.Check {
	return binlog.Preflight(r.Address(), func(ctx context.Context, n check.Notes, server *binlog.Server) error {
		offsets, tables := n.In("offsets"), n.In("tables")
		if in.Offset != nil {
			if start, err := r.Start(ctx, server, *in.Offset); offsets.Report(err) {
				offsets.OK("%s", start)
			}
		}
		if !in.Valid("table.") {
			tables.Add(check.Warning, "the tables were not checked", "mend the errors in their filters")
		} else if captured, err := r.Tables(ctx, server, tables.Logger()); tables.Report(err) {
			tables.OK("%s can be captured", humanize.Counted(captured, "table"))
			if definitions, err := r.Definitions(ctx, server); tables.Report(err) {
				in.DescribeNulls(tables, definitions)
			}
		}
		return nil
	})
}
