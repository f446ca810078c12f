package snowflake

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// A retiredTable has the last rows of a table that the source has dropped. It stays until a user drops it.
type retiredTable struct {
	// Changelog has that table for its current state, and the retired name for its State.
	*iceberg.Changelog
	// key is what the mirror's own tables know it by.
	key string
}

// retiredTables returns those of a changelog, if any of the forms is a table.
func (s script) retiredTables(c *iceberg.Changelog) (tables []retiredTable) {
	if !s.has(Task) && !s.has(Dynamic) {
		return nil
	}
	perDay := map[string]int{}
	for i, d := range c.Dropped {
		last, name := *c, warehouse.RetiredName(c.State, d.At)
		last.State, last.Position, last.Columns, last.Key = name, d.Position, d.Columns, d.Key
		if perDay[name]++; perDay[name] > 1 {
			last.State += "_" + strconv.Itoa(perDay[name])
		}
		tables = append(tables, retiredTable{&last, fmt.Sprintf("%s$dropped%d", c.Name, i+1)})
	}
	return tables
}

// definition differs when a column has been erased, which is the only change that a retired table takes.
func (r retiredTable) definition() string { return digest(r.Position, r.Columns) }

// keep makes a retired table from its changelog.
func (s script) keep(r retiredTable, header string) []string {
	if r.Columns == nil {
		return []string{"DROP TABLE IF EXISTS " + s.name(r.Schema, r.State)}
	}
	return []string{"CREATE SCHEMA IF NOT EXISTS " + s.schema(r.Schema), s.table(r.Changelog, header)}
}

// retire makes the retired tables of a changelog, with the policies of the form that each takes over from.
func (k *Refresher) retire(ctx context.Context, s script, c *iceberg.Changelog) error {
	for _, r := range s.retiredTables(c) {
		was, ours := k.defined[r.key]
		if was == r.definition() {
			continue
		}
		present, err := k.present(ctx, c.Schema, r.State, c.State, c.State+"$dynamic")
		if err != nil {
			return err
		}
		_, hasForms := k.defined[c.Name.String()]
		var from *predecessor
		switch {
		case present[r.State] && !ours:
			return errTaken(s.name(c.Schema, r.State))
		case present[r.State]:
			from = &predecessor{key: r.key, kind: "TABLE", schema: c.Schema, name: r.State}
		case hasForms && present[c.State]:
			from = &predecessor{key: c.Name.String(), kind: "TABLE", schema: c.Schema, name: c.State}
		case hasForms && present[c.State+"$dynamic"]:
			from = &predecessor{key: c.Name.String(), kind: "DYNAMIC TABLE", schema: c.Schema, name: c.State + "$dynamic"}
		}
		statements := []string{s.register(r.key)}
		if userDropped := was != "" && !present[r.State]; !userDropped {
			var header string
			if from != nil && r.Columns != nil {
				if header, err = k.header(ctx, s, *from, r.Changelog); err != nil {
					return errors.Join(err, k.clearErased(ctx, s, r.Changelog))
				}
			}
			statements = append(statements, s.keep(r, header)...)
		}
		statements = append(statements, s.recordColumns(r.key, r.Changelog)...)
		statements = append(statements, s.fill(`UPDATE {progress} SET definition = '%s' WHERE changelog = %s`, r.definition(), snowsql.Literal(r.key)))
		k.defined[r.key] = was
		if err := k.session.Run(ctx, statements...); err != nil {
			return err
		}
		k.defined[r.key] = r.definition()
	}
	return nil
}
