package connector

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// pollInterval is the least time between two polls for signals, so that small transactions do not each pay for one.
const pollInterval = 50 * time.Millisecond

// noteSignal takes a row that was inserted into a signal table. The signal is handled after its transaction.
func (t *task) noteSignal(table *table, row envelope.Row) {
	if !t.Settings().Signals.FromTables {
		return
	}
	if len(row) != 3 {
		t.Emit.WarnOnce("signals are ignored, since their table must have just the columns id, type and data", "", table.Table.Table, "")
		return
	}
	signal, err := debezium.ParseSignal(row[0].Text, row[1].Text, row[2].Text)
	if err != nil {
		t.Logger.Warn("a signal is ignored", "id", signal.ID, "cause", err)
		return
	}
	t.signals = append(t.signals, signal)
}

// handleSignals acts on the signals that have arrived by any channel. An invalid signal is logged and skipped.
func (t *task) handleSignals(ctx context.Context) error {
	if t.Settings().Signals.Enabled() && time.Since(t.polledAt) >= pollInterval {
		arrived, err := t.Inbox.Poll()
		if err != nil {
			return err
		}
		t.signals, t.polledAt = append(t.signals, arrived...), time.Now()
	}
	for ; len(t.signals) > 0; t.signals = t.signals[1:] {
		if err := t.handleSignal(ctx, t.signals[0]); isPermanent(err) {
			t.Logger.WarnContext(ctx, "a signal is ignored", "id", t.signals[0].ID, "cause", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (t *task) handleSignal(ctx context.Context, signal debezium.Signal) error {
	running := t.snapshots.Incremental
	switch signal.Type {
	case "snapshot-window-open", "snapshot-window-close": // Windows close by their position, and need no signal.
	case "log":
		t.Logger.InfoContext(ctx, "signal", "id", signal.ID, "message", strings.ReplaceAll(signal.Data.Message, "{}", t.reached.String()))
	case "execute-snapshot":
		return t.executeSnapshot(ctx, signal)
	case "stop-snapshot":
		return t.stopIncremental(ctx, signal)
	case "pause-snapshot", "resume-snapshot":
		if pause := signal.Type == "pause-snapshot"; running != nil && running.Paused != pause {
			running.Paused = pause
			return t.notify(ctx, map[bool]string{true: "PAUSED", false: "RESUMED"}[pause])
		}
	default:
		return permanentError{errors.New("its type is none of execute-snapshot, stop-snapshot, pause-snapshot, resume-snapshot and log")}
	}
	return nil
}

// executeSnapshot queues a blocking snapshot, or starts an incremental one.
func (t *task) executeSnapshot(ctx context.Context, signal debezium.Signal) error {
	blocking, err := signal.Blocking()
	if err == nil && blocking {
		_, err = signal.SnapshotRequest()
	}
	switch {
	case err != nil:
		return permanentError{err}
	case blocking:
		t.snapshots.Blocking = append(t.snapshots.Blocking, signal)
		return nil
	}

	relations, err := t.catalog.relations(ctx, t.conn)
	if err != nil {
		return pg.Classify(err)
	}
	var captured []debezium.TableName
	for _, r := range relations {
		if r.captured {
			captured = append(captured, r.TableName)
		}
	}
	selected, err := signal.Select(captured)
	scans := make([]scan, len(selected))
	for i, name := range selected {
		scans[i] = scan{TableName: name, SurrogateKey: strings.TrimSpace(signal.Data.SurrogateKey)}
		if err == nil {
			scans[i].Filter, err = signal.Filter(name)
		}
	}
	if err != nil {
		return permanentError{err}
	}
	t.Logger.InfoContext(ctx, "an incremental snapshot is asked for", "signal", signal.ID, "tables", selected)
	return t.startIncremental(ctx, signal.ID, scans)
}

// startIncremental starts an incremental snapshot, or adds tables to the one that is running.
func (t *task) startIncremental(ctx context.Context, id string, scans []scan) error {
	if running := t.snapshots.Incremental; running != nil {
		running.Signal, running.Scans = id, append(running.Scans, scans...)
		return nil
	}
	t.snapshots.Incremental = &incrementalProgress{Signal: id, Scans: scans}
	if err := t.notify(ctx, "STARTED"); err != nil {
		return err
	}
	return t.notify(ctx, "DATA_COLLECTIONS_RESOLVED")
}

// stopIncremental removes a signal's tables from the incremental snapshot. If the signal names no table, it removes
// all.
func (t *task) stopIncremental(ctx context.Context, signal debezium.Signal) (err error) {
	running := t.snapshots.Incremental
	if running == nil {
		return permanentError{errors.New("no incremental snapshot is running")}
	}
	stopped := running.tables()
	if len(signal.Data.Collections) > 0 {
		if stopped, err = signal.Select(stopped); err != nil {
			return permanentError{err}
		}
	}
	if slices.Contains(stopped, running.Scans[0].TableName) {
		t.window = nil
	}
	running.Scans = slices.DeleteFunc(running.Scans, func(s scan) bool { return slices.Contains(stopped, s.TableName) })
	if len(running.Scans) > 0 {
		return nil
	}
	t.snapshots.Incremental = nil
	return t.Emit.IncrementalNotifier(running.Signal).Notify(ctx, "ABORTED", "data_collections", joinNames(stopped))
}
