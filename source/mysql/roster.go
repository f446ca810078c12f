package mysql

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A quarantined table is tried again when it changes, at first at once,
// and then after pauses that double between these.
const firstRetryPause, longestRetryPause = 5 * time.Second, time.Hour

// restartPause follows a copy that DDL has spoilt.
const restartPause = time.Second

// roster is the tables that a mirror has, as of the stream's position.
type roster struct {
	*Source
	trackers map[ddl.Name]*tracker
	dropped  []*envelope.Table // since the last checkpoint
	// heirs has the trackers that a change of each table may cascade to. It is nil until it is needed.
	heirs map[ddl.Name][]*tracker
	// urgent is set when the next checkpoint should not wait.
	urgent bool
	// warned has the columns that the log has named as resembling an excluded one.
	warned map[string]bool
}

// newRoster leaves out a copy that was under way, since its snapshot is gone.
func newRoster(s *Source, entries []*envelope.Table) (*roster, error) {
	r := &roster{Source: s, trackers: map[ddl.Name]*tracker{}, warned: map[string]bool{}}
	for _, entry := range entries {
		if entry.Status == envelope.Incoming || entry.Status == envelope.Dropped {
			r.urgent = true
			continue
		}
		m, err := readMemo(entry)
		if err != nil {
			return nil, err
		}
		for _, c := range entry.Columns {
			m.LastID = max(m.LastID, c.ID)
		}
		m.Excluded = slices.DeleteFunc(m.Excluded, func(e exclusion) bool { return !s.stillExcludes(e) })
		for _, a := range m.Aliases {
			s.addAlias(a)
		}
		for _, renamed := range m.RenamedTables {
			s.addRenamedTable(renamed)
		}
		r.trackers[nameOf(entry)] = &tracker{source: s, shown: entry, memo: m, wanted: entry.Status != envelope.Following}
	}
	return r, nil
}

// inOrder returns the trackers by name.
func (r *roster) inOrder() []*tracker {
	return slices.SortedFunc(maps.Values(r.trackers), func(a, b *tracker) int { return a.name().Compare(b.name()) })
}

// entries returns the tables for a checkpoint.
func (r *roster) entries() []*envelope.Table {
	entries := r.dropped
	for _, t := range r.inOrder() {
		r.warnOfResembling(t)
		if !slices.Equal(t.memo.Aliases, r.aliases) || !slices.Equal(t.memo.RenamedTables, r.renamedTables) {
			t.revise(func(*envelope.Table) {})
		}
		entries = append(entries, t.shown)
		if t.incoming != nil {
			entries = append(entries, t.incoming)
		}
	}
	r.dropped, r.urgent = nil, false
	return entries
}

// keeps reports whether a table that has a tracker is still selected.
func (r *roster) keeps(t *tracker, name ddl.Name) bool {
	return r.selects(name) || (slices.Contains(r.cfg.Tables, t.memo.Listed) && !r.excludes(name))
}

// picks reports whether a table is one of the mirror's.
func (r *roster) picks(name ddl.Name) bool {
	t := r.trackers[name]
	return r.selects(name) || (t != nil && r.keeps(t, name))
}

// reconcile brings the roster in line with the Config, which may have changed.
func (r *roster) reconcile(ctx context.Context) {
	for _, t := range r.inOrder() {
		if !r.keeps(t, t.name()) {
			r.leave(ctx, t)
			continue
		}
		if listing := r.listing(t.name()); listing != "" {
			t.memo.Listed = listing
		}
		t.define(t.memo.Definition)
		if slices.Contains(r.cfg.Stale, t.shown.Lineage()) && t.taker() != nil {
			r.halt(ctx, t, "a new copy was asked for", 0)
		}
		r.reshape(ctx, t, t.memo.LastID)
	}
}

// reshape has a table that follows go on with its definition's columns, or else halts it.
func (r *roster) reshape(ctx context.Context, t *tracker, known int) {
	was := t.shown
	if t.shown.Status != envelope.Following {
		t.revise(func(*envelope.Table) {})
	} else if reason := t.reshape(known); reason != "" {
		r.halt(ctx, t, reason, 0)
	}
	r.urgent = r.urgent || t.shown != was
}

// welcome gives a selected table a tracker, if it has none.
func (r *roster) welcome(ctx context.Context, name ddl.Name, position string) *tracker {
	if r.trackers[name] != nil || !r.selects(name) {
		return r.trackers[name]
	}
	t := r.newTracker(name, position)
	t.memo.Later = true
	for _, other := range r.inOrder() {
		if t.memo.Listed != "" && other.memo.Listed == t.memo.Listed && !r.selects(other.name()) {
			r.leave(ctx, other)
		}
	}
	t.revise(func(*envelope.Table) {})
	r.trackers[name], r.urgent = t, true
	return t
}

func (r *roster) forget(t *tracker) {
	delete(r.trackers, t.name())
	t.incoming, r.heirs, r.urgent = nil, nil, true
}

func (r *roster) leave(ctx context.Context, t *tracker) {
	r.log.WarnContext(ctx, "the table is no longer selected, and its mirror is left as it is", "table", t.shown.String())
	r.forget(t)
}

// drop is for a table that a snapshot has found gone.
func (r *roster) drop(t *tracker) {
	r.forget(t)
	t.revise(func(e *envelope.Table) { e.Status, e.Reason = envelope.Dropped, "" })
	r.dropped = append(r.dropped, t.shown)
}

// halt stops following a table, and asks for a new copy. partial is the CommitLSN of a transaction that has been delivered in part, or 0.
func (r *roster) halt(ctx context.Context, t *tracker, reason string, partial uint64) {
	switch t.wanted = true; {
	case t.incoming != nil:
		r.log.InfoContext(ctx, "the copy under way has to start again", "table", t.shown.String(), "because", reason)
		t.incoming, t.wire, t.notBefore, r.urgent = nil, nil, time.Now().Add(restartPause), true
	case t.shown.Status == envelope.Following:
		r.log.InfoContext(ctx, "the table keeps its rows until it has been copied again", "table", t.shown.String(), "because", reason)
		r.setStatus(t, envelope.Copying, reason, partial)
	}
}

// quarantine sets a table aside for a cause that a copy would run into as well.
func (r *roster) quarantine(ctx context.Context, t *tracker, cause error, partial uint64) {
	t.incoming = nil
	if t.failures > 0 {
		t.notBefore = time.Now().Add(min(firstRetryPause<<min(t.failures-1, 20), longestRetryPause))
	}
	t.failures++
	r.log.ErrorContext(ctx, "the table is quarantined, and keeps its last rows until the cause is gone", "table", t.shown.String(), "cause", cause)
	r.setStatus(t, envelope.Quarantined, cause.Error(), partial)
}

func (r *roster) setStatus(t *tracker, status envelope.Status, reason string, partial uint64) {
	r.urgent = true
	t.revise(func(e *envelope.Table) {
		if e.Status == envelope.Following {
			e.StoppedIn = partial
		}
		e.Status, e.Reason = status, reason
	})
}
