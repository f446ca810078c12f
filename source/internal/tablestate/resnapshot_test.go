package tablestate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// beginAll returns a Set of the tables a, b and so on, and a Task for each.
func beginAll(t *testing.T, reads ...ReadFunc) (f *fixture, tasks []*Task[*table]) {
	t.Helper()
	f = restore(t)
	for i, read := range reads {
		name := string(rune('a' + i))
		added, _ := load(entry(name, envelope.Copying))
		f.Add(added)
		tasks = append(tasks, f.begin(added, name, read))
	}
	return f, tasks
}

// oneRow returns a ReadFunc that delivers a row, and then returns two errors.
func oneRow(tableErr, err error) ReadFunc {
	return func(_ context.Context, deliver func(*envelope.Change) error) (error, error) {
		if failure := deliver(new(envelope.Change)); failure != nil {
			return nil, failure
		}
		return tableErr, err
	}
}

func results(r *Resnapshot[*table]) map[string]error {
	byKey := map[string]error{}
	for _, task := range r.Results() {
		byKey[task.Table.Key()] = task.Err
	}
	return byKey
}

func TestResnapshotResults(t *testing.T) {
	badValue, lost := errors.New("bad value"), errors.New("connection lost")
	for name, c := range map[string]struct {
		second ReadFunc
		rows   int
		want   map[string]error
		err    error
	}{
		"every table is read":     {oneRow(nil, nil), 3, map[string]error{"a": nil, "b": nil, "c": nil}, nil},
		"one table fails":         {oneRow(badValue, nil), 3, map[string]error{"a": nil, "b": badValue, "c": nil}, nil},
		"the whole reading fails": {oneRow(nil, lost), 2, map[string]error{"a": nil, "b": lost, "c": ErrNotRead}, lost},
	} {
		_, tasks := beginAll(t, oneRow(nil, nil), c.second, oneRow(nil, nil))
		to := new(recorder)
		var rowsSeen []int // by setUp and by tearDown
		note := func() { rowsSeen = append(rowsSeen, len(to.changes)) }
		r := StartResnapshot(t.Context(), NewSequencedReceiver(to), tasks, func(context.Context) func() {
			note()
			return note
		})
		r.Wait()
		if !r.IsOver() || !r.IsNeeded() || !slices.Equal(rowsSeen, []int{0, c.rows}) {
			t.Errorf("%s: over %t, needed %t, rows before and after %v", name, r.IsOver(), r.IsNeeded(), rowsSeen)
		}
		r.Stop()
		if got := results(r); !maps.EqualFunc(got, c.want, errors.Is) || !errors.Is(r.Err(), c.err) {
			t.Errorf("%s: got %v, and %v", name, got, r.Err())
		}
	}
	if !errors.Is(ErrNotRead, source.ErrInterrupted) {
		t.Error("a table that was not read would be quarantined")
	}
}

func TestAbandonedTablesDeliverNoMoreRows(t *testing.T) {
	for _, step := range []string{"request", "quarantine", "drop", "deselect", "request begin"} {
		synctest.Test(t, func(t *testing.T) {
			proceed := make(chan struct{})
			paused := func(ctx context.Context, deliver func(*envelope.Change) error) (error, error) {
				<-proceed
				return oneRow(nil, nil)(ctx, deliver)
			}
			f, tasks := beginAll(t, paused, oneRow(nil, errors.New("an abandoned table was read")), oneRow(nil, nil))
			to := new(recorder)
			r := StartResnapshot(t.Context(), NewSequencedReceiver(to), tasks, nil)
			synctest.Wait()
			f.run(f.ByKey["a"], step)
			f.run(f.ByKey["b"], step)
			if r.IsOver() {
				t.Errorf("%s: the re-snapshot is over, although c needs it", step)
			}
			close(proceed)
			r.Wait()
			r.Stop()
			if got := results(r); len(to.changes) != 1 || !maps.EqualFunc(got, map[string]error{"c": nil}, errors.Is) {
				t.Errorf("%s: %d rows arrived, with the results %v", step, len(to.changes), got)
			}
		})
	}
}

func TestStopInterruptsTheReadingButNotTheReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, tasks := beginAll(t, func(ctx context.Context, deliver func(*envelope.Change) error) (error, error) {
			<-ctx.Done()
			return oneRow(nil, ctx.Err())(ctx, deliver)
		})
		to := new(recorder)
		out := NewSequencedReceiver(to)
		r := StartResnapshot(t.Context(), out, tasks, nil)
		r.Stop()
		r.Stop()
		if !errors.Is(r.Err(), context.Canceled) || len(to.changes) != 1 || out.Err() != nil {
			t.Errorf("the reading ended with %v, and the receiver has %d rows and the error %v", r.Err(), len(to.changes), out.Err())
		}
	})
}

func TestAResnapshotThatNoTableNeedsIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, tasks := beginAll(t, func(ctx context.Context, _ func(*envelope.Change) error) (error, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
		r := StartResnapshot(t.Context(), NewSequencedReceiver(new(recorder)), tasks, nil)
		synctest.Wait()
		before := r.IsOver()
		f.run(f.ByKey["a"], "request")
		after := r.IsOver()
		r.Stop()
		if before || !after || r.IsNeeded() || len(r.Results()) > 0 {
			t.Errorf("over before %t and after %t, needed %t, results %v", before, after, r.IsNeeded(), results(r))
		}
	})
}
