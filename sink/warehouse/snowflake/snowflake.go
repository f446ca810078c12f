// Package snowflake keeps a mirror in Snowflake. Snowpipe loads the batches
// and a task applies them, so the process only installs the two, alters the
// tables when the source's change, and mends what stalls.
package snowflake

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

const (
	// longestWait without progress ends a run that is to catch up.
	longestWait = 30 * time.Minute
	// retryPause follows a migration that failed.
	retryPause = 10 * time.Second
	// A wait polls at a pace that slows from the first of these to the second.
	quickestPoll, slowestPoll = 200 * time.Millisecond, 10 * time.Second
)

// Warehouse is a database in Snowflake, connected for one mirror.
type Warehouse struct {
	script  script
	session warehouse.Session
	logger  *slog.Logger
	log     *stage.Log

	patience time.Duration

	layout    int64               // that the tables are ready for; 0 until the task has been started
	migration warehouse.Migration // the last that was prepared
	retryAt   time.Time

	// At lookedAt, applied had been applied and awaited had been staged.
	lookedAt time.Time
	applied  int64
	awaited  stage.Manifest
	supplied int64
}

// Open connects. It creates nothing.
func Open(ctx context.Context, cfg Config, layout Layout, logger *slog.Logger) (*Warehouse, error) {
	s, err := newScript(layout)
	if err != nil {
		return nil, err
	}
	cfg.QueryTag = s.layout.QueryTag
	db, err := Connect(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if layout.Interval < snowsql.MinSchedule {
		logger.InfoContext(ctx, "a Snowflake task runs no more often than this", "every", snowsql.MinSchedule)
	}
	w := &Warehouse{script: s, logger: logger, patience: cfg.patience}
	w.session = warehouse.Session{Plan: s.Plan, DB: db, DryRun: w.rehearse}
	return w, nil
}

// Close disconnects. The pipe and the task go on.
func (w *Warehouse) Close() error { return w.session.DB.Close() }

// Attach makes the mirror's own objects, and ties them to its log.
func (w *Warehouse) Attach(ctx context.Context, log *stage.Log, recopy bool) error {
	w.log = log
	onTakeover := w.script.loader(true)
	if w.script.layout.Provided {
		if err := w.checkIntake(ctx); err != nil {
			return err
		}
		onTakeover = nil
	}
	if err := w.session.Run(ctx, w.script.objects()...); err != nil {
		return fmt.Errorf("%w; tailrace snowflake setup prints what the role needs", err)
	}
	if err := w.finishMigration(ctx); err != nil {
		return err
	}
	return w.session.Bind(ctx, log, recopy, onTakeover...)
}

// Check reports why the tables cannot be mirrored here, if they cannot.
func (w *Warehouse) Check(ctx context.Context, tables []*envelope.Table, copying bool) error {
	if w.script.layout.Provided {
		if err := w.checkSchemas(ctx, tables); err != nil {
			return err
		}
	}
	return w.session.Check(ctx, tables, copying)
}

// Unfilled reports the values that the tables lack, if they lack any.
func (w *Warehouse) Unfilled(ctx context.Context, tables []*envelope.Table) error {
	return w.session.Unfilled(ctx, tables)
}

// Applied returns a batch that the tables are known to reflect.
func (w *Warehouse) Applied() int64 { return w.applied }

// Lost returns the lineages whose tables have been found dropped.
func (w *Warehouse) Lost() []string { return w.migration.Lost() }

// Quarantined reports the tables whose change a policy prevents.
func (w *Warehouse) Quarantined() error { return w.migration.Quarantined() }

// Load lets Snowflake take every batch up to the latest, which it does by
// itself unless their layout is new. Once the task has been started, a failure
// is tried again, and staging goes on meanwhile.
func (w *Warehouse) Load(ctx context.Context, latest stage.Manifest) error {
	if time.Now().Before(w.retryAt) {
		return nil
	}
	started := w.layout != 0
	err := w.follow(ctx, latest)
	if err != nil && started && ctx.Err() == nil {
		w.logger.ErrorContext(ctx, "cannot alter the tables in Snowflake, so later batches wait", "error", err)
		w.retryAt = time.Now().Add(retryPause)
		return nil
	}
	return err
}

// Refresh also heals, but seldom, since that can wake the warehouse.
func (w *Warehouse) Refresh(ctx context.Context, latest stage.Manifest) error {
	if err := w.Load(ctx, latest); err != nil {
		return err
	}
	err := w.supply(ctx, latest)
	if err == nil && time.Since(w.lookedAt) > max(w.patience, 3*w.script.layout.Interval) {
		err = w.heal(ctx, latest)
		w.lookedAt = time.Now()
	}
	if err != nil && ctx.Err() == nil {
		w.logger.ErrorContext(ctx, "Snowflake falls behind, while staging goes on", "error", err)
	}
	return nil
}

// CatchUp returns once the latest batch is applied. It runs the task's body
// itself, rather than wait for the schedule.
func (w *Warehouse) CatchUp(ctx context.Context, latest stage.Manifest) error {
	err := w.follow(ctx, latest)
	if err == nil {
		err = w.supply(ctx, latest)
	}
	if err == nil {
		err = w.session.Run(ctx, w.script.refreshPipe()...)
	}
	if err != nil {
		return err
	}
	w.logger.InfoContext(ctx, "waiting for Snowflake", "batch", latest.Batch)
	return w.applyUpTo(ctx, latest)
}

func (w *Warehouse) applyUpTo(ctx context.Context, last stage.Manifest) error {
	return w.await(ctx, last, func() (bool, error) {
		if err := w.session.Run(ctx, w.script.apply()); err != nil {
			return false, err
		}
		state, err := w.session.State(ctx)
		w.applied = max(w.applied, state.Applied)
		return state.Applied >= last.Batch, err
	})
}

// await polls until something is done that takes the batches up to one, or none has been applied for long.
func (w *Warehouse) await(ctx context.Context, last stage.Manifest, done func() (bool, error)) error {
	began := time.Now()
	for pause, moved, helped := quickestPoll, began, began; ; pause = min(slowestPoll, pause*3/2) {
		before := w.applied
		finished, err := done()
		switch {
		case err != nil || finished:
		case w.applied > before:
			moved, helped = time.Now(), time.Now()
		case time.Since(helped) > w.patience:
			err, helped = w.loadOverdue(ctx, last), time.Now()
		case time.Since(moved) > max(longestWait, 2*w.patience):
			err = check.Errorf("batch %d is staged, and Snowflake does not apply it", w.applied+1).WithFix("see tailrace mirror describe")
		}
		if err != nil || finished {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
