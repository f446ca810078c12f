package warehouse

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// An Assignment gives a column, which has or gets a type, a value in every row. The value is SQL.
type Assignment struct {
	Column string
	Type   Type
	Value  string
}

// widensTo reports whether another decimal type has at least the precision and the scale of this one.
func (t Type) widensTo(next Type) bool {
	return t.Foreign == "" && t.Kind == envelope.Decimal && next.Kind == envelope.Decimal && next.Precision >= t.Precision && next.Scale >= t.Scale
}

// unlessRounding returns a table that is being retired. It receives none of its last rows if one of them needs a wider
// column, since a retired table is not altered. That takes a transaction which both writes such a row and drops the table.
func (t *Table) unlessRounding(tables []*envelope.Table) *Table {
	at := slices.IndexFunc(tables, func(source *envelope.Table) bool { return source.Lineage() == t.Lineage })
	if at < 0 {
		return t
	}
	for _, was := range t.Columns {
		scale := tables[at].DroppedScales[was.ID]
		if c, found := (columnMatch{source: tables[at]}).successor(was); found {
			scale = c.TargetType().Scale
		}
		if was.Type.Kind == envelope.Decimal && scale > was.Type.Scale {
			t.Lineage, t.Reason = "", t.Reason+", and lacks its last changes, which need a larger scale for column "+was.Source
			break
		}
	}
	return t
}

// needsNewColumn reports whether a column that stays has to be replaced, to get its next type.
func (p Plan) needsNewColumn(was, next Column) bool {
	return p.SQLType(was.Type) != p.SQLType(next.Type) && p.Retype(Name{}, Assignment{Type: next.Type}, was.Type) == ""
}

// widened returns a stored value as its column's next type. For a wider decimal, the statement fails rather than lose a
// value.
func (p Plan) widened(was, next Column) string {
	if was.Type.widensTo(next.Type) {
		return "CAST(" + p.Quote(was.Name) + " AS " + p.SQLType(next.Type) + ")"
	}
	return p.converted(was, next)
}

// converted returns a stored value as the type of another column, or NULL where that would not be the same value. Only
// the source knows the time zone in which a timestamp gains or loses its zone.
func (p Plan) converted(was, next Column) string {
	from, to, value := was.Type, next.Type, p.Quote(was.Name)
	if was.HashKey != next.HashKey || (from.Kind == envelope.TimestampTZ) != (to.Kind == envelope.TimestampTZ) {
		return "NULL"
	}
	cast := p.TryCast(value, from, to)
	if cast == "NULL" || (from.Kind == envelope.Text && (to.Kind == envelope.Text || to.Kind == envelope.JSON)) {
		return cast
	}
	return "CASE WHEN " + p.TryCast(cast, to, from) + " = " + p.Uncollated(from, value) + " THEN " + cast + " END"
}

// convertedValues returns, by tag, the first values of the columns that replace a column of another type.
func (p Plan) convertedValues(old, next []Column, retyped map[int]int) map[int]string {
	values := map[int]string{}
	for _, c := range next {
		if was, found := withTag(old, retyped[c.Tag]); found {
			values[c.Tag] = p.converted(was, c)
		}
	}
	return values
}
