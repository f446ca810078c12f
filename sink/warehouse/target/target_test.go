package target

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// fakeWarehouse records the calls of its Applier. A call of a method that no test expects panics.
type fakeWarehouse struct {
	Warehouse
	dir      string
	calls    []string
	checkErr error
	lost     []string
}

func (w *fakeWarehouse) Info() driver.TargetInfo {
	return driver.TargetInfo{DefaultStage: objectstore.Location{Path: w.dir}}
}

func (*fakeWarehouse) ReadsDeltas() bool { return false }

func (w *fakeWarehouse) Open(context.Context, Mirror) (Applier, error) {
	return fakeApplier{w: w}, w.note("open")
}

func (w *fakeWarehouse) note(call ...any) error {
	w.calls = append(w.calls, fmt.Sprint(call...))
	return nil
}

func (w *fakeWarehouse) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(w.calls, want) {
		t.Fatalf("the calls are %q, want %q", w.calls, want)
	}
	w.calls = nil
}

type fakeApplier struct {
	Applier
	w *fakeWarehouse
}

func (a fakeApplier) Attach(context.Context, *stage.Log, bool) error { return a.w.note("attach") }
func (a fakeApplier) Close() error                                   { return a.w.note("close") }
func (a fakeApplier) Lost() []string                                 { return a.w.lost }
func (fakeApplier) Applied() int64                                   { return 0 }

// Load records nothing, since whether Apply sees a batch arrive before it is drained is a matter of chance.
func (fakeApplier) Load(context.Context, stage.Manifest) error { return nil }

func (a fakeApplier) Check(context.Context, []*envelope.Table, bool) error {
	return errors.Join(a.w.note("check"), a.w.checkErr)
}

func (a fakeApplier) BackUpDefinition(_ context.Context, definition string) error {
	return a.w.note("back up ", definition)
}

func (a fakeApplier) Refresh(_ context.Context, m stage.Manifest) error {
	return a.w.note("refresh ", m.Batch)
}

func (a fakeApplier) CatchUp(_ context.Context, m stage.Manifest) error {
	return a.w.note("catch up ", m.Batch)
}

var (
	errOpenFailed = errors.New("passed through OpenFailed")

	snapshot = envelope.Checkpoint{Position: envelope.Position{Source: "db", Token: "1"}, Tables: []*envelope.Table{{
		ID: "1", Schema: "public", Name: "t", Version: 1, Copy: 1, Key: []int{0},
		Columns: []envelope.Column{{ID: 1, Name: "id", Type: envelope.Type{Kind: envelope.Int64}}},
	}}}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a mirror's storage in a fake warehouse, and the writer of one run.
func open(t *testing.T, replays bool) (*fakeWarehouse, *Storage, driver.Writer) {
	w := &fakeWarehouse{dir: t.TempDir()}
	storage, err := New(w, driver.TargetOptions{
		Mirror: "shop", RefreshInterval: time.Hour, StageRetention: driver.Forever,
		Meter: metrics.New(metrics.Mirror, "shop", 0, metrics.DefaultStallTimeout), Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	return w, storage, storage.Open(driver.RunOptions{
		Replays: replays, Stored: func() {}, Lost: func([]string) {},
		OpenFailed: func(err error) error { return errors.Join(errOpenFailed, err) },
		BackUp: func(ctx context.Context, tables *[]*envelope.Table, store driver.BackupFunc) error {
			if tables == nil {
				return store(ctx, "definition")
			}
			return store(ctx, fmt.Sprint(*tables))
		},
	})
}

// connect opens a session as a mirror does, and returns the error of Prepare.
func connect(t *testing.T, writer driver.Writer, restart bool) (driver.Session, error) {
	s, err := writer.Connect(t.Context())
	must(t, err)
	_, err = s.FindLog(t.Context(), "slot", restart)
	must(t, err)
	_, _, err = s.Resume(t.Context(), driver.ResumeOptions{Slot: "slot", Restart: restart})
	must(t, err)
	return s, s.Prepare(t.Context(), driver.PrepareOptions{Restart: restart, Validate: true})
}

// stageSnapshot opens a session, and stages one batch in it.
func stageSnapshot(t *testing.T, writer driver.Writer) driver.Session {
	s, err := connect(t, writer, false)
	must(t, err)
	to, err := s.Sink(t.Context())
	must(t, err)
	must(t, to.Copy(t.Context()))
	must(t, to.Cut(t.Context(), snapshot))
	return s
}

func drain(t *testing.T, s driver.Session) error {
	drained := make(chan struct{})
	close(drained)
	return s.Apply(t.Context(), drained)
}

func TestAStagedBatchIsAppliedAfterItsTablesAreBackedUp(t *testing.T) {
	w, storage, writer := open(t, false)
	if state, err := storage.State(t.Context()); err != nil || !state.Missing {
		t.Errorf("a new staging area has the state %+v, %v", state, err)
	}
	s := stageSnapshot(t, writer)
	must(t, drain(t, s))
	must(t, s.CatchUp(t.Context()))
	s.Close()
	must(t, writer.Close())
	w.wantCalls(t, "open", "attach", "check", "back up definition", "back up [public.t]", "refresh 1", "catch up 1", "close")

	state, err := storage.State(t.Context())
	if err != nil || state.Missing || state.Slot != "slot" || state.Batch != 1 || state.Position != snapshot.Position {
		t.Errorf("the state is %+v, %v", state, err)
	}
}

func TestTheWarehouseStaysOpenAndSkipsBatchesThatASnapshotReplaces(t *testing.T) {
	w, _, writer := open(t, false)
	stageSnapshot(t, writer).Close()
	s, err := connect(t, writer, true)
	must(t, err)
	defer s.Close()
	must(t, drain(t, s))
	w.wantCalls(t, "open", "attach", "check", "back up definition")
}

func TestAWarehouseThatRejectsTheTablesIsClosed(t *testing.T) {
	w, _, writer := open(t, false)
	w.checkErr = errors.New("a name is too long")
	s, err := connect(t, writer, false)
	s.Close()
	must(t, writer.Close())
	if !errors.Is(err, w.checkErr) || !errors.Is(err, errOpenFailed) {
		t.Errorf("got %v", err)
	}
	w.wantCalls(t, "open", "attach", "check", "close")
}

func TestALostTableStopsOnlyASourceThatCannotSnapshotIt(t *testing.T) {
	for replays, want := range map[bool]error{false: nil, true: envelope.ErrNeedsSnapshot} {
		w, _, writer := open(t, replays)
		w.lost = []string{snapshot.Tables[0].Lineage()}
		s := stageSnapshot(t, writer)
		if err := drain(t, s); !errors.Is(err, want) {
			t.Errorf("replays=%t gives %v", replays, err)
		}
		s.Close()
	}
}

func TestADeletedStagingAreaIsALostLog(t *testing.T) {
	w, _, writer := open(t, false)
	s := stageSnapshot(t, writer)
	defer s.Close()
	must(t, s.CheckLog(t.Context()))
	must(t, os.RemoveAll(w.dir))
	if err := s.CheckLog(t.Context()); !errors.Is(err, sink.ErrLost) {
		t.Errorf("got %v", err)
	}
}
