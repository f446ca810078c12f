package iceberg

import (
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// InitialDefault is the value that a field has in the rows of a lineage that are older than its column. Only a table
// read from a topic has an initial default, since a database source takes a new snapshot instead.
type InitialDefault struct {
	Lineage string `json:"lineage"`
	// Before is greater than the position of every such row, or 0 if there is no such row.
	Before int64 `json:"before,omitempty"`
	// Text is the value, in the text form of the field's Kind.
	Text string `json:"text,omitempty"`
}

// recordInitialDefaults records the defaults of the columns that a lineage is about to get. ids has the field ID of
// each column.
func (s *Sink) recordInitialDefaults(g *lineage, t *envelope.Table, ids []int) error {
	for i, column := range t.Columns {
		if column.Fill == nil || ids[i] == 0 {
			continue
		}
		f := g.changelog.Field(ids[i])
		if f.InitialDefault.Lineage == t.Lineage() {
			continue
		}
		f.InitialDefault = InitialDefault{Lineage: t.Lineage()}
		if g.last <= g.snapshot {
			continue
		}
		text, err := storedFill(column, f.Type)
		if err != nil {
			return fmt.Errorf("the default of column %s of %s: %w", column.Name, t, err)
		}
		f.InitialDefault.Before, f.InitialDefault.Text = s.state.NextPosition, string(text)
	}
	return nil
}

// storedFill returns a column's Fill in the text form of its field's Kind.
func storedFill(column envelope.Column, field Type) (text []byte, err error) {
	text = []byte(*column.Fill)
	if convert := typemap.Converter(column); convert != nil {
		text, err = convert(text)
	}
	if err == nil && field.Kind == envelope.JSON {
		text = typemap.DocumentEncoder(column.TargetType())(text)
	}
	return text, err
}
