package connector

import (
	"context"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Before MySQL 9.6 and on MariaDB, InnoDB carries out CASCADE and SET NULL without writing the changed rows to the
// binlog. A table with such a foreign key has changes that its topic can never have.

// missesCascades reports whether the binlog would lack a table's cascaded changes, and the config does not allow that.
func (c *config) missesCascades(server *binlog.Server, name ddl.Name) bool {
	var m debezium.Matcher // A pattern that times out allows nothing.
	return c.Settings().Snapshot.Stream && !server.LogsCascades() && !m.Any(c.allowedCascades, name.String())
}

// cascadeError describes the tables whose cascaded changes are missed. It returns nil if there are none.
func cascadeError(tables []string) error {
	if len(tables) == 0 {
		return nil
	}
	return check.Errorf("a foreign key with CASCADE or SET NULL changes rows of %s, and the binlog has no record of those changes", strings.Join(tables, ", ")).
		WithFix("remove the action from the foreign key, leave the table out, use a mirror or MySQL 9.6, or accept the loss by adding the table to %s", cascadeKey)
}

// checkCascades looks for tables whose cascaded changes would be missed. A new connector refuses to start with one. A
// connector that has an offset logs an error, since stopping would hold back every other table's changes.
func (t *task) checkCascades(ctx context.Context, tables []binlog.Listed) error {
	var incomplete []string
	for _, table := range tables {
		if !t.missesCascades(t.server, table.Name) {
			continue
		}
		// The server is asked, since the schema history does not follow a foreign key that is dropped.
		d, err := t.server.ReadDefinition(ctx, table.Name)
		t.Alive()
		if err != nil && !binlog.IsTableError(err) {
			return err
		}
		if err == nil && len(d.Actions) > 0 {
			incomplete = append(incomplete, table.String())
		}
	}
	problem := cascadeError(incomplete)
	if problem == nil || !t.Stored.exists() {
		return problem
	}
	t.Logger.ErrorContext(ctx, "some of a table's changes are not sent", "cause", problem)
	return nil
}

// checkNewCascades is checkCascades for the tables that a statement has created, altered or renamed.
func (t *task) checkNewCascades(ctx context.Context, effects []ddl.Effect) error {
	var tables []binlog.Listed
	for _, e := range effects {
		if e.Kind != ddl.Truncated && e.Table != nil && len(e.Table.Actions) > 0 && t.captures(e.Name) {
			tables = append(tables, binlog.Listed{Name: e.Name})
		}
	}
	return t.checkCascades(ctx, tables)
}
