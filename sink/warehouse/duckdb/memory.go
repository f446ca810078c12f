package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// DuckDB reads and checkpoints a column 2,048 rows at a time, and cannot spill those rows to disk. So the memory that a
// batch needs also depends on the size of its values.

const (
	// startingMemory is the default limit, in bytes.
	startingMemory = 1_000_000_000
	// columnMemory is added to startingMemory for each column. A transaction holds a buffer for each column that it
	// writes to, in a table and in its $changes.
	columnMemory = 64_000
	// smallBlockShares is the number of shares into which a file with small blocks divides the limit. DuckDB's buffers get
	// one, and spill beyond that. The others are left for the definitions and statistics of so many tables, which DuckDB
	// does not count.
	smallBlockShares = 3
)

// A memoryLimit is the limit of a mirror whose user has set no limit. It doubles whenever DuckDB runs out of memory, up
// to a ceiling, and stays raised until the mirror stops.
type memoryLimit struct {
	base, ceiling int64
	columns       int
	smallBlocks   bool
	// raised is the result of the last doubling, or 0.
	raised int64
}

// newMemoryLimit sets the ceiling at half of the machine's memory, or of its container's.
func newMemoryLimit(ctx context.Context) (*memoryLimit, error) {
	if !hasDriver() {
		return nil, errNoDriver
	}
	db, err := sql.Open("duckdb", "?threads=1")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var fourFifths int64 // DuckDB's own default
	if err := db.QueryRowContext(ctx, "SELECT parse_formatted_bytes(current_setting('memory_limit'))").Scan(&fourFifths); err != nil {
		return nil, fmt.Errorf("ask DuckDB for the machine's memory: %w", err)
	}
	return &memoryLimit{base: startingMemory, ceiling: max(startingMemory, fourFifths/8*5)}, nil
}

func (l *memoryLimit) bytes() int64 {
	limit := l.base + columnMemory*int64(l.columns)
	if l.smallBlocks {
		limit /= smallBlockShares
	}
	return max(limit, l.raised)
}

// double doubles the limit, up to the ceiling. It reports false if the limit is already at the ceiling.
func (l *memoryLimit) double() bool {
	if l.bytes() >= l.ceiling {
		return false
	}
	l.raised = min(2*l.bytes(), l.ceiling)
	return true
}

func (l *memoryLimit) statement() string {
	return "SET GLOBAL memory_limit = '" + formatMemory(l.bytes()) + "'"
}

func formatMemory(bytes int64) string { return fmt.Sprintf("%dMB", (bytes+999_999)/1_000_000) }

// outOfMemory matches DuckDB's out-of-memory errors. These include the error of a commit or a checkpoint, which quotes
// its cause without the kind of error.
var outOfMemory = regexp.MustCompile(`Out of Memory Error|(failed to (pin|allocate)|could not allocate) (block|data) of size`)

// raiseMemoryLimit prepares another attempt at the batches from first on, for which DuckDB has run out of memory. It
// returns an error if the limit cannot rise.
func (w *Warehouse) raiseMemoryLimit(ctx context.Context, first int64) error {
	switch {
	case w.memory == nil:
		return check.Errorf("DuckDB needs more than its memory limit of %s to apply batch %d", w.cfg.MemoryLimit, first).
			WithFix("raise memory_limit in the target URL, or remove it")
	case !w.memory.double():
		return check.Errorf("DuckDB needs more than %s to apply batch %d, and by default takes at most half of this machine's memory",
			formatMemory(w.memory.bytes()), first).
			WithFix("use a larger machine, or set a higher limit in the target URL, as in ?memory_limit=%s", formatMemory(w.memory.bytes()/2*3))
	}
	w.logger.WarnContext(ctx, "DuckDB ran out of memory, so the batch is retried with a higher limit",
		"batch", first, "memory_limit", formatMemory(w.memory.bytes()))
	// After a failed checkpoint, DuckDB refuses every statement until the file is opened again.
	if w.session.Run(ctx, w.memory.statement()) != nil {
		if err := errors.Join(w.Close(), w.open(ctx)); err != nil {
			return err
		}
	}
	// Such a checkpoint follows a commit, so the batches may have been applied in spite of the error.
	state, err := w.session.State(ctx)
	if err == nil {
		w.applied, w.liveBatch, w.layout = state.Applied, state.Applied, 0
	}
	return err
}
