package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A fullSnapshot delivers every table as one transaction snapshot sees it.
type fullSnapshot struct {
	*tableSet
	out     *tablestate.SequencedReceiver
	reader  *snapshotReader
	marker  snapshot.Marker
	catalog *catalogSnapshot
	horizon uint64 // the oldest transaction that the transaction snapshot does not see
	// usedVersions is the last version of each table that has had one, by ID.
	usedVersions map[string]int
	// slot is the position of the replication slot, and end is that of the transaction snapshot.
	slot pglogrepl.LSN
	end  resumeToken

	progress snapshotProgress
	saved    bool // set once the receiver may have a snapshot checkpoint
	savedAt  time.Time
	saves    int // the number of snapshot checkpoints that this run has stored

	// stopYielding is nil until there is a transaction snapshot.
	stopYielding func()
}

// initialSnapshot takes a snapshot of every table. It makes the slot, or goes on with the slot of a snapshot
// checkpoint, and returns where the replication stream follows on.
func (s *Source) initialSnapshot(
	ctx context.Context, first *catalogSnapshot, from envelope.Checkpoint, out *tablestate.SequencedReceiver,
) (*tableSet, *replay, error) {
	// pgoutput looks a publication up as of each change, so the publication must be older than the slot.
	if err := s.publish(ctx, first, first.order...); err != nil {
		return nil, nil, err
	}
	if err := s.warnOfSlotOnPrimary(ctx); err != nil {
		return nil, nil, err
	}
	c := &fullSnapshot{
		tableSet: newTableSet(s), out: out, reader: s.newSnapshotReader(s.conn),
		usedVersions: map[string]int{},
	}
	c.noteUsedVersions(from.Tables)
	resumed, err := c.resume(ctx, first, from.Draft)
	if err == nil && !resumed {
		err = c.begin(ctx)
	}
	if err == nil {
		err = c.finish(ctx)
	}
	if c.stopYielding != nil {
		c.stopYielding()
	}
	if isTransient(err) { // The next run goes on from the snapshot checkpoint.
		err = c.reader.explainYield(err)
	}
	c.reader.CloseWorkers(ctx)
	if err != nil {
		if c.saved {
			s.log.InfoContext(ctx, "the slot stays, and retains WAL until the next run resumes the snapshot",
				"slot", s.slot, "fix", "if the mirror will not run again, use tailrace mirror drop")
		} else {
			s.abandonSlot(ctx, c.slot)
		}
		return nil, nil, err
	}
	// From here on the slot stays: a failed commit may have been stored.
	return c.tableSet, newReplay(c.slot, c.end), out.Commit(ctx, envelope.Checkpoint{Position: s.position(c.end), Tables: c.checkpointTables()})
}

func (c *fullSnapshot) noteUsedVersions(tables []*envelope.Table) {
	for _, t := range tables {
		c.usedVersions[t.ID] = max(c.usedVersions[t.ID], t.Version)
	}
}

func (c *fullSnapshot) begin(ctx context.Context) (err error) {
	var exported string
	if c.slot, exported, err = c.source.createSlot(ctx); err != nil {
		return pg.Classify(err)
	}
	if err := c.importSnapshot(ctx, exported, c.slot); err != nil {
		return err
	}
	// The connection that exported the snapshot keeps its own transaction open until its next command.
	if _, err := c.source.server.Identity(ctx, c.source.repl); err != nil {
		return err
	}
	c.end = snapshotToken(c.slot, c.catalog.publication.OID)
	c.progress = snapshotProgress{Start: c.source.position(c.end).Token}
	return c.out.Copy(ctx)
}

// importSnapshot has every connection use the transaction snapshot that a slot has exported.
func (c *fullSnapshot) importSnapshot(ctx context.Context, exported string, at pglogrepl.LSN) (err error) {
	s, origin := c.source, envelope.Origin{LSN: uint64(at), CommitLSN: uint64(at)}
	if origin.TimeMicros, origin.TxID, err = pg.AdoptSnapshot(ctx, s.conn, exported); err != nil {
		return pg.Classify(err)
	}
	if c.horizon, err = c.reader.horizon(ctx); err != nil {
		return err
	}
	if c.catalog, err = c.reader.readCatalog(ctx, pg.Visibility{}, nil); err != nil {
		return pg.Classify(err)
	}
	c.marker = snapshot.Marker{Origin: origin, Deliver: func(change *envelope.Change) error { return c.out.Change(ctx, change) }}
	c.savedAt = time.Now()
	c.reader.OpenWorkers(ctx, s.cfg.CopyConnections, exported, func(ctx context.Context) (*pgx.Conn, error) { return pg.Connect(ctx, s.address) })
	c.stopYielding = c.reader.yield(ctx)
	return nil
}

