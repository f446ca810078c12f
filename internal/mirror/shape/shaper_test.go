package shape

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

func orders() *envelope.Table {
	return &envelope.Table{ID: "1", Schema: "public", Name: "orders", Version: 1, Copy: 1, Key: []int{0}, Columns: []envelope.Column{
		{ID: 1, Name: "id", Type: envelope.Type{Kind: envelope.Int32}},
		{ID: 2, Name: "region", Type: envelope.Type{Kind: envelope.Text}},
		{ID: 3, Name: "amount", Type: envelope.Type{Kind: envelope.Decimal}},
	}}
}

// row reads values with commas between them. A question mark is an Absent value, and a hyphen is NULL.
func row(text string) (values envelope.Row) {
	for value := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		switch value {
		case "?":
			values = append(values, envelope.Value{State: envelope.Absent})
		case "-":
			values = append(values, envelope.Value{})
		default:
			values = append(values, envelope.Value{State: envelope.Present, Text: []byte(value)})
		}
	}
	return values
}

type recorder struct {
	source.Receiver
	ops    string
	before envelope.Row
	stored envelope.Checkpoint
}

func (r *recorder) Change(_ context.Context, c *envelope.Change) error {
	r.ops, r.before = r.ops+string(c.Op), c.Before
	return nil
}

func (r *recorder) Commit(_ context.Context, at envelope.Checkpoint) error {
	r.stored = at
	return nil
}

func newReceiver(t *testing.T, filters, types []string) (*receiver, *recorder) {
	rules, err := ParseRules(filters, types, true)
	if err != nil {
		t.Fatal(err)
	}
	out := &recorder{}
	return &receiver{Receiver: out, shaper: NewShaper(rules, slog.New(slog.DiscardHandler))}, out
}

func TestWhatAFilterLeavesOfAChange(t *testing.T) {
	for _, c := range []struct {
		op            envelope.Op
		replays       bool
		before, after string
		want          string
	}{
		{envelope.Create, false, "", "1,US,NaN", ""},
		{envelope.Update, false, "", "1,US,1", "d"},
		{envelope.Update, false, "1,US,1", "1,US,2", ""},
		{envelope.Update, false, "1,US,1", "1,EU,2", "c"},
		{envelope.Update, false, "1,EU,1", "1,EU,?", "u"},
		{envelope.Update, false, "", "1,EU,?", "error"},
		{envelope.Update, false, "", "1,?,1", "error"},
		{envelope.Delete, false, "1,?,?", "", "d"},
		{envelope.Delete, false, "1,-,-", "", ""},
		{envelope.Delete, true, "1,-,-", "", "d"},
		{envelope.Delete, true, "1,US,1", "", "d"},
		{envelope.Update, true, "1,US,1", "1,US,2", "d"},
		{envelope.Update, true, "1,US,1", "1,EU,2", "u"},
		{envelope.Read, true, "", "1,US,1", "d"},
	} {
		r, out := newReceiver(t, []string{"orders: region = 'EU'"}, nil)
		table := orders()
		table.Replays = c.replays
		if r.Change(t.Context(), &envelope.Change{Table: table, Op: c.op, Before: row(c.before), After: row(c.after)}) != nil {
			out.ops = "error"
		}
		if out.ops != c.want {
			t.Errorf("%+v leaves %q", c, out.ops)
		}
		if out.before != nil && string(out.before[1].Text) == "US" {
			t.Errorf("%+v lets an old row through that the filter rejects", c)
		}
	}
}

