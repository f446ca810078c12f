package ddl

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/types"
)

var errDefinitionMismatch = errors.New("its DDL does not fit the definition that was known")

// A builder builds a Table from the parts of a statement.
type builder struct {
	*Statement
	*Table
	name Name
}

// charsetOf returns the character set that the name of a character set or of a collation stands for.
func charsetOf(name string) string {
	if name, _, _ = strings.Cut(strings.ToLower(name), "_"); name == "utf8" {
		return "utf8mb3"
	}
	return name
}

func (b *builder) setOptions(options []*ast.TableOption) {
	for _, option := range options {
		switch option.Tp {
		case ast.TableOptionEngine:
			b.Engine = strings.ToLower(option.StrValue)
		case ast.TableOptionCharset, ast.TableOptionCollate:
			b.Charset = charsetOf(option.StrValue)
		}
	}
}

// newColumn returns the column of a definition, and adds the keys that are declared with it to the table.
func (b *builder) newColumn(def *ast.ColumnDef) Column {
	c := b.notes.columns[def.Name.Name.L]
	b.LastID++
	c.ID, c.Name, c.Charset = b.LastID, def.Name.Name.O, charsetOf(def.Tp.GetCharset())
	for _, option := range def.Options {
		switch option.Tp {
		case ast.ColumnOptionNotNull, ast.ColumnOptionNull:
			c.NotNull = option.Tp == ast.ColumnOptionNotNull
		case ast.ColumnOptionAutoIncrement:
			c.AutoIncrement, c.NotNull = true, true
		case ast.ColumnOptionPrimaryKey:
			b.Key = []string{c.Name}
		case ast.ColumnOptionUniqKey:
			b.addUnique("", []string{c.Name})
		case ast.ColumnOptionCollate:
			c.Charset = cmp.Or(c.Charset, charsetOf(option.StrValue))
		case ast.ColumnOptionReference:
			b.addReference([]string{c.Name}, option.Refer)
		case ast.ColumnOptionComment:
			c.Comment = option.Expr.(ast.ValueExpr).GetString()
		}
	}
	b.setType(&c, def.Tp)
	return c
}

func (b *builder) setType(c *Column, t *types.FieldType) {
	c.Length, c.Scale, c.Labels = cmp.Or(c.Length, t.GetFlen()), t.GetDecimal(), t.GetElems()
	c.Unsigned, c.Zerofill = mysql.HasUnsignedFlag(t.GetFlag()), mysql.HasZerofillFlag(t.GetFlag())
	if slices.Contains([]string{"NCHAR", "NVARCHAR", "NATIONAL"}, strings.Split(c.Declared, " ")[0]) {
		c.Charset = "utf8mb3"
	}
	c.Charset = cmp.Or(c.Charset, b.Charset)
	switch c.Type = cmp.Or(c.Type, types.TypeToStr(t.GetType(), c.Charset)); c.Type {
	case "time", "datetime", "timestamp":
		c.Length, c.Scale = c.Scale, -1
	case "decimal":
		c.Scale = max(c.Scale, 0)
		if c.Length <= 0 {
			c.Length = 10
		}
	case "double":
		if c.Declared == "REAL" && b.SQLMode&realAsFloat != 0 {
			c.Type = "float"
		}
	case "json", "vector":
		c.Scale = -1
	case "enum", "set":
		c.Length = -1
	}
	if !c.HoldsText() {
		c.Charset = ""
	}
}

func columnNames(parts []*ast.IndexPartSpecification) (names []string) {
	for _, part := range parts {
		names = append(names, part.Column.Name.O)
	}
	return names
}

func (b *builder) addConstraint(c *ast.Constraint) {
	switch c.Tp {
	case ast.ConstraintPrimaryKey:
		b.Key = columnNames(c.Keys)
	case ast.ConstraintUniq, ast.ConstraintUniqKey, ast.ConstraintUniqIndex:
		b.addUnique(c.Name, columnNames(c.Keys))
	case ast.ConstraintForeignKey:
		b.addReference(columnNames(c.Keys), c.Refer)
	}
}

// addUnique adds a unique index. If the index has no name, it gets the name that the server would give it.
func (b *builder) addUnique(name string, columns []string) {
	for n := 1; name == ""; n++ {
		name = columns[0]
		if n > 1 {
			name += "_" + strconv.Itoa(n)
		}
		if b.findUnique(name) >= 0 {
			name = ""
		}
	}
	b.Uniques = append(b.Uniques, Index{name, columns})
}

func (b *builder) findUnique(name string) int {
	return slices.IndexFunc(b.Uniques, func(i Index) bool { return strings.EqualFold(i.Name, name) })
}

func (b *builder) addReference(columns []string, def *ast.ReferenceDef) {
	acts := func(option ast.ReferOptionType) bool {
		return option == ast.ReferOptionCascade || option == ast.ReferOptionSetNull
	}
	r := Reference{
		Parent: b.Fold(Name{cmp.Or(def.Table.Schema.O, b.name.Database), def.Table.Name.O}), OnDelete: acts(def.OnDelete.ReferOpt),
		Columns: columns, Referenced: columnNames(def.IndexPartSpecifications),
		NullsOnDelete: def.OnDelete.ReferOpt == ast.ReferOptionSetNull, NullsOnUpdate: def.OnUpdate.ReferOpt == ast.ReferOptionSetNull,
	}
	if acts(def.OnUpdate.ReferOpt) {
		if r.OnUpdate = r.Referenced; r.OnUpdate == nil {
			r.OnUpdate = []string{""} // This stands for the parent's key, whose columns are not known here.
		}
	}
	if r.OnDelete || r.OnUpdate != nil {
		b.Actions = append(b.Actions, r)
	}
}

// finish checks that the keys' columns exist, and gives those of the primary key the table's spelling and NOT NULL.
func (b *builder) finish() error {
	for n, name := range b.Key {
		i := b.Find(name)
		if i < 0 {
			return errDefinitionMismatch
		}
		b.Key[n], b.Columns[i].NotNull = b.Columns[i].Name, true
	}
	for _, unique := range b.Uniques {
		for _, name := range unique.Columns {
			i := b.Find(name)
			if i < 0 {
				return errDefinitionMismatch
			}
			// MariaDB hashes what is too long for an index.
			b.Hidden = b.Hidden || strings.HasSuffix(b.Columns[i].Type, "text") || strings.HasSuffix(b.Columns[i].Type, "blob")
		}
	}
	if len(b.Columns) == 0 {
		return errDefinitionMismatch
	}
	return nil
}
