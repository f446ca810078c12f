package logclock

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockFollowsTheReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock Clock
		var failure error
		written, read, start := 10, 0, time.Now()
		mustShow := func(when string, want time.Time) {
			t.Helper()
			got := clock.CompleteUntil(func() (func() bool, error) {
				end := written
				return func() bool { return read >= end }, failure
			})
			if !got.Equal(want) {
				t.Errorf("%s, the clock shows %v, want %v", when, got, want)
			}
			time.Sleep(time.Minute)
		}
		mustShow("before the reader has started", time.Time{})
		written, read = 20, 15
		mustShow("while the reader is behind", start)
		read = 20
		mustShow("once it has caught up", start.Add(2*time.Minute))
		mustShow("while the log is idle", start.Add(3*time.Minute))
		failure = errors.New("the server is gone")
		mustShow("while the log cannot be asked", start.Add(3*time.Minute))
	})
}
