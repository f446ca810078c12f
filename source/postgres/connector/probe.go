package connector

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Probe implements plugin.Connector. As in Debezium, every failure is reported under database.hostname.
func (c *config) Probe(ctx context.Context, config properties.Section) {
	if err := c.probe(ctx); err != nil {
		config.Fail("database.hostname", "%w", err)
	}
}

func (c *config) probe(ctx context.Context) error {
	conn, err := pg.Connect(ctx, c.address)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	server, err := pg.Inspect(ctx, conn)
	if err != nil || !c.Settings().Snapshot.Stream {
		return err
	}
	return server.CheckLogical()
}
