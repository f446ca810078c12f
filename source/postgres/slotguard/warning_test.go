package slotguard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
)

func TestWarnings(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		usage   metrics.SlotUsage
		ceiling uint64
		rate    float64
		want    string
	}{
		{metrics.SlotUsage{Retained: 900 * mib}, 0, mib, ""},
		{metrics.SlotUsage{Retained: 2048 * mib}, 0, mib, "retains much WAL"},
		{metrics.SlotUsage{Retained: 200 * mib, Room: new(uint64(600 * mib))}, 0, 0, ""},
		{metrics.SlotUsage{Retained: 20 * mib, Room: new(uint64(600 * mib))}, 0, mib, ""},
		{metrics.SlotUsage{Retained: 200 * mib, Room: new(uint64(600 * mib))}, 0, mib, "[limit max_slot_wal_keep_size room 600 MiB time_left 10m0s]"},
		{metrics.SlotUsage{Retained: 200 * mib, Room: new(uint64(600 * mib))}, 260 * mib, mib, "[limit its ceiling room 60 MiB time_left 1m0s]"},
		{metrics.SlotUsage{Retained: 200 * mib, Room: new(uint64(0))}, 0, 0, "[limit max_slot_wal_keep_size room 0 B]"},
	} {
		warning, fix, details := assess(c.usage, c.ceiling, c.rate)
		if got := fmt.Sprint(warning, details); (warning == "") != (c.want == "") || (fix == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestTrendStartsAgainWhenTheSlotMovesOn(t *testing.T) {
	var seen trend
	for i, c := range []struct {
		retained uint64
		rate     float64
	}{{100, 0}, {200, 10}, {500, 20}, {50, 0}, {60, 1}} {
		if seen = seen.add(time.Unix(int64(10*i), 0), c.retained); seen.rate() != c.rate {
			t.Errorf("at %d: %v", c.retained, seen.rate())
		}
	}
}
