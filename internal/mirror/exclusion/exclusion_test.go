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
		{"1", 3, "public", "old", "older"}: true,  // The table and the column were renamed.
		{"1", 2, "public", "t", "ssn"}:     false, // It is mirrored as note.
		{"1", 4, "public", "t", "ssn"}:     true,
		{"1", 4, "public", "t", "ssn2"}:    false,
		{"9", 7, "public", "t", "ssn"}:     true, // An earlier table had the name.
		{"1", 0, "public", "t", "tax_id"}:  true,
		{"1", 1, "public", "t", "tax_id"}:  false, // It was dropped before the excluded column took its name.
		{"1", 5, "public", "t", "digits"}:  false,
		{"9", 0, "public", "t", "digits"}:  false,
		{"9", 1, "public", "users", "x"}:   true,
		{"9", 1, "public", "Users", "x"}:   false,
		{"9", 1, "public", "users", "X"}:   false,
		{"9", 1, "public", "shops", "x"}:   true,
		{"9", 1, "public", "Shops", "X"}:   true,
		{"9", 3, "public", "u", "tax_id"}:  false,
		{"9", 1, "other", "t", "ssn"}:      false,
		{"9", 1, "My.S", `a"b`, "PIN"}:     true,
		{"9", 1, "my.s", `a"b`, "PIN"}:     false,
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
	if rules.Excludes(Column{"9", 2, "public", "users", "x"}) {
		t.Error("a table whose name differs in case is erased too")
	}
}

func TestHideInMySQL(t *testing.T) {
	rules := New([]string{"t.ssn", "shop.left.pin"}, []*envelope.Table{{
		ID: "1", Connector: "mysql", Schema: "shop", Name: "t", Excluded: []envelope.ExcludedColumn{{ID: 2, Name: "SSN"}},
	}})
	for column, want := range map[Column]bool{
		{"9", 7, "shop", "t", "Ssn"}:    true,
		{"9", 7, "other", "t", "ssn"}:   false,
		{"9", 7, "shop", "left", "PIN"}: true,
		{"9", 7, "shop", "Left", "pin"}: false,
	} {
		if rules.Excludes(column) != want {
			t.Errorf("%v: want %t", column, want)
		}
	}
}
