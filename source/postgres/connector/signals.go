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

// pollInterval keeps a stream of small transactions from paying for a poll at each.
const pollInterval = 50 * time.Millisecond

func (t *task) noteSignal(table *table, row envelope.Row) {
	if !t.Settings().Signals.FromTables {
		return
	}
	if len(row) != 3 {
		t.Emit.WarnOnce("signals are ignored, since their table must have just the columns id, type and data", table.Table.Table, "")
		return
	}
	signal, err := debezium.ParseSignal(row[0].Text, row[1].Text, row[2].Text)
	if err != nil {
		t.Logger.Warn("a signal is ignored", "id", signal.ID, "cause", err)
		return
	}
	t.signals = append(t.signals, signal)
}

func (t *task) obeySignals(ctx context.Context) error {
	if t.Settings().Signals.Enabled() && time.Since(t.polledAt) >= pollInterval {
		arrived, err := t.Inbox.Poll()
		if err != nil {
			return err
		}
		t.signals, t.polledAt = append(t.signals, arrived...), time.Now()
	}
	for ; len(t.signals) > 0; t.signals = t.signals[1:] {
		if err := t.obey(ctx, t.signals[0]); isRefusal(err) {
			t.Logger.WarnContext(ctx, "a signal is ignored", "id", t.signals[0].ID, "cause", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (t *task) obey(ctx context.Context, signal debezium.Signal) error {
	running := t.agenda.Incremental
	switch signal.Type {
	case "snapshot-window-open", "snapshot-window-close": // windows close by position
	case "log":
		t.Logger.InfoContext(ctx, "signal", "id", signal.ID, "message", strings.ReplaceAll(signal.Data.Message, "{}", t.reached.String()))
	case "execute-snapshot":
		return t.execute(ctx, signal)
	case "stop-snapshot":
		return t.abort(ctx, signal)
	case "pause-snapshot", "resume-snapshot":
		if pause := signal.Type == "pause-snapshot"; running != nil && running.Paused != pause {
			running.Paused = pause
			return t.notify(ctx, map[bool]string{true: "PAUSED", false: "RESUMED"}[pause])
		}
	default:
		return refusal{errors.New("its type is none of execute-snapshot, stop-snapshot, pause-snapshot, resume-snapshot and log")}
	}
	return nil
}

func (t *task) execute(ctx context.Context, signal debezium.Signal) error {
	blocking, err := signal.Blocking()
	if err == nil && blocking {
		_, err = signal.SnapshotRequest()
	}
	switch {
	case err != nil:
		return refusal{err}
	case blocking:
		t.agenda.Blocking = append(t.agenda.Blocking, signal)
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
		scans[i] = (scan{TableName: name, SurrogateKey: strings.TrimSpace(signal.Data.SurrogateKey)})
		if err == nil {
			scans[i].Filter, err = signal.Filter(name)
		}
	}
	if err != nil {
		return refusal{err}
	}
	t.Logger.InfoContext(ctx, "an incremental snapshot is asked for", "signal", signal.ID, "tables", selected)
	return t.startIncremental(ctx, signal.ID, scans)
}

// startIncremental starts an incremental snapshot, or adds to the one that runs.
func (t *task) startIncremental(ctx context.Context, id string, scans []scan) error {
	if running := t.agenda.Incremental; running != nil {
		running.Signal, running.Scans = id, append(running.Scans, scans...)
		return nil
	}
	t.agenda.Incremental = &progress{Signal: id, Scans: scans}
	if err := t.notify(ctx, "STARTED"); err != nil {
		return err
	}
	return t.notify(ctx, "DATA_COLLECTIONS_RESOLVED")
}

// abort takes the signal's tables, or if it names none all, out of the incremental snapshot.
func (t *task) abort(ctx context.Context, signal debezium.Signal) (err error) {
	running := t.agenda.Incremental
	if running == nil {
		return refusal{errors.New("no incremental snapshot is running")}
	}
	stopped := running.tables()
	if len(signal.Data.Collections) > 0 {
		if stopped, err = signal.Select(stopped); err != nil {
			return refusal{err}
		}
	}
	if slices.Contains(stopped, running.Scans[0].TableName) {
		t.window = nil
	}
	running.Scans = slices.DeleteFunc(running.Scans, func(s scan) bool { return slices.Contains(stopped, s.TableName) })
	if len(running.Scans) > 0 {
		return nil
	}
	t.agenda.Incremental = nil
	return t.Emit.IncrementalNotifier(running.Signal).Notify(ctx, "ABORTED", "data_collections", joinNames(stopped))
}
