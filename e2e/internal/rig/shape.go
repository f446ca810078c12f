package rig

import "slices"

// A Shape says, in the source's own SQL, what a mirror with shaping options should hold. The zero Shape is a plain
// mirror.
type Shape struct {
	// Rename, unless it is nil, returns a table's name in the target, and any condition that picks its rows there.
	Rename func(schema, table string) (targetSchema, targetTable, where string)
	// Only, unless it is nil, lists the columns to compare.
	Only []string
	// Where is the condition that the mirrored rows meet in the source.
	Where string
	// Columns has the expression and the type of each column whose values are not the source's own, by its name.
	Columns map[string]Expression
	// SoftDelete is set if the target marks deleted rows.
	SoftDelete bool
}

// An Expression is SQL for the source, with the name of its type in pg_type.
type Expression struct{ SQL, Type string }

// compares reports whether a column is compared.
func (s Shape) compares(column string) bool { return s.Only == nil || slices.Contains(s.Only, column) }

// sourceRows returns what follows FROM in the source's query of a table.
func (s Shape) sourceRows(table string) string {
	if s.Where == "" {
		return table
	}
	return table + " WHERE " + s.Where
}

// mirrorRows returns what follows FROM in the target's query of a table's current rows, in the form that has a suffix.
func (m *Mirror) mirrorRows(schema, table, suffix string) string {
	var where string
	if m.Shape.Rename != nil {
		schema, table, where = m.Shape.Rename(schema, table)
	}
	rows := m.quote(schema) + "." + m.quote(table+suffix) + " WHERE TRUE"
	if where != "" {
		rows += " AND " + where
	}
	switch {
	case suffix == "$history":
		rows += " AND _valid_to IS NULL"
	case m.Shape.SoftDelete:
		rows += " AND NOT _deleted"
	}
	return rows
}
