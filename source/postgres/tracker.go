package postgres

import (
	"context"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A quarantined table is tried again when its rows change, at first at once,
// and then after pauses that double between these.
const firstRetryPause, longestRetryPause = 5 * time.Second, time.Hour

// restartPause follows a copy that DDL has spoilt.
const restartPause = time.Second

// A tracker follows one table.
type tracker struct {
	oid      uint32
	shown    *lineage // what the mirror has
	incoming *lineage // what a copy under way will replace it with, if any

	shape      *shape // the log's; nil until a change needs it
	unmirrored *wire

	// wanted asks for a copy, no sooner than notBefore.
	wanted    bool
	notBefore time.Time
	failures  int
	// yields counts the copies in a row that have given up their snapshot.
	yields int
	// tried is the snapshot of the last attempt, if there has been one.
	tried *pg.Visibility
	// writers may have written to the table before it was published as it is.
	writers       pg.Unseen
	writersListed string
}

func (t *tracker) lineages() []*lineage {
	if t.incoming != nil {
		return []*lineage{t.shown, t.incoming}
	}
	return []*lineage{t.shown}
}

// halt stops following a lineage, and asks for a new copy.
func (r *roster) halt(ctx context.Context, t *tracker, l *lineage, reason string, partial uint64) {
	t.wanted = true
	if l == t.incoming {
		r.source.log.InfoContext(ctx, "the copy under way has to start again", "table", l.entry.String(), "because", reason)
		t.incoming, t.notBefore = nil, time.Now().Add(restartPause)
		return
	}
	r.source.log.InfoContext(ctx, "the table keeps its rows until it has been copied again", "table", l.entry.String(), "because", reason)
	r.setStatus(l, envelope.Copying, reason, partial)
}

// quarantine sets a table aside for a cause that a copy would run into as well.
func (r *roster) quarantine(ctx context.Context, t *tracker, cause error, partial uint64) {
	t.incoming = nil
	if t.failures > 0 {
		t.notBefore = time.Now().Add(min(firstRetryPause<<min(t.failures-1, 20), longestRetryPause))
	}
	t.failures++
	r.source.log.ErrorContext(ctx, "the table is quarantined, and keeps its last rows until the cause is gone", "table", t.shown.entry.String(), "cause", cause)
	r.setStatus(t.shown, envelope.Quarantined, cause.Error(), partial)
}

func (r *roster) setStatus(l *lineage, status envelope.Status, reason string, partial uint64) {
	r.urgent = true
	l.revise(func(e *envelope.Table) {
		if e.Status == envelope.Following {
			e.StoppedIn = partial
		}
		e.Status, e.Reason = status, reason
	})
}

// refuse deals with a table that a snapshot could not read.
func (r *roster) refuse(ctx context.Context, t *tracker, refusal error) {
	switch {
	case !mayPass(refusal):
		r.quarantine(ctx, t, refusal, 0)
	case t.incoming != nil:
		r.halt(ctx, t, t.incoming, refusal.Error(), 0)
	case t.shown.live():
		r.halt(ctx, t, t.shown, refusal.Error(), 0)
	}
}
