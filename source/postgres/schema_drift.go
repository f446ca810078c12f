package postgres

import (
	"fmt"
	"math"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A schemaDrift is a change of a table, somewhere ahead in the log, whose effect on the rows the log cannot tell. The
// zero value means that there is none.
type schemaDrift struct {
	reason string
	// visibleInLog is set if the Relation message of the first change after the drift differs from the one before. Up
	// to that change, the table can still be followed.
	visibleInLog bool
}

// detectDrift compares a table's stored entry and metadata with the catalog.
func detectDrift(entry *envelope.Table, m *tableMeta, now *table) schemaDrift {
	if reason := silentChange(entry, m, now); reason != "" {
		return schemaDrift{reason: reason}
	}
	if !slices.Equal(keyIDs(entry), keyIDs(now.Table)) {
		return schemaDrift{reason: "its key has changed", visibleInLog: !m.Full}
	}
	if reason := columnChange(entry, m, now); reason != "" {
		return schemaDrift{reason: reason, visibleInLog: !slices.Equal(m.Sent, now.baseline().Sent)}
	}
	if m.KeyConstraint != now.KeyConstraint { // Rows may have shared a key in between.
		return schemaDrift{reason: "its key was made anew"}
	}
	return schemaDrift{}
}

// silentChange describes a change of the table that leaves no trace at all in the log, or returns "".
func silentChange(entry *envelope.Table, m *tableMeta, now *table) string {
	switch {
	case now.storage != storage{}:
		return "the log no longer carries all of its rows"
	case m.Listing != now.listing.stamp:
		return "the way in which it is published has changed"
	case m.File != now.File && !now.listing.byName:
		return "it was rewritten, and may have been unlogged for a while"
	}
	if reason := partitionChange(m, now); reason != "" {
		return reason
	}
	for _, column := range entry.Columns {
		a, _ := now.attribute(int16(column.ID))
		if was, known := m.Types[a.OID]; known && !was.isCompatibleWith(now.types[a.OID]) {
			return fmt.Sprintf("type %s was altered", column.Type.Native)
		}
	}
	return ""
}

// columnChange describes a change of columns that gives rows other values, or returns "".
func columnChange(entry *envelope.Table, m *tableMeta, now *table) string {
	survivors := 0
	for _, column := range now.Columns {
		a, _ := now.attribute(int16(column.ID))
		switch i := columnIndex(entry.Columns, column.ID); {
		case i >= 0 && entry.Columns[i].Type != column.Type && !widened(entry.Columns[i].Type, column.Type):
			return fmt.Sprintf("column %s has another type", column.Name)
		case i >= 0:
			survivors++
		case a.Num <= m.Last:
			return fmt.Sprintf("column %s was not mirrored before", column.Name)
		case slices.Contains(now.unknownMissingValue, column.ID) || now.types[a.OID].Nested != "":
			return fmt.Sprintf("the log cannot tell the values of the new column %s", column.Name)
		}
	}
	switch {
	// A TRUNCATE or a VACUUM FULL makes a new file too, but leaves the columns alone.
	case m.File != now.File && m.ColumnStamp != now.ColumnStamp:
		return "its columns were altered, and its rows rewritten"
	case survivors == 0:
		return "none of its columns is left"
	default:
		return ""
	}
}

// widened reports whether a type only takes longer text than it did. That is
// the one change of a type or its modifier that is known to alter no value.
func widened(was, now envelope.Type) bool {
	limit := func(t envelope.Type) (n int) {
		if t.Native == "text" || t.Native == "character varying" {
			return math.MaxInt
		}
		if _, err := fmt.Sscanf(t.Native, "character varying(%d)", &n); err != nil || t.Array {
			return 0
		}
		return n
	}
	return limit(was) > 0 && limit(now) >= limit(was)
}
