package mirror

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const hashSecret, otherHashSecret = "3f9a1c0e7b2d4865aa01", "c4d2e8f60b1a39577e10"

// mirrorWithHashes returns a mirror whose stage deliveredText can read.
func mirrorWithHashes(t *testing.T, setup rig.Setup, source *rig.Source, columns string) *rig.Mirror {
	source.Exec("CREATE EXTENSION pgcrypto")
	m := setup.Mirror(t, source)
	m.Stage, m.Flags = rig.Folder(t), []string{"--hash-columns", columns, "--hash-key-file", fixture.WriteFile(t, "key", hashSecret+"\n")}
	return m
}

// expectHashes has the source's own HMAC stand for the columns with some names. The cast drops a char(n)'s padding.
func expectHashes(m *rig.Mirror, secret string, columns ...string) {
	m.Shape.Columns = map[string]rig.Expression{}
	for _, name := range columns {
		m.Shape.Columns[name] = rig.Expression{SQL: "encode(hmac(" + name + "::text, '" + secret + "', 'sha256'), 'hex')", Type: "text"}
	}
}

func TestHashedColumnsJoinAndIdentifyRows(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, strings.ReplaceAll(`CREATE TYPE mood AS ENUM ('@', 'fine');
			CREATE TABLE people (ssn text PRIMARY KEY DEFAULT '@', account int, state mood DEFAULT '@', notes text, n int);
			ALTER TABLE people ALTER notes SET STORAGE EXTERNAL;
			CREATE TABLE visits (ssn char(20), account bigint, tail varchar(30) GENERATED ALWAYS AS (ssn || '!') STORED); ALTER TABLE visits REPLICA IDENTITY FULL;
			INSERT INTO people VALUES ('@', 1, '@', repeat('@', 1000), 0), ('@b', NULL, NULL, '', 0); INSERT INTO visits VALUES ('@', 1), ('@b', 2), (NULL, NULL)`, "@", hiddenSSN))
		m := mirrorWithHashes(t, setup, source, "*.*.ssn,*.*.account,people.state,people.notes,people.late*")
		expectHashes(m, hashSecret, "ssn", "account", "state", "notes", "tail", "late", "later")
		source.Exec("ALTER TABLE people ADD late int")
		log := m.Once().MustSucceed(t).Stderr

		source.Exec(strings.ReplaceAll(`UPDATE people SET n = 1; UPDATE people SET ssn = '@c' WHERE ssn = '@b'; INSERT INTO people (ssn, account) VALUES ('@d', 4), ('@e', 5);
			DELETE FROM people WHERE account = 5; INSERT INTO visits VALUES ('@d', 4); UPDATE visits SET account = 3 WHERE account = 2; DELETE FROM visits WHERE ssn IS NULL;
			ALTER TABLE people ADD later char(30) DEFAULT '@'; INSERT INTO people (ssn) VALUES ('@f')`, "@", hiddenSSN))
		log += m.Once().MustSucceed(t).Stderr
		if err := m.CompareWhole(); err != nil {
			t.Fatal(err)
		}
		m.MustHold("SELECT count(*) FROM public.people JOIN public.visits USING (ssn, account)", "2")
		if strings.Contains(log, "new snapshot") {
			t.Errorf("a table got a re-snapshot:\n%s", log)
		}
		mustHideSSN(t, m, log)
	})
}

