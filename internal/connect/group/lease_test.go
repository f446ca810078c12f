package group

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestLeaseEndsBeforeTheSessionAndForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const session = 10 * time.Second
		lease := NewLease()
		for range 3 {
			lease.renew(time.Now(), session)
			time.Sleep(session / 2)
			if lease.Check() != nil {
				t.Fatal("it is lost in spite of heartbeats")
			}
		}
		time.Sleep(session/2 - time.Millisecond)
		lease.renew(time.Now(), session) // A process that has just been resumed does this.
		if lease.Check() == nil || lease.Context().Err() == nil {
			t.Error("it has outlasted its time")
		}
	})
}
