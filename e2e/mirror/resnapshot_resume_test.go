package mirror

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// pagedTable creates table t with 1,200 rows in five chunks. The log leaves out an unchanged value of its column large.
const pagedTable = `CREATE TABLE t (id int PRIMARY KEY, v int, pad char(500) DEFAULT '', large text) WITH (fillfactor = 10, autovacuum_enabled = false);
	ALTER TABLE t ALTER large SET STORAGE EXTERNAL;
	INSERT INTO t SELECT n, 0, '', CASE WHEN n % 10 = 0 THEN repeat(md5(n::text), 100) END FROM generate_series(1, 1200) n`

const (
	resumes    = `msg="resuming the re-snapshot" table=public.t `
	startsOver = `msg="the table's re-snapshot has to start again" table=public.`
	// readers selects Tailrace's sessions that have been in a re-snapshot's transaction for a while.
	readers = `FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'tailrace%'
		AND query ~ 'RELEASE locks|ctid::text' AND xact_start < now() - interval '300 ms'`
)

// dueMirror returns a mirror that is in step with its source, and whose given tables are due a re-snapshot.
func dueMirror(t *testing.T, setup rig.Setup, source *rig.Source, flags []string, tables ...string) *rig.Mirror {
	m := setup.Mirror(t, source)
	m.Flags = append(m.Flags, flags...)
	m.Once().MustSucceed(t)
	m.Must("resync --table " + strings.Join(tables, " --table "))
	return m
}

// startSlowly starts a run whose re-snapshot would take long, and returns once a checkpoint has some of its rows.
func startSlowly(t *testing.T, m *rig.Mirror, flags ...string) *rig.Process {
	t.Helper()
	process := m.Start(append([]string{"--copy-rate", "25"}, flags...)...)
	awaitStoredRows(t, m)
	return process
}

// awaitReaders waits until the readers together meet a condition.
func awaitReaders(t *testing.T, source *rig.Source, condition string) {
	t.Helper()
	rig.Eventually(t, func() error {
		if source.Value("SELECT "+condition+" "+readers) != "t" {
			return errors.New("the snapshot's sessions do not have " + condition)
		}
		return nil
	})
}

func awaitStoredRows(t *testing.T, m *rig.Mirror) {
	t.Helper()
	awaitReaders(t, m.Source, "count(*) > 0")
	for range 3 {
		m.Source.Exec("SELECT pg_logical_emit_message(true, 'test', '')")
		m.Source.AwaitConfirmed()
	}
}

// numberAfter returns the number that follows the first match of a pattern in a log.
func numberAfter(t *testing.T, log, pattern string) int {
	t.Helper()
	match := regexp.MustCompile(pattern + `(\d+)`).FindStringSubmatch(log)
	if match == nil {
		t.Fatalf("the log lacks %s:\n%s", pattern, log)
	}
	n, _ := strconv.Atoi(match[1]) // It has only digits.
	return n
}

// mustHaveResumed checks that a run has read only what earlier runs had left of the rows of table t.
func mustHaveResumed(t *testing.T, log string, rows int) {
	t.Helper()
	before, now := numberAfter(t, log, resumes+`.*after_rows=`), numberAfter(t, log, `msg=copied table=public.t rows=`)
	if before == 0 || before+now > rows || strings.Contains(log, startsOver+"t ") {
		t.Errorf("of %d rows, %d were read before this run and %d in it:\n%s", rows, before, now, log)
	}
}

func mustEqual(t *testing.T, m *rig.Mirror, forms ...string) {
	t.Helper()
	for _, form := range append(forms, "") {
		if err := m.CompareForm(form); err != nil {
			t.Errorf("t%s: %v", form, err)
		}
	}
}

// churn updates rows, moves them to other keys and back, and deletes and inserts them. It leaves large as it is.
const churn = `UPDATE t SET v = v + 1 WHERE abs(id) IN (1 + %[1]d * 37 %% 1200, 10 + %[1]d * 70 %% 1200);
	UPDATE t SET id = -id WHERE abs(id) = 1200 - %[1]d * 10 %% 200;
	DELETE FROM t WHERE id IN (1 + %[1]d * 53 %% 1200, 4990 + %[1]d); INSERT INTO t VALUES (5000 + %[1]d, 0)`

