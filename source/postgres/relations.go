package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// relation is anything that a user might name as a table.
type relation struct {
	OID          uint32
	Schema, Name string
	// Unsupported names the kind of relation, such as "a view", if logical replication does not carry that kind.
	Unsupported string
	// SelectedWithSchema is false for a relation that selecting its schema does not include: a partition, which its
	// root covers, and a table that belongs to an extension.
	SelectedWithSchema bool
	Partitioned        bool
	Parent             uint32 // of a partition
	SchemaOID          uint32
	// SchemaStamp changes whenever the relation is moved to a schema.
	SchemaStamp string
}

// String returns schema.name, for messages.
func (r *relation) String() string { return r.Schema + "." + r.Name }

const (
	allRelationsQuery  = relationsQuery + ` ORDER BY n.nspname, c.relname`
	someRelationsQuery = relationsQuery + ` AND c.oid = ANY($1) ORDER BY n.nspname, c.relname`
)

const relationsQuery = `
SELECT c.oid, n.nspname, c.relname,
       CASE WHEN c.relkind IN ('v', 'm') THEN 'a view'
            WHEN c.relkind = 'f' THEN 'a foreign table'
            WHEN c.relpersistence = 'u' THEN 'an unlogged table'
            ELSE '' END,
       NOT c.relispartition AND d.extension IS NOT TRUE, c.relkind = 'p',
       coalesce((SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition), 0), n.oid, coalesce(d.moved, '')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
  SELECT bool_or(deptype = 'e') AS extension, max(xmin::text) FILTER (WHERE refclassid = 'pg_namespace'::regclass) AS moved
  FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND objsubid = 0
) d
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'`

// relations holds relations of a database.
type relations struct {
	order    []*relation
	byOID    map[uint32]*relation
	byName   map[string][]*relation // by every spelling of the name
	bySchema map[string][]*relation
}

func readRelations(ctx context.Context, conn *pgx.Conn, query string, args ...any) (relations, error) {
	found, err := pg.Collect[relation](ctx, conn, query, args...)
	if err != nil {
		return relations{}, fmt.Errorf("list the source's tables: %w", err)
	}
	all := relations{byOID: map[uint32]*relation{}, byName: map[string][]*relation{}, bySchema: map[string][]*relation{}}
	for i := range found {
		r := &found[i]
		all.order, all.byOID[r.OID] = append(all.order, r), r
		for _, name := range tableSpellings(r.Schema, r.Name) {
			all.byName[name] = append(all.byName[name], r)
		}
		for _, name := range spellings(r.Schema) {
			all.bySchema[name] = append(all.bySchema[name], r)
		}
	}
	return all, nil
}

func spellings(identifier string) []string {
	return []string{identifier, pgx.Identifier{identifier}.Sanitize()}
}

// tableSpellings returns schema.table, and in the public schema the bare name too.
func tableSpellings(schema, table string) (names []string) {
	for _, name := range spellings(table) {
		for _, qualifier := range spellings(schema) {
			names = append(names, qualifier+"."+name)
		}
		if schema == "public" {
			names = append(names, name)
		}
	}
	return names
}

// named looks a name up in an index as it is written or, failing that, as SQL would fold it.
func named[T any](index map[string][]T, name string) []T {
	if found := index[name]; found != nil || strings.Contains(name, `"`) {
		return found
	}
	return index[strings.ToLower(name)]
}

// find resolves the name of one table.
func (all relations) find(name, database string) (*relation, error) {
	switch found := named(all.byName, name); {
	case len(found) == 0:
		return nil, check.Errorf("table %s does not exist in database %s", name, database).
			WithFix("name each table as schema.table, such as %s", all.closestName(name))
	case len(found) > 1:
		return nil, check.Errorf("%s could mean more than one table", name).
			WithFix("quote its parts, as in %s", pgx.Identifier{found[0].Schema, found[0].Name}.Sanitize())
	case found[0].Unsupported != "":
		return nil, check.Errorf("%s is %s, whose changes Postgres does not log", name, found[0].Unsupported).
			WithFix("name only ordinary tables")
	default:
		return found[0], nil
	}
}

// closestName returns the table whose name starts most like the one asked for.
func (all relations) closestName(name string) string {
	want := strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	best, longest := "public.orders", -1
	for _, r := range all.order {
		have, n := strings.ToLower(r.Name), 0
		for n < min(len(have), len(want)) && have[n] == want[n] {
			n++
		}
		if n > longest && r.Unsupported == "" {
			best, longest = r.Schema+"."+r.Name, n
		}
	}
	return best
}

// ancestors returns the tables that a partition is a part of.
func (all relations) ancestors(r *relation) (found []*relation) {
	for r = all.byOID[r.Parent]; r != nil; r = all.byOID[r.Parent] {
		found = append(found, r)
	}
	return slices.Clip(found)
}
