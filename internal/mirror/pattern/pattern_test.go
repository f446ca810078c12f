package pattern

import (
	"slices"
	"testing"
)

func TestCaptures(t *testing.T) {
	for _, c := range []struct {
		name, schema, table string
		want                []string // nil if the name does not match
	}{
		{"public.orders", "public", "Orders", []string{}},
		{`public."orders"`, "public", "Orders", nil},
		{"orders", "sales", "orders", []string{}},
		{"a.public.orders", "public", "orders", nil},
		{"Tenant_*.*", "tenant_42", "a.b", []string{"42", "a.b"}},
		{"*_*", "public", "a_b_c", []string{"a", "b_c"}},
		{"*_log", "public", "a_log_log", []string{"a_log"}},
		{"*_log", "public", "a_logs", nil},
		{"ab*ba", "public", "aba", nil},
		{`"*"`, "public", "orders", nil},
		{`"a.""b".*`, `a."b`, "é", []string{"é"}},
	} {
		if got, matches := Captures(c.name, c.schema, c.table); matches != (c.want != nil) || !slices.Equal(got, c.want) {
			t.Errorf("%s on %s.%s captures %q and matches: %t, want %q", c.name, c.schema, c.table, got, matches, c.want)
		}
	}
}
