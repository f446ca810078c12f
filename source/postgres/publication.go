package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// publication is read from the catalog's tables, because pg_publication_tables takes locks.
type publication struct {
	publicationRow
	tables, schemas map[uint32]membership
}

type publicationRow struct {
	OID                                    uint32 // 0 if there is none
	Stamp                                  string
	AllOperations, All, ViaRoot, Generated bool
}

// membership is how a table or a schema is in a publication.
type membership struct {
	OID      uint32
	Stamp    string
	Columns  []int16 // nil for all
	Filtered bool
}

// Going through JSON makes NULL of a column that an older Postgres lacks.
const (
	publicationQuery = `
SELECT oid, oid || ':' || xmin, pubinsert AND pubupdate AND pubdelete AND pubtruncate, puballtables, pubviaroot,
       to_jsonb(p) ->> 'pubgencols' IS NOT DISTINCT FROM 's'
FROM pg_publication p WHERE pubname = $1`
	publishedTablesQuery = `
SELECT prrelid, oid::text, nullif(to_jsonb(r) -> 'prattrs', 'null')::text::jsonb, to_jsonb(r) ->> 'prqual' IS NOT NULL
FROM pg_publication_rel r WHERE prpubid = $1`
	publishedSchemasQuery = `SELECT pnnspid, oid::text, NULL::int2[], false FROM pg_publication_namespace WHERE pnpubid = $1`
)

func (s *Source) publicationSQL() string { return pgx.Identifier{s.cfg.Publication}.Sanitize() }

func (s *Source) readPublication(ctx context.Context, conn *pgx.Conn) (pub publication, err error) {
	found, err := pg.Collect[publicationRow](ctx, conn, publicationQuery, s.cfg.Publication)
	switch {
	case err != nil:
		return pub, fmt.Errorf("read publication %s: %w", s.cfg.Publication, err)
	case len(found) == 0 && s.cfg.External:
		return pub, check.Errorf("publication %s does not exist in database %s", s.cfg.Publication, s.server.Database).
			WithFix("have the tables' owner run CREATE PUBLICATION %s FOR TABLE and their names", s.publicationSQL())
	case len(found) == 0:
		pub.Generated = s.server.SendsGenerated() // as it will be made
		return pub, nil
	}
	pub.publicationRow = found[0]
	if !pub.AllOperations && !s.auditing {
		return pub, pg.ErrorWithSQL(fmt.Sprintf("publication %s leaves out some kinds of change", s.cfg.Publication),
			"have its owner run %s", "ALTER PUBLICATION "+s.publicationSQL()+" SET (publish = 'insert, update, delete, truncate')")
	}
	if pub.tables, err = readMembers(ctx, conn, publishedTablesQuery, pub.OID); err == nil && s.server.PublishesSchemas() {
		pub.schemas, err = readMembers(ctx, conn, publishedSchemasQuery, pub.OID)
	}
	return pub, err
}

func readMembers(ctx context.Context, conn *pgx.Conn, query string, publication uint32) (map[uint32]membership, error) {
	found, err := pg.Collect[membership](ctx, conn, query, publication)
	if err != nil {
		return nil, fmt.Errorf("read the publication's tables: %w", err)
	}
	members := make(map[uint32]membership, len(found))
	for _, m := range found {
		members[m.OID] = m
	}
	return members, nil
}

// listing is how a table's changes are sent under its own name.
type listing struct {
	// stamp is empty if they are not. pgoutput goes by the publication as it
	// was at each change, so changes may have been missed if it differs.
	stamp string
	// byName is set for a table that is listed by name, which cannot be made unlogged.
	byName    bool
	columns   []int16
	filtered  bool
	generated bool
}

func (l listing) published() bool { return l.stamp != "" }

// sends reports whether the log has a column's values.
func (l listing) sends(a pg.Attribute) bool {
	if l.columns != nil {
		return slices.Contains(l.columns, a.Num)
	}
	return a.Generated == "" || (a.Generated == "s" && l.generated)
}

func (p publication) listing(all relations, oid uint32) listing {
	r := all.byOID[oid]
	var above string
	for _, ancestor := range all.ancestors(r) {
		above += p.covers(ancestor)
	}
	l := listing{stamp: p.covers(r) + above, generated: p.Generated}
	if r.Unsupported != "" || (p.ViaRoot && above != "") || (!p.ViaRoot && r.Partitioned) {
		l.stamp = ""
	}
	if m, ok := p.tables[oid]; ok {
		_, bySchema := p.schemas[r.SchemaOID]
		l.byName, l.columns, l.filtered = true, m.Columns, m.Filtered && !bySchema
	}
	return l
}

