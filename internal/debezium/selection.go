package debezium

import (
	"cmp"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/java"
)

// TableName is a table as properties and signals name it.
type TableName struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

func (n TableName) String() string { return n.Schema + "." + n.Name }

// NameOf returns a table's name.
func NameOf(t *envelope.Table) TableName { return TableName{t.Schema, t.Name} }

var namePart = regexp.MustCompile(`"(?:[^"]|"")*"|[^.]+`)

// ParseTableName reads schema.table, whose parts may be in double quotes. It skips a database name before them.
func ParseTableName(text string) (name TableName, ok bool) {
	parts := namePart.FindAllString(strings.TrimSpace(text), -1)
	for i, part := range parts {
		if len(part) > 1 && part[0] == '"' && part[len(part)-1] == '"' {
			parts[i] = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		}
	}
	if len(parts) != 2 && len(parts) != 3 {
		return name, false
	}
	return TableName{parts[len(parts)-2], parts[len(parts)-1]}, true
}

// Captures reports whether a table passes the filters. A signal table always does.
func (s *Settings) Captures(t TableName) (bool, error) {
	var m Matcher
	admitted := s.Signals.IsTable(t) || (m.Admits(s.schemas, t.Schema) && m.Admits(s.tables, t.String()))
	return admitted, m.Err
}

// IsNamed reports whether the user has named a table, by a pattern of table.include.list that has no wildcard. Any
// other table is selected automatically.
func (s *Settings) IsNamed(t TableName) bool {
	var m Matcher // A pattern that times out names nothing.
	return s.Signals.IsTable(t) || slices.ContainsFunc(s.tables.Include, func(p *java.Pattern) bool {
		return !wildcard.MatchString(p.String()) && m.Any(Patterns{p}, t.String())
	})
}

var wildcard = regexp.MustCompile(`[*+{\[]|\\[dwS]`)

// CapturesIn reports whether a schema, or a database, passes the filters.
func (s *Settings) CapturesIn(namespace string) (bool, error) {
	var m Matcher
	admitted := m.Admits(s.schemas, namespace)
	return admitted, m.Err
}

// SameTables reports whether two connectors choose their tables by the same rules.
func (s *Settings) SameTables(other *Settings) bool {
	return s.schemas.equal(other.schemas) && s.tables.equal(other.tables) && slices.Equal(s.Signals.Tables, other.Signals.Tables)
}

// CheckHidingPatterns warns of each pattern that is meant to hide a column and matches none. The pattern may be meant
// for a later table, but a typo in it would publish the column. A pattern that matches one of formerNames, which has
// the As of each Hiding, does hide a column.
func (s *Settings) CheckHidingPatterns(tables []*envelope.Table, log *slog.Logger, formerNames ...string) error {
	var m Matcher
	patterns := slices.Clone(s.columns.Exclude)
	for _, rule := range s.columnRules {
		if rule.hides {
			patterns = append(patterns, rule.patterns...)
		}
	}
	for _, t := range tables {
		for _, column := range t.Columns {
			patterns = slices.DeleteFunc(patterns, func(p *java.Pattern) bool { return m.Any(Patterns{p}, t.String()+"."+column.Name) })
		}
	}
	for _, name := range formerNames {
		patterns = slices.DeleteFunc(patterns, func(p *java.Pattern) bool { return m.Any(Patterns{p}, name) })
	}
	for _, pattern := range patterns {
		log.Warn("a pattern of a mask or of column.exclude.list matches no column yet", "pattern", pattern.String(),
			"fix", "it must match all of schema.table.column")
	}
	return m.Err
}

// CheckCount applies guardrail.collections.max to the number of captured tables, and warns if no table is captured.
func (s *Settings) CheckCount(tables int, log *slog.Logger) error {
	switch {
	case tables == 0:
		log.Warn("no table is captured yet", "fix", "check the include and exclude lists, whose patterns match all of schema.table")
	case s.maxTables <= 0 || tables <= s.maxTables:
	case s.failOnMaxTables:
		return check.Errorf("%d tables are captured, and guardrail.collections.max is %d", tables, s.maxTables).
			WithFix("narrow the filters, or raise it")
	default:
		log.Warn("more tables are captured than guardrail.collections.max", "tables", tables)
	}
	return nil
}

// InSnapshotOrder returns the tables that the given patterns select, or all tables if there are no patterns. They come
// in Debezium's order: by their place in table.include.list, and then by name.
func InSnapshotOrder[T any](s *Settings, patterns Patterns, tables []T, name func(T) TableName) ([]T, error) {
	var m Matcher
	rank := map[TableName]uint{}
	chosen := slices.DeleteFunc(slices.Clone(tables), func(t T) bool {
		rank[name(t)] = uint(m.Index(s.tables.Include, name(t).String())) // A signal table comes last.
		return !m.Admits(Filter{Include: patterns}, name(t).String())
	})
	slices.SortFunc(chosen, func(a, b T) int {
		return cmp.Or(cmp.Compare(rank[name(a)], rank[name(b)]), strings.Compare(name(a).String(), name(b).String()))
	})
	return chosen, m.Err
}
