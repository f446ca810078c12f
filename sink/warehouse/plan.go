// Package warehouse plans how staged batches become mirror tables, in SQL that Snowflake and DuckDB share. Its
// subpackages run the plan.
//
// A warehouse gives the plan two relations of staged rows. Each has every row once, in these columns:
//
//	(seq, lineage, version, commit_lsn, xid, micros, lsn, op, vals, absent)
//
// The relation "pending" holds the complete batches that follow the last applied batch, and $live reads it. The
// relation Plan.Due holds the batches that the open transaction is applying. That transaction runs the Steps of each
// table that those batches touch, and advances the state, so it does not matter in what order files arrive, or how
// often.
//
// A layout is a set of table definitions, identified by the batch that introduced it. A batch with a new layout waits
// for a Migration, which alters the tables and records them in the registry, the table "owned".
//
// Its Go API is not promised.
package warehouse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
)

// Plan generates the SQL statements of one mirror. It does no I/O.
type Plan struct {
	Dialect
	// Database is the quoted name of the target's database.
	Database string
	// Mirror is the mirror's name.
	Mirror string
	// SchemaName, if it is set, replaces the name that the schema of the mirror's own objects takes from the mirror.
	SchemaName string
	// Stage is the URL of the staging area, which has the mirror's folder.
	Stage string
	// Due names the relation of the rows that are being applied.
	Due string
	// Retention is how long $changes keeps a change. With 0 there is no $changes.
	Retention time.Duration
	// ExcludeColumns is the mirror's setting, which also covers tables that the source no longer lists.
	ExcludeColumns []string
	// HashColumns and Shape are the mirror's settings too.
	HashColumns []string
	Shape       driver.Shape

	// Unapplied is set for a warehouse whose DDL commits by itself. It names the relation of all rows that are loaded
	// and that a manifest lists. A migration that gives a table other columns fills the table from that relation.
	Unapplied string
	// OnReplace is the clause that makes a replaced table or view keep its grants.
	OnReplace string
	// KeepsSchemas is set if the schemas are provided by someone else, so that the plan creates none.
	KeepsSchemas bool
	// Transient is set if new tables are created without Snowflake's Fail-safe.
	Transient bool
	// HasTask is set if a task of the warehouse applies the batches, and keeps its own progress in the state.
	HasTask bool
	// Portable keeps the database's name out of views, for a file that may be renamed.
	Portable bool
	// BoundedMemory selects the SQL that keeps DuckDB within its memory limit. See patch.go, fingerprint.go and
	// deduplicate.go.
	BoundedMemory bool
	// LiveAsText has DuckDB store the query of each $live as text, which it parses when the view is read. Parsed, such a
	// query takes 75 kB of memory for as long as the file is open, and 40 kB of each checkpoint.
	LiveAsText bool
	// Deduplicate holds, by lineage, the IDs of columns that Measure has returned.
	Deduplicate map[string][]int
}

const ownPrefix = "_tailrace_"

// Schema returns the schema of the mirror's own objects.
func (p Plan) Schema() string {
	return strings.TrimPrefix(p.Database+".", ".") + p.Quote(p.OwnSchema())
}

// OwnSchema returns the unquoted name of the schema of the mirror's own objects.
func (p Plan) OwnSchema() string { return cmp.Or(p.SchemaName, ownPrefix+p.Mirror) }

// Own returns the full name of one of the mirror's own objects.
func (p Plan) Own(name string) string { return p.Schema() + "." + name }

func (p Plan) name(t *Table, suffix string) Name {
	return Name{Database: p.Database, Schema: t.Schema, Table: t.Name + suffix}
}

// inView returns the plan to use for the body of a view in a schema.
func (p Plan) inView(schema string) Plan {
	// A schema that has the name of one of these catalogs would be taken for the catalog.
	catalogs := []string{p.Database, `"temp"`, `"system"`}
	for _, catalog := range catalogs {
		if !p.Portable || strings.EqualFold(p.Quote(schema), catalog) {
			return p
		}
	}
	p.Database = ""
	return p
}

