package debezium

import (
	"bytes"
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium/column"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// A decimal column has the greatest precision, and the scale of its first record. When a value needs a larger scale,
// the column gets it on the same lineage. That leaves fewer digits before the point, so those are counted.

// A tableKey identifies a mirror table across its lineages.
type tableKey struct{ topic, schema string }

// typeOf returns the type of a new column that the user has not declared.
func (d *decoder) typeOf(t *table, name string, s *schemas.Schema, connector string) envelope.Type {
	chosen := d.unbounded(column.TypeOf(s, connector), s)
	if earlier := d.scaled[tableKey{topicOf(t.entry), t.entry.Schema}]; earlier != nil && hasScale(chosen) {
		for _, c := range earlier.Columns {
			if c.Name == name && hasScale(c.Type) {
				chosen.Scale = max(chosen.Scale, c.Type.Scale)
			}
		}
	}
	return chosen
}

// unbounded returns a decimal without a precision, in place of text, for a mirror's field whose scale varies.
func (d *decoder) unbounded(chosen envelope.Type, s *schemas.Schema) envelope.Type {
	if d.forMirror && column.EncodingOf(s).Varies {
		return envelope.Type{Kind: envelope.Decimal}
	}
	return chosen
}

func hasScale(t envelope.Type) bool { return t.Kind == envelope.Decimal && t.Precision > 0 }

// widened returns the table with the larger scales that the values of some rows have, or t itself if they have none.
// A declared type stays as it is. So does a key, whose text tells one row from another.
func (d *decoder) widened(t *table, rows ...any) *table {
	for _, row := range rows {
		for name, field := range fields(row) {
			i := t.index[name]
			is, scale := t.entry.Columns[i].Type, column.ScaleOf(field.Value)
			_, isDeclared := d.declared[[2]string{t.entry.String(), name}]
			if hasScale(is) && is.Precision == column.MaxDigits && is.Scale < scale && scale < column.MaxDigits && !isDeclared && t.keySchemas[name] == nil {
				t = t.revised(func(e *envelope.Table) { e.Columns[i].Type.Scale = scale })
			}
		}
	}
	return t
}

func (c *Config) widensDecimals() bool { return c.mirror != nil && c.mirror.WidensDecimals }

// checkWidening rejects a larger scale that the target cannot give a column, or that an earlier value would not fit.
func (r *reader) checkWidening(before, now *envelope.Table) error {
	for i, was := range before.Columns {
		switch is := now.Columns[i].Type; {
		case is.Scale == was.Type.Scale:
		case r.at.Topics[topicOf(now)].WholeDigits[was.Name]+is.Scale > is.Precision:
			return check.Errorf("column %s of %s needs %d digits after the point, which leaves too few for its earlier values", was.Name, now, is.Scale).
				WithFix("declare it as text in the file that &types= names, and %s", readAgain)
		case !r.isRehearsal && !r.cfg.widensDecimals():
			return check.Errorf("column %s of %s needs %d digits after the point, and this target cannot widen it in place", was.Name, now, is.Scale).
				WithFix("run tailrace mirror resync --table %s, which reads the topic again with that scale", now)
		}
	}
	return nil
}

func (r *reader) announceWidening(ctx context.Context, before, now *envelope.Table) {
	for i, was := range before.Columns {
		if is := now.Columns[i].Type; is.Scale != was.Type.Scale {
			r.cfg.Logger.InfoContext(ctx, "a decimal column is widened", "table", now.String(), "column", was.Name, "type", column.Describe(is))
		}
	}
}

// noteDigits counts the digits that a change's decimals have before the point.
func (at *topicProgress) noteDigits(c *envelope.Change) {
	for _, row := range []envelope.Row{c.Before, c.After} {
		for i := range row {
			of := &c.Table.Columns[i]
			if !hasScale(of.Type) {
				continue
			}
			whole, _, _ := bytes.Cut(bytes.TrimLeft(row[i].Text, "-0"), []byte("."))
			if len(whole) > at.WholeDigits[of.Name] {
				if at.WholeDigits == nil {
					at.WholeDigits = map[string]int{}
				}
				at.WholeDigits[of.Name] = len(whole)
			}
		}
	}
}
