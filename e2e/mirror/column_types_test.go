package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestUnboundedNumericIsANumberThatWidens(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, "CREATE TABLE t (id numeric PRIMARY KEY, amount numeric); INSERT INTO t VALUES (1, 999), (2, 1500.000)")
		m := setup.Mirror(t, source)
		m.Sync()
		m.MustHold("SELECT max(amount), sum(amount) FROM public.t", source.Value("SELECT trim_scale(max(amount)) || ' ' || trim_scale(sum(amount)) FROM t"))

		source.Exec("INSERT INTO t VALUES (2.5, 0.125)", "UPDATE t SET amount = 1 / 3.0 WHERE id = 1", "ALTER TABLE t ADD fee numeric DEFAULT 0.75")
		m.Sync()
		m.MustHold("SELECT count(*) FROM public.t$changes WHERE amount = 999", "1") // A new snapshot would not have had it.
		m.Verify().MustSucceed(t)

		// 19 digits before the point do not fit beside the 20 after it.
		source.Exec("INSERT INTO t VALUES (3, 1e18)")
		m.Once().MustFail(t, "public.t is quarantined", "column amount holds 1000000000000000000", "--column-types 'public.t.amount=text'")
		m.Do("alter", "--column-types", "public.t.amount=text").MustSucceed(t)
		m.Sync()
	})
}

func TestUnboundedNumericAsTextHoldsEveryValue(t *testing.T) {
	setups.OnNone(t)
	const values = "unnest('{1.500,100000000000000000000000000000000000000000000000000.00000000000000000001,NaN,-Infinity}'::numeric[]) WITH ORDINALITY AS v (n, id)"
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t SELECT id, n FROM "+values)
	m := setups.ThroughKafka.Mirror(t, source)
	m.Once().MustFail(t, "public.t is quarantined")
	m.Sync("--unbounded-numeric", "text")
	source.Exec("INSERT INTO t SELECT id + 4, n FROM " + values)
	m.Sync()
	m.MustHold("SELECT n FROM public.t WHERE id IN (1, 5)", "1.500", "1.500")
}

func TestColumnTypesConvertWithoutRounding(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		const rows = `('1 year 2 mons -3 days 04:05:06.5', '007', 12.5, true, '{"a": [1]}', '2024-02-29 23:59:59.5', 1, '{1,2}'),
			('-0.000001 s', ' -12 ', -0.001, false, '3', '1969-12-31', 0, '{}'), (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`
		const insert = "INSERT INTO t (span, code, price, ok, doc, at, flag, list) VALUES " + rows
		source := rig.NewSource(t, `CREATE TABLE t (id serial PRIMARY KEY, span interval, code text, price numeric(50, 20), ok bool, doc text,
			at timestamp, flag smallint, list int[])`, insert)
		m := setup.Mirror(t, source)
		m.Flags = append(m.Flags, "--column-types",
			"span=seconds,t.code=bigint,public.t.price=NUMERIC(9, 3),*.t.ok=integer,doc=json,at=timestamptz,flag=boolean,list=text,id=text")
		m.Shape.Columns = map[string]rig.Expression{
			"span": {SQL: "extract(epoch FROM span)", Type: "numeric"}, "code": {SQL: "code::bigint", Type: "int8"}, "ok": {SQL: "ok::int", Type: "int4"},
			"doc": {SQL: "doc::json", Type: "json"}, "at": {SQL: "(at AT TIME ZONE 'UTC')", Type: "timestamptz"},
			"flag": {SQL: "(flag = 1)", Type: "bool"}, "list": {SQL: "list::text", Type: "text"},
		}
		m.Sync()
		source.Exec(insert, "DELETE FROM t WHERE id = 2")
		m.Sync()
		m.Verify().MustSucceed(t)

		source.Exec("UPDATE t SET price = 0.0005 WHERE id = 1")
		m.Once().MustFail(t, "public.t is quarantined", "cannot be stored exactly as numeric(9, 3)")
	})
}

func TestDroppedTableKeepsAChangeThatWidenedIt(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t VALUES (1, 1.5); CREATE TABLE other (LIKE t INCLUDING ALL)")
		m := setup.Mirror(t, source)
		m.Sync("--history", "public.t", "--refresh-interval", "1m")
		source.Exec("INSERT INTO t VALUES (2, 1.234)", "DROP TABLE t")
		m.Sync("--refresh-interval", "1m")
		retired, err := m.Query("SELECT table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND table_name ILIKE 't_dropped%history'")
		if err != nil || len(retired) != 1 {
			t.Fatalf("the dropped table's history is %q: %v", retired, err)
		}
		m.MustHold("SELECT n FROM public."+retired[0][0]+" WHERE id = 2", "1.234")
	})
}

func TestMarkedRowsKeepTheirDigitsWhenTheLiveRowsNeedFewer(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric, bounded numeric(6, 3)); INSERT INTO t VALUES (1, 10, 1), (2, 19.99, 0.125)")
	m := setups.Direct.Mirror(t, source)
	m.Shape.SoftDelete = true
	m.Sync("--soft-delete")
	for _, change := range []string{
		"DELETE FROM t WHERE id = 2", "ALTER TABLE t ALTER bounded TYPE numeric",
		"CREATE TABLE next (LIKE t INCLUDING ALL); INSERT INTO next TABLE t; DROP TABLE t; ALTER TABLE next RENAME TO t",
	} {
		source.Exec(change)
		m.Sync()
		m.MustHold("SELECT n, bounded FROM public.t WHERE _deleted", "19.99 0.125")
	}
}

func TestAdoptionLosesNoValueOfADeletedRow(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t VALUES (1, 1.5)")
		m := setup.Mirror(t, source)
		m.Tamper("CREATE SCHEMA IF NOT EXISTS public", "CREATE TABLE public.t (id DECIMAL(38, 0), n DECIMAL(38, 4), _fivetran_deleted BOOLEAN)",
			"INSERT INTO public.t VALUES (1, 1.5, FALSE), (2, 19.99, TRUE)")
		m.Flags, m.Shape.SoftDelete = append(m.Flags, "--adopt-tables", "t", "--soft-delete"), true
		m.Once().MustFail(t, "cannot adopt", "--column-types public.t.n=TYPE")
		m.Sync("--column-types", "public.t.n=numeric(38,4)", "--recopy")
		m.MustHold("SELECT id FROM public.t WHERE _deleted AND n = 19.99", "2")
	})
}
