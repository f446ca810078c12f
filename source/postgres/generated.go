package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Before Postgres 18 the log lacks stored generated columns. Their expressions are immutable and read only their own
// row, so the server can compute them again from the values in a change.

// A generatedColumn is a column that is computed from some places of the log's rows.
type generatedColumn struct {
	num    int16
	inputs []int
}

// findComputed sets the generated columns of tables that are to be computed.
func (s *Source) findComputed(ctx context.Context, conn *pgx.Conn, tables []*table) error {
	if !s.cfg.ComputeGenerated {
		return nil
	}
	dependencies, err := readGenerationInputs(ctx, conn, tables)
	if err != nil {
		return err
	}
	for _, t := range tables {
		t.computed = map[int16][]int16{}
		for _, a := range t.all {
			var inputs []int16
			for _, d := range dependencies[t.OID] {
				if d.Num == a.Num {
					inputs = append(inputs, d.OnNum)
				}
			}
			if s.canCompute(t, a, inputs) {
				t.computed[a.Num] = slices.Compact(inputs)
			}
		}
	}
	return nil
}

func (s *Source) canCompute(t *table, a pg.Attribute, inputs []int16) bool {
	unlogged := func(num int16) bool {
		input, found := t.attribute(num)
		return !found || !t.listing.sends(input)
	}
	// Only the whole old row tells a generated key.
	identifies := !slices.Contains(t.KeyAttnums, a.Num) || (t.FullIdentity && !t.Partitioned)
	leftOut := t.listing.columns != nil && s.server.SendsGenerated()
	return a.Generated == "s" && !t.listing.sends(a) && !leftOut && identifies && !slices.ContainsFunc(inputs, unlogged)
}

func (t *table) computes(num int16) bool {
	_, found := t.computed[num]
	return found
}

// computedAttributes returns the columns that are both computed and mirrored.
func (t *table) computedAttributes() []pg.Attribute {
	return slices.DeleteFunc(slices.Clone(t.all), func(a pg.Attribute) bool { return !t.computes(a.Num) || t.excluded[a.Num] != "" })
}

func (t *table) computedNames() string {
	var names []string
	for _, a := range t.computedAttributes() {
		names = append(names, a.Name)
	}
	return strings.Join(names, ", ")
}

// probeGenerated has the server plan the expressions of a new mirror's tables, and notes the failure of each table
// whose expressions it refuses. A table that is locked or being altered is left for the run to try.
func (s *Source) probeGenerated(ctx context.Context, catalog *catalogSnapshot) error {
	for _, t := range catalog.order {
		var columns []generatedColumn
		for _, a := range t.computedAttributes() {
			columns = append(columns, generatedColumn{num: a.Num, inputs: make([]int, len(t.computed[a.Num]))})
		}
		if columns == nil || s.validateTable(catalog, t) != nil {
			continue
		}
		switch _, err := s.evaluate(ctx, t, columns, nil, 0); {
		case err == nil || isBusy(err) || errors.Is(err, errAltered):
		case isTransient(pg.Classify(err)) || ctx.Err() != nil:
			return pg.Classify(err)
		default:
			t.queries.failure = t.explainRefusal(err, false)
		}
	}
	return nil
}

// computeGenerated computes the generated columns of a batch of changes. It returns the changes that it has dealt
// with, which are at least the first.
func (s *Source) computeGenerated(ctx context.Context, c *completion, batch []*queuedMessage, budget int) ([]*queuedMessage, error) {
	type destination struct {
		change int
		row    envelope.Row
	}
	var rows []envelope.Row
	var destinations []destination
	for i, m := range batch {
		if m.Before != nil && c.wholeOldRows {
			rows, destinations = append(rows, m.Before), append(destinations, destination{i, m.result.Before})
		}
		if m.After != nil {
			inputs := m.result.inputs
			if inputs == nil {
				inputs = m.After
			}
			rows, destinations = append(rows, inputs), append(destinations, destination{i, m.result.After})
		}
	}
	if len(c.generated) == 0 || rows == nil {
		return batch, nil
	}
	results, err := s.evaluate(ctx, c.table, c.generated, rows, budget)
	if err != nil {
		return nil, err
	}
	for i, values := range results {
		to := destinations[i]
		batch[to.change].result.addedBytes += rowBytes(values)
		for j, g := range c.generated {
			if !lacksAny(rows[i], g.inputs) {
				to.row[len(c.attnums)+j] = values[j]
			}
		}
	}
	if len(results) < len(rows) {
		batch = batch[:destinations[len(results)].change]
	}
	return batch, nil
}

// evaluate returns the values of generated columns for rows of the log. A value is NULL if its row lacks an input.
func (s *Source) evaluate(ctx context.Context, t *table, columns []generatedColumn, rows []envelope.Row, budget int) (results []envelope.Row, err error) {
	if err := s.readExpressions(ctx, t); err != nil {
		return nil, err
	}
	query, lists := t.evaluation(columns, rows)
	run := func() (err error) {
		if t.queries.usesSchemas {
			_, err = s.conn.Exec(ctx, "SET LOCAL search_path = pg_catalog, "+pgx.Identifier{t.Schema}.Sanitize()+", public")
		}
		if err == nil {
			const rowsOfOneChange = 2
			results, err = s.fetch(ctx, query, lists, rowsOfOneChange, budget)
		}
		return err
	}
	err = s.briefly(ctx, run)
	undefined := []string{pgerrcode.UndefinedFunction, pgerrcode.UndefinedObject, pgerrcode.UndefinedTable}
	if !t.queries.usesSchemas && slices.ContainsFunc(undefined, func(code string) bool { return pg.HasCode(err, code) }) {
		t.queries.usesSchemas = true // A function's body may use names without their schemas.
		err = s.briefly(ctx, run)
	}
	return results, err
}

