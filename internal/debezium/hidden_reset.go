package debezium

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// CheckReplacement rejects replacing a stored offset, with another or with nil, if that would show a column which only
// the stored offset hides. It goes by the present settings, so the fix that it names takes effect without a run.
func (s *Settings) CheckReplacement(stored, replacement []byte) error {
	before, err := s.hiddenColumnsIn(stored)
	if err != nil {
		return nil //nolint:nilerr // A damaged offset hides nothing, and replacing it is the way out.
	}
	after, err := s.hiddenColumnsIn(replacement)
	if err != nil {
		return err
	}
	var m Matcher
	lost := map[hidingLevel][]string{}
	for id, table := range before.state.Tables {
		for _, c := range table.Columns {
			name, level := table.String()+"."+c.Name, s.hidingLevel(&m, c.As)
			if level == shown || c.Implied || c.ByChild || m.Any(s.allowed, name) {
				continue
			}
			if max(s.hidingLevel(&m, name), s.hidingLevel(&m, after.Hiding(id, c.ID, c.Name).As)) < level {
				lost[level] = append(lost[level], columnPattern(table.TableName, c.Name))
			}
		}
	}
	if m.Err != nil || len(lost) == 0 {
		return m.Err
	}
	var fixes []string
	for _, level := range []hidingLevel{excluded, unlisted, masked, truncated} {
		if patterns := lost[level]; patterns != nil {
			slices.Sort(patterns)
			fixes = append(fixes, fmt.Sprintf(hidingFixes[level], strings.Join(slices.Compact(patterns), ",")))
		}
	}
	return check.Errorf("some columns are excluded or masked only for an earlier name or for resembling such a column, "+
		"and would be sent without the offset's tailrace_hidden").
		WithFix("first %s, or put those that may be sent in %s", strings.Join(fixes, ", and "), AllowKey)
}

// hidingFixes has the fix for each level. None names a mask's property, since the property of a hash contains the salt.
var hidingFixes = map[hidingLevel]string{
	excluded:  "add %s to column.exclude.list",
	unlisted:  "take %s out of column.include.list",
	masked:    "add %s to a column.mask property",
	truncated: "add %s to a column.truncate property",
}

// hiddenColumnsIn returns the hidden columns in any connector's offset, which may be nil.
func (s *Settings) hiddenColumnsIn(offset []byte) (*HiddenColumns, error) {
	var fields struct {
		Hidden string `json:"tailrace_hidden"`
	}
	if offset != nil {
		if err := json.Unmarshal(offset, &fields); err != nil {
			return nil, err
		}
	}
	return ParseHiddenColumns(s, fields.Hidden)
}

// listEscaper escapes the characters that a list of patterns would split at or trim.
var listEscaper = strings.NewReplacer(",", `\,`, " ", `\x20`)

// columnPattern returns a column's name as an item for a list of patterns.
func columnPattern(table TableName, column string) string {
	return listEscaper.Replace(regexp.QuoteMeta(table.Schema) + "." + regexp.QuoteMeta(table.Name) + "." + regexp.QuoteMeta(column))
}
