package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A scope is the relations that can matter to a mirror, in one transaction snapshot:
//
//   - those that the options name or select, and those in the mirror's own publication;
//   - those that have been selected in this run, or that a guard has a record of, whatever they are called now;
//   - the ancestors and the descendants of all these.
//
// A scope is cheap to read, and costs nothing for the database's other tables. While it stays the same, so do the
// relations, the partitions and the storage of a catalog snapshot, which are then not read again.
type scope struct {
	// stamps has each relation's stampSQL, by OID, and links has what else ties the relations together.
	stamps      map[uint32]string
	links       map[link]bool
	distributed []uint32
}

// A link is a relation's row in pg_inherits, by that row's xmin, or its membership of an extension.
type link struct {
	OID, Inherits uint32
	Extension     bool
}

func (s scope) equal(other scope) bool {
	return maps.Equal(s.stamps, other.stamps) && maps.Equal(s.links, other.links) && slices.Equal(s.distributed, other.distributed)
}

// stampSQL changes with the row c of pg_class, with its schema's row n, and with its unique indexes. VACUUM and ANALYZE
// leave it alone, since they write to pg_class in place.
const stampSQL = `concat(c.xmin, ' ', n.xmin, ARRAY(SELECT xmin FROM pg_index WHERE indrelid = c.oid AND indisunique))`

// scopeQuery starts from OIDs ($1), pairs of a schema's and a relation's name ($2, $3), schemas by name ($4) or OID
// ($5), or every table ($6). OFFSET 0 makes the planner look each row up, where it might read a whole catalog.
// The names are sent as text, because the server rejects a parameter that is too long to be a name.
const scopeQuery = `
WITH RECURSIVE seeds (oid) AS (
  SELECT unnest($1::oid[])
  UNION
  SELECT (SELECT oid FROM pg_class WHERE relname = name AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = schema))
  FROM ROWS FROM (unnest($2::text[]::name[]), unnest($3::text[]::name[])) AS named (schema, name)
  UNION
  SELECT objid FROM unnest(ARRAY(SELECT oid FROM pg_namespace WHERE nspname = ANY($4::text[]::name[])) || $5::oid[]) schema, LATERAL (
    SELECT objid FROM pg_depend WHERE (refclassid, refobjid) = ('pg_namespace'::regclass, schema) AND classid = 'pg_class'::regclass OFFSET 0) d
  UNION
  SELECT oid FROM pg_class WHERE $6 AND relkind IN ('r', 'p') AND oid >= 16384
), above (oid, seed) AS (
  SELECT oid, true FROM seeds
  UNION
  SELECT inhparent, false FROM above, LATERAL (SELECT inhparent FROM pg_inherits WHERE inhrelid = above.oid OFFSET 0) i
), family (oid, xmin, relnamespace, relispartition, inherits, descend) AS (
  SELECT c.oid, c.xmin, relnamespace, relispartition, '0'::xid, relhassubclass AND seed
  FROM above, LATERAL (SELECT *, xmin FROM pg_class WHERE oid = above.oid AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't' OFFSET 0) c
  UNION ALL
  SELECT c.oid, c.xmin, c.relnamespace, c.relispartition, i.xmin, relhassubclass
  FROM (SELECT oid FROM family WHERE descend OFFSET 0) parent,
       LATERAL (SELECT inhrelid, xmin FROM pg_inherits WHERE inhparent = parent.oid OFFSET 0) i,
       LATERAL (SELECT *, xmin FROM pg_class WHERE oid = inhrelid AND relpersistence <> 't' OFFSET 0) c
)
SELECT c.oid, inherits,
       NOT relispartition AND (SELECT count(*) > 0 FROM pg_depend WHERE (classid, objid, objsubid) = ('pg_class'::regclass, c.oid, 0) AND deptype = 'e'),
       ` + stampSQL + `
FROM family c JOIN pg_namespace n ON n.oid = relnamespace`

// readScope reads the scope in a connection's open transaction snapshot.
func (s *Source) readScope(ctx context.Context, conn *pgx.Conn, pub publication) (scope, error) {
	for oid := range s.selectors {
		s.everSelected[oid] = true
	}
	oids, err := s.readWildcardCandidates(ctx, conn)
	if err != nil {
		return scope{}, err
	}
	oids = slices.AppendSeq(oids, maps.Keys(s.everSelected))
	for _, g := range s.guards() {
		oids = slices.AppendSeq(oids, maps.Keys(g.Tables))
	}
	implied := len(s.cfg.Tables)+len(s.cfg.Schemas) == 0
	if implied || !s.cfg.External {
		oids = slices.AppendSeq(oids, maps.Keys(pub.tables))
	}
	var publishedSchemas []uint32
	if implied {
		publishedSchemas = slices.Collect(maps.Keys(pub.schemas))
	}
	var selectedSchemas, schemas, names []string
	for _, name := range s.cfg.Schemas {
		selectedSchemas = append(selectedSchemas, identifiers(name)...)
	}
	for _, name := range slices.Concat(s.cfg.Tables, s.cfg.ExcludeTables, qualifiers(s.guardedNames())) {
		for _, meant := range tablesMeantBy(name) {
			schemas, names = append(schemas, meant[0]), append(names, meant[1])
		}
	}

	type row struct {
		link
		Stamp string
	}
	rows, err := pg.Collect[row](ctx, conn, scopeQuery, oids, schemas, names, selectedSchemas, publishedSchemas, implied && (!s.cfg.External || pub.All))
	if err != nil {
		return scope{}, fmt.Errorf("look for schema changes: %w", err)
	}
	found := scope{stamps: make(map[uint32]string, len(rows)), links: make(map[link]bool, len(rows))}
	for _, r := range rows {
		found.stamps[r.OID], found.links[r.link] = r.Stamp, true
	}
	maps.DeleteFunc(s.everSelected, func(oid uint32, _ bool) bool { return found.stamps[oid] == "" })
	found.distributed, err = pg.ReadDistributed(ctx, conn)
	return found, err
}

// identifiers returns every identifier that named may find under a spelling.
func identifiers(spelling string) []string {
	found := []string{spelling, strings.ToLower(spelling)}
	for _, text := range found {
		if len(text) > 2 && text[0] == '"' && text[len(text)-1] == '"' {
			found = append(found, strings.ReplaceAll(text[1:len(text)-1], `""`, `"`))
		}
	}
	return slices.Compact(found)
}

// tablesMeantBy returns every schema and name that have a spelling among their tableSpellings, and some that do not.
func tablesMeantBy(spelling string) (meant [][2]string) {
	for _, name := range identifiers(spelling) {
		meant = append(meant, [2]string{"public", name})
	}
	for _, qualifier := range qualifiers([]string{spelling}) {
		for _, schema := range identifiers(qualifier) {
			for _, name := range identifiers(spelling[len(qualifier)+1:]) {
				meant = append(meant, [2]string{schema, name})
			}
		}
	}
	return meant
}

// qualifiers returns the text before each dot in the names. A part of a name may hold dots of its own.
func qualifiers(names []string) (found []string) {
	for _, name := range names {
		for i := range len(name) {
			if name[i] == '.' {
				found = append(found, name[:i])
			}
		}
	}
	return found
}
