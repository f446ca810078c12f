package warehouse

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

const (
	// sourceColumn is the first column of a union view, and says which shard a row is from.
	sourceColumn = "_source"
	// widestUnion is the most queries that one UNION ALL joins. More are nested, since a parser limits its depth.
	widestUnion = 100
	// maxPrecision is the most digits that a decimal has in either warehouse.
	maxPrecision = 38
)

// nameInUnion returns the name that a shard's column has in a union view.
func nameInUnion(c Column) string {
	if strings.EqualFold(strings.TrimRight(c.Name, "$"), sourceColumn) {
		return c.Name + "$"
	}
	return c.Name
}

// unionColumns returns _source and then every column that any of the shards has, in a type that holds all their values.
func (p Plan) unionColumns(u union) []Column {
	columns, places := []Column{{Name: sourceColumn, Type: textType}}, map[string]int{}
	for _, t := range u.sorted() {
		for _, c := range t.columnsOf(u.suffix) {
			c.Name = nameInUnion(c)
			if at, found := places[strings.ToUpper(c.Name)]; found {
				columns[at].Type = p.commonType(columns[at].Type, c.Type)
			} else {
				places[strings.ToUpper(c.Name)], columns = len(columns), append(columns, c)
			}
		}
	}
	return columns
}

// integerDigits has the most digits of each kind of integer.
var integerDigits = map[envelope.Kind]int{envelope.Int16: 5, envelope.Int32: 10, envelope.Int64: 19}

// commonType returns the narrowest type to which the values of two types convert without rounding, or else text.
func (p Plan) commonType(a, b Type) Type {
	isExact := func(t Type) bool { return t.Kind == envelope.Decimal || integerDigits[t.Kind] > 0 }
	isFloat := func(t Type) bool { return t.Kind == envelope.Float32 || t.Kind == envelope.Float64 }
	wholeDigits := func(t Type) int { return max(integerDigits[t.Kind], t.Precision-t.Scale) }
	switch {
	case integerDigits[a.Kind] > 0 && integerDigits[b.Kind] > integerDigits[a.Kind]:
		return b
	case p.SQLType(a) == p.SQLType(b), integerDigits[a.Kind] > 0 && integerDigits[b.Kind] > 0:
		return a
	case isExact(a) && isExact(b): // A value that then has too many digits fails the query, and is never rounded.
		scale := max(a.Scale, b.Scale)
		return Type{Kind: envelope.Decimal, Precision: min(max(wholeDigits(a), wholeDigits(b))+scale, maxPrecision), Scale: scale}
	case isFloat(a) && isFloat(b):
		return Type{Kind: envelope.Float64}
	default:
		return textType
	}
}

// unionQuery returns the query of a union view.
func (p Plan) unionQuery(u union) string {
	p = p.inView(u.schema)
	columns := p.unionColumns(u)
	var queries []string
	for _, t := range u.sorted() {
		queries = append(queries, p.shardQuery(t, u.suffix, columns))
	}
	const unionAll = "\nUNION ALL\n"
	if len(queries) <= widestUnion {
		return strings.Join(queries, unionAll)
	}
	var groups []string
	for group := range slices.Chunk(queries, widestUnion) {
		groups = append(groups, "SELECT * FROM (\n"+strings.Join(group, unionAll)+"\n) AS shards")
	}
	return strings.Join(groups, unionAll)
}

// shardQuery selects a union view's columns from one shard. A column that the shard lacks is NULL.
func (p Plan) shardQuery(t *Table, suffix string, columns []Column) string {
	has := map[string]Column{}
	for _, c := range t.columnsOf(suffix) {
		has[strings.ToUpper(nameInUnion(c))] = c
	}
	values := []string{p.Literal(t.Naming.Shard) + " AS " + p.Quote(sourceColumn)}
	for _, c := range columns[1:] {
		own, found := has[strings.ToUpper(c.Name)]
		value := "NULL"
		if found {
			value = p.Quote(own.Name)
		} else if c.Tag == deletedMark.Tag { // The shard's mirror keeps no deleted rows.
			value = "FALSE"
		}
		if !found || p.SQLType(own.Type) != p.SQLType(c.Type) {
			value = "CAST(" + value + " AS " + p.SQLType(c.Type) + ")"
		}
		if value != p.Quote(c.Name) {
			value += " AS " + p.Quote(c.Name)
		}
		values = append(values, value)
	}
	return "SELECT " + strings.Join(values, ", ") + " FROM " + p.name(t, suffix).In(p)
}

// hasObject reports whether the table has the table or view with a suffix.
func (t *Table) hasObject(suffix string) bool { return slices.Contains(t.Objects(), t.Name+suffix) }
