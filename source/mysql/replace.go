package mysql

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A fate says what became of the table whose rows the mirror has under a name. It is empty while the name still means that table.
type fate string

const (
	// dropped means that no table is known to have taken the name yet.
	dropped fate = "dropped"
	// replaced means that an unrelated table has.
	replaced fate = "replaced"
)

// noteFate follows a name from one table to the next.
func (r *roster) noteFate(e ddl.Effect) {
	if e.Kind == ddl.DatabaseDropped {
		for name := range r.trackers {
			if e.Touches(name) {
				r.noteFate(ddl.Effect{Kind: ddl.Dropped, Name: name})
			}
		}
		return
	}
	t := r.trackers[e.Name]
	switch {
	case t == nil || t.shown.Columns == nil || t.memo.Fate == replaced:
	case e.Kind == ddl.Dropped:
		t.memo.Fate = dropped
	case e.Kind == ddl.Renamed && e.From.IsScratch(): // pt-online-schema-change's drop_swap drops the table first.
		t.memo.Fate = ""
	case e.Kind == ddl.Renamed || (e.Kind == ddl.Created && (!e.Conditional || t.memo.Fate == dropped)):
		t.memo.Fate = replaced
	}
}

// promote makes a whole copy what the mirror has. If that is of another table, the checkpoint lists the former one as dropped.
func (r *roster) promote(t *tracker, former, copied *envelope.Table) {
	if copied.ID != former.ID {
		gone := *former
		gone.Status, gone.Reason = envelope.Dropped, ""
		r.dropped = append(r.dropped, &gone)
	}
	t.shown, t.memo.Fate = copied, ""
	t.revise(func(e *envelope.Table) { e.Status = envelope.Following })
}
