package debezium

import (
	"slices"
	"strings"
)

// AllowKey is the property that lets a column be sent in three cases: only HiddenColumns hides it, it is a hidden
// column of a key, or it is masked and has a type that no mask fits.
const AllowKey = "tailrace.column.allow.list"

// HiddenColumns keeps columns hidden through DDL. A hidden column is one that the config excludes, masks or truncates.
// The manual calls those excluded and masked columns, and an offset stores them as tailrace_hidden.
//
// The properties match names, and DDL changes names. So each hidden column keeps the name by which a property matched
// it, and the properties apply to that name as well as to the present one. Removing the property still shows the
// column. A connector stores this state in its offset.
type HiddenColumns struct {
	settings *Settings
	state    hiddenState
	// started is set once the tables of the first start are known.
	started bool
	// encoded caches Encode. It is out of date if it is empty, or if a table differs from its copy in touched.
	encoded string
	touched map[string]trackedTable
}

type hiddenState struct {
	Tables map[string]*trackedTable `json:"tables"`
	// Dropped has the hidden columns of dropped tables, which a later table may repeat.
	Dropped []*trackedTable `json:"dropped,omitempty"`
}

type trackedTable struct {
	TableName
	// Later marks a table that a wildcard selected after the first start.
	Later bool `json:"later,omitempty"`
	// Pending marks a new table that the log has not shown yet. Until then, the log may bring more names of hidden columns.
	Pending bool `json:"pending,omitempty"`
	// Replaced marks a table whose place a new table has taken. Only the latest table of a name is compared with the
	// next.
	Replaced bool `json:"replaced,omitempty"`
	// Checksum covers the table's name and its present columns. It shows that no column is new even if the offset has
	// left the columns out. It is kept only where that matters: for a Later table, and under column.include.list.
	Checksum uint32 `json:"checksum,omitempty"`
	// OmitsUnlisted marks a table whose offset has left out the columns that column.include.list lacks.
	OmitsUnlisted bool `json:"omits_unlisted,omitempty"`
	// Columns is empty for a table that hides nothing and is not Later.
	Columns []TrackedColumn `json:"columns,omitempty"`
}

// TrackedColumn is what HiddenColumns remembers of a column, which may have been dropped.
type TrackedColumn struct {
	ID   int    `json:"id,omitempty"`
	Name string `json:"name"`
	// Was is the column's name before its last rename.
	Was string `json:"was,omitempty"`
	Hiding
	// Implied marks a column that a connector with no offset would hide too, provided that it hides the column which the values come from.
	Implied bool `json:"implied,omitempty"`
}

// Hiding says why a column is hidden. The zero Hiding leaves a column to the properties alone.
type Hiding struct {
	// As is the schema.table.column that a property matched.
	As string `json:"as,omitempty"`
	// Derived marks a column that holds whole rows of the table in As, or is generated from the column in As. Such a
	// column is left out, whatever the property.
	Derived bool `json:"derived,omitempty"`
	// InKey marks a column that was in the key when it was first hidden, which stops the connector. If a hidden column
	// joins the key later, records get no key.
	InKey bool `json:"in_key,omitempty"`
	// NotText marks a column that had no character type when it was first hidden.
	NotText bool `json:"not_text,omitempty"`
	// ByChild marks a parent's column that is hidden because the parent's rows include a child's.
	ByChild bool `json:"by_child,omitempty"`
}

// SourceTable is a table as the source describes it.
type SourceTable struct {
	// ID stays the same through a rename, unless the caller reports that with RenameTable.
	ID string
	TableName
	// Ancestors has the IDs of the tables of which the table is a partition or a child, at any depth.
	Ancestors []string
	// Ahead is set for a description from the catalog, which the replication stream may not have reached.
	Ahead   bool
	Columns []SourceColumn
}

// SourceColumn is a column of a SourceTable.
type SourceColumn struct {
	// ID stays the same through a rename. If it is 0, the caller reports renames with RenameColumns.
	ID   int
	Name string
	// InKey is set for a column of the table's own key. Character is set for a type that can be masked.
	InKey, Character bool
	// Holds has the IDs of the tables whose row type is a part of the column's type.
	Holds []string
	// Inputs has the indexes of the columns from which the column is generated.
	Inputs []int
	// CopyOf is set for a migration tool's temporary column, to the name of the column that it is to replace.
	CopyOf string
}

// Active reports whether any property hides columns. If none does, nothing is tracked.
func (h *HiddenColumns) Active() bool {
	s := h.settings
	return s.columns.Include != nil || s.columns.Exclude != nil || slices.ContainsFunc(s.columnRules, func(r columnRule) bool { return r.hides || r.truncates })
}

