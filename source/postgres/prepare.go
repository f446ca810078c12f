package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// lockPatience is how long the stream may spend on changing the publication before it goes on.
	lockPatience = 2 * time.Second
	// lockedPause is how long a table that was locked is then left alone.
	lockedPause = 10 * time.Second
)

// waiting returns the tables that are due a copy.
func (r *roster) waiting() (due []*tracker) {
	for oid, t := range r.trackers {
		if t.wanted && !t.shown.live() && r.latest.tables[oid] != nil && time.Now().After(t.notBefore) {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, func(a, b *tracker) int { return int(a.oid) - int(b.oid) })
	return due
}

// prepare returns those of the tables that can be copied now. The others it
// quarantines, or brings a step nearer.
func (st *streamer) prepare(ctx context.Context, due []*tracker) (ready []*tracker, err error) {
	if err := st.refresh(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	for _, t := range due {
		now := st.latest.tables[t.oid]
		if now == nil || time.Since(began) > lockPatience {
			continue
		}
		refusal := st.source.flaw(st.latest, now)
		switch {
		case refusal == nil && now.listing.published():
			if err := st.source.listWriters(ctx, t, now); err != nil {
				return nil, err
			}
			if t.writers.AllSeen(st.latest.sees) {
				ready = append(ready, t)
			}
			continue
		case refusal == nil:
			refusal = st.source.briefly(ctx, func() error { return st.source.addTables(ctx, st.latest, now) })
		case now.harm() != nil && now.listing.direct && !st.source.cfg.External:
			if err := st.source.unpublish(ctx, st.latest.relations.byOID[now.OID]); mayPass(err) {
				refusal = err
			}
		}
		if mayPass(refusal) {
			st.source.log.InfoContext(ctx, "the publication cannot be changed yet", "table", now.String(), "error", refusal)
			t.notBefore = time.Now().Add(lockedPause)
		} else if refusal != nil {
			t.wanted = false
			st.quarantine(ctx, t, refusal, 0)
			st.arrange(ctx)
		}
	}
	return ready, nil
}

// briefly runs DDL that gives up soon on a lock.
func (s *Source) briefly(ctx context.Context, run func() error) error {
	return blameDDL(pg.TryDDL(ctx, s.conn, run))
}

func (s *Source) listWriters(ctx context.Context, t *tracker, now *table) error {
	if t.writersListed == now.listing.stamp {
		return nil
	}
	ids, err := pg.Writers(ctx, s.conn, now.OID)
	if err != nil {
		return fmt.Errorf("list the writers of table %s: %w", now, err)
	}
	t.writers, t.writersListed = ids, now.listing.stamp
	if len(ids) > 0 {
		s.log.InfoContext(ctx, "the copy waits for open transactions to end", "table", now.String(), "transactions", ids)
	}
	return nil
}
