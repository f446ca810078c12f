package postgres

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// tableState is all that a run knows of one mirrored table. It implements tablestate.Table.
type tableState struct {
	tablestate.State[lineage]
	oid uint32

	// relation is the table's last Relation message, and unmirrored maps its rows while no lineage takes them. Each is
	// nil until a change needs it.
	relation   *relationColumns
	unmirrored *rowMapper

	// reconciling is the reconciliation of the table's stale regions, if one is under way and nothing has invalidated it.
	reconciling *reconciliation

	// setbacks counts the times in a row that a re-snapshot or a reconciliation has given up a transaction snapshot, and
	// with it the work done in it.
	setbacks int
	// lastAttempt is the transaction snapshot of the last re-snapshot, or nil.
	lastAttempt *pg.Visibility
	// writers are the transactions that may have written to the table before it was published as it is. writersListed
	// is the stamp of the listing for which they were looked up.
	writers       pg.Writers
	writersListed string
}

func newTableState(oid uint32, current *lineage) *tableState {
	return &tableState{State: tablestate.State[lineage]{Current: current}, oid: oid}
}

func (t *tableState) Key() uint32                       { return t.oid }
func (*tableState) Entry(l *lineage) *envelope.Table    { return l.entry }
func (t *tableState) Revise(edit func(*envelope.Table)) { t.Current.revise(edit) }

func (t *tableState) lineages() []*lineage {
	if t.Next != nil {
		return []*lineage{t.Current, t.Next}
	}
	return []*lineage{t.Current}
}
