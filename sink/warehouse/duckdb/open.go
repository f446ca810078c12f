package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// DuckDB lets one process at a time open a file. lockWait bounds the wait for the file, and lockRetry is the pause
// between attempts.
const (
	lockWait  = 10 * time.Second
	lockRetry = 100 * time.Millisecond
)

var errLocked = check.Errorf("another process has it open").WithFix("stop the other mirror, or close the DuckDB client")

// lockedPhrases are DuckDB's errors for a file that is in use: another process has it open, this process has it open in
// the other access mode, or this process is opening or closing it.
var lockedPhrases = []string{"Could not set lock", "with a different configuration", "Unique file handle conflict"}

var errNoDriver = check.Errorf("this binary was built without DuckDB").
	WithFix("build it with CGO_ENABLED=1, a C compiler and the C++ standard library (installing g++ gives you both)")

func hasDriver() bool { return slices.Contains(sql.Drivers(), "duckdb") }

func openFile(ctx context.Context, cfg Config, accessMode string) (*sql.DB, error) {
	if !hasDriver() {
		return nil, errNoDriver
	}
	options := url.Values{
		"access_mode": {accessMode}, "memory_limit": {cmp.Or(cfg.MemoryLimit, formatMemory(startingMemory))},
		"autoinstall_known_extensions": {"false"},
		"enable_external_file_cache":   {"false"}, // It would keep an entry for every file that has been loaded and deleted.
	}
	cfg.addBlockOptions(options)
	db, err := sql.Open("duckdb", cfg.Path+"?"+options.Encode())
	if err != nil && strings.Contains(err.Error(), "Failure while replaying WAL") {
		if err = replayWAL(ctx, cfg.Path); err == nil {
			db, err = sql.Open("duckdb", cfg.Path+"?"+options.Encode())
		}
	}
	if err == nil {
		if _, err = db.ExecContext(ctx, "SET GLOBAL TimeZone = 'UTC'"); err == nil {
			return db, nil
		}
		_ = db.Close()
	}
	if slices.ContainsFunc(lockedPhrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) }) {
		err = errLocked
	}
	return nil, fmt.Errorf("open %s: %w", cfg.Path, err)
}

// replayWAL recovers a file that a kill has left with an ALTER TABLE in its WAL. DuckDB cannot replay one that names a
// function or the type JSON while it opens the file, but can while it attaches the file to a database that is open.
func replayWAL(ctx context.Context, path string) error {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "ATTACH "+dialect{}.Literal(path)+" AS recovered; CHECKPOINT recovered; DETACH recovered")
	return errors.Join(err, db.Close())
}

// createFile creates the file if it is missing, and gives the file its name only once it is complete. DuckDB writes a
// new file's headers in place, and never opens a file that a kill has left without them.
func createFile(ctx context.Context, cfg Config) error {
	path := cfg.Path
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return fmt.Errorf("create %s: %w", path, err)
	}
	defer os.RemoveAll(dir)
	cfg.Path = filepath.Join(dir, filepath.Base(path))
	db, err := openFile(ctx, cfg, "read_write")
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return fmt.Errorf("create %s: %w", path, err)
	}
	// If the link fails, another process was first, or the file system has no links and DuckDB creates the file itself.
	_ = os.Link(cfg.Path, path)
	return nil
}

// whileLocked repeats an attempt while it fails with errLocked, for at most lockWait.
func whileLocked(ctx context.Context, attempt func() error) error {
	deadline := time.Now().Add(lockWait)
	return retry.Poll(ctx, lockRetry, func() (bool, error) {
		err := attempt()
		if !errors.Is(err, errLocked) || time.Now().After(deadline) {
			return true, err
		}
		return false, nil
	})
}
