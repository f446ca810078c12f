package driver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/sink"
)

// RunOptions are what a Writer has to know of the run that it serves.
type RunOptions struct {
	// Once is set if the run ends when it has caught up, and ForVerify if it ends at a position that verify has chosen.
	Once, ForVerify bool
	// Replays is set if the source is no Database, and so cannot take a new snapshot of one table.
	Replays bool
	// TopicPrefix is empty unless the changes pass through Kafka.
	TopicPrefix string

	// Stored is called for the checkpoint from which a session resumes, and after each later checkpoint. It does not
	// block.
	Stored func()
	// Lost receives the lineages whose tables are gone from the target.
	Lost func(lineages []string)
	// BackUp has the mirror pass a backup of its definition to store. Unless tables is nil, it replaces the backup's
	// tables too.
	BackUp func(ctx context.Context, tables *[]*envelope.Table, store BackupFunc) error
	// OpenFailed wraps a failure to open a warehouse. It marks the failure as transient if the process has started
	// before, because the warehouse's settings are then known to work.
	OpenFailed func(error) error
}

// A BackupFunc stores a backup of the mirror's definition in the target, where it outlives the metastore.
type BackupFunc func(ctx context.Context, definition string) error

// Writer is a target for the length of one run. It may keep the target open from one
// session to the next, so that an outage elsewhere neither stops its queries nor frees its file.
type Writer interface {
	// Connect starts a session, after the last one has been closed.
	Connect(context.Context) (Session, error)
	Close() error
}

// Session is one attempt of a Writer. The mirror calls FindLog, claims the source,
// and then calls Resume and Prepare. If it goes on to run, it calls Sink, and moves
// changes into that while Apply runs. Close may follow at any point.
type Session interface {
	// FindLog reads the mirror's checkpoint log, and fences off no other writer. If it has to create the checkpoint log
	// in order to read it, the checkpoint log gets the slot newSlot.
	FindLog(ctx context.Context, newSlot string, recopy bool) (Log, error)
	// Resume fences off other writers, and returns the ID of the checkpoint log and its last checkpoint.
	Resume(context.Context, ResumeOptions) (logID string, at envelope.Checkpoint, err error)
	// Prepare readies the target for the tables that are about to come, and backs up the definition there.
	Prepare(context.Context, PrepareOptions) error

	// Sink returns the sink that takes the changes.
	Sink(context.Context) (sink.Sink, error)
	// Apply brings what the sink stores into the tables that users query. Once drained is closed, it makes a last pass and returns.
	Apply(ctx context.Context, drained <-chan struct{}) error
	// CheckLog fails with sink.ErrLost if the checkpoint log has been deleted. It may be called at any time after
	// Resume.
	CheckLog(context.Context) error

	// CatchUp follows Apply in a run that ends by itself, and returns when the tables have the last checkpoint.
	CatchUp(context.Context) error
	// Incomplete reports what the tables still lack after CatchUp.
	Incomplete(context.Context) error
	Close()
}

// Flusher is a Session whose tables get a checkpoint only some time after its sink has stored it.
type Flusher interface {
	// Flush may be called while Apply runs, and returns when the tables have the last checkpoint.
	Flush(context.Context) error
}

// ResumeOptions say how a session continues a Log.
type ResumeOptions struct {
	// Slot is the slot to record in a checkpoint log that is Missing, and is about to be created.
	Slot string
	// Source is the source's identity, unless its column IDs are portable.
	Source string
	// Restart is set if a snapshot of every table is about to replace all that is stored.
	Restart bool
}

// PrepareOptions describe the changes that a session is about to receive.
type PrepareOptions struct {
	Tables []*envelope.Table
	// Restart is as in ResumeOptions. Snapshot is set if the session starts with a snapshot of every table, for any
	// reason.
	Restart, Snapshot bool
	// Validate is set until the process has started, and has the target reject the tables that it cannot hold.
	Validate bool
}

// QuarantineError means that a table is quarantined, in a run that has otherwise caught up.
type QuarantineError struct{ error }

// Quarantined returns a QuarantineError for each table that is quarantined, joined, or nil.
func Quarantined(tables []*envelope.Table) (err error) {
	for _, t := range tables {
		if t.Status == envelope.Quarantined {
			err = errors.Join(err, QuarantineError{fmt.Errorf("table %s is quarantined, and the others have caught up: %s", t, t.Reason)})
		}
	}
	return err
}

const (
	// redactInterval is the time between two searches for excluded values that are still stored.
	redactInterval = time.Second
	// redactPause is the wait after a failure to erase such values.
	redactPause = 30 * time.Second
)

// KeepRedacting calls redact in the background until stop is called, since
// erasing an excluded column from a long history must not hold up new changes.
func KeepRedacting(ctx context.Context, logger *slog.Logger, redact func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			pause := redactInterval
			if err := redact(ctx); err != nil && ctx.Err() == nil {
				pause = redactPause
				logger.ErrorContext(ctx, "old files still hold the values of an excluded column", "error", err, "retry_in", pause)
			}
			if retry.Sleep(ctx, pause) != nil {
				return
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
