package target

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// Open implements driver.Storage.
func (s *Storage) Open(run driver.RunOptions) driver.Writer {
	return &writer{Storage: s, run: run, arrived: make(chan struct{}, 1), backlog: mergeBacklog{meter: s.Mirror.Meter}}
}

// writer is what lasts from one session to the next: the open warehouse, and the latest batch.
type writer struct {
	*Storage
	run driver.RunOptions

	applier Applier // nil until a session has been prepared
	latest  atomic.Pointer[stage.Manifest]
	arrived chan struct{}
	backlog mergeBacklog

	purgedAt time.Time
	// audited is the batch that had been applied at the last audit. The next one waits until auditAt.
	audited int64
	auditAt time.Time
	// backedUp is the layout whose tables are in the backup of the definition. After a failure, the next attempt waits
	// until backupAt.
	backedUp int64
	backupAt time.Time
}

func (w *writer) Connect(context.Context) (driver.Session, error) {
	return &session{writer: w, interjected: make(chan func())}, nil
}

func (w *writer) Close() error {
	if w.applier == nil {
		return nil
	}
	return w.applier.Close()
}

// notify receives each manifest once it is stored. It never blocks.
func (w *writer) notify(m stage.Manifest) {
	w.latest.Store(&m)
	w.backlog.staged(m.Batch, m.CreatedAt)
	w.run.Stored()
	select {
	case w.arrived <- struct{}{}:
	default:
	}
}

// session is one connection to the staging area.
type session struct {
	*writer
	objects objectstore.Store
	log     *stage.Log    // nil while it is missing
	batches *stage.Writer // nil until Resume
	// interjected takes the work that Apply is to do out of turn.
	interjected chan func()
}

func (s *session) FindLog(ctx context.Context, _ string, _ bool) (_ driver.Log, err error) {
	if s.objects, err = objectstore.Open(ctx, s.Mirror.folder()); err != nil {
		return driver.Log{}, err
	}
	log, err := stage.ReadLog(ctx, s.objects)
	if errors.Is(err, fs.ErrNotExist) {
		return driver.Log{Missing: true}, nil
	} else if err != nil {
		return driver.Log{}, err
	}
	s.log = log
	return driver.Log{ID: log.ID, Slot: log.Slot}, nil
}

func (s *session) Resume(ctx context.Context, opts driver.ResumeOptions) (logID string, at envelope.Checkpoint, err error) {
	if s.log == nil {
		if s.log, err = stage.OpenLog(ctx, s.objects, opts.Slot); err != nil {
			return "", at, err
		}
	}
	s.batches = stage.NewWriter(s.log, s.notify)
	if s.warehouse.ReadsDeltas() {
		s.batches.UseDeltas()
	}
	if at, err = s.batches.Resume(ctx); err == nil && opts.Restart {
		s.latest.Store(nil) // The batches so far are about to be replaced, and need not be applied.
	}
	return s.log.ID, at, err
}

// Prepare opens the warehouse, unless an earlier session has.
func (s *session) Prepare(ctx context.Context, opts driver.PrepareOptions) error {
	if s.applier != nil {
		return nil
	}
	m := s.Mirror
	m.Tables = opts.Tables
	applier, err := s.warehouse.Open(ctx, m)
	if err != nil {
		return s.run.OpenFailed(err)
	}
	err = applier.Attach(ctx, s.log, opts.Restart)
	if err == nil && opts.Validate {
		err = applier.Check(ctx, opts.Tables, opts.Snapshot)
	}
	if err == nil {
		err = s.run.BackUp(ctx, nil, applier.BackUpDefinition)
	}
	if err != nil {
		_ = applier.Close()
		return s.run.OpenFailed(err)
	}
	s.applier = applier
	return nil
}

func (s *session) Sink(context.Context) (sink.Sink, error) {
	return stage.CheckedWriter{Writer: s.batches}, nil
}

func (s *session) CheckLog(ctx context.Context) error { return s.log.Check(ctx, 0) }

func (s *session) Close() {
	if s.batches != nil {
		s.batches.Close()
	}
}
