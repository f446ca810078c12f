package exclusion

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
)

// Named returns the columns that a name from --exclude-columns, --hash-columns or --allow-columns means as it is
// written or, failing that, as SQL would fold it. A name with a wildcard means every column that it matches.
func Named(name string, columns []Column) (found []Column) {
	if pattern.IsWild(name) {
		for _, c := range columns {
			if c.matches(name) || c.hasExactName(name) {
				found = append(found, c)
			}
		}
		return found
	}
	for _, exact := range interpretations(name, columns) {
		for _, c := range columns {
			if c.hasExactName(exact) {
				found = append(found, c)
			}
		}
	}
	return found
}

// IsNamed reports whether a name can mean the column.
func (c Column) IsNamed(name string) bool { return Named(name, []Column{c}) != nil }

func (c Column) matches(wild string) bool { return pattern.Match(wild, c.Schema, c.Table, c.Name) }

// matchesTable reports whether a name with a wildcard can match any column of the column's table.
func (c Column) matchesTable(wild string) bool {
	parts, identifiers := pattern.Split(wild), []string{c.Table, c.Schema}
	for i, part := range slices.Backward(parts[:len(parts)-1]) {
		at := len(parts) - 2 - i
		if at >= len(identifiers) {
			return false
		}
		if _, matches := part.Captures(identifiers[at]); !matches {
			return false
		}
	}
	return true
}

// interpretations returns a name as it is written. Unless the name has quotes, or exactly matches one of the columns,
// it returns the name in lower case too.
func interpretations(name string, columns []Column) []string {
	if strings.Contains(name, `"`) || slices.ContainsFunc(columns, func(c Column) bool { return c.hasExactName(name) }) {
		return []string{name}
	}
	return slices.Compact([]string{name, strings.ToLower(name)})
}

// hasExactName reports whether a name is exactly the column's. The schema public may be left out.
func (c Column) hasExactName(name string) bool {
	return consistsOf(name, c.Schema, c.Table, c.Name) || (c.Schema == "public" && consistsOf(name, c.Table, c.Name))
}

// consistsOf reports whether a name consists of the identifiers, quoted or not, with dots between them.
func consistsOf(name string, identifiers ...string) bool {
	for i, identifier := range identifiers {
		var found bool
		if i > 0 {
			if name, found = strings.CutPrefix(name, "."); !found {
				return false
			}
		}
		if name, found = strings.CutPrefix(name, `"`+strings.ReplaceAll(identifier, `"`, `""`)+`"`); found {
			continue
		}
		if name, found = strings.CutPrefix(name, identifier); !found {
			return false
		}
	}
	return name == ""
}
