package debezium

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/golden"
)

func TestGoldenJSON(t *testing.T) {
	golden.JSON[hiddenState](t, "hidden_columns")
	golden.JSON[Signal](t, "signal")
}

// The offset stores a column's ID as the difference from the one before, and abbreviates its own name.
func TestGoldenHiddenColumnsInAnOffset(t *testing.T) {
	h := &HiddenColumns{started: true, state: hiddenState{Tables: map[string]*trackedTable{"16384": {
		TableName: TableName{Schema: "public", Name: "users"},
		Columns: []TrackedColumn{
			{ID: 1, Name: "id"},
			{ID: 4, Name: "ssn", Hiding: Hiding{As: "public.users.ssn"}},
			{ID: 6, Name: "contact", Was: "email", Hiding: Hiding{As: "public.users.email"}},
		},
	}}}}
	golden.Check(t, "hidden_columns_packed.txt", h.Encode()+"\n")
}
