package mirror

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// runEvents mark where each run starts to read, and where it ends.
var runEvents = []string{"snapshot", "stream", "close target", "drop target"}

// resultOf returns the result of a Run that has to have ended.
func resultOf(f *fixture, result <-chan error) error {
	f.Helper()
	if len(result) == 0 {
		f.Fatal("the process is still running")
	}
	return <-result
}

func TestAChangedDefinitionEndsOneRunAndStartsTheNext(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.mirror()
		f.start(m)
		f.wait()
		f.wantEvents(runEvents, "snapshot")

		_, err := m.Admin().Alter(f.Context(), Alteration{Set: properties.Set{"copy.rate": "500"}})
		f.must(err)
		f.wait()
		f.wantEvents(runEvents, "close target", "stream")
		f.wantState(metastore.Running, "1")
		if rate := f.lastOpen().CopyRate; rate != 500 {
			f.Errorf("the next run has the copy rate %d", rate)
		}
	})
}

func TestAResyncTakesOneNewSnapshot(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.mirror()
		f.start(m)
		f.locked(func() { f.head = 2 })
		_, err := m.Admin().Resync(f.Context(), nil)
		f.must(err)
		f.failNext("snapshot", errInterrupted)
		f.wait()
		f.wantEvents(runEvents, "snapshot", "close target", "snapshot", "snapshot")

		f.failNext("read", errInterrupted)
		f.wait()
		f.wantEvents(runEvents, "stream")
		if d, err := f.store.Definition(f.Context()); err != nil || d.SnapshotsCompleted != 1 {
			f.Errorf("the definition is %+v, %v", d, err)
		}
	})
}

func TestASuspendedMirrorReadsNothingUntilItIsResumed(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.mirror()
		f.start(m)
		_, err := m.Admin().Suspend(f.Context())
		f.must(err)
		f.wantEvents(runEvents, "snapshot", "close target")

		f.locked(func() { f.head = 2 })
		f.wait()
		f.wantState(metastore.Suspended, "1")
		if err := f.mirror(once).Run(f.Context()); err == nil || !strings.Contains(err.Error(), "is suspended") {
			f.Errorf("a run with --once gives %v", err)
		}

		_, err = m.Admin().Resume(f.Context())
		f.must(err)
		f.wait()
		f.wantEvents(runEvents, "stream")
		f.wantState(metastore.Running, "2")
	})
}

func TestDropEndsTheProcessBeforeItDropsTheTarget(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.mirror()
		result := f.start(m)
		_, err := m.Admin().Drop(f.Context(), false)
		f.must(err)
		f.must(resultOf(f, result))
		f.wantEvents(runEvents, "snapshot", "close target", "drop target")

		if err := f.mirror().Run(f.Context()); err == nil || !strings.Contains(err.Error(), "was dropped") {
			f.Errorf("a restart gives %v", err)
		}
		f.wantEvents(nil)
	})
}

func TestAPauseRequestHoldsTheMirrorAtItsPosition(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.start(f.mirror())
		lease, err := f.store.AcquireLease(f.Context())
		f.must(err)
		if _, err := f.store.AcquireLease(f.Context()); !errors.Is(err, metastore.ErrLeaseHeld) {
			f.Errorf("a second lease gives %v", err)
		}
		pause := func(request metastore.PauseRequest, position string) {
			f.must(lease.RequestPause(f.Context(), request))
			f.wait()
			if got := f.wantState(metastore.Held, position).Pause; got != request {
				f.Errorf("the process answers %v to %v", got, request)
			}
		}
		pause(metastore.PauseRequest{ID: "at once"}, "1")
		f.locked(func() { f.head = 9 })
		pause(metastore.PauseRequest{ID: "at 7", Before: 7}, "7")
		f.wantEvents([]string{"catch up"}, "catch up")

		lease.Release(f.Context())
		f.wait()
		f.wantState(metastore.Running, "9")
	})
}

func TestALostDefinitionIsRestoredFromTheTargetsBackup(t *testing.T) {
	withFixture(t, func(f *fixture) {
		excluded := []string{"public.users.ssn"}
		f.must(f.mirror(once, func(c *Config) { c.ExcludeColumns = excluded }).Run(f.Context()))
		f.must(os.RemoveAll(filepath.Join(f.dir, f.store.Dir)))

		f.must(f.mirror(once).Run(f.Context()))
		if got := f.lastOpen().ExcludeColumns; !slices.Equal(got, excluded) {
			f.Errorf("the source is told to exclude %q", got)
		}
		if d, err := f.store.Definition(f.Context()); err != nil || d.Settings["exclude.columns"] != excluded[0] {
			f.Errorf("the definition is %+v, %v", d, err)
		}
	})
}

func TestAMirrorWithoutASourceDoesNotRun(t *testing.T) {
	withFixture(t, func(f *fixture) {
		err := f.mirror(func(c *Config) { c.Source = "" }).Run(f.Context())
		if err == nil || !strings.Contains(err.Error(), "give --source") {
			f.Errorf("got %v", err)
		}
	})
}
