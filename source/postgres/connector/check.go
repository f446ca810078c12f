package connector

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/postgres/preflight"
)

// Check implements debezium.Configured.
func (c *config) Check(in debezium.CheckInput) (check.Check, bool) {
	if !in.Valid("database.", "driver.") {
		return check.Check{}, false
	}
	return NewPreflight(c).check(in), true
}

func (r *Preflight) check(in debezium.CheckInput) check.Check {
	p := preflight.Reader{Address: r.Address, Streams: r.Slot != "", Slot: r.Slot, TakesStandby: true}
	if !r.HasCeiling {
		p.Ceiling = "give up the slot in time with tailrace.slot.wal.ceiling.mb"
	}
	p.Then = func(ctx context.Context, n check.Notes, s preflight.Session) error {
		offsets, tables := n.In("offsets"), n.In("tables")
		if s.Slot.Exists && s.Slot.Plugin != "pgoutput" && s.Slot.Database == s.Server.Database {
			n.In("slots").Add(check.Warning, fmt.Sprintf("slot %s is one of %s, and will be replaced by one of pgoutput", r.Slot, s.Slot.Plugin),
				"for that to leave no gap, the server needs one more free slot, and the test_decoding plugin")
		}
		var stored []byte
		if in.Offset != nil {
			stored = *in.Offset
		}
		if offsets.Report(r.Begin(s.Conn, s.Server, stored, tables.Logger())) {
			if start, err := r.Start(ctx, s.Slot); err != nil {
				offsets.Report(err)
			} else if in.Offset != nil {
				offsets.OK("%s", start)
			}
		}
		if !in.Valid("table.", "schema.include", "schema.exclude", "publication.") {
			tables.Add(check.Warning, "the tables were not checked", "mend the errors in their filters and their publication's settings")
		} else if captured, err := r.Tables(ctx); tables.Report(err) {
			tables.OK("%s can be captured", humanize.Counted(captured, "table"))
			if definitions, err := r.Definitions(ctx); tables.Report(err) {
				in.DescribeNulls(tables, definitions)
			}
		}
		return nil
	}
	return p.Check()
}
