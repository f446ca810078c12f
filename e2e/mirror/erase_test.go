package mirror

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const secretNumber = 7310582394857201934

// secrets are the forms that the values of the columns to be excluded take in any file.
var secrets = []string{"SECRET", strconv.Itoa(secretNumber), string(binary.LittleEndian.AppendUint64(nil, secretNumber))}

// people has tables with a key and without one, and one whose key will change.
const people = `
	CREATE TABLE people (id int PRIMARY KEY, ssn text, salary bigint, name text); ALTER TABLE people ALTER ssn SET STORAGE EXTERNAL;
	INSERT INTO people VALUES (1, 'SECRET "1"\', 7310582394857201934, 'KEPT ann'), (2, repeat('SECRET', 2000), NULL, 'KEPT bob'), (3, NULL, NULL, 'KEPT cy');
	CREATE TABLE bag (n int, ssn text); ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag VALUES (1, 'SECRET a'), (1, 'SECRET b'), (2, 'SECRET c');
	CREATE TABLE rekeyed (ssn text, region int, id int NOT NULL, PRIMARY KEY (region, ssn)); INSERT INTO rekeyed VALUES ('SECRET key', 5, 1)`

const peopleExclusions = "public.people.ssn,people.salary,people.pin,bag.ssn,rekeyed.ssn"

var peopleChanges = []string{
	"UPDATE people SET name = 'KEPT bea' WHERE id = 2; DELETE FROM people WHERE id = 3; DELETE FROM bag WHERE ssn = 'SECRET a'",
	"ALTER TABLE people ADD pin text DEFAULT 'SECRET fill'; INSERT INTO people VALUES (4, 'SECRET 4', 1, 'KEPT di', 'SECRET pin')",
	"ALTER TABLE rekeyed DROP CONSTRAINT rekeyed_pkey, ADD PRIMARY KEY (id)",
}

// mustHavePeople checks a mirror against its source, but for the excluded columns.
func mustHavePeople(t *testing.T, m *rig.Mirror, source *rig.Source) {
	t.Helper()
	for table, columns := range map[string]string{"people": "id, name", "bag": "n", "rekeyed": "region, id"} {
		var want []string
		for _, row := range source.Query("SELECT " + columns + " FROM " + table + " ORDER BY 1") {
			want = append(want, strings.Join(row, " "))
		}
		m.MustHold("SELECT * FROM public."+table+" ORDER BY 1", want...)
	}
}

func mustLackSecrets(t *testing.T, m *rig.Mirror) {
	t.Helper()
	if err := m.Lacks(secrets...); err != nil {
		t.Error(err)
	}
}

func mustHaveSecrets(t *testing.T, m *rig.Mirror) {
	t.Helper()
	if m.FilesHolding(secrets...) == nil {
		t.Fatal("no file has the values even before they are excluded")
	}
}

func TestAColumnExcludedLaterIsErasedFromEveryFile(t *testing.T) {
	setups.On(t, setups.WithLocal([]rig.Setup{setups.ThroughKafka}, setups.Direct, setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, people)
		m := setup.Mirror(t, source)
		m.Sync()
		source.Exec(peopleChanges...)
		m.Sync()
		mustHaveSecrets(t, m)

		said := m.Once("--exclude-columns", peopleExclusions).MustSucceed(t).Stderr
		mustLackSecrets(t, m)
		mustHavePeople(t, m, source)
		if m.Broker != "" && !strings.Contains(said, "kafka-delete-records") {
			t.Errorf("nothing says what stays on the topics:\n%s", said)
		}
		if m.InLake() {
			m.MustHold("SELECT _op, name FROM public.people_changes WHERE id = 2 ORDER BY _position", "R KEPT bob", "U KEPT bea", "R KEPT bea")
			m.MustHold("SELECT _key FROM public.rekeyed_changes WHERE _op = 'R' ORDER BY _position", "[5,null]", "[1]")
		}
		source.Exec("UPDATE people SET name = 'KEPT eve', ssn = 'SECRET new'; DELETE FROM bag WHERE n = 1")
		m.Once().MustSucceed(t)
		mustLackSecrets(t, m)
		mustHavePeople(t, m, source)
	})
}

