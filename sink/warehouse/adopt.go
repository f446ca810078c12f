package warehouse

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
)

// To adopt a table, a migration takes the columns that it finds there for the table's old columns, and alters them in
// place. The snapshot then repairs the rows that differ. See diff.go.

// A FoundColumn is a column of another tool's table, as information_schema.columns describes it.
type FoundColumn struct {
	Name, DataType, Collation               string
	Precision, Scale, Length, SecondsDigits int
	Required                                bool
}

// versionsColumn is in the tables of Fivetran's history mode. Adoption would delete their old versions as duplicates.
const versionsColumn = "_FIVETRAN_ACTIVE"

func versionsError(schema, name string) error {
	return check.Errorf("cannot adopt %s.%s, which has Fivetran's history mode: adoption would delete its old versions", schema, name).
		WithFix("rename that table to keep it, and use --history for the versions to come")
}

// listVersioned returns the names of the tables that have versionsColumn, if the mirror may adopt any table.
func (r Reader) listVersioned(ctx context.Context) (nameSet, error) {
	names := nameSet{}
	if len(r.Shape.Adopt) == 0 {
		return names, nil
	}
	query := "SELECT table_schema, table_name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE() AND UPPER(column_name) = " + r.Literal(versionsColumn)
	return names, r.Query(ctx, query, resultset.Each(func(row []*string) error {
		names[foldName(*row[0], *row[1])] = true
		return nil
	}))
}

// listAdoptable adds to an inventory the columns of the tables that the mirror may adopt.
func (s Session) listAdoptable(ctx context.Context, found *Inventory, tables []*envelope.Table) error {
	if s.Shape.Adopt == nil {
		return nil
	}
	found.adoptable = map[foldedName][]FoundColumn{}
	foreign := found.foreignNames()
	for _, t := range tables {
		schema, name := s.targetName(t.Schema, t.Name)
		if !s.adopts(t.Schema, t.Name) || !foreign[foldName(schema, name)] {
			continue
		}
		columns, err := s.describe(ctx, schema, name)
		if err != nil {
			return fmt.Errorf("list the columns of %s.%s in the target: %w", schema, name, err)
		}
		if err := s.checkConversions(ctx, t, Name{Schema: schema, Table: name}, columns); err != nil {
			return err
		}
		found.adoptable[foldName(schema, name)] = columns
	}
	return nil
}

// describe returns the columns of a table. It leaves out what a name in quotes has put out of Tailrace's reach.
func (s Session) describe(ctx context.Context, schema, table string) (columns []FoundColumn, err error) {
	rows, err := s.DB.QueryContext(ctx, fmt.Sprintf("SELECT * FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE() "+
		"AND UPPER(table_schema) = %s AND UPPER(table_name) = %s ORDER BY ordinal_position", s.Literal(strings.ToUpper(schema)), s.Literal(strings.ToUpper(table))))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	reachable := func(name string) bool { return s.Quote(name) == `"`+strings.ReplaceAll(name, `"`, `""`)+`"` }
	for rows.Next() {
		fields, err := scanByName(rows)
		if err != nil {
			return nil, err
		}
		if reachable(fields["table_schema"]) && reachable(fields["table_name"]) && reachable(fields["column_name"]) {
			columns = append(columns, newFoundColumn(fields))
		}
	}
	return columns, rows.Err()
}

// scanByName returns the values of a row as text, by the lower-case names of their columns. NULL is empty.
func scanByName(rows *sql.Rows) (map[string]string, error) {
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, fields := make([]any, len(names)), map[string]string{}
	for i := range values {
		values[i] = new(sql.NullString)
	}
	err = rows.Scan(values...)
	for i, name := range names {
		fields[strings.ToLower(name)] = values[i].(*sql.NullString).String
	}
	return fields, err
}

func newFoundColumn(fields map[string]string) FoundColumn {
	number := func(name string, unknown int) int {
		if n, err := strconv.Atoi(fields[name]); err == nil {
			return n
		}
		return unknown
	}
	return FoundColumn{
		Name: fields["column_name"], DataType: fields["data_type"], Collation: fields["collation_name"], Required: fields["is_nullable"] == "NO",
		Precision: number("numeric_precision", 0), Scale: number("numeric_scale", 0),
		Length: number("character_maximum_length", 0), SecondsDigits: number("datetime_precision", 9),
	}
}

// adoptTables has each new table whose name is that of another tool's table take that table over.
func (p Plan) adoptTables(all []*Table, m Migration, found Inventory, tables []*envelope.Table) error {
	foreign := found.foreignNames()
	for _, t := range all {
		name := foldName(t.Schema, t.Name)
		if t.Built.Table != m.Generation || m.old(t.ID).created() || !foreign[name] {
			continue
		}
		if found.adoptable[name] == nil {
			return check.Errorf("cannot adopt %s.%s, which is not a table that the mirror can alter", t.Schema, t.Name).
				WithFix("drop or rename it, or choose another name with --rename")
		}
		if slices.ContainsFunc(found.adoptable[name], func(c FoundColumn) bool { return strings.EqualFold(c.Name, versionsColumn) }) {
			return versionsError(t.Schema, t.Name)
		}
		source := tables[slices.IndexFunc(tables, func(source *envelope.Table) bool { return source.Lineage() == t.Lineage })]
		p.adopt(t, source, found.adoptable[name])
	}
	return nil
}

// adopt matches a table's columns to those that it finds. A found column with clear values that are to be excluded or
// hashed gets a tag that no column has, and so is dropped.
func (p Plan) adopt(t *Table, source *envelope.Table, columns []FoundColumn) {
	t.Adopted, t.Preloaded = true, false
	for i, found := range columns {
		var match Column
		if at := slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, found.Name) }); at >= 0 {
			match = t.Columns[at]
		}
		was := Column{Tag: match.Tag, ID: match.ID, Source: match.Source, Name: found.Name, Type: p.TypeOf(found, match.Type), Key: match.Key}
		if match.Tag == 0 || match.HashKey != "" {
			was.Tag = -1 - i
		}
		excluded := slices.ContainsFunc(source.Excluded, func(c envelope.ExcludedColumn) bool { return !c.Resembles && strings.EqualFold(c.Name, found.Name) })
		if match.Tag != 0 || excluded {
			t.Work.Found = append(t.Work.Found, was)
		} else {
			t.Extra = append(t.Extra, found.Name)
		}
		if found.Required {
			t.Work.Required = append(t.Work.Required, was)
		}
	}
	p.makeRoomForMarks(t)
}

// makeRoomForMarks renames each of another tool's columns that has the name of a mark.
func (p Plan) makeRoomForMarks(t *Table) {
	taken := map[string]bool{}
	for _, c := range t.tableColumns() {
		taken[strings.ToUpper(c.Name)] = true
	}
	for _, name := range t.Extra {
		taken[strings.ToUpper(name)] = true
	}
	for i, name := range t.Extra {
		if slices.ContainsFunc(t.marks(), func(mark Column) bool { return strings.EqualFold(mark.Name, name) }) {
			t.Extra[i] = p.freeName(name, 0, taken)
			t.Work.SetAside = append(t.Work.SetAside, [2]string{name, t.Extra[i]})
		}
	}
}

// presentColumns returns the columns that a migration finds in the mirrored table, other than the Extra columns.
func presentColumns(old, t *Table) []Column {
	if !old.created() {
		return t.Work.Found
	}
	return t.Work.present(old.tableColumns())
}
