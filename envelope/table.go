// Package envelope defines what travels from a source to a sink: the change,
// its table and its position. It also writes changes as Debezium's records,
// and reads those back.
package envelope

import (
	"cmp"
	"encoding/json"
	"strconv"
)

// Table describes one version of a source table. It never changes once a
// source has handed it out, so its address identifies the version, and
// whatever is compiled from it can be cached by pointer.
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
	// Key lists the indexes in Columns that identify a row. A table without
	// one may hold equal rows, and its updates and deletes carry the whole
	// old row.
	Key []int `json:"key,omitempty"`
	// Excluded lists the columns whose values are kept out of every sink. They are
	// not in Columns. A sink erases what it stored of one that the user has named,
	// and keeps the history of any other, as it does that of a dropped column.
	Excluded []ExcludedColumn `json:"excluded,omitempty"`

	// Version rises with each copy, truncation and renaming of the table.
	Version int `json:"version"`
	// Copy is the Version at which its latest copy began, or 0 if it has had none.
	Copy   int    `json:"copy"`
	Status Status `json:"status,omitempty"`
	// Reason says why the table is Copying or Quarantined.
	Reason string `json:"reason,omitempty"`
	// StoppedIn identifies a transaction of which only a part was delivered before the table got its Status, or is 0.
	// It is the ordinal that the source assigned to that transaction as its Origin.CommitLSN. A target ignores the
	// changes to this table that have that ordinal.
	StoppedIn uint64 `json:"stopped_in,omitempty"`
	// Replays is set if any change may come again, after later ones. Then a Read
	// is in order with the others, and it or a Create may find its row there.
	Replays bool `json:"replays,omitempty"`
	// Memo is opaque to all but the source, which gets it back in a Checkpoint.
	Memo json.RawMessage `json:"memo,omitempty"`
}

// Status says what a mirror does with a table, and with its changes.
type Status string

// The statuses. A change's table is Following, Incoming or Unmirrored, and a
// checkpoint's is anything but Unmirrored.
const (
	// Following is a table whose changes are applied.
	Following Status = ""
	// Copying is one that keeps its last rows, until a new copy replaces them.
	Copying Status = "copying"
	// Quarantined is one that keeps its last rows, and cannot be copied.
	Quarantined Status = "quarantined"
	// Incoming is the new copy of a table, listed beside it. Its rows, and the
	// changes that they lack, count from the first checkpoint that has it
	// Following, and never if one lacks it before that. All the Incoming
	// tables of a checkpoint end together.
	Incoming Status = "incoming"
	// Dropped is a table that the source no longer has. It is listed once.
	Dropped Status = "dropped"
	// Unmirrored is the shape of changes that are only there for a topic.
	Unmirrored Status = "unmirrored"
)

// Lineage identifies the table's latest copy, and the changes that follow from it.
func (t *Table) Lineage() string { return t.ID + "." + strconv.Itoa(t.Copy) }

// ConnectorName returns the name of Debezium's connector for the table's database.
func (t *Table) ConnectorName() string { return cmp.Or(t.Connector, postgresName) }

// String returns schema.name, for messages.
func (t *Table) String() string { return t.Schema + "." + t.Name }

// Column is one column of a Table.
type Column struct {
	// ID survives a rename. It counts from 1, and a later column has a higher
	// one. It is 0 for a column of a change that no checkpoint will list.
	ID   int    `json:"id"`
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Fill is the value that rows older than the column have in it; nil for NULL.
	Fill *string `json:"fill,omitempty"`
	// Hints are no part of a stored definition, and may change without a copy.
	Hints Hints `json:"-"`
}

// ExcludedColumn is a column that a source leaves out of a Table.
type ExcludedColumn struct {
	// ID is the one that the column had, or would have, in Columns.
	ID int `json:"id"`
	// Name is the column's latest name in the source.
	Name string `json:"name"`
	// Resembles is set if the user has not named the column, which only may hold the values of a named one.
	Resembles bool `json:"resembles,omitempty"`
}

// Type is a column's type, free of any one database's names.
type Type struct {
	Kind Kind `json:"kind"`
	// Precision is the number of digits of a Decimal (0 for any number), and
	// the digits after the second of a Time or Timestamp.
	Precision int `json:"precision,omitempty"`
	// Scale is the digits after the point of a Decimal that has a Precision.
	Scale int `json:"scale,omitempty"`
	// Array makes this an array of Kind, written {1,NULL,"a b"}.
	Array bool `json:"array,omitempty"`
	// Delimiter stands between an Array's elements, if that is not a comma.
	Delimiter string `json:"delimiter,omitempty"`
	// Money locates the amounts in an array, a composite or a range. They are plain numbers
	// with Scale digits after the point. It is empty for dollars, which stay as Postgres prints them.
	Money MoneyLayout `json:"money,omitempty"`
	// Native is the source's own name for the type.
	Native string `json:"native"`
}

// Kind is a family of values with one text form, shown beside each.
type Kind string

// The kinds. Dates and timestamps may end in " BC", or be "infinity" or
// "-infinity"; floats and decimals may be "NaN", "Infinity" or "-Infinity".
const (
	Bool        Kind = "bool"        // t, f
	Int16       Kind = "int16"       // -12
	Int32       Kind = "int32"       // -12
	Int64       Kind = "int64"       // -12
	Float32     Kind = "float32"     // 1.5, 1e-07
	Float64     Kind = "float64"     // 1.5, 1e-07
	Decimal     Kind = "decimal"     // -12.50
	Text        Kind = "text"        // any UTF-8; also every type not listed here
	Bytes       Kind = "bytes"       // \x00ff
	UUID        Kind = "uuid"        // lower case, with hyphens
	JSON        Kind = "json"        // a JSON document
	Date        Kind = "date"        // 2024-02-29
	Time        Kind = "time"        // 23:59:59.999999, up to 24:00:00
	TimeTZ      Kind = "timetz"      // 23:59:59.5+05:30
	Timestamp   Kind = "timestamp"   // 2024-02-29 23:59:59.5
	TimestampTZ Kind = "timestamptz" // 2024-02-29 23:59:59.5+00, always in UTC
	Interval    Kind = "interval"    // 1 year 2 mons -3 days +04:05:06.5
)

// ArrayDelimiter returns what stands between an Array's elements.
func (t Type) ArrayDelimiter() byte { return (t.Delimiter + ",")[0] }

// CanBeAbsent reports whether values of the type can be large enough for a
// source to leave them out of an update that did not change them.
func (t Type) CanBeAbsent() bool {
	switch t.Kind {
	case Text, Bytes, JSON:
		return true
	case Decimal:
		return t.Array || t.Precision == 0 || t.Precision > inlineDigits
	default:
		return t.Array
	}
}

// inlineDigits is the longest decimal that is too small to be worth a pointer.
const inlineDigits = 28
