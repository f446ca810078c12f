package mysql

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// tableState is all that a run knows of one mirrored table. It implements tablestate.Table, and does no I/O.
type tableState struct {
	tablestate.State[envelope.Table]
	source *Source
	meta   tableMeta
	mapper *rowMapper // nil until a change needs it

	// yielded is set if the table's last snapshot ended to let DDL on any table through. Its next re-snapshot reads it
	// first, while the transaction snapshot holds no other lock.
	yielded bool
	// queued is set while the table waits for its turn in the transaction snapshot of a fullSnapshot.
	queued bool
}

func nameOf(t *envelope.Table) ddl.Name { return ddl.Name{Database: t.Schema, Table: t.Name} }

// tableID makes an ID from a name and a salt, which tells the table from others of that name.
func tableID(name ddl.Name, salt string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name.SQL()+salt)))
}

// newTableState returns the state of a table that was first seen at a position.
func (s *Source) newTableState(name ddl.Name, position string) *tableState {
	entry := &envelope.Table{
		ID: tableID(name, position), Database: name.Database, Schema: name.Database, Name: name.Table,
		Connector: s.server.Connector(), Status: envelope.Copying, Reason: tablestate.ReasonNew,
	}
	return &tableState{State: tablestate.State[envelope.Table]{Current: entry}, source: s, meta: tableMeta{Listed: s.listing(name)}}
}

func (t *tableState) Key() ddl.Name                               { return nameOf(t.Current) }
func (*tableState) Entry(lineage *envelope.Table) *envelope.Table { return lineage }

// Revise replaces the current entry, if the edit or a change of the table metadata makes any difference to it.
func (t *tableState) Revise(edit func(*envelope.Table)) {
	next := *t.Current
	edit(&next)
	t.annotate(&next)
	t.mapper = nil
	if !reflect.DeepEqual(&next, t.Current) {
		t.Current = &next
	}
}

// newLineage returns the entry that a new snapshot of the table starts with.
func (t *tableState) newLineage(version int, status envelope.Status) *envelope.Table {
	next := *t.Current
	next.Version, next.Copy, next.Status, next.Reason, next.StoppedIn, next.Connector = version, version, status, "", 0, t.source.server.Connector()
	if t.meta.Replacement != "" {
		next.ID = tableID(t.Key(), t.Current.ID)
	}
	next.Columns, next.Key = t.columnsAndKey()
	for i := range next.Columns {
		next.Columns[i].Hints = envelope.Hints{}
	}
	t.annotate(&next)
	return &next
}

// annotate gives an entry its Excluded and its Memo.
func (t *tableState) annotate(entry *envelope.Table) {
	t.listExcluded(entry)
	t.meta.Aliases, t.meta.RenamedTables = t.source.aliases, t.source.renamedTables
	stored := t.meta
	stored.Definition = withoutDefaults(stored.Definition, func(column string) bool { return t.exclusionOf(column) != nil })
	entry.Memo, _ = json.Marshal(stored) // Encoding this type cannot fail.
}
