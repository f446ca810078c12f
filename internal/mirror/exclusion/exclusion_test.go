package exclusion

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func TestHide(t *testing.T) {
	rules := New([]string{"t.ssn", `"My.S"."a""b".PIN`, "users.x", "Shops.X"}, []*envelope.Table{{
		ID: "1", Schema: "public", Name: "t", Columns: []envelope.Column{{ID: 2, Name: "note"}},
		Excluded: []envelope.ExcludedColumn{{ID: 3, Name: "tax_id"}, {ID: 5, Name: "digits", Resembles: true}},
	}})
	for column, want := range map[Column]bool{
		{"1", 3, "public", "old", "older", false}: true,  // The table and the column were renamed.
		{"1", 2, "public", "t", "ssn", false}:     false, // It is mirrored as note.
		{"1", 4, "public", "t", "ssn", false}:     true,
		{"1", 4, "public", "t", "ssn2", false}:    false,
		{"9", 7, "public", "t", "ssn", false}:     true, // An earlier table had the name.
		{"1", 0, "public", "t", "tax_id", false}:  true,
		{"1", 1, "public", "t", "tax_id", false}:  false, // It was dropped before the excluded column took its name.
		{"1", 5, "public", "t", "digits", false}:  false,
		{"9", 0, "public", "t", "digits", false}:  false,
		{"9", 1, "public", "users", "x", false}:   true,
		{"9", 1, "public", "Users", "x", false}:   false,
		{"9", 1, "public", "users", "X", false}:   false,
		{"9", 1, "public", "shops", "x", false}:   true,
		{"9", 1, "public", "Shops", "X", false}:   true,
		{"9", 3, "public", "u", "tax_id", false}:  false,
		{"9", 1, "other", "t", "ssn", false}:      false,
		{"9", 1, "My.S", `a"b`, "PIN", false}:     true,
		{"9", 1, "my.s", `a"b`, "PIN", false}:     false,
	} {
		if rules.Excludes(column) != want {
			t.Errorf("%v: want %t", column, want)
		}
	}
	if !rules.CoversTable(Column{Schema: "My.S", Table: `a"b`}) || !rules.CoversTable(Column{TableID: "1"}) || rules.CoversTable(Column{Schema: "public", Table: "Users"}) {
		t.Error("the rules cover other tables than those that they name")
	}
}

func TestANameThatExactlyMatchesAnExcludedColumnIsNotFolded(t *testing.T) {
	rules := New([]string{"Users.x"}, []*envelope.Table{{ID: "1", Schema: "public", Name: "Users", Excluded: []envelope.ExcludedColumn{{ID: 2, Name: "x"}}}})
	if rules.Excludes(Column{"9", 2, "public", "users", "x", false}) {
		t.Error("a table whose name differs in case is erased too")
	}
}

func TestHideInMySQL(t *testing.T) {
	rules := New([]string{"t.ssn", "shop.left.pin"}, []*envelope.Table{{
		ID: "1", Connector: "mysql", Schema: "shop", Name: "t", Excluded: []envelope.ExcludedColumn{{ID: 2, Name: "SSN"}},
	}})
	for column, want := range map[Column]bool{
		{"9", 7, "shop", "t", "Ssn", false}:    true,
		{"9", 7, "other", "t", "ssn", false}:   false,
		{"9", 7, "shop", "left", "PIN", false}: true,
		{"9", 7, "shop", "Left", "pin", false}: false,
	} {
		if rules.Excludes(column) != want {
			t.Errorf("%v: want %t", column, want)
		}
	}
}

func TestAPatternErasesOnlyWhatTheSourceNoLongerSends(t *testing.T) {
	rules := New([]string{"tenant_*.users.*_ssn"}, []*envelope.Table{{
		ID: "1", Schema: "tenant_a", Name: "users", Columns: []envelope.Column{{ID: 2, Name: "note"}},
	}})
	for column, want := range map[Column]bool{
		{"1", 2, "tenant_a", "users", "old_ssn", false}: false, // It is mirrored as note.
		{"1", 3, "tenant_a", "users", "old_ssn", false}: true,
		{"9", 1, "tenant_b", "users", "Tax_SSN", true}:  true,
		{"9", 1, "tenant_b", "users", "ssn", false}:     false,
		{"9", 1, "other", "users", "old_ssn", false}:    false,
	} {
		if rules.Excludes(column) != want {
			t.Errorf("%v: want %t", column, want)
		}
	}
	if !rules.CoversTable(Column{Schema: "tenant_b", Table: "users"}) || rules.CoversTable(Column{Schema: "tenant_b", Table: "orders"}) {
		t.Error("the pattern covers other tables than those that it matches")
	}
}

func TestClearValuesAreErasedOnceNoLineageHasThem(t *testing.T) {
	lineage := func(status envelope.Status, hashKey string) *envelope.Table {
		email := envelope.Column{ID: 2, Name: "email", Type: envelope.Type{Kind: envelope.Text, HashKey: hashKey}}
		return &envelope.Table{ID: "1", Schema: "public", Name: "t", Status: status, Columns: []envelope.Column{email}}
	}
	withheld := &envelope.Table{ID: "1", Schema: "public", Name: "t", Status: envelope.Copying, Excluded: []envelope.ExcludedColumn{{ID: 2, Name: "email"}}}
	for name, test := range map[string]struct {
		tables []*envelope.Table
		erases bool
	}{
		"hashed":                      {[]*envelope.Table{lineage(envelope.Following, "k")}, true},
		"deselected":                  {nil, true},
		"withheld until it is hashed": {[]*envelope.Table{withheld, lineage(envelope.Incoming, "k")}, true},
		"about to be hashed":          {[]*envelope.Table{lineage(envelope.Copying, ""), lineage(envelope.Incoming, "k")}, false},
		"about to be clear":           {[]*envelope.Table{lineage(envelope.Copying, "k"), lineage(envelope.Incoming, "")}, false},
	} {
		rules := New(nil, test.tables).WithHashed([]string{"t.email"})
		if rules.Excludes(Column{"1", 2, "public", "t", "email", false}) != test.erases {
			t.Errorf("%s: want %t for the clear values", name, test.erases)
		}
		if rules.Excludes(Column{"1", 2, "public", "t", "email", true}) {
			t.Errorf("%s: the hashes are erased", name)
		}
	}
}
