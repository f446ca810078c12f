package sqlgen_test

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/sqlgen"
)

func TestFill(t *testing.T) {
	for _, c := range []struct {
		name, template string
		pairs          []string
		want           string
	}{
		{"every occurrence", "SELECT {c} FROM {table} ORDER BY {c}", []string{"c", "id", "table", "t"}, "SELECT id FROM t ORDER BY id"},
		{"a value is not expanded", "{a} {b}", []string{"a", `"{b}"`, "b", `"{a}"`}, `"{b}" "{a}"`},
		{"percent signs mean nothing", "{c} LIKE '%s'", []string{"c", `"100%d"`}, `"100%d" LIKE '%s'`},
		{"the first value of a name wins", "{c}", []string{"c", "given", "c", "default"}, "given"},
		{"a name that begins another", "{name} {names}", []string{"name", "a", "names", "a, b"}, "a a, b"},
		{"other braces stay", `{unknown} '{"k": {c}}' {`, []string{"c", "1"}, `{unknown} '{"k": 1}' {`},
		{"only the template is trimmed", "\n  SELECT{rest}\n", []string{"rest", " 1 "}, "SELECT 1 "},
	} {
		if got := sqlgen.Fill(c.template, c.pairs...); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestEach(t *testing.T) {
	pairsOf := func(name string) []string { return []string{"name", name, "old", "old." + name} }
	for _, c := range []struct {
		items                    []string
		separator, pattern, want string
	}{
		{nil, ", ", "{name}", ""},
		{[]string{"a", "{old}"}, " AND ", "{name} = {old}", "a = old.a AND {old} = old.{old}"},
		{[]string{"a", "b"}, "", " OR {name}", " OR a OR b"},
	} {
		if got := sqlgen.Each(c.items, c.separator, c.pattern, pairsOf); got != c.want {
			t.Errorf("%q for %q: got %q, want %q", c.pattern, c.items, got, c.want)
		}
	}
}
