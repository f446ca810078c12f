package retry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestATransientErrorKeepsItsMessageAndItsCause(t *testing.T) {
	err := fmt.Errorf("read: %w", Transient(io.EOF))
	if !IsTransient(err) || !errors.Is(err, io.EOF) || err.Error() != "read: EOF" {
		t.Errorf("got %q, transient: %v", err, IsTransient(err))
	}
	if IsTransient(io.EOF) || IsTransient(nil) {
		t.Error("an unmarked error is transient")
	}
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	backoff := Backoff{First: time.Second, Longest: 5 * time.Second}
	for failures, seconds := range map[int]time.Duration{1: 1, 2: 2, 3: 4, 4: 5, 1000: 5} {
		if got := backoff.After(failures); got != seconds*time.Second {
			t.Errorf("after %d failures: %v, want %ds", failures, got, seconds)
		}
	}
}

func TestPollEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		var tries int
		err := Poll(ctx, time.Second, func() (bool, error) {
			tries++
			return false, nil
		})
		if tries != 3 || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%d tries, then %v", tries, err)
		}
	})
}

func TestWorkOutlastsItsContextByTheGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		work, abandon := WithGrace(ctx)
		defer abandon()
		stop()
		stopped := time.Now()
		<-work.Done()
		if waited := time.Since(stopped); waited != grace {
			t.Errorf("the work ended after %v", waited)
		}
	})
}
