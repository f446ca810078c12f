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

	publication publication
	scope       scope
	// relations has those in the scope. A run's first catalog snapshot has all the others too, for its messages.
	relations relations
	order     []*table // by name
	tables    map[uint32]*table
	// unselected are the other tables in the publication. There are none if the publication is External.
	unselected []*relation
}

// readCatalog takes a catalog snapshot on the source's own connection. last is the previous one, or nil.
func (s *Source) readCatalog(ctx context.Context, last *catalogSnapshot) (catalog *catalogSnapshot, err error) {
	seen, err := pg.BeginSnapshot(ctx, s.conn, s.server)
	if err == nil {
		catalog, err = s.readCatalogIn(ctx, s.conn, seen, last)
	}
	if _, endErr := s.conn.Exec(ctx, "ROLLBACK"); err == nil {
		err = endErr
	}
	return catalog, pg.Classify(err)
}

// readCatalogIn reads the catalog in a connection's open transaction snapshot. last, unless it is nil, must be from an
// earlier transaction snapshot. seen is zero for a snapshot that a slot has exported, whose LSN says what it sees.
func (s *Source) readCatalogIn(ctx context.Context, conn *pgx.Conn, seen pg.Visibility, last *catalogSnapshot) (*catalogSnapshot, error) {
	if last == nil {
		last = &catalogSnapshot{}
	} else if seen.Equal(last.visibility) { // Nothing has committed since.
		return last, nil
	}
	catalog := &catalogSnapshot{visibility: seen, tables: map[uint32]*table{}}
	pub, err := s.readPublication(ctx, conn)
	if err != nil {
		return nil, err
	}
	catalog.publication = pub
	if catalog.scope, err = s.readScope(ctx, conn, pub); err != nil {
		return nil, err
	}
	var sameScope map[uint32]*table // the last catalog snapshot's tables, if their scope has not changed
	switch {
	case last.tables == nil:
		catalog.relations, err = readRelations(ctx, conn, allRelationsQuery)
	case catalog.scope.equal(last.scope):
		catalog.relations, sameScope = last.relations, last.tables
	default:
		catalog.relations, err = readRelations(ctx, conn, someRelationsQuery, slices.Collect(maps.Keys(catalog.scope.stamps)))
	}
	if err != nil {
		return nil, err
	}
	exclusionsChanged := s.followExcludedTables(ctx, catalog.relations)
	summaries, err := s.readSummaries(ctx, conn, catalog.relations, pub, sameScope)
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
	if changed != nil || sameScope == nil { // A table that is not selected may have come to have an excluded column.
		if err := s.readColumns(ctx, conn, catalog, changed); err != nil {
			return nil, err
		}
		exclusionsChanged = true
	}
	if exclusionsChanged {
		s.storedExclusions = s.encodeGuards()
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

// readSummaries describes the selected tables. It takes the partitions and the storage of a table from sameScope, if that
// has the table.
func (s *Source) readSummaries(ctx context.Context, conn *pgx.Conn, all relations, pub publication, sameScope map[uint32]*table) ([]tableSummary, error) {
	selectors, _ := s.selection(all, pub)
	classes, err := pg.Collect[class](ctx, conn, classesQuery, slices.Collect(maps.Keys(selectors)))
	if err != nil {
		return nil, fmt.Errorf("read the source's tables: %w", err)
	}
	var unknown []class
	var oids []uint32
	for _, c := range classes {
		if sameScope[c.OID] == nil {
			unknown, oids = append(unknown, c), append(oids, c.OID)
		}
	}
	parts, partsErr := readPartitions(ctx, conn, unknown)
	stamps, stampsErr := readTypeStamps(ctx, conn, classes)
	storages, storageErr := pg.ReadStorage(ctx, conn, oids)
	summaries := make([]tableSummary, len(classes))
	for i, c := range classes {
		o := tableSummary{
			class: c, selector: selectors[c.OID], listing: pub.listing(all, c.OID),
			partitions: parts[c.OID], storage: storages[c.OID], types: map[uint32]typeStamp{},
		}
		if was := sameScope[c.OID]; was != nil {
			o.partitions, o.storage = was.partitions, was.storage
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

// highWatermark returns a position after every commit that a transaction snapshot sees. The replication stream is sure
// to reach it, on a primary because taking a transaction ID makes a commit record follow.
func (s *Source) highWatermark(ctx context.Context, seen pg.Visibility) (lsn pglogrepl.LSN, err error) {
	if s.server.Standby {
		return seen.Watermark(), nil
	}
	err = s.conn.QueryRow(ctx, `SELECT pg_current_wal_insert_lsn()::text FROM pg_current_xact_id()`).Scan(&lsn)
	if err != nil {
		return 0, pg.Classify(fmt.Errorf("read the current WAL position: %w", err))
	}
	return lsn, nil
}
