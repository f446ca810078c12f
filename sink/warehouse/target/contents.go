package target

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// State implements driver.Storage. It reads the staging area alone.
func (s *Storage) State(ctx context.Context) (driver.State, error) {
	c := &contents{Storage: s}
	state := driver.State{Contents: c, Log: driver.Log{Missing: true}}
	objects, err := objectstore.Connect(ctx, s.Mirror.folder())
	if err != nil {
		return state, err
	}
	log, err := stage.ReadLog(ctx, objects)
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	} else if err != nil {
		return state, err
	}
	c.log, state.Log = log, driver.Log{ID: log.ID, Slot: log.Slot}
	c.last, state.Checkpoint, err = log.End(ctx)
	state.Batch = c.last.Batch
	if errors.Is(err, fs.ErrNotExist) {
		err = driver.LostFileError{Err: err}
	}
	return state, err
}

// contents is a staging area as of its last manifest, and the warehouse that is filled from it.
type contents struct {
	*Storage
	log  *stage.Log // nil if the staging area has none
	last stage.Manifest
}

// registry is an open reader of the warehouse, with the mirror's tables and the last batch that they reflect.
type registry struct {
	reader  warehouse.Reader
	engine  *verify.Engine
	tables  []*warehouse.Table
	applied int64
}

func (s *Storage) openRegistry(ctx context.Context) (*registry, error) {
	reader, err := s.openReader(ctx)
	if err != nil {
		return nil, err
	}
	r := &registry{reader: reader, engine: s.warehouse.Engine()}
	if r.tables, r.applied, err = reader.Registry(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *registry) Close() { r.reader.Close() }

// Read implements driver.TableReader.
func (r *registry) Read(_ context.Context, t *envelope.Table, use func(verify.Mirrored) error) error {
	at := slices.IndexFunc(r.tables, func(table *warehouse.Table) bool { return table.Active() && table.Lineage == t.Lineage() })
	if at < 0 {
		return driver.ErrNoTable
	}
	table := r.tables[at]
	m := verify.Mirrored{Engine: r.engine, Rows: func(ctx context.Context, query func(string) string, _ int, each func([]*string) error) error {
		return r.reader.Query(ctx, query(r.reader.PresentRows(table)), resultset.Each(each))
	}}
	for _, column := range t.Columns {
		i := slices.IndexFunc(table.Columns, func(c warehouse.Column) bool { return c.ID == column.ID })
		if i < 0 {
			return driver.ErrNoTable
		}
		m.Columns = append(m.Columns, r.reader.Quote(table.Columns[i].Name))
	}
	return use(m)
}

func (c *contents) OpenTables(ctx context.Context) (driver.TableReader, bool, error) {
	r, err := c.openRegistry(ctx)
	if err != nil {
		return nil, false, err
	}
	return r, r.applied == c.last.Batch, nil
}

func (c *contents) Columns(ctx context.Context) (map[string][]string, error) {
	r, err := c.openRegistry(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	columns := map[string][]string{}
	for _, t := range slices.DeleteFunc(r.tables, (*warehouse.Table).Left) {
		for _, column := range t.Columns {
			if column.HashKey == "" {
				columns[sourceName(t)] = append(columns[sourceName(t)], column.Source)
			}
		}
	}
	return columns, nil
}

func sourceName(t *warehouse.Table) string { return t.SourceSchema + "." + t.SourceName }

// Stores asks the staging area, and then the warehouse, which may have older columns than the staging area.
func (c *contents) Stores(ctx context.Context, name string) bool {
	if c.log != nil && c.log.Stores(ctx, name) {
		return true
	}
	r, err := c.openRegistry(ctx)
	if err != nil {
		return false
	}
	defer r.Close()
	return slices.ContainsFunc(r.tables, func(t *warehouse.Table) bool { return t.Stores(name) })
}