// finish reads the tables that have not been begun, and ends the transaction snapshot.
func (c *fullSnapshot) finish(ctx context.Context) error {
	rest := slices.DeleteFunc(slices.Clone(c.catalog.order), func(now *table) bool { return c.ByKey[now.OID] != nil })
	if err := c.reader.reportEstimates(ctx, rest, nil); err != nil {
		return err
	}
	for _, now := range rest {
		if err := c.readTable(ctx, now); err != nil {
			return err
		}
	}
	if err := c.marker.Finish(); err != nil {
		return err
	}
	if _, err := c.source.conn.Exec(ctx, "COMMIT"); err != nil {
		return pg.Classify(fmt.Errorf("end the snapshot: %w", err))
	}
	return nil
}

func (c *fullSnapshot) readTable(ctx context.Context, now *table) error {
	t := newTableState(now.OID, newLineage(now, c.usedVersions[now.ID]+1, envelope.Following))
	c.ByKey[now.OID] = t
	tableErr := c.source.validateTable(c.catalog, now)
	if tableErr == nil && !now.listing.published() { // The table was created a moment ago.
		tableErr = errAltered
	}
	if tableErr != nil {
		c.skipTable(ctx, t, tableErr)
		return nil
	}
	c.progress.Updated = nil
	if err := c.out.Change(ctx, &envelope.Change{Table: t.Current.entry, Op: envelope.Truncate, Origin: c.marker.Origin}); err != nil {
		return err
	}
	return c.readRows(ctx, t, rowRange{})
}

// readRows delivers a range of rows of a table. It stores a snapshot checkpoint only on the first row of a chunk. The
// marker holds that row back, so exactly the rows before it have been delivered.
func (c *fullSnapshot) readRows(ctx context.Context, t *tableState, rows rowRange) error {
	now, opensChunk := c.catalog.tables[t.oid], true
	c.progress.Table, c.progress.Page = now.ID, rows.from
	rows.passed = func(page int64) { c.progress.Page, opensChunk = page, true }
	tableErr, err := c.reader.read(ctx, now, t.Current.entry, rows, func(described *envelope.Table, row envelope.Row) error {
		if row == nil {
			return c.marker.Flush()
		}
		if now == c.catalog.order[0] && rows.from == 0 {
			c.marker.First = described
		}
		if err := c.marker.Take(described, row); err != nil || !opensChunk {
			return err
		}
		opensChunk = false
		return c.saveProgressIfDue(ctx, now)
	})
	if tableErr != nil {
		c.skipTable(ctx, t, tableErr)
	}
	return err
}

// skipTable leaves a table out of the snapshot. The table is quarantined, or gets a re-snapshot once streaming has
// begun.
func (c *fullSnapshot) skipTable(ctx context.Context, t *tableState, tableErr error) {
	t.Current.revise(func(e *envelope.Table) { e.Copy = 0 })
	c.handleSnapshotError(ctx, t, tableErr)
}

func (c *fullSnapshot) saveProgressIfDue(ctx context.Context, reading *table) error {
	awaited := c.reader.isAwaited()
	if time.Since(c.savedAt) < snapshot.SaveBackoff.After(c.saves+1) && !awaited {
		return nil
	}
	c.progress.At, c.progress.Horizon, c.progress.UsedVersions = c.marker.Origin.CommitLSN, c.horizon, c.usedVersions
	c.saved = true // A snapshot checkpoint that fails may still have been stored.
	at := envelope.Position{Source: c.source.identity, Token: c.progress.String()}
	err := c.out.Draft(ctx, envelope.Checkpoint{Position: at, Tables: c.checkpointTables()})
	c.savedAt, c.saves = time.Now(), c.saves+1
	if err == nil {
		c.source.log.InfoContext(ctx, "stored a snapshot checkpoint", "table", reading.String(), "up_to_page", c.progress.Page)
	}
	if err == nil && awaited {
		return errAwaited
	}
	return err
}
