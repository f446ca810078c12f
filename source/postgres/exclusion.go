package postgres

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/exclusion"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// exclusions holds, by attnum, the name in ExcludeColumns that applies to each excluded column of a table. Dropped
// columns stay in it.
type exclusions map[int16]string

// exclude sets the excluded and the hashed columns of the tables that have changed in a catalog snapshot.
func (s *Source) exclude(ctx context.Context, conn *pgx.Conn, catalog *catalogSnapshot, changed []*table) error {
	for _, g := range s.guards() {
		if err := g.follow(ctx, conn, catalog, changed); err != nil {
			return err
		}
	}
	for _, t := range changed {
		t.excluded, t.resembling, t.hashed = exclusions{}, map[int16]columnRecord{}, s.hashed.excludedColumns(t.OID)
		columns := s.exclusions.excludedColumns(t.OID)
		for _, num := range slices.Sorted(maps.Keys(columns)) {
			c := columns[num]
			t.excluded[num] = c.Cause
			delete(t.hashed, num)
			if c.Name != "" {
				t.Excluded = append(t.Excluded, envelope.ExcludedColumn{ID: int(num), Name: c.Name, Resembles: !c.direct()})
			}
			if !c.direct() {
				t.resembling[num] = c
			}
		}
	}
	return nil
}

// follow brings the guard's state up to date. A column is excluded if the user names it or has named it under an
// earlier name, if it inherits from such a column, or if it resembles one and is not in AllowColumns.
func (g *guard) follow(ctx context.Context, conn *pgx.Conn, catalog *catalogSnapshot, changed []*table) error {
	if len(g.names) == 0 {
		g.retain(g.gives, nil)
		return nil
	}
	columns, err := g.excludeNamed(ctx, conn, catalog)
	if err != nil {
		return err
	}
	g.retain(g.gives, g.source.cfg.AllowColumns)
	if err := g.excludeInherited(ctx, conn, catalog.relations, columns); err != nil {
		return err
	}
	if err := g.excludeResembling(ctx, conn, catalog, changed); err != nil {
		return err
	}
	for _, t := range changed {
		g.plainColumns[[2]string{t.Schema, t.Name}] = g.Tables[t.OID].plainColumns()
	}
	return nil
}

// excludeNamed finds the columns that the guard names, in any table, and notes the current names of the columns
// that it named before. It returns the live columns of their tables.
func (g *guard) excludeNamed(ctx context.Context, conn *pgx.Conn, catalog *catalogSnapshot) (map[uint32]map[int16]string, error) {
	var oids []uint32
	for _, name := range g.names {
		var given aliases
		if _, last := cutLastPart(name); !last.IsWild() {
			given.Columns = []string{unqualified(name)}
		}
		g.addAliases(name, given)
		for _, r := range catalog.relations.qualifiedBy(name) {
			oids = append(oids, r.OID)
		}
	}
	for oid, t := range g.Tables {
		if slices.ContainsFunc(slices.Collect(maps.Values(t.Columns)), columnRecord.direct) {
			oids = append(oids, oid)
		}
	}
	tables, err := readColumnNames(ctx, conn, oids)
	if err != nil {
		return nil, err
	}
	for oid, columns := range tables {
		r := catalog.relations.byOID[oid]
		matches := matchColumnNames(r, columns, g.names)
		if len(matches) == 0 && g.Tables[oid] == nil {
			continue
		}
		t := g.table(r)
		for num, name := range columns {
			c := t.Columns[num]
			if matches[num] != "" {
				cause := causeOf(matches[num], name)
				if c.direct() && !g.gives(c.Cause) {
					g.replaceCause(c.Cause, cause)
				}
				c = columnRecord{Cause: cause}
			}
			if !c.direct() {
				continue
			}
			c.Name = name
			t.Columns[num] = c
			seen := aliases{Columns: []string{name}}
			if catalog.tables[oid] != nil {
				seen.Tables = []string{r.String()}
				seen.Siblings = slices.DeleteFunc(slices.Collect(maps.Values(columns)), func(other string) bool { return other == name })
			}
			g.addAliases(c.Cause, seen)
		}
	}
	return tables, nil
}

