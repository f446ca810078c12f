package mirror

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/lookup"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/duckdb"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

// A lookupTarget is the only table of a mirror that is not running.
type lookupTarget struct {
	*testing.T
	table  *envelope.Table
	tables driver.TableReader
}

func openForLookups(t *testing.T, m *rig.Mirror) lookupTarget {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	parse := duckdb.Driver.Parse
	if m.InSnowflake() {
		parse = snowflake.Driver.Parse
	}
	target, err := parse(m.Target)
	must(err)
	storage, err := target.Storage(driver.TargetOptions{Mirror: m.Source.Name, Stage: m.Stage, Logger: slog.New(slog.DiscardHandler)})
	must(err)
	state, err := storage.State(t.Context())
	must(err)
	tables, _, err := state.OpenTables(t.Context())
	must(err)
	t.Cleanup(tables.Close)
	return lookupTarget{t, state.Tables[0], tables}
}

// find returns the sorted rows of a lookup, as rig.Source.Query does.
func (l lookupTarget) find(q driver.Lookup) (rows []string, err error) {
	var found verify.RowFile
	defer found.Clear()
	q.Table = l.table
	err = l.tables.Read(l.Context(), l.table, func(m verify.Mirrored) error {
		return lookup.Query{Lookup: q, Stored: l.table}.Run(l.Context(), m, &found)
	})
	if err != nil {
		return nil, err
	}
	err = found.Each(func(row envelope.Row) error {
		var texts []string
		for _, value := range row {
			if texts = append(texts, string(value.Text)); value.State == envelope.Null {
				texts[len(texts)-1] = rig.Null
			}
		}
		rows = append(rows, strings.Join(texts, "|"))
		return nil
	})
	slices.Sort(rows)
	return rows, err
}

func (l lookupTarget) mustFind(q driver.Lookup, source *rig.Source, sql string) {
	l.Helper()
	var want []string
	for _, row := range source.Query(sql) {
		want = append(want, strings.Join(row, "|"))
	}
	slices.Sort(want)
	if got, err := l.find(q); err != nil || !slices.Equal(got, want) {
		l.Errorf("%s: got %.80q (%v), want %.80q", sql, got, err, want)
	}
}

func rowOf(texts ...string) (row envelope.Row) {
	for _, text := range texts {
		if row = append(row, envelope.Value{}); text != rig.Null {
			row[len(row)-1] = envelope.Value{State: envelope.Present, Text: []byte(text)}
		}
	}
	return row
}

func TestLookupReturnsTheSourcesText(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		create, insert := fixture.EveryType()
		source := rig.NewSource(t, create, insert(0))
		m := setup.Mirror(t, source)
		m.Once().MustSucceed(t)
		target := openForLookups(t, m)
		for _, c := range target.table.Columns {
			q, value := driver.Lookup{Columns: []int{1, c.ID}}, c.Name
			switch {
			case c.Type.Array:
				if _, err := target.find(q); err == nil {
					t.Errorf("an array of %s was turned back", c.Type.Kind)
				}
				continue
			case c.Type.Kind == envelope.JSON, c.Type.Kind == envelope.Time && m.Emulated: // The emulator has no nanoseconds.
				continue
			case c.Mapped != nil:
				value = "trim_scale(" + value + ")"
			case c.Type.Native == "money":
				value += "::numeric"
			case c.Type.Kind == envelope.Float64: // Postgres prints 1e23 with more digits than it needs.
				value = fmt.Sprintf("replace(%s::text, '9.999999999999999e+22', '1e+23')", value)
			case c.Type.Kind == envelope.Date && m.InSnowflake():
				value = fmt.Sprintf("CASE %s WHEN 'infinity' THEN '9999-12-31' WHEN '-infinity' THEN '0001-01-01' ELSE %[1]s END", value)
			}
			target.mustFind(q, source, "SELECT id, "+value+" FROM t")
		}
	})
}

func TestLookupSelectsWhatTheSourceWould(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, n int, name text, day date, at timestamptz, u uuid, b bytea, price numeric(6,2), hour time);
			INSERT INTO t SELECT i, nullif(i % 5, 0), (ARRAY['a', 'A', 'it''s \', '', 'A ', 'á', E'b\né', NULL])[i % 9 + 1], date '2024-01-01' + i / 3,
				timestamptz '2024-01-01 00:00+00' + i * interval '1 hour', md5(i::text)::uuid, int4send(i % 4), i / 4.0, time '00:00' + i * interval '1 minute'
			FROM generate_series(1, 100) i`)
		m := setup.Mirror(t, source)
		m.Once().MustSucceed(t)
		target := openForLookups(t, m)
		const n, name, day, at, u, b, price, hour = 2, 3, 4, 5, 6, 7, 8, 9
		in := func(columns []int, rows ...envelope.Row) driver.Condition {
			return driver.Condition{Columns: columns, In: rows}
		}
		between := func(columns []int, from, to envelope.Row) driver.Condition {
			return driver.Condition{Columns: columns, From: from, To: to}
		}
		const half = "80000000-0000-0000-0000-000000000000"
		for sql, condition := range map[string]driver.Condition{
			"false":                        {Columns: []int{n}, In: []envelope.Row{}},
			"n = 1 OR n IS NULL":           in([]int{n}, rowOf("1"), rowOf(rig.Null)),
			`name IN ('a', 'it''s \', '')`: in([]int{name}, rowOf("a"), rowOf(`it's \`), rowOf("")),
			`b = '\x00000001'`:             in([]int{b}, rowOf(`\x00000001`)),
			`name IN ('a', 'A', 'A ', 'á', E'b\né')`: {Columns: []int{name}, In: []envelope.Row{rowOf("a")}, Loose: true},
			"price = 2.5":         in([]int{price}, rowOf("2.50")),
			"hour < '00:30'":      between([]int{hour}, nil, rowOf("00:30:00")),
			"u >= '" + half + "'": between([]int{u}, rowOf(half), nil),
			"n IS NOT NULL":       between([]int{n}, nil, nil),
			"at >= '2024-01-02' AND at < '2024-01-03'":                      between([]int{at}, rowOf("2024-01-02 00:00:00+00"), rowOf("2024-01-03 00:00:00+00")),
			"(n, day) >= (2, '2024-01-09') AND n < 4":                       between([]int{n, day}, rowOf("2", "2024-01-09"), rowOf("4")),
			"(n, name) IN ((1, 'A'), (2, 'a')) OR (n = 3 AND name IS NULL)": in([]int{n, name}, rowOf("1", "A"), rowOf("2", "a"), rowOf("3", rig.Null)),
		} {
			one := []driver.Condition{condition}
			target.mustFind(driver.Lookup{Columns: []int{1}, Where: one}, source, "SELECT id FROM t WHERE "+sql)
			target.mustFind(driver.Lookup{Columns: []int{1}, Except: one}, source, "SELECT id FROM t WHERE ("+sql+") IS NOT TRUE")
		}
		for _, inexact := range []driver.Condition{between([]int{name}, rowOf("a"), nil), between([]int{day}, nil, rowOf("infinity")), in([]int{n}, rowOf("1 OR TRUE"))} {
			if _, err := target.find(driver.Lookup{Columns: []int{1}, Where: []driver.Condition{inexact}}); err == nil {
				t.Errorf("%+v was answered", inexact)
			}
		}
	})
}
