//go:build cgo

package duckdb

import (
	"database/sql"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/warehousetest"
)

func openFor(t *testing.T, path string, tables int) *Warehouse {
	t.Helper()
	opts := driver.TargetOptions{Mirror: "m", ChangesRetention: time.Hour, Logger: slog.New(slog.DiscardHandler)}
	w, err := Open(t.Context(), Config{Path: path}.sizedFor(make([]*envelope.Table, tables)), opts)
	must(t, err)
	return w
}

func TestAFileKeepsTheBlocksThatItWasCreatedWith(t *testing.T) {
	for _, c := range []struct{ first, later, want int }{{299, 300, 256 << 10}, {300, 1, 16 << 10}} {
		path := filepath.Join(t.TempDir(), "m.duckdb")
		must(t, openFor(t, path, c.first).Close())
		w := openFor(t, path, c.later)
		var size int
		must(t, w.session.DB.QueryRowContext(t.Context(), "SELECT block_size FROM pragma_database_size()").Scan(&size))
		must(t, w.Close())
		if small := c.want == smallBlockBytes; size != c.want || w.memory.smallBlocks != small || w.session.LiveAsText != small {
			t.Errorf("%+v: the blocks have %d bytes, the limit is %+v, and LiveAsText is %t", c, size, w.memory, w.session.LiveAsText)
		}
	}
}

func TestAnotherClientReadsLiveInAFileWithSmallBlocksUnderAnyName(t *testing.T) {
	path, staged := filepath.Join(t.TempDir(), "m.duckdb"), warehousetest.NewStagingArea(t)
	w := openFor(t, path, manyTables)
	must(t, w.Attach(t.Context(), staged.Log, false))
	table := warehousetest.Table("1", "it's", 1, warehousetest.Column(1, "id", envelope.Int64), warehousetest.Column(2, "body", envelope.Text))
	for i, op := range []envelope.Op{envelope.Read, envelope.Create} {
		row := envelope.Row{{State: envelope.Present, Text: []byte{'1' + byte(i)}}, {State: envelope.Present, Text: []byte{'a' + byte(i)}}}
		must(t, staged.Writer.Write(t.Context(), &envelope.Change{Table: table, Op: op, Seq: uint64(i), After: row}))
		must(t, w.Load(t.Context(), staged.Commit(t, table)))
	}
	must(t, w.Close())

	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	must(t, err)
	defer db.Close()
	var stored, live string
	must(t, db.QueryRowContext(t.Context(), "ATTACH "+dialect{}.Literal(path)+` AS other (READ_ONLY);
		SELECT (SELECT string_agg(id || body) FROM other.public."it's"), string_agg(id || body, ' ' ORDER BY id) FROM other.public."it's$live"`).Scan(&stored, &live))
	if stored != "1a" || live != "1a 2b" {
		t.Errorf("the table has %q, and $live has %q", stored, live)
	}
}
