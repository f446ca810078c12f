package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// roster is the tables that a mirror has, as of the stream's position.
type roster struct {
	source   *Source
	trackers map[uint32]*tracker
	dropped  []*envelope.Table // since the last checkpoint
	// urgent is set when the next checkpoint should not wait.
	urgent bool

	latest  *look
	ahead   []*look // those that differ from the one before, until the stream reaches their marks
	settled *look   // the last that it has reached, if any
}

// newRoster leaves out a copy that was under way, since its snapshot is gone.
func newRoster(s *Source, entries []*envelope.Table) (*roster, error) {
	r := &roster{source: s, trackers: map[uint32]*tracker{}}
	for _, entry := range entries {
		if entry.Status == envelope.Incoming || entry.Status == envelope.Dropped {
			r.urgent = true
			continue
		}
		l, err := resumeLineage(entry)
		if err != nil {
			return nil, err
		}
		oid := l.oid()
		r.trackers[oid] = &tracker{oid: oid, shown: l, wanted: !l.live()}
	}
	return r, nil
}

// entries returns the tables for a checkpoint.
func (r *roster) entries() []*envelope.Table {
	entries, oids := r.dropped, slices.Sorted(maps.Keys(r.trackers))
	r.storeExclusions(oids)
	for _, oid := range oids {
		for _, l := range r.trackers[oid].lineages() {
			entries = append(entries, l.entry)
		}
	}
	r.dropped, r.urgent = nil, false
	return entries
}

// review takes in a look that is later than all before it. partial is the
// commit LSN of a transaction that has been delivered in part, or 0.
func (r *roster) review(ctx context.Context, l *look, partial uint64) (err error) {
	if err := r.source.unpublishStrays(ctx, l); err != nil {
		return err
	}
	last := r.latest
	r.latest = l
	if last != nil && maps.Equal(last.tables, l.tables) {
		return nil
	}
	if l.mark, err = r.source.markNow(ctx); err != nil {
		return err
	}
	r.ahead = append(r.ahead, l)
	var before map[uint32]*table
	if last != nil {
		before = last.tables
	} else {
		r.release(ctx, l)
	}
	for _, now := range l.order {
		if before[now.OID] != now {
			r.source.noteUnsent(ctx, before[now.OID], now)
			r.source.noteResembling(ctx, before[now.OID], now)
		}
	}
	for oid, t := range r.trackers {
		if now := l.tables[oid]; last == nil || before[oid] != now {
			r.reviewTable(ctx, t, now, partial)
		}
	}
	return nil
}

// release leaves the tables that the Config has let go of since the last run.
// They do not wait for the look to settle, since nothing in the backlog may touch them.
func (r *roster) release(ctx context.Context, first *look) {
	for oid, t := range r.trackers {
		hasItsName := func(now *table) bool { return now.Schema == t.shown.entry.Schema && now.Name == t.shown.entry.Name }
		if first.tables[oid] == nil && r.source.disowns(t.shown) && !slices.ContainsFunc(first.order, hasItsName) {
			r.leave(ctx, t)
		}
	}
}

func (r *roster) reviewTable(ctx context.Context, t *tracker, now *table, partial uint64) {
	t.unmirrored = nil
	if !t.shown.live() && t.incoming == nil {
		t.wanted, t.notBefore = true, time.Time{}
	}
	if now != nil && !slices.Equal(t.shown.entry.Excluded, now.Excluded) {
		r.urgent = true // so that sinks erase a column before any of the backlog
	}
	for _, l := range t.lineages() {
		l.review(now)
		if l.live() && l.doubt.reason != "" && !l.doubt.shows {
			r.halt(ctx, t, l, l.doubt.reason, partial)
		} else if r.source.cfg.WholeRows && l.live() && now != nil && (now.Schema != l.entry.Schema || now.Name != l.entry.Name) {
			r.halt(ctx, t, l, "it has another name", partial)
		}
	}
}

// settle adopts the looks whose marks the stream has reached.
func (r *roster) settle(ctx context.Context, reached uint64) {
	for len(r.ahead) > 0 && uint64(r.ahead[0].mark) <= reached {
		r.settled, r.ahead = r.ahead[0], r.ahead[1:]
		for oid, t := range r.trackers {
			now := r.settled.tables[oid]
			for _, l := range t.lineages() {
				switch {
				case now == nil || now != r.latest.tables[oid] || !l.live(): // a later look will tell
				case l.doubt.reason != "":
					r.halt(ctx, t, l, l.doubt.reason, 0)
				default:
					l.settle(now)
				}
			}
		}
		r.arrange(ctx)
		r.urgent = true
	}
}

// arrange gives the roster the settled look's tables, under their names. A
// table whose name passes to one that has yet to be copied keeps it until then,
// so that readers of that name always find rows.
func (r *roster) arrange(ctx context.Context) {
	if r.settled == nil {
		return
	}
	awaited := map[[2]string]bool{}
	for _, now := range r.settled.order {
		t := r.trackers[now.OID]
		if t == nil {
			t = &tracker{oid: now.OID, shown: newLineage(now, 0, envelope.Copying), wanted: true}
			r.trackers[now.OID] = t
			r.setStatus(t.shown, envelope.Copying, "it is new to the mirror", 0)
		}
		if t.shown.entry.Copy == 0 && t.shown.entry.Status == envelope.Copying {
			awaited[[2]string{now.Schema, now.Name}] = true
		}
	}
	for oid, t := range r.trackers {
		switch now, entry := r.settled.tables[oid], t.shown.entry; {
		case entry.Copy > 0 && awaited[[2]string{entry.Schema, entry.Name}]:
		case r.settled.relations.byOID[oid] == nil:
			r.drop(t)
		case now == nil:
			r.leave(ctx, t)
		case now.Schema != entry.Schema || now.Name != entry.Name:
			r.urgent = true
			t.shown.revise(func(e *envelope.Table) { e.Schema, e.Name, e.Version = now.Schema, now.Name, e.Version+1 })
		}
	}
	slices.SortFunc(r.dropped, func(a, b *envelope.Table) int { return cmp.Compare(a.ID, b.ID) })
}

func (r *roster) forget(t *tracker) {
	delete(r.trackers, t.oid)
	t.incoming, r.urgent = nil, true
}

func (r *roster) leave(ctx context.Context, t *tracker) {
	r.source.log.WarnContext(ctx, "the table is no longer selected, and its mirror is left as it is", "table", t.shown.entry.String())
	r.forget(t)
}

func (r *roster) drop(t *tracker) {
	r.forget(t)
	t.shown.revise(func(e *envelope.Table) { e.Status, e.Reason = envelope.Dropped, "" })
	r.dropped = append(r.dropped, t.shown.entry)
}
