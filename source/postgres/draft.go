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

// A draft is the token of a copy that is under way. Each table that is listed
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
type draft struct {
	// Start is the bookmark of the slot.
	Start string `json:"start"`
	// At is the LSN of the snapshot, and Horizon the oldest transaction that it did not see.
	At      uint64 `json:"at"`
	Horizon uint64 `json:"horizon"`
	// Spent is the copy's. It keeps the rows of a table that has started over from being taken for a later version's.
	Spent map[string]int `json:"spent,omitempty"`
	// Table has been read up to Page, and has had the rows of the Updated transactions from all pages.
	Table   string    `json:"table"`
	Page    int64     `json:"page"`
	Updated []writers `json:"updated,omitempty"`
}

// writers are the transactions from one up to, but not including, another.
type writers [2]uint64

// condition is true of their rows.
func (w writers) condition() string {
	return fmt.Sprintf("(xmin::text::bigint - %d) & 4294967295 < %d", w[0], w[1]-w[0])
}

func (d draft) String() string {
	token, _ := json.Marshal(d) // nothing in it can fail
	return string(token)
}

// resume reads the rest of a draft's tables. It reports false if the copy has to start over.
func (c *fullCopy) resume(ctx context.Context, first *look, stored *envelope.Checkpoint) (bool, error) {
	if stored == nil {
		return false, nil
	}
	c.drafted = true
	if err := c.adoptDraft(ctx, first, stored); errors.Is(err, envelope.ErrNeedsSnapshot) {
		c.source.log.WarnContext(ctx, "the copy that was cut short starts over", "because", err)
		c.drafted = false
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := c.out.ResumeCopy(ctx); err != nil {
		return false, err
	}
	maps.Copy(c.spent, c.draft.Spent)
	c.spend(stored.Tables)
	meanwhile, err := c.readInterim(ctx, slices.DeleteFunc(slices.Clone(stored.Tables), func(t *envelope.Table) bool { return !c.stillHolds(t) }))
	if errors.Is(err, envelope.ErrNeedsSnapshot) { // too late to start over now
		c.drafted = false
		return false, source.Interrupted(fmt.Errorf("the copy that was cut short starts over: %v", err)) //nolint:errorlint // so that it is retried
	} else if err != nil {
		return false, err
	}
	return true, c.mend(ctx, stored.Tables, meanwhile)
}

// adoptDraft takes the new snapshot, from a slot that lasts only that long.
func (c *fullCopy) adoptDraft(ctx context.Context, first *look, stored *envelope.Checkpoint) error {
	s := c.source
	if stored.Position.Source != s.identity || json.Unmarshal([]byte(stored.Position.Token), &c.draft) != nil {
		return needsCopy("it was of another source")
	}
	for _, t := range stored.Tables {
		if first.tables[s.ids.oid(t.ID)] == nil { // whose rows could no longer be kept from a sink, nor made whole
			return needsCopy("table %s is gone, or no longer selected", t)
		}
	}
	start, err := s.resumePoint(ctx, envelope.Position{Token: c.draft.Start})
	if err == nil {
		err = s.checkPublication(first, start.to)
	}
	if err != nil {
		return pg.Classify(err)
	}
	if start.to.exclusions != s.hashExclusions() {
		return needsCopy("other columns are excluded")
	}
	repl, err := pg.ConnectForReplication(ctx, s.address)
	if err != nil {
		return err
	}
	defer func() { _ = repl.Close(ctx) }()
	s.log.InfoContext(ctx, "taking a new snapshot to go on with the copy, which waits for open transactions to end")
	at, exported, err := temporarySlot().Create(ctx, repl)
	if errors.Is(err, pg.ErrNoFreeSlot) {
		return needsCopy("going on takes a second replication slot for a moment, and none is free")
	} else if err != nil {
		return pg.Classify(err)
	}
	c.slot = start.to.reached
	return c.adopt(ctx, exported, at)
}

// stillHolds reports whether a table is to the snapshot just what it was when it was begun.
func (c *fullCopy) stillHolds(entry *envelope.Table) bool {
	now := c.look.tables[c.source.ids.oid(entry.ID)]
	return now != nil && c.source.flaw(c.look, now) == nil && now.describes(entry)
}

// mend takes steps 2 and 3.
func (c *fullCopy) mend(ctx context.Context, drafted []*envelope.Table, meanwhile *interim) error {
	written := writers{c.draft.Horizon, c.marker.Origin.TxID}
	var unfinished *tracker
	for _, entry := range drafted {
		if !meanwhile.followed(entry) {
			c.source.log.InfoContext(ctx, "the table has been altered, rewritten or written to without a key, and its copy starts over", "table", entry.String())
			continue
		}
		oid := c.source.ids.oid(entry.ID)
		if meanwhile.touched[entry.ID] || entry.ID == c.draft.Table {
			extent, err := c.reader.Measure(ctx, &pg.Scan{OID: oid})
			if err != nil {
				return err
			}
			if !extent.SystemColumns {
				c.source.log.InfoContext(ctx, "the role may not read the table's ctid and xmin, so its copy starts over", "table", entry.String())
				continue
			}
		}
		t := &tracker{oid: oid, shown: newLineage(c.look.tables[oid], entry.Version, envelope.Following)}
		c.trackers[oid] = t
		if meanwhile.touched[entry.ID] {
			if err := c.update(ctx, t, portion{condition: " AND " + written.condition()}); err != nil {
				return err
			}
		}
		if entry.ID == c.draft.Table && t.shown.live() {
			unfinished = t
			if meanwhile.touched[entry.ID] {
				c.draft.Updated = append(c.draft.Updated, written)
			}
		}
	}
	if unfinished == nil {
		return nil
	}
	rest := portion{from: c.draft.Page}
	for _, w := range c.draft.Updated {
		rest.condition += " AND NOT " + w.condition()
	}
	c.source.log.InfoContext(ctx, "going on with the copy", "table", unfinished.shown.entry.String(), "from_page", rest.from)
	return c.copyRows(ctx, unfinished, rest)
}

// update dates its rows after every commit that the snapshot sees, and before the next.
func (c *fullCopy) update(ctx context.Context, t *tracker, part portion) error {
	change := envelope.Change{Op: envelope.Update, Origin: c.marker.Origin}
	change.Origin.LSN--
	change.Origin.CommitLSN--
	refusal, err := c.reader.read(ctx, c.look.tables[t.oid], t.shown.entry, part, func(shaped *envelope.Table, row envelope.Row) error {
		change.Table, change.After = shaped, row
		if row == nil {
			return nil
		}
		return c.out.Change(ctx, &change)
	})
	if refusal != nil {
		c.leaveOut(ctx, t, refusal)
	}
	return err
}

// pendingCopy drops the position of a checkpoint that a copy has since set out to replace, and made the slot anew for.
func (s *Source) pendingCopy(from envelope.Checkpoint) envelope.Checkpoint {
	if from.Draft != nil && from.Draft.Position.Source == s.identity {
		from.Position = envelope.Position{}
	}
	return from
}
