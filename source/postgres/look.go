package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A look is the catalog as one snapshot saw it. The log holds no DDL, so this
// is how schema changes are learnt. It is always ahead of the stream, and
// describes the stream's past once that has reached the mark.
//
// Nothing that it reads waits for a lock: one table's long ALTER must not hold
// up the others.
type look struct {
	sees pg.Visibility
	mark pglogrepl.LSN

	publication uint32
	relations   relations
	order       []*table // by name
	tables      map[uint32]*table
	// unselected are the other tables in the publication, unless that is External.
	unselected []*relation
}

// look takes one on the source's own connection.
func (s *Source) look(ctx context.Context, last *look) (*look, error) {
	if _, err := s.conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
		return nil, pg.Classify(fmt.Errorf("read the source's catalog: %w", err))
	}
	l, err := s.survey(ctx, s.conn, last)
	if _, endErr := s.conn.Exec(ctx, "ROLLBACK"); err == nil {
		err = endErr
	}
	return l, pg.Classify(err)
}

// survey takes a look in a connection's open snapshot. The last one, if any,
// must be of an earlier snapshot.
func (s *Source) survey(ctx context.Context, conn *pgx.Conn, last *look) (*look, error) {
	l := &look{tables: map[uint32]*table{}}
	err := conn.QueryRow(ctx, `SELECT pg_current_snapshot()::text`).Scan(&l.sees)
	if err != nil {
		return nil, fmt.Errorf("read the source's catalog: %w", err)
	}
	if last == nil {
		last = &look{}
	} else if reflect.DeepEqual(l.sees, last.sees) { // nothing has committed
		return last, nil
	}
	pub, err := s.readPublication(ctx, conn)
	if err != nil {
		return nil, err
	}
	if l.relations, err = readRelations(ctx, conn); err != nil {
		return nil, err
	}
	l.publication = pub.OID
	exclusionsChanged := s.followExcludedTables(ctx, l.relations)
	outlines, err := s.readOutlines(ctx, conn, l.relations, pub)
	if err != nil {
		return nil, err
	}
	var changed []*table
	for _, o := range outlines {
		t := last.tables[o.OID]
		if t == nil || !reflect.DeepEqual(t.outline, o) {
			t = &table{outline: o}
			changed = append(changed, t)
		}
		l.order, l.tables[o.OID] = append(l.order, t), t
	}
	if changed != nil {
		if err := s.describe(ctx, conn, l, changed); err != nil {
			return nil, err
		}
	}
	if changed != nil || exclusionsChanged {
		s.storedExclusions = s.exclusions.encode()
	}
	s.firstSelection = false
	clear(s.selectors)
	for oid, t := range l.tables {
		s.selectors[oid], s.mirroredNames[[2]string{t.Schema, t.Name}] = t.selector, true
	}
	for _, r := range l.relations.order {
		if _, listed := pub.tables[r.OID]; listed && l.tables[r.OID] == nil && !s.cfg.External {
			l.unselected = append(l.unselected, r)
		}
	}
	return l, nil
}

func (s *Source) readOutlines(ctx context.Context, conn *pgx.Conn, all relations, pub publication) ([]outline, error) {
	selectors, _ := s.selection(all, pub)
	oids := slices.Collect(maps.Keys(selectors))
	classes, err := pg.Collect[class](ctx, conn, classesQuery, oids)
	if err != nil {
		return nil, fmt.Errorf("read the source's tables: %w", err)
	}
	parts, partsErr := readParts(ctx, conn, classes)
	stamps, stampsErr := readTypeStamps(ctx, conn, classes)
	storages, storageErr := pg.ReadStorage(ctx, conn, oids)
	outlines := make([]outline, len(classes))
	for i, c := range classes {
		o := outline{class: c, selector: selectors[c.OID], listing: pub.listing(all, c.OID), parts: parts[c.OID], storage: storages[c.OID], types: map[uint32]typeStamp{}}
		for _, oid := range c.UserTypes {
			if stamp, ok := stamps[oid]; ok {
				o.types[oid] = stamp
			}
		}
		outlines[i] = o
	}
	return outlines, errors.Join(partsErr, stampsErr, storageErr)
}

// markNow returns a position after every commit so far, which the stream is
// sure to reach: taking a transaction id makes a commit record follow it.
func (s *Source) markNow(ctx context.Context) (lsn pglogrepl.LSN, err error) {
	err = s.conn.QueryRow(ctx, `SELECT pg_current_wal_insert_lsn()::text FROM pg_current_xact_id()`).Scan(&lsn)
	if err != nil {
		return 0, pg.Classify(fmt.Errorf("read the current WAL position: %w", err))
	}
	return lsn, nil
}
