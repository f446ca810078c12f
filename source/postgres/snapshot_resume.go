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

// A snapshotProgress is the token of a snapshot checkpoint, which saves the progress of an initial snapshot. Each table
// that the checkpoint lists as Following has been read to its end, except for Table.
//
// A transaction snapshot ends with its process, so the reading goes on under a new one. The slot has stayed, and the
// rows that were read are brought up to the new transaction snapshot:
//
//  1. The log in between tells which keys have gone, and those are deleted.
//  2. Every row that has been written in between is sent as an update.
//  3. The unread pages give the other rows, which have not moved.
//
// A row's xmin has only 32 bits, and an ancient row that is taken for a new one just goes through step 2 instead of
// step 3. A table starts over if its definition or its file has changed, or if it has been written to and has no key.
// So does a table that needs step 2 or 3, if the role may not read xmin and ctid.
type snapshotProgress struct {
	// Start is the resumeToken of the slot.
	Start string `json:"start"`
	// At is the LSN of the transaction snapshot, and Horizon is the oldest transaction that it did not see.
	At      uint64 `json:"at"`
	Horizon uint64 `json:"horizon"`
	// UsedVersions is fullSnapshot.usedVersions. It keeps the rows of a table that has started over from being taken
	// for those of a later version.
	UsedVersions map[string]int `json:"spent,omitempty"`
	// Table is the ID of the table that was being read. It has been read up to Page, and the rows that the Updated
	// transactions wrote have been sent from all its pages.
	Table   string     `json:"table"`
	Page    int64      `json:"page"`
	Updated []xidRange `json:"updated,omitempty"`
}

// An xidRange is the transactions from one ID up to, but not including, another.
type xidRange [2]uint64

// condition returns an SQL condition that is true of the rows that the transactions wrote.
func (w xidRange) condition() string {
	return fmt.Sprintf("(xmin::text::bigint - %d) & 4294967295 < %d", w[0], w[1]-w[0])
}

func (d snapshotProgress) String() string {
	token, _ := json.Marshal(d) // Encoding this type cannot fail.
	return string(token)
}

// resume reads the rest of the tables of a snapshot checkpoint. It reports false if the snapshot has to start over.
func (c *fullSnapshot) resume(ctx context.Context, first *catalogSnapshot, stored *envelope.Checkpoint) (bool, error) {
	if stored == nil {
		return false, nil
	}
	c.saved = true
	if err := c.importForResume(ctx, first, stored); errors.Is(err, envelope.ErrNeedsSnapshot) {
		c.source.log.WarnContext(ctx, "the interrupted snapshot starts over", "because", err)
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
	if errors.Is(err, envelope.ErrNeedsSnapshot) { // It is too late for this run to start over.
		c.saved = false
		return false, source.Interrupted(fmt.Errorf("the interrupted snapshot starts over: %v", err)) //nolint:errorlint // With %w it would not be retried.
	} else if err != nil {
		return false, err
	}
	return true, c.catchUp(ctx, stored.Tables, missed)
}

// importForResume checks that a snapshot checkpoint can be resumed, and takes the new transaction snapshot from a
// temporary slot.
func (c *fullSnapshot) importForResume(ctx context.Context, first *catalogSnapshot, stored *envelope.Checkpoint) error {
	s := c.source
	if stored.Position.Source != s.identity || json.Unmarshal([]byte(stored.Position.Token), &c.progress) != nil {
		return needsSnapshot("the snapshot checkpoint is from another source")
	}
	for _, t := range stored.Tables {
		// The stored rows of such a table could neither be kept from a sink nor be completed.
		if first.tables[s.ids.oid(t.ID)] == nil {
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
	s.server.LogSlotWait(ctx, s.log, "taking a new transaction snapshot to resume the initial snapshot")
	at, exported, err := pg.TemporarySlot("snapshot").Create(ctx, repl)
	if errors.Is(err, pg.ErrNoFreeSlot) {
		return needsSnapshot("resuming takes a second replication slot for a moment, and none is free")
	} else if err != nil {
		return pg.Classify(err)
	}
	c.slot = start.to.reached
	return c.importSnapshot(ctx, exported, at)
}

// isUnchanged reports whether the new transaction snapshot sees a table's definition just as it was when its reading
// began.
func (c *fullSnapshot) isUnchanged(entry *envelope.Table) bool {
	now := c.catalog.tables[c.source.ids.oid(entry.ID)]
	return now != nil && c.source.validateTable(c.catalog, now) == nil && now.describes(entry)
}

// catchUp takes steps 2 and 3 of snapshotProgress.
func (c *fullSnapshot) catchUp(ctx context.Context, entries []*envelope.Table, missed *missedChanges) error {
	written := xidRange{c.progress.Horizon, c.marker.Origin.TxID}
	var unfinished *tableState
	for _, entry := range entries {
		if !missed.followed(entry) {
			c.source.log.InfoContext(ctx, "the table has been altered, rewritten or written to without a key, and its snapshot starts over",
				"table", entry.String())
			continue
		}
		oid := c.source.ids.oid(entry.ID)
		if missed.touched[entry.ID] || entry.ID == c.progress.Table {
			extent, err := c.reader.Measure(ctx, &pg.Scan{OID: oid})
			if err != nil {
				return err
			}
			if !extent.SystemColumns {
				c.source.log.InfoContext(ctx, "the role may not read the table's ctid and xmin, so its snapshot starts over",
					"table", entry.String())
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
	c.source.log.InfoContext(ctx, "resuming the snapshot", "table", unfinished.Current.entry.String(), "from_page", rest.from)
	return c.readRows(ctx, unfinished, rest)
}

// update sends a range of rows of a table as updates. It places them after every commit that the transaction snapshot
// sees, and before the next.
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

// dropSupersededPosition removes the position from a checkpoint if a new snapshot of every table has begun since,
// because that snapshot has made the slot anew.
func (s *Source) dropSupersededPosition(from envelope.Checkpoint) envelope.Checkpoint {
	if from.Draft != nil && from.Draft.Position.Source == s.identity {
		from.Position = envelope.Position{}
	}
	return from
}
