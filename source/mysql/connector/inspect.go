package connector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// inspect returns the captured tables, or the reasons why the connector cannot run on the server.
func (c *tableFilter) inspect(ctx context.Context, server *binlog.Server, log *slog.Logger) ([]binlog.Listed, error) {
	tables, err := c.list(ctx, server, log)
	if err = cmp.Or(err, c.err); err != nil {
		return nil, err
	}
	if err = server.Check(ctx, databasesOf(tables)...); err == nil && c.Settings().Snapshot.Stream {
		err = server.CheckFollow(ctx)
	}
	return tables, errors.Join(err, c.Settings().CheckCount(len(tables), log))
}

// list returns the captured tables, and warns of each table that is left out only because it is named like a scratch
// table.
func (c *tableFilter) list(ctx context.Context, server *binlog.Server, log *slog.Logger) ([]binlog.Listed, error) {
	return server.List(ctx, func(name ddl.Name) bool {
		if !c.captures(name) && name.IsScratch() && c.admits(name) {
			log.WarnContext(ctx, "the table is left out, since it is named like an online schema tool's",
				"table", name.String(), "fix", "to capture it, name it in table.include.list")
		}
		return c.captures(name)
	})
}

// Probe implements plugin.Connector. As in Debezium, every failure is reported under database.hostname.
func (c *config) Probe(ctx context.Context, config properties.Section) {
	server, err := binlog.Open(ctx, c.address)
	if err == nil {
		defer server.Close()
		err = server.Check(ctx)
	}
	if err != nil {
		config.Fail("database.hostname", "%w", err)
	}
}

// warnOfEngine warns of a table whose storage engine has no transaction snapshots, so that its snapshot may overlap the
// binlog.
func warnOfEngine(log *slog.Logger, name ddl.Name, t *ddl.Table) {
	if t.Engine != "innodb" {
		log.Warn("the table's engine gives no consistent snapshot, so streaming may repeat changes that the snapshot has", "table", name.String())
	}
}
