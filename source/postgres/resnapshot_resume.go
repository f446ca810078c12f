package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
)

// restoreResnapshot takes up the next lineages that the checkpoint with a token lists.
func (set *tableSet) restoreResnapshot(ctx context.Context, entries []*envelope.Table, at resumeToken) {
	set.RestoreNext(ctx, entries, func(_ *tableState, entry *envelope.Table, stored json.RawMessage) (*lineage, tablestate.Progress, error) {
		if at.exclusions != set.source.hashExclusions() {
			return nil, nil, errors.New("other columns are excluded or hashed")
		}
		p := &resnapshotProgress{resumable: true}
		if err := json.Unmarshal(stored, &p.storedProgress); err != nil {
			return nil, nil, fmt.Errorf("its stored progress is damaged: %w", err)
		}
		if !slices.Contains([]resnapshotStep{stepRead, stepUpdate, stepDone}, p.Step) {
			return nil, nil, fmt.Errorf("its stored progress has the unknown step %q", p.Step)
		}
		next, err := resumeLineage(entry)
		return next, p, err
	})
}

// resumeResnapshot goes on with the unfinished tables in a new transaction snapshot, unless that comes too early. What is
// left to read is known only once the replication stream has delivered all that the transaction snapshot sees.
func (st *streamer) resumeResnapshot(ctx context.Context, job *resnapshot) error {
	if ended, err := st.earlierWritersEnded(ctx); err != nil || !ended {
		return err
	}
	snapshot, err := st.beginBesideStream(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if job.reading == nil {
			snapshot.close(ctx)
		}
	}()
	catalog, unfinished := st.latest, st.unfinishedTables()
	if len(unfinished) == 0 || !st.unseen.AllSeen(snapshot.visibility) {
		return nil
	}
	r := &reading{snapshot: snapshot}
	if r.highWatermark, err = st.source.highWatermark(ctx, snapshot.visibility); err != nil {
		return err
	}
	if err := st.reportRest(ctx, snapshot.reader, unfinished); err != nil {
		return err
	}
	var tasks []*tablestate.Task[*tableState]
	room := maxLaterBytes
	for _, t := range unfinished {
		p := t.progress()
		if p.Step == stepUpdate {
			p.later = newLaterChanges(snapshot.visibility, &room)
		}
		tasks = append(tasks, st.BeginNext(t, t.Next, snapshot.reader.readFunc(st.out, p)))
	}
	planned, yields := make(chan struct{}), mayYield(unfinished)
	r.whenLevel = func() {
		for _, t := range unfinished {
			st.planRest(ctx, t, catalog, snapshot.origin)
		}
		close(planned)
	}
	r.Resnapshot = tablestate.StartResnapshot(ctx, st.out, tasks, func(reading context.Context) (tearDown func()) {
		tearDown = snapshot.yieldUntilClosed(reading, yields)
		select {
		case <-planned:
		case <-reading.Done():
		}
		return tearDown
	})
	job.reading = r
	return nil
}

// earlierWritersEnded reports whether a new transaction snapshot sees all that an earlier run has delivered of the
// unfinished tables. A commit that waits for a synchronous standby has been streamed, but is not visible yet.
func (st *streamer) earlierWritersEnded(ctx context.Context) (bool, error) {
	for _, t := range st.unfinishedTables() {
		now := st.latest.tables[t.oid]
		if now == nil {
			continue
		}
		if err := st.listWriters(ctx, t, now); err != nil || !t.writers.Ended(st.latest.visibility) {
			return false, err
		}
	}
	return true, nil
}

// reportRest reports roughly how many rows of some tables are left to read.
func (st *streamer) reportRest(ctx context.Context, reader *snapshotReader, unfinished []*tableState) error {
	var tables []*table
	read := map[string]uint64{}
	for _, t := range unfinished {
		if now := st.latest.tables[t.oid]; now != nil && t.progress().Step == stepRead {
			tables, read[now.String()] = append(tables, now), t.progress().Rows
		}
	}
	return reader.reportEstimates(ctx, tables, read)
}

// planRest gives a table's progress its scan in the transaction snapshot that has a catalog and an origin, or has the
// table start over.
func (st *streamer) planRest(ctx context.Context, t *tableState, catalog *catalogSnapshot, origin envelope.Origin) {
	if t.Next == nil {
		return
	}
	p, now := t.progress(), catalog.tables[t.oid]
	if reason := st.obstacleToResuming(t, catalog); reason != "" {
		st.RequestResnapshot(ctx, t, reason, 0)
		return
	}
	entry := *t.Next.entry
	entry.Key = now.Key
	scan, written := &tableScan{entry: &entry, isResumed: true}, xidRange{p.Horizon, origin.TxID}
	if p.Step == stepUpdate {
		// The updates follow every change that has been delivered, and come before the next.
		origin.LSN, origin.CommitLSN = uint64(st.token.reached)-1, uint64(st.token.reached)-1
		scan.table, scan.rows, scan.op, scan.origin = now, p.Updated.rest(), envelope.Update, origin
		scan.rows.condition += " AND " + written.condition()
		st.source.log.InfoContext(ctx, "the re-snapshot looks for the rows that were written meanwhile", "table", now.String(), "from_page", scan.rows.from)
	} else {
		scan.table, scan.rows, scan.op, scan.origin = now.upToColumn(p.Last), p.Read.rest(), envelope.Read, p.Origin
		if p.Written {
			scan.rows.condition += " AND NOT " + written.condition()
			p.noteSkipping()
		}
		st.source.log.InfoContext(ctx, "resuming the re-snapshot", "table", now.String(), "from_page", scan.rows.from, "after_rows", p.Rows)
	}
	p.scan = scan
}

// obstacleToResuming says why a table's re-snapshot cannot go on exactly under a catalog snapshot, or returns "".
func (st *streamer) obstacleToResuming(t *tableState, catalog *catalogSnapshot) string {
	p, entry, now := t.progress(), t.Next.entry, catalog.tables[t.oid]
	switch {
	case t.Next.drift.reason != "":
		return t.Next.drift.reason
	case now == nil || now.Schema != entry.Schema || now.Name != entry.Name:
		return "it was interrupted, and the table has another name"
	case now.File != p.File:
		return "it was interrupted, and the table has been rewritten or truncated"
	case p.Written && len(entry.Key) == 0:
		return "it was interrupted, and the table has no key and has been written to"
	case p.Unplaced:
		return errNoSystemColumns.Error()
	}
	if err := st.source.validateTable(catalog, now); err != nil {
		return err.Error()
	}
	return ""
}

// upToColumn returns the table without the columns after an attnum. A row that is older than a column is delivered
// without it, and so gets the column's initial default.
func (t *table) upToColumn(last int16) *table {
	narrowed, described := *t, *t.Table
	described.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c envelope.Column) bool { return c.ID > int(last) })
	narrowed.Table = &described
	return &narrowed
}
