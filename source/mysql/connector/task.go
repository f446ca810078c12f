// Package connector stands in for Debezium's connectors for MySQL and MariaDB.
package connector

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// errStopped unwinds a run that was asked to stop, and has.
var errStopped = errors.New("stopped")

// task is one run of the connector. All its work happens in one goroutine, in the order of the log.
type task struct {
	chooser
	plugin.Task
	emit *debezium.Emitter
	// stop ends when the run is asked to, a little before the context of its work.
	stop context.Context

	server *binlog.Server
	schema *schema
	hidden *debezium.HiddenColumns
	unread unreadTables

	stored    offset
	storedAt  time.Time
	busy      bool // since then
	confirmed atomic.Pointer[binlog.Position]
}

// Run implements connector.Connector.
func (c *config) Run(ctx context.Context, given plugin.Task) error {
	work, abandon := retry.WithGrace(ctx)
	defer abandon()
	t := &task{chooser: chooser{config: c, known: map[ddl.Name]bool{}}, Task: given, stop: ctx}
	err := t.run(work)
	if errors.Is(err, errStopped) || (ctx.Err() != nil && (work.Err() != nil || errors.Is(err, context.Canceled))) {
		return nil
	}
	return advise(err)
}

// advise gives a gap its remedy.
func advise(err error) error {
	if binlog.IsGap(err) {
		return fmt.Errorf("%w; the changes from there cannot be read, so take a new snapshot with snapshot.mode=when_needed", err)
	}
	return err
}

func (t *task) run(ctx context.Context) (err error) {
	if t.server, err = binlog.Open(t.stop, t.address); err != nil {
		return err
	}
	defer t.server.Close()
	tables, err := t.inspect(ctx, t.server, t.Logger)
	if err != nil {
		return err
	}
	found, err := t.Output.Resume(t.stop)
	if err == nil {
		t.stored, err = parseOffset(found)
	}
	if err == nil {
		err = t.checkCascades(t.stop, tables)
	}
	if err != nil {
		return err
	}
	past, err := t.openHistory(t.stop)
	if err != nil {
		return err
	}
	defer past.Close()
	t.schema = newSchema(t.server, past)
	defer t.server.WatchLag(ctx, &t.confirmed, t.Meter.Unread)()

	plan := &t.settings.Snapshot
	for anew := plan.Always || !t.stored.exists() || t.stored.midSnapshot(); ; anew = true {
		err := t.proceed(ctx, anew)
		if errors.Is(err, errSnapshotAltered) {
			t.Logger.WarnContext(ctx, "the snapshot starts again", "because", err)
			if err := t.rest(ctx, restartPause); err != nil {
				return err
			}
			continue
		}
		if !binlog.IsGap(err) || !plan.OnGap {
			return err
		}
		t.Logger.WarnContext(ctx, "taking a new snapshot, as snapshot.mode asks; rows that were deleted meanwhile get no record", "because", err)
	}
}

// proceed starts with a snapshot, or else at the stored offset.
func (t *task) proceed(ctx context.Context, anew bool) (err error) {
	plan := &t.settings.Snapshot
	t.emit = debezium.NewEmitter(t.settings, t.Task, t.kind, "") // a gap may have left the last one muted, or within a transaction
	if t.hidden, err = debezium.ParseHiddenColumns(t.settings, t.stored.Hidden); err != nil {
		return err
	}
	if t.unread, err = parseUnread(t.stored.Unread); err != nil {
		return err
	}
	if anew {
		err = t.takeSnapshot(ctx, plan.First || (plan.OnGap && t.stored.exists()))
	} else if err = t.schema.recall(t.stop, t.stored); err == nil && t.unread == nil {
		err = t.emit.InitialNotifier().Notify(ctx, "SKIPPED")
	}
	switch {
	case err != nil:
		return err
	case !plan.Stream:
		t.Started()
		t.Logger.InfoContext(ctx, "nothing more to do, since snapshot.mode asks for no stream")
		return t.rest(ctx, math.MaxInt64)
	}
	if err := t.rest(ctx, plan.StreamDelay); err != nil {
		return err
	}
	return t.follow(ctx)
}

// rest is a wait that the config has asked for.
func (t *task) rest(ctx context.Context, delay time.Duration) (err error) {
	if t.Output.Holding() && t.busy {
		err = t.store(ctx, t.stored)
	}
	if err == nil && !t.Idle(t.stop, delay) {
		return errStopped
	}
	return err
}

// store makes all that was sent durable, with an offset.
func (t *task) store(ctx context.Context, now offset) error {
	now.Hidden, now.Unread = t.hidden.Encode(), t.unread.encode()
	if now.Unread != "" {
		now.Snapshot = "INITIAL"
	}
	if now != t.stored || t.busy || t.Output.Holding() {
		if err := t.Output.Store(ctx, now.encode()); err != nil {
			return err
		}
	}
	t.emit.Stored()
	t.stored, t.storedAt, t.busy = now, time.Now(), false
	t.confirmed.Store(new(now.position()))
	return nil
}
