package pg

import (
	"testing"
	"time"

	"github.com/jackc/pglogrepl"
)

func TestThePauseGrowsWithTheCostOfAReconnect(t *testing.T) {
	const older, earlierFrom, recent, from = 10, 20, 30, 40
	for name, c := range map[string]struct {
		firstReport       pglogrepl.LSN
		onOlder, onRecent time.Duration
		tables            int
		want              time.Duration
	}{
		"a cheap reconnect":                  {want: 5 * time.Second},
		"a backlog":                          {onRecent: 3 * time.Second, want: 30 * time.Second},
		"a backlog that would feed itself":   {onRecent: time.Hour, want: 5 * time.Minute},
		"a long transaction":                 {onOlder: 10 * time.Minute, onRecent: time.Second, want: 100 * time.Minute},
		"a report of the confirmed position": {firstReport: from, onOlder: 3 * time.Second, want: 30 * time.Second},
		"many tables":                        {tables: 2000, want: 100 * time.Second},
	} {
		now := time.Unix(1, 0)
		p := reconnectPacer{earlierFrom: earlierFrom, from: from, startedAt: now}
		decode := func(at pglogrepl.LSN, lasting time.Duration) {
			for range lasting / feedbackInterval {
				now = now.Add(feedbackInterval)
				p.decodedTo(at, now)
				if p.isDue(now.Add(24 * time.Hour)) {
					t.Fatalf("%s: a reconnect is due before the server has caught up", name)
				}
			}
		}
		if c.firstReport != 0 {
			p.decodedTo(c.firstReport, now)
		}
		decode(older, c.onOlder)
		decode(recent, c.onRecent)
		p.decodedTo(from, now)
		for range c.tables {
			p.described(4 * time.Millisecond)
		}
		p.decodedTo(from+1, now.Add(time.Second))
		if due := now.Add(c.want); p.isDue(due.Add(-time.Millisecond)) || !p.isDue(due) {
			t.Errorf("%s: the pause is not %v", name, c.want)
		}
	}
}
