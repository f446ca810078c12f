package connector

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// Definitions describes the captured tables.
func (r *Preflight) Definitions(ctx context.Context, server *binlog.Server) ([]envelope.Table, error) {
	tables, err := server.List(ctx, r.captures)
	if err != nil {
		return nil, err
	}
	definitions := make([]envelope.Table, len(tables))
	for i, t := range tables {
		d, err := server.Define(ctx, t.Name)
		if err != nil {
			return nil, err
		}
		definition := envelope.Table{Schema: t.Database, Name: t.Table}
		for n := range d.Columns {
			definition.Columns = append(definition.Columns, value.Describe(&d.Columns[n]))
		}
		for _, column := range d.Identity() {
			definition.Key = append(definition.Key, d.Find(column))
		}
		definitions[i] = definition
	}
	return definitions, nil
}
