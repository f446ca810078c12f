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

// inspect returns the captured tables, or why the server cannot serve.
func (c *chooser) inspect(ctx context.Context, server *binlog.Server, log *slog.Logger) ([]binlog.Listed, error) {
	tables, err := c.list(ctx, server, log)
	if err = cmp.Or(err, c.err); err != nil {
		return nil, err
	}
	if err = server.Check(ctx, databasesOf(tables)...); err == nil && c.Settings().Snapshot.Stream {
		err = server.CheckFollow(ctx)
	}
	return tables, errors.Join(err, c.Settings().CheckCount(len(tables), log))
}

// list returns the captured tables, and warns of those that only their names keep out.
func (c *chooser) list(ctx context.Context, server *binlog.Server, log *slog.Logger) ([]binlog.Listed, error) {
	return server.List(ctx, func(name ddl.Name) bool {
		if !c.captures(name) && name.IsScratch() && c.admits(name) {
			log.WarnContext(ctx, "the table is left out, since it is named like an online schema tool's", "table", name.String(), "fix", "to capture it, name it in table.include.list")
		}
		return c.captures(name)
	})
}

// Probe implements connector.Connector. As Debezium does, it blames every failure on the host.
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

// warnOfTable tells of a table whose snapshot may overlap the stream.
func warnOfTable(log *slog.Logger, name ddl.Name, t *ddl.Table) {
	if t.Engine != "innodb" {
		log.Warn("the table's engine gives no consistent snapshot, so the stream may repeat what that has", "table", name.String())
	}
}
