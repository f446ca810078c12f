package preflight

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
	"github.com/tailrace-cdc/tailrace/source/postgres/slotguard"
)

// checkSlots reports on the reader's slot, and on other slots that are idle or lost. It leaves the reader to say what
// follows if its own slot is lost or gone.
func (p Reader) checkSlots(ctx context.Context, n check.Notes, s Session) error {
	if s.Slot.Exists && s.Slot.Database != s.Server.Database {
		n.Add(check.Problem, fmt.Sprintf("slot %s is not one of database %s", p.Slot, s.Server.Database), "check the database's name, or choose another name for the slot")
	}
	slots, err := slotguard.List(ctx, s.Conn, "")
	for _, u := range slots {
		unread := func(state string) {
			n.Report(check.Tolerate(pg.ErrorWithSQL(fmt.Sprintf("slot %s of database %s %s", u.Name, u.Database, state),
				"if nothing is to read it again, run %s", pg.DropStatement(u.Name))))
		}
		switch own := u.Name == p.Slot; {
		case own && (u.Lost || u.Database != s.Server.Database):
		case own && u.Active:
			n.Add(check.Warning, fmt.Sprintf("slot %s is in use", u.Name), "stop whatever reads it before you start another process on it")
		case own:
			n.OK("slot %s is free, and retains %s of WAL", u.Name, humanize.Bytes(u.Retained))
		case u.Lost:
			unread("is lost, and still counts towards max_replication_slots")
		case !u.Active:
			unread(fmt.Sprintf("is idle, and retains %s of WAL", humanize.Bytes(u.Retained)))
		}
	}
	if err != nil || s.Slot.Exists {
		return err
	}
	return checkPrepared(ctx, n, s)
}

// checkPrepared finds the transactions that a new slot would wait for, and that may never end.
func checkPrepared(ctx context.Context, n check.Notes, s Session) error {
	type prepared struct{ ID, Database string }
	found, err := pg.Collect[prepared](ctx, s.Conn, `SELECT gid, database FROM pg_prepared_xacts WHERE prepared < now() - interval '1 minute' ORDER BY prepared`)
	for _, t := range found {
		n.Add(check.Warning, fmt.Sprintf("transaction %s of database %s has been prepared for over a minute, and a new slot waits for it to end", t.ID, t.Database),
			"have its owner commit it, or roll it back")
	}
	return err
}