func TestResnapshotGoesOnAfterInterruptions(t *testing.T) {
	setups.On(t, setups.WithLocal(setups.All[:2], setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		var flags, forms []string
		if setup.Name != setups.IcebergFolder.Name {
			flags, forms = []string{"--history", "*.t"}, []string{"$history"}
		}
		source := rig.NewSource(t, pagedTable)
		m := dueMirror(t, setup, source, flags, "t")
		stop := fixture.KeepWriting(t, source, churn)
		startSlowly(t, m).Kill()
		// Unread rows move to the pages that were read, and rows that were read move on.
		source.Exec("DELETE FROM t WHERE id BETWEEN 3 AND 5", "VACUUM (FREEZE) t")
		for _, id := range []int{900, 910, 920, 1, 2} {
			source.Exec(fmt.Sprintf("UPDATE t SET pad = repeat(md5(id::text), 15), id = id + 2000 WHERE id = %d", id))
		}

		startSlowly(t, m).Stop()

		process := m.Start("--copy-rate", "400")
		log := process.AwaitOutput("looks for the rows that were written meanwhile")
		process.Kill()
		mustHaveResumed(t, log, 1200)

		process = m.Start()
		m.AwaitDescribed("public.t following")
		stop()
		m.AwaitEqual()
		process.Stop()
		mustEqual(t, m, forms...)
		if strings.Contains(process.Logged(), startsOver) {
			t.Error(process.Logged())
		}
		if !m.InLake() {
			m.MustHold("SELECT COUNT(DISTINCT _data_version), COUNT(DISTINCT _commit_time), COUNT(*) - COUNT(DISTINCT _data_version * 10000 + id) "+
				"FROM public.t$changes WHERE _change_type = 'S'", "2 2 0")
		}
	})
}

// xmin cannot tell these rows from those that the first transaction snapshot did not see.
func TestResumedResnapshotHasTheRowsAroundAnOpenTransaction(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, pagedTable)
	m := dueMirror(t, setups.Direct, source, nil, "t")
	open := source.Session()
	open.Exec("BEGIN; SELECT pg_current_xact_id()")
	source.Exec("INSERT INTO t SELECT generate_series(2001, 2020), 1")
	process := startSlowly(t, m)
	open.Exec("SAVEPOINT s; UPDATE t SET v = 2 WHERE id IN (1, 1101); RELEASE s; COMMIT")
	process.Kill()

	log := m.Once().MustSucceed(t).Stderr
	mustHaveResumed(t, log, 1200)
	mustEqual(t, m)
}

// The delete has been stored, but a transaction snapshot still has the row.
func TestResumedResnapshotWaitsForACommitThatIsNotVisibleYet(t *testing.T) {
	setups.OnNone(t)
	server := rig.OwnServer(t, rig.SharedServer(t).Installation, "synchronous_commit=local", "synchronous_standby_names=absent")
	source := rig.NewSourceOn(t, server, "", pagedTable)
	m := dueMirror(t, setups.Direct, source, nil, "t")
	process := startSlowly(t, m)
	source.Exec("UPDATE t SET v = 1 WHERE id = 1101")
	session, committed := source.Session(), make(chan error, 1)
	session.Exec("SET synchronous_commit = on")
	go func() { committed <- session.Try("DELETE FROM t WHERE id = 1101") }()
	const waiting = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	rig.Eventually(t, func() error {
		if source.Value("SELECT count(*)"+waiting) != "1" {
			return errors.New("the delete does not wait for the standby")
		}
		return nil
	})
	awaitStoredRows(t, m)
	process.Kill()

	process = m.Start("--once")
	process.AwaitOutput("the re-snapshot waits for open transactions to end")
	source.Exec("SELECT pg_cancel_backend(pid)" + waiting) // That ends only the wait.
	if err := <-committed; err != nil {
		t.Fatal(err)
	}
	mustHaveResumed(t, process.Wait().MustSucceed(t).Stderr, 1200)
	mustEqual(t, m)
}

