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