// evaluation returns the query of evaluate, with its parameters. The values are never a part of the SQL.
func (t *table) evaluation(columns []generatedColumn, rows []envelope.Row) (query string, lists []valueList) {
	addList := func(value func(envelope.Row) envelope.Value) string {
		list := make(valueList, 0, len(rows))
		for _, row := range rows {
			list.add(value(row))
		}
		lists = append(lists, list)
		return fmt.Sprintf("u.v%d", len(lists)-1)
	}
	inputs := map[int16]string{}
	var outputs []string
	for _, g := range columns {
		var used []string
		for i, num := range t.computed[g.num] {
			if inputs[num] == "" {
				a, _ := t.attribute(num)
				value := addList(func(row envelope.Row) envelope.Value { return row[g.inputs[i]] })
				inputs[num] = fmt.Sprintf("%s::%s %s AS %s", value, a.Type.SQL, t.queries.expressions[num].Collate, pgx.Identifier{a.Name}.Sanitize())
			}
			used = append(used, inputs[num])
		}
		known := addList(func(row envelope.Row) envelope.Value {
			if lacksAny(row, g.inputs) {
				return envelope.Value{}
			}
			return envelope.Value{State: envelope.Present}
		})
		a, _ := t.attribute(g.num)
		outputs = append(outputs, fmt.Sprintf("(SELECT CAST((%s) AS %s) FROM (SELECT %s) t WHERE %s IS NOT NULL)",
			t.queries.expressions[g.num].SQL, a.Type.SQL, strings.Join(used, ", "), known))
	}
	return fmt.Sprintf("SELECT %s FROM %s ORDER BY u.n", strings.Join(outputs, ", "), unnestSQL(len(lists))), lists
}

// An expression is a row of expressionsQuery.
type expression struct {
	Num int16
	// SQL is empty for a column that is not generated, and Collate is empty for one with its type's collation.
	SQL, Collate string
	// Varies is set if a partition has another expression, which Postgres allows from version 16 on.
	Varies bool
}

// expressionsQuery prints a partition's expression only if its tree or its columns differ from the table's, because
// printing waits for the partition's lock.
const expressionsQuery = `
WITH trees AS MATERIALIZED (
  SELECT adrelid, attname, adbin,
         regexp_replace(adbin::text, ':location -?\d+', '', 'g')
           || ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = adrelid AND attnum > 0 ORDER BY attnum)::text AS tree
  FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
  WHERE adrelid = ANY($2::oid[] || $1::oid) AND attgenerated = 's'
)
SELECT a.attnum, coalesce(pg_get_expr(own.adbin, $1), ''),
       CASE WHEN attcollation IN (0, typcollation) THEN '' ELSE 'COLLATE ' || attcollation::regcollation END,
       EXISTS (
         SELECT FROM trees part WHERE part.attname = own.attname
           AND CASE WHEN part.tree <> own.tree THEN pg_get_expr(part.adbin, part.adrelid) <> pg_get_expr(own.adbin, $1) END)
FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid LEFT JOIN trees own ON (own.adrelid, own.attname) = (attrelid, a.attname)
WHERE attrelid = $1 AND a.attnum > 0 AND NOT attisdropped`

var errExpressionsDiffer = errors.New("its partitions do not all have the same expression")

// readExpressions reads a table's expressions, unless they are known.
func (s *Source) readExpressions(ctx context.Context, t *table) error {
	if t.queries.expressions != nil {
		return nil
	}
	var partitions []uint32
	for _, p := range t.partitions {
		partitions = append(partitions, p.OID)
	}
	var found []expression
	err := s.briefly(ctx, func() (err error) {
		if err = s.lockUnaltered(ctx, t); err == nil {
			err = s.checkTrusted(ctx, t)
		}
		if err == nil {
			found, err = pg.Collect[expression](ctx, s.conn, expressionsQuery, t.OID, partitions)
		}
		return err
	})
	if err != nil {
		return err
	}
	expressions := map[int16]expression{}
	for _, e := range found {
		if e.Varies && t.computes(e.Num) && t.excluded[e.Num] == "" {
			return errExpressionsDiffer
		}
		expressions[e.Num] = e
	}
	t.queries.expressions = expressions
	return nil
}

// computedColumns returns the columns of the entry that the log has never had.
func (l *lineage) computedColumns() []envelope.Column {
	return slices.DeleteFunc(slices.Clone(l.entry.Columns), func(c envelope.Column) bool {
		return c.ID > int(l.meta.Last) || slices.ContainsFunc(l.meta.Sent, func(sent sentColumn) bool { return int(sent.Num) == c.ID })
	})
}

// applyComputed takes the computed columns that are no longer mirrored out of the entry, and gives the others their
// present names. It fails unless all these can still be computed.
func (l *lineage) applyComputed(now *table) error {
	computed := l.computedColumns()
	if len(computed) == 0 {
		return nil
	}
	if l.drift != (schemaDrift{}) {
		return fmt.Errorf("%w: %s", errUnfollowable, l.drift.reason)
	}
	var columns []envelope.Column
	names := map[string]bool{}
	for _, c := range l.entry.Columns {
		if columnIndex(computed, c.ID) >= 0 {
			i := columnIndex(now.Columns, c.ID)
			if i < 0 {
				continue
			}
			if c = now.Columns[i]; !now.computes(int16(c.ID)) {
				return fmt.Errorf("%w: column %s is no longer generated", errUnfollowable, c.Name)
			}
		}
		columns, names[c.Name] = append(columns, c), true
	}
	if len(names) < max(len(columns), 1) {
		return fmt.Errorf("%w: %w", errUnfollowable, errSchemaMismatch)
	}
	l.setColumns(columns)
	return nil
}
