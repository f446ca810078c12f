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

// A snapshotReader reads tables as they were at one moment, on a connection in that
// moment's transaction. It gives way to DDL, as a pg.Scanner does.
type snapshotReader struct {
	source *Source
	pg.Scanner
	// awaited is closed once a statement waits for the snapshot to end. It is nil unless the snapshot yields.
	awaited <-chan struct{}
}

func (s *Source) newSnapshotReader(conn *pgx.Conn) *snapshotReader {
	return &snapshotReader{source: s, Scanner: pg.Scanner{Conn: conn, RowsPerSecond: s.cfg.CopyRate, Logger: s.log}}
}

// readCatalog reads the catalog as the snapshot sees it. Locks that stayed on the catalog would hold up a VACUUM FULL of the database.
func (s *snapshotReader) readCatalog(ctx context.Context, last *catalogSnapshot) (l *catalogSnapshot, err error) {
	err = pg.ReleasingLocks(ctx, s.Conn, func() (err error) {
		l, err = s.source.readCatalogIn(ctx, s.Conn, last)
		return err
	})
	return l, err
}

// reportEstimates tells of the tables that it is about to read.
func (s *snapshotReader) reportEstimates(ctx context.Context, tables []*table) error {
	if s.source.cfg.Copying == nil {
		return nil
	}
	names := map[uint32]string{}
	for _, t := range tables {
		names[t.OID] = t.String()
	}
	estimates, err := s.Estimate(ctx, names)
	if err == nil {
		s.source.cfg.Copying(estimates)
	}
	return err
}

// errAwaited ends the work of a snapshot that yields.
var errAwaited = source.Interrupted(errors.New("the snapshot gives way to a statement that waits for it to end, such as CREATE INDEX CONCURRENTLY, and a new one takes its place"))

// yield has the snapshot end soon after a statement waits for that, until stop is called.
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

// explainYield replaces the error of a snapshot that has yielded, which only tells of a broken connection.
func (s *snapshotReader) explainYield(err error) error {
	if err != nil && s.isAwaited() {
		return errAwaited
	}
	return err
}

// errAltered marks a table that is no longer what the snapshot knows.
var errAltered = source.Interrupted(errors.New("it was altered meanwhile"))

// A rowRange is some of a table's rows. The zero one is all.
type rowRange struct {
	// from is the first page, and passed, which may be nil, is pg.Scan's.
	from   int64
	passed func(page int64)
	// condition is empty, or starts with AND.
	condition string
}

// read hands on some rows of a table, as changes of an entry. The first error
// concerns that table alone, and is a source.ErrInterrupted if it may pass. The
// second is the connection's, or take's, and ends the snapshot.
func (s *snapshotReader) read(ctx context.Context, t *table, entry *envelope.Table, within rowRange, take func(*envelope.Table, envelope.Row) error) (tableErr, err error) {
	rows, failure := 0, error(nil)
	query, tableErr := s.query(ctx, t)
	if tableErr == nil {
		mapper := s.source.snapshotMapper(t, entry)
		change := envelope.Change{Table: mapper.table, Op: envelope.Read}
		var rejected error
		// Leaving a COPY early would cost the connection, and with it the snapshot.
		tableErr = s.Read(ctx, pg.Scan{OID: t.OID, Table: t.Table, Query: query + within.condition, From: within.from, Passed: within.passed, Row: func(row envelope.Row) error {
			if failure != nil {
				return failure
			}
			mapper.normalizeMoney(row)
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
	if tableErr == nil {
		s.source.log.InfoContext(ctx, "copied", "table", t.String(), "rows", rows)
	} else if _, err := s.Conn.Exec(ctx, "SELECT"); err != nil { // the snapshot itself is lost
		return nil, source.Interrupted(fmt.Errorf("copy table %s: %w", t, errors.Join(tableErr, err)))
	}
	return markDDLConflict(tableErr), nil
}

// snapshotMapper is for rows that have just the table's columns.
func (s *Source) snapshotMapper(t *table, entry *envelope.Table) *rowMapper {
	described := *entry
	described.Columns, described.Memo = nil, nil
	mapper := &rowMapper{table: &described}
	for place, column := range t.Columns {
		a, _ := t.attribute(int16(column.ID))
		column.Fill = nil
		mapper.addColumn(place, column, a.Type)
	}
	mapper.admit = s.cfg.Admit(mapper.table)
	return mapper
}

// query returns the SELECT of a table's published rows.
func (s *snapshotReader) query(ctx context.Context, t *table) (string, error) {
	query := "SELECT " + pg.ColumnList(t.Columns) + " FROM ONLY " + t.sql() // a child by inheritance is a table of its own
	if t.Partitioned {
		query = "SELECT " + pg.ColumnList(t.Columns) + " FROM " + t.sql()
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

// markDDLConflict marks the errors that come of someone's DDL as ones that may pass.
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
