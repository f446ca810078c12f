// Package duckdb reads the changelogs of an Iceberg target with the embedded DuckDB. Its Go API is not promised.
package duckdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/iceberg/currentstate"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/duckdb"
)

var dialect = duckdb.Dialect()

// stateDialect is DuckDB's currentstate.Dialect.
type stateDialect struct{ warehouse.Dialect }

func (stateDialect) Uncollated(_ iceberg.Type, stored string) string { return stored }

func (d stateDialect) Constant(t iceberg.Type, text string) string {
	if t.Kind == envelope.Bytes {
		return "unhex(" + d.Literal(strings.TrimPrefix(text, `\x`)) + ")"
	}
	return "CAST(" + d.Literal(text) + " AS " + sqlType(iceberg.Field{Type: t}) + ")"
}

// A scratchDB is a database in a temporary folder, which also holds the files that are downloaded from S3.
type scratchDB struct {
	*duckdb.Scratch
	dir string
}

func openScratchDB(ctx context.Context) (d scratchDB, err error) {
	if d.dir, err = os.MkdirTemp("", "tailrace-lake-"); err != nil {
		return d, err
	}
	if d.Scratch, err = duckdb.OpenScratch(ctx, d.dir); err != nil {
		return d, errors.Join(err, os.RemoveAll(d.dir))
	}
	return d, nil
}

func (d scratchDB) close() {
	_ = d.Close()
	_ = os.RemoveAll(d.dir)
}

// scan returns a query of a table's data files that matches their columns by field ID.
func (d scratchDB) scan(ctx context.Context, from *iceberg.Reader, name iceberg.Name, fields []iceberg.Field) (string, error) {
	paths, err := from.Fetch(ctx, name, d.dir)
	if err != nil || len(paths) == 0 {
		return nullQuery(fields, "false"), err
	}
	var columns []string
	for _, f := range fields {
		columns = append(columns, fmt.Sprintf("%d: {name: %s, type: '%s', default_value: NULL}", f.ID, dialect.Literal(f.Name), sqlType(f)))
	}
	for i, path := range paths {
		paths[i] = dialect.Literal(globs.Replace(path))
	}
	return fmt.Sprintf("FROM read_parquet([%s], hive_partitioning = false, schema = MAP {%s})",
		strings.Join(paths, ", "), strings.Join(columns, ", ")), nil
}

var globs = strings.NewReplacer("[", "[[]", "*", "[*]")

// nullQuery returns a query with a NULL for each field, under a WHERE condition that is either false or an error.
func nullQuery(fields []iceberg.Field, condition string) string {
	var columns []string
	for _, f := range fields {
		columns = append(columns, "NULL::"+sqlType(f)+" AS "+dialect.Quote(f.Name))
	}
	return "SELECT " + strings.Join(columns, ", ") + " WHERE " + condition
}

func sqlType(f iceberg.Field) string {
	if f.Type.Kind == envelope.JSON {
		return "VARCHAR"
	}
	return dialect.SQLType(warehouse.Type{Kind: f.Type.Kind, Precision: f.Type.Precision, Scale: f.Type.Scale})
}

// rows returns the query of the current state of a changelog's table, as of a position that is given in SQL.
func rows(c *iceberg.Changelog, from, position string) string {
	bounds := "SELECT 0 AS applied, " + position + " AS frontier"
	return currentstate.Query{Dialect: stateDialect{dialect}, Changelog: c, From: from, Bounds: bounds}.Rows()
}

// unionRows returns the query that combines the current states of shards.
func unionRows(view *iceberg.View, shards iceberg.Union) string {
	u := currentstate.Union{Union: shards, Mirror: view.Mirror, Quote: dialect.Quote, Literal: dialect.Literal}
	return u.Rows(func(c *iceberg.Changelog) string {
		return dialect.Quote(c.StateSchema()) + "." + dialect.Quote(c.StateName)
	})
}

// Query runs a statement against the last complete checkpoint.
func Query(ctx context.Context, target iceberg.Target, query string, to resultset.Writer) error {
	from, err := iceberg.NewReader(ctx, target)
	if err != nil {
		return err
	}
	view, err := from.View(ctx)
	if err != nil {
		return err
	}
	d, err := openScratchDB(ctx)
	if err != nil {
		return err
	}
	defer d.close()

	define := func(schema, name, query string) (string, error) {
		full := dialect.Quote(schema) + "." + dialect.Quote(name)
		return full, d.Run(ctx, "CREATE SCHEMA IF NOT EXISTS "+dialect.Quote(schema), "CREATE VIEW "+full+" AS "+query)
	}
	// Only the tables that the statement may name are fetched. The others can be listed, and fail if they are read.
	folded := strings.ToLower(strings.ReplaceAll(query, `""`, `"`))
	names := func(schema, table string) bool {
		return strings.Contains(folded, strings.ToLower(table)) &&
			(strings.EqualFold(schema, "main") || strings.Contains(folded, strings.ToLower(schema)))
	}
	expose := func(name iceberg.Name, named bool, fields []iceberg.Field) (_ string, err error) {
		scan := nullQuery(fields, "error("+dialect.Literal("write the name of "+name.String()+" in the statement")+")")
		if named || names(name.Namespace, name.Table) {
			if scan, err = d.scan(ctx, from, name, fields); err != nil {
				return "", err
			}
		}
		return define(name.Namespace, name.Table, scan)
	}
	_, err = expose(view.Log, false, iceberg.LogFields())
	for _, c := range view.Changelogs {
		var changelog string
		isNamed := names(c.StateSchema(), c.StateName) || (c.Shard != "" && names(c.Combined.Namespace, c.Combined.Table))
		if err == nil {
			changelog, err = expose(c.Name, isNamed, c.AllFields())
		}
		if err == nil && c.Owner != "" {
			_, err = define(c.StateSchema(), c.StateName, rows(c, changelog, fmt.Sprint(c.Position)))
		}
		if warner, warns := to.(resultset.Warner); warns && isNamed && view.Stale(c) != "" {
			warner.Warn(c.StateSchema() + "." + c.StateName + " has the rows that it last had, since " + view.Stale(c))
		}
	}
	for _, u := range view.Unions() {
		if err == nil {
			_, err = define(u.Name.Namespace, u.Name.Table, unionRows(view, u))
		}
	}
	if err != nil {
		return err
	}
	return d.Query(ctx, query, to)
}
