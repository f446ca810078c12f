package ddl

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// An alteration applies one ALTER TABLE. As in the server, its clauses name columns as they were before the statement,
// except for AFTER and new keys, which name them as they will be.
type alteration struct {
	builder
	old     *Table
	rewrite string
	// afterRenames holds the steps that refer to columns by their new names, and so run after the statement's renames.
	afterRenames []func() error
}

// rewrites has the clauses that change rows without logging them, each with the reason to report.
var rewrites = map[ast.AlterTableType]string{
	ast.AlterTableDropPartition:              "a partition was dropped",
	ast.AlterTableTruncatePartition:          "a partition was truncated",
	ast.AlterTableReorganizePartition:        "its partitions were reorganized",
	ast.AlterTableExchangePartition:          "a partition was exchanged",
	ast.AlterTableImportTablespace:           "its tablespace was imported",
	ast.AlterTableDiscardTablespace:          "its tablespace was discarded",
	ast.AlterTableImportPartitionTablespace:  "a tablespace was imported",
	ast.AlterTableDiscardPartitionTablespace: "a tablespace was discarded",
}

func (a *alteration) apply(specs []*ast.AlterTableSpec) error {
	if a.notes.versioning {
		return errors.New("its system versioning has changed")
	}
	a.Hidden = a.Hidden || a.notes.hidden
	if a.notes.ignore {
		a.rewrite = "ALTER IGNORE may have deleted rows"
	}
	for _, spec := range specs { // Options come first, since new columns take the new default character set.
		a.setOptions(spec.Options)
	}
	for _, spec := range specs {
		a.rewrite = cmp.Or(a.rewrite, rewrites[spec.Tp])
		if err := a.applyClause(spec); err != nil {
			return err
		}
	}
	a.remapKeys()
	for _, step := range a.afterRenames {
		if err := step(); err != nil {
			return err
		}
	}
	switch {
	case a.Engine != a.old.Engine:
		a.rewrite = "its engine has changed"
	case len(a.Actions) > len(a.old.Actions):
		a.rewrite = "it has a new foreign key that cascades"
	}
	return a.finish()
}

// findByOldName returns the index of a column by its old name, or -1.
func (a *alteration) findByOldName(name *ast.ColumnName) int {
	was := a.old.Find(name.Name.O)
	return slices.IndexFunc(a.Columns, func(c Column) bool { return was >= 0 && c.ID == a.old.Columns[was].ID })
}

func (a *alteration) applyClause(spec *ast.AlterTableSpec) error {
	switch spec.Tp {
	case ast.AlterTableAddColumns:
		for _, def := range spec.NewColumns {
			a.afterRenames = append(a.afterRenames, func() error { return a.add(def, spec) })
		}
		a.constrain(spec.NewConstraints...)
	case ast.AlterTableAddConstraint:
		a.constrain(spec.Constraint)
	case ast.AlterTableDropColumn, ast.AlterTableRenameColumn, ast.AlterTableChangeColumn:
		return a.changeColumn(spec, spec.OldColumnName)
	case ast.AlterTableModifyColumn, ast.AlterTableAlterColumn:
		return a.changeColumn(spec, spec.NewColumns[0].Name)
	case ast.AlterTableDropPrimaryKey:
		a.Key = nil
	case ast.AlterTableDropIndex, ast.AlterTableDropCheck:
		if i := a.findUnique(cmp.Or(spec.Name, cmp.Or(spec.Constraint, new(ast.Constraint)).Name)); i >= 0 {
			a.Uniques = slices.Delete(a.Uniques, i, i+1)
		} else if strings.EqualFold(spec.Name, "PRIMARY") {
			a.Key = nil
		}
	case ast.AlterTableRenameIndex:
		if i := a.findUnique(spec.FromKey.O); i >= 0 {
			a.Uniques[i].Name = spec.ToKey.O
		}
	case ast.AlterTableOption:
		if first := spec.Options[0]; first.Tp == ast.TableOptionCharset && first.UintValue == ast.TableOptionCharsetWithConvertTo {
			a.afterRenames = append(a.afterRenames, a.convert)
		}
	}
	return nil
}

