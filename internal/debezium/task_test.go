package debezium

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin/plugintest"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

var errBroken = errors.New("broken")

// fakeDatabase is a Database whose offset is a number. It keeps one trace of its own calls and those of its output.
type fakeDatabase struct {
	*Task[int]
	t    *testing.T
	out  *plugintest.Output
	stop context.CancelFunc

	position int
	capture  func(context.Context) error
	// snapshotErr and queryErr are the results of ServeSnapshots and PrepareHeartbeat.
	snapshotErr, queryErr error
	// chunks is the number of steps that the incremental snapshot has left.
	chunks int
	trace  []string
}

// newFakeDatabase takes further properties as NAME=VALUE.
func newFakeDatabase(t *testing.T, commitWait time.Duration, more ...string) *fakeDatabase {
	given := properties.Set{"topic.prefix": "shop", "notification.enabled.channels": "sink", "notification.sink.topic.name": "notes"}
	for _, property := range more {
		name, value, _ := strings.Cut(property, "=")
		given[name] = value
	}
	report := new(properties.Report)
	settings := readSettings(given.Section(report).Read(Definitions), Schemas)
	if len(report.Errors) > 0 {
		t.Fatal(report.Errors)
	}
	d := &fakeDatabase{t: t}
	d.out = &plugintest.Output{
		OnSend:        func(m *plugin.Message) error { return d.note("%s", describeMessage(m)) },
		OnStore:       func(offset []byte) error { return d.note("store %s", offset) },
		OnUnresumable: func() { d.trace = append(d.trace, "unresumable") },
	}
	var stop context.Context
	stop, d.stop = context.WithCancel(t.Context())
	worker := plugintest.NewTask(d.out)
	d.Task = NewTask(stop, worker, settings, d, commitWait)
	d.Emit, d.StoredAt = NewEmitter(settings, worker, "postgresql", "shop"), time.Now()
	return d
}

// describeMessage returns a notification's type and sorted details, or the topic of any other record.
func describeMessage(m *plugin.Message) string {
	if m.Topic != "notes" {
		return m.Topic
	}
	values := m.Value.Tree.(*schemas.Struct).Values
	var details []string
	for _, entry := range values[3].(schemas.Map) {
		if entry.Key != "connector_name" {
			details = append(details, fmt.Sprintf(" %s=%s", entry.Key, entry.Value))
		}
	}
	slices.Sort(details)
	return values[1].(string) + strings.Join(details, "")
}

func (d *fakeDatabase) note(format string, args ...any) error {
	d.trace = append(d.trace, fmt.Sprintf(format, args...))
	return nil
}

func (d *fakeDatabase) Capture(ctx context.Context) error    { return d.capture(ctx) }
func (d *fakeDatabase) Close()                               { d.trace = append(d.trace, "close") }
func (d *fakeDatabase) Offset() int                          { return d.position }
func (d *fakeDatabase) Confirm(offset int)                   { d.trace = append(d.trace, fmt.Sprint("confirm ", offset)) }
func (d *fakeDatabase) ServeSnapshots(context.Context) error { return d.snapshotErr }
func (d *fakeDatabase) PrepareHeartbeat(context.Context) error {
	return errors.Join(d.note("query"), d.queryErr)
}

func (d *fakeDatabase) AdvanceIncremental(context.Context) (bool, error) {
	if d.chunks == 0 {
		return false, nil
	}
	d.chunks--
	return true, d.note("chunk")
}

// expect checks the result of a call, and the trace since the last check.
func (d *fakeDatabase) expect(err, wantErr error, want ...string) {
	d.t.Helper()
	if !errors.Is(err, wantErr) || !slices.Equal(d.trace, want) {
		d.t.Errorf("got %v after %q, want %v after %q", err, d.trace, wantErr, want)
	}
	d.trace = nil
}

// commit ends a transaction after a pause.
func (d *fakeDatabase) commit(after time.Duration) error {
	time.Sleep(after)
	d.position++
	return d.BetweenTransactions(d.t.Context())
}

func TestAnOffsetIsStoredWhenItIsDue(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*fakeDatabase)
		due     time.Duration
	}{
		"idle":                   {func(*fakeDatabase) {}, 5 * time.Second},
		"after records":          {func(d *fakeDatabase) { d.Busy = true }, time.Second},
		"while consumers wait":   {func(d *fakeDatabase) { d.Busy, d.out.IsHolding = true, true }, 100 * time.Millisecond},
		"at the worker's period": {func(d *fakeDatabase) { d.StoreInterval = 20 * time.Millisecond }, 20 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newFakeDatabase(t, 0)
				c.prepare(d)
				d.expect(d.commit(c.due-1), nil)
				d.expect(d.commit(1), nil, "store 2", "confirm 2")
				d.expect(d.commit(1), nil)
			})
		})
	}
}

