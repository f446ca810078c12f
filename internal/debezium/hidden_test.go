package debezium

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestHiddenColumnsOfManyTablesFitAnOffset(t *testing.T) {
	patterns, err := CompilePatterns(`public\.events_.*\.ssn`)
	if err != nil {
		t.Fatal(err)
	}
	settings := &Settings{columns: Filter{Exclude: patterns}}
	h, _ := ParseHiddenColumns(settings, "")
	tables := make([]SourceTable, 3000)
	for i := range tables {
		tables[i] = SourceTable{ID: fmt.Sprint(i), TableName: TableName{"public", fmt.Sprint("events_", i)}, Columns: []SourceColumn{{ID: 1, Name: "ssn"}}}
		for id := 2; id <= 20; id++ {
			tables[i].Columns = append(tables[i].Columns, SourceColumn{ID: id, Name: fmt.Sprint("column_", id)})
		}
	}
	if err := h.Track(tables...); err != nil {
		t.Fatal(err)
	}
	stored := h.Encode()
	if h, err = ParseHiddenColumns(settings, stored); err != nil || len(stored) > 100<<10 {
		t.Fatalf("%d bytes: %v", len(stored), err)
	}
	if got := h.Hiding("7", 1, "renamed").As; got != "public.events_7.ssn" {
		t.Errorf("the column is hidden as %q", got)
	}

	for _, table := range tables {
		h.Drop(table.ID)
	}
	if err := h.Track(SourceTable{ID: "copy", TableName: TableName{"public", "copy"}, Columns: []SourceColumn{{ID: 1, Name: "SSN"}}}); err != nil {
		t.Fatal(err)
	}
	if h.Hiding("copy", 1, "SSN").As == "" || len(h.Encode()) > 500 {
		t.Errorf("the dropped tables have left %.600s", h.Encode())
	}
	for _, damaged := range []string{"{", "{}", `{"tables":{"1":null}}`, "AAAA"} {
		if _, err := ParseHiddenColumns(settings, damaged); err == nil {
			t.Errorf("%s is read", damaged)
		}
	}
}

func mustCompile(t *testing.T, list string) Patterns {
	t.Helper()
	patterns, err := CompilePatterns(list)
	if err != nil {
		t.Fatal(err)
	}
	return patterns
}