// Track takes note of tables that are new or may have changed. The first call must have every captured table, since any
// other table then counts as selected later.
func (h *HiddenColumns) Track(tables ...SourceTable) error {
	if !h.Active() {
		return nil
	}
	t := tracker{HiddenColumns: h}
	fresh, isNew := make([][]SourceColumn, len(tables)), make([]bool, len(tables))
	for i, table := range tables {
		isNew[i] = h.started && !h.Knows(table.ID)
		fresh[i] = t.update(table)
	}
	for _, table := range tables {
		t.inherit(table)
	}
	for _, table := range tables {
		// In a copy of the table, derived columns are ordinary ones, so their names must be known first.
		t.hideDerived(table)
	}
	for i, table := range tables {
		t.hideCopies(table, fresh[i])
		if isNew[i] {
			t.hideSuccessors(table)
		}
	}
	for _, table := range tables {
		t.hideDerived(table)
		t.hideInAncestors(table)
	}
	for _, table := range tables {
		tracked := h.state.Tables[table.ID]
		if !tracked.Later && !tracked.hides() {
			tracked.Columns = nil
		}
	}
	h.started = true
	return t.Err
}

// isOf reports whether the property matched a column of a table with a given name.
func (h Hiding) isOf(table TableName) bool { return strings.HasPrefix(h.As, table.String()+".") }

func (c TrackedColumn) hidden() bool { return c.As != "" }

func (t *trackedTable) hides() bool { return slices.ContainsFunc(t.Columns, TrackedColumn.hidden) }

// Knows reports whether a table is tracked.
func (h *HiddenColumns) Knows(table string) bool { return h.state.Tables[table] != nil }

// Columns returns the tracked columns of a table. The caller must not change them.
func (h *HiddenColumns) Columns(table string) []TrackedColumn {
	if tracked := h.state.Tables[table]; tracked != nil {
		return tracked.Columns
	}
	return nil
}

// Hiding returns why a tracked column is hidden, for the column's Declaration.
func (h *HiddenColumns) Hiding(table string, id int, name string) Hiding {
	if c := h.state.Tables[table].find(id, name); c != nil {
		return c.Hiding
	}
	return Hiding{}
}

// find returns a tracked column, or nil. It matches by ID where both sides have one, and otherwise by name.
func (t *trackedTable) find(id int, name string) *TrackedColumn {
	if t == nil {
		return nil
	}
	i := slices.IndexFunc(t.Columns, func(c TrackedColumn) bool { return id != 0 && c.ID == id })
	if i < 0 {
		i = slices.IndexFunc(t.Columns, func(c TrackedColumn) bool { return (id == 0 || c.ID == 0) && c.Name == name })
	}
	if i < 0 {
		return nil
	}
	return &t.Columns[i]
}

// RenameTable gives a table another ID.
func (h *HiddenColumns) RenameTable(from, to string) {
	if tracked := h.state.Tables[from]; tracked != nil && from != to {
		h.Drop(to)
		delete(h.state.Tables, from)
		h.state.Tables[to], h.encoded = tracked, ""
	}
}

// RenameColumns renames a table's columns. The map has the new name for each old one, and may swap names.
func (h *HiddenColumns) RenameColumns(table string, renames map[string]string) {
	tracked := h.edit(table)
	if tracked == nil {
		return
	}
	for from, to := range renames {
		// A column that takes the name of a dropped one takes its place.
		_, moves := renames[to]
		if renamed, dropped := tracked.find(0, from), tracked.find(0, to); !moves && renamed != nil && dropped != nil {
			if !renamed.hidden() {
				renamed.Hiding = dropped.Hiding
			}
			tracked.Columns = slices.DeleteFunc(tracked.Columns, func(c TrackedColumn) bool { return c.Name == to })
		}
	}
	for i, c := range tracked.Columns {
		if to, renamed := renames[c.Name]; renamed {
			tracked.Columns[i].Name, tracked.Columns[i].Was = to, c.Name
		}
	}
}

// Drop forgets a table, except for the names of its hidden columns.
func (h *HiddenColumns) Drop(table string) {
	tracked := h.state.Tables[table]
	if tracked == nil {
		return
	}
	delete(h.state.Tables, table)
	h.encoded = ""
	// Tables that come and go, such as daily partitions, must not make the offset grow.
	named := h.settings.IsNamed(tracked.TableName)
	tracked.Columns = slices.DeleteFunc(tracked.Columns, func(c TrackedColumn) bool {
		return !c.hidden() || slices.ContainsFunc(h.state.Dropped, func(other *trackedTable) bool {
			return other.find(0, c.Name) != nil && (!named || other.TableName == tracked.TableName)
		})
	})
	if len(tracked.Columns) > 0 {
		h.state.Dropped = append(h.state.Dropped, tracked)
	}
}

// Tables returns the name of each tracked table, by its ID.
func (h *HiddenColumns) Tables() map[string]TableName {
	names := make(map[string]TableName, len(h.state.Tables))
	for id, tracked := range h.state.Tables {
		names[id] = tracked.TableName
	}
	return names
}

// Reidentify moves the state to another server, where only names mean the same. It takes each table's ID on that
// server.
func (h *HiddenColumns) Reidentify(ids map[TableName]string) {
	tables := map[string]*trackedTable{}
	for old, tracked := range h.state.Tables {
		id, exists := ids[tracked.TableName]
		if !exists {
			h.Drop(old)
			continue
		}
		for i := range tracked.Columns {
			tracked.Columns[i].ID = 0
		}
		tables[id] = tracked
	}
	h.state.Tables, h.encoded = tables, ""
}
