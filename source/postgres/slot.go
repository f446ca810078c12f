package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
	"github.com/tailrace-cdc/tailrace/source/postgres/slotguard"
)

// Claim takes the sole right to a slot, which need not exist yet, until Close.
func (s *Source) Claim(ctx context.Context, slot string) (err error) {
	if err := s.CheckServer(ctx); err != nil {
		return err
	}
	if s.repl, err = pg.ConnectForReplication(ctx, s.address); err != nil {
		return err
	}
	s.slot = slot
	if err := pg.Claim(ctx, s.repl, slot); err != nil {
		return err
	}
	if s.identity, err = s.server.Identity(ctx, s.repl); err != nil || !s.server.Standby {
		return err
	}
	found, err := pg.ReadSlot(ctx, s.conn, slot)
	if found.Synced {
		return errSlotOnPrimary(slot)
	}
	return pg.Classify(err)
}

// createSlot makes the slot anew, and exports its transaction snapshot.
func (s *Source) createSlot(ctx context.Context) (start pglogrepl.LSN, snapshot string, err error) {
	if err := s.dropSlot(ctx, s.conn, 0); err != nil {
		return 0, "", err
	}
	s.server.LogSlotWait(ctx, s.log, "creating the replication slot", "slot", s.slot)
	return pg.NewSlot{Name: s.slot, Failover: s.server.SynchronisesSlots()}.Create(ctx, s.repl)
}

// dropSlot drops the slot if it stands at an LSN, or for 0 wherever it stands.
func (s *Source) dropSlot(ctx context.Context, conn *pgx.Conn, at pglogrepl.LSN) error {
	_, err := conn.Exec(ctx, `
		SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
		WHERE slot_name = $1 AND database = current_database() AND $2::pg_lsn IN ('0/0', confirmed_flush_lsn)`, s.slot, at.String())
	if err != nil {
		return fmt.Errorf("drop slot %s: %w", s.slot, err)
	}
	return nil
}

// abandonSlot drops the slot of an initial snapshot that did not finish. The failure may have broken the other
// connections, so it opens its own. By then another process may have made the slot anew, so it drops only a slot that
// stands at start.
func (s *Source) abandonSlot(ctx context.Context, start pglogrepl.LSN) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pg.CleanupTimeout)
	defer cancel()
	conn, err := pg.Connect(ctx, s.address)
	if err == nil {
		err = errors.Join(s.dropSlot(ctx, conn, start), conn.Close(ctx))
	}
	if err != nil {
		s.log.WarnContext(ctx, "the slot of an unfinished snapshot may remain and retain WAL",
			"slot", s.slot, "error", err, "fix", "run the mirror again, or drop it")
	}
}

// resumePoint checks that the slot still holds everything after a position.
func (s *Source) resumePoint(ctx context.Context, from envelope.Position) (*replay, error) {
	token, err := parseResumeToken(from.Token)
	if err != nil {
		return nil, err
	}
	stored := token.reached
	var end pglogrepl.LSN
	slot, err := pg.ReadSlot(ctx, s.conn, s.slot)
	if err == nil {
		err = s.conn.QueryRow(ctx, `SELECT (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END)::text`).Scan(&end)
	}
	switch confirmed := slot.Confirmed; {
	case err != nil:
		return nil, err
	case token.isOnPrimaryOf(s.server, slot):
		return nil, errSlotOnPrimary(s.slot)
	case !slot.Exists && token.standby && !s.server.Standby:
		return nil, needsSnapshot("slot %s was on a standby, and this server has neither it nor the changes after %s", s.slot, stored)
	case !slot.Exists:
		return nil, needsSnapshot("slot %s is gone, and with it the changes after %s", s.slot, stored)
	case slot.Lost:
		return nil, needsSnapshot("%s", slot.Loss(s.slot))
	case confirmed > stored:
		return nil, needsSnapshot("slot %s was moved or made anew, so the changes from %s to %s are gone", s.slot, stored, confirmed)
	case end < stored && s.server.Standby:
		return nil, errStandbyBehind(end, stored)
	case end < stored:
		return nil, needsSnapshot("the source's log ends at %s, before the stored position %s, as after a restore", end, stored)
	default:
		return newReplay(confirmed, token), nil
	}
}

// WarnOfIdleSlots logs the database's other slots that start with prefix and
// that nothing is reading.
func (s *Source) WarnOfIdleSlots(ctx context.Context, prefix string) {
	// The warning is optional, and the cause of any error here will show again.
	slots, _ := slotguard.List(ctx, s.conn, prefix)
	for _, slot := range slots {
		if slot.Local && !slot.Active && slot.Name != s.slot {
			s.log.WarnContext(ctx, "the slot of another mirror is idle, and retains WAL",
				"slot", slot.Name, "fix", "if that mirror will not run again, use tailrace mirror drop with that mirror's own --target")
		}
	}
}
