//go:build cgo

package duckdb

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// Whatever can be seen for a moment is what a kill -9 can leave.
func TestNewFileIsNeverSeenWithoutItsHeaders(t *testing.T) {
	const headerBytes = 3 * 4096
	for range 20 {
		path, firstSize := filepath.Join(t.TempDir(), "new.duckdb"), make(chan int64, 1)
		go func() {
			for t.Context().Err() == nil {
				if file, err := os.Stat(path); err == nil {
					firstSize <- file.Size()
					return
				}
			}
		}()
		w, err := Open(t.Context(), Config{Path: path}, driver.TargetOptions{Mirror: "m", ChangesRetention: time.Hour, Logger: slog.New(slog.DiscardHandler)})
		must(t, err)
		size := <-firstSize
		must(t, w.Close())
		if size < headerBytes {
			t.Fatalf("the file had %d bytes", size)
		}
	}
}

// A worker answers its API from the file that its own mirror opens and closes.
func TestOneProcessWaitsForAFileThatItIsOpeningOrClosing(t *testing.T) {
	cfg := Config{Path: filepath.Join(t.TempDir(), "shared.duckdb")}
	must(t, createFile(t.Context(), cfg))
	var users sync.WaitGroup
	for _, mode := range []string{"read_write", "read_only", "read_only"} {
		users.Go(func() {
			for opened := 0; opened < 40; time.Sleep(rand.N(5 * time.Millisecond)) {
				db, err := openFile(t.Context(), cfg, mode)
				if err == nil {
					opened, err = opened+1, db.Close()
				}
				if err != nil && !errors.Is(err, errLocked) {
					t.Error(err)
					return
				}
			}
		})
	}
	users.Wait()
}

func TestFileOpensAfterAKillThatFollowsAnAlteration(t *testing.T) {
	for _, mode := range []string{"read_write", "read_only"} {
		cfg, killed := Config{Path: filepath.Join(t.TempDir(), "m.duckdb")}, Config{Path: filepath.Join(t.TempDir(), "it's.duckdb")}
		db, err := openFile(t.Context(), cfg, "read_write")
		must(t, err)
		_, err = db.ExecContext(t.Context(), `CREATE TABLE t (a VARCHAR); INSERT INTO t VALUES ('[1]'); CHECKPOINT;
			ALTER TABLE t ALTER a TYPE JSON USING TRY_CAST(a AS JSON); ALTER TABLE t ADD b TIMESTAMPTZ DEFAULT make_timestamptz(0); INSERT INTO t (a) VALUES ('2')`)
		must(t, err)
		for _, suffix := range []string{"", ".wal"} {
			content, err := os.ReadFile(cfg.Path + suffix)
			must(t, err)
			must(t, os.WriteFile(killed.Path+suffix, content, 0o600))
		}
		must(t, db.Close())

		db, err = openFile(t.Context(), killed, mode)
		must(t, err)
		var rows string
		must(t, db.QueryRowContext(t.Context(), "SELECT string_agg(a::VARCHAR || ' ' || year(b), ', ' ORDER BY a::VARCHAR) FROM t").Scan(&rows))
		must(t, db.Close())
		if rows != "2 1970, [1] 1970" {
			t.Errorf("opened %s, the table has %s", mode, rows)
		}
	}
}