// These are the versions of the mirror's own objects.
const (
	stateFormat = 1
	// taskFormat is the version in a warehouse with a task. Its state has the TaskColumns in place of "swept".
	taskFormat = 2
)

// Format returns the version of the mirror's own objects that the plan creates.
func (p Plan) Format() int {
	if p.HasTask {
		return taskFormat
	}
	return stateFormat
}

// CheckFormat rejects the objects of a later release.
func (p Plan) CheckFormat(stored int) error {
	if stored > p.Format() {
		return check.Errorf("schema %s has format %d, and this release reads format %d", p.Schema(), stored, p.Format()).
			WithFix("upgrade Tailrace")
	}
	return nil
}

// TaskColumns returns the definitions of the state's columns that only a task uses.
func (p Plan) TaskColumns() []string {
	return []string{"attempts BIGINT", "batch_limit BIGINT", "swept_at " + p.SQLType(timestampType), "swept_slot BIGINT"}
}

// setUpState returns the statements that create the state, which has one row.
func (p Plan) setUpState() []string {
	columns, names, values := "swept "+p.SQLType(timestampType), "swept", "CURRENT_TIMESTAMP"
	if p.HasTask {
		columns, names, values = strings.Join(p.TaskColumns(), ", "), "attempts, swept_at", "0, CURRENT_TIMESTAMP"
	}
	return []string{
		p.createOwn("state", `format_version INTEGER, mirror_id VARCHAR, mirror_name VARCHAR, stage_url VARCHAR,
  applied BIGINT, frontier BIGINT, held_since BIGINT, layout BIGINT, generation BIGINT, migrating BIGINT, step BIGINT, `+columns),
		fmt.Sprintf(`INSERT INTO %s (format_version, applied, frontier, held_since, layout, generation, migrating, step, %s)
SELECT %d, 0, 0, 0, 0, 0, 0, 0, %s WHERE NOT EXISTS (SELECT 1 FROM %[1]s)`, p.Own("state"), names, p.Format(), values),
	}
}

// CreateSchema returns the statement that creates the schema of the mirror's own objects.
func (p Plan) CreateSchema() string { return "CREATE SCHEMA IF NOT EXISTS " + p.Schema() }

// Setup returns the statements that create the mirror's own tables, including the state and the registry. The
// statements may be run again.
func (p Plan) Setup() []string {
	view := p.inView(p.OwnSchema())
	return slices.Concat(p.setUpState(), []string{
		p.createOwn("owned", `slot BIGINT, generation BIGINT,
  source_table VARCHAR, target_table VARCHAR, status VARCHAR, reason VARCHAR, definition VARCHAR`),
		p.createOwn("unfilled", "slot BIGINT, lineage VARCHAR, source_table VARCHAR, row_key VARCHAR, column_names VARCHAR"),
		p.createOwn("definition", "generation BIGINT, part BIGINT, parts BIGINT, content VARCHAR"),
		"CREATE VIEW IF NOT EXISTS " + p.Own("tables") + " AS\nSELECT source_table, target_table, status, reason FROM " + view.currentTables() +
			" WHERE status <> 'dropped'",
	}, p.setUpStatus(), p.setUpSchemaChanges())
}

// createOwn returns the statement that creates one of the mirror's own tables. Its text takes no default collation.
func (p Plan) createOwn(name, columns string) string {
	return "CREATE TABLE IF NOT EXISTS " + p.Own(name) + " (" + strings.ReplaceAll(columns, "VARCHAR", p.ColumnType(textType)) + ")"
}

// currentTables returns the relation "latest", which has each table's row of the registry's current generation.
func (p Plan) currentTables() string {
	return sqlgen.Fill(`(
  SELECT owned.* FROM {owned} AS owned JOIN {state} AS state ON owned.generation <= state.generation
  QUALIFY ROW_NUMBER() OVER (PARTITION BY owned.slot ORDER BY owned.generation DESC) = 1
) AS latest`, "owned", p.Own("owned"), "state", p.Own("state"))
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