// mustTrack tracks some tables, from a stored text or from "".
func mustTrack(t *testing.T, s *Settings, stored string, tables ...SourceTable) *HiddenColumns {
	t.Helper()
	h, err := ParseHiddenColumns(s, stored)
	if err == nil {
		err = h.Track(tables...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func tableOf(id, name string, columns ...string) SourceTable {
	table := SourceTable{ID: id, TableName: TableName{"public", name}}
	for i, column := range columns {
		table.Columns = append(table.Columns, SourceColumn{ID: i + 1, Name: column})
	}
	return table
}

// unlikeTables returns 5,000 tables whose names do not compress. Every other one is named own_, and its eighth column is ssn.
func unlikeTables() []SourceTable {
	random, tables := rand.New(rand.NewPCG(1, 1)), make([]SourceTable, 5000)
	for i := range tables {
		columns := make([]string, 20)
		for n := range columns {
			columns[n] = fmt.Sprintf("c%x", random.Uint64())
		}
		name := fmt.Sprintf("other_%x", random.Uint32())
		if i%2 == 0 {
			name, columns[7] = fmt.Sprintf("own_%x", random.Uint32()), "ssn"
		}
		tables[i] = tableOf(fmt.Sprint(16384+7*i), name, columns...)
	}
	return tables
}

func TestUnlistedColumnsOfUnlikeTablesFitAnOffset(t *testing.T) {
	t.Parallel()
	tables := unlikeTables()
	stored := mustTrack(t, &Settings{columns: Filter{Include: mustCompile(t, `.*\.(ssn|note)`)}}, "", tables...).Encode()
	if len(stored) > maxDetailedBytes {
		t.Fatalf("the offset has %d bytes", len(stored))
	}

	tables[0].Columns[0].Name = "note"
	added := tables[1].Columns[0].Name
	h := mustTrack(t, &Settings{columns: Filter{Include: mustCompile(t, `.*\.(ssn|note|`+added+`)`)}}, stored, tables[:2]...)
	if h.Hiding(tables[0].ID, 1, "note").As == "" {
		t.Error("a column that took a listed name while the connector was stopped is shown")
	}
	if h.Hiding(tables[0].ID, 8, "ssn").As != "" || h.Hiding(tables[1].ID, 1, added).As != "" {
		t.Error("a listed column is hidden")
	}
}

func TestHiddenColumnsOfUnlikeTablesFitAnOffset(t *testing.T) {
	t.Parallel()
	settings, tables := &Settings{columns: Filter{Exclude: mustCompile(t, `public\.own_.*\.ssn`)}}, unlikeTables()
	// One table has an ssn before any is hidden, and all of them come after the first start.
	tables[1].Columns[0].Name = "ssn"
	h := mustTrack(t, settings, mustTrack(t, settings, "").Encode(), tables[1])
	stored := mustTrack(t, settings, h.Encode(), tables...).Encode()
	if len(stored) > maxDetailedBytes {
		t.Fatalf("the offset has %d bytes", len(stored))
	}

	tables[0].Columns[7].Name = "tax_id"
	tables[3].Columns = append(tables[3].Columns, SourceColumn{ID: 21, Name: "ssn"})
	h = mustTrack(t, settings, stored, tables[:4]...)
	if h.Hiding(tables[0].ID, 8, "tax_id").As != tables[0].String()+".ssn" || h.Hiding(tables[3].ID, 21, "ssn").As == "" {
		t.Error("a column that was renamed or added while the connector was stopped is shown")
	}
	if h.Hiding(tables[1].ID, 1, "ssn").As != "" {
		t.Error("a column that was shown is hidden after a restart")
	}
}

func TestUnchangedHiddenColumnsAreNotEncodedAgain(t *testing.T) {
	table := tableOf("1", "t", "id", "ssn")
	h := mustTrack(t, &Settings{columns: Filter{Exclude: mustCompile(t, "public.t.ssn")}}, "", table)
	h.Encode()
	const cached = "cached"
	h.encoded = cached
	h.RenameColumns("1", nil)
	if err := errors.Join(h.DropMissing(table, false), h.Track(table)); err != nil || h.Encode() != cached {
		t.Errorf("the same table is encoded again: %v", err)
	}
	if err := h.Track(tableOf("1", "t", "id", "tax_id")); err != nil || !strings.Contains(h.Encode(), "tax_id") {
		t.Errorf("a rename is not encoded: %v", err)
	}
}

func TestColumnPatternMatchesOnlyItsColumn(t *testing.T) {
	const column = `a\,b (c)+ `
	patterns := mustCompile(t, columnPattern(TableName{"public", "t$"}, column))
	if m := new(Matcher); len(patterns) != 1 || !m.Any(patterns, "public.t$."+column) || m.Any(patterns, "public.t$.a") {
		t.Errorf("got %q", patterns)
	}
}

func TestReplacingAnOffsetKeepsColumnsHidden(t *testing.T) {
	settings := &Settings{columns: Filter{Include: mustCompile(t, "public.t.(id|note)")}}
	h := mustTrack(t, settings, "", tableOf("1", "t", "id", "ssn"))
	offset := func() []byte {
		text, _ := json.Marshal(map[string]string{"tailrace_hidden": h.Encode()})
		return text
	}
	earlier := offset()
	if err := errors.Join(settings.CheckReplacement(earlier, nil), h.Track(tableOf("1", "t", "id", "note"))); err != nil {
		t.Fatal(err)
	}
	if err := settings.CheckReplacement(offset(), nil); err == nil || !strings.Contains(err.Error(), "take public.t.note out of column.include.list") {
		t.Errorf("a reset gets %v", err)
	}
	if err := settings.CheckReplacement(offset(), earlier); err != nil {
		t.Errorf("an earlier offset that hides the column gets %v", err)
	}
	if err := settings.CheckReplacement([]byte(`{"tailrace_hidden": "{"}`), nil); err != nil {
		t.Errorf("a damaged offset cannot be removed: %v", err)
	}
}
