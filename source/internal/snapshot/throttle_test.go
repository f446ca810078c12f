package snapshot

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// timeRows returns how long some rows take to pass a Throttle.
func timeRows(t *testing.T, throttle *Throttle, rows int) time.Duration {
	start := time.Now()
	for range rows {
		if err := throttle.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return time.Since(start)
}

func TestThrottleKeepsToItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, rate := range []int{1, 7, 100, 2500, 300_000} {
			if took := timeRows(t, NewThrottle(rate), 3*rate); took > 3*time.Second || took < 2980*time.Millisecond {
				t.Errorf("%d rows at %d a second took %v", 3*rate, rate, took)
			}
		}
		if took := timeRows(t, NewThrottle(0), 100_000); took != 0 {
			t.Errorf("rows without a limit took %v", took)
		}
	})
}

func TestThrottleAllowsOnlyAShortBurstAfterAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := NewThrottle(50)
		time.Sleep(time.Hour)
		if took := timeRows(t, throttle, 100); took != 2*time.Second-maxBurst {
			t.Errorf("two seconds' rows took %v", took)
		}
	})
}

func TestThrottleStopsWaitingWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if err := NewThrottle(1).Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
