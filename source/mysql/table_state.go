package mysql

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// A tableState follows one table. It does no I/O.
type tableState struct {
	tablestate.State[envelope.Table]
	source *Source
	meta   tableMeta
	mapper *rowMapper // nil until a change needs it

	// yielded is set if its last copy ended for DDL on any table. Its next one comes first, while the snapshot holds no other lock.
	yielded bool
}

// tableMeta is stored with each checkpoint, as the table's Memo. Its format is the token's.
type tableMeta struct {
	// Definition is that at the checkpoint, or nil if it is not known.
	Definition *ddl.Table `json:"definition,omitempty"`
	// LastID is the highest that a column has had.
	LastID int `json:"last"`
	// Listed is the name in Tables that has selected it, which goes on doing so after a rename.
	Listed string `json:"listed,omitempty"`
	// Excluded follow their columns through renames. Spent are those whose columns were dropped.
	Excluded          []exclusion `json:"excluded,omitempty"`
	DroppedExclusions []exclusion `json:"spent,omitempty"`
	// Aliases and RenamedTables are the Source's. Every table has them all, so that they outlive any one table.
	Aliases       []alias        `json:"aliases,omitempty"`
	RenamedTables []renamedTable `json:"renamed_tables,omitempty"`
	// AddedLater is set if the table was selected after the mirror's first snapshot.
	AddedLater bool `json:"later,omitempty"`
	// Replacement, unless it is empty, gives the table's next copy a new ID.
	Replacement replacement `json:"fate,omitempty"`
	// CascadeParents are the foreign keys through which a cascade may reach it.
	CascadeParents []ddl.Reference `json:"ancestors,omitempty"`
}

func readMeta(entry *envelope.Table) (m tableMeta, err error) {
	if entry.Connector == "" { // it was copied from another kind of source
		return m, nil
	}
	if err := json.Unmarshal(entry.Memo, &m); err != nil {
		return m, fmt.Errorf("read what was stored of table %s: %w", entry, err)
	}
	return m, nil
}

func nameOf(t *envelope.Table) ddl.Name { return ddl.Name{Database: t.Schema, Table: t.Name} }

// tableID makes an ID of a name and what tells the table from others of that name.
func tableID(name ddl.Name, salt string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name.SQL()+salt)))
}

// newTableState takes the position at which the table was first seen.
func (s *Source) newTableState(name ddl.Name, position string) *tableState {
	entry := &envelope.Table{
		ID: tableID(name, position), Database: name.Database, Schema: name.Database, Name: name.Table,
		Connector: s.server.Connector(), Status: envelope.Copying, Reason: tablestate.ReasonNew,
	}
	return &tableState{State: tablestate.State[envelope.Table]{Current: entry}, source: s, meta: tableMeta{Listed: s.listing(name)}}
}

func (t *tableState) Key() ddl.Name                               { return nameOf(t.Current) }
func (*tableState) Entry(lineage *envelope.Table) *envelope.Table { return lineage }

// Revise replaces shown, if an edit of it or of the memo has changed anything.
func (t *tableState) Revise(edit func(*envelope.Table)) {
	next := *t.Current
	edit(&next)
	t.annotate(&next)
	t.mapper = nil
	if !reflect.DeepEqual(&next, t.Current) {
		t.Current = &next
	}
}

// adoptDefinition takes a definition from the server, whose columns keep the IDs that their names had. It reports why it cannot be mirrored.
func (t *tableState) adoptDefinition(d definition) error {
	next := d.Clone()
	t.findExcluded(next)
	for i, c := range next.Columns {
		if e := t.exclusionOf(c.Name); e != nil && e.ID != 0 {
			next.Columns[i].ID = e.ID
		} else if was := slices.IndexFunc(t.Current.Columns, func(old envelope.Column) bool { return old.Name == c.Name }); was >= 0 && !t.excludesID(t.Current.Columns[was].ID) {
			next.Columns[i].ID = t.Current.Columns[was].ID
		} else {
			t.meta.LastID++
			next.Columns[i].ID = t.meta.LastID
		}
	}
	next.LastID, t.meta.CascadeParents = t.meta.LastID, d.cascadeParents
	t.setDefinition(next)
	return t.validate()
}

// setDefinition takes the next definition, which may be nil. Its columns have the IDs of the last, if that is known.
func (t *tableState) setDefinition(next *ddl.Table) {
	t.meta.Definition, t.mapper = next, nil
	if next != nil {
		t.meta.LastID = max(t.meta.LastID, next.LastID)
		t.exclude(next.Columns)
		return
	}
	var mirrored []ddl.Column
	for _, c := range t.Current.Columns {
		mirrored = append(mirrored, ddl.Column{ID: c.ID, Name: c.Name})
	}
	t.exclude(mirrored)
}

