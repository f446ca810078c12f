package mysql

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A name that the user has given is matched by package pattern if it has a wildcard or quotes. Any other name is
// compared as the server compares it.

func isPattern(given string) bool { return strings.ContainsAny(given, `*"`) }

func (s *Source) fold(name string) string {
	return s.server.Session("").Fold(ddl.Name{Database: name}).Database
}

// namesDatabase reports whether a given name means a database. No pattern means one of the server's own.
func (s *Source) namesDatabase(given, database string) bool {
	if s.fold(given) == database {
		return true
	}
	return isPattern(given) && database != "" && !(ddl.Name{Database: database}).IsSystem() && pattern.Match(given, database)
}

// namesTable reports whether a given name means a table. A name without a database is in the URL's.
func (s *Source) namesTable(given string, name ddl.Name) bool {
	inDefault := s.fold(s.server.Database) == name.Database
	if exact := s.fold(given); exact == name.String() || (exact == name.Table && inDefault) {
		return true
	}
	return isPattern(given) && !name.IsSystem() && pattern.Match(given, name.Database, name.Table) && (inDefault || len(pattern.Split(given)) > 1)
}

// namesColumn reports whether a given name means a column of a table.
func (s *Source) namesColumn(given string, table ddl.Name, column string) bool {
	if endsInColumn(given, column) && s.namesTable(given[:len(given)-len(column)-1], table) {
		return true
	}
	if !isPattern(given) || !pattern.Match(given, table.Database, table.Table, column) {
		return false
	}
	parts := len(pattern.Split(given))
	return parts == 3 || (parts == 2 && s.fold(s.server.Database) == table.Database)
}

// endsInColumn reports whether a given name ends in a column's name as it is, with no wildcard or quotes.
func endsInColumn(given, column string) bool {
	at := len(given) - len(column) - 1
	return at > 0 && strings.EqualFold(given[at:], "."+column)
}
