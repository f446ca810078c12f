//go:build cgo

package duckdb

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// stageLargeRows returns a log with a snapshot of 2,100 rows of 16 KB.
func stageLargeRows(t *testing.T) (log *stage.Log, latest stage.Manifest) {
	t.Helper()
	ctx := t.Context()
	store, err := objectstore.Open(ctx, objectstore.Location{Path: t.TempDir()})
	must(t, err)
	log, err = stage.OpenLog(ctx, store, "slot")
	must(t, err)
	writer := stage.NewWriter(log, func(m stage.Manifest) { latest = m })
	defer writer.Close()
	_, err = writer.Resume(ctx)
	must(t, err)
	must(t, writer.Copy(ctx))
	table := &envelope.Table{ID: "1", Schema: "s", Name: "t", Version: 1, Copy: 1, Columns: []envelope.Column{{ID: 1, Name: "v", Type: envelope.Type{Kind: envelope.Text}}}}
	origin := envelope.Origin{TimeMicros: time.Now().UnixMicro()}
	for i := range uint64(2100) {
		row := envelope.Row{{State: envelope.Present, Text: bytes.Repeat(fmt.Appendf(nil, "%08d", i), 2000)}}
		must(t, writer.Write(ctx, &envelope.Change{Table: table, Op: envelope.Read, Seq: i, After: row, Origin: origin}))
	}
	must(t, writer.Cut(ctx, envelope.Checkpoint{Position: envelope.Position{Source: "s", Token: "1"}, Tables: []*envelope.Table{table}}))
	return log, latest
}

func TestDefaultMemoryLimitRisesUntilABatchFits(t *testing.T) {
	const tooLittle = 16_000_000
	log, latest := stageLargeRows(t)
	attach := func(t *testing.T, limit string) (*Warehouse, *strings.Builder) {
		var logged strings.Builder
		w, err := Open(t.Context(), Config{Path: filepath.Join(t.TempDir(), "m.duckdb"), MemoryLimit: limit}, driver.TargetOptions{Mirror: "m", ChangesRetention: time.Hour, Logger: slog.New(slog.NewTextHandler(&logged, nil))})
		must(t, err)
		t.Cleanup(func() { must(t, w.Close()) })
		must(t, w.Attach(t.Context(), log, false))
		return w, &logged
	}
	mustHaveEachRowOnce := func(t *testing.T, w *Warehouse) {
		var rows, changes int
		must(t, w.session.DB.QueryRowContext(t.Context(), "SELECT (SELECT COUNT(*) FROM s.t), (SELECT COUNT(*) FROM s.t$changes)").Scan(&rows, &changes))
		if rows != 2100 || changes != 2100 {
			t.Errorf("the table has %d rows and %d changes", rows, changes)
		}
	}
	mustFail := func(t *testing.T, w *Warehouse, want string) {
		if err := w.CatchUp(t.Context(), latest); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	t.Run("in a statement", func(t *testing.T) {
		w, logged := attach(t, "")
		w.memory.base = tooLittle
		must(t, w.Load(t.Context(), latest))
		mustHaveEachRowOnce(t, w)
		if !strings.Contains(logged.String(), "memory_limit=33MB") {
			t.Errorf("the log lacks the doubled limit:\n%s", logged)
		}
	})
	t.Run("in the checkpoint after a commit", func(t *testing.T) {
		w, _ := attach(t, "")
		must(t, w.CatchUp(t.Context(), latest))
		must(t, w.session.Run(t.Context(), "SET GLOBAL checkpoint_threshold = '1GB'", "CHECKPOINT",
			"UPDATE s.t SET v = 'x' WHERE rowid = 0", "SET GLOBAL memory_limit = '600KB'"))
		if err := w.session.Run(t.Context(), "CHECKPOINT"); err == nil || w.session.Run(t.Context(), "SELECT 1") == nil {
			t.Fatalf("the checkpoint has not invalidated the database: %v", err)
		}
		w.applied = 0 // as if the commit had returned that error
		must(t, w.CatchUp(t.Context(), latest))
		mustHaveEachRowOnce(t, w)
	})
	t.Run("in the checkpoint after an erasure", func(t *testing.T) {
		w, _ := attach(t, "")
		must(t, w.CatchUp(t.Context(), latest))
		must(t, w.session.Run(t.Context(), "SET GLOBAL checkpoint_threshold = '1GB'", "CHECKPOINT",
			"UPDATE s.t SET v = 'x' WHERE rowid = 0", "SET GLOBAL memory_limit = '600KB'"))
		must(t, w.checkpoint(t.Context()))
		if log, _ := os.ReadFile(w.cfg.Path + ".wal"); len(log) > 0 {
			t.Errorf("the write-ahead log still has %d bytes", len(log))
		}
		mustHaveEachRowOnce(t, w)
	})
	t.Run("not past the ceiling", func(t *testing.T) {
		w, _ := attach(t, "")
		w.memory.base, w.memory.ceiling = tooLittle, 20_000_000
		mustFail(t, w, "more than 20MB")
	})
	t.Run("not past the user's limit", func(t *testing.T) {
		w, _ := attach(t, "16MB")
		mustFail(t, w, "its memory limit of 16MB")
	})
}
