// Package postgres reads the changes of a Postgres database, version 14 or
// later, through logical replication with pgoutput.
//
// It needs no event trigger. Schema changes are worked out from the Relation messages in the log and from reads of the
// catalog. A table with a change that these cannot account for gets a re-snapshot while the others go on.
// docs/internals/sources.md has the reasoning.
//
// Its Go API is not promised.
package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Source is a database opened for reading. Claim comes before Read.
type Source struct {
	url        string
	cfg        driver.SourceOptions
	log        *slog.Logger
	conn       *pgx.Conn      // for the catalog and the initial snapshot
	repl       *pgconn.PgConn // nil until Claim
	replStream *pg.Stream     // nil until streaming starts
	address    *pgx.ConnConfig
	server     pg.Server
	identity   string // set by Claim
	slot       string
	ids        tableIDs
	auditing   bool // makes a catalog read accept a publication that leaves out some kinds of change

	// slotElsewhere is set by CheckOwner if the slot was on a standby, and this server does not have it.
	slotElsewhere bool
	// established is set for a mirror that has run before. A problem with a single table does not stop such a mirror.
	established bool
	// firstSelection is set until a new mirror's first catalog read, which excludes no column just for having the name
	// of an excluded one. The exception is what a guard has as resolved.
	firstSelection bool
	selectors      map[uint32]string  // as of the latest catalog snapshot
	everSelected   map[uint32]bool    // every table that has been selected in this run, and still exists
	mirroredNames  map[[2]string]bool // every schema and name that a selected table has had in this run
	// exclusions and hashed are the guards of ExcludeColumns and HashColumns. storedExclusions is their state as
	// checkpoints store it.
	exclusions, hashed *guard
	storedExclusions   json.RawMessage
	unpublishAfter     time.Time

	ahead     lookahead
	hold      hold
	confirmed atomic.Uint64
}

// Open connects. It changes nothing in the database.
func Open(ctx context.Context, url string, cfg driver.SourceOptions) (*Source, error) {
	s := &Source{url: url, cfg: cfg, log: cfg.Logger}
	var err error
	if s.address, err = pg.ParseURL(url); err != nil {
		return nil, err
	}
	if s.conn, err = pg.Connect(ctx, s.address); err != nil {
		return nil, err
	}
	if s.server, err = pg.Inspect(ctx, s.conn); err != nil {
		s.Close()
		return nil, pg.Classify(err)
	}
	return s, nil
}

// CheckServer reports why the server cannot stream changes, if it cannot.
func (s *Source) CheckServer(context.Context) error { return s.server.CheckLogical() }

// Close passes on the last confirmation and disconnects. The slot stays.
func (s *Source) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), pg.CleanupTimeout)
	defer cancel()
	if s.replStream != nil {
		s.replStream.Close()
	}
	if s.repl != nil {
		_ = s.repl.Close(ctx)
	}
	_ = s.conn.Close(ctx)
}

// Tables returns the tables as they are now, or why Read could not start from a
// checkpoint. It changes nothing in the database.
func (s *Source) Tables(ctx context.Context, from envelope.Checkpoint) ([]*envelope.Table, error) {
	from = s.dropSupersededPosition(from)
	if attaches, err := s.shouldAttach(ctx, from); err != nil {
		return nil, err
	} else if attaches {
		from = envelope.Checkpoint{Tables: from.Tables}
	}
	_, first, err := s.begin(ctx, from)
	if err != nil {
		return nil, err
	}
	if err := s.checkSelection(ctx, first, from); err != nil {
		return nil, pg.MarkConflict(err)
	}
	return s.listTables(ctx, slices.SortedFunc(slices.Values(first.order), func(a, b *table) int { return cmp.Compare(a.OID, b.OID) }))
}

// begin restores a checkpoint's tables, selection and exclusions, and takes the first catalog snapshot.
func (s *Source) begin(ctx context.Context, from envelope.Checkpoint) (*tableSet, *catalogSnapshot, error) {
	if !from.IsZero() && from.Position.Source != s.identity {
		return nil, nil, needsSnapshot("its snapshot came from %s, and the source is now %s", from.Position.Source, s.identity)
	}
	var set *tableSet // nil without a position, since the tables may then be another database's
	if !from.IsZero() {
		var err error
		if set, err = restoreTableSet(s, from.Tables); err != nil {
			return nil, nil, err
		}
		s.ids = newTableIDs(set.ByKey, s.identity)
	}
	s.established = !from.IsZero() || (!s.cfg.Attach && (len(from.Tables) > 0 || from.Draft != nil))
	if err := s.restoreSelection(ctx, from); err != nil {
		return nil, nil, err
	}
	first, err := s.readCatalog(ctx, nil)
	return set, first, err
}

// Read implements source.Source. A caller checks the selection first, with Tables.
func (s *Source) Read(ctx context.Context, from envelope.Checkpoint, to source.Receiver) error {
	if s.repl == nil {
		return errors.New("read a Postgres source that was not claimed")
	}
	out := tablestate.NewSequencedReceiver(to)
	tables, at, err := s.start(ctx, s.dropSupersededPosition(from), out)
	if err == nil {
		err = s.stream(ctx, tables, at, out)
	}
	return pg.MarkConflict(err)
}

// start does all that comes before streaming: it attaches, takes the initial snapshot, or finds where to resume.
func (s *Source) start(ctx context.Context, from envelope.Checkpoint, out *tablestate.SequencedReceiver) (*tableSet, *replay, error) {
	if attaches, err := s.shouldAttach(ctx, from); err != nil {
		return nil, nil, err
	} else if attaches {
		return s.attach(ctx, from, out)
	}
	tables, first, err := s.begin(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	if from.IsZero() {
		return s.initialSnapshot(ctx, first, from, out)
	}
	resumed, err := s.resumePoint(ctx, from.Position)
	if err != nil {
		return nil, nil, pg.Classify(err)
	}
	tables.restoreResnapshot(ctx, from.Tables, resumed.to)
	return tables, resumed, nil
}

// Confirm implements source.Source.
func (s *Source) Confirm(p envelope.Position) {
	if b, err := parseResumeToken(p.Token); err == nil {
		s.confirmed.Store(uint64(b.reached))
	}
}

func (s *Source) position(b resumeToken) envelope.Position {
	b.exclusions, b.standby = s.hashExclusions(), s.server.Standby
	return envelope.Position{Source: s.identity, Token: b.String()}
}