func TestHashingFollowsItsColumn(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, customersWithSSN)
	m := mirrorWithHashes(t, localKafka, source, "public.customers.ssn")
	expectHashes(m, hashSecret, "ssn", "tax_id", "code", "whole")
	m.Sync()

	source.Exec("INSERT INTO customers (id) VALUES (2); ALTER TABLE customers RENAME ssn TO tax_id; INSERT INTO customers (id) VALUES (3)",
		"ALTER TABLE customers ADD ssn text; UPDATE customers SET ssn = tax_id",
		"CREATE TABLE backup AS TABLE customers; ALTER TABLE backup ADD PRIMARY KEY (id, tax_id)",
		"CREATE TABLE audit (id int PRIMARY KEY, whole customers); INSERT INTO audit SELECT id, c FROM customers c")
	m.Sync()

	// These changes come while the table awaits a re-snapshot, and go only to its topic.
	source.Exec("DROP TABLE audit; ALTER TABLE customers DROP ssn; ALTER TABLE customers RENAME n TO swap; ALTER TABLE customers RENAME tax_id TO n",
		"INSERT INTO customers (id) VALUES (4)", "ALTER TABLE customers RENAME n TO tax_id; ALTER TABLE customers RENAME swap TO n",
		"ALTER TABLE customers ALTER n TYPE bigint; INSERT INTO customers (id) VALUES (5)")
	m.Sync()

	source.Exec("CREATE TABLE next (id int PRIMARY KEY, code text, n bigint); INSERT INTO next TABLE customers; DROP TABLE customers; ALTER TABLE next RENAME TO customers")
	m.Sync()
	m.Sync("--recopy")
	mustHideSSN(t, m)
}

func TestHashingOutlivesTheStagingArea(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersWithSSN)
	m := mirrorWithHashes(t, setups.Direct, source, "public.customers.ssn")
	expectHashes(m, hashSecret, "ssn", "tax_id")
	m.Sync()
	source.Exec("ALTER TABLE customers RENAME ssn TO tax_id; INSERT INTO customers (id) VALUES (2)")
	deleteStage(t, m)
	m.Sync("--recopy")
	mustHideSSN(t, m)
}

func TestHashingLaterOrUnderAnotherKeyTakesASnapshot(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, "CREATE EXTENSION pgcrypto; CREATE TABLE customers (id int PRIMARY KEY, ssn text); INSERT INTO customers VALUES (1, 'known')")
	m := localKafka.Mirror(t, source)
	m.Sync()

	for i, secret := range []string{hashSecret, otherHashSecret} {
		// With a new column behind it, the backlog looks as if it could still be followed.
		source.Exec("INSERT INTO customers SELECT max(id) + 1, '"+hiddenSSN+"' FROM customers", "ALTER TABLE customers ADD "+[]string{"a", "b"}[i]+" int")
		m.Do("alter", "--hash-columns", "customers.ssn", "--hash-key-file", fixture.WriteFile(t, "key", secret)).MustSucceed(t)
		expectHashes(m, secret, "ssn")
		m.Sync()
	}
	mustHideSSN(t, m)
}

func TestExclusionPrevailsOverHashing(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersWithSSN, `ALTER TABLE customers ADD mail text DEFAULT 'a@b', ADD pair text GENERATED ALWAYS AS (mail || ssn) STORED,
		ADD domain text GENERATED ALWAYS AS (split_part(mail, '@', 2)) STORED`)
	m := mirrorWithHashes(t, setups.Direct, source, "customers.ss*,customers.mail")
	m.Flags = append(m.Flags, "--exclude-columns", "customers.ssn", "--allow-columns", "*.dom*")
	m.Shape.Only = []string{"id", "n", "mail", "domain"}
	expectHashes(m, hashSecret, "mail")
	m.Sync()
	source.Exec("INSERT INTO customers (id, mail) VALUES (2, 'c@d')")
	m.Sync()
	m.MustHold("SELECT column_name FROM (DESCRIBE public.customers)", m.Shape.Only...)
	mustHideSSN(t, m)
}

func TestHashingFollowsANameOutOfTheExclusions(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE EXTENSION pgcrypto", customersWithSSN)
	m := mirrorWithoutSSN(t, source)
	m.Once().MustSucceed(t)
	source.Exec("CREATE TABLE backup AS TABLE customers; ALTER TABLE backup ADD PRIMARY KEY (id)")
	m.Once().MustSucceed(t)
	source.Exec("ALTER TABLE backup RENAME ssn TO kept")

	m.Flags = nil
	m.Do("alter", "--reset", "exclude.columns", "--hash-columns", "public.customers.ssn", "--hash-key-file", fixture.WriteFile(t, "key", hashSecret)).MustSucceed(t)
	expectHashes(m, hashSecret, "ssn", "kept")
	m.Sync()
	mustHideSSN(t, m)
}
