// Package slotguard measures the WAL that a replication slot retains, warns before it fills the server's disk, and
// drops the slot at a ceiling. It has a connection of its own, and so works while all else is stalled. Its Go API is
// not promised.
package slotguard

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// interval paces the measurements, and timeout bounds each.
	interval, timeout = 3 * time.Second, 20 * time.Second
	// warnInterval paces the warnings.
	warnInterval = time.Minute
)

// Guard monitors one slot.
type Guard struct {
	Address *pgx.ConnConfig
	// Slot returns the slot's name. It is called until it has succeeded.
	Slot func(context.Context) (string, error)
	// Ceiling, unless it is 0, is the retained bytes past which the slot is dropped.
	Ceiling uint64
	// Idle is set while this process does not read the slot. The slot is then left alone whenever another one does.
	Idle bool
	// Measured is called with each measurement, which is nil if there is no such slot.
	Measured func(*metrics.SlotUsage)
	Logger   *slog.Logger
}

// Start monitors the slot until stop is called.
func (g Guard) Start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { (&monitor{Guard: g}).run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

type monitor struct {
	Guard
	slot     string
	conn     *pgx.Conn // nil after a failure
	trend    trend
	warnedAt time.Time
}

// run checks the slot at intervals. It logs nothing about a server that it cannot reach, which the slot's reader
// reports.
func (w *monitor) run(ctx context.Context) {
	defer w.disconnect(ctx)
	for retry.Sleep(ctx, interval) == nil {
		timed, cancel := context.WithTimeout(ctx, timeout)
		if w.check(timed) != nil {
			w.disconnect(timed)
		}
		cancel()
	}
}

func (w *monitor) disconnect(ctx context.Context) {
	if w.conn != nil {
		_ = w.conn.Close(ctx)
		w.conn = nil
	}
}

func (w *monitor) check(ctx context.Context) (err error) {
	if w.slot == "" {
		w.slot, err = w.Slot(ctx)
	}
	if err == nil && w.conn == nil {
		w.conn, err = pg.Connect(ctx, w.Address)
	}
	if err != nil {
		return err
	}
	found, err := Find(ctx, w.conn, w.slot)
	if err == nil {
		w.Measured(found)
	}
	if found == nil || (w.Idle && found.Active) {
		w.trend = nil
		return err
	}
	now := *found
	if w.Ceiling > 0 && now.Retained > w.Ceiling {
		return w.dropSlot(ctx, now)
	}
	w.trend = w.trend.add(time.Now(), now.Retained)
	warning, fix, details := assess(now, w.Ceiling, w.trend.rate())
	if warning != "" && time.Since(w.warnedAt) > warnInterval {
		w.warnedAt = time.Now()
		usage := []any{"slot", w.slot, "retained", humanize.Bytes(now.Retained)}
		w.Logger.WarnContext(ctx, warning, slices.Concat(usage, details, []any{"fix", fix})...)
	}
	return nil
}

// dropSlot terminates the slot's reader and drops the slot. It ignores the end of ctx, since the terminated reader may
// well stop the guard. If the reader reconnects before the slot is dropped, the next check tries again.
func (w *monitor) dropSlot(ctx context.Context, now metrics.SlotUsage) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	_, err := w.conn.Exec(ctx, `SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE slot_name = $1 AND active`, w.slot)
	if err == nil {
		_, err = w.conn.Exec(ctx, pg.DropStatement(w.slot))
	}
	if err != nil {
		w.Logger.ErrorContext(ctx, "the slot is past its ceiling, and cannot be dropped",
			"slot", w.slot, "retained", humanize.Bytes(now.Retained), "error", err)
		return err
	}
	w.Logger.ErrorContext(ctx, "gave up the slot at its ceiling, so every table needs a new snapshot",
		"slot", w.slot, "retained", humanize.Bytes(now.Retained), "ceiling", humanize.Bytes(w.Ceiling))
	return nil
}