// commit delivers rows of a table, and returns the table as a sink would read it back.
func commit(t *testing.T, r *receiver, out *recorder, table *envelope.Table, rows ...string) (stored *envelope.Table) {
	t.Helper()
	for _, values := range rows {
		if err := r.Change(t.Context(), &envelope.Change{Table: table, Op: envelope.Create, After: row(values)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := r.Commit(t.Context(), envelope.Checkpoint{Tables: []*envelope.Table{table}}); err != nil {
		t.Fatal(err)
	}
	content, _ := json.Marshal(out.stored.Tables[0])
	if err := json.Unmarshal(content, &stored); err != nil {
		t.Fatal(err)
	}
	return stored
}

func resume(r *receiver, stored *envelope.Table) *envelope.Table {
	return r.shaper.Resume(envelope.Checkpoint{Position: envelope.Position{Token: "1"}, Tables: []*envelope.Table{stored}}).Tables[0]
}

func TestDigitsOutlastRestartsSnapshotsAndADrop(t *testing.T) {
	r, out := newReceiver(t, nil, nil)
	stored := commit(t, r, out, orders(), "1,EU,12345.500", "2,EU,-0.25")

	r, out = newReceiver(t, nil, []string{"id=bigint"})
	table := resume(r, stored)
	if commit(t, r, out, table, "3,EU,7"); out.stored.Tables[0] != stored {
		t.Error("a table that has not changed has another address")
	}
	next := *table
	next.Copy = 2
	if got := commit(t, r, out, &next, "3,EU,7").Columns[2].Mapped; got.Type.Scale != 2 || got.WholeDigits != 5 {
		t.Errorf("the new snapshot has %+v", got)
	}

	tooFine := &envelope.Change{Table: &next, Op: envelope.Create, After: row("4,EU,0." + strings.Repeat("1", 34))}
	if err := r.Change(t.Context(), tooFine); err == nil || !strings.Contains(err.Error(), "--column-types 'id=bigint,public.orders.amount=text'") {
		t.Errorf("39 digits give %v", err)
	}
	if err := r.Change(t.Context(), &envelope.Change{Table: &next, Op: envelope.Create, After: row("4,EU,0.125")}); err != nil {
		t.Fatal(err)
	}
	narrower := next
	narrower.Columns = next.Columns[:2]
	if got := commit(t, r, out, &narrower).DroppedScales; got[3] != 3 {
		t.Errorf("the dropped column's scale is %v", got)
	}
}

func TestOnlyRulesThatChangeTheRowsMakeALineageStale(t *testing.T) {
	const filter = "orders: region = 'EU'"
	r, out := newReceiver(t, []string{filter}, []string{"id=bigint"})
	stored := commit(t, r, out, orders())
	stored.Name, stored.Columns[0].Name, stored.Columns[1].Name = "sales", "number", "area"
	for _, c := range []struct {
		filters, types []string
		stale          bool
	}{
		{[]string{filter, "other: x = 1"}, []string{"id=bigint"}, false},
		{[]string{filter}, []string{"sales.number=bigint"}, false},
		{[]string{filter}, nil, true},
		{[]string{filter}, []string{"id=bigint", "amount=text"}, true},
		{nil, []string{"id=bigint"}, true},
		{[]string{"sales: area = 'US'"}, []string{"id=bigint"}, true},
	} {
		r, _ = newReceiver(t, c.filters, c.types)
		if got := r.shaper.IsStale(resume(r, stored)); got != c.stale {
			t.Errorf("under %q and %q the lineage is stale: %t", c.filters, c.types, got)
		}
		r, _ = newReceiver(t, c.filters, c.types)
		if draft := r.shaper.Resume(envelope.Checkpoint{Draft: &envelope.Checkpoint{Tables: []*envelope.Table{stored}}}).Draft; (draft == nil) != c.stale {
			t.Errorf("under %q and %q the unfinished snapshot is %v", c.filters, c.types, draft)
		}
	}
}

func TestRulesGoByNameOnceTheSourceMayBeAnother(t *testing.T) {
	r, out := newReceiver(t, []string{"orders: region = 'EU'"}, nil)
	stored := commit(t, r, out, orders(), "1,EU,0.25")

	moved, users := orders(), orders()
	moved.ID, moved.Columns[1].ID, moved.Columns[2].ID = "2", 5, 6
	users.Name, users.Columns[2].Name = "users", "score"
	r, _ = newReceiver(t, []string{"orders: region = 'EU'"}, nil)
	r.shaper.Resume(envelope.Checkpoint{Tables: []*envelope.Table{stored}})
	shaped := r.shaper.Tables([]*envelope.Table{users, moved})
	if shaped[0].Filter != nil || shaped[0].Columns[2].Mapped.Type.Scale != 0 {
		t.Errorf("the table that has the former ID of orders is %+v", shaped[0])
	}
	if shaped[1].Filter.Columns["region"] != 5 || shaped[1].Columns[2].Mapped.Type.Scale != 2 {
		t.Errorf("orders is %+v", shaped[1])
	}
}
