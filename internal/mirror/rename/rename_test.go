package rename

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func TestTheMostSpecificRuleNamesATable(t *testing.T) {
	for _, c := range []struct{ rules, table, want, shard string }{
		{"public.*=shop.*,public.users=crm.people", "public.users", "crm.people", ""},
		{"public.*=shop.*,public.users=crm.people", "public.Orders", "shop.Orders", ""},
		{"public.*=shop.*", "audit.log", "audit.log", ""},
		{"public.*=shop.*,*.users=*.people", "public.users", "public.people", ""},
		{"public.*=shop.*,public.tmp_*=scratch.*", "public.tmp_a", "scratch.a", ""},
		{"public.tmp_*=scratch.*", "public.tmp_", "scratch.tmp_", ""},
		{`users=a.x,"Users"=a.y`, "public.Users", "a.y", ""},
		{"users=people", "crm.users", "crm.people", ""},
		{"*.*=raw_*", "crm.users", "crm.raw_users", ""},
		{"*.*=raw.*_*", "crm.users", "raw.crm_users", ""},
		{"tenant_*.orders=app.orders_*", "tenant_7.orders", "app.orders_7", ""},
		{`public."a=b"="x.y"."*"`, "public.a=b", "x.y.*", ""},
		{"tenant_*.orders=app.orders", "tenant_7.orders", "app.orders", "tenant_7"},
		{"tenant_*.*=app.*", "tenant_7.items", "app.items", "tenant_7"},
		{"orders_*=orders", "public.orders_3", "public.orders", "public.orders_3"},
		{"*.orders_*=raw_*.orders", "eu.orders_3", "raw_eu.orders", "eu.orders_3"},
	} {
		given := strings.Split(c.rules, ",")
		schema, table, _ := strings.Cut(c.table, ".")
		for range 2 {
			rules, err := Parse(given)
			if got := rules.Apply(schema, table); err != nil || got.String() != c.want || got.Shard != c.shard {
				t.Errorf("%v makes %s of %s, as shard %q (%v); want %s and %q", given, got, c.table, got.Shard, err, c.want, c.shard)
			}
			slices.Reverse(given)
		}
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for rules, want := range map[string]string{
		"public.users":         "is not FROM=TO",
		"a=":                   "is not FROM=TO",
		"a=b=c":                "is not FROM=TO",
		"db.public.users=a.b":  "is not FROM=TO",
		"public.=a.b":          "is not FROM=TO",
		`a="b`:                 "is not FROM=TO",
		`a=""`:                 "is not FROM=TO",
		"public.users=crm.*":   "has more *",
		"t_*_*.orders=app.o_*": "does not say which",
		"a.b=c.d,A.B=c.e":      "two names",
	} {
		if _, err := Parse(strings.Split(rules, ",")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rules, err, want)
		}
	}
}

func TestARuleThatMatchesNothingIsReported(t *testing.T) {
	rules, _ := Parse([]string{"public.*=shop.*", "pubilc.users=crm.people"})
	err := rules.CheckMatches([]*envelope.Table{{Schema: "public", Name: "users"}})
	if err == nil || !strings.Contains(err.Error(), "pubilc.users") || strings.Contains(err.Error(), "shop") {
		t.Errorf("got %v, want an error for the misspelt rule alone", err)
	}
}
