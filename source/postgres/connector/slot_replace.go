package connector

import (
	"context"
	"fmt"
	"hash/fnv"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// successor returns the name of the pgoutput slot that exists beside a slot of another plugin while that slot is
// replaced.
func (t *task) successor() string {
	hash := fnv.New32a()
	hash.Write([]byte(t.slot.Name))
	return fmt.Sprintf("%.45s_pgoutput_%08x", t.slot.Name, hash.Sum32())
}

// replaceSlot turns a slot of another plugin into one of pgoutput.
//
// A copy of the slot would not do, since pgoutput reads nothing from before its publication was created. So a successor
// is created, and the changes up to its start are read through test_decoding. Only once those are stored does the
// successor take the old slot's name. A crash at any step leaves a state from which the next run finishes the job.
func (t *task) replaceSlot(ctx context.Context, old pg.Slot) error {
	t.Logger.InfoContext(ctx, "replacing the slot by one of pgoutput, which waits for open transactions to end", "slot", t.slot.Name, "plugin", old.Plugin)
	successor, err := pg.ReadSlot(ctx, t.conn, t.successor())
	start := successor.Confirmed
	if err == nil && !successor.Exists {
		start, _, err = pg.NewSlot{Name: t.successor()}.Create(t.Stop, t.repl)
	}
	if err != nil {
		return pg.Classify(err)
	}
	if t.reached < start {
		if err := t.drain(ctx, start); err != nil {
			return err
		}
		t.skipTo(start)
	}
	if err := t.store(ctx); err != nil {
		return err
	}
	if _, err := t.conn.Exec(ctx, pg.DropStatement(t.slot.Name)); err != nil {
		return pg.Classify(fmt.Errorf("drop the old slot %s: %w", t.slot.Name, err))
	}
	return pg.Classify(t.finishReplacing(ctx))
}

// finishReplacing renames the successor, if the old slot has gone.
func (t *task) finishReplacing(ctx context.Context) error {
	successor, err := pg.ReadSlot(ctx, t.conn, t.successor())
	if err != nil || !successor.Exists || successor.Database != t.server.Database {
		return err
	}
	slot, err := pg.ReadSlot(ctx, t.conn, t.slot.Name)
	if err != nil || (slot.Exists && slot.Plugin != "pgoutput") {
		return err
	}
	if !slot.Exists {
		if _, err := t.conn.Exec(ctx, `SELECT pg_copy_logical_replication_slot($1, $2, false)`, t.successor(), t.slot.Name); err != nil {
			return pg.ExplainSlot(t.slot.Name, err)
		}
	}
	if t.newSlot(t.slot.Name).Failover { // A copy of a slot does not inherit the failover option.
		if err := t.repl.Exec(ctx, "ALTER_REPLICATION_SLOT "+pgx.Identifier{t.slot.Name}.Sanitize()+" (FAILOVER)").Close(); err != nil {
			return err
		}
	}
	_, err = t.conn.Exec(ctx, pg.DropStatement(t.successor()))
	return err
}

// drainQuery reads a slot through test_decoding. It adds the commit time to each BEGIN, since test_decoding has that
// only in a transaction's last line.
const drainQuery = `
SELECT lsn::text, xid::text::bigint, data, CASE WHEN data LIKE 'BEGIN%' THEN
         (extract(epoch FROM substring(last_value(data) OVER whole FROM '\(at (.*)\)')::timestamptz) * 1000000)::bigint ELSE 0 END
FROM pg_logical_slot_peek_changes($1, $2, NULL, 'include-timestamp', 'on', 'skip-empty-xacts', 'on') WITH ORDINALITY AS c (lsn, xid, data, place)
WHERE data NOT LIKE 'message:%'
WINDOW whole AS (PARTITION BY xid::text ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
ORDER BY place`

// drain sends the transactions that commit before a position, from a temporary copy of the old slot.
func (t *task) drain(ctx context.Context, upTo pglogrepl.LSN) error {
	conn, err := t.connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	name := pg.TemporarySlot("takeover").Name
	if _, err := conn.Exec(ctx, `SELECT pg_copy_logical_replication_slot($1, $2, true, 'test_decoding')`, t.slot.Name, name); err != nil {
		return pg.Classify(fmt.Errorf("the old slot is read through the test_decoding module of Postgres's contrib package: %w", pg.ExplainSlot(name, err)))
	}
	if _, err := conn.Exec(ctx, `SELECT pg_replication_slot_advance($1, $2)`, name, t.reached.String()); err != nil {
		return pg.Classify(fmt.Errorf("read the old slot: %w", err))
	}
	rows, err := conn.Query(ctx, drainQuery, name, upTo.String())
	if err != nil {
		return pg.Classify(fmt.Errorf("read the old slot: %w", err))
	}
	defer rows.Close()
	reader := &lineReader{task: t, byName: map[string]*table{}}
	t.tables = map[uint32]*table{}
	for rows.Next() {
		var l line
		if err := rows.Scan(&l.lsn, &l.txID, &l.text, &l.timeMicros); err != nil {
			return err
		}
		if err := reader.handle(ctx, l); err != nil {
			return err
		}
	}
	return pg.Classify(rows.Err())
}
