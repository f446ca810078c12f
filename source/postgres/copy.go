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

// The pause between two drafts doubles, so that a crash costs a short copy little, and drafts a long one.
const firstDraftPause, longestDraftPause = 2 * time.Second, 30 * time.Second

// A fullCopy delivers every table as one snapshot sees it.
type fullCopy struct {
	*roster
	out     *tablestate.SequencedReceiver
	reader  *snapshotReader
	marker  snapshot.Marker
	look    *look
	horizon uint64 // the snapshot's, as in a draft
	// spent is the last version of each table that has had one, by ID.
	spent map[string]int
	// slot is where that stands, and end is where the snapshot does.
	slot pglogrepl.LSN
	end  bookmark

	draft     draft
	drafted   bool // once the receiver has one
	draftedAt time.Time
	pause     time.Duration

	// stopYielding is nil until there is a snapshot.
	stopYielding func()
}

// copy makes the slot, or goes on with that of a draft, and returns where the stream follows on.
func (s *Source) copy(ctx context.Context, first *look, from envelope.Checkpoint, out *tablestate.SequencedReceiver) (*roster, *replay, error) {
	// pgoutput looks a publication up as of each change, so it must be older than the slot.
	if err := s.publish(ctx, first, first.order...); err != nil {
		return nil, nil, err
	}
	c := &fullCopy{
		roster: &roster{source: s, trackers: map[uint32]*tracker{}}, out: out, reader: s.newSnapshot(s.conn),
		spent: map[string]int{}, pause: firstDraftPause,
	}
	c.spend(from.Tables)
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
	if mayPass(err) { // The next run goes on from the draft.
		err = c.reader.blameYield(err)
	}
	c.reader.CloseWorkers(ctx)
	if err != nil {
		if c.drafted {
			s.log.InfoContext(ctx, "the slot stays, and retains WAL until the next run goes on with the copy", "slot", s.slot, "to_retire_it", "tailrace mirror drop")
		} else {
			s.abandonSlot(ctx, c.slot)
		}
		return nil, nil, err
	}
	// From here on the slot stays: a failed commit may have been stored.
	return c.roster, newReplay(c.slot, c.end), out.Commit(ctx, envelope.Checkpoint{Position: s.position(c.end), Tables: c.entries()})
}

func (c *fullCopy) spend(tables []*envelope.Table) {
	for _, t := range tables {
		c.spent[t.ID] = max(c.spent[t.ID], t.Version)
	}
}

func (c *fullCopy) begin(ctx context.Context) (err error) {
	var exported string
	if c.slot, exported, err = c.source.createSlot(ctx); err != nil {
		return pg.Classify(err)
	}
	if err := c.adopt(ctx, exported, c.slot); err != nil {
		return err
	}
	// The connection that exported the snapshot keeps its own transaction open until its next command.
	if _, err := c.source.server.Identity(ctx, c.source.repl); err != nil {
		return err
	}
	c.end = copyBookmark(c.slot, c.look.publication)
	c.draft = draft{Start: c.source.position(c.end).Token}
	return c.out.Copy(ctx)
}

// adopt has every connection take up a slot's snapshot.
func (c *fullCopy) adopt(ctx context.Context, exported string, at pglogrepl.LSN) (err error) {
	s, origin := c.source, envelope.Origin{LSN: uint64(at), CommitLSN: uint64(at)}
	if origin.TimeMicros, origin.TxID, err = pg.AdoptSnapshot(ctx, s.conn, exported); err != nil {
		return pg.Classify(err)
	}
	if err := s.conn.QueryRow(ctx, `SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint`).Scan(&c.horizon); err != nil {
		return pg.Classify(err)
	}
	if c.look, err = c.reader.survey(ctx, nil); err != nil {
		return pg.Classify(err)
	}
	c.marker, c.draftedAt = snapshot.Marker{Origin: origin, Deliver: func(change *envelope.Change) error { return c.out.Change(ctx, change) }}, time.Now()
	c.reader.OpenWorkers(ctx, s.cfg.CopyConnections, exported, func(ctx context.Context) (*pgx.Conn, error) { return pg.Connect(ctx, s.address) })
	c.stopYielding = c.reader.yield(ctx)
	return nil
}

// finish copies the tables that have not been begun.
func (c *fullCopy) finish(ctx context.Context) error {
	rest := slices.DeleteFunc(slices.Clone(c.look.order), func(now *table) bool { return c.trackers[now.OID] != nil })
	if err := c.reader.announce(ctx, rest); err != nil {
		return err
	}
	for _, now := range rest {
		if err := c.copyTable(ctx, now); err != nil {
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

func (c *fullCopy) copyTable(ctx context.Context, now *table) error {
	t := &tracker{oid: now.OID, shown: newLineage(now, c.spent[now.ID]+1, envelope.Following)}
	c.trackers[now.OID] = t
	refusal := c.source.flaw(c.look, now)
	if refusal == nil && !now.listing.published() { // it was made a moment ago
		refusal = errAltered
	}
	if refusal != nil {
		c.leaveOut(ctx, t, refusal)
		return nil
	}
	c.draft.Updated = nil
	if err := c.out.Change(ctx, &envelope.Change{Table: t.shown.entry, Op: envelope.Truncate, Origin: c.marker.Origin}); err != nil {
		return err
	}
	return c.copyRows(ctx, t, portion{})
}

// copyRows drafts only on the first row of a chunk. The marker holds that one back, so just the rows before it have been delivered.
func (c *fullCopy) copyRows(ctx context.Context, t *tracker, part portion) error {
	now, opensChunk := c.look.tables[t.oid], true
	c.draft.Table, c.draft.Page = now.ID, part.from
	part.passed = func(page int64) { c.draft.Page, opensChunk = page, true }
	refusal, err := c.reader.read(ctx, now, t.shown.entry, part, func(shaped *envelope.Table, row envelope.Row) error {
		if row == nil {
			return c.marker.Flush()
		}
		if now == c.look.order[0] && part.from == 0 {
			c.marker.First = shaped
		}
		if err := c.marker.Take(shaped, row); err != nil || !opensChunk {
			return err
		}
		opensChunk = false
		return c.draftIfDue(ctx, now)
	})
	if refusal != nil {
		c.leaveOut(ctx, t, refusal)
	}
	return err
}

// leaveOut has the stream see to a table.
func (c *fullCopy) leaveOut(ctx context.Context, t *tracker, refusal error) {
	t.shown.revise(func(e *envelope.Table) { e.Copy = 0 })
	c.refuse(ctx, t, refusal)
}

func (c *fullCopy) draftIfDue(ctx context.Context, reading *table) error {
	awaited := c.reader.isAwaited()
	if time.Since(c.draftedAt) < c.pause && !awaited {
		return nil
	}
	c.draft.At, c.draft.Horizon, c.draft.Spent = c.marker.Origin.CommitLSN, c.horizon, c.spent
	c.drafted = true // one that fails may have been stored
	err := c.out.Draft(ctx, envelope.Checkpoint{Position: envelope.Position{Source: c.source.identity, Token: c.draft.String()}, Tables: c.entries()})
	c.draftedAt, c.pause = time.Now(), min(2*c.pause, longestDraftPause)
	if err == nil {
		c.source.log.InfoContext(ctx, "stored the copy so far", "table", reading.String(), "up_to_page", c.draft.Page)
	}
	if err == nil && awaited {
		return errAwaited
	}
	return err
}
