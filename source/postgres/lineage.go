package postgres

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A lineage is one snapshot of a table, carried forward by the changes in the log. It does no I/O.
type lineage struct {
	entry *envelope.Table // as checkpoints list it, but see listed
	meta  tableMeta
	drift schemaDrift // as of the latest catalog snapshot

	attnums []int16    // of the columns in the last Relation message; nil until they are matched
	mapper  *rowMapper // nil until the next change

	// copying is what listed has made of the entry copyingFor.
	copying, copyingFor *envelope.Table
}

// newLineage returns a lineage that starts at the transaction snapshot in which a table was described. Its columns have
// no missing values, since the snapshot reads every column of every row.
func newLineage(t *table, version int, status envelope.Status) *lineage {
	l := &lineage{entry: t.Table, meta: t.meta()}
	l.revise(func(e *envelope.Table) {
		e.Version, e.Copy, e.Status = version, version, status
		for i := range e.Columns {
			e.Columns[i].Fill = nil
		}
	})
	return l
}

func resumeLineage(entry *envelope.Table) (*lineage, error) {
	l := &lineage{entry: entry}
	if err := json.Unmarshal(entry.Memo, &l.meta); err != nil {
		return nil, fmt.Errorf("read what was stored of table %s: %w", entry, err)
	}
	return l, nil
}

// oid returns the table's OID in the database that the table metadata came from.
func (l *lineage) oid() uint32 { return cmp.Or(l.meta.OID, parseOID(l.entry.ID)) }

// describes reports whether a snapshot of the table as it is now would start with a stored entry.
// How the table came to be selected, and which columns it lacks, makes no difference to its rows.
func (t *table) describes(entry *envelope.Table) bool {
	stored, err := resumeLineage(entry)
	if err != nil {
		return false
	}
	now := newLineage(t, entry.Version, envelope.Following)
	now.meta.tableSelection, now.meta.Exclusions = stored.meta.tableSelection, stored.meta.Exclusions
	if stored.meta.Bounds == nil { // An earlier release stored none.
		now.meta.Bounds = nil
	}
	now.revise(func(e *envelope.Table) { e.Excluded = entry.Excluded })
	was, _ := json.Marshal(entry) // Encoding this type cannot fail.
	is, _ := json.Marshal(now.entry)
	return bytes.Equal(was, is)
}

// revise replaces the entry, if the edit or a change of the table metadata makes any difference to it.
func (l *lineage) revise(edit func(*envelope.Table)) {
	next := *l.entry
	next.Columns = slices.Clone(next.Columns)
	edit(&next)
	for i := range next.Columns {
		next.Columns[i].Hints = envelope.Hints{}
	}
	next.Memo, _ = json.Marshal(l.meta) // Encoding this type cannot fail.
	if !reflect.DeepEqual(&next, l.entry) {
		l.entry, l.mapper = &next, nil
	}
}

// live reports whether the lineage takes changes.
func (l *lineage) live() bool {
	return l != nil && (l.entry.Status == envelope.Following || l.entry.Status == envelope.Incoming)
}

// observe checks the lineage for schema drift against a new catalog snapshot's description of the table, which is nil
// if the table is not in it.
func (l *lineage) observe(now *table) {
	l.mapper = nil
	if now == nil {
		l.drift = schemaDrift{reason: "it is gone from the source, or no longer selected", visibleInLog: true}
		return
	}
	if l.drift = detectDrift(l.entry, &l.meta, now); l.drift == (schemaDrift{}) {
		l.meta.fingerprint = now.fingerprint()
	}
	l.applySelection(now)
}

// applySelection takes over a table's selector and exclusions. A column that is newly
// excluded leaves the entry at once, so that sinks erase it even from a quarantined
// table. Only a column that the stored rows cannot do without stays until a new snapshot.
func (l *lineage) applySelection(now *table) {
	l.meta.tableSelection = now.selection()
	key := keyIDs(l.entry)
	columns := slices.DeleteFunc(slices.Clone(l.entry.Columns), func(c envelope.Column) bool {
		return now.excluded[int16(c.ID)] != "" && !slices.Contains(key, c.ID)
	})
	if len(columns) > 0 && len(columns) < len(l.entry.Columns) {
		l.setColumns(columns)
	}
	l.revise(func(e *envelope.Table) {
		e.Excluded = nil
		for _, column := range now.Excluded {
			if columnIndex(e.Columns, column.ID) < 0 {
				e.Excluded = append(e.Excluded, column)
			}
		}
	})
}

// applyCatalog adopts the latest description of the table, which showed no schema drift, once the replication stream
// has passed it.
func (l *lineage) applyCatalog(now *table) {
	l.meta.baseline = now.baseline()
	l.setColumns(now.Columns)
}

// setColumns replaces the entry's columns. It keeps the key, and keeps the missing values, because a rewrite of the
// table removes them from the catalog.
func (l *lineage) setColumns(columns []envelope.Column) {
	l.revise(func(e *envelope.Table) {
		e.Columns, e.Key = slices.Clone(columns), nil
		for i, column := range e.Columns {
			if was := columnIndex(l.entry.Columns, column.ID); was >= 0 {
				e.Columns[i].Fill = l.entry.Columns[was].Fill
			}
		}
		for _, id := range keyIDs(l.entry) {
			e.Key = append(e.Key, columnIndex(columns, id))
		}
	})
}
