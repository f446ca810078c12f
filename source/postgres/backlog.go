package postgres

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/slotguard"
)

// Backlog is how a slot stands.
type Backlog struct {
	Exists, Lost bool
	// Unread is the bytes of WAL after its position, and Retained those that it keeps.
	Unread, Retained uint64
	// Room is how many more may be written before max_slot_wal_keep_size, or nil if that is not set.
	Room *uint64
}

// Backlog looks a slot up.
func (s *Source) Backlog(ctx context.Context, slot string) (Backlog, error) {
	u, err := slotguard.Find(ctx, s.conn, slot)
	if u == nil {
		return Backlog{}, err
	}
	return Backlog{Exists: true, Lost: u.Lost, Unread: u.Unread, Retained: u.Retained, Room: u.Room}, nil
}

// Reached returns the LSN below which a position has every commit, or 0 for one that is not Postgres's.
func Reached(p envelope.Position) uint64 {
	b, _ := parseBookmark(p.Token)
	return uint64(b.reached)
}