func (a *alteration) constrain(constraints ...*ast.Constraint) {
	for _, c := range constraints {
		a.afterRenames = append(a.afterRenames, func() error {
			a.addConstraint(c)
			return nil
		})
	}
}

func (a *alteration) convert() error {
	a.rewrite = "it was converted to another character set"
	if a.Charset == "binary" {
		return errors.New(a.rewrite)
	}
	for i := range a.Columns {
		if a.Columns[i].HoldsText() {
			a.Columns[i].Charset = a.Charset
		}
	}
	return nil
}

func (a *alteration) add(def *ast.ColumnDef, spec *ast.AlterTableSpec) error {
	// IF NOT EXISTS goes by the old table, even if the same statement drops the column.
	if name := def.Name.Name.O; spec.IfNotExists && (a.old.Find(name) >= 0 || a.Find(name) >= 0) {
		return nil
	} else if a.Find(name) >= 0 {
		return errDefinitionMismatch
	}
	a.Columns = append(a.Columns, a.newColumn(def))
	return a.place(a.LastID, spec.Position)
}

func (a *alteration) changeColumn(spec *ast.AlterTableSpec, name *ast.ColumnName) error {
	i := a.findByOldName(name)
	switch {
	case i < 0 && spec.IfExists:
	case i < 0:
		return errDefinitionMismatch
	case spec.Tp == ast.AlterTableDropColumn:
		a.Columns = slices.Delete(a.Columns, i, i+1)
	case spec.Tp == ast.AlterTableRenameColumn:
		a.Columns[i].Name = spec.NewColumnName.Name.O
	case spec.Tp == ast.AlterTableAlterColumn:
		a.Columns[i].Default = a.notes.columns[name.Name.L].Default
	default:
		id := a.Columns[i].ID
		a.Columns[i].Name = spec.NewColumns[0].Name.Name.O
		a.afterRenames = append(a.afterRenames, func() error { return a.redefine(id, spec) })
	}
	return nil
}

func (a *alteration) redefine(id int, spec *ast.AlterTableSpec) error {
	i := a.FindID(id)
	if i < 0 {
		return errDefinitionMismatch
	}
	next := a.newColumn(spec.NewColumns[0])
	next.ID, a.LastID = id, a.LastID-1
	if !next.keepsValuesOf(&a.Columns[i]) {
		a.rewrite = "column " + next.Name + " has another type"
	}
	a.Columns[i] = next
	return a.place(id, spec.Position)
}

func (a *alteration) place(id int, position *ast.ColumnPosition) error {
	if position == nil || position.Tp == ast.ColumnPositionNone {
		return nil
	}
	from, to := a.FindID(id), 0
	moved := a.Columns[from]
	a.Columns = slices.Delete(a.Columns, from, from+1)
	if position.Tp == ast.ColumnPositionAfter {
		if to = 1 + a.Find(position.RelativeColumn.Name.O); to == 0 {
			return errDefinitionMismatch
		}
	}
	a.Columns = slices.Insert(a.Columns, to, moved)
	return nil
}

// remapKeys gives the existing keys their columns' new names, and takes the dropped columns out of them.
func (a *alteration) remapKeys() {
	follow := func(names []string) (now []string) {
		for _, name := range names {
			if i := a.FindID(a.old.Columns[a.old.Find(name)].ID); i >= 0 {
				now = append(now, a.Columns[i].Name)
			}
		}
		return now
	}
	for i, c := range a.Columns { // MariaDB renames a column in the expressions that use it.
		if c.Inputs != nil {
			known := slices.DeleteFunc(slices.Clone(c.Inputs), func(name string) bool { return a.old.Find(name) < 0 })
			renamed := slices.DeleteFunc(follow(known), func(name string) bool {
				return slices.ContainsFunc(c.Inputs, func(input string) bool { return strings.EqualFold(input, name) })
			})
			a.Columns[i].Inputs = slices.Concat(c.Inputs, renamed)
		}
	}
	a.Key = follow(a.Key)
	for i := range a.Uniques {
		a.Uniques[i].Columns = follow(a.Uniques[i].Columns)
	}
	a.Uniques = slices.DeleteFunc(a.Uniques, func(i Index) bool { return i.Columns == nil })
}
