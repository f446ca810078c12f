package debezium

import (
	"slices"
	"strings"
)

// These methods are for a source whose columns have no IDs, and that does not see every rename. An online migration
// tool renames columns in a copy of the table, and a gap in the log may conceal any DDL.

// RenameInCopy notes the renames of columns in a table that may later take another's place.
func (h *HiddenColumns) RenameInCopy(copyID string, renames map[string]string) {
	if !h.Active() || len(renames) == 0 {
		return
	}
	tracked := h.state.Tables[copyID]
	if tracked == nil {
		tracked = new(trackedTable)
		h.state.Tables[copyID] = tracked
	}
	earlier := &trackedTable{Columns: slices.Clone(tracked.Columns)}
	for from, to := range renames {
		if c := earlier.find(0, from); c != nil {
			from = c.Was
		}
		tracked.Columns = append(tracked.Columns, TrackedColumn{Name: to, Was: from})
	}
	h.encoded = ""
}

// ReplaceWithCopy gives a table the renames that RenameInCopy has noted.
func (h *HiddenColumns) ReplaceWithCopy(table, copyID string) {
	renames := map[string]string{}
	for _, c := range h.Columns(copyID) {
		renames[c.Was] = c.Name
	}
	h.RenameColumns(table, h.MatchCase(table, renames))
	h.Drop(copyID)
}

// MatchCase returns the renames of a table's tracked columns, with each old name in the case in which it is tracked.
func (h *HiddenColumns) MatchCase(table string, renames map[string]string) map[string]string {
	matched := map[string]string{}
	for from, to := range renames {
		for _, c := range h.Columns(table) {
			if strings.EqualFold(c.Name, from) {
				matched[c.Name] = to
			}
		}
	}
	return matched
}

// DropMissing takes note of the columns that a table no longer has, and is to be called before Track. Unless the caller
// has seen those columns dropped, any new column may be one of them under another name, and is hidden as they were.
func (h *HiddenColumns) DropMissing(table SourceTable, seenDropped bool) error {
	tracked := h.edit(table.ID)
	if tracked == nil {
		return nil
	}
	t, gone := tracker{HiddenColumns: h}, &trackedTable{TableName: tracked.TableName}
	var successor TrackedColumn
	tracked.Columns = slices.DeleteFunc(tracked.Columns, func(c TrackedColumn) bool {
		missing := !slices.ContainsFunc(table.Columns, func(now SourceColumn) bool { return now.Name == c.Name })
		if missing && c.hidden() {
			gone.Columns = append(gone.Columns, c)
			t.raise(&successor, c.Hiding)
		}
		return missing
	})
	for _, column := range table.Columns {
		if !seenDropped && t.propagates(successor.Hiding) && tracked.find(0, column.Name) == nil {
			tracked.Columns = append(tracked.Columns, TrackedColumn{Name: column.Name, Hiding: successor.Hiding})
		}
	}
	if gone.Columns != nil {
		h.state.Dropped, h.encoded = append(h.state.Dropped, gone), ""
	}
	return t.Err
}
