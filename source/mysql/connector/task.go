// Package connector replaces Debezium's connectors for MySQL and MariaDB. It supplies the binlog, the snapshots and the
// schema history to the task loop of internal/debezium. Its Go API is not promised.
package connector

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// task is one run of the connector. It implements debezium.Database.
type task struct {
	tableFilter
	*debezium.Task[offset]

	server  *binlog.Server
	schema  *schema
	hidden  *debezium.HiddenColumns
	unread  unreadTables
	partial partialTables
	// streamer is nil unless the binlog is being read.
	streamer *streamer
	// confirmed is the position of the stored offset, from which the lag is measured.
	confirmed atomic.Pointer[binlog.Position]
}

func newTask(stop context.Context, given plugin.Task, filters tableFilter) *task {
	t := &task{tableFilter: filters}
	t.Task = debezium.NewTask(stop, given, t.Settings(), t, 0)
	return t
}

// Run implements plugin.Connector.
func (c *config) Run(ctx context.Context, given plugin.Task) error {
	return withGapFix(newTask(ctx, given, c.newTableFilter()).Run())
}

// Close implements debezium.Database.
func (t *task) Close() {
	if t.server != nil {
		t.server.Close()
	}
}

// withGapFix adds the fix to an error that reports a gap in the binlog.
func withGapFix(err error) error {
	if binlog.IsGap(err) {
		return check.WithFix(err, "the changes from there cannot be read, so take a new snapshot with snapshot.mode=when_needed")
	}
	return err
}

// Capture implements debezium.Database.
func (t *task) Capture(ctx context.Context) (err error) {
	if t.server, err = binlog.Open(t.Stop, t.address); err != nil {
		return err
	}
	tables, err := t.inspect(ctx, t.server, t.Logger)
	if err != nil {
		return err
	}
	found, err := t.Output.Resume(t.Stop)
	if err == nil {
		t.Stored, err = parseOffset(found)
	}
	if err == nil {
		err = t.checkCascades(t.Stop, tables)
	}
	if err != nil {
		return err
	}
	past, err := t.openHistory(t.Stop)
	if err != nil {
		return err
	}
	defer past.Close()
	t.schema = newSchema(t.server, past)
	defer t.server.WatchLag(ctx, &t.confirmed, t.Meter.Unread)()

	startsOver, err := t.mustStartOver(t.Stop)
	if err != nil {
		return err
	}
	plan := &t.Settings().Snapshot
	for withSnapshot := plan.Always || !t.Stored.exists() || t.Stored.midSnapshot() || startsOver; ; withSnapshot = true {
		err := t.runOnce(ctx, withSnapshot)
		if errors.Is(err, errSnapshotAltered) {
			t.Logger.WarnContext(ctx, "the snapshot starts again", "because", err)
			if err := t.Wait(ctx, restartPause); err != nil {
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

// runOnce takes a snapshot or resumes from the stored offset, and then streams.
func (t *task) runOnce(ctx context.Context, withSnapshot bool) (err error) {
	plan := &t.Settings().Snapshot
	// A gap may have left the last emitter replaying, or within a transaction.
	t.Emit = debezium.NewEmitter(t.Settings(), t.Task.Task, t.kind, "")
	if t.hidden, err = debezium.ParseHiddenColumns(t.Settings(), t.Stored.Hidden); err != nil {
		return err
	}
	if t.unread, err = parseUnread(t.Stored.Unread); err != nil {
		return err
	}
	if t.partial, err = parsePartial(t.Stored.Partial); err != nil {
		return err
	}
	if withSnapshot {
		err = t.takeSnapshot(ctx, plan.First || (plan.OnGap && t.Stored.exists()))
	} else if err = t.schema.replay(t.Stop, t.Stored); err == nil && t.unread == nil {
		err = t.NotifyOutcome(ctx, debezium.Skipped)
	}
	if err != nil {
		return err
	}
	if !plan.Stream {
		t.Started()
	}
	return t.AfterSnapshot(ctx, t.follow)
}

// Offset implements debezium.Database.
func (t *task) Offset() offset {
	if t.streamer == nil {
		return t.withState(t.Stored)
	}
	return t.withState(t.streamer.now())
}

// withState adds to an offset the hidden columns, and the tables that a snapshot has yet to read.
func (t *task) withState(o offset) offset {
	o.Hidden, o.Unread, o.Partial, o.Selection = t.hidden.Encode(), t.unread.encode(), t.partial.encode(), ""
	if o.Unread != "" {
		o.Snapshot, o.Selection = "INITIAL", t.selection
	}
	return o
}

// Confirm implements debezium.Database.
func (t *task) Confirm(stored offset) { t.confirmed.Store(new(stored.position())) }

// ServeSnapshots implements debezium.Database. A heartbeat that is due goes first, since a snapshot may take long.
func (t *task) ServeSnapshots(ctx context.Context) error {
	if err := t.HeartbeatIfDue(ctx); err != nil {
		return err
	}
	return t.streamer.stepResnapshot(ctx)
}

// PrepareHeartbeat implements debezium.Database. A query that fails ends the run.
func (t *task) PrepareHeartbeat(ctx context.Context) error {
	t.Busy = true
	if query := t.Settings().HeartbeatQuery; query != "" {
		if _, err := t.server.Query(ctx, query); err != nil {
			return fmt.Errorf("run heartbeat.action.query: %w", err)
		}
	}
	return nil
}
