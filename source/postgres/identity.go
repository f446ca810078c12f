package postgres

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Identity returns the name of the database that positions have as their Source. It is the same on a standby, and
// differs for every other server or database.
func (s *Source) Identity(ctx context.Context) (string, error) {
	if s.identity != "" {
		return s.identity, nil
	}
	repl, err := pg.ConnectForReplication(ctx, s.address)
	if err != nil {
		return "", err
	}
	defer func() { _ = repl.Close(ctx) }()
	return s.server.Identity(ctx, repl)
}

// SlotElsewhere returns the name of another database of the server that has a slot, or "" if none has.
func (s *Source) SlotElsewhere(ctx context.Context, slot string) (string, error) {
	found, err := pg.ReadSlot(ctx, s.conn, slot)
	if err != nil || !found.Exists || found.Database == s.server.Database {
		return "", pg.Classify(err)
	}
	return found.Database, nil
}

// Differs implements driver.Conn.
func (s *Source) Differs(ctx context.Context, identity string, at envelope.Checkpoint) (string, error) {
	now, err := s.Identity(ctx)
	if err != nil {
		return "", err
	}
	return driver.CompareIdentity(now, identity, at), nil
}
