package snowflake

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/iceberg/currentstate"
)

// format is the version of the objects in the mirror's own schema.
const format = 1

// The objects of each form, and what follows a table's name in theirs.
var objects = []struct{ form, kind, suffix string }{
	{View, "VIEW", "$view"}, {Dynamic, "DYNAMIC TABLE", "$dynamic"}, {Task, "VIEW", "$live"}, {Task, "TABLE", ""},
}

func label(c *iceberg.Changelog) string { return snowsql.Literal(c.Name.String()) }

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Append(nil, parts...))
	return fmt.Sprintf("%x", sum[:8])
}

// fullRefresh ends the definition of a table whose dynamic table is not incremental.
const fullRefresh = " full"

// definition differs whenever a table's forms have to be made anew.
func (s script) definition(c *iceberg.Changelog) string {
	sum := digest(format, c.Lineage, c.Fields, c.Columns, c.Key, s.Forms, s.Warehouse, s.Interval)
	if s.has(Dynamic) && !s.isIncremental(c) {
		return sum + fullRefresh
	}
	return sum
}

// onlyDynamicDiffers reports whether forms with some definition are up to date, except that the dynamic table now needs recursion.
func (s script) onlyDynamicDiffers(c *iceberg.Changelog, definition string) bool {
	return c.Owner != "" && definition+fullRefresh == s.definition(c)
}

// formNames returns the names of the objects that a table has.
func (s script) formNames(c *iceberg.Changelog) (names []string) {
	for _, o := range objects {
		if s.has(o.form) {
			names = append(names, c.State+o.suffix)
		}
	}
	return names
}

// hold keeps the task off a table, once any run of it has ended, and stops the refreshes of its dynamic table.
func (s script) hold(c *iceberg.Changelog) []string {
	statements := []string{s.fill(`UPDATE {progress} SET definition = NULL WHERE changelog = %s`, label(c))}
	if s.has(Dynamic) {
		statements = append(statements, s.suspend(c))
	}
	return statements
}

func (s script) suspend(c *iceberg.Changelog) string {
	return "ALTER DYNAMIC TABLE IF EXISTS " + s.name(c.Schema, c.State+"$dynamic") + " SUSPEND"
}

// register marks the objects that a key stands for as the mirror's own.
func (s script) register(key string) string {
	return s.fill(`INSERT INTO {progress} (changelog, applied, frontier) SELECT %s, 0, 0 WHERE NOT EXISTS (SELECT 1 FROM {progress} WHERE changelog = %[1]s)`, snowsql.Literal(key))
}

func (s script) query(c *iceberg.Changelog, bounds string) currentstate.Query {
	return currentstate.Query{Dialect: s, Changelog: c, From: s.iceberg(c.Name), Bounds: bounds}
}

func (s script) atLastCut(c *iceberg.Changelog) currentstate.Query {
	return s.query(c, s.fill(`SELECT 0 AS applied, MAX(cuts.position) AS frontier FROM {cuts} AS cuts WHERE cuts.changelog = %s`, label(c)))
}

// defineDynamic makes a table's dynamic table alone anew.
func (s script) defineDynamic(c *iceberg.Changelog, header string) []string {
	return []string{s.dynamic(s.atLastCut(c), header), s.fill(`UPDATE {progress} SET definition = '%s' WHERE changelog = %s`, s.definition(c), label(c))}
}

// define makes the forms of a table that is held. Its last statement lets go. headers has what follows each name, by its suffix.
func (s script) define(c *iceberg.Changelog, headers map[string]string) []string {
	statements := []string{
		s.register(c.Name.String()),
		"CREATE SCHEMA IF NOT EXISTS " + s.schema(c.Schema),
		s.fill(`DELETE FROM {steps} WHERE changelog = %s`, label(c)),
	}
	if s.has(View) {
		statements = append(statements, "CREATE OR REPLACE VIEW "+s.name(c.Schema, c.State+"$view")+headers["$view"]+" COPY GRANTS AS\n"+s.atLastCut(c).Rows())
	}
	if s.has(Dynamic) {
		statements = append(statements, s.dynamic(s.atLastCut(c), headers["$dynamic"]))
	}
	if s.has(Task) {
		statements = append(statements, s.merged(c, headers)...)
	}
	statements = append(statements, s.recordColumns(c.Name.String(), c)...)
	return append(statements, s.fill(`UPDATE {progress} SET definition = '%s', applied = %d, frontier = %[2]d WHERE changelog = %s`, s.definition(c), c.Position, label(c)))
}

// isIncremental reports whether a dynamic table can do without recursion, which costs it its incremental
// refresh. It can until an update changes a key and leaves a value out, if a Keeper will then replace it.
func (s script) isIncremental(c *iceberg.Changelog) bool {
	return currentstate.Large(c) == nil || (c.NoKeyChains && !s.printed)
}

func (s script) dynamic(q currentstate.Query, header string) (statement string) {
	if q.NoRecursion = s.isIncremental(q.Changelog); !q.NoRecursion {
		statement = "-- This table is refreshed in full, since it follows TOASTed values through changes of their keys.\n"
	}
	return statement + s.createDynamic(q.Changelog, header, q.Rows())
}

func (s script) createDynamic(c *iceberg.Changelog, header, query string) string {
	return fmt.Sprintf("CREATE OR REPLACE DYNAMIC TABLE %s%s\n  TARGET_LAG = '%d seconds' WAREHOUSE = %s COPY GRANTS AS\n%s",
		s.name(c.Schema, c.State+"$dynamic"), header, int(max(s.Interval, time.Minute).Seconds()), snowsql.Identifier(cmp.Or(s.Warehouse, "<WAREHOUSE>")), query)
}

// table builds a table from the whole changelog, which is right after any change of its columns.
func (s script) table(c *iceberg.Changelog, header string) string {
	rows := s.query(c, fmt.Sprintf("SELECT 0 AS applied, %d AS frontier", c.Position)).Rows()
	return "CREATE OR REPLACE TABLE " + s.name(c.Schema, c.State) + header + " COPY GRANTS AS\n" + rows
}

// merged makes the table that the task keeps, its $live and its steps.
func (s script) merged(c *iceberg.Changelog, headers map[string]string) []string {
	table := s.name(c.Schema, c.State)
	due := s.query(c, s.fill(`SELECT applied, frontier FROM {progress} WHERE changelog = %s`, label(c)))
	live := s.query(c, s.fill(`SELECT applied, ready AS frontier FROM {pending} WHERE changelog = %s`, label(c)))
	due.Stored, live.Stored = table, table
	statements := []string{
		s.table(c, headers[""]),
		"CREATE OR REPLACE VIEW " + s.name(c.Schema, c.State+"$live") + headers["$live"] + " COPY GRANTS AS\n" + live.Rows(),
	}
	for i, step := range due.Apply() {
		statements = append(statements, s.fill("INSERT INTO {steps} VALUES (%s, %d,\n%s)", label(c), i+1, snowsql.Literal(step)))
	}
	return statements
}

// remove drops the forms of a table that the source has dropped or renamed. Its changelog stays, and so does its retiredTable.
func (s script) remove(c *iceberg.Changelog) (statements []string) {
	for _, o := range objects {
		if s.has(o.form) {
			statements = append(statements, "DROP "+o.kind+" IF EXISTS "+s.name(c.Schema, c.State+o.suffix))
		}
	}
	for _, own := range []string{"steps", "columns", "progress"} {
		statements = append(statements, "DELETE FROM "+s.own(own)+" WHERE changelog = "+label(c))
	}
	return statements
}
