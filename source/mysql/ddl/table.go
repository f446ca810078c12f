// Package ddl tracks the definitions of MySQL's and MariaDB's tables through their DDL, so that each row in a binlog
// can be read with the columns of its own time. It does no I/O. Its Go API is not promised.
package ddl

import (
	"slices"
	"strings"
)

// Name is the name of a table, or of a database if Table is empty.
type Name struct {
	Database string `json:"database"`
	Table    string `json:"table"`
}

func (n Name) String() string { return n.Database + "." + n.Table }

// SQL returns the name, quoted.
func (n Name) SQL() string { return Quote(n.Database) + "." + Quote(n.Table) }

// Compare orders names by their bytes.
func (n Name) Compare(other Name) int { return strings.Compare(n.String(), other.String()) }

// IsSystem reports whether the name is in one of the server's own databases.
func (n Name) IsSystem() bool {
	return slices.Contains([]string{"mysql", "sys", "information_schema", "performance_schema"}, n.Database)
}

// Quote returns an identifier as SQL.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Table is a table's definition. It never changes once a Catalog holds it.
type Table struct {
	Columns []Column `json:"columns"`
	// LastID is the highest ID that a column has had.
	LastID int `json:"last"`
	// Key has the columns of the primary key.
	Key     []string    `json:"key,omitempty"`
	Uniques []Index     `json:"uniques,omitempty"`
	Actions []Reference `json:"actions,omitempty"`
	Charset string      `json:"charset,omitempty"`
	// Engine is in lower case, or empty for the server's default.
	Engine string `json:"engine,omitempty"`
	// Hidden is set if an index may have given the table further columns, which only the binlog shows.
	Hidden bool `json:"hidden,omitempty"`
	// Versioned is MariaDB's WITH SYSTEM VERSIONING.
	Versioned bool `json:"versioned,omitempty"`
}

// Index is a unique index.
type Index struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
}

// Reference is a foreign key that changes its own table's rows when its parent's change.
type Reference struct {
	Parent   Name `json:"parent"`
	OnDelete bool `json:"on_delete,omitempty"`
	// OnUpdate has the parent's columns, if an update of them cascades or sets NULL.
	OnUpdate []string `json:"on_update,omitempty"`

	// The other fields are as the statement that added the key had them, and are not stored. Columns are the key's, and
	// Referenced the parent's.
	Columns, Referenced          []string `json:"-"`
	NullsOnDelete, NullsOnUpdate bool     `json:"-"`
}

// Find returns the index of a column, or -1.
func (t *Table) Find(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// FindID returns the index of the column with an ID, or -1.
func (t *Table) FindID(id int) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.ID == id })
}

// Identity returns the primary key, or else the first unique index that takes no NULL, or else nil.
func (t *Table) Identity() []string {
	for _, unique := range t.Uniques {
		if t.Key == nil && !slices.ContainsFunc(unique.Columns, func(name string) bool { return !t.Columns[t.Find(name)].NotNull }) {
			return unique.Columns
		}
	}
	return t.Key
}

// Clone returns a copy that may be changed.
func (t *Table) Clone() *Table {
	next := *t
	next.Columns, next.Key, next.Uniques, next.Actions = slices.Clone(t.Columns), slices.Clone(t.Key), slices.Clone(t.Uniques), slices.Clone(t.Actions)
	return &next
}

// Column is a column of a Table.
type Column struct {
	// ID survives a rename, and is higher for a later column.
	ID   int    `json:"id"`
	Name string `json:"name"`
	// Type is as the server would show it, without a length: int, varchar, longblob, point.
	Type string `json:"type"`
	// Declared is the type as the DDL wrote it, in upper case: INTEGER, BOOL.
	Declared string `json:"declared"`
	// Length and Scale are as the DDL gave them, or -1. A time's Length is its digits after the second.
	Length   int  `json:"length"`
	Scale    int  `json:"scale"`
	Unsigned bool `json:"unsigned,omitempty"`
	Zerofill bool `json:"zerofill,omitempty"`
	// Charset is set for a type that holds text, unless the database's default was not known.
	Charset string   `json:"charset,omitempty"`
	Labels  []string `json:"labels,omitempty"`

	NotNull       bool    `json:"not_null,omitempty"`
	AutoIncrement bool    `json:"auto_increment,omitempty"`
	Generated     bool    `json:"generated,omitempty"`
	Default       Default `json:"default,omitzero"`
	Comment       string  `json:"-"`
	// Inputs are the words in a Generated column's expression that may be names of columns.
	Inputs []string `json:"inputs,omitempty"`
}

// Default is a column's default. The zero Default means none, or NULL.
type Default struct {
	Form Form   `json:"form"`
	Text string `json:"text,omitempty"`
}

// Form says what a Default's Text is.
type Form string

// The forms of a Default. Now and Expression have no Text.
const (
	String     Form = "string"
	Number     Form = "number"
	HexDigits  Form = "hex"
	BitDigits  Form = "bits"
	Now        Form = "now"
	Expression Form = "expression"
)

// HoldsText reports whether the column has a character set.
func (c *Column) HoldsText() bool {
	return strings.HasSuffix(c.Type, "text") || slices.Contains([]string{"char", "varchar", "enum", "set"}, c.Type)
}

// IsSpatial reports whether the column has a geometry type.
func (c *Column) IsSpatial() bool { return slices.Contains(spatialTypes, c.Type) }

var spatialTypes = strings.Fields("geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection")

// keepsValuesOf reports whether every value of the old column stays the same under this definition.
func (c *Column) keepsValuesOf(old *Column) bool {
	switch {
	case c.Type != old.Type, c.Charset != old.Charset, c.Unsigned != old.Unsigned, c.Generated, old.Generated,
		c.NotNull && !old.NotNull, c.AutoIncrement && !old.AutoIncrement:
		return false
	case c.Type == "enum" || c.Type == "set":
		return len(c.Labels) >= len(old.Labels) && slices.Equal(c.Labels[:len(old.Labels)], old.Labels)
	case c.Type == "varchar" || c.Type == "varbinary":
		return c.Length >= old.Length
	default:
		return strings.HasSuffix(c.Type, "int") || (c.Length == old.Length && c.Scale == old.Scale)
	}
}
