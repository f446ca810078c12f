package pg

import (
	"time"

	"github.com/jackc/pglogrepl"
)

const (
	// reconnectRatio is the time that the stream runs before the next reconnect, as a multiple of the last one's cost.
	reconnectRatio                                = 10
	shortestReconnectPause, longestReconnectPause = 5 * time.Second, 5 * time.Minute
	// describeCost is an estimate of the server's time to describe one table.
	describeCost = time.Millisecond
)

// A reconnectPacer measures what it cost to start a sender, and says when the Stream can afford the next.
//
// A new sender decodes the log again from the slot's restart_lsn, and describes each table again. Most of that
// log was usually streamed since the last reconnect, so a longer pause makes the next reconnect dearer too.
// longestReconnectPause keeps that from holding the slot back for ever longer.
//
// Older log is there because a long transaction holds restart_lsn back, and is decoded again at every reconnect.
// The pause for that part has no limit, since the slot can free no WAL until the transaction ends.
type reconnectPacer struct {
	// The current sender skips the transactions before from, and the previous one skipped those before earlierFrom.
	earlierFrom, from pglogrepl.LSN
	// caughtUpAt is zero until the server has decoded up to from.
	startedAt, caughtUpAt time.Time
	// onOlderLog is the time spent on the log before earlierFrom, and describing is the time spent on Relation
	// messages.
	onOlderLog, describing time.Duration
}

// decodedTo records how far the server says that it has decoded. The server reports once in each feedbackInterval, so
// counting its reports gives its own time, however late they are read. Its first report may have the slot's confirmed
// position instead.
func (p *reconnectPacer) decodedTo(lsn pglogrepl.LSN, now time.Time) {
	if lsn < p.earlierFrom {
		p.onOlderLog += feedbackInterval
	}
	if lsn < p.from {
		p.caughtUpAt = time.Time{}
	} else if p.caughtUpAt.IsZero() {
		p.caughtUpAt = now
	}
}

// described records how long the Stream's caller took to handle a Relation message.
func (p *reconnectPacer) described(took time.Duration) { p.describing += describeCost + took }

func (p *reconnectPacer) isDue(now time.Time) bool {
	if p.caughtUpAt.IsZero() {
		return false
	}
	cost := p.caughtUpAt.Sub(p.startedAt) + p.describing
	pause := max(shortestReconnectPause, min(reconnectRatio*cost, longestReconnectPause), reconnectRatio*p.onOlderLog)
	return now.Sub(p.caughtUpAt) >= pause
}
