package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgerrcode"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// CheckOwner fails unless this database has a slot, or is the one that a position came from. The position may be zero.
func (s *Source) CheckOwner(ctx context.Context, slot string, at envelope.Position) error {
	identity := at.Source
	found, err := pg.ReadSlot(ctx, s.conn, slot)
	if err != nil || (found.Exists && found.Database == s.server.Database) || (!found.Exists && identity == "") {
		return err
	}
	repl, err := pg.ConnectForReplication(ctx, s.address)
	if err != nil {
		return err
	}
	defer func() { _ = repl.Close(ctx) }()
	own, err := s.server.Identity(ctx, repl)
	if err == nil && own != identity {
		return check.Errorf("the mirror's snapshot came from %s, and the source is %s, which has no slot %s", cmp.Or(identity, found.Database), own, slot).
			WithFix("check the source URL")
	}
	switch token, unreadable := parseResumeToken(at.Token); {
	case err != nil || unreadable != nil:
	case token.isOnPrimaryOf(s.server, found):
		return errSlotOnPrimary(slot)
	case token.standby: // That standby may be gone for good, so this is no reason to refuse.
		s.slotElsewhere = true
	}
	return err
}

// DropSlot drops a slot, once no process uses it. It then drops the publication, unless that is External or may be read
// by a slot whose name matches the regular expression sharers. It returns a line for each thing that it did.
func (s *Source) DropSlot(ctx context.Context, slot, sharers string) (done []string, err error) {
	if err := s.Claim(ctx, slot); err != nil {
		return nil, err
	}
	found, err := pg.ReadSlot(ctx, s.conn, slot)
	if err == nil && found.Exists {
		err, done = s.dropSlot(ctx, s.conn, 0), append(done, "dropped slot "+slot)
	} else if err == nil && s.slotElsewhere {
		done = append(done, fmt.Sprintf("did not drop slot %s, which was on a standby and is not on this server; "+
			"it retains WAL until you run this there: %s", slot, pg.DropStatement(slot)))
	}
	if err != nil || s.cfg.External {
		return done, err
	}
	var published bool
	var sharer *string
	err = s.conn.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = $1),
		       (SELECT min(slot_name::text) FROM pg_replication_slots WHERE database = current_database() AND slot_name ~ $2)`,
		s.cfg.Publication, sharers).Scan(&published, &sharer)
	switch {
	case err != nil || !published:
		return done, pg.Classify(err)
	case sharer != nil:
		return append(done, fmt.Sprintf("kept publication %s, which slot %s reads too", s.cfg.Publication, *sharer)), nil
	case s.server.Standby:
		return append(done, fmt.Sprintf("kept publication %s, which a standby cannot drop; unless another mirror reads it, run DROP PUBLICATION %s on the primary", s.cfg.Publication, s.publicationSQL())), nil
	}
	if _, err := s.conn.Exec(ctx, "DROP PUBLICATION "+s.publicationSQL()); pg.HasCode(err, pgerrcode.InsufficientPrivilege) {
		return append(done, fmt.Sprintf("kept publication %s, which another role owns; have that role run DROP PUBLICATION %s", s.cfg.Publication, s.publicationSQL())), nil
	} else if err != nil {
		return done, fmt.Errorf("drop publication %s: %w", s.cfg.Publication, err)
	}
	return append(done, "dropped publication "+s.cfg.Publication), nil
}
