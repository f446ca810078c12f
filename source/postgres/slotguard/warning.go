package slotguard

import (
	"time"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

const (
	// warnBytes is the retained WAL that is worth a warning even where there is no limit.
	warnBytes = 1 << 30
	// warnTimeLeft is the time until a limit that is worth a warning, once the retained WAL is over a tenth of the room
	// left.
	warnTimeLeft = time.Hour
	// A trend looks back for longestTrend, and needs measurements that span at least shortestTrend.
	longestTrend, shortestTrend = 5 * time.Minute, 2 * interval
)

// A trend is the latest measurements since the slot last moved on.
type trend []measurement

type measurement struct {
	at       time.Time
	retained uint64
}

func (t trend) add(at time.Time, retained uint64) trend {
	if len(t) > 0 && retained < t[len(t)-1].retained {
		t = nil
	}
	for len(t) > 0 && at.Sub(t[0].at) > longestTrend {
		t = t[1:]
	}
	return append(t, measurement{at, retained})
}

// rate returns the growth in bytes a second, or 0 if it is too early to tell.
func (t trend) rate() float64 {
	first, last := t[0], t[len(t)-1]
	if last.at.Sub(first.at) < shortestTrend {
		return 0
	}
	return float64(last.retained-first.retained) / last.at.Sub(first.at).Seconds()
}

// assess returns a warning, its fix and its log attributes. The warning is empty if all is well. rate is in bytes a
// second.
func assess(u metrics.SlotUsage, ceiling uint64, rate float64) (warning, fix string, details []any) {
	room, limit := u.Room, "max_slot_wal_keep_size"
	if ceiling > 0 && (room == nil || ceiling-u.Retained < *room) {
		room, limit = new(ceiling-u.Retained), "its ceiling"
	}
	if room != nil {
		details = []any{"limit", limit, "room", humanize.Bytes(*room)}
		left := float64(*room) / rate // This is infinite if the slot does not grow.
		if left < (30 * 24 * time.Hour).Seconds() {
			details = append(details, "time_left", time.Duration(left)*time.Second)
		}
		// A slot that keeps up moves on only every 15 seconds or so, and a burst in between says little.
		if u.Retained > *room || (left < warnTimeLeft.Seconds() && u.Retained > *room/10) {
			return "the slot is nearing its limit, past which every table needs a new snapshot",
				"find what holds the slot back, or raise the limit", details
		}
	}
	if u.Retained > warnBytes {
		return "the slot retains much WAL", "find what holds the slot back, and monitor the source's disk", details
	}
	return "", "", nil
}
