package connector

import (
	"cmp"
	"slices"

	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// tableFilter decides which tables are captured, and caches its answers.
type tableFilter struct {
	*config
	known map[ddl.Name]bool
	// err is the first failure to match a pattern. The caller checks it before acting on the answers.
	err error
}

func (c *config) newTableFilter() tableFilter {
	return tableFilter{config: c, known: map[ddl.Name]bool{}}
}

// captures reports whether a table is captured. The scratch tables of an online migration tool are not, unless
// table.include.list names them.
func (c *tableFilter) captures(name ddl.Name) bool {
	captured, known := c.known[name]
	if !known {
		captured = c.admits(name) && (!name.IsScratch() || c.Settings().IsNamed(tableName(name)))
		c.known[name] = captured
	}
	return captured
}

// admits reports whether a table or a database passes the include and exclude lists, and is not the system's own.
func (c *tableFilter) admits(name ddl.Name) (admitted bool) {
	var err error
	if name.Table == "" {
		admitted, err = c.Settings().CapturesIn(name.Database)
	} else {
		admitted, err = c.Settings().Captures(tableName(name))
	}
	c.err = cmp.Or(c.err, err)
	return admitted && !name.IsSystem()
}

// keepsDDL reports whether the DDL of a table, or of a database, goes to the schema history and to schema-change
// events.
func (c *tableFilter) keepsDDL(name ddl.Name) bool {
	switch {
	case c.onlyCapturedTables:
		return c.admits(name)
	case c.onlyCapturedDatabases:
		return c.captures(ddl.Name{Database: name.Database})
	default:
		return !name.IsSystem()
	}
}

// databasesOf returns the distinct databases of the given tables, in order.
func databasesOf(tables []binlog.Listed) (databases []string) {
	for _, t := range tables {
		databases = append(databases, t.Database)
	}
	return slices.Compact(slices.Sorted(slices.Values(databases)))
}
