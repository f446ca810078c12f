package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// The log has no updates and deletes of a table without a replica identity. Of any other table's old row, it has only
// the identity's columns. These properties name the tables for which the user accepts that.
const (
	insertsOnlyKey   = "tailrace.table.inserts.only.list"
	incompleteKeyKey = "tailrace.table.incomplete.key.list"
)

func (c *config) skips(op envelope.Op) bool { return slices.Contains(c.Settings().Records.Skipped, op) }

// accepts reports whether one of those properties names a table. A pattern that times out does not
// match.
func accepts(patterns debezium.Patterns, name debezium.TableName) bool {
	return new(debezium.Matcher).Any(patterns, name.String())
}

func fullIdentitySQL(r relation) string { return "ALTER TABLE " + r.sql() + " REPLICA IDENTITY FULL" }

// insertsOnlyTables returns an error for each captured table whose updates and deletes a filtered publication has to leave out.
func (t *task) insertsOnlyTables(relations []relation) (problems []error) {
	if t.publication.mode != "filtered" || (t.skips(envelope.Update) && t.skips(envelope.Delete)) {
		return nil
	}
	for _, r := range relations {
		if r.captured && r.lacksIdentity() && !t.setsIdentity(r) && !accepts(t.insertsOnly, r.TableName) {
			problems = append(problems, pg.ErrorWithSQL(fmt.Sprintf("table %s has no replica identity, so its updates and deletes cannot be sent", r.TableName),
				"list it in "+insertsOnlyKey+" if its inserts are enough, or give it a primary key, or run %s", fullIdentitySQL(r)))
		}
	}
	return problems
}

func errIncompleteKey(t *table, column int) error {
	return pg.ErrorWithSQL(fmt.Sprintf("the log lacks the key of a deleted row of table %s, since column %s is not in its replica identity",
		t, t.Columns[column].Name),
		"list the table in "+incompleteKeyKey+" to write null or zero for that column as Debezium does, or for later deletes run %s", fullIdentitySQL(t.now))
}

// checkKeys looks for tables whose deletes would stop the connector. A new connector refuses to start with one, and a
// connector that has an offset logs a warning.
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
			t.Logger.WarnContext(ctx, "a delete stops the connector, or is skipped, as event.processing.failure.handling.mode says",
				"cause", errIncompleteKey(table, table.Key[i]))
		default:
			problems = append(problems, errIncompleteKey(table, table.Key[i]))
		}
	}
	return errors.Join(problems...)
}

// completeKey handles a change whose old row lacks a part of the key, and reports whether to send the change. Sent as
// it is, the change would delete the row whose key is null or zero.
func (t *task) completeKey(ctx context.Context, table *table, c *envelope.Change) (send bool, err error) {
	for _, i := range table.Key {
		switch {
		case c.Before == nil || c.Before[i].State != envelope.Absent || t.skips(c.Op) || accepts(t.incompleteKeys, table.schema.TableName):
		case c.Op == envelope.Update: // As in an update that has no old row, the key counts as unchanged.
			c.Before[i] = c.After[i]
		case t.skipsFailures:
			t.Logger.WarnContext(ctx, "a change is skipped, as event.processing.failure.handling.mode asks", "cause", errIncompleteKey(table, i))
			return false, nil
		default:
			problem := check.Split(errIncompleteKey(table, i))
			problem.Fix += "; event.processing.failure.handling.mode=warn skips this delete"
			return false, problem
		}
	}
	return true, nil
}

// setIdentities applies replica.identity.autoset.values. As in Debezium, a table that the role may not alter is logged
// and skipped.
func (t *task) setIdentities(ctx context.Context) error {
	if t.publication.identities == nil {
		return nil
	}
	relations, err := t.catalog.relations(ctx, t.conn)
	var m debezium.Matcher
	for _, r := range relations {
		rules := slices.DeleteFunc(slices.Clone(t.publication.identities), func(rule identityRule) bool { return !r.captured || !m.Any(rule.tables, r.String()) })
		if len(rules) > 1 {
			return check.Errorf("more than one entry of replica.identity.autoset.values matches table %s", r.TableName).
				WithFix("narrow their patterns")
		}
		if len(rules) == 0 || (rules[0].kind == r.Identity && rules[0].index == r.IdentityIndex) {
			continue
		}
		identity := map[string]string{"d": "DEFAULT", "f": "FULL", "n": "NOTHING", "i": "USING INDEX " + pgx.Identifier{rules[0].index}.Sanitize()}[rules[0].kind]
		statement := "ALTER TABLE " + r.sql() + " REPLICA IDENTITY " + identity
		switch err := pg.TryDDL(ctx, t.conn, t.executor(ctx, statement)); {
		case pg.HasCode(err, pgerrcode.LockNotAvailable):
			t.Logger.WarnContext(ctx, "a table is in use, so its replica identity is set later", "table", r.TableName)
			t.retryIn(lockedPause)
		case err != nil:
			t.Logger.ErrorContext(ctx, "cannot set a replica identity", "statement", statement, "cause", err, "fix", "have the table's owner do it")
		}
	}
	return cmp.Or(err, m.Err)
}

// setsIdentity reports whether replica.identity.autoset.values gives a table a replica identity.
func (t *task) setsIdentity(r relation) bool {
	var m debezium.Matcher
	return r.captured && slices.ContainsFunc(t.publication.identities, func(rule identityRule) bool {
		return (rule.kind == "f" || rule.kind == "i") && m.Any(rule.tables, r.String())
	})
}
