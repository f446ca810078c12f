package mysql

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// A snapshotProgress is the token of a snapshot checkpoint. The rows so far, and the tables' definitions, are as of its
// position.
type snapshotProgress struct {
	token
	// Guarded is the Source's guardedDigest.
	Guarded string `json:"guarded"`
	// Table is the ID of the table that was being read. It has been read up to Cursor, or starts over if that is zero.
	Table  string        `json:"table,omitempty"`
	Cursor binlog.Cursor `json:"cursor,omitzero"`
}

// guardedDigest changes with the options that say which values may be stored.
func (s *Source) guardedDigest() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q", s.cfg.ExcludeColumns, s.cfg.HashColumns, s.cfg.AllowColumns)))
}

// A savePacer says when a snapshot checkpoint is due, without a look at the clock for each row.
type savePacer struct {
	due   atomic.Bool
	saves int
	timer *time.Timer
}

// start begins the pause before the next snapshot checkpoint, unless it has begun.
func (p *savePacer) start() {
	if p.timer == nil {
		p.timer = time.AfterFunc(snapshot.SaveBackoff.After(p.saves+1), func() { p.due.Store(true) })
	}
}

func (p *savePacer) stop() {
	if p.timer != nil {
		p.timer.Stop()
	}
	p.timer = nil
	p.due.Store(false)
}

// saveProgress stores a snapshot checkpoint. The marker must have delivered exactly the rows up to the cursor.
func (c *fullSnapshot) saveProgress(ctx context.Context) (err error) {
	c.saving.stop()
	if c.snap.At, err = c.server.WithFileTime(ctx, c.snap.At); err != nil {
		return needsSnapshotIfGap(err)
	}
	progress, attributes := snapshotProgress{token: token{tokenFormat, c.snap.At}, Guarded: c.guardedDigest()}, []any(nil)
	if t := c.partial; t != nil {
		if progress.Table = t.Current.ID; t.mayStoreKey() {
			progress.Cursor = c.cursor
		}
		attributes = []any{"table", t.Current.String(), "within_table", !progress.Cursor.IsZero()}
	}
	if err := c.store(ctx, progress); err != nil {
		return err
	}
	c.log.InfoContext(ctx, "stored a snapshot checkpoint", attributes...)
	c.saved = true
	c.saving.saves++
	c.saving.start()
	return nil
}

func (c *fullSnapshot) store(ctx context.Context, progress snapshotProgress) error {
	text, _ := json.Marshal(progress) // Encoding this type cannot fail.
	return c.out.Draft(ctx, envelope.Checkpoint{Position: envelope.Position{Source: c.server.Connector(), Token: string(text)}, Tables: c.entries()})
}

// readProgress returns the progress of a snapshot checkpoint, or nil if there is none that can be resumed.
func (s *Source) readProgress(ctx context.Context, stored *envelope.Checkpoint) *snapshotProgress {
	if stored == nil {
		return nil
	}
	var progress snapshotProgress
	var because string
	switch err := json.Unmarshal([]byte(stored.Position.Token), &progress); {
	case err != nil || stored.Position.Source != s.server.Connector() || progress.Format != tokenFormat:
		because = "its snapshot checkpoint cannot be resumed"
	case progress.Server != s.server.ID:
		because = "it began on another server"
	case progress.Guarded != s.guardedDigest():
		because = "other columns are excluded or hashed"
	default:
		return &progress
	}
	s.log.WarnContext(ctx, "the interrupted snapshot starts over", "because", because)
	return nil
}

// resume takes up the tables of a snapshot checkpoint, and moves on from its position.
func (c *fullSnapshot) resume(ctx context.Context, s *Source, entries []*envelope.Table, progress *snapshotProgress) (err error) {
	if c.tableSet, err = restoreTableSet(s, c.noteDropped(entries)); err != nil {
		return err
	}
	if err := c.out.ResumeCopy(ctx); err != nil {
		return err
	}
	for _, t := range c.ByKey {
		if t.Current.ID != progress.Table {
			continue
		}
		if c.partial, c.cursor = t, progress.Cursor; c.cursor.IsZero() {
			c.startOver(ctx, t, "the snapshot checkpoint has no key to go on from")
		}
	}
	if err := c.moveOn(ctx, progress.Position); err != nil {
		return err
	}
	return c.saveProgress(ctx)
}

