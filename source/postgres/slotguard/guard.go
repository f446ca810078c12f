// Package slotguard keeps a replication slot from filling its server's disk
// unannounced. It has a connection of its own, and so works while all else is stalled.
package slotguard

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// interval paces the measurements, and timeout bounds each.
	interval, timeout = 3 * time.Second, 20 * time.Second
	// warnInterval paces the warnings.
	warnInterval = time.Minute
)

// Guard watches one slot.
type Guard struct {
	Address *pgx.ConnConfig
	// Slot returns the slot's name. It is called until it has succeeded.
	Slot func(context.Context) (string, error)
	// Ceiling, unless it is 0, is the retained bytes past which the slot is dropped.
	Ceiling uint64
	// Idle is set while we do not read the slot. It is left alone whenever someone else does.
	Idle bool
	// Measured takes each measurement, which is nil if there is no such slot.
	Measured func(*metrics.SlotUsage)
	Logger   *slog.Logger
}

// Start watches until stop is called.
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

// run is silent about a server that it cannot reach, which the slot's reader reports.
func (w *monitor) run(ctx context.Context) {
	defer w.disconnect(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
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
	if warning, details := assess(now, w.Ceiling, w.trend.rate()); warning != "" && time.Since(w.warnedAt) > warnInterval {
		w.warnedAt = time.Now()
		w.Logger.WarnContext(ctx, warning, append([]any{"slot", w.slot, "retained", humanize.Bytes(now.Retained)}, details...)...)
	}
	return nil
}

// dropSlot outlasts the reader that it ends, who may well stop the guard. If that comes straight back, it is called again.
func (w *monitor) dropSlot(ctx context.Context, now metrics.SlotUsage) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	_, err := w.conn.Exec(ctx, `SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE slot_name = $1 AND active`, w.slot)
	if err == nil {
		_, err = w.conn.Exec(ctx, pg.DropStatement(w.slot))
	}
	if err != nil {
		w.Logger.ErrorContext(ctx, "the slot is past its ceiling, and cannot be dropped", "slot", w.slot, "retained", humanize.Bytes(now.Retained), "error", err)
		return err
	}
	w.Logger.ErrorContext(ctx, "gave up the slot at its ceiling; every table will be copied again", "slot", w.slot, "retained", humanize.Bytes(now.Retained), "ceiling", humanize.Bytes(w.Ceiling))
	return nil
}
