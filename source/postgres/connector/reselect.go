package connector

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// reselection says when a column's value is read again from its table.
type reselection struct {
	column       int
	absent, null bool
	byEventKey   bool
	// failOnError is set if a failure to read the value stops the connector.
	failOnError bool
}

// planReselections returns the columns to read again. Beyond the rules, it covers the columns that no placeholder fits.
// Debezium writes null for those, which reads as if the value had been removed.
func planReselections(t *table, rules []debezium.ReselectRule) (plan []reselection, err error) {
	var m debezium.Matcher
	for i, column := range t.Columns {
		r := reselection{column: i, absent: column.Type.CanBeAbsent() && !t.KeepsPlaceholder(i), byEventKey: t.primaryKey == nil}
		for _, rule := range rules {
			if !t.holdsSignals && m.Admits(rule.Columns, t.String()+":"+column.Name) {
				r.absent, r.null = r.absent || rule.Unavailable, r.null || (rule.Null && !column.Hints.Required)
				r.byEventKey, r.failOnError = r.byEventKey || rule.ByEventKey, r.failOnError || rule.FailOnError
			}
		}
		if (r.absent || r.null) && !t.Hides(i) && len(t.Key) > 0 {
			plan = append(plan, r)
		}
	}
	return plan, m.Err
}

// reselect completes a change's new row from the table as it is at present, which may be later than the change.
func (t *task) reselect(ctx context.Context, table *table, c *envelope.Change) error {
	var columns []int
	by, failOnError := table.primaryKey, false
	for _, r := range table.reselections {
		if state := c.After[r.column].State; (r.absent && state == envelope.Absent) || (r.null && state == envelope.Null) {
			columns, failOnError = append(columns, r.column), failOnError || r.failOnError
			if r.byEventKey {
				by = table.Key
			}
		}
	}
	if columns == nil {
		return nil
	}
	values, err := t.readOnceVisible(ctx, table, columns, table.equals(by, keyOf(c.After, by))+" AND "+t.namesStillHold(table, columns))
	switch {
	case isPermanent(err) && !failOnError:
		t.Logger.WarnContext(ctx, "values cannot be read again", "of", c.String(), "cause", err)
		return nil
	case err != nil:
		return fmt.Errorf("%s: read values again: %w", c, pg.Classify(err))
	}
	for n, i := range columns {
		c.After[i] = values[n]
	}
	return nil
}

// namesStillHold returns the condition that the logged names of a table and of the given columns have not since passed
// to another table, or to another column that is hidden. A query by those names would then read the wrong values.
func (t *task) namesStillHold(table *table, columns []int) string {
	taken := []string{"false"}
	for _, hidden := range t.catalog.hidden.Columns(tableID(table.schema.oid)) {
		for _, i := range columns {
			if hidden.As != "" && hidden.As != table.schema.hidings[i].As {
				taken = append(taken, fmt.Sprintf("(attnum = %d AND attname = %s)", hidden.ID, pg.Literal(table.Columns[i].Name)))
			}
		}
	}
	return fmt.Sprintf("%s::regclass = %d::oid AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = %[2]d::oid AND (%s))",
		pg.Literal(pgx.Identifier{table.schema.Schema, table.schema.Name}.Sanitize()), table.schema.oid, strings.Join(taken, " OR "))
}

// readOnceVisible reads the given columns of a row once queries see the open transaction. An earlier read would undo
// that transaction's change.
func (t *task) readOnceVisible(ctx context.Context, table *table, columns []int, condition string) (envelope.Row, error) {
	query := "SELECT pg_current_snapshot(), found.* FROM (SELECT) one LEFT JOIN (SELECT true, " +
		table.listColumns(columns, "") + table.from(condition) + " LIMIT 1) found ON true"
	for {
		var row envelope.Row
		var seen pg.Visibility
		err := new(pg.Copier).Rows(ctx, t.conn, query, 2+len(columns), func(read envelope.Row) error {
			row = read
			return seen.Scan(string(row[0].Text))
		})
		switch {
		case err != nil:
			return nil, err
		case !seen.SeesStreamed(uint32(t.origin.TxID)):
			if err := t.awaitVisible(ctx); err != nil {
				return nil, err
			}
		case row[1].State == envelope.Null:
			return nil, permanentError{errors.New("the row is gone, or its table or column has been renamed")}
		default:
			return row[2:], nil
		}
	}
}
