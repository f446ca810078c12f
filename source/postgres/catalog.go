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

// A catalogSnapshot is the catalog as one transaction snapshot saw it. The log holds no DDL, so this is how schema
// changes are learnt. A catalog snapshot is always ahead of the replication stream, and describes the stream's past
// once the stream has reached its high watermark.
//
// Reading one never waits for a lock: one table's long ALTER must not hold up the other tables.
type catalogSnapshot struct {
	visibility    pg.Visibility
	highWatermark pglogrepl.LSN

	publication uint32
	relations   relations
	order       []*table // by name
	tables      map[uint32]*table
	// unselected are the other tables in the publication. There are none if the publication is External.
	unselected []*relation
}

// readCatalog takes a catalog snapshot on the source's own connection. last is the previous one, or nil.
func (s *Source) readCatalog(ctx context.Context, last *catalogSnapshot) (*catalogSnapshot, error) {
	if _, err := s.conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
		return nil, pg.Classify(fmt.Errorf("read the source's catalog: %w", err))
	}
	catalog, err := s.readCatalogIn(ctx, s.conn, last)
	if _, endErr := s.conn.Exec(ctx, "ROLLBACK"); err == nil {
		err = endErr
	}
	return catalog, pg.Classify(err)
}

// readCatalogIn reads the catalog in a connection's open transaction snapshot. last, unless it is nil, must be from an
// earlier transaction snapshot.
func (s *Source) readCatalogIn(ctx context.Context, conn *pgx.Conn, last *catalogSnapshot) (*catalogSnapshot, error) {
	catalog := &catalogSnapshot{tables: map[uint32]*table{}}
	err := conn.QueryRow(ctx, `SELECT pg_current_snapshot()::text`).Scan(&catalog.visibility)
	if err != nil {
		return nil, fmt.Errorf("read the source's catalog: %w", err)
	}
	if last == nil {
		last = &catalogSnapshot{}
	} else if reflect.DeepEqual(catalog.visibility, last.visibility) { // Nothing has committed since.
		return last, nil
	}
	pub, err := s.readPublication(ctx, conn)
	if err != nil {
		return nil, err
	}
	if catalog.relations, err = readRelations(ctx, conn); err != nil {
		return nil, err
	}
	catalog.publication = pub.OID
	exclusionsChanged := s.followExcludedTables(ctx, catalog.relations)
	summaries, err := s.readSummaries(ctx, conn, catalog.relations, pub)
	if err != nil {
		return nil, err
	}
	var changed []*table
	for _, o := range summaries {
		t := last.tables[o.OID]
		if t == nil || !reflect.DeepEqual(t.tableSummary, o) {
			t = &table{tableSummary: o}
			changed = append(changed, t)
		}
		catalog.order, catalog.tables[o.OID] = append(catalog.order, t), t
	}
	if changed != nil {
		if err := s.readColumns(ctx, conn, catalog, changed); err != nil {
			return nil, err
		}
	}
	if changed != nil || exclusionsChanged {
		s.storedExclusions = s.exclusions.encode()
	}
	s.firstSelection = false
	clear(s.selectors)
	for oid, t := range catalog.tables {
		s.selectors[oid], s.mirroredNames[[2]string{t.Schema, t.Name}] = t.selector, true
	}
	for _, r := range catalog.relations.order {
		if _, listed := pub.tables[r.OID]; listed && catalog.tables[r.OID] == nil && !s.cfg.External {
			catalog.unselected = append(catalog.unselected, r)
		}
	}
	return catalog, nil
}

func (s *Source) readSummaries(ctx context.Context, conn *pgx.Conn, all relations, pub publication) ([]tableSummary, error) {
	selectors, _ := s.selection(all, pub)
	oids := slices.Collect(maps.Keys(selectors))
	classes, err := pg.Collect[class](ctx, conn, classesQuery, oids)
	if err != nil {
		return nil, fmt.Errorf("read the source's tables: %w", err)
	}
	parts, partsErr := readPartitions(ctx, conn, classes)
	stamps, stampsErr := readTypeStamps(ctx, conn, classes)
	storages, storageErr := pg.ReadStorage(ctx, conn, oids)
	summaries := make([]tableSummary, len(classes))
	for i, c := range classes {
		o := tableSummary{
			class: c, selector: selectors[c.OID], listing: pub.listing(all, c.OID),
			partitions: parts[c.OID], storage: storages[c.OID], types: map[uint32]typeStamp{},
		}
		for _, oid := range c.UserTypes {
			if stamp, ok := stamps[oid]; ok {
				o.types[oid] = stamp
			}
		}
		summaries[i] = o
	}
	return summaries, errors.Join(partsErr, stampsErr, storageErr)
}

// currentWatermark returns a position after every commit so far. The replication stream is sure to reach it, because
// taking a transaction ID makes a commit record follow.
func (s *Source) currentWatermark(ctx context.Context) (lsn pglogrepl.LSN, err error) {
	err = s.conn.QueryRow(ctx, `SELECT pg_current_wal_insert_lsn()::text FROM pg_current_xact_id()`).Scan(&lsn)
	if err != nil {
		return 0, pg.Classify(fmt.Errorf("read the current WAL position: %w", err))
	}
	return lsn, nil
}
