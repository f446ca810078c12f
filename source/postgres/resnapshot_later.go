package postgres

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// maxLaterBytes bounds the laterChanges of all tables together. A key takes roughly keyOverhead beyond its text.
const maxLaterBytes, keyOverhead = 32 << 20, 96

// errOvertaken ends a scan whose rows can no longer be brought up to date.
var errOvertaken = source.Interrupted(errors.New("the table changes faster than the rows that were written meanwhile can be read"))

// laterChanges lets the rows of a transaction snapshot be sent as updates while the replication stream goes on. It
// follows the changes that the transaction snapshot does not see, so that no update takes a row back in time:
//
//   - A row that has had no such change is sent as it is.
//   - A row that has since been deleted, or sent with all its values, is left out.
//   - Any other row is sent as its last change has it, with the absent values taken from the transaction snapshot.
type laterChanges struct {
	seen pg.Visibility
	// changed has every key that a change has concerned. The row that the transaction snapshot has under the key is left
	// out, unless it has a partialRow here. latest has those same partialRows by the keys that they have now.
	changed, latest map[string]*partialRow
	// partial is set once any of the changes has had an absent value.
	partial bool
	// room is the number of bytes that are left. It is shared with other tables.
	room *int
	// lost is set once a change could not be followed.
	lost bool
	key  []byte
}

// A partialRow is a row whose changes have all left some value absent.
type partialRow struct {
	// update has the row's values as far as they are known. It is nil once the row needs none from the transaction
	// snapshot.
	update *envelope.Change
}

func newLaterChanges(seen pg.Visibility, room *int) *laterChanges {
	return &laterChanges{seen: seen, changed: map[string]*partialRow{}, latest: map[string]*partialRow{}, room: room}
}

// note follows a change of a transaction.
func (l *laterChanges) note(c *envelope.Change, tx pg.Transaction) {
	if l.seen.Sees(tx) {
		return
	}
	partial := lacksValue(c.After)
	l.partial = l.partial || partial
	// On a standby, the transaction snapshot may have the row under either of its keys.
	if l.lost = l.lost || c.Op == envelope.Truncate || *l.room < 0 || (partial && !l.seen.Misses(tx)); l.lost {
		return
	}
	old := c.Before
	if old == nil {
		old = c.After
	}
	oldKey := string(l.keyOf(c.Table, old))
	row := l.latest[oldKey]
	delete(l.latest, oldKey)
	if l.add(oldKey) && partial {
		row = &partialRow{}
		l.changed[oldKey] = row
	} else if row != nil && row.update == nil {
		row = nil
	}
	newKey := oldKey
	if c.KeyChanged() {
		newKey = string(l.keyOf(c.Table, c.After))
		l.add(newKey)
	}
	if row != nil && l.follow(row, c) {
		l.latest[newKey] = row
	}
}

// add records that a key has been changed, and reports whether that is new.
func (l *laterChanges) add(key string) bool {
	_, known := l.changed[key]
	if !known {
		l.changed[key] = nil
		*l.room -= keyOverhead + len(key)
	}
	return !known
}

// follow applies a change to a partialRow, and reports whether the row still lacks a value.
func (l *laterChanges) follow(row *partialRow, c *envelope.Change) bool {
	update := &envelope.Change{Table: c.Table, Op: envelope.Update, After: slices.Clone(c.After), Origin: c.Origin}
	if row.update != nil {
		fillAbsent(update, row.update)
		*l.room += sizeOf(row.update.After)
	}
	if row.update = nil; !lacksValue(update.After) {
		return false
	}
	update.After = cloneRow(update.After)
	update.Origin.LSN++ // It sorts right after the change.
	row.update = update
	*l.room -= sizeOf(update.After)
	return true
}

// bringUpToDate returns the update to send for a row of the transaction snapshot, or nil.
func (l *laterChanges) bringUpToDate(read *envelope.Change) (*envelope.Change, error) {
	if l.lost {
		return nil, errOvertaken
	}
	switch row, changed := l.changed[string(l.keyOf(read.Table, read.After))]; {
	case !changed:
		return read, nil
	case row == nil || row.update == nil:
		return nil, nil
	default:
		update := row.update
		*l.room, row.update = *l.room+sizeOf(update.After), nil
		fillAbsent(update, read)
		return update, nil
	}
}

// keyOf returns a row's key, which is valid until the next call.
func (l *laterChanges) keyOf(t *envelope.Table, row envelope.Row) []byte {
	l.key = l.key[:0]
	for _, i := range t.Key {
		l.key = append(binary.AppendUvarint(l.key, uint64(len(row[i].Text))), row[i].Text...)
	}
	return l.key
}

// fillAbsent gives the absent values of a change's new row those of an earlier change, which may have other columns.
func fillAbsent(c, earlier *envelope.Change) {
	for i, value := range c.After {
		if value.State != envelope.Absent {
			continue
		}
		if at := columnIndex(earlier.Table.Columns, c.Table.Columns[i].ID); at >= 0 {
			c.After[i] = earlier.After[at]
		}
	}
}

// sizeOf returns roughly the memory that a partialRow with these values takes.
func sizeOf(row envelope.Row) int {
	const change = 256
	return change + keyOverhead + rowBytes(row)
}