// covers returns a stamp of all that puts a table in the publication, if anything does.
func (p publication) covers(r *relation) string {
	stamp := p.tables[r.OID].Stamp
	if m, ok := p.schemas[r.SchemaOID]; ok {
		stamp += "/" + m.Stamp + ":" + r.SchemaStamp
	}
	if stamp == "" && !p.All {
		return ""
	}
	return p.Stamp + "/" + stamp + ";"
}

// publishing returns what adds tables to the publication, and creates it if need be. It has no Tables if all are there.
func (s *Source) publishing(catalog *catalogSnapshot, tables []*table) pg.Publishing {
	p := pg.Publishing{Publication: s.cfg.Publication}
	var missing []string
	for _, t := range tables {
		if !t.listing.published() {
			p.Tables, missing = append(p.Tables, t.OID), append(missing, "ONLY "+t.sql())
		}
	}
	p.Statement = fmt.Sprintf("ALTER PUBLICATION %s ADD TABLE %s", s.publicationSQL(), strings.Join(missing, ", "))
	if catalog.publication == 0 {
		options := "publish_via_partition_root = true"
		if s.server.SendsGenerated() {
			options += ", publish_generated_columns = stored"
		}
		var list string
		if missing != nil {
			list = " FOR TABLE " + strings.Join(missing, ", ")
		}
		p.Statement = fmt.Sprintf("CREATE PUBLICATION %s%s WITH (%s)", s.publicationSQL(), list, options)
	}
	return p
}

// publish prepares our own publication for a snapshot of some tables. It leaves
// out those that cannot be mirrored, which the snapshot then quarantines.
func (s *Source) publish(ctx context.Context, catalog *catalogSnapshot, tables ...*table) error {
	if s.cfg.External {
		return nil
	}
	if err := s.unpublishUnselected(ctx, catalog); err != nil {
		return err
	}
	var fit []*table
	for _, t := range tables {
		if s.validateTable(catalog, t) == nil {
			fit = append(fit, t)
		} else if t.writeHazard() != nil && t.listing.byName {
			_ = s.unpublish(ctx, catalog.relations.byOID[t.OID]) // the stream tries again
		}
	}
	err := s.tryDDL(ctx, func() error {
		// One statement holds the lock of each table while it waits for the next, so it hardly waits at all.
		if _, err := s.conn.Exec(ctx, "SET lock_timeout = '50ms'"); err != nil {
			return pg.Classify(err)
		}
		return s.addTables(ctx, catalog, fit...)
	})
	if isTransient(err) || (err != nil && s.established) {
		return s.publishEach(ctx, catalog, fit)
	}
	return err
}

// publishEach holds no table's lock while it waits for another's. A new mirror waits
// for a locked table. An established one leaves a table that it cannot publish to the stream.
func (s *Source) publishEach(ctx context.Context, catalog *catalogSnapshot, tables []*table) error {
	if err := s.addTables(ctx, catalog); err != nil {
		return err
	}
	catalog, err := s.readCatalog(ctx, catalog)
	if err != nil {
		return err
	}
	for _, t := range tables {
		add := func() error { return s.addTables(ctx, catalog, t) }
		if s.established {
			_ = s.tryDDL(ctx, add)
		} else if err := pg.RetryDDL(ctx, s.conn, s.log, add); err != nil {
			return err
		}
	}
	return nil
}

// addTables publishes tables, and creates the publication if need be.
func (s *Source) addTables(ctx context.Context, catalog *catalogSnapshot, tables ...*table) error {
	p := s.publishing(catalog, tables)
	if p.Tables == nil && catalog.publication != 0 {
		return nil
	}
	_, err := s.conn.Exec(ctx, p.Statement)
	switch {
	case pg.HasCode(err, pgerrcode.InsufficientPrivilege):
		return check.Errorf("role %s may not publish these tables", s.server.Role).
			WithFix("name an existing publication with --publication, or have their owner run: %s", p.Statement)
	case err != nil:
		return pg.Classify(fmt.Errorf("publish the tables: %w", err))
	}
	s.log.InfoContext(ctx, "published tables", "publication", s.cfg.Publication, "tables", len(p.Tables))
	return nil
}
