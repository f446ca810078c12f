package debezium

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// column is an option that names a field of a row.
type column struct{ option, name string }

func columnOption(c smt.Config, option string) column { return column{c.Key(option), c.Text(option)} }

// in returns the field.
func (c column) in(row *schemas.Struct, nulls smt.Nulls) (record.Datum, error) {
	d := nulls.Field(row, c.name)
	if d.Schema == nil {
		return d, smt.NoField(c.option, c.name, row.Schema)
	}
	return d, nil
}

// typed returns a field that must be of one type. A null stays nil, whatever the default.
func (c column) typed(row *schemas.Struct, want schemas.Type) (any, error) {
	d, err := c.in(row, smt.KeepNulls)
	if err != nil {
		return nil, err
	}
	if d.Schema.Type != want {
		return nil, check.Errorf("field %q is of type %s", c.name, d.Schema.Type).WithFix("name one of type %s in %s", want, c.option)
	}
	return d.Value, nil
}

// blank is Java's trim().isEmpty().
func blank(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > ' ' })
}
