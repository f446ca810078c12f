package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// lockBudget is how long the replication stream may be held up by changes of the publication before it goes on.
	lockBudget = 2 * time.Second
	// lockedPause is how long a table that was found locked is left alone.
	lockedPause = 10 * time.Second
)

// dueTables returns the tables that are due a re-snapshot, and that the latest catalog snapshot has.
func (set *tableSet) dueTables() []*tableState {
	return slices.DeleteFunc(set.Due(), func(t *tableState) bool { return set.latest.tables[t.oid] == nil })
}

// prepare returns the due tables whose re-snapshot can start now. It publishes the others, or quarantines them, or
// leaves them to wait for their earlier writers.
func (st *streamer) prepare(ctx context.Context, due []*tableState) (ready []*tableState, err error) {
	if err := st.refreshCatalog(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	for _, t := range due {
		now := st.latest.tables[t.oid]
		if now == nil || time.Since(began) > lockBudget {
			continue
		}
		tableErr := st.source.validateTable(st.latest, now)
		switch {
		case tableErr == nil && now.listing.published():
			if err := st.listWriters(ctx, t, now); err != nil {
				return nil, err
			}
			if t.writers.Ended(st.latest.visibility) {
				ready = append(ready, t)
			}
			continue
		case tableErr == nil:
			tableErr = st.source.tryDDL(ctx, func() error { return st.source.addTables(ctx, st.latest, now) })
		case now.writeHazard() != nil && now.listing.byName && !st.source.cfg.External:
			if err := st.source.unpublish(ctx, st.latest.relations.byOID[now.OID]); isTransient(err) {
				tableErr = err
			}
		}
		if isTransient(tableErr) {
			st.source.log.InfoContext(ctx, "the publication cannot be changed yet", "table", now.String(), "error", tableErr)
			t.NotBefore = time.Now().Add(lockedPause)
		} else if tableErr != nil {
			t.ResnapshotWanted = false
			st.Quarantine(ctx, t, tableErr, 0)
			st.syncTables(ctx)
		}
	}
	return ready, nil
}

// tryDDL runs DDL with a short lock timeout. A conflict with other DDL is a transient error.
func (s *Source) tryDDL(ctx context.Context, run func() error) error {
	return markDDLConflict(pg.TryDDL(ctx, s.conn, run))
}

// listWriters notes the open transactions that may have written to a table before it was published as it is now.
func (st *streamer) listWriters(ctx context.Context, t *tableState, now *table) error {
	if t.writersListed == now.listing.stamp {
		return nil
	}
	writers, err := pg.ListWriters(ctx, st.source.conn, st.source.server, now.OID)
	if err != nil {
		return fmt.Errorf("list the writers of table %s: %w", now, err)
	}
	t.writers, t.writersListed = writers, now.listing.stamp
	if !t.writers.Ended(st.latest.visibility) {
		st.source.log.InfoContext(ctx, "the re-snapshot waits for open transactions to end", "table", now.String(), "transactions", t.writers.String())
	}
	return nil
}
