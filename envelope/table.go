package envelope

import (
	"cmp"
	"encoding/json"
	"strconv"
)

// Table describes one version of a source table. A Table never changes once a source has handed it out. Its address
// therefore identifies the version, and whatever is compiled from it can be cached by pointer.
type Table struct {
	// ID is opaque, unique within a source, and survives a rename.
	ID       string   `json:"id"`
	Database string   `json:"database"`
	Schema   string   `json:"schema"`
	Name     string   `json:"name"`
	Columns  []Column `json:"columns"`
	// Connector names Debezium's connector for the table's database, such as mysql or mariadb, and selects the source
	// block that an Encoder writes. Postgres is stored as the empty name. A table that was read from another
	// producer's topics has no name either, whatever its database, and is never encoded.
	Connector string `json:"connector,omitempty"`
	// Key lists the indexes of the Columns that identify a row. A table without a key may hold equal rows, and its
	// updates and deletes carry the whole old row.
	Key []int `json:"key,omitempty"`
	// Excluded lists the columns whose values are kept out of every sink. They are not in Columns. If the user has
	// named a column, a sink erases what it has stored of it. Otherwise the sink keeps the column's history, as it does
	// for a dropped column.
	Excluded []ExcludedColumn `json:"excluded,omitempty"`
	// Filter is nil unless only some rows are mirrored. A mirror sets it, and a source never does.
	Filter *Filter `json:"filter,omitempty"`
	// DroppedScales has the last scale of each dropped column whose values decided its scale, by the column's ID. The
	// changes before the drop may need more than any checkpoint has listed. A mirror sets it, and a source never does.
	DroppedScales map[int]int `json:"dropped_scales,omitempty"`
	// Comment is the table's comment in the source. Like a column's Hints, it is not stored.
	Comment string `json:"-"`

	// Version increases with each snapshot, truncation and renaming of the table.
	Version int `json:"version"`
	// Copy is the Version at which the table's latest snapshot began, or 0 if it has had none.
	Copy   int    `json:"copy"`
	Status Status `json:"status,omitempty"`
	// Reason says why the table is Copying or Quarantined.
	Reason string `json:"reason,omitempty"`
	// StoppedIn identifies a transaction of which only a part was delivered before the table got its Status, or is 0.
	// It is the ordinal that the source assigned to that transaction as its Origin.CommitLSN. A target ignores the
	// changes to this table that have that ordinal.
	StoppedIn uint64 `json:"stopped_in,omitempty"`
	// Replays is set if any change may be delivered again, after later ones. A Read is then ordered with the other
	// changes, and a Read or a Create may find that its row already exists.
	Replays bool `json:"replays,omitempty"`
	// Memo is the source's own metadata about the table. Only the source reads it, and gets it back in a Checkpoint.
	Memo json.RawMessage `json:"memo,omitempty"`
	// Progress says how far the snapshot of an Incoming table has come as of a checkpoint, so that its source can go on
	// from there. Only the source reads it. A sink that has lost any of the rows returns the table without it.
	Progress json.RawMessage `json:"progress,omitempty"`
}

// Status says what a mirror does with a table, and with its changes.
type Status string

// The statuses. The table of a change is Following, Incoming or Unmirrored. The table of a checkpoint has any status
// but Unmirrored.
const (
	// Following is a table whose changes are applied.
	Following Status = ""
	// Copying is a table that keeps its last rows until a new snapshot replaces them, or some of whose rows are being
	// brought up to date on the same lineage. Any changes of the lineage are applied.
	Copying Status = "copying"
	// Quarantined is a table that keeps its last rows, and of which no snapshot can be taken.
	Quarantined Status = "quarantined"
	// Incoming is the new snapshot of a table, which is listed beside that table. The snapshot's rows, and the changes
	// that they lack, take effect at the first checkpoint that lists it as Following. They never take effect if an
	// earlier checkpoint leaves it out. All the Incoming tables of a checkpoint end together.
	//
	// The snapshot's rows count as earlier than all its changes, and no key is read twice. If the table has a key, a row
	// may already have the effect of a change, and a change may find no row.
	Incoming Status = "incoming"
	// Dropped is a table that the source no longer has. It is listed once.
	Dropped Status = "dropped"
	// Unmirrored describes the columns of changes that are written to a topic, but that no mirror applies.
	Unmirrored Status = "unmirrored"
)

// Lineage identifies the table's latest snapshot, and the changes that follow it.
func (t *Table) Lineage() string { return t.ID + "." + strconv.Itoa(t.Copy) }

// ConnectorName returns the name of Debezium's connector for the table's database.
func (t *Table) ConnectorName() string { return cmp.Or(t.Connector, postgresName) }

// String returns schema.name, for messages.
func (t *Table) String() string { return t.Schema + "." + t.Name }

// Column is one column of a Table.
type Column struct {
	// ID identifies the column, and survives a rename. IDs count from 1, and a later column has a higher ID. The ID is
	// 0 for a column of a change that no checkpoint will list.
	ID   int    `json:"id"`
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Fill is the column's initial default: its value in the rows that are older than the column. It is nil for NULL.
	Fill *string `json:"fill,omitempty"`
	// Hints are not part of a stored definition, and may change without a new snapshot.
	Hints Hints `json:"-"`
	// Mapped is nil unless a target stores the column as another type. A mirror sets it, and a source never does.
	Mapped *Mapping `json:"mapped,omitempty"`
}

// TargetType returns the type as which a target stores the column. Values and Fill stay in the text form of Type.
func (c Column) TargetType() Type {
	if c.Mapped != nil {
		return c.Mapped.Type
	}
	return c.Type
}

// Mapping gives a column another type in a target. It never changes a record on a topic.
type Mapping struct {
	Type Type `json:"type"`
	// Rule is the user's rule that chose the type. It is empty for a decimal without a precision, whose Type has the
	// scale that its values have needed so far. WholeDigits is then the most digits that one had before the point.
	Rule        string `json:"rule,omitempty"`
	WholeDigits int    `json:"whole_digits,omitempty"`
}

// Filter is the row filter that a table's rows have passed.
type Filter struct {
	// Rules are as the user wrote them. A row has passed them all.
	Rules []string `json:"rules"`
	// Columns has the ID of each column that a rule names, so that the filter outlasts a rename.
	Columns map[string]int `json:"columns"`
}

// ExcludedColumn is a column that a source leaves out of a Table.
type ExcludedColumn struct {
	// ID is the ID that the column had, or would have, in Columns.
	ID int `json:"id"`
	// Name is the column's latest name in the source.
	Name string `json:"name"`
	// Resembles is set if the user has not named the column, and it is excluded only because it may hold the values of
	// a named column.
	Resembles bool `json:"resembles,omitempty"`
}