func TestResnapshotOfPartitionsIsParallelAndResumes(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, v int, pad char(200) DEFAULT '') PARTITION BY HASH (id);
		CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0) WITH (fillfactor = 10);
		CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1) WITH (fillfactor = 10);
		INSERT INTO t SELECT generate_series(1, 6000), 0`)
	m := dueMirror(t, setups.Direct, source, nil, "t")
	stop := fixture.KeepWriting(t, source, "UPDATE t SET v = v + 1 WHERE id = 1 + %d * 37 %% 6000")
	process := startSlowly(t, m, "--copy-rate", "400", "--copy-connections", "3")
	awaitReaders(t, source, "count(*) = 3 AND count(DISTINCT backend_xmin::text) = 1")
	process.Kill()
	stop()
	mustHaveResumed(t, m.Once().MustSucceed(t).Stderr, 6000)
	mustEqual(t, m)
}

func TestInterruptedResnapshotStartsOnlySomeTablesOver(t *testing.T) {
	setups.OnNone(t)
	const keyless = "ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL"
	for name, c := range map[string]struct {
		setup, meanwhile, flag, because string
	}{
		"rewritten":         {meanwhile: "DELETE FROM t WHERE id < 10; CLUSTER t USING t_pkey", because: "rewritten or truncated"},
		"truncated":         {meanwhile: "TRUNCATE t; INSERT INTO t VALUES (1, 1)", because: "rewritten or truncated"},
		"keyless":           {setup: keyless},
		"keyless, written":  {setup: keyless, meanwhile: "UPDATE t SET v = 1 WHERE id IN (1, 1100)", because: "has no key"},
		"column dropped":    {meanwhile: "ALTER TABLE t DROP v; UPDATE t SET id = -id WHERE id IN (1, 1100)"},
		"filter is another": {flag: "--row-filter=public.t: id > 5", because: "a new snapshot was requested"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1);"+pagedTable+";"+c.setup)
			m := dueMirror(t, setups.Direct, source, nil, "a", "t")
			process := m.Start("--copy-rate", "25")
			process.AwaitOutput("msg=copied table=public.a")
			awaitStoredRows(t, m)
			process.Kill()
			source.Exec("INSERT INTO a VALUES (6);" + c.meanwhile)
			if c.flag != "" {
				m.Do("alter", c.flag).MustSucceed(t)
				source.Exec("DELETE FROM a WHERE id = 1")
				m.Shape.Where = "id > 5"
			}
			log := m.Once().MustSucceed(t).Stderr
			if c.because == "" {
				mustHaveResumed(t, log, 1200)
			} else if !regexp.MustCompile(startsOver + "t because=.*" + c.because).MatchString(log) {
				t.Errorf("the log does not say why the table starts over:\n%s", log)
			}
			if strings.Contains(log, "msg=copied table=public.a") {
				t.Errorf("the other table was read again:\n%s", log)
			}
			mustEqual(t, m)
		})
	}
}

func TestResumedResnapshotKeepsToItsFilterAndItsHiddenColumns(t *testing.T) {
	setups.OnNone(t)
	const key = "a key that is long enough to be accepted for hashing"
	source := rig.NewSource(t, "CREATE EXTENSION pgcrypto", pagedTable)
	m := dueMirror(t, setups.Direct, source, []string{
		"--row-filter", "public.t: v < 2", "--exclude-columns", "public.t.pad",
		"--hash-columns", "public.t.large", "--hash-key-file", fixture.WriteFile(t, "key", key),
	}, "t")
	m.Shape = rig.Shape{Where: "v < 2", Only: []string{"id", "v", "large"}, Columns: map[string]rig.Expression{
		"large": {SQL: "encode(hmac(large, '" + key + "', 'sha256'), 'hex')", Type: "text"},
	}}
	stop := fixture.KeepWriting(t, source, churn)
	startSlowly(t, m).Kill()
	source.Exec("UPDATE t SET v = 2 WHERE id % 20 = 0", "UPDATE t SET v = 1 WHERE id % 40 = 0")
	process := m.Start()
	m.AwaitDescribed("public.t following")
	stop()
	m.AwaitEqual()
	process.Stop()
	mustHaveResumed(t, process.Logged(), 1200)
}

func TestColumnExcludedDuringAResnapshotLeavesItsFiles(t *testing.T) {
	setups.On(t, setups.WithLocal(nil, setups.Direct, setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, pagedTable, "ALTER TABLE t ADD secret text DEFAULT 'swordfish'")
		m := dueMirror(t, setup, source, nil, "t")
		startSlowly(t, m).Kill()
		m.Must("alter --exclude-columns public.t.secret")
		m.Shape.Only = []string{"id", "v", "large"}
		process := m.Start()
		process.AwaitOutput(startsOver + `t because="other columns are excluded`)
		m.AwaitDescribed("public.t following")
		rig.Eventually(t, func() error { return m.Lacks("swordfish") })
		process.Stop()
		mustEqual(t, m)
	})
}

func TestResnapshotStartsOverIfALakeHasLostItsFiles(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, pagedTable, "ALTER TABLE t ADD mark text DEFAULT 'first'")
	m := setups.IcebergFolder.Mirror(t, source)
	m.Sync()
	source.Exec("ALTER TABLE t ALTER mark TYPE varchar(10) USING 'second'")
	startSlowly(t, m).Kill()
	for _, name := range m.FilesHolding("second") {
		if strings.HasSuffix(name, ".parquet") {
			if err := os.Remove(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	if log := m.Once().MustSucceed(t).Stderr; !strings.Contains(log, "files of an unfinished re-snapshot are gone") {
		t.Error(log)
	}
	mustEqual(t, m)
}

func TestResumedResnapshotDoesNotSkipAnUnfitValue(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, pagedTable)
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("ALTER TABLE t ALTER v TYPE numeric(5) USING CASE id WHEN 5 THEN 'NaN'::numeric END")
	process := startSlowly(t, m, "--copy-rate", "130")
	awaitReaders(t, source, "coalesce(min(xact_start) < now() - interval '3 s', true)") // It has read past its first chunk.
	process.Kill()
	m.Once().MustFail(t, "quarantined", "NaN")
}
