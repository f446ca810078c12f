package pg

import (
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/source"
)

func TestStandbysSnapshotIsJudgedByWhatItHadReplayed(t *testing.T) {
	settled, moving := replayWindow{from: 8192, to: 8192, settled: true}, replayWindow{from: 8000, to: 8192}
	for name, c := range map[string]struct {
		replay       replayWindow
		tx           Transaction
		sees, misses bool
	}{
		"replayed":                  {settled, Transaction{15, 8100}, true, false},
		"running, and not listed":   {settled, Transaction{15, 8192}, false, true},
		"replayed before":           {moving, Transaction{15, 7992}, true, false},
		"replayed meanwhile":        {moving, Transaction{15, 8000}, false, false},
		"meanwhile, before xmin":    {moving, Transaction{9, 8000}, true, false},
		"meanwhile, from xmax on":   {moving, Transaction{20, 8000}, false, true},
		"being replayed":            {moving, Transaction{15, 8192}, false, false},
		"the same, on the new page": {moving, Transaction{15, 8192 + 24}, false, false},
		"later":                     {moving, Transaction{15, 8300}, false, true},
	} {
		v := Visibility{replay: c.replay}
		if err := v.Scan("10:20:"); err != nil {
			t.Fatal(err)
		}
		if v.Sees(c.tx) != c.sees || v.Misses(c.tx) != c.misses {
			t.Errorf("%s: sees %t, misses %t", name, v.Sees(c.tx), v.Misses(c.tx))
		}
		later := v
		if _, known := v.Position(); known != c.replay.settled || later.Equal(v) != known || (v.Watermark() > 8192) == known {
			t.Errorf("%s: the position is known: %t, and the watermark is %s", name, known, v.Watermark())
		}
	}
}

func TestEachFormOfARecoveryConflictIsAnInterruption(t *testing.T) {
	for _, c := range []struct {
		code, routine string
		conflict      bool
	}{
		{"40001", "ProcessInterrupts", true},
		{"40P01", "CheckRecoveryConflictDeadlock", true},
		{"57P04", "ProcessInterrupts", true},
		{"40P01", "DeadLockReport", false},
		{"25006", "PreventCommandIfReadOnly", false},
	} {
		err := fmt.Errorf("read: %w", &pgconn.PgError{Code: c.code, Routine: c.routine})
		if errors.Is(Classify(err), source.ErrInterrupted) != c.conflict || errors.Is(MarkConflict(err), source.ErrInterrupted) != c.conflict {
			t.Errorf("%+v is misjudged", c)
		}
	}
}
