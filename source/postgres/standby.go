package postgres

import (
	"context"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A primary and its standbys have one identity, and each has slots of its own. So an address that comes to lead to a
// standby would look like the loss of the slot, and a new snapshot would abandon that slot on the primary.

// errSlotOnPrimary is transient, since the standby may be about to become the primary.
func errSlotOnPrimary(slot string) error {
	return source.Interrupted(check.Errorf("the source is a standby, and slot %s is on the primary", slot).
		WithFix("point the source URL at the primary, or to move the mirror, use tailrace mirror drop there and then tailrace mirror run --recopy here"))
}

// isOnPrimaryOf reports whether a server is a standby, and the token's slot is its primary's. slot is what the server
// has under that slot's name.
func (t resumeToken) isOnPrimaryOf(server pg.Server, slot pg.Slot) bool {
	return server.Standby && (slot.Synced || (!slot.Exists && !t.standby))
}

// warnOfSlotOnPrimary is for a new snapshot of a mirror that has run before. Such a snapshot has no position, which would
// tell where the mirror's last slot was.
func (s *Source) warnOfSlotOnPrimary(ctx context.Context) error {
	if !s.server.Standby || !s.established {
		return nil
	}
	slot, err := pg.ReadSlot(ctx, s.conn, s.slot)
	if err == nil && !slot.Exists {
		s.log.WarnContext(ctx, "the standby does not have the mirror's slot, which may still retain WAL on the primary",
			"slot", s.slot, "fix", "if the primary has it, run there: "+pg.DropStatement(s.slot))
	}
	return pg.Classify(err)
}

// errStandbyBehind is for a standby that has been restarted, and replays some of the log again. Until it has, its
// catalog is older than the mirror's tables.
func errStandbyBehind(replayed, stored pglogrepl.LSN) error {
	return source.Interrupted(check.Errorf("the standby has replayed the log up to %s, and has yet to reach the stored position %s", replayed, stored).
		WithFix("check that it follows its primary"))
}

// whereToRun returns the end of a fix whose statement writes to the database.
func (s *Source) whereToRun() string {
	if s.server.Standby {
		return " on the primary"
	}
	return ""
}

// beginLevelWithStream takes a re-snapshot's transaction snapshot. A load balancer may have given the connection to
// another server, and a standby that is behind would lack rows that have been streamed.
func (st *streamer) beginLevelWithStream(ctx context.Context, conn *pgx.Conn) (seen pg.Visibility, err error) {
	server, err := pg.Inspect(ctx, conn)
	if err == nil {
		seen, err = pg.BeginSnapshot(ctx, conn, server)
	}
	replayed, _ := seen.Position()
	if err == nil && (server.Standby != st.source.server.Standby || (server.Standby && replayed < st.token.reached)) {
		err = source.Interrupted(check.Errorf("a new connection to the source has reached another server than the replication stream's, or the standby has been promoted").
			WithFix("give an address that leads to one server"))
	}
	return seen, err
}

// restartIfUnclear starts a table's re-snapshot again if there is no telling whether it has the open transaction's
// rows. That happens only on a standby, to a transaction that was replayed just as the re-snapshot began.
func (st *streamer) restartIfUnclear(ctx context.Context, t *tableState) {
	if t.Next == nil {
		return
	}
	if seen := st.resnapshot.firstVisibility(); seen != nil && !seen.Sees(st.open()) && !seen.Misses(st.open()) {
		st.RequestResnapshot(ctx, t, "the standby replayed a change of the table just as the snapshot began", st.openLSN)
	}
}
