package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// publication is a publication and its members. It is read from the catalog's tables, because pg_publication_tables
// takes locks.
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

// publicationQuery goes through JSON, which gives NULL for a column that an older Postgres lacks.
const (
	publicationQuery = `
SELECT oid, oid || ':' || xmin, pubinsert AND pubupdate AND pubdelete AND pubtruncate, puballtables, pubviaroot,
       to_jsonb(p) ->> 'pubgencols' IS NOT DISTINCT FROM 's'
FROM pg_publication p WHERE pubname = $1`
	publishedTablesQuery = `SELECT prrelid, oid::text, prattrs::int2[], prqual IS NOT NULL FROM pg_publication_rel WHERE prpubid = $1`
	// wholeTablesQuery is for Postgres 14, which has neither column lists nor row filters.
	wholeTablesQuery      = `SELECT prrelid, oid::text, NULL::int2[], false FROM pg_publication_rel WHERE prpubid = $1`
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
			WithFix("have the tables' owner run CREATE PUBLICATION %s FOR TABLE and their names%s", s.publicationSQL(), s.whereToRun())
	case len(found) == 0:
		pub.Generated = s.server.SendsGenerated() // The publication will be created with this option.
		return pub, nil
	}
	pub.publicationRow = found[0]
	if !pub.AllOperations && !s.auditing {
		return pub, pg.ErrorWithSQL(fmt.Sprintf("publication %s leaves out some kinds of change", s.cfg.Publication),
			"have its owner run %s"+s.whereToRun(), "ALTER PUBLICATION "+s.publicationSQL()+" SET (publish = 'insert, update, delete, truncate')")
	}
	if !s.server.PublishesSchemas() {
		pub.tables, err = readMembers(ctx, conn, wholeTablesQuery, pub.OID)
	} else if pub.tables, err = readMembers(ctx, conn, publishedTablesQuery, pub.OID); err == nil {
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

// listing says how the publication sends a table's changes under the table's own name.
type listing struct {
	// stamp is empty if the changes are not sent. pgoutput goes by the publication as it was at each change, so changes
	// may have been missed if the stamp has changed.
	stamp string
	// byName is set for a table that the publication lists by name. Such a table cannot be made unlogged.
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

// covers returns a stamp of everything that puts a table in the publication, or "" if nothing does.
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
