package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A snapshotReader reads tables in one transaction snapshot. It releases its locks for DDL, as a pg.Scanner does.
type snapshotReader struct {
	source *Source
	pg.Scanner
	// awaited is closed once a statement waits for the transaction snapshot to end. It is nil unless yield was called.
	awaited <-chan struct{}
}

func (s *Source) newSnapshotReader(conn *pgx.Conn) *snapshotReader {
	return &snapshotReader{source: s, Scanner: pg.Scanner{Conn: conn, RowsPerSecond: s.cfg.CopyRate, Logger: s.log}}
}

// readCatalog reads the catalog as the transaction snapshot sees it. It then releases its locks on the catalog, which
// would hold up a VACUUM FULL of the database.
func (s *snapshotReader) readCatalog(ctx context.Context, seen pg.Visibility, last *catalogSnapshot) (l *catalogSnapshot, err error) {
	err = pg.ReleasingLocks(ctx, s.Conn, func() (err error) {
		l, err = s.source.readCatalogIn(ctx, s.Conn, seen, last)
		return err
	})
	return l, err
}

// horizon returns the oldest transaction that the transaction snapshot does not see.
func (s *snapshotReader) horizon(ctx context.Context) (xid uint64, err error) {
	err = s.Conn.QueryRow(ctx, `SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint`).Scan(&xid)
	return xid, pg.Classify(err)
}

// reportEstimates tells SourceOptions.Copying which tables are about to be read, and roughly how many rows each has
// beyond those that have been read, which are given by its name.
func (s *snapshotReader) reportEstimates(ctx context.Context, tables []*table, read map[string]uint64) error {
	if s.source.cfg.Copying == nil {
		return nil
	}
	names := map[uint32]string{}
	for _, t := range tables {
		names[t.OID] = t.String()
	}
	estimates, err := s.Estimate(ctx, names)
	if err != nil {
		return err
	}
	for name, rows := range read {
		estimates[name] -= min(rows, estimates[name])
	}
	s.source.cfg.Copying(estimates)
	return nil
}

// errAwaited ends the work of a snapshot that yields to a waiting statement.
var errAwaited = source.Interrupted(errors.New("the snapshot yields to a statement that waits for it to end, such as CREATE INDEX CONCURRENTLY, and a new one takes its place"))

// yield makes the transaction snapshot end soon after a statement begins to wait for it, until stop is called.
func (s *snapshotReader) yield(ctx context.Context) (stop func()) {
	s.awaited, stop = s.YieldSnapshot(ctx)
	return stop
}

func (s *snapshotReader) isAwaited() bool {
	select {
	case <-s.awaited:
		return true
	default:
		return false
	}
}

// explainYield replaces the error of a snapshot that has yielded with errAwaited, since the original only tells of a
// broken connection.
func (s *snapshotReader) explainYield(err error) error {
	if err != nil && s.isAwaited() {
		return errAwaited
	}
	return err
}

// errAltered marks a table that has changed since the transaction snapshot was taken.
var errAltered = source.Interrupted(errors.New("it was altered meanwhile"))

// A rowRange selects some of a table's rows. The zero value selects them all.
type rowRange struct {
	// from is the first page to read. passed, which may be nil, is pg.Scan's Passed.
	from   int64
	passed func(page int64)
	// placed, unless it is nil, is called with the place of each row before the row is taken.
	placed func(place)
	// condition is empty, or starts with AND.
	condition string
}

