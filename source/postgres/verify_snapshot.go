package postgres

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Snapshot is a transaction snapshot of the database, which verify compares with the target. It takes over its Source's
// connection.
type Snapshot struct {
	// LSN is above the CommitLSN of exactly the transactions that the snapshot sees.
	LSN uint64

	*snapshotReader
	catalog      *catalogSnapshot
	micros       int64 // the time at which it was taken
	stopYielding func()
}

// OpenSnapshot takes a transaction snapshot of the tables that a mirror with a checkpoint selects. It waits for open
// transactions to end, and leaves nothing behind.
func (s *Source) OpenSnapshot(ctx context.Context, mirrored envelope.Checkpoint) (driver.SourceSnapshot, error) {
	if err := s.CheckServer(ctx); err != nil {
		return nil, err
	}
	repl, err := pg.ConnectForReplication(ctx, s.address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = repl.Close(ctx) }()
	if s.identity, err = s.server.Identity(ctx, repl); err != nil {
		return nil, err
	}
	if was := mirrored.Position.Source; was != s.identity {
		return nil, check.Errorf("the mirror's snapshot came from %s, and the source is %s", was, s.identity).WithFix("check both URLs")
	}
	if _, _, err := s.begin(ctx, mirrored); err != nil {
		return nil, err
	}
	start, err := s.beginAtPosition(ctx, repl)
	p := &Snapshot{LSN: uint64(start), snapshotReader: s.newSnapshotReader(s.conn)}
	p.RowsPerSecond = 0
	if err == nil {
		p.micros, _, err = pg.SnapshotOrigin(ctx, s.conn)
	}
	if err == nil {
		p.catalog, err = p.readCatalog(ctx, pg.Visibility{}, nil)
	}
	if err != nil {
		return nil, pg.Classify(err)
	}
	p.stopYielding = p.yield(context.WithoutCancel(ctx))
	return p, nil
}

// A standby gets settleAttempts chances, settlePause apart, to have nothing left to replay.
const settleAttempts, settlePause = 400, 5 * time.Millisecond

// beginAtPosition opens a transaction that sees exactly the commits below an LSN. That takes a temporary slot, except on
// a standby at a moment when it has nothing to replay. A new slot there would wait for activity on the primary.
func (s *Source) beginAtPosition(ctx context.Context, repl *pgconn.PgConn) (pglogrepl.LSN, error) {
	if s.server.Standby {
		for range settleAttempts {
			seen, err := pg.BeginSnapshot(ctx, s.conn, s.server)
			if at, known := seen.Position(); known || err != nil {
				return at, err
			}
			if _, err := s.conn.Exec(ctx, "ROLLBACK"); err != nil {
				return 0, err
			}
			if err := retry.Sleep(ctx, settlePause); err != nil {
				return 0, err
			}
		}
		s.server.LogSlotWait(ctx, s.log, "the standby is behind its primary, so verify needs a temporary slot")
	}
	at, exported, err := pg.TemporarySlot("verify").Create(ctx, repl)
	if err == nil {
		_, _, err = pg.AdoptSnapshot(ctx, s.conn, exported)
	}
	return at, err
}

// Tables returns the selected tables, in the order of their names.
func (p *Snapshot) Tables([]*envelope.Table) (tables []*envelope.Table) {
	for _, t := range p.catalog.order {
		tables = append(tables, t.Table)
	}
	return tables
}

// Matches reports whether a checkpoint's table has exactly the definition that the snapshot sees. If it does not, some
// DDL has yet to reach the mirror or the snapshot.
func (p *Snapshot) Matches(entry *envelope.Table) bool {
	now := p.catalog.tables[p.source.ids.oid(entry.ID)]
	mirrored, err := resumeLineage(entry)
	if now == nil || err != nil {
		return false
	}
	was, _ := json.Marshal(tableMeta{baseline: mirrored.meta.baseline, fingerprint: mirrored.meta.fingerprint}) // Encoding this type cannot fail.
	is, _ := json.Marshal(tableMeta{baseline: now.baseline(), fingerprint: now.fingerprint()})
	// A currency is in no catalog, and shows only in how money is described.
	rescaled := func(column envelope.Column) bool {
		i := columnIndex(now.Columns, column.ID)
		return i >= 0 && (now.Columns[i].Type.Scale != column.Type.Scale || now.Columns[i].Type.Money != column.Type.Money)
	}
	return bytes.Equal(was, is) && !slices.ContainsFunc(entry.Columns, rescaled)
}

// Describe implements driver.SourceSnapshot.
func (p *Snapshot) Describe(entry *envelope.Table) (*envelope.Table, error) {
	return p.source.snapshotMapper(p.catalog.tables[p.source.ids.oid(entry.ID)], entry).table, nil
}

// Query runs a query over one of the snapshot's Tables. The function query builds it from a relation of the published
// rows. If Query has to release its lock for DDL, it runs the query once for each part of the table. It fails with a
// source.ErrInterrupted after DDL that invalidates the table, and once the snapshot has yielded to a waiting statement.
func (p *Snapshot) Query(ctx context.Context, of *envelope.Table, query func(from string) string, width int, each func(envelope.Row) error) error {
	t := p.catalog.tables[p.source.ids.oid(of.ID)]
	rows, err := p.query(ctx, t, pg.ColumnList(t.Columns))
	if err == nil {
		err = p.Scanner.Query(ctx, pg.Scan{OID: t.OID, Table: t.Table, Query: rows, Row: each}, query, width)
	}
	return p.explainYield(markDDLConflict(pg.MarkConflict(err)))
}

// scan reads one of the snapshot's Tables as a mirror's snapshot does. Unless the condition is empty, it reads only the
// rows that meet it as a table named t. It fails as Query does.
func (p *Snapshot) scan(ctx context.Context, of *envelope.Table, condition string, each func(envelope.Row) error) error {
	t := p.catalog.tables[p.source.ids.oid(of.ID)]
	var within rowRange
	if condition != "" {
		within.condition = " AND (SELECT " + condition + " FROM (SELECT " + pg.ColumnList(t.Columns) + ") AS t)"
	}
	tableErr, err := p.read(ctx, t, of, within, func(_ *envelope.Table, row envelope.Row) error {
		if row == nil { // The row was rejected, and tableErr says why.
			return nil
		}
		return each(row)
	})
	return p.explainYield(cmp.Or(err, tableErr))
}

// Close closes the connections that the Snapshot has opened. The transaction snapshot ends with its Source.
func (p *Snapshot) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), pg.CleanupTimeout)
	defer cancel()
	p.stopYielding()
	p.CloseWorkers(ctx)
}

// Ordinal implements driver.SourceSnapshot.
func (p *Snapshot) Ordinal() uint64 { return p.LSN }

// Origin implements driver.SourceSnapshot. No commit record starts just below the LSN.
func (p *Snapshot) Origin() envelope.Origin {
	return envelope.Origin{LSN: p.LSN - 1, CommitLSN: p.LSN - 1, TimeMicros: p.micros}
}

// IsAt implements driver.SourceSnapshot.
func (p *Snapshot) IsAt(at envelope.Position) bool { return Reached(at) == p.LSN }
