package plugin

import (
	"context"
	"time"
)

// The longest that an offset waits to be stored: if consumers wait for it, if
// records came before it, and if none did.
const (
	heldInterval = 100 * time.Millisecond
	busyInterval = time.Second
	idleInterval = 5 * time.Second
)

// StoreIsDue takes when the last offset was stored, and whether records have been sent since.
func (t *Task) StoreIsDue(storedAt time.Time, busy bool) bool {
	interval := idleInterval
	if t.Output.Holding() {
		interval = heldInterval
	} else if busy {
		interval = busyInterval
	}
	return time.Since(storedAt) >= min(interval, t.StoreInterval)
}

// Idle idles on purpose. It reports false if a context has ended meanwhile.
func (t *Task) Idle(stop context.Context, delay time.Duration) bool {
	const beat = 250 * time.Millisecond
	for ; delay > 0; delay -= beat {
		t.Alive()
		select {
		case <-stop.Done():
			return false
		case <-time.After(min(delay, beat)):
		}
	}
	return true
}
