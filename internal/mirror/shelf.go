package mirror

import (
	"context"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/iceberg/duckdb"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// A shelf is a target's tables, for verify to read.
type shelf interface {
	read(ctx context.Context, t *envelope.Table, use func(verify.Mirrored) error) error
	close()
}

var errNoTable = errors.New("it does not have the table's latest copy")

// openShelf also reports whether the target reflects all of the holdings.
func (m *Mirror) openShelf(ctx context.Context, h holdings) (_ shelf, current bool, err error) {
	if m.lake != nil {
		return lakeShelf(h), true, nil
	}
	s := warehouseShelf{engine: m.target.engine()}
	if s.reader, err = m.target.visit(ctx); err != nil {
		return nil, false, err
	}
	s.reader.Mirror = m.cfg.Name
	var applied int64
	if s.targets, applied, err = s.reader.Registry(ctx); err != nil {
		s.close()
	}
	return s, applied == h.last.Batch, err
}

type warehouseShelf struct {
	engine  *verify.Engine
	reader  warehouse.Reader
	targets []*warehouse.Table
}

func (s warehouseShelf) close() { s.reader.Close() }

func (s warehouseShelf) read(_ context.Context, t *envelope.Table, use func(verify.Mirrored) error) error {
	at := slices.IndexFunc(s.targets, func(target *warehouse.Table) bool { return target.Active() && target.Lineage == t.Lineage() })
	if at < 0 {
		return errNoTable
	}
	target := s.targets[at]
	m := verify.Mirrored{Engine: s.engine, Rows: func(ctx context.Context, query func(string) string, _ int, each func([]*string) error) error {
		return s.reader.Query(ctx, query(s.reader.TableName(target)), resultset.Each(each))
	}}
	for _, column := range t.Columns {
		i := slices.IndexFunc(target.Columns, func(c warehouse.Column) bool { return c.ID == column.ID })
		if i < 0 {
			return errNoTable
		}
		m.Columns = append(m.Columns, s.reader.Quote(target.Columns[i].Name))
	}
	return use(m)
}

type lakeShelf holdings

func (lakeShelf) close() {}

func (s lakeShelf) read(ctx context.Context, t *envelope.Table, use func(verify.Mirrored) error) error {
	at := slices.IndexFunc(s.view.Changelogs, func(c *iceberg.Changelog) bool { return c.Owner == t.ID && len(c.Columns) == len(t.Columns) })
	if at < 0 {
		return errNoTable
	}
	state, err := duckdb.OpenState(ctx, s.reader, s.view.Changelogs[at])
	if err != nil {
		return err
	}
	defer state.Close()
	return use(verify.Mirrored{Engine: verify.DuckDB, Columns: state.Columns, Rows: state.Query})
}
