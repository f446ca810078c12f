package warehouse

import (
	"math"
	"slices"
	"time"
)

// A table that the source drops is retired: the table and its $changes stay
// under another name, so that a new table can take the old one.

const (
	// forever is the Retention under which nothing expires.
	forever = time.Duration(math.MaxInt64)
	// shortestRetirement is how long a retired table stays under a shorter Retention.
	shortestRetirement = 7 * 24 * time.Hour
)

// retire returns what stays of a table that is gone from the source. It still
// takes the rows of the layout's first batch, which hold its last changes.
func (f Found) retire(old *Table, layout int64) *Table {
	next := old.clone()
	next.Status, next.Reason = retired, "it was dropped from the source"
	next.RetiredAt, next.RetiredIn = f.now.UTC().Truncate(time.Second), layout
	next.Name, next.Built.Live, next.Blocked = "", 0, false
	if !old.Active() {
		next.Lineage = ""
	}
	f.forgetMissing(old, next)
	return next
}

// RetiredName returns the name that a table asks for when it is retired.
func RetiredName(table string, at time.Time) string {
	return table + "$dropped_" + at.Format("20060102")
}

func (t *Table) retiredName() string { return RetiredName(t.SourceName, t.RetiredAt) }

// forgetMissing takes note of the objects that a user has dropped, of a table
// that is no longer mirrored. Nothing makes those again.
func (f Found) forgetMissing(old, next *Table) {
	if !f.has(old, old.historySuffix()) {
		next.forgetHistory(0)
	}
	if !f.has(old, liveSuffix) {
		next.Built.Live = 0
	}
	if !f.isWhole(old) {
		next.Lineage, next.Built.Live = "", 0
	}
	if !f.has(old, "") && next.Built.Changes == 0 {
		next.Status = dropped
	}
}

func (p Plan) hasExpired(t *Table, now time.Time) bool {
	return t.Status == retired && p.Retention != forever && now.Sub(t.RetiredAt) > max(p.Retention, shortestRetirement)
}

// Overdue reports whether a table that a migration left retired has since
// expired. Migrating to the same layout again drops it.
func (p Plan) Overdue(m Migration, now time.Time) bool {
	return slices.ContainsFunc(m.all(), func(t *Table) bool { return p.hasExpired(t, now) })
}
