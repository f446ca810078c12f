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

// read returns the column's field of a row, or an error if the row lacks that field.
func (c column) read(row *schemas.Struct, nulls smt.Nulls) (record.Datum, error) {
	d := nulls.Field(row, c.name)
	if d.Schema == nil {
		return d, smt.MissingFieldError(c.option, c.name, row.Schema)
	}
	return d, nil
}

// readAs returns the column's value, or an error if the field is not of the wanted type. A null stays nil, even if the
// field has a default.
func (c column) readAs(row *schemas.Struct, want schemas.Type) (any, error) {
	d, err := c.read(row, smt.KeepNulls)
	if err != nil {
		return nil, err
	}
	if d.Schema.Type != want {
		return nil, check.Errorf("field %q is of type %s", c.name, d.Schema.Type).WithFix("name one of type %s in %s", want, c.option)
	}
	return d.Value, nil
}

// isBlank reports what Java's s.trim().isEmpty() does.
func isBlank(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > ' ' })
}
