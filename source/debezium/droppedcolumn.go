package debezium

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A record that lacks a column was written either before the column was added or after it was dropped. In the first
// case, the record's row has since got the column's default. Offsets cannot tell the cases apart, since partitions and
// replays bring old records after new ones. The time of the change in the source can, because it is the same in a
// replay.

// A width records that, at some time, a source table had the first Columns columns of its mirror table.
type width struct {
	Columns    int   `json:"columns"`
	TimeMicros int64 `json:"time_us"`
}

// columnsBefore returns how many of a table's columns the message's source is known to have had before the message.
func (at *topicProgress) columnsBefore(m *message, t *table) (columns int) {
	if m.sourceTime() == 0 || !t.hasInitialDefaults() {
		return 0
	}
	for _, w := range at.Widths[m.source()] {
		if w.TimeMicros < m.sourceTime() {
			columns = w.Columns
		}
	}
	return columns
}

// noteWidth records the time of a message that has a column which its source has not shown before.
func (at *topicProgress) noteWidth(m *message, t *table) {
	if m.sourceTime() == 0 || !t.hasInitialDefaults() {
		return
	}
	source, columns := m.source(), 0
	for name := range fields(m.row()) {
		columns = max(columns, t.index[name]+1)
	}
	if known := at.Widths[source]; known == nil || known[len(known)-1].Columns < columns {
		if at.Widths == nil {
			at.Widths = map[string][]width{}
		}
		at.Widths[source] = append(known, width{columns, m.sourceTime()})
	}
}

func (t *table) hasInitialDefaults() bool {
	return slices.ContainsFunc(t.entry.Columns, func(c envelope.Column) bool { return c.Fill != nil })
}
