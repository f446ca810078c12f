package warehouse

import (
	"math"
	"slices"
	"time"
)

// A table that the source drops gets the status "retired". The table and its $changes stay for a while under another
// name, so that a new table can take the old name. Its $history is renamed with it, and never expires.

const (
	// forever is the Retention under which nothing expires.
	forever = time.Duration(math.MaxInt64)
	// shortestRetirement is the least time that a retired table is kept, however short the Retention.
	shortestRetirement = 7 * 24 * time.Hour
)

// retire returns the next state of a table that is gone from the source. The table still receives the rows of the
// layout's first batch, which holds its last changes.
func (f Inventory) retire(old *Table, layout int64) *Table {
	next := old.clone()
	next.Status, next.Reason = retired, "it was dropped from the source"
	next.RetiredAt, next.RetiredIn = f.now.UTC().Truncate(time.Second), layout
	next.Name, next.Built.Live, next.Blocked = "", 0, false
	if !old.Active() {
		next.Lineage = ""
	}
	f.noteMissingObjects(old, next)
	return next
}

// RetiredName returns the name that a table gets when it is retired, unless that name is taken.
func RetiredName(table string, at time.Time) string {
	return table + "$dropped_" + at.Format("20060102")
}

func (t *Table) retiredName() string { return RetiredName(t.baseName(), t.RetiredAt) }

// noteMissingObjects records which objects a user has dropped, for a table that is no longer mirrored. Nothing
// recreates those objects.
func (f Inventory) noteMissingObjects(old, next *Table) {
	if !f.has(old, old.changesTableSuffix()) {
		next.resetChanges(0)
	}
	if !f.has(old, liveSuffix) {
		next.Built.Live = 0
	}
	if !f.isIntact(old) {
		next.Lineage, next.Built.Live = "", 0
	}
	if !f.hasHistory(old) {
		next.History = History{}
	}
	if !f.has(old, "") && next.Built.Changes == 0 && next.History.Built == 0 {
		next.Status = dropped
	}
}

func (p Plan) hasExpired(t *Table, now time.Time) bool {
	return t.Status == retired && !t.Expired && p.Retention != forever && now.Sub(t.RetiredAt) > max(p.Retention, shortestRetirement)
}

// HasExpiredTable reports whether a table that a migration left retired has since expired. Migrating to the same layout
// again drops that table.
func (p Plan) HasExpiredTable(m Migration, now time.Time) bool {
	return slices.ContainsFunc(m.all(), func(t *Table) bool { return p.hasExpired(t, now) })
}
