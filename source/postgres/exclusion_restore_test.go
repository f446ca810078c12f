package postgres

import (
	"maps"
	"testing"
)

func TestStoredColumnsAreFoundInAnotherDatabase(t *testing.T) {
	id, note, ssn := columnRecord{Name: "id"}, columnRecord{Name: "note"}, columnRecord{Name: "tax_id", Cause: "customers.ssn"}
	stored := map[int16]columnRecord{1: id, 3: ssn, 4: note}
	for name, c := range map[string]struct {
		now  map[int16]string
		want map[int16]columnRecord
	}{
		"upgraded, and renamed since": {map[int16]string{1: "id", 3: "code", 4: "note"}, stored},
		"restored from a dump":        {map[int16]string{1: "id", 2: "tax_id", 3: "note"}, map[int16]columnRecord{1: id, 2: ssn, 3: note}},
		"in another order":            {map[int16]string{1: "id", 3: "note", 4: "tax_id"}, map[int16]columnRecord{1: id, 3: note, 4: ssn}},
	} {
		now := counterparts{columns: map[uint32]map[int16]string{1: c.now}}
		if got := now.renumber(1, stored); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestUnqualified(t *testing.T) {
	for name, want := range map[string]string{"public.t.ssn": "ssn", `"a.b"."t".ssn`: "ssn", `t."Tax ""no."" 1"`: `Tax "no." 1`, "ssn": "ssn", `t."`: `"`} {
		if got := unqualified(name); got != want {
			t.Errorf("unqualified(%s) = %s, want %s", name, got, want)
		}
	}
}
