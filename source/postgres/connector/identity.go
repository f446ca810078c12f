package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// The log has no updates and deletes of a table without a replica identity, and of any other table's old
// row only the identity's columns. These properties name the tables for which the user accepts that.
const (
	insertsOnlyKey   = "tailrace.table.inserts.only.list"
	incompleteKeyKey = "tailrace.table.incomplete.key.list"
)

func (c *config) skips(op envelope.Op) bool { return slices.Contains(c.Settings().Records.Skipped, op) }

// accepts takes a pattern that runs away for one that does not match.
func accepts(patterns debezium.Patterns, name debezium.TableName) bool {
	return new(debezium.Matcher).Any(patterns, name.String())
}

func logWholeRows(r relation) string { return "ALTER TABLE " + r.sql() + " REPLICA IDENTITY FULL" }

// insertsOnlyTables returns an error for each captured table whose updates and deletes a filtered publication has to leave out.
func (t *task) insertsOnlyTables(relations []relation) (problems []error) {
	if t.publication.mode != "filtered" || (t.skips(envelope.Update) && t.skips(envelope.Delete)) {
		return nil
	}
	for _, r := range relations {
		if r.captured && r.lacksIdentity() && !t.setsIdentity(r) && !accepts(t.insertsOnly, r.TableName) {
			problems = append(problems, pg.ErrorWithSQL(fmt.Sprintf("table %s has no replica identity, so its updates and deletes cannot be sent", r.TableName),
				"list it in "+insertsOnlyKey+" if its inserts are enough, or give it a primary key, or run %s", logWholeRows(r)))
		}
	}
	return problems
}

func errIncompleteKey(t *table, column int) error {
	return pg.ErrorWithSQL(fmt.Sprintf("the log lacks the key of a deleted row of table %s, since column %s is not in its replica identity", t, t.Columns[column].Name),
		"list the table in "+incompleteKeyKey+" to write null or zero for that column as Debezium does, or for later deletes run %s", logWholeRows(t.now))
}

// checkKeys looks for tables whose deletes would stop the stream. It refuses a new connector, and warns one that has an offset.
func (t *task) checkKeys(ctx context.Context, tables []*table) error {
	if !t.Settings().Snapshot.Stream || t.skips(envelope.Delete) {
		return nil
	}
	var problems []error
	for _, table := range tables {
		r := table.now
		if r.Identity == "f" || !r.Identified || !r.Logged || r.Partitioned || t.setsIdentity(r) || accepts(t.incompleteKeys, r.TableName) {
			continue
		}
		i := slices.IndexFunc(table.Key, func(i int) bool { return !slices.Contains(r.IdentityColumns, table.Columns[i].Name) })
		switch {
		case i < 0:
		case !t.isNew || t.skipsFailures:
			t.Logger.WarnContext(ctx, "a delete stops the connector, or is skipped, as event.processing.failure.handling.mode says", "cause", errIncompleteKey(table, table.Key[i]))
		default:
			problems = append(problems, errIncompleteKey(table, table.Key[i]))
		}
	}
	return errors.Join(problems...)
}

// completeKey keeps a change whose old row lacks a part of the key from deleting the row whose key is null or zero. It reports whether to send the change.
func (t *task) completeKey(ctx context.Context, table *table, c *envelope.Change) (send bool, err error) {
	for _, i := range table.Key {
		switch {
		case c.Before == nil || c.Before[i].State != envelope.Absent || t.skips(c.Op) || accepts(t.incompleteKeys, table.shape.TableName):
		case c.Op == envelope.Update: // As in an update that has no old row, the key counts as unchanged.
			c.Before[i] = c.After[i]
		case t.skipsFailures:
			t.Logger.WarnContext(ctx, "a change is skipped, as event.processing.failure.handling.mode asks", "cause", errIncompleteKey(table, i))
			return false, nil
		default:
			return false, fmt.Errorf("%w; event.processing.failure.handling.mode=warn skips this delete", errIncompleteKey(table, i))
		}
	}
	return true, nil
}
