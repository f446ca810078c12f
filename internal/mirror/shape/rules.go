// Package shape applies a mirror's row filters and column types to what its source delivers.
//
// A Shaper stands between the source and the first sink. It drops the rows that a filter rejects, and notes in each
// table its Filter and how each column is Mapped. It changes no value: a target converts the values of a mapped
// column as it stores them, so a topic keeps Debezium's records.
//
// The notes are stored with every checkpoint, and are all the state that there is. A lineage keeps the rules with which
// it began. When the rules change, the lineage is stale, and a new snapshot replaces it.
package shape

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/filter"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// Rules are a mirror's parsed --row-filter and --column-types.
type Rules struct {
	filters []filterRule
	// types has the most specific rules first.
	types []typeRule
	// infersNumbers is set if a decimal without a precision is stored as a number.
	infersNumbers bool
}

// A filterRule is written TABLE: CONDITION.
type filterRule struct {
	text, table string
	condition   *filter.Condition
}

// A typeRule is written COLUMN=TYPE.
type typeRule struct {
	text, column string
	to           envelope.Type
}

// ParseRules reads the rules of a mirror. With infersNumbers, a decimal without a precision is stored as a number.
func ParseRules(filters, types []string, infersNumbers bool) (Rules, error) {
	rules := Rules{infersNumbers: infersNumbers}
	var problems []error
	for _, text := range filters {
		rule, err := parseFilter(text)
		rules.filters, problems = append(rules.filters, rule), append(problems, err)
	}
	for _, text := range types {
		rule, err := parseType(text)
		if slices.ContainsFunc(rules.types, func(other typeRule) bool { return other.column == rule.column && other.to != rule.to }) {
			err = check.Errorf("--column-types gives %s two types", rule.column).WithFix("remove one")
		}
		rules.types, problems = append(rules.types, rule), append(problems, err)
	}
	slices.SortStableFunc(rules.types, func(a, b typeRule) int { return exactParts(b.column) - exactParts(a.column) })
	return rules, errors.Join(problems...)
}

var (
	filterForm = regexp.MustCompile(`(?s)^((?:"[^"]*"|[^":'\s])+)\s*:(.*)$`)
	typeForm   = regexp.MustCompile(`^((?:"[^"]*"|[^"=])+)=(.*)$`)
)

func parseFilter(text string) (filterRule, error) {
	parts := filterForm.FindStringSubmatch(text)
	if parts == nil {
		return filterRule{}, check.Errorf("the row filter %.80q does not start with a table and a colon", text).
			WithFix(`write it as in "public.orders: region = 'EU'"`)
	}
	condition, err := filter.Parse(parts[2])
	if err != nil {
		return filterRule{}, check.Errorf("the row filter of %s does not parse: %w", parts[1], err).
			WithFix("compare columns with fixed values, by =, <>, <, >, IN, BETWEEN, LIKE or IS NULL, and join the tests with AND, OR and NOT")
	}
	return filterRule{text: text, table: parts[1], condition: condition}, nil
}

// tableOfFilter returns the name with which a valid row filter starts.
func tableOfFilter(text string) string {
	if parts := filterForm.FindStringSubmatch(text); parts != nil {
		return parts[1]
	}
	return ""
}

func parseType(text string) (typeRule, error) {
	parts := typeForm.FindStringSubmatch(text)
	if parts == nil {
		return typeRule{}, check.Errorf("the rule %.80q of --column-types is not a column, = and a type", text).
			WithFix("write it as in public.jobs.duration=seconds")
	}
	to, err := typemap.ParseOverride(parts[2])
	return typeRule{text: text, column: strings.TrimSpace(parts[1]), to: to}, err
}

func exactParts(name string) int {
	return len(slices.DeleteFunc(pattern.Split(name), pattern.Part.IsWild))
}

func (r filterRule) matches(t *envelope.Table) bool { return pattern.Match(r.table, t.Schema, t.Name) }

func (r typeRule) matches(t *envelope.Table, column string) bool {
	return pattern.Match(r.column, t.Schema, t.Name, column)
}

// check fails unless the rule can apply to a column of a table.
func (r typeRule) check(t *envelope.Table, column int) error {
	return typemap.CheckOverride(t.Columns[column].Type, r.to, slices.Contains(t.Key, column))
}
