package mirror

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// keepingAll returns a mirror that has taken its snapshot, with soft deletion, _synced_at, and the history of table t.
func keepingAll(t *testing.T, setup rig.Setup, tables ...string) (*rig.Source, *rig.Mirror) {
	m := setup.Mirror(t, rig.NewSource(t, tables...))
	m.Flags, m.Shape.SoftDelete = []string{"--soft-delete", "--synced-at", "--history", "public.t", "--changes-retention", "0"}, true
	m.Once().MustSucceed(t)
	return m.Source, m
}

const isCurrent = "_valid_to IS NULL AS is_current"

func TestReSnapshotIsAppliedAsADifference(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source, m := keepingAll(t, setup, "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT i, i FROM generate_series(1, 5) i",
			fixture.KeylessTable, "INSERT INTO bag VALUES (1), (1), (2), (NULL)")
		source.Exec("DELETE FROM t WHERE id IN (1, 2)")
		m.Sync()
		since := source.Value("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint")
		fresh := micros(m, "_synced_at") + " > " + since + " AS fresh"
		source.Exec(`ALTER TABLE t ALTER id TYPE bigint, ALTER v TYPE text;
			INSERT INTO t VALUES (2, '2'), (6, '6'); UPDATE t SET v = 'three' WHERE id = 3; DELETE FROM t WHERE id = 4;
			ALTER TABLE bag ALTER v TYPE numeric(5); DELETE FROM bag WHERE ctid = (SELECT min(ctid) FROM bag WHERE v = 1); INSERT INTO bag VALUES (3)`)
		m.Sync()
		m.MustHold("SELECT id, v, _deleted, "+fresh+" FROM public.t ORDER BY id",
			"1 1 true false", "2 2 false true", "3 three false true", "4 4 true true", "5 5 false false", "6 6 false true")
		m.MustHold("SELECT v, _deleted, "+fresh+" FROM public.bag ORDER BY v NULLS LAST, _deleted",
			"1 false true", "1 true true", "2 false false", "3 false true", "<NULL> false false")
		m.MustHold("SELECT id, v$v1, v, "+isCurrent+" FROM public.t$history ORDER BY id, _version",
			"1 1 1 false", "2 2 2 false", "2 <NULL> 2 true", "3 3 3 false", "3 <NULL> three true", "4 4 4 false", "5 5 5 true", "6 <NULL> 6 true")
		m.Verify().MustSucceed(t)
	})
}

func TestHistoryOutlastsSchemaChanges(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source, m := keepingAll(t, setup, "CREATE TABLE t (id int PRIMARY KEY, v text NOT NULL, gone int, _deleted text, _version int)",
			"INSERT INTO t VALUES (1, 'a', 1, 'own', 9), (2, 'b', 2, 'own', 9); CREATE TABLE other (id int PRIMARY KEY)")
		m.Shape.Only = []string{"id", "w"}
		source.Exec("UPDATE t SET gone = 3 WHERE id = 1", "ALTER TABLE t DROP gone, ADD d int DEFAULT 7; ALTER TABLE t RENAME v TO w", "DELETE FROM t WHERE id = 2")
		m.Sync()
		source.Exec("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (w); ALTER TABLE t RENAME TO u")
		m.Sync()
		source.Exec("UPDATE u SET id = 10")
		m.Sync()
		m.MustHold("SELECT id, w, _deleted, _deleted$4 FROM public.u ORDER BY w", "10 a false own", "2 b true own")
		source.Exec("UPDATE u SET d = 8", "DROP TABLE u")
		m.Sync()
		retired, err := m.Query("SELECT table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND LOWER(table_name) LIKE 'u$dropped%history'")
		if err != nil || len(retired) != 1 {
			t.Fatalf("the retired histories are %v, %v", retired, err)
		}
		m.MustHold("SELECT id, w, gone, d, _version$5, "+isCurrent+" FROM public."+retired[0][0]+" ORDER BY w, _version",
			"1 a 1 7 9 false", "1 a 3 7 9 false", "10 a <NULL> 7 9 false", "10 a <NULL> 8 9 false", "2 b 2 7 9 false")
		m.MustHold("SELECT COUNT(*) AS n FROM public."+retired[0][0]+" AS version JOIN public."+retired[0][0]+" AS successor ON successor._valid_from = version._valid_to WHERE successor.d = 8", "1")
		m.Must("drop --delete-data ")
		m.MustHold("SELECT table_name FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND LOWER(table_schema) = 'public'")
	})
}

