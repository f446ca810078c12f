package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A snapshotProgress is the token of a copy that is under way. Each table that is listed
// beside it as Following has been read to its end, or else is Table.
//
// A snapshot dies with its process, so the copy goes on under a new one. The
// slot has stayed, and what was read is brought up to that snapshot:
//
//  1. The log in between tells which keys have gone, and those are deleted.
//  2. Every row that has been written in between is sent as an update.
//  3. The unread pages give the other rows, which have not moved.
//
// A row's xmin has only 32 bits, and an ancient one that passes for new just takes
// step 2 instead of step 3. A table starts over if its definition or its file has
// changed, or if it has been written to and has no key. So does one that needs
// step 2 or 3, if the role may not read xmin and ctid.
type snapshotProgress struct {
	// Start is the bookmark of the slot.
	Start string `json:"start"`
	// At is the LSN of the snapshot, and Horizon the oldest transaction that it did not see.
	At      uint64 `json:"at"`
	Horizon uint64 `json:"horizon"`
	// UsedVersions is the copy's. It keeps the rows of a table that has started over from being taken for a later version's.
	UsedVersions map[string]int `json:"spent,omitempty"`
	// Table has been read up to Page, and has had the rows of the Updated transactions from all pages.
	Table   string     `json:"table"`
	Page    int64      `json:"page"`
	Updated []xidRange `json:"updated,omitempty"`
}

// xidRange are the transactions from one up to, but not including, another.
type xidRange [2]uint64

// condition is true of their rows.
func (w xidRange) condition() string {
	return fmt.Sprintf("(xmin::text::bigint - %d) & 4294967295 < %d", w[0], w[1]-w[0])
}

func (d snapshotProgress) String() string {
	token, _ := json.Marshal(d) // nothing in it can fail
	return string(token)
}

