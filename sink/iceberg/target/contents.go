package target

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/iceberg/duckdb"
	warehouseduckdb "github.com/tailrace-cdc/tailrace/sink/warehouse/duckdb"
)

func (s *storage) State(ctx context.Context) (state driver.State, err error) {
	c := &contents{view: new(iceberg.View)}
	state.Contents = c
	if c.reader, err = iceberg.NewReader(ctx, s.target); err != nil {
		return state, err
	}
	view, err := c.reader.View(ctx)
	switch {
	case errors.Is(err, iceberg.ErrNoCheckpoint):
		state.Slot, _, err = c.reader.SlotAndPosition(ctx)
	case errors.Is(err, fs.ErrNotExist):
		lost := driver.LostFileError{Err: err}
		state.Slot, state.Position, err = c.reader.SlotAndPosition(ctx)
		err = cmp.Or[error](err, lost)
	case err == nil:
		c.view, state.Slot = view, view.Slot
		state.Checkpoint = envelope.Checkpoint{Position: view.Position, Tables: view.Tables}
	}
	return state, err
}

// contents is the changelogs as of one checkpoint. It is its own driver.TableReader, because a checkpoint's files never
// change.
type contents struct {
	reader *iceberg.Reader
	view   *iceberg.View // empty before the first checkpoint
}

func (c *contents) OpenTables(context.Context) (driver.TableReader, bool, error) { return c, true, nil }

func (*contents) Close() {}

// Read has DuckDB work out the table's current state from its changelog.
func (c *contents) Read(ctx context.Context, t *envelope.Table, use func(verify.Mirrored) error) error {
	at := slices.IndexFunc(c.view.Changelogs, func(log *iceberg.Changelog) bool { return log.Owner == t.ID && len(log.Columns) == len(t.Columns) })
	if at < 0 {
		return driver.ErrNoTable
	}
	state, err := duckdb.OpenState(ctx, c.reader, c.view.Changelogs[at])
	if err != nil {
		return err
	}
	defer state.Close()
	engine := *warehouseduckdb.VerifyEngine
	engine.IsEnd = nil // Iceberg has no infinities.
	return use(verify.Mirrored{Engine: &engine, Columns: state.Columns, Rows: state.Query})
}

func (c *contents) Columns(context.Context) (map[string][]string, error) {
	columns := map[string][]string{}
	for _, t := range driver.Mirrored(c.view.Tables) {
		for _, column := range t.Columns {
			if !column.Type.IsHashed() {
				columns[t.String()] = append(columns[t.String()], column.Name)
			}
		}
	}
	return columns, nil
}

func (c *contents) Stores(_ context.Context, name string) bool {
	return slices.ContainsFunc(c.view.Changelogs, func(log *iceberg.Changelog) bool { return log.Stores(name) })
}

// Describe adds nothing, since a change is in its changelog as soon as it is in a checkpoint.
func (*contents) Describe(context.Context, *driver.Report) {}
