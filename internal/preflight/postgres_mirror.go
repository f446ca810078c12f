package preflight

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/postgres"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
	"github.com/tailrace-cdc/tailrace/source/postgres/preflight"
)

func (c *mirrorCheck) postgres(parts *mirror.Anatomy) check.Check {
	address, err := pg.ParseURL(parts.Postgres.URL)
	if err != nil { // a file that it names has gone since
		return check.Check{"server", func(context.Context, check.Notes) error { return err }}
	}
	p := preflight.Reader{Address: address, Streams: true, Slot: parts.Slot, Then: func(ctx context.Context, n check.Notes, s preflight.Session) error {
		judgeGap(n.In("slots"), parts, s.Slot)
		return c.lookAtTables(ctx, n.In("tables"), *parts.Postgres)
	}}
	if !parts.HasCeiling {
		p.Ceiling = "give up the slot in time with --wal-ceiling"
	}
	return p.Check()
}

func judgeGap(n check.Notes, parts *mirror.Anatomy, slot pg.Slot) {
	gap := fmt.Sprintf("slot %s is gone, and with it the changes since the mirror last ran", parts.Slot)
	if slot.Lost {
		gap = fmt.Sprintf("the server removed WAL that slot %s needed (see max_slot_wal_keep_size)", parts.Slot)
	}
	switch {
	case !parts.Resumes || (slot.Exists && !slot.Lost):
	case parts.RecopiesOnGap:
		n.Add(check.Warning, gap+", so every table will be copied again")
	default:
		n.Add(check.Problem, gap, "copy every table again with tailrace mirror resync, or run once with --recopy")
	}
}

func (c *mirrorCheck) lookAtTables(ctx context.Context, n check.Notes, cfg postgres.Config) error {
	cfg.Logger = n.Logger()
	source, err := postgres.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer source.Close()
	tables, err := source.Audit(ctx)
	if c.tables.Store(&tables); n.Report(err) {
		n.OK("%s can be published, copied and followed", humanize.Counted(len(tables), "table"))
	}
	return nil
}
