package connector

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A backfill is the snapshot of a table that was published late, whose earlier
// changes the stream lacks. It is in the offset before the table is published.

// noteBackfills stores the backfills that some moves call for.
func (t *task) noteBackfills(ctx context.Context, moves []move, starting bool) error {
	before := len(t.agenda.Backfills)
	for _, m := range moves {
		wanted := m.missed
		if wanted && starting && !t.snapshotsAtFirst(m.table.TableName) {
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
	if len(t.agenda.Backfills) == before {
		return nil
	}
	return t.store(ctx)
}

func (t *task) noteBackfill(oid uint32) {
	delete(t.writers, oid)
	if !slices.Contains(t.agenda.Backfills, oid) {
		t.agenda.Backfills = append(t.agenda.Backfills, oid)
	}
}

// snapshotsAtFirst reports whether a first snapshot would read a table.
func (t *task) snapshotsAtFirst(name debezium.TableName) bool {
	var m debezium.Matcher // a pattern that runs away fails the snapshot itself
	plan := &t.Settings().Snapshot
	return plan.First && m.Admits(debezium.Filter{Include: plan.Tables}, name.String())
}

// startBackfills starts each once its table is published, and every transaction that wrote to it before then has ended.
func (t *task) startBackfills(ctx context.Context) error {
	if len(t.agenda.Backfills) == 0 {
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
		if !slices.Contains(t.agenda.Backfills, r.OID) {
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
	t.agenda.Backfills = waiting
	if due == nil {
		return nil
	}
	tables, err := t.catalog.tables(ctx, t.conn, due...)
	for i := 0; err == nil && i < len(tables); i++ {
		err = t.backfill(ctx, tables[i])
	}
	return err
}

// writersEnded reports whether a query sees each transaction that was writing to a table when this was first asked.
func (t *task) writersEnded(ctx context.Context, oid uint32) (_ bool, err error) {
	writers, listed := t.writers[oid]
	if !listed {
		if writers, err = pg.Writers(ctx, t.conn, oid); err != nil {
			return false, err
		}
	}
	seen, err := pg.CurrentVisibility(ctx, t.conn)
	ended := err == nil && writers.AllSeen(seen)
	t.writers[oid] = writers
	return ended, err
}

// backfill acts as if a signal had asked for the table: incrementally if it can be read that way, or else blocking.
func (t *task) backfill(ctx context.Context, table *table) error {
	query, overridden := t.Settings().Snapshot.Queries[table.shape.TableName]
	if table.holdsSignals || (overridden && query == "") {
		return nil
	}
	t.Logger.InfoContext(ctx, "the table gets a snapshot, for the rows that were written before it was published", "table", table.String())
	if len(table.Key) > 0 && !overridden {
		return t.startIncremental(ctx, uuid.NewString(), []scan{{TableName: table.shape.TableName}})
	}
	request := map[string]any{"type": "blocking", "data-collections": []string{table.now.sql()}}
	if overridden {
		request["additional-conditions"] = []map[string]string{{"data-collection": table.now.sql(), "filter": query}}
	}
	data, _ := json.Marshal(request) // nothing in it can fail
	signal, err := debezium.ParseSignal([]byte(uuid.NewString()), []byte("execute-snapshot"), data)
	if err == nil {
		t.agenda.Blocking = append(t.agenda.Blocking, signal)
	}
	return err
}