func TestAnUnchangedOffsetIsWrittenOnlyAfterRecords(t *testing.T) {
	d := newFakeDatabase(t, 0)
	d.expect(d.Store(t.Context(), 0), nil, "confirm 0")
	d.Busy = true
	d.expect(d.Store(t.Context(), 0), nil, "store 0", "confirm 0")
	d.expect(d.Store(t.Context(), 0), nil, "confirm 0")
	d.out.IsHolding = true
	d.expect(d.Store(t.Context(), 0), nil, "store 0", "confirm 0")
}

func TestASignalLeavesItsChannelOnlyOnceAnOffsetIsStored(t *testing.T) {
	file := filepath.Join(t.TempDir(), "signals")
	if err := os.WriteFile(file, []byte(`{"id": "1", "type": "log"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	d := newFakeDatabase(t, 0, "signal.enabled.channels=file", "signal.file="+file)
	var err error
	if d.Inbox, err = OpenInbox(t.Context(), d.settings, d.Logger); err != nil {
		t.Fatal(err)
	}
	if signals, err := d.Inbox.Poll(); len(signals) != 1 {
		t.Fatal(signals, err)
	}

	store := d.out.OnStore
	d.out.OnStore = func([]byte) error { return errBroken }
	d.expect(d.commit(0), errBroken)
	if left, _ := os.ReadFile(file); len(left) == 0 || d.Stored != 0 {
		t.Errorf("after a failed store, the file has %q and the offset is %d", left, d.Stored)
	}
	d.out.OnStore = store
	d.expect(d.commit(0), nil, "store 2", "confirm 2")
	if left, _ := os.ReadFile(file); len(left) > 0 {
		t.Errorf("the file still has %q", left)
	}
}

func TestAnOverdueOutputGetsAnOffsetWithinATransaction(t *testing.T) {
	d := newFakeDatabase(t, 0)
	within := func() int { return 7 }
	d.expect(d.WithinTransaction(t.Context(), within), nil)
	d.out.IsOverdue = true
	d.expect(d.WithinTransaction(t.Context(), within), nil, "store 7", "confirm 7")
}

func TestAStopStoresHowFarTheRunCame(t *testing.T) {
	// The stop comes at the start of a transaction that has an event every 300 ms. The offset within it is the negated
	// number of events.
	for name, c := range map[string]struct {
		commitWait time.Duration
		events     int
		want       int
	}{
		"at once":                     {0, 3, -1},
		"at a commit that is near":    {2 * time.Second, 3, 1},
		"within a longer transaction": {2 * time.Second, 10, -8},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newFakeDatabase(t, c.commitWait, "heartbeat.interval.ms=1")
				d.chunks = 1
				d.capture = func(ctx context.Context) error {
					d.stop()
					for event := 1; event <= c.events; event++ {
						if err := d.WithinTransaction(ctx, func() int { return -event }); err != nil {
							return err
						}
						time.Sleep(300 * time.Millisecond)
					}
					return d.commit(0)
				}
				d.expect(d.Run(), nil, fmt.Sprint("store ", c.want), fmt.Sprint("confirm ", c.want), "close")
			})
		})
	}
}

func TestAStopStoresNothingAfterAnInterruptedSnapshot(t *testing.T) {
	d := newFakeDatabase(t, 0)
	d.snapshotErr = context.Canceled
	d.capture = func(context.Context) error {
		d.stop()
		return d.commit(0)
	}
	d.expect(d.Run(), nil, "close")
}

func TestRunReportsEveryFailureThatAStopHasNotCaused(t *testing.T) {
	for name, c := range map[string]struct {
		stopped, outlastsGrace bool
		err, want              error
	}{
		"a failure":                   {false, false, errBroken, errBroken},
		"a cancellation with no stop": {false, false, context.Canceled, context.Canceled},
		"a failure during a stop":     {true, false, errBroken, errBroken},
		"work that is abandoned":      {true, true, errBroken, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newFakeDatabase(t, 0)
				d.capture = func(ctx context.Context) error {
					if c.stopped {
						d.stop()
					}
					if c.outlastsGrace {
						<-ctx.Done()
					}
					return c.err
				}
				d.expect(d.Run(), c.want, "close")
			})
		})
	}
}

func TestHeartbeatsFollowTheirQueryAtTheirInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const topic = "__debezium-heartbeat.shop"
		d := newFakeDatabase(t, 0, "heartbeat.interval.ms=3000")
		d.expect(d.commit(0), nil, "query", topic)
		d.expect(d.commit(3*time.Second-1), nil)
		d.expect(d.commit(1), nil, "query", topic)
		d.expect(d.commit(3*time.Second), nil, "query", topic, "store 4", "confirm 4")
		d.queryErr = errBroken
		d.expect(d.commit(time.Minute), errBroken, "query")
	})
}

func TestAnIncrementalSnapshotAdvancesWithoutTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFakeDatabase(t, 0)
		d.chunks = 3
		d.expect(d.commit(0), nil, "chunk", "chunk", "chunk")
	})
}

func TestHeldRecordsAreReleasedBeforeTheStreamingDelay(t *testing.T) {
	for name, c := range map[string]struct {
		holding, busy bool
		want          []string
	}{
		"none held":      {false, true, []string{"stream after 1.1s"}},
		"held, not busy": {true, false, []string{"store 0", "confirm 0", "stream after 1.1s"}},
		"held and busy":  {true, true, []string{"store 0", "confirm 0", "stream after 1.1s"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, start := newFakeDatabase(t, 0, "streaming.delay.ms=1100"), time.Now()
				d.out.IsHolding, d.Busy = c.holding, c.busy
				stream := func(context.Context) error { return d.note("stream after %s", time.Since(start)) }
				d.expect(d.AfterSnapshot(t.Context(), stream), nil, c.want...)
			})
		})
	}
}

func TestASnapshotOnlyRunStaysAliveUntilItIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := newFakeDatabase(t, 0, "snapshot.mode=initial_only"), time.Now()
		var aliveAt time.Time
		d.Alive = func() { aliveAt = time.Now() }
		time.AfterFunc(time.Minute, d.stop)
		d.expect(d.AfterSnapshot(t.Context(), func(context.Context) error { return d.note("stream") }), ErrStopped)
		if time.Since(start) != time.Minute || time.Since(aliveAt) > time.Second {
			t.Errorf("the run idled for %s, and was last alive %s ago", time.Since(start), time.Since(aliveAt))
		}
	})
}

// scanOf returns a scan of the tables s.a, s.b and s.c, each of one row. Reading s.b fails with an error, if there is one.
func (d *fakeDatabase) scanOf(errOfB error) *Scan {
	var tables []*Table
	for _, name := range []string{"a", "b", "c"} {
		definition := envelope.Table{Schema: "s", Name: name, Columns: []envelope.Column{{Name: "v", Type: envelope.Type{Kind: envelope.Text}}}}
		table, err := d.Emit.Table(definition, make([]Declaration, 1))
		if err != nil {
			d.t.Fatal(err)
		}
		tables = append(tables, table)
	}
	scan := NewScan(tables)
	scan.InProgressNames, scan.CompletedNames = []string{"before", "each"}, []string{"after"}
	scan.Read = func(i int) (int, error) {
		if i == 1 && errOfB != nil {
			return 0, errOfB
		}
		row := envelope.Row{{State: envelope.Present, Text: []byte("x")}}
		return 1, d.SendRow(d.t.Context(), scan, &envelope.Change{Table: tables[i].Table, Op: envelope.Read, After: row})
	}
	scan.Finish = func() error { return d.note("finish") }
	return scan
}

func inProgress(table string) string {
	return "IN_PROGRESS current_collection_in_progress=" + table + " data_collections=before,each"
}

func scanned(table string) []string {
	return []string{inProgress(table), "shop." + table,
		"TABLE_SCAN_COMPLETED data_collections=after scanned_collection=" + table + " status=SUCCEEDED total_rows_scanned=1"}
}

func TestASnapshotsNotificationsComeInOrder(t *testing.T) {
	d, ctx := newFakeDatabase(t, 0), t.Context()
	d.expect(d.BeginSnapshot(ctx, 1), nil, "store 1", "confirm 1", "unresumable", "STARTED")
	d.expect(d.NotifyTables(ctx, []string{"s.a", "s.b"}), nil, "DATA_COLLECTIONS_RESOLVED data_collections=s.a,s.b")
	d.expect(d.RunScan(ctx, d.scanOf(nil)), nil, slices.Concat(scanned("s.a"), scanned("s.b"), scanned("s.c"), []string{"finish"})...)
	d.expect(d.EndSnapshot(ctx, Completed, 1), nil, "COMPLETED", "store 1", "confirm 1")
}

func TestAPostponedTableIsNotReportedAsScanned(t *testing.T) {
	d, ctx := newFakeDatabase(t, 0), t.Context()
	want := slices.Concat(scanned("s.a"), []string{inProgress("s.b")}, scanned("s.c"), []string{"finish"})
	d.expect(d.RunScan(ctx, d.scanOf(ErrTablePostponed)), nil, want...)
	d.expect(d.EndSnapshot(ctx, Unfinished, 1), nil, "store 1", "confirm 1")
}

func TestAScanEndsAtATableThatFails(t *testing.T) {
	d := newFakeDatabase(t, 0)
	err := d.RunScan(t.Context(), d.scanOf(errBroken))
	d.expect(err, errBroken, append(scanned("s.a"), inProgress("s.b"))...)
	if !strings.Contains(fmt.Sprint(err), "table s.b") {
		t.Errorf("the error does not name the table: %v", err)
	}
}
