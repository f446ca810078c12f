package connector

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/preflight"
)

// Check implements debezium.Configured.
func (c *config) Check(in debezium.CheckInput) (check.Check, bool) {
	if !in.Valid("database.", "driver.") {
		return check.Check{}, false
	}
	p := preflight.Reader{Address: c.address, Streams: c.Settings().Snapshot.Stream}
	if p.Streams {
		p.Slot = c.slot.Name
	}
	if c.ceiling == 0 {
		p.Ceiling = "set tailrace.slot.wal.ceiling.mb, so that Tailrace drops the slot before the disk fills"
	}
	p.Then = func(ctx context.Context, n check.Notes, s preflight.Session) error {
		offsets, tables := n.In("offsets"), n.In("tables")
		if s.Slot.Exists && s.Slot.Plugin != "pgoutput" && s.Slot.Database == s.Server.Database {
			n.In("slots").Add(check.Warning, fmt.Sprintf("slot %s is one of %s, and will be replaced by one of pgoutput", p.Slot, s.Slot.Plugin),
				"for that to leave no gap, the server needs one more free slot, and the test_decoding plugin")
		}
		var stored []byte
		if in.Offset != nil {
			stored = *in.Offset
		}
		r, err := c.newDryRun(ctx, s, stored, tables.Logger())
		if offsets.Report(err) {
			if start, err := r.describeStart(ctx, s.Slot); err != nil {
				offsets.Report(err)
			} else if in.Offset != nil {
				offsets.OK("%s", start)
			}
		}
		if in.Valid("table.", "schema.include", "schema.exclude", "publication.") {
			in.ReportTables(ctx, tables, r)
		} else {
			tables.Add(check.Warning, "the tables were not checked", "fix the errors in their filters and their publication's settings")
		}
		return nil
	}
	return p.Check(), true
}