func TestARunningMirrorErasesAColumnThatAlterExcludes(t *testing.T) {
	setups.On(t, setups.WithLocal(nil, setups.Direct, setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, people)
		m := setup.Mirror(t, source)
		process := m.Start()
		stop := fixture.KeepWriting(t, source, "INSERT INTO people VALUES (100 + %d, 'SECRET more', 0, 'KEPT more')")
		process.AwaitOutput("streaming")
		source.Exec(peopleChanges...)
		m.AwaitRows("SELECT pin FROM public.people WHERE id = 1", "SECRET fill")
		m.Must("alter --exclude-columns " + peopleExclusions)
		rig.Eventually(t, func() error { return m.Lacks(secrets...) })
		stop()
		process.Stop()
		m.Once().MustSucceed(t)
		mustLackSecrets(t, m)
		mustHavePeople(t, m, source)
	})
}

func TestExclusionErasesWhatTheSourceNoLongerHas(t *testing.T) {
	setups.On(t, setups.WithLocal(nil, setups.Direct, setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, ssn text, name text); INSERT INTO t VALUES (1, 'SECRET', 'KEPT');
			CREATE TABLE dropped (LIKE t INCLUDING ALL); CREATE TABLE deselected (LIKE t INCLUDING ALL);
			INSERT INTO dropped TABLE t; INSERT INTO deselected TABLE t`)
		m := setup.Mirror(t, source)
		m.Sync()
		source.Exec("DROP TABLE dropped; ALTER TABLE t DROP ssn")
		m.Once("--exclude-tables", "deselected").MustSucceed(t)
		mustHaveSecrets(t, m)

		m.Once("--exclude-columns", "t.snn").MustFail(t, "t.snn")
		m.Once("--exclude-columns", "t.ssn,public.dropped.ssn,deselected.ssn").MustSucceed(t)
		mustLackSecrets(t, m)
		if m.InLake() {
			m.MustHold("SELECT name FROM public.dropped_changes WHERE _op = 'R' UNION ALL SELECT name FROM public.deselected", "KEPT", "KEPT")
		}
	})
}

func TestExclusionErasesAnInterruptedSnapshot(t *testing.T) {
	setups.On(t, setups.WithLocal(nil, setups.Direct, setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, fixture.SlowSnapshotTables, "ALTER TABLE c ADD ssn text; UPDATE c SET ssn = 'SECRET'")
		m := setup.Mirror(t, source)
		fixture.KillAfterSnapshotCheckpoint(m)
		mustHaveSecrets(t, m)
		m.Once("--exclude-columns", "c.ssn").MustSucceed(t)
		mustLackSecrets(t, m)
	})
}

func TestARedactedStageStillFillsANewTarget(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, ssn text, name text); INSERT INTO t VALUES (1, 'SECRET', 'a'), (2, 'SECRET', 'b')")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("UPDATE t SET id = 3 WHERE id = 1")
	m.Sync()
	m.Flags = []string{"--exclude-columns", "t.ssn"}
	m.Once().MustSucceed(t)
	mustLackSecrets(t, m)
	if err := os.Remove(strings.TrimPrefix(m.Target, "duckdb://")); err != nil {
		t.Fatal(err)
	}
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.t ORDER BY id", "2 b", "3 a")
}

func TestAChangelogKeepsADroppedColumn(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, note text, n int); INSERT INTO t VALUES (1, 'first', 1)")
	m := setups.IcebergFolder.Mirror(t, source)
	m.Sync()
	source.Exec("ALTER TABLE t DROP note; UPDATE t SET n = 2")
	m.Sync()
	m.MustHold("SELECT * FROM public.t", "1 2")
	m.MustHold("SELECT note, n FROM public.t_changes WHERE id = 1 ORDER BY _position", "first 1", "<NULL> 2")

	source.Exec("ALTER TABLE t ADD note int; UPDATE t SET note = 3")
	m.Sync()
	m.Sync("--recopy")
	source.Exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE other (id int PRIMARY KEY)")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT note$v10, note FROM public.t_changes WHERE id = 1 ORDER BY _position", "first <NULL>", "<NULL> <NULL>", "<NULL> 3", "<NULL> 3")
}

// historyOf returns the name of the table that has a mirrored table's history.
func historyOf(m *rig.Mirror, table string) string {
	if m.InLake() {
		return table + "_changes"
	}
	return table + "$changes"
}

func TestAColumnThatOnlyResemblesAnExcludedOneKeepsItsHistory(t *testing.T) {
	setups.On(t, setups.WithLocal(nil, setups.Direct, setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, customersWithSSN, "CREATE TABLE staff (id int PRIMARY KEY, ssn text)")
		m := setup.Mirror(t, source)
		m.Once("--exclude-columns", "customers.ssn").MustSucceed(t)
		source.Exec("INSERT INTO staff VALUES (1, 'SECRET')")
		m.Once().MustSucceed(t)

		// Nothing tells this table from a copy of customers.
		source.Exec("DROP TABLE staff; CREATE TABLE staff AS SELECT id, ssn FROM customers; ALTER TABLE staff ADD PRIMARY KEY (id)")
		m.Once().MustSucceed(t)
		m.MustHold("SELECT * FROM public.staff", "1")
		history := "SELECT ssn FROM " + historyOf(m, "public.staff") + " WHERE ssn IS NOT NULL"
		m.MustHold(history, "SECRET")
		mustHaveSecrets(t, m)
		if err := m.Lacks(hiddenSSN); err != nil {
			t.Error(err)
		}

		m.Once("--exclude-columns", "customers.ssn,staff.ssn").MustSucceed(t)
		mustLackSecrets(t, m)
		if rows, err := m.Query(history); err == nil {
			t.Errorf("the history still has the column: %q", rows)
		}
	})
}

func TestATableThatReplacesAnotherInheritsItsMirroredColumns(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersWithSSN, "CREATE TABLE ships (id int PRIMARY KEY, ssn text, crew int)")
	m := mirrorWithoutSSN(t, source)
	m.Once().MustSucceed(t)
	source.Exec("DROP TABLE ships; CREATE TABLE ships (id int PRIMARY KEY, ssn text, crew int); INSERT INTO ships VALUES (1, 'Nautilus', 105)")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.ships", "1 Nautilus 105")

	// This time the mirror meets the new table before the swap.
	source.Exec("CREATE TABLE next (LIKE ships INCLUDING ALL); INSERT INTO next VALUES (2, 'Seawolf', 101)")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.next", "2 101")
	source.Exec("DROP TABLE ships; ALTER TABLE next RENAME TO ships")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.ships", "2 Seawolf 101")

	source.Exec("DROP TABLE ships; CREATE TABLE ships AS TABLE customers; ALTER TABLE ships ADD PRIMARY KEY (id)")
	m.Once().MustSucceed(t)
	mustHideSSN(t, m)
}

func TestALakeReportsExcludedValuesUnderANameThatWasReused(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, ssn text); INSERT INTO t VALUES (1, 'SECRET')")
	m := setups.IcebergFolder.Mirror(t, source)
	m.Sync()
	source.Exec("ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old INCLUDING ALL); INSERT INTO t VALUES (2, 'KEPT')")
	m.Sync()
	m.Once("--exclude-columns", "old.ssn").MustFail(t, "add public.t.ssn to --exclude-columns")
	m.MustHold("SELECT * FROM public.t", "2 KEPT")
	m.Once("--exclude-columns", "old.ssn,public.t.ssn").MustSucceed(t)
	mustLackSecrets(t, m)
}
