package postgres

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/postgres/preflight"
)

// Check implements driver.Source. It checks the server and the role, then the mirror's slot, then the tables.
func (d database) Check(opts driver.SourceOptions, in driver.CheckInput) check.Check {
	reader := preflight.Reader{Address: d.address, Streams: true, Slot: in.Slot}
	if !in.HasCeiling {
		reader.Ceiling = "set --wal-ceiling, so that Tailrace drops the slot before the disk fills"
	}
	reader.Then = func(ctx context.Context, n check.Notes, s preflight.Session) error {
		token, _ := parseResumeToken(in.From.Position.Token) // A run reports a damaged token.
		switch slots := n.In("slots"); {
		case in.From.IsZero():
		case token.isOnPrimaryOf(s.Server, s.Slot):
			slots.Report(errSlotOnPrimary(in.Slot))
		case s.Slot.Lost:
			in.ReportGap(slots, s.Slot.Loss(in.Slot))
		case !s.Slot.Exists:
			in.ReportGap(slots, fmt.Sprintf("slot %s is gone, and with it the changes since the mirror last ran", in.Slot))
		}
		return d.checkTables(ctx, n.In("tables"), opts, in)
	}
	return reader.Check()
}

func (d database) checkTables(ctx context.Context, n check.Notes, opts driver.SourceOptions, in driver.CheckInput) error {
	opts.Logger = n.Logger()
	s, err := Open(ctx, d.url, opts)
	if err != nil {
		return err
	}
	defer s.Close()
	tables, err := s.Audit(ctx)
	in.Found(tables)
	if n.Report(err) {
		n.OK("%s can be published, snapshotted and streamed", humanize.Counted(len(tables), "table"))
	}
	return nil
}
