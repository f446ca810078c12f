package mirror

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/sink"
	"github.com/tailrace-cdc/tailrace/source"
)

var (
	errInterrupted = source.Interrupted(errors.New("connection reset"))
	errPermanent   = errors.New("permission denied")
)

func recopyOnGap(c *Config) { c.RecopyOnGap = true }

func TestOnceClaimsTheSourceFirstCatchesUpAndEnds(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.must(f.mirror(once).Run(f.Context()))
		f.wantEvents(nil, "open source", "check server", "find log", "claim source", "resume target", "prepare target",
			"snapshot", "catch up", "close session", "close source", "close target")
		f.wantState(metastore.Stopped, "1")

		f.head = 2
		f.must(f.mirror(once).Run(f.Context()))
		f.wantEvents(runEvents, "stream", "close target")
		f.wantState(metastore.Stopped, "2")
	})
}

func TestAProcessThatCannotClaimTheSourceFencesOffNoOther(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.failNext("claim source", errPermanent)
		if err := f.mirror().Run(f.Context()); !errors.Is(err, errPermanent) {
			f.Errorf("got %v", err)
		}
		f.wantEvents([]string{"claim source", "resume target"}, "claim source")
		f.wantState("", "")
	})
}

func TestATransientFailureBeforeTheStartIsFinal(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.failNext("open source", errInterrupted)
		if err := resultOf(f, f.start(f.mirror())); !errors.Is(err, source.ErrInterrupted) {
			f.Errorf("got %v", err)
		}
		if d, err := f.store.Definition(f.Context()); err != nil || d.Revision != 0 {
			f.Errorf("settings that never worked are stored: %+v, %v", d, err)
		}
	})
}

func TestATransientFailureAfterTheStartIsRetriedWithBackoff(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.start(f.mirror())
		f.failNext("open source", slices.Repeat([]error{errInterrupted}, 7)...)
		f.failNext("read", errInterrupted)
		f.wait()
		if got := f.wantState(metastore.Interrupted, "1").Error; got != "connection reset" {
			f.Errorf("the status has the error %q", got)
		}
		time.Sleep(2 * time.Minute)
		f.wantState(metastore.Running, "1")

		var pauses []float64
		f.locked(func() {
			for i := 2; i < len(f.opens); i++ {
				pauses = append(pauses, f.opens[i].at.Sub(f.opens[i-1].at).Seconds())
			}
		})
		if want := []float64{1, 2, 4, 8, 16, 30, 30}; !slices.Equal(pauses, want) {
			f.Errorf("the pauses after each failed connection are %v seconds, want %v", pauses, want)
		}
		f.wantEvents(runEvents, "snapshot", "stream") // The target has stayed open.
	})
}

func TestOnceGivesUpAfterSomeTransientFailures(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.failNext("read", slices.Repeat([]error{errInterrupted}, 2*onceAttempts)...)
		if err := f.mirror(once).Run(f.Context()); !errors.Is(err, source.ErrInterrupted) || len(f.opens) != onceAttempts {
			f.Errorf("got %v after %d attempts", err, len(f.opens))
		}
	})
}

func TestOnlyAFailureToOpenTheWarehouseBecomesTransientAfterTheStart(t *testing.T) {
	withFixture(t, func(f *fixture) {
		result := f.start(f.mirror())
		f.failNext("open warehouse", errPermanent)
		f.failNext("read", errInterrupted)
		f.wait()
		f.wantState(metastore.Running, "1")

		f.failNext("prepare target", errPermanent)
		f.failNext("read", errInterrupted)
		f.wait()
		if err := resultOf(f, result); !errors.Is(err, errPermanent) || f.wantState(metastore.Stopped, "1").Error != err.Error() {
			f.Errorf("got %v", err)
		}
	})
}

func TestAGapStopsTheMirrorUnlessItMayTakeANewSnapshot(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.must(f.mirror(once).Run(f.Context()))
		f.head, f.oldest = 5, 5

		err := resultOf(f, f.start(f.mirror()))
		if !errors.Is(err, envelope.ErrNeedsSnapshot) || !strings.Contains(check.Split(err).Fix, "--recopy") {
			f.Errorf("got %v", err)
		}
		f.wantState(metastore.Stopped, "1")
		f.wantEvents([]string{"snapshot"}, "snapshot")

		f.start(f.mirror(recopyOnGap))
		f.wantState(metastore.Running, "5")
		f.wantEvents([]string{"snapshot"}, "snapshot")
	})
}

func TestALogThatIsDeletedUnderTheProcessStopsItEvenWithRecopyOnGap(t *testing.T) {
	withFixture(t, func(f *fixture) {
		result := f.start(f.mirror(recopyOnGap))
		f.locked(func() { f.logLost = true })
		f.wait()
		if err := resultOf(f, result); !errors.Is(err, sink.ErrLost) {
			f.Errorf("got %v", err)
		}
	})
}

func TestALostLogEndsTheCatchUp(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.stuck = true
		result := f.start(f.mirror(once))
		f.locked(func() { f.logLost = true })
		f.wait()
		if err := resultOf(f, result); !errors.Is(err, sink.ErrLost) {
			f.Errorf("got %v", err)
		}
	})
}

func TestOnceCatchesUpWithWhatCameBeforeTheSourceStopped(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.failNext("read", source.ErrStopped)
		if err := f.mirror(once).Run(f.Context()); !errors.Is(err, source.ErrStopped) {
			f.Errorf("got %v", err)
		}
		f.wantEvents([]string{"catch up"}, "catch up")
	})
}
