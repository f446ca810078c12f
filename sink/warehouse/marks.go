package warehouse

import (
	"slices"
	"strconv"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// These are the names of the columns that --soft-delete and --synced-at add to a table and its $live. A source's column
// with such a name gets a suffix.
const (
	DeletedColumn  = "_deleted"
	SyncedAtColumn = "_synced_at"
)

// The marks are those two columns. Their tags are above the tag of any column of the source.
var (
	deletedMark  = Column{Tag: 1 << 30, Name: DeletedColumn, Type: Type{Kind: envelope.Bool}}
	syncedAtMark = Column{Tag: 1<<30 + 1, Name: SyncedAtColumn, Type: timestampType}
)

func (t *Table) marks() (marks []Column) {
	if t.SoftDelete {
		marks = append(marks, deletedMark)
	}
	if t.SyncedAt {
		marks = append(marks, syncedAtMark)
	}
	return marks
}

func (t *Table) marked() bool { return t.SoftDelete || t.SyncedAt }

// tableColumns returns the columns that Tailrace writes in the mirrored table, and that $live has.
func (t *Table) tableColumns() []Column { return slices.Concat(t.Columns, t.marks()) }

// PresentRows returns a relation of the rows that the source still has. It may follow FROM, and takes an alias.
func (p Plan) PresentRows(t *Table) string {
	if t.SoftDelete {
		return "(SELECT * FROM " + p.TableName(t) + " WHERE NOT " + p.Quote(DeletedColumn) + ")"
	}
	return p.TableName(t)
}

// withMarks returns a builder whose columns end with the table's marks. Inside a query, they are called "gone" and
// "changed". Their values are those of a staged row that is inserted.
func (s *sqlBuilder) withMarks() *sqlBuilder {
	columns := slices.Clone(s.columns)
	if s.table.SoftDelete {
		columns = append(columns, column{name: s.plan.Quote(DeletedColumn), alias: "gone", value: "FALSE"})
	}
	if s.table.SyncedAt {
		columns = append(columns, column{name: s.plan.Quote(SyncedAtColumn), alias: "changed", value: s.fill("{time}")})
	}
	marked := s.overriding(listPlaceholders(columns)...)
	marked.columns = columns
	return marked
}

// timeOf returns the SQL for a time in microseconds since 1970.
func (p Plan) timeOf(micros int64) string {
	return p.Convert(timestampType, p.Literal(strconv.FormatInt(micros, 10)))
}
