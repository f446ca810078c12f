package mysql

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// Check implements driver.Source. It checks the server and the user, then the tables, then the stored position.
func (d database) Check(opts driver.SourceOptions, in driver.CheckInput) check.Check {
	return binlog.Preflight(d.address, func(ctx context.Context, n check.Notes, _ *binlog.Server) error {
		inTables := n.In("tables")
		opts.Logger = inTables.Logger()
		s, err := Open(ctx, d.url, opts)
		if err != nil {
			return err
		}
		defer s.Close()
		tables, err := s.Audit(ctx)
		in.Found(tables)
		if inTables.Report(err) {
			inTables.OK("%s can be snapshotted and streamed", humanize.Counted(len(tables), "table"))
		}
		if in.From.IsZero() {
			return nil
		}
		if _, err := s.Tables(ctx, in.From); errors.Is(err, envelope.ErrNeedsSnapshot) {
			in.ReportGap(n.In("binlog"), err.Error())
		}
		return nil
	})
}