func TestMarksAndHistoryTurnOnAndOffWithoutASnapshot(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source, m := fixture.MirrorOfOneTable(t, setup)
		change := func(alteration, statement string) {
			m.Must("alter " + alteration)
			m.Sync() // first, or a task could apply the statement under the old settings
			source.Exec(statement)
			m.Once().MustSucceed(t)
		}
		change("--soft-delete --synced-at --history t", "DELETE FROM t WHERE id = 1")
		m.MustHold("SELECT id, v, _deleted, _synced_at IS NULL AS unknown FROM public.t$live ORDER BY id", "1 one true false", "2 two false false")
		change("--reset soft-delete,synced-at,history --delete-history", "UPDATE t SET v = 'unrecorded'; UPDATE t SET v = 'deux'")
		m.MustHold("SELECT * FROM public.t", "2 deux")
		const versions = "SELECT v, " + isCurrent + " FROM public.t$history ORDER BY id, _version"
		m.MustHold(versions, "one false", "two true")
		change("--history t", "UPDATE t SET v = 'zwei'")
		m.MustHold(versions, "one false", "two false", "deux false", "zwei true")
		m.MustHold("SELECT COUNT(*) AS n FROM public.t$changes WHERE _change_type = 'S'", "2")
	})
}

func TestHistoryLeavesAForeignTableAlone(t *testing.T) {
	setups.OnNone(t)
	_, m := fixture.MirrorOfOneTable(t, setups.Direct)
	m.Tamper("CREATE TABLE public.t$history AS SELECT 'mine' AS note")
	m.Must("alter --history t")
	m.Once().MustFail(t, "already has a table public.t$history")
	m.MustHold("FROM public.t$history", "mine")
}

func TestExcludedAndHashedValuesLeaveHistoryAndMarkedRows(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		const columns = " (id int PRIMARY KEY, email text, secret text)"
		m := setup.Mirror(t, rig.NewSource(t, "CREATE TABLE t"+columns+"; CREATE TABLE gone"+columns,
			"INSERT INTO t VALUES (1, 'clear 1', 'clear 2'), (2, 'clear 3', 'clear 4'); INSERT INTO gone SELECT * FROM t"))
		m.Flags = []string{"--soft-delete", "--history", "public.*"}
		m.Sync()
		m.Source.Exec("DELETE FROM t WHERE id = 1; DROP TABLE gone")
		m.Once().MustSucceed(t)
		m.Must("alter --exclude-columns public.*.secret --hash-columns public.*.email --hash-key-file " + fixture.WriteFile(t, "key", "0123456789abcdef0123456789abcdef"))
		m.Once().MustSucceed(t)
		m.MustHold("SELECT id, LENGTH(email) AS size, _deleted FROM public.t ORDER BY id", "1 <NULL> true", "2 64 false")
		m.MustHold("SELECT id, LENGTH(email) AS size, "+isCurrent+" FROM public.t$history ORDER BY id, _version", "1 <NULL> false", "2 <NULL> false", "2 64 true")
		texts, err := m.Query(`SELECT table_name, column_name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE()
			AND LOWER(table_schema) = 'public' AND data_type IN ('VARCHAR', 'TEXT')`)
		if err != nil || len(texts) < 10 {
			t.Fatalf("the text columns are %v, %v", texts, err)
		}
		for _, c := range texts {
			m.MustHold("SELECT " + c[1] + " FROM public." + c[0] + " WHERE " + c[1] + " LIKE 'clear%'")
		}
	})
}
