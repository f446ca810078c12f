package debezium

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Patterns are regular expressions that each match a whole name, ignoring case.
type Patterns []*java.Pattern

var listedPattern = regexp.MustCompile(`(?s)(\\.|[^,])+`)

// ReadPatterns reads a property that is a comma-separated list of patterns. Within a pattern, a comma is written as \,.
func ReadPatterns(v properties.Values, name string) Patterns {
	patterns, err := CompilePatterns(v.Text(name))
	if err != nil {
		v.Fail(name, "%v", err).WithFix(`write a comma within a pattern as \,`)
	}
	return patterns
}

// CompilePatterns compiles a list of patterns in the form that ReadPatterns reads.
func CompilePatterns(list string) (patterns Patterns, err error) {
	for _, item := range listedPattern.FindAllString(list, -1) {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		pattern, err := java.CompileFold(strings.ReplaceAll(item, `\,`, ","))
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// Matcher matches names against patterns, and keeps the first failure. The only possible failure is that a pattern times
// out. A caller must check Err before it acts on the answers, since a wrong answer could publish a
// column that was to be hidden.
type Matcher struct{ Err error }

// Index returns the position of the first pattern that matches a name, or -1.
func (m *Matcher) Index(patterns Patterns, name string) int {
	for i, pattern := range patterns {
		matches, err := pattern.Matches(name)
		if m.Err == nil {
			m.Err = err
		}
		if matches {
			return i
		}
	}
	return -1
}

// Any reports whether one of the patterns matches a name.
func (m *Matcher) Any(patterns Patterns, name string) bool { return m.Index(patterns, name) >= 0 }

// Filter is an include list or an exclude list. The zero Filter admits all.
type Filter struct{ Include, Exclude Patterns }

func (f Filter) equal(other Filter) bool {
	same := func(a, b *java.Pattern) bool { return a.String() == b.String() }
	return slices.EqualFunc(f.Include, other.Include, same) && slices.EqualFunc(f.Exclude, other.Exclude, same)
}

// ReadFilter reads NAME.include.list and NAME.exclude.list.
func ReadFilter(v properties.Values, name string) Filter {
	f := Filter{ReadPatterns(v, name+".include.list"), ReadPatterns(v, name+".exclude.list")}
	if f.Include == nil && v.Text(name+".include.list") != "" { // A template with empty variables leaves only commas.
		v.Fail(name+".include.list", "has commas and no pattern").WithFix("name what to include, or remove it to include everything")
	}
	if f.Include != nil && f.Exclude != nil {
		v.Fail(name+".exclude.list", "cannot be set along with %s", v.Key(name+".include.list")).WithFix("remove one")
	}
	return f
}

// Admits reports whether a name passes a filter.
func (m *Matcher) Admits(f Filter, name string) bool {
	return (f.Include == nil || m.Any(f.Include, name)) && !m.Any(f.Exclude, name)
}
