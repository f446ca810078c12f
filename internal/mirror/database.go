package mirror

import (
	"context"
	"encoding/json"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/postgres"
)

// A database is a source that is not topics.
type database interface {
	source.Source
	origin
	// Claim shuts out other processes by a name, which in Postgres is the slot's.
	Claim(ctx context.Context, slot string) error
	Tables(ctx context.Context, from envelope.Checkpoint) ([]*envelope.Table, error)
	ResolveExclusions(context.Context) (json.RawMessage, error)

	check(context.Context) error
	// checkSlot fails with a ForeignError if another database of the server has the slot.
	checkSlot(ctx context.Context, slot string) error
	review(ctx context.Context, names []string) (postgres.Review, error)
	// warn logs what a person should know when a process starts.
	warn(context.Context)
	// describe tells how far its log is ahead of a position.
	describe(ctx context.Context, slot string, at envelope.Position, s *Stage) error
	// planRetirement returns what removes all that a mirror has made there. It fails for a database that is not the mirror's.
	planRetirement(ctx context.Context, slot, sharers string, at envelope.Position) (retire func() ([]string, error), err error)
	freeze(ctx context.Context, mirrored envelope.Checkpoint) (present, error)
}

// A present is a database at one position.
type present interface {
	// lsn is the Before at which a mirror stands just there, and reachedBy reports whether a position does.
	lsn() uint64
	reachedBy(envelope.Position) bool
	// tables returns those that are selected, with the IDs of a mirror that stands there.
	tables(mirrored []*envelope.Table) []*envelope.Table
	Matches(*envelope.Table) bool
	// read takes the source's share of a step.
	read(context.Context, *envelope.Table, *verify.Check) error
	close()
}

// openDatabase takes Postgres's config, which has all that any database needs.
func (m *Mirror) openDatabase(ctx context.Context, cfg postgres.Config) (database, error) {
	if binlog.IsURL(cfg.URL) {
		return m.openMySQL(ctx, cfg)
	}
	pg, err := postgres.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return postgresDatabase{pg}, nil
}
