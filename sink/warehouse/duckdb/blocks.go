package duckdb

import (
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// DuckDB gives each table at least one block of the file. In memory, a commit takes two blocks for each column that it
// appends to, and until then the transaction holds up to 32 kB for each, which can spill to disk only if they make a
// whole block. With blocks of the default 256 kB, that comes to gigabytes for a few thousand tables, however empty.
//
// Small blocks have a price too: DuckDB does not bit-pack integers and times in them, so a large table takes more room.
// They are therefore only for a mirror of many tables. A file's block size is fixed when the file is created.

const (
	// With large blocks a table takes about 2 MB, so some 400 would pass the default memory limit.
	manyTables = 300
	// smallBlockBytes is the least that DuckDB allows.
	smallBlockBytes = 16 << 10
	// smallBlockFormat is the first storage format that keeps a column's statistics in 64 bytes instead of 3 kB. The time
	// of a checkpoint grows with the square of the number of blocks that such metadata takes.
	smallBlockFormat = "v1.2.0"
)

// sizedFor returns the configuration under which a new file suits some tables.
func (cfg Config) sizedFor(tables []*envelope.Table) Config {
	cfg.smallBlocks = len(tables) >= manyTables
	return cfg
}

// addBlockOptions adds the options that decide the blocks of a new file. They have no effect on a file that exists.
func (cfg Config) addBlockOptions(options url.Values) {
	if cfg.smallBlocks {
		options.Set("default_block_size", strconv.Itoa(smallBlockBytes))
		options.Set("storage_compatibility_version", smallBlockFormat)
	}
}

// hasSmallBlocks reports whether the open file was created for many tables.
func (w *Warehouse) hasSmallBlocks(ctx context.Context) (small bool, err error) {
	query := "SELECT block_size = ? FROM pragma_database_size() WHERE database_name = current_database()"
	if err := w.session.DB.QueryRowContext(ctx, query, smallBlockBytes).Scan(&small); err != nil {
		return false, fmt.Errorf("read the block size of %s: %w", w.cfg.Path, err)
	}
	return small, nil
}
