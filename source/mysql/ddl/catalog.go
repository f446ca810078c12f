package ddl

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// Catalog holds the table definitions at one point of a binlog. A table that it lacks may exist all the same.
type Catalog struct {
	Tables map[Name]*Table
	// Charsets has each database's default character set.
	Charsets map[string]string
}

// NewCatalog returns an empty Catalog.
func NewCatalog() *Catalog { return &Catalog{Tables: map[Name]*Table{}, Charsets: map[string]string{}} }

// Kind is what a statement did to a table.
type Kind byte

// The kinds of Effect.
const (
	Created Kind = iota
	Altered
	Renamed // and perhaps altered too
	Dropped
	Truncated
	// Unparsed means that the statement could not be followed, so the table's definition is no longer known.
	Unparsed
	// The Name of a DatabaseDefined or DatabaseDropped has no Table. Each known table of a dropped database has a
	// Dropped effect first.
	DatabaseDefined
	DatabaseDropped
)

// Effect is one thing that a statement did.
type Effect struct {
	Kind Kind
	Name Name
	// From is the name that a Renamed table had.
	From Name
	// Conditional marks a table that was Created with IF NOT EXISTS, and so may have been there already.
	Conditional bool
	// Table is the definition afterwards, or nil if that is not known.
	Table *Table
	// Renames has the new name of each renamed column, by its old name as the statement spells it. It is known even if
	// the Table is not.
	Renames map[string]string
	// Rewrite, unless it is empty, says why rows may have changed without row events in the binlog.
	Rewrite string
}

// Touches reports whether the effect concerns a table.
func (e Effect) Touches(n Name) bool {
	return e.Name == n || e.From == n || (e.Kind == DatabaseDropped && e.Name.Database == n.Database)
}

// Apply updates the catalog by a statement, and returns the statement's effects in order.
func (c *Catalog) Apply(s *Statement) (effects []Effect) {
	if s.err != nil {
		return c.markUnknown(s, s.err)
	}
	switch node := s.parsed.(type) {
	case *ast.CreateTableStmt:
		return c.create(s, node)
	case *ast.AlterTableStmt:
		return c.alter(s, node)
	case *ast.RenameTableStmt:
		for _, pair := range node.TableToTables {
			from := s.nameOf(pair.OldTable)
			effects = append(effects, c.store(Effect{Kind: Renamed, Name: s.nameOf(pair.NewTable), From: from, Table: c.Tables[from]}))
		}
	case *ast.DropTableStmt:
		for _, table := range node.Tables {
			effects = append(effects, c.store(Effect{Kind: Dropped, Name: s.nameOf(table)}))
		}
	case *ast.TruncateTableStmt:
		name := s.nameOf(node.Table)
		return []Effect{{Kind: Truncated, Name: name, Table: c.Tables[name]}}
	case *ast.CreateDatabaseStmt:
		name := s.Fold(Name{Database: node.Name.O})
		if s.tokens.skip(1, "OR REPLACE") > 1 {
			effects = c.dropDatabase(name)
		}
		if !node.IfNotExists || c.Charsets[name.Database] == "" {
			c.Charsets[name.Database] = cmp.Or(databaseCharset(node.Options), s.ServerCharset)
		}
		return append(effects, Effect{Kind: DatabaseDefined, Name: name})
	case *ast.AlterDatabaseStmt:
		name := s.Fold(Name{Database: node.Name.O})
		c.Charsets[name.Database] = cmp.Or(databaseCharset(node.Options), c.Charsets[name.Database])
		return []Effect{{Kind: DatabaseDefined, Name: name}}
	case *ast.DropDatabaseStmt:
		return c.dropDatabase(s.Fold(Name{Database: node.Name.O}))
	}
	return effects
}

func (c *Catalog) store(e Effect) Effect {
	delete(c.Tables, e.From)
	delete(c.Tables, e.Name)
	if e.Table != nil {
		c.Tables[e.Name] = e.Table
	}
	return e
}

func (c *Catalog) markUnknown(s *Statement, cause error) (effects []Effect) {
	for _, name := range s.subjects {
		effects = append(effects, c.store(Effect{Kind: Unparsed, Name: s.Fold(name), Rewrite: cause.Error()}))
	}
	return effects
}

func (c *Catalog) dropDatabase(database Name) (effects []Effect) {
	for _, name := range slices.SortedFunc(maps.Keys(c.Tables), Name.Compare) {
		if name.Database == database.Database {
			effects = append(effects, c.store(Effect{Kind: Dropped, Name: name}))
		}
	}
	delete(c.Charsets, database.Database)
	return append(effects, Effect{Kind: DatabaseDropped, Name: database})
}

func databaseCharset(options []*ast.DatabaseOption) (charset string) {
	for _, option := range options {
		if option.Tp == ast.DatabaseOptionCharset || option.Tp == ast.DatabaseOptionCollate {
			charset = charsetOf(option.Value)
		}
	}
	return charset
}

func (c *Catalog) create(s *Statement, node *ast.CreateTableStmt) []Effect {
	e := Effect{Kind: Created, Name: s.nameOf(node.Table), Conditional: node.IfNotExists}
	switch known := c.Tables[e.Name]; {
	case node.IfNotExists && known != nil:
		return nil
	case node.ReferTable != nil:
		if model := c.Tables[s.nameOf(node.ReferTable)]; model != nil {
			e.Table = model.Clone()
			e.Table.Actions = nil
		}
	default:
		b := builder{Statement: s, name: e.Name, Table: &Table{Charset: c.Charsets[e.Name.Database], Hidden: s.notes.hidden, Versioned: s.notes.versioning}}
		b.setOptions(node.Options)
		for _, column := range node.Cols {
			b.Columns = append(b.Columns, b.newColumn(column))
		}
		for _, constraint := range node.Constraints {
			b.addConstraint(constraint)
		}
		if err := b.finish(); err != nil {
			return c.markUnknown(s, err)
		}
		e.Table = b.Table
	}
	return []Effect{c.store(e)}
}

func (c *Catalog) alter(s *Statement, node *ast.AlterTableStmt) (effects []Effect) {
	e := Effect{Kind: Altered, Name: s.nameOf(node.Table), Renames: map[string]string{}}
	old := c.Tables[e.Name]
	for _, spec := range node.Specs {
		switch {
		case spec.Tp == ast.AlterTableRenameColumn:
			e.Renames[spec.OldColumnName.Name.O] = spec.NewColumnName.Name.O
		case spec.Tp == ast.AlterTableChangeColumn:
			e.Renames[spec.OldColumnName.Name.O] = spec.NewColumns[0].Name.Name.O
		case spec.Tp == ast.AlterTableExchangePartition:
			other := s.nameOf(spec.NewTable)
			effects = append(effects, Effect{Kind: Altered, Name: other, Table: c.Tables[other], Rewrite: "it was exchanged with a partition"})
		case spec.Tp == ast.AlterTableRenameTable && s.nameOf(spec.NewTable) != e.Name:
			e.Kind, e.From, e.Name = Renamed, s.nameOf(node.Table), s.nameOf(spec.NewTable)
		}
	}
	if old != nil {
		a := alteration{builder: builder{Statement: s, name: e.Name, Table: old.Clone()}, old: old}
		if err := a.apply(node.Specs); err != nil {
			return c.markUnknown(s, err)
		}
		e.Table, e.Rewrite = a.Table, a.rewrite
	}
	return append(effects, c.store(e))
}
