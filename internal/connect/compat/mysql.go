package compat

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/preflight"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	mysqlconnector "github.com/tailrace-cdc/tailrace/source/mysql/connector"
)

func (e examination) mysql(r *mysqlconnector.Preflight, offset *[]byte) check.Check {
	return preflight.MySQL(r.Address(), func(ctx context.Context, n check.Notes, server *binlog.Server) error {
		offsets, tables := n.In("offsets"), n.In("tables")
		if offset != nil {
			if start, err := r.Start(ctx, server, *offset); offsets.Report(err) {
				offsets.OK("%s", start)
			}
		}
		if !sound(e.report, "table.") {
			tables.Add(check.Warning, "the tables were not checked", "mend the errors in their filters")
		} else if captured, err := r.Tables(ctx, server, tables.Logger()); tables.Report(err) {
			tables.OK("%s can be captured", humanize.Counted(captured, "table"))
			if definitions, err := r.Definitions(ctx, server); tables.Report(err) {
				e.describeNulls(tables, definitions)
			}
		}
		return nil
	})
}
