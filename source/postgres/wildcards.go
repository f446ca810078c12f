package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// tablesNamed returns the relations that a name in a list of tables means.
func (all relations) tablesNamed(name string) []*relation {
	if !pattern.IsWild(name) {
		return named(all.byName, name)
	}
	return all.matching(pattern.Split(name))
}

// inSchemasNamed returns the relations of the schemas that a name means.
func (all relations) inSchemasNamed(name string) []*relation {
	if !pattern.IsWild(name) {
		return named(all.bySchema, name)
	}
	return all.matching(append(pattern.Split(name), anyIdentifier))
}

var anyIdentifier = pattern.Part{Text: "*"}

// matching returns the relations that the parts of a table's name match.
func (all relations) matching(parts []pattern.Part) (found []*relation) {
	schema, table, fits := schemaAndTable(parts)
	for _, r := range all.order {
		if fits && matchesPart(schema, r.Schema) && matchesPart(table, r.Name) {
			found = append(found, r)
		}
	}
	return found
}

// schemaAndTable returns the two parts of a table's name, with a wildcard for each that is left out. It reports false
// if there are too many.
func schemaAndTable(parts []pattern.Part) (schema, table pattern.Part, fits bool) {
	padded := append([]pattern.Part{anyIdentifier, anyIdentifier}, parts...)[len(parts):]
	return padded[0], padded[1], len(parts) <= len(padded)
}

func matchesPart(part pattern.Part, identifier string) bool {
	_, matches := part.Captures(identifier)
	return matches
}

// cutLastPart returns the last part of a name, and the parts that qualify it.
func cutLastPart(name string) (qualifier []pattern.Part, last pattern.Part) {
	parts := pattern.Split(name)
	return parts[:len(parts)-1], parts[len(parts)-1]
}

// resolve returns the table that a name means, as schema.table. It returns a name with a wildcard as it is, provided
// that the name matches something.
func (s *Source) resolve(all relations, name string) (string, error) {
	if pattern.IsWild(name) {
		if all.tablesNamed(name) == nil {
			return "", s.errNoMatch(name)
		}
		return name, nil
	}
	r, err := all.find(name, s.server.Database)
	if err != nil {
		return "", err
	}
	return r.String(), nil
}

func (s *Source) errNoMatch(name string) error {
	return check.Errorf("%s matches no table to mirror in database %s", name, s.server.Database).
		WithFix("write it as schema.table, in which * stands for any text within one part")
}

const wildcardCandidatesQuery = `
SELECT DISTINCT c.oid
FROM ROWS FROM (unnest($1::text[]), unnest($2::text[])) AS patterns (schema, name)
JOIN pg_namespace n ON nspname ILIKE schema AND nspname !~ '^pg_' AND nspname <> 'information_schema'
JOIN pg_class c ON relnamespace = n.oid AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relname ILIKE name`

// readWildcardCandidates returns every relation that a name with a wildcard may concern, and perhaps some others.
func (s *Source) readWildcardCandidates(ctx context.Context, conn *pgx.Conn) (oids []uint32, err error) {
	var schemas, tables []string
	add := func(name string, parts []pattern.Part) {
		if schema, table, fits := schemaAndTable(parts); fits && pattern.IsWild(name) {
			schemas, tables = append(schemas, likePattern(schema)), append(tables, likePattern(table))
		}
	}
	for _, name := range s.cfg.Schemas {
		add(name, append(pattern.Split(name), anyIdentifier))
	}
	for _, name := range slices.Concat(s.cfg.Tables, s.cfg.ExcludeTables) {
		add(name, pattern.Split(name))
	}
	for _, name := range s.guardedNames() {
		qualifier, _ := cutLastPart(name)
		add(name, qualifier)
	}
	if schemas == nil {
		return nil, nil
	}
	found, err := pg.Collect[struct{ OID uint32 }](ctx, conn, wildcardCandidatesQuery, schemas, tables)
	if err != nil {
		return nil, fmt.Errorf("look for the tables that a wildcard matches: %w", err)
	}
	for _, r := range found {
		oids = append(oids, r.OID)
	}
	return oids, nil
}

// likePattern returns a pattern for ILIKE that matches at least what a part does. In the catalog, ILIKE knows the
// letter case of ASCII alone.
func likePattern(part pattern.Part) string {
	return strings.Map(func(r rune) rune {
		if r == '*' || r == '\\' || r > unicode.MaxASCII {
			return '%'
		}
		return r
	}, part.Text)
}
