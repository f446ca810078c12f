//go:build cgo

package duckdb

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/warehousetest"
)

// Each row has its integers twice: as they are stored in deltas, and as text.
func TestIntegersOfEveryWidthArriveFromDeltas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := func(i int) []string {
		ofWidth := strconv.FormatInt(int64(random.Uint64()>>(i/700%65)), 10)
		extreme := strconv.FormatInt([]int64{math.MinInt64, math.MaxInt64, 0, -1}[random.IntN(4)], 10)
		return []string{ofWidth, extreme, []string{"", ofWidth}[random.IntN(2)], ""}
	}
	for _, rows := range []int{1, 2, 65, 257, 258, 2 * minThreadRows} {
		w, staged := openFor(t, filepath.Join(t.TempDir(), "m.duckdb"), 1), warehousetest.NewStagingArea(t)
		staged.Writer.UseDeltas()
		must(t, w.session.Run(t.Context(), "SET GLOBAL threads = 2")) // So the largest snapshot is inserted in any order.
		must(t, w.Attach(t.Context(), staged.Log, false))
		table := warehousetest.Table("1", "t", 1, warehousetest.Column(1, "id", envelope.Int64))
		for i, name := range []string{"a", "b", "c", "d"} {
			table.Columns = append(table.Columns, warehousetest.Column(2+2*i, name, envelope.Int64), warehousetest.Column(3+2*i, name+"_text", envelope.Text))
		}
		origin := envelope.Origin{TimeMicros: time.Now().UnixMicro()}
		for i := range rows {
			row := envelope.Row{{State: envelope.Present, Text: []byte(strconv.Itoa(i))}}
			for _, text := range values(i) {
				value := envelope.Value{State: envelope.Present, Text: []byte(text)}
				if text == "" {
					value.State = envelope.Null
				}
				row = append(row, value, value)
			}
			must(t, staged.Writer.Write(t.Context(), &envelope.Change{Table: table, Op: envelope.Read, Seq: uint64(i), After: row, Origin: origin}))
		}
		must(t, w.CatchUp(t.Context(), staged.Commit(t, table)))

		for _, name := range []string{"t", "t$changes"} {
			var all, exact int
			var ordered bool
			must(t, w.session.DB.QueryRowContext(t.Context(), `SELECT count(*), count(DISTINCT id) FILTER (
				[a, b, c, d]::VARCHAR[] IS NOT DISTINCT FROM [a_text, b_text, c_text, d_text]), current_setting('preserve_insertion_order')
				FROM public.`+name).Scan(&all, &exact, &ordered))
			if all != rows || exact != rows || !ordered {
				t.Errorf("of %d rows, %s has %d, and %d are exact; preserve_insertion_order is %t", rows, name, all, exact, ordered)
			}
		}
		must(t, w.Close())
	}
}

func TestOnlyManyRowsThatFitInMemoryAreInsertedInAnyOrder(t *testing.T) {
	const rows = 2 * minThreadRows
	w, file := openFor(t, filepath.Join(t.TempDir(), "m.duckdb"), 1), dialect{}.Literal(filepath.Join(t.TempDir(), "rows.parquet"))
	defer w.Close()
	must(t, w.session.Run(t.Context(), fmt.Sprintf("COPY (SELECT lpad(range::VARCHAR, 200, '0') FROM range(%d)) TO %s", rows, file)))
	for settings, want := range map[string]bool{
		"SET threads = 2; SET memory_limit = '1GB'":   true,
		"SET threads = 3; SET memory_limit = '1GB'":   false,
		"SET threads = 2; SET memory_limit = '300MB'": false,
	} {
		must(t, w.session.Run(t.Context(), settings))
		must(t, w.transact(t.Context(), func(tx *sql.Tx) error {
			got, err := suitsAnyOrder(t.Context(), tx, file, rows)
			if got != want {
				t.Errorf("after %s, got %t", settings, got)
			}
			return err
		}))
	}
}

func insertInto(t *testing.T, staged *warehousetest.StagingArea, table *envelope.Table, seq uint64, op envelope.Op, id string) {
	change := envelope.Change{Table: table, Op: op, Seq: seq, After: envelope.Row{{State: envelope.Present, Text: []byte(id)}}}
	change.Origin.TimeMicros = time.Now().UnixMicro()
	must(t, staged.Writer.Write(t.Context(), &change))
}

func mustHaveIDs(t *testing.T, w *Warehouse, want string) {
	t.Helper()
	var ids string
	must(t, w.session.DB.QueryRowContext(t.Context(), "SELECT string_agg(id, ' ' ORDER BY id) FROM public.t").Scan(&ids))
	if ids != want {
		t.Errorf("the table has %s, not %s", ids, want)
	}
}

func TestARowThatAResumedResnapshotReadsAfterItsInsertIsThereOnce(t *testing.T) {
	w, staged := openFor(t, filepath.Join(t.TempDir(), "m.duckdb"), 1), warehousetest.NewStagingArea(t)
	defer w.Close()
	must(t, w.Attach(t.Context(), staged.Log, false))
	table := warehousetest.Table("1", "t", 1, warehousetest.Column(1, "id", envelope.Int64))
	table.Key = []int{0}
	incoming := *table
	incoming.Status = envelope.Incoming
	insertInto(t, staged, &incoming, 0, envelope.Read, "1")
	insertInto(t, staged, &incoming, 1, envelope.Create, "2")
	staged.Commit(t, &incoming)
	insertInto(t, staged, &incoming, 2, envelope.Read, "2")
	must(t, w.CatchUp(t.Context(), staged.Commit(t, table)))
	mustHaveIDs(t, w, "1 2")
}

func TestALinkThatAKilledProcessHasLeftIsNotWrittenTo(t *testing.T) {
	path, linked := filepath.Join(t.TempDir(), "m.duckdb"), filepath.Join(t.TempDir(), "staged")
	must(t, errors.Join(os.WriteFile(linked, []byte("rows"), 0o600), os.Mkdir(path+".load", 0o700), os.Link(linked, path+".load/1.json.gz")))
	w, staged := openFor(t, path, 1), warehousetest.NewStagingArea(t)
	defer w.Close()
	must(t, w.Attach(t.Context(), staged.Log, false))
	table := warehousetest.Table("1", "t", 1, warehousetest.Column(1, "id", envelope.Int64))
	insertInto(t, staged, table, 0, envelope.Create, "1")
	must(t, w.CatchUp(t.Context(), staged.Commit(t, table)))
	mustHaveIDs(t, w, "1")
	if content, err := os.ReadFile(linked); string(content) != "rows" {
		t.Errorf("the staged file has %q: %v", content, err)
	}
}