// read passes a range of rows of a table to take, as changes of an entry. In place of a row that the sink rejects it
// passes nil, and then no more. tableErr concerns that table alone, and is a source.ErrInterrupted if it is transient.
// err comes from the connection or from take, and ends the snapshot.
func (s *snapshotReader) read(
	ctx context.Context, t *table, entry *envelope.Table, within rowRange, take func(*envelope.Table, envelope.Row) error,
) (tableErr, err error) {
	rows, failure := 0, error(nil)
	scanned, columns := t.Table, pg.ColumnList(t.Columns)
	if within.placed != nil {
		scanned, columns = withPlace(t.Table), columns+", "+placeSQL(t)
	}
	query, tableErr := s.query(ctx, t, columns)
	if tableErr == nil {
		mapper := s.source.snapshotMapper(t, entry)
		change := envelope.Change{Table: mapper.table, Op: envelope.Read}
		var rejected error
		// Leaving a COPY early would cost the connection, and with it the snapshot.
		tableErr = s.Read(ctx, pg.Scan{OID: t.OID, Table: scanned, Query: query + within.condition, From: within.from, Progress: within.passed, Row: func(row envelope.Row) error {
			if failure != nil {
				return failure
			}
			if last := len(row) - 1; within.placed != nil {
				within.placed(row[last].Text)
				row = row[:last]
			}
			mapper.rewrite(row)
			change.After = row
			if rejected == nil {
				if rejected = mapper.admit(&change); rejected != nil {
					row = nil
				}
				rows++
				failure = take(mapper.table, row)
			}
			return failure
		}})
		if tableErr == nil {
			tableErr = rejected
		}
	}
	if failure != nil {
		return nil, failure
	}
	if tableErr != nil {
		return s.explainTableError(ctx, t, tableErr)
	}
	s.source.log.InfoContext(ctx, "copied", "table", t.String(), "rows", rows)
	return nil, nil
}

// explainTableError returns a failure to read a table as read does.
func (s *snapshotReader) explainTableError(ctx context.Context, t *table, cause error) (tableErr, err error) {
	if _, err := s.Conn.Exec(ctx, "SELECT"); err != nil { // The transaction snapshot itself is lost.
		return nil, source.Interrupted(fmt.Errorf("take a snapshot of table %s: %w", t, errors.Join(cause, err)))
	}
	return markDDLConflict(pg.MarkConflict(cause)), nil
}

// snapshotMapper returns a mapper for rows that have exactly the table's columns.
func (s *Source) snapshotMapper(t *table, entry *envelope.Table) *rowMapper {
	described := *entry
	described.Columns, described.Memo = nil, nil
	mapper := &rowMapper{table: &described, hashKey: s.cfg.HashKey}
	for place, column := range t.Columns {
		a, _ := t.attribute(int16(column.ID))
		column.Fill = nil
		mapper.addColumn(place, column, a.Type)
	}
	mapper.admit = s.cfg.Admit(mapper.table)
	return mapper
}

// query returns the SELECT of some columns of a table's published rows.
func (s *snapshotReader) query(ctx context.Context, t *table, columns string) (string, error) {
	// ONLY leaves out the children by inheritance, which are tables of their own.
	query := "SELECT " + columns + " FROM ONLY " + t.sql()
	if t.Partitioned {
		query = "SELECT " + columns + " FROM " + t.sql()
	}
	if !t.listing.filtered {
		return query + " WHERE true", nil
	}
	var filter *string // nil if the table has been dropped
	err := pg.ReleasingLocks(ctx, s.Conn, func() error {
		return s.Conn.QueryRow(ctx, `
			SELECT pg_get_expr(prqual, prrelid) FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
			WHERE pubname = $1 AND prrelid = $2`, s.source.cfg.Publication, t.OID).Scan(&filter)
	})
	if err != nil || filter == nil {
		return "", cmp.Or(err, errAltered)
	}
	return query + " WHERE (" + *filter + ")", nil
}

// markDDLConflict marks an error as transient if someone else's DDL may have caused it.
func markDDLConflict(err error) error {
	codes := []string{
		pgerrcode.UndefinedTable, pgerrcode.UndefinedColumn, pgerrcode.InvalidSchemaName, pgerrcode.UndefinedObject, pgerrcode.DuplicateObject,
		pgerrcode.DeadlockDetected, pgerrcode.QueryCanceled, pgerrcode.LockNotAvailable,
	}
	if slices.ContainsFunc(codes, func(code string) bool { return pg.HasCode(err, code) }) {
		return source.Interrupted(err)
	}
	return err
}

func isTransient(err error) bool { return errors.Is(err, source.ErrInterrupted) }