// mirrored returns the indexes of the definition's columns that are not excluded, in the order of their IDs.
func (t *tableState) mirrored() (indexes []int) {
	columns := t.meta.Definition.Columns
	for i, c := range columns {
		if t.exclusionOf(c.Name) == nil {
			indexes = append(indexes, i)
		}
	}
	slices.SortFunc(indexes, func(a, b int) int { return columns[a].ID - columns[b].ID })
	return indexes
}

// validate reports why the definition cannot be mirrored.
func (t *tableState) validate() error {
	if err := t.missingExclusion(); err != nil {
		return err
	}
	d, mirrored := t.meta.Definition, t.mirrored()
	for _, name := range d.Key {
		if e := t.exclusionOf(name); e != nil && e.Resembles {
			return fmt.Errorf("the key column %s of table %s may hold the values of the excluded column %s; mirror it with --allow-columns %[2]s.%[1]s, or exclude the table", name, t.Current, e.Given)
		}
	}
	switch {
	case d.Versioned:
		return check.Errorf("table %s has system versioning, whose binlog shows history as rows", t.Current).WithFix("exclude the table")
	case d.Engine != "innodb":
		return check.Errorf("table %s has the engine %s, which gives no consistent snapshot", t.Current, d.Engine).
			WithFix("run ALTER TABLE %s ENGINE=InnoDB, or exclude it", t.Key().SQL())
	case mirrored == nil || slices.ContainsFunc(d.Key, func(name string) bool { return !slices.Contains(mirrored, d.Find(name)) }):
		return check.Errorf("table %s would lose a column of its key, or its last one", t.Current).
			WithFix("exclude another column, or the table")
	}
	for _, i := range mirrored {
		if err := value.CheckLabels(&d.Columns[i]); err != nil {
			return fmt.Errorf("table %s: %w", t.Current, err)
		}
	}
	return nil
}

// columnsAndKey returns the columns and the key that the definition gives, with their hints.
func (t *tableState) columnsAndKey() (columns []envelope.Column, key []int) {
	d := t.meta.Definition
	if d == nil {
		return nil, nil
	}
	mirrored := t.mirrored()
	for _, i := range mirrored {
		c := d.Columns[i]
		if c.Type == "json" && t.source.server.MariaDB { // as its catalog has it
			c.Type = "longtext"
		}
		columns = append(columns, value.Describe(&c))
	}
	for _, name := range d.Key {
		key = append(key, slices.Index(mirrored, d.Find(name)))
	}
	return columns, key
}

// newLineage returns the table for a new copy.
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
	entry.Memo, _ = json.Marshal(t.meta) // nothing in it can fail
}

// applyColumns gives shown the definition's columns, or says why only a copy can. Those with an ID above known are new to the table.
func (t *tableState) applyColumns(known int) (reason string) {
	if err := t.validate(); err != nil {
		return err.Error()
	}
	columns, key := t.columnsAndKey()
	ids := func(columns []envelope.Column, key []int) (ids []int) {
		for _, i := range key {
			ids = append(ids, columns[i].ID)
		}
		return ids
	}
	if !slices.Equal(ids(columns, key), ids(t.Current.Columns, t.Current.Key)) {
		return "its key has changed"
	}
	for n, i := range t.mirrored() {
		c := &columns[n]
		c.Hints = envelope.Hints{}
		switch was := slices.IndexFunc(t.Current.Columns, func(old envelope.Column) bool { return old.ID == c.ID }); {
		case was >= 0 && (t.Current.Columns[was].Type != c.Type || (t.source.cfg.WholeRows && t.Current.Columns[was].Name != c.Name)):
			return "column " + c.Name + " has changed"
		case was >= 0:
			c.Fill = t.Current.Columns[was].Fill
		case c.ID <= known:
			return "column " + c.Name + " is no longer excluded"
		default:
			var sure bool
			if c.Fill, sure = value.MissingValue(&t.meta.Definition.Columns[i]); !sure || !t.source.admitsMissingValue(*c) {
				return "the binlog does not show what the new column " + c.Name + " holds"
			}
		}
	}
	t.Revise(func(e *envelope.Table) { e.Columns, e.Key = columns, key })
	return ""
}

func (s *Source) admitsMissingValue(c envelope.Column) bool {
	if c.Fill == nil {
		return true
	}
	return len(*c.Fill) <= tablestate.MaxMissingValueBytes && tablestate.AdmitsMissingValue(s.cfg, c, []byte(*c.Fill))
}
