package stage

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// manyTables returns tables of about 600 bytes each.
func manyTables(count int) (tables []*envelope.Table) {
	for i := range count {
		next := *table
		next.ID, next.Schema, next.Name, next.Memo = fmt.Sprint(16384+7*i), "public", fmt.Sprint("t", i), fmt.Appendf(nil, `"%0350d"`, i)
		tables = append(tables, &next)
	}
	return tables
}

// revised returns a list in which one table has been edited.
func revised(tables []*envelope.Table, i int, edit func(*envelope.Table)) []*envelope.Table {
	next := *tables[i]
	edit(&next)
	return slices.Concat(tables[:i], []*envelope.Table{&next}, tables[i+1:])
}

func truncated(t *envelope.Table) { t.Version++ }

// The mirror of this year writes 120 batches a day, and has 150 tables. Each day it is restarted, truncates two tables,
// and is killed with files half committed. No table is altered after the first batch, so that batch begins the layout.
func TestAYearLaterAStartAndDescribeCostWhatTheyDidOnTheFirstDay(t *testing.T) {
	const day, batchesADay, retention = 24 * time.Hour, 120, 7 * 24 * time.Hour
	ctx, now := t.Context(), time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	log, store := newMemoryLog(t)
	tables := manyTables(150)

	var last Manifest
	start := func() *Writer {
		opened, err := ReadLog(ctx, store)
		must(t, err)
		w := NewWriter(opened, func(m Manifest) { last = m })
		w.now = func() time.Time { return now }
		_, err = w.Resume(ctx)
		must(t, err)
		if last.Batch == 0 {
			must(t, w.Copy(ctx))
			return w
		}
		firsts, err := opened.Layouts(ctx, last.Batch, last)
		must(t, err)
		_, err = opened.Tables(ctx, firsts[0])
		must(t, err)
		return w
	}
	describe := func() {
		opened, err := ReadLog(ctx, store)
		must(t, err)
		m, at, err := opened.End(ctx)
		must(t, err)
		if m.Batch != last.Batch || at.Position.Token != "idle" || !reflect.DeepEqual(at.Tables, tables) {
			t.Fatalf("the log ends at batch %d and %v, and should end at batch %d", m.Batch, at.Position, last.Batch)
		}
	}
	type measures struct {
		start, describe, purge cost
		objects, size          int
	}
	liveDay := func(n int) (m measures) {
		w := start()
		for i := range batchesADay {
			if now = now.Add(day / batchesADay); i%(batchesADay/2) == 0 {
				tables = revised(tables, (n*31+i)%len(tables), truncated)
			}
			stage(t, w, tables[0], row("1", "v", "NULL"))
			cutAt(t, w, tables...)
		}
		must(t, w.Cut(ctx, envelope.Checkpoint{Position: envelope.Position{Token: "idle"}, Tables: tables}))
		must(t, log.create(ctx, idleCheckpoint{Batch: last.Batch}.name(), idleCheckpoint{Format: Format}))
		stage(t, w, tables[0], row("2", "never committed", "NULL"))
		must(t, w.endFiles(ctx))
		must(t, w.writeSchema(ctx, &w.next, revised(tables, 0, truncated)))

		m.purge = store.costOf(func() { must(t, log.Purge(ctx, last.Batch, now.Add(-retention))) })
		if n < 10 || n%7 == 0 {
			m.start, m.describe = store.costOf(func() { start() }), store.costOf(describe)
		}
		m.objects, m.size = store.size()
		return m
	}
	var days []measures
	for n := range 365 {
		days = append(days, liveDay(n))
	}

	first, full := days[0], days[9] // On the tenth day, the staging area has been as full as it gets for two days.
	t.Logf("day 1: %+v\nday 10: %+v\nday 365: %+v", first, full, days[364])
	for n, m := range days {
		for what, c := range map[string][2]cost{"a start": {m.start, first.start}, "describe": {m.describe, first.describe}} {
			if got, want := c[0], c[1]; got.requests > want.requests || got.bytes > want.bytes*105/100 {
				t.Fatalf("on day %d, %s costs %+v, and on the first day it cost %+v", n+1, what, got, want)
			}
		}
		if m.objects > full.objects*102/100 || m.size > full.size*120/100 || m.purge.requests > full.purge.requests*110/100 {
			t.Fatalf("day %d has %+v, and day 10 had %+v", n+1, m, full)
		}
	}
	must(t, log.Erase(ctx))
	if left := store.holding(""); left != nil {
		t.Errorf("erasing the log has left %q", left)
	}
}

func TestAChangeToOneOfManyTablesStoresLittle(t *testing.T) {
	log, store := newMemoryLog(t)
	tables := revised(manyTables(5000), 0, func(t *envelope.Table) { t.Memo = fmt.Appendf(nil, `"%0500000d"`, 0) })
	w, _ := resume(t, log)
	whole := store.costOf(func() { cutAt(t, w, tables...) })
	added := *table
	for _, c := range []struct {
		name string
		edit func() []*envelope.Table
	}{
		{"a truncation beside a table with much metadata", func() []*envelope.Table { return revised(tables, 1, truncated) }},
		{"a truncation", func() []*envelope.Table { return revised(tables, 2500, truncated) }},
		{"a new name", func() []*envelope.Table { return revised(tables, 4999, func(t *envelope.Table) { t.Name = "new" }) }},
		{"a new table", func() []*envelope.Table { return slices.Insert(slices.Clone(tables), 10, &added) }},
		{"a table less", func() []*envelope.Table { return slices.Delete(slices.Clone(tables), 20, 21) }},
	} {
		w, _ = resume(t, log)
		tables = c.edit()
		got := store.costOf(func() { cutAt(t, w, tables...) })
		t.Logf("%s stores %d bytes, of %d", c.name, got.bytes, whole.bytes)
		if got.bytes > whole.bytes/20 {
			t.Errorf("%s stores %d bytes, and all tables take %d", c.name, got.bytes, whole.bytes)
		}
		purge(t, log, w.next.Batch-1)
		if _, at := resume(t, log); !reflect.DeepEqual(at.Tables, tables) {
			t.Fatalf("after %s, the log has other tables", c.name)
		}
	}
	if _, size := store.size(); size > whole.bytes*101/100 {
		t.Errorf("%d bytes are left after the purges, and the tables take %d", size, whole.bytes)
	}
}