// startOver discards the rows of a table that have been delivered.
func (c *fullSnapshot) startOver(ctx context.Context, t *tableState, reason string) {
	c.log.InfoContext(ctx, "the table's snapshot starts over", "table", t.Current.String(), "because", reason)
	t.ResnapshotWanted = t.ResnapshotWanted || t.Current.Status == envelope.Following
	t.Revise(func(e *envelope.Table) {
		if e.Copy, e.StoppedIn = 0, 0; e.Status == envelope.Following {
			e.Status, e.Reason = envelope.Copying, reason
		}
	})
	if t == c.partial {
		c.partial, c.cursor, c.stalls = nil, binlog.Cursor{}, 0
	}
}

// moveOn takes a new transaction snapshot, brings the tables from a position up to that one, and queues those that have
// no rows.
func (c *fullSnapshot) moveOn(ctx context.Context, from binlog.Position) error {
	if c.stalls > 0 {
		if err := retry.Sleep(ctx, tablestate.RestartPause); err != nil {
			return err
		}
	}
	if err := c.takeNext(ctx); err != nil {
		return err
	}
	if err := c.catchUp(ctx, from); errors.Is(err, envelope.ErrNeedsSnapshot) {
		return c.abandon(ctx, err)
	} else if err != nil {
		return err
	}
	if c.partial != nil {
		if err := c.checkPartial(ctx); err != nil {
			return err
		}
	}
	for _, table := range c.snap.Tables {
		c.addMatches(table.Name, c.snap.definitions[table.Name].Table)
	}
	for _, t := range c.ByKey {
		t.queued = false
	}
	for _, table := range c.snap.Tables {
		if c.snap.Saw(table.Name) { // The replication stream has yet to show what became of the table.
			continue
		}
		if t := c.addIfSelected(ctx, table.Name, c.snap.At.String()); t != nil && t.ResnapshotWanted && c.Active(t) == nil && c.starts[t] < maxStarts {
			c.prepare(ctx, t)
		}
	}
	c.referrers = nil
	return nil
}

// checkPartial starts the partial table over unless the new transaction snapshot can go on from the cursor.
func (c *fullSnapshot) checkPartial(ctx context.Context) error {
	t := c.partial
	if c.snap.Saw(t.Key()) { // The scan fails, and a later transaction snapshot decides.
		return nil
	}
	if !c.snap.agreesWith(t) {
		c.startOver(ctx, t, errUnloggedDDL.Error())
		return nil
	}
	_, tableErr, err := c.snap.openScan(ctx, t.newMapper(t.Current), &c.cursor)
	if errors.Is(tableErr, errReordered) {
		c.startOver(ctx, t, tableErr.Error())
	}
	return err
}

// abandon stores a snapshot checkpoint that cannot be resumed, and returns the error that leads to another attempt. It
// is too late for this one to start over.
func (c *fullSnapshot) abandon(ctx context.Context, cause error) error {
	if err := c.store(ctx, snapshotProgress{}); err != nil {
		return err
	}
	return source.Interrupted(fmt.Errorf("the interrupted snapshot starts over: %v", cause)) //nolint:errorlint // With %w it would not be retried.
}

// catchUp follows the binlog from a position to the transaction snapshot's, as any run would. It can apply no cascade,
// since the target does not have the rows yet.
func (c *fullSnapshot) catchUp(ctx context.Context, from binlog.Position) error {
	if c.snap.At.LSN() < from.LSN() {
		return needsSnapshotIfGap(binlog.Gap("the binlog ends before %s", from))
	}
	missed := newMissedChanges(c)
	begun := slices.DeleteFunc(c.Sorted(), func(t *tableState) bool { return t.Current.Version == 0 })
	st, err := c.openStream(ctx, from, tablestate.NewSequencedReceiver(missed), c.snap.At.LSN(), nil)
	if err != nil {
		return err
	}
	defer st.close()
	if err := st.follow(ctx); err != nil {
		return err
	}
	for _, t := range begun {
		if c.ByKey[t.Key()] != t { // Its rows so far could neither be kept from a sink nor be completed.
			return fmt.Errorf("%w: table %s is no longer selected", envelope.ErrNeedsSnapshot, t.Current)
		}
	}
	return nil
}
