package mirror

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/postgres"
)

type postgresDatabase struct{ *postgres.Source }

func (d postgresDatabase) check(context.Context) error { return d.CheckServer() }
func (d postgresDatabase) warn(ctx context.Context)    { d.WarnOfIdleSlots(ctx, slotPrefix) }

func (d postgresDatabase) identify(ctx context.Context) (string, error) { return d.Identity(ctx) }

func (d postgresDatabase) differs(ctx context.Context, identity string, at envelope.Checkpoint) (string, error) {
	now, err := d.Identity(ctx)
	if err != nil {
		return "", err
	}
	return differsFrom(now, identity, at), nil
}

func (d postgresDatabase) checkSlot(ctx context.Context, slot string) error {
	other, err := d.SlotElsewhere(ctx, slot)
	if other != "" {
		return foreign("the mirror's slot %s belongs to database %s of this server; check the source URL, or give this database a mirror of its own, with another --name", slot, other)
	}
	return err
}

func (d postgresDatabase) review(ctx context.Context, names []string) (postgres.Review, error) {
	return d.Review(ctx, names)
}

func (d postgresDatabase) describe(ctx context.Context, slot string, at envelope.Position, s *Stage) error {
	backlog, err := d.Backlog(ctx, slot)
	switch {
	case err != nil:
		return err
	case !backlog.Exists && at == envelope.Position{}:
		s.Detail = "there is no slot until the first copy is whole"
	case !backlog.Exists || backlog.Lost:
		return check.Errorf("slot %s is gone, or has lost WAL", slot).
			WithFix("unless the mirror copies again by itself (see on.gap and wal.ceiling), check --source, or use tailrace mirror resync")
	default:
		s.Lag, s.Detail = &Lag{Count: backlog.Unread, Unit: "bytes"}, fmt.Sprintf("slot %s retains %s of WAL", slot, humanize.Bytes(backlog.Retained))
		if backlog.Room != nil {
			s.Detail += fmt.Sprintf(", %s short of max_slot_wal_keep_size", humanize.Bytes(*backlog.Room))
		}
	}
	return nil
}

func (d postgresDatabase) planRetirement(ctx context.Context, slot, sharers string, at envelope.Position) (func() ([]string, error), error) {
	return func() ([]string, error) { return d.DropSlot(ctx, slot, sharers) }, d.CheckOwner(ctx, slot, at.Source)
}

func (d postgresDatabase) freeze(ctx context.Context, mirrored envelope.Checkpoint) (present, error) {
	p, err := d.OpenSnapshot(ctx, mirrored)
	return postgresPresent{p}, err
}

// A postgresPresent ends with its database's connection.
type postgresPresent struct{ *postgres.Snapshot }

func (p postgresPresent) lsn() uint64                                { return p.LSN }
func (p postgresPresent) reachedBy(at envelope.Position) bool        { return postgres.Reached(at) == p.LSN }
func (p postgresPresent) tables([]*envelope.Table) []*envelope.Table { return p.Tables() }
func (p postgresPresent) close()                                     { p.Close() }

func (p postgresPresent) read(ctx context.Context, t *envelope.Table, check *verify.Check) error {
	return check.ReadSource(ctx, func(ctx context.Context, query func(string) string, width int, each func([]*string) error) error {
		values := make([]*string, width)
		return p.Query(ctx, t, query, width, func(row envelope.Row) error {
			for i := range row {
				if values[i] = nil; row[i].State != envelope.Null {
					values[i] = new(string(row[i].Text))
				}
			}
			return each(values)
		})
	})
}
