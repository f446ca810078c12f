package iceberg

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// InitialDefault is the value that the rows of a lineage have in a field, if they are older than its column.
// Only a topic's table has one, since a database copies its table again instead.
type InitialDefault struct {
	Lineage string `json:"lineage"`
	// Before is above the position of each such row, or 0 if there is none.
	Before int64 `json:"before,omitempty"`
	// Text is in the form of the field's Kind.
	Text string `json:"text,omitempty"`
}

// noteFills records the defaults of the columns that a lineage is about to get. ids has the field of each column.
func (l *Sink) noteFills(g *lineage, t *envelope.Table, ids []int) {
	for i, column := range t.Columns {
		if column.Fill == nil || ids[i] == 0 {
			continue
		}
		f := g.changelog.Field(ids[i])
		if f.Fill.Lineage == t.Lineage() {
			continue
		}
		f.Fill = (InitialDefault{Lineage: t.Lineage()})
		if g.last <= g.copy {
			continue
		}
		f.Fill.Before, f.Fill.Text = l.state.NextPosition, *column.Fill
		if f.Type.Kind == envelope.JSON {
			f.Fill.Text = string(typemap.DocumentEncoder(column.Type)([]byte(*column.Fill)))
		}
	}
}
