// Package warehouse plans how staged batches become mirror tables, in SQL that
// Snowflake and DuckDB share. Its subpackages run the plan.
//
// A warehouse offers the plan two relations of staged rows, each row once:
//
//	(seq, lineage, version, commit_lsn, xid, micros, lsn, op, vals, absent)
//
// "pending" holds whole batches that follow the applied one, and is what $live
// reads. Plan.Due holds those that the open transaction is applying. That
// transaction runs the Steps of each table that they touch, and advances the
// state, so it does not matter in what order files arrive, or how often.
//
// A batch with another layout waits for a Migration.
package warehouse

import (
	"fmt"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
)

// Dialect is what differs between warehouses.
type Dialect interface {
	// Quote spells a source's identifier as the warehouse's.
	Quote(name string) string
	// Reserved reports whether a column cannot have a name, even in quotes.
	Reserved(name string) bool
	// Literal spells text as a string constant.
	Literal(text string) string

	// SQLType returns the warehouse's name for a type.
	SQLType(t Type) string
	// ColumnType is SQLType for the definition of a column, which must not take a default collation.
	ColumnType(t Type) string
	// Uncollated returns a stored value that compares byte by byte, whatever its column's collation.
	Uncollated(t Type, stored string) string
	// Element returns the staged text at an index of vals, from 0, and Width how many there are.
	Element(t Type, index int) string
	Width() string
	// Convert returns the value that some staged text stands for.
	Convert(t Type, text string) string
	// LastKnown returns the window function that gives the last value that is not NULL.
	LastKnown(value string) string
	// Ago returns the moment that lies so far back.
	Ago(time.Duration) string

	// Move returns the statements that give a TABLE or a VIEW another name.
	// Views are made anew afterwards.
	Move(kind string, from, to Name) []string
	// Clone returns the statement that makes a table with another's rows, grants and policies, unless it exists.
	Clone(from, to Name) string
	// Blank returns the statement that sets a column to NULL in every row.
	Blank(table Name, column string, t Type) string
}

// Name is that of a table or view in the warehouse. Database is quoted.
type Name struct{ Database, Schema, Table string }

// In spells the name in a dialect.
func (n Name) In(d Dialect) string {
	return strings.TrimPrefix(n.Database+".", ".") + d.Quote(n.Schema) + "." + d.Quote(n.Table)
}

// Plan makes the statements of one mirror. It does no I/O.
type Plan struct {
	Dialect
	// Database is the warehouse's own name for it, quoted.
	Database string
	// Mirror is the mirror's name.
	Mirror string
	// Stage is the URL that its folder is in.
	Stage string
	// Due names the relation of the rows that are being applied.
	Due string
	// Retention is how long $changes keeps a change. With 0 there is no $changes.
	Retention time.Duration
	// ExcludeColumns is the mirror's setting, which also covers tables that the source no longer lists.
	ExcludeColumns []string

	// Unapplied is set where DDL commits by itself. It names the relation of
	// all rows that are listed and loaded, from which a table is then filled in
	// the migration that gives it other columns.
	Unapplied string
	// OnReplace makes a replaced table or view keep its grants.
	OnReplace string
	// KeepsSchemas is set where others make those.
	KeepsSchemas bool
	// Portable keeps the database's name out of views, for a file that may be renamed.
	Portable bool
	// Patches is set for DuckDB, which fills in absent values in a way of its own.
	Patches bool
	// Deduplicate holds, by lineage, the IDs of columns that Measure has returned.
	Deduplicate map[string][]int
}

const ownPrefix = "_tailrace_"

// Schema returns the schema of the mirror's own objects.
func (p Plan) Schema() string {
	return strings.TrimPrefix(p.Database+".", ".") + p.Quote(p.OwnSchema())
}

// OwnSchema returns the name of that schema, without quotes.
func (p Plan) OwnSchema() string { return ownPrefix + p.Mirror }

// Own returns the full name of one of the mirror's own objects.
func (p Plan) Own(name string) string { return p.Schema() + "." + name }

func (p Plan) name(t *Table, suffix string) Name {
	return Name{Database: p.Database, Schema: t.Schema, Table: t.Name + suffix}
}

// inView returns the plan for the body of a view in a schema.
func (p Plan) inView(schema string) Plan {
	catalogs := []string{p.Database, `"temp"`, `"system"`} // which a schema of the same name would be taken for
	for _, catalog := range catalogs {
		if !p.Portable || strings.EqualFold(p.Quote(schema), catalog) {
			return p
		}
	}
	p.Database = ""
	return p
}

// stateFormat is the version of the mirror's own objects.
const stateFormat = 1

// CreateSchema makes that of the mirror's own objects.
func (p Plan) CreateSchema() string { return "CREATE SCHEMA IF NOT EXISTS " + p.Schema() }

// Setup creates the state there, which has one row, and the registry of Targets.
// These statements may be run again.
func (p Plan) Setup() []string {
	view := p.inView(p.OwnSchema())
	return []string{
		"CREATE TABLE IF NOT EXISTS " + p.Own("state") + ` (format_version INTEGER, mirror_id VARCHAR, mirror_name VARCHAR, stage_url VARCHAR,
  applied BIGINT, frontier BIGINT, held_since BIGINT, layout BIGINT, generation BIGINT, migrating BIGINT, step BIGINT, swept ` + p.SQLType(moment) + ")",
		fmt.Sprintf(`INSERT INTO %s (format_version, applied, frontier, held_since, layout, generation, migrating, step, swept)
SELECT %d, 0, 0, 0, 0, 0, 0, 0, CURRENT_TIMESTAMP WHERE NOT EXISTS (SELECT 1 FROM %[1]s)`, p.Own("state"), stateFormat),
		"CREATE TABLE IF NOT EXISTS " + p.Own("owned") + ` (slot BIGINT, generation BIGINT,
  source_table VARCHAR, target_table VARCHAR, status VARCHAR, reason VARCHAR, definition VARCHAR)`,
		"CREATE TABLE IF NOT EXISTS " + p.Own("unfilled") + " (slot BIGINT, lineage VARCHAR, source_table VARCHAR, row_key VARCHAR, column_names VARCHAR)",
		"CREATE TABLE IF NOT EXISTS " + p.Own("definition") + " (generation BIGINT, part BIGINT, parts BIGINT, content VARCHAR)",
		sqlgen.Fill(`
CREATE VIEW IF NOT EXISTS {tables} AS
SELECT source_table, target_table, status, reason FROM (
  SELECT owned.* FROM {owned} AS owned JOIN {state} AS state ON owned.generation <= state.generation
  QUALIFY ROW_NUMBER() OVER (PARTITION BY owned.slot ORDER BY owned.generation DESC) = 1
) AS latest WHERE status <> 'dropped'`, "tables", p.Own("tables"), "owned", view.Own("owned"), "state", view.Own("state")),
	}
}

// Inserts returns statements that add rows to a table, each well under the 1 MB that Snowflake can retry.
func Inserts(into string, rows []string) (statements []string) {
	const enough = 256 << 10
	for len(rows) > 0 {
		n := 1
		for size := len(rows[0]); n < len(rows) && size+len(rows[n]) < enough; n++ {
			size += len(rows[n])
		}
		statements, rows = append(statements, "INSERT INTO "+into+" VALUES\n("+strings.Join(rows[:n], "),\n(")+")"), rows[n:]
	}
	return statements
}