var lastQuotedPart = regexp.MustCompile(`\."((?:[^"]|"")+)"$`)

// unqualified returns the last part of schema.table.column, without its quotes.
func unqualified(name string) string {
	if quoted := lastQuotedPart.FindStringSubmatch(name); quoted != nil {
		return strings.ReplaceAll(quoted[1], `""`, `"`)
	}
	return name[strings.LastIndexByte(name, '.')+1:]
}

// qualifiedBy returns the relations that a column's full name may refer to. The column's own name may hold dots.
func (all relations) qualifiedBy(name string) (found []*relation) {
	if pattern.IsWild(name) {
		qualifier, _ := cutLastPart(name)
		return all.matching(qualifier)
	}
	for _, table := range qualifiers([]string{name}) {
		found = slices.Concat(found, all.byName[table], all.byName[strings.ToLower(table)])
	}
	return found
}

// matchColumnNames returns, by attnum, each of the user's names that means a column of a table.
func matchColumnNames(r *relation, columns map[int16]string, names []string) map[int16]string {
	if len(names) == 0 {
		return nil
	}
	var candidates []exclusion.Column
	for num, column := range columns {
		candidates = append(candidates, exclusion.Column{ID: int(num), Schema: r.Schema, Table: r.Name, Name: column})
	}
	matches := map[int16]string{}
	for _, name := range names {
		for _, c := range exclusion.Named(name, candidates) {
			matches[int16(c.ID)] = name
		}
	}
	return matches
}

// readColumnNames returns the names of live columns, by table and attnum.
func readColumnNames(ctx context.Context, conn *pgx.Conn, tables []uint32) (map[uint32]map[int16]string, error) {
	type column struct {
		Table uint32
		Num   int16
		Name  string
	}
	found, err := pg.Collect[column](ctx, conn, `
		SELECT attrelid, attnum, attname FROM pg_attribute WHERE attrelid = ANY($1) AND attnum > 0 AND NOT attisdropped`, tables)
	if err != nil {
		return nil, fmt.Errorf("read the names of the source's columns: %w", err)
	}
	names := map[uint32]map[int16]string{}
	for _, c := range found {
		if names[c.Table] == nil {
			names[c.Table] = map[int16]string{}
		}
		names[c.Table][c.Num] = c.Name
	}
	return names, nil
}

const inheritedQuery = `
WITH RECURSIVE heirs AS (
  SELECT * FROM ROWS FROM (unnest($1::oid[]), unnest($2::text[]), unnest($3::text[])) AS excluded (oid, name, cause)
  UNION
  SELECT inhrelid, name, cause FROM heirs JOIN pg_inherits ON inhparent = heirs.oid
)
SELECT attrelid, attnum, name, cause FROM heirs JOIN pg_attribute ON attrelid = heirs.oid AND attname = heirs.name::name`

// excludeInherited gives each partition or child the exclusions of its parent. A partition keeps them when it is
// detached.
func (g *guard) excludeInherited(ctx context.Context, conn *pgx.Conn, all relations, live map[uint32]map[int16]string) error {
	var oids []uint32
	var names, causes []string
	for oid, columns := range live {
		for num, name := range columns {
			if c := g.column(oid, num); c.direct() {
				oids, names, causes = append(oids, oid), append(names, name), append(causes, c.Cause)
			}
		}
	}
	type inherited struct {
		Table       uint32
		Num         int16
		Name, Cause string
	}
	found, err := pg.Collect[inherited](ctx, conn, inheritedQuery, oids, names, causes)
	if err != nil {
		return fmt.Errorf("read which tables inherit an excluded column: %w", err)
	}
	for _, c := range found {
		if r := all.byOID[c.Table]; r != nil && !g.column(c.Table, c.Num).direct() {
			g.table(r).Columns[c.Num] = columnRecord{Name: c.Name, Cause: c.Cause}
		}
	}
	return nil
}
