package slotguard

import (
	"time"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
)

const (
	// warnBytes are worth a warning even where there is no limit.
	warnBytes = 1 << 30
	// warnTimeLeft until a limit is worth one, however little is retained.
	warnTimeLeft = time.Hour
	// A trend looks back this far, and needs at least shortestTrend.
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

// assess returns a warning and its attributes, or "".
func assess(u metrics.SlotUsage, ceiling uint64, rate float64) (warning string, details []any) {
	room, limit := u.Room, "max_slot_wal_keep_size"
	if ceiling > 0 && (room == nil || ceiling-u.Retained < *room) {
		room, limit = new(ceiling-u.Retained), "its ceiling"
	}
	if room != nil {
		details = []any{"limit", limit, "room", humanize.Bytes(*room)}
		left := float64(*room) / rate // infinite if it does not grow
		if left < (30 * 24 * time.Hour).Seconds() {
			details = append(details, "time_left", time.Duration(left)*time.Second)
		}
		// A slot that keeps up moves on only every 15 seconds or so, and a burst in between says little.
		if u.Retained > *room || (left < warnTimeLeft.Seconds() && u.Retained > *room/10) {
			return "the slot is nearing its limit, past which every table has to be copied again; find what holds it up, or raise the limit", details
		}
	}
	if u.Retained > warnBytes {
		return "the slot retains much WAL; find what holds it up, and watch the source's disk", details
	}
	return "", nil
}
