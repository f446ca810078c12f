package connector

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Definitions describes the captured tables.
func (r *Preflight) Definitions(ctx context.Context) ([]envelope.Table, error) {
	c, err := openCatalog(ctx, r.task)
	if err != nil {
		return nil, err
	}
	tables, err := c.tables(ctx, r.task.conn)
	definitions := make([]envelope.Table, len(tables))
	for i, table := range tables {
		definitions[i] = *table.Table.Table
	}
	return definitions, err
}
