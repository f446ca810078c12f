package connector

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A backfill is the snapshot of a table that was published late, so that the replication stream lacks its earlier
// changes. The backfill is stored in the offset before the table is published.

// noteBackfills stores the backfills that the given moves call for.
func (t *task) noteBackfills(ctx context.Context, moves []move, starting bool) error {
	before := len(t.snapshots.Backfills)
	for _, m := range moves {
		wanted := m.missed
		if wanted && starting && !t.inInitialSnapshot(m.table.TableName) {
			// The config wants no old rows, so it matters whether the table is new, or only the filters are.
			err := t.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_class c, pg_replication_slots WHERE c.oid = $1 AND slot_name = $2 AND age(c.xmin) <= age(catalog_xmin))`,
				m.table.OID, t.slot.Name).Scan(&wanted)
			if err != nil {
				return err
			}
		}
		if wanted {
			t.noteBackfill(m.table.OID)
		}
	}
	if len(t.snapshots.Backfills) == before {
		return nil
	}
	return t.store(ctx)
}

func (t *task) noteBackfill(oid uint32) {
	delete(t.writers, oid)
	if !slices.Contains(t.snapshots.Backfills, oid) {
		t.snapshots.Backfills = append(t.snapshots.Backfills, oid)
	}
}

// inInitialSnapshot reports whether an initial snapshot would read a table.
func (t *task) inInitialSnapshot(name debezium.TableName) bool {
	var m debezium.Matcher // A pattern that times out fails the snapshot itself.
	plan := &t.Settings().Snapshot
	return plan.First && m.Admits(debezium.Filter{Include: plan.Tables}, name.String())
}

// startBackfills starts each backfill once its table is published, and every transaction that wrote to the table before
// then has ended.
func (t *task) startBackfills(ctx context.Context) error {
	if len(t.snapshots.Backfills) == 0 {
		return nil
	}
	p, err := t.readPublications(ctx)
	if err != nil {
		return err
	}
	relations, err := t.catalog.relations(ctx, t.conn)
	if err != nil {
		return err
	}
	unsafe := unidentified(relations)
	var waiting, due []uint32
	for _, r := range relations {
		if !slices.Contains(t.snapshots.Backfills, r.OID) {
			continue
		}
		ready := p.main.covers(r) || (unsafe[r.OID] && p.inserts.covers(r))
		if ready {
			if ready, err = t.writersEnded(ctx, r.OID); err != nil {
				return err
			}
		}
		if ready {
			due = append(due, r.OID)
		} else if r.captured {
			waiting = append(waiting, r.OID)
		}
	}
	t.snapshots.Backfills = waiting
	if due == nil {
		return nil
	}
	tables, err := t.catalog.tables(ctx, t.conn, due...)
	for i := 0; err == nil && i < len(tables); i++ {
		err = t.backfill(ctx, tables[i])
	}
	return err
}

// writersEnded reports whether a query sees every transaction that was writing to a table at the first call for that
// table.
func (t *task) writersEnded(ctx context.Context, oid uint32) (_ bool, err error) {
	writers, listed := t.writers[oid]
	if !listed {
		if writers, err = pg.ListWriters(ctx, t.conn, t.server, oid); err != nil {
			return false, err
		}
	}
	seen, err := pg.CurrentVisibility(ctx, t.conn)
	ended := err == nil && writers.Ended(seen)
	t.writers[oid] = writers
	return ended, err
}

// backfill requests a table's snapshot as a signal would. The snapshot is incremental if the table can be read that
// way, and otherwise blocking.
func (t *task) backfill(ctx context.Context, table *table) error {
	query, overridden := t.Settings().Snapshot.Queries[table.schema.TableName]
	if table.holdsSignals || (overridden && query == "") {
		return nil
	}
	t.Logger.InfoContext(ctx, "the table gets a snapshot, for the rows that were written before it was published", "table", table.String())
	if len(table.Key) > 0 && !overridden {
		return t.startIncremental(ctx, uuid.NewString(), []scan{{TableName: table.schema.TableName}})
	}
	request := map[string]any{"type": "blocking", "data-collections": []string{table.now.sql()}}
	if overridden {
		request["additional-conditions"] = []map[string]string{{"data-collection": table.now.sql(), "filter": query}}
	}
	data, _ := json.Marshal(request) // The value has no type that can fail to marshal.
	signal, err := debezium.ParseSignal([]byte(uuid.NewString()), []byte("execute-snapshot"), data)
	if err == nil {
		t.snapshots.Blocking = append(t.snapshots.Blocking, signal)
	}
	return err
}
