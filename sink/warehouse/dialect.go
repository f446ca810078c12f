package warehouse

import (
	"strings"
	"time"
)

// Dialect writes the SQL that differs between warehouses.
type Dialect interface {
	// Quote returns a source's identifier as a quoted identifier of the warehouse.
	Quote(name string) string
	// Reserved reports whether a column cannot have a name, even in quotes.
	Reserved(name string) bool
	// Literal returns text as a string constant.
	Literal(text string) string

	// SQLType returns the warehouse's name for a type.
	SQLType(t Type) string
	// ColumnType is SQLType for the definition of a column, which must not take a default collation.
	ColumnType(t Type) string
	// Uncollated returns a stored value that compares byte by byte, whatever its column's collation.
	Uncollated(t Type, stored string) string
	// Element returns the staged text at an index of vals. The first index is 0.
	Element(t Type, index int) string
	// Width returns the number of elements in vals.
	Width() string
	// Convert returns the value that the given staged text stands for.
	Convert(t Type, text string) string
	// LastKnown returns the window function that gives the last value that is not NULL.
	LastKnown(value string) string
	// Ago returns the current time minus a duration.
	Ago(time.Duration) string

	// Rename returns the statements that give a TABLE or a VIEW another name. They may drop a view instead, since views
	// are recreated afterwards.
	Rename(kind string, from, to Name) []string
	// Clone returns the statement that creates a table with the rows, grants and policies of another table. The
	// statement does nothing if the table exists.
	Clone(from, to Name) string
	// SetNull returns the statement that sets a column to NULL in every row.
	SetNull(table Name, column string, t Type) string
}

// Name is the name of a table or view in the warehouse. Only Database is already quoted.
type Name struct{ Database, Schema, Table string }

// In returns the full, quoted name in a dialect.
func (n Name) In(d Dialect) string {
	return strings.TrimPrefix(n.Database+".", ".") + d.Quote(n.Schema) + "." + d.Quote(n.Table)
}