// resume reads the rest of a draft's tables. It reports false if the copy has to start over.
func (c *fullSnapshot) resume(ctx context.Context, first *catalogSnapshot, stored *envelope.Checkpoint) (bool, error) {
	if stored == nil {
		return false, nil
	}
	c.saved = true
	if err := c.importForResume(ctx, first, stored); errors.Is(err, envelope.ErrNeedsSnapshot) {
		c.source.log.WarnContext(ctx, "the copy that was cut short starts over", "because", err)
		c.saved = false
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := c.out.ResumeCopy(ctx); err != nil {
		return false, err
	}
	maps.Copy(c.usedVersions, c.progress.UsedVersions)
	c.noteUsedVersions(stored.Tables)
	missed, err := c.readMissedChanges(ctx, slices.DeleteFunc(slices.Clone(stored.Tables), func(t *envelope.Table) bool { return !c.isUnchanged(t) }))
	if errors.Is(err, envelope.ErrNeedsSnapshot) { // too late to start over now
		c.saved = false
		return false, source.Interrupted(fmt.Errorf("the copy that was cut short starts over: %v", err)) //nolint:errorlint // so that it is retried
	} else if err != nil {
		return false, err
	}
	return true, c.catchUp(ctx, stored.Tables, missed)
}

// importForResume takes the new snapshot, from a slot that lasts only that long.
func (c *fullSnapshot) importForResume(ctx context.Context, first *catalogSnapshot, stored *envelope.Checkpoint) error {
	s := c.source
	if stored.Position.Source != s.identity || json.Unmarshal([]byte(stored.Position.Token), &c.progress) != nil {
		return needsSnapshot("it was of another source")
	}
	for _, t := range stored.Tables {
		if first.tables[s.ids.oid(t.ID)] == nil { // whose rows could no longer be kept from a sink, nor made whole
			return needsSnapshot("table %s is gone, or no longer selected", t)
		}
	}
	start, err := s.resumePoint(ctx, envelope.Position{Token: c.progress.Start})
	if err == nil {
		err = s.checkPublication(first, start.to)
	}
	if err != nil {
		return pg.Classify(err)
	}
	if start.to.exclusions != s.hashExclusions() {
		return needsSnapshot("other columns are excluded")
	}
	repl, err := pg.ConnectForReplication(ctx, s.address)
	if err != nil {
		return err
	}
	defer func() { _ = repl.Close(ctx) }()
	s.log.InfoContext(ctx, "taking a new snapshot to go on with the copy, which waits for open transactions to end")
	at, exported, err := temporarySlot().Create(ctx, repl)
	if errors.Is(err, pg.ErrNoFreeSlot) {
		return needsSnapshot("going on takes a second replication slot for a moment, and none is free")
	} else if err != nil {
		return pg.Classify(err)
	}
	c.slot = start.to.reached
	return c.importSnapshot(ctx, exported, at)
}

// isUnchanged reports whether a table is to the snapshot just what it was when it was begun.
func (c *fullSnapshot) isUnchanged(entry *envelope.Table) bool {
	now := c.catalog.tables[c.source.ids.oid(entry.ID)]
	return now != nil && c.source.validateTable(c.catalog, now) == nil && now.describes(entry)
}

// catchUp takes steps 2 and 3.
func (c *fullSnapshot) catchUp(ctx context.Context, entries []*envelope.Table, missed *missedChanges) error {
	written := xidRange{c.progress.Horizon, c.marker.Origin.TxID}
	var unfinished *tableState
	for _, entry := range entries {
		if !missed.followed(entry) {
			c.source.log.InfoContext(ctx, "the table has been altered, rewritten or written to without a key, and its copy starts over", "table", entry.String())
			continue
		}
		oid := c.source.ids.oid(entry.ID)
		if missed.touched[entry.ID] || entry.ID == c.progress.Table {
			extent, err := c.reader.Measure(ctx, &pg.Scan{OID: oid})
			if err != nil {
				return err
			}
			if !extent.SystemColumns {
				c.source.log.InfoContext(ctx, "the role may not read the table's ctid and xmin, so its copy starts over", "table", entry.String())
				continue
			}
		}
		t := newTableState(oid, newLineage(c.catalog.tables[oid], entry.Version, envelope.Following))
		c.ByKey[oid] = t
		if missed.touched[entry.ID] {
			if err := c.update(ctx, t, rowRange{condition: " AND " + written.condition()}); err != nil {
				return err
			}
		}
		if entry.ID == c.progress.Table && t.Current.live() {
			unfinished = t
			if missed.touched[entry.ID] {
				c.progress.Updated = append(c.progress.Updated, written)
			}
		}
	}
	if unfinished == nil {
		return nil
	}
	rest := rowRange{from: c.progress.Page}
	for _, w := range c.progress.Updated {
		rest.condition += " AND NOT " + w.condition()
	}
	c.source.log.InfoContext(ctx, "going on with the copy", "table", unfinished.Current.entry.String(), "from_page", rest.from)
	return c.readRows(ctx, unfinished, rest)
}

// update dates its rows after every commit that the snapshot sees, and before the next.
func (c *fullSnapshot) update(ctx context.Context, t *tableState, rows rowRange) error {
	change := envelope.Change{Op: envelope.Update, Origin: c.marker.Origin}
	change.Origin.LSN--
	change.Origin.CommitLSN--
	tableErr, err := c.reader.read(ctx, c.catalog.tables[t.oid], t.Current.entry, rows, func(described *envelope.Table, row envelope.Row) error {
		change.Table, change.After = described, row
		if row == nil {
			return nil
		}
		return c.out.Change(ctx, &change)
	})
	if tableErr != nil {
		c.skipTable(ctx, t, tableErr)
	}
	return err
}

// dropSupersededPosition drops the position of a checkpoint that a copy has since set out to replace, and made the slot anew for.
func (s *Source) dropSupersededPosition(from envelope.Checkpoint) envelope.Checkpoint {
	if from.Draft != nil && from.Draft.Position.Source == s.identity {
		from.Position = envelope.Position{}
	}
	return from
}
