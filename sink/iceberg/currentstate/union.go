package currentstate

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/sink/iceberg"
)

// sourceColumn says which shard a row of a union comes from.
const sourceColumn = "_source"

// A Union generates the SQL that combines the current states of shards.
type Union struct {
	iceberg.Union
	// Mirror is the mirror's name, with which each value of _source starts.
	Mirror string
	// Quote and Literal write an identifier and a string.
	Quote, Literal func(string) string
}

// A unionColumn is the columns of one name, in any letter case, in all shards.
type unionColumn struct {
	name string
	// widest holds the values of every shard, unless the column is shown asText.
	widest iceberg.Type
	asText bool
}

func (u Union) columns() (columns []unionColumn) {
	for _, c := range u.Shards {
		for _, id := range c.Columns {
			f := c.Field(id)
			switch at := slices.IndexFunc(columns, func(known unionColumn) bool { return strings.EqualFold(known.name, f.Name) }); {
			case at < 0:
				columns = append(columns, unionColumn{name: f.Name, widest: f.Type})
			case f.Type.Holds(columns[at].widest):
				columns[at].widest = f.Type
			case !columns[at].widest.Holds(f.Type):
				columns[at].asText = true
			}
		}
	}
	return columns
}

// shown returns the column's name in the union, where _source is taken.
func (c unionColumn) shown() string {
	if strings.EqualFold(c.name, sourceColumn) {
		return c.name + "$2"
	}
	return c.name
}

// Columns returns the names of the union's columns.
func (u Union) Columns() (names []string) {
	for _, column := range u.columns() {
		names = append(names, column.shown())
	}
	return append(names, sourceColumn)
}

// Rows returns the query of the rows of all shards, given each one's name in SQL. A shard has NULL for a column that it
// lacks. A column whose types no one type holds exactly is text.
func (u Union) Rows(from func(*iceberg.Changelog) string) string {
	var selects []string
	columns := u.columns()
	for _, c := range u.Shards {
		var values []string
		for _, column := range columns {
			value := "NULL"
			if at := slices.IndexFunc(c.Columns, func(id int) bool { return strings.EqualFold(c.Field(id).Name, column.name) }); at >= 0 {
				value = u.Quote(c.Field(c.Columns[at]).Name)
			}
			if column.asText {
				value = "CAST(" + value + " AS VARCHAR)"
			}
			values = append(values, value+" AS "+u.Quote(column.shown()))
		}
		values = append(values, u.Literal(u.Mirror+"."+c.Shard)+" AS "+u.Quote(sourceColumn))
		selects = append(selects, "SELECT "+strings.Join(values, ", ")+" FROM "+from(c))
	}
	return strings.Join(selects, "\nUNION ALL\n")
}
