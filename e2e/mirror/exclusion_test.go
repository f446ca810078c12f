package mirror

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const (
	hiddenSSN        = "078-05-1120"
	customersWithSSN = "CREATE TABLE customers (id int PRIMARY KEY, ssn text DEFAULT '" + hiddenSSN + "', n int DEFAULT 0); INSERT INTO customers (id) VALUES (1)"
)

// mirrorWithoutSSN has a stage that deliveredText can read.
func mirrorWithoutSSN(t *testing.T, source *rig.Source) *rig.Mirror {
	m := setups.Direct.Mirror(t, source)
	m.Stage, m.Flags = rig.Folder(t), []string{"--exclude-columns", "public.customers.ssn"}
	return m
}

func mustHideSSN(t *testing.T, m *rig.Mirror, logs ...string) {
	t.Helper()
	if text := deliveredText(t, m) + strings.Join(logs, ""); strings.Contains(text, hiddenSSN) {
		t.Fatalf("the excluded value was let out:\n%.3000s", text[max(0, strings.Index(text, hiddenSSN)-500):])
	}
}

func TestExclusionSurvivesEveryNewSnapshot(t *testing.T) {
	setups.OnNone(t)
	for name, snapshot := range map[string]func(*testing.T, *rig.Mirror) rig.Result{
		"resync": func(_ *testing.T, m *rig.Mirror) rig.Result {
			m.Must("resync")
			return m.Once()
		},
		"recopy": func(_ *testing.T, m *rig.Mirror) rig.Result { return m.Once("--recopy") },
		"gap": func(t *testing.T, m *rig.Mirror) rig.Result {
			dropOnlySlot(t, m.Source)
			return m.Once("--on-gap", "recopy")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, customersWithSSN)
			m := mirrorWithoutSSN(t, source)
			m.Once().MustSucceed(t)
			source.Exec(`ALTER TABLE customers RENAME TO old; CREATE TABLE customers (LIKE old INCLUDING ALL); INSERT INTO customers (id) VALUES (2);
				ALTER TABLE old RENAME ssn TO tax_id; CREATE TABLE backup AS TABLE old; ALTER TABLE backup ADD PRIMARY KEY (id)`)
			snapshot(t, m).MustSucceed(t)
			mustHideSSN(t, m)
			m.MustHold("SELECT * FROM public.old UNION ALL SELECT * FROM public.backup UNION ALL SELECT * FROM public.customers ORDER BY 1", "1 0", "1 0", "2 0")
		})
	}
}

func TestExclusionSurvivesAnAttach(t *testing.T) {
	setups.OnNone(t)
	old := rig.NewSource(t, customersWithSSN)
	m := mirrorWithoutSSN(t, old)
	m.Once().MustSucceed(t)
	old.Exec("ALTER TABLE customers RENAME ssn TO tax_id; ALTER TABLE customers RENAME TO clients")
	m.Once().MustSucceed(t)

	moved := rig.NewSource(t)
	moved.Restore(old)
	dropOnlySlot(t, old)
	m.SourceURL = moved.URL
	m.Do("attach", "--name", old.Name).MustSucceed(t)
	moved.Exec("INSERT INTO clients (id) VALUES (2); CREATE TABLE backup AS TABLE clients; ALTER TABLE backup ADD PRIMARY KEY (id)")
	m.Once("--name", old.Name).MustSucceed(t)
	mustHideSSN(t, m)
	m.MustHold("SELECT * FROM public.clients INTERSECT SELECT * FROM public.backup ORDER BY 1", "1 0", "2 0")
}

func TestColumnThatResemblesAnExcludedOneWaitsToBeAllowed(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersWithSSN, "CREATE TABLE staff (id int PRIMARY KEY, ssn text); INSERT INTO staff VALUES (1, 'mirrored from the start')")
	m := mirrorWithoutSSN(t, source)
	m.Once().MustSucceed(t)

	source.Exec(`ALTER TABLE customers ADD digits text GENERATED ALWAYS AS (ssn || '') STORED;
		CREATE TABLE backup AS TABLE customers; ALTER TABLE backup ADD PRIMARY KEY (id);
		CREATE DOMAIN wrapped AS customers; CREATE TYPE event AS (at int, was wrapped[]);
		CREATE TABLE audit (id int PRIMARY KEY, plain customers, many customers[], deep event);
		INSERT INTO audit SELECT id, c, ARRAY[c], ROW(1, ARRAY[c::wrapped])::event FROM customers c;
		CREATE TABLE ships (id int PRIMARY KEY, "SSN" text); INSERT INTO ships VALUES (1, 'a submarine');
		ALTER TABLE customers ADD _pgroll_new_ssn text; UPDATE customers SET _pgroll_new_ssn = ssn`)
	log := m.Once().MustSucceed(t).Stderr
	if !strings.Contains(log, "--allow-columns public.ships.SSN") {
		t.Errorf("the log does not name the fix:\n%s", log)
	}
	m.MustHold("SELECT * FROM public.audit NATURAL JOIN public.backup NATURAL JOIN public.ships NATURAL JOIN public.customers", "1 0")

	// The names that the column has had outlast its table.
	source.Exec("ALTER TABLE customers RENAME ssn TO tax_id; ALTER TABLE backup RENAME ssn TO kept")
	m.Flags = append(m.Flags, "--allow-columns", "public.ships.SSN")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.ships", "1 a submarine")
	source.Exec("CREATE SCHEMA aside; CREATE UNLOGGED TABLE aside.later AS SELECT id, tax_id, digits FROM customers; DROP TABLE audit, customers CASCADE")
	m.Once().MustSucceed(t)
	source.Exec(`ALTER TABLE aside.later ADD PRIMARY KEY (id), SET LOGGED; ALTER TABLE ships RENAME "SSN" TO class`)
	m.Once("--recopy").MustSucceed(t)
	m.MustHold("SELECT * FROM aside.later NATURAL JOIN public.backup NATURAL JOIN public.ships NATURAL JOIN public.staff", "1 0 a submarine mirrored from the start")
	mustHideSSN(t, m, log)
}

func TestExcludedColumnInAKeyQuarantinesItsTable(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t, customersWithSSN, fixture.OneTable)
	m := setups.ThroughKafka.Mirror(t, source)
	m.Stage, m.Flags = rig.Folder(t), []string{"--exclude-columns", "public.customers.ssn"}
	m.Once().MustSucceed(t)
	source.Exec("CREATE TABLE lookup AS SELECT ssn, id FROM customers; ALTER TABLE lookup ADD PRIMARY KEY (ssn)",
		"ALTER TABLE customers DROP CONSTRAINT customers_pkey, ADD PRIMARY KEY (id, ssn)", "UPDATE customers SET id = 2; UPDATE t SET v = 'new'")
	for _, flags := range [][]string{nil, {"--recopy"}} {
		result := m.Once(flags...)
		if result.Code != 1 || !strings.Contains(result.Stderr, "mirror it with --allow-columns public.lookup.ssn") {
			t.Errorf("want exit code 1 and the fix, got %d and:\n%s", result.Code, result.Stderr)
		}
		m.MustHold(statuses(m), "public.customers quarantined", "public.lookup quarantined", "public.t following")
		mustHideSSN(t, m, result.Stderr)
	}
}

func TestExclusionFollowsRowsIntoOtherTables(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersWithSSN, "CREATE TABLE people (LIKE customers INCLUDING INDEXES) PARTITION BY RANGE (id)",
		"CREATE TABLE vault (id int PRIMARY KEY, v text) PARTITION BY LIST (id); CREATE TABLE vault_1 PARTITION OF vault DEFAULT",
		"INSERT INTO vault VALUES (1, '"+hiddenSSN+"')")
	m := mirrorWithoutSSN(t, source)
	m.Once("--exclude-tables", "vault").MustSucceed(t)

	// The table is deselected while its column gets a name that was never seen.
	m.Once("--exclude-tables", "vault,customers").MustSucceed(t)
	source.Exec("ALTER TABLE customers RENAME ssn TO tax_id; ALTER TABLE vault RENAME TO safe; ALTER TABLE safe DETACH PARTITION vault_1")
	m.Once("--exclude-tables", "vault").MustSucceed(t)
	mustHideSSN(t, m)

	source.Exec("ALTER TABLE customers RENAME tax_id TO ssn; ALTER TABLE people ATTACH PARTITION customers DEFAULT", "INSERT INTO customers (id) VALUES (2)")
	m.Once("--exclude-tables", "vault").MustSucceed(t)
	m.MustHold("SELECT * FROM public.people ORDER BY id", "1 0", "2 0")
	mustHideSSN(t, m)
}

// The statements are those of pg-osc, which alters a copy of the table and then swaps the two.
func TestExcludedColumnIsRenamedInAShadowTable(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersWithSSN)
	m := mirrorWithoutSSN(t, source)
	m.Once("--tables", "customers").MustSucceed(t)
	source.Exec(`CREATE TABLE pgosc_st_customers_a1b2c3 (LIKE customers INCLUDING ALL); ALTER TABLE pgosc_st_customers_a1b2c3 RENAME ssn TO tax_id;
		INSERT INTO pgosc_st_customers_a1b2c3 TABLE customers;
		ALTER TABLE customers RENAME TO pgosc_op_table_customers; ALTER TABLE pgosc_st_customers_a1b2c3 RENAME TO customers`,
		"DROP TABLE pgosc_op_table_customers; ALTER TABLE customers ALTER n SET DEFAULT 5; INSERT INTO customers (id) VALUES (2)")
	m.Once("--tables", "customers").MustSucceed(t)
	m.MustHold("SELECT * FROM public.customers ORDER BY id", "1 0", "2 5")
	mustHideSSN(t, m)
}

func TestExcludedColumnIsRenamedInAShadowTableThatGainsAnother(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersWithSSN)
	m := mirrorWithoutSSN(t, source)
	m.Once().MustSucceed(t)
	source.Exec("CREATE TABLE next (id int PRIMARY KEY, tax_id text, n int, note text); INSERT INTO next SELECT *, 'new' FROM customers; DROP TABLE customers; ALTER TABLE next RENAME TO customers")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.customers", "1 0")
	m.Once("--allow-columns", "customers.note").MustSucceed(t)
	m.MustHold("SELECT * FROM public.customers", "1 0 new")
	mustHideSSN(t, m)
}

func TestAnExclusionHoldsFromTheCommandThatAcceptsIt(t *testing.T) {
	const (
		table   = "CREATE TABLE customers (id int PRIMARY KEY, ssn text); CREATE TABLE ships AS SELECT 1 AS id, 'Nautilus' AS ssn; ALTER TABLE ships ADD PRIMARY KEY (id)"
		rename  = "ALTER TABLE customers RENAME ssn TO tax_id; INSERT INTO customers VALUES (1, 'SECRET')"
		replace = "INSERT INTO customers VALUES (1, 'SECRET'); ALTER TABLE customers RENAME TO old; CREATE TABLE customers (LIKE old INCLUDING ALL)"
		backUp  = "INSERT INTO customers VALUES (1, 'SECRET'); CREATE TABLE backup AS TABLE customers; ALTER TABLE backup ADD PRIMARY KEY (id)"
	)
	setups.On(t, setups.WithLocal(nil, setups.Direct, setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		for name, c := range map[string]struct{ command, ddl string }{
			"alter, rename":   {"alter --exclude-columns customers.ssn", rename},
			"alter, replace":  {"alter --exclude-columns customers.ssn", replace},
			"alter a table":   {"alter --exclude-tables customers", replace},
			"create, replace": {"create --exclude-columns customers.ssn", replace},
			"create, back up": {"create --exclude-columns customers.ssn", backUp},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				source := rig.NewSource(t, table)
				m := setup.Mirror(t, source)
				if strings.HasPrefix(c.command, "alter") {
					m.Once().MustSucceed(t)
				}
				m.Must(c.command)
				source.Exec(c.ddl)
				m.Once().MustSucceed(t)
				mustLackSecrets(t, m)
				m.MustHold("SELECT ssn FROM public.ships", "Nautilus")
			})
		}
	})
}

func TestAnExclusionThatIsAddedBeforeTheFirstRunHidesNoNamesake(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE customers (id int PRIMARY KEY, ssn text, email text); CREATE TABLE lists (email text PRIMARY KEY); INSERT INTO lists VALUES ('all')")
	m := setups.Direct.Mirror(t, source)
	m.Must("create --exclude-columns customers.ssn")
	m.Must("alter --exclude-columns customers.ssn,customers.email")
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.lists", "all")
}

func TestAlterRefusesAMistypedExclusionBesideAnOlderProblem(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersWithSSN, "CREATE TABLE gone (id int PRIMARY KEY)")
	m := setups.Direct.Mirror(t, source)
	m.Once("--tables", "customers,gone").MustSucceed(t)
	source.Exec("DROP TABLE gone")
	m.Do("alter", "--exclude-columns", "customers.snn").MustFail(t, "customers.snn")
}

func TestAChangelogGetsNoExcludedValueUnderTheNameOfALaterColumn(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE customers (id int PRIMARY KEY, name text, ssn text); CREATE TABLE codes (ssn text, code text PRIMARY KEY)")
	m := setups.IcebergFolder.Mirror(t, source)
	m.Once("--exclude-columns", "customers.ssn,codes.ssn").MustSucceed(t)
	source.Exec("ALTER TABLE codes DROP ssn, ADD note text; INSERT INTO codes VALUES ('a')")
	source.Exec("ALTER TABLE customers RENAME ssn TO tax", "INSERT INTO customers VALUES (1, 'ann', 'SECRET')",
		"ALTER TABLE customers DROP tax, ADD tax text", "INSERT INTO customers VALUES (2, 'bob', 'paid')")
	m.Once().MustSucceed(t)
	mustLackSecrets(t, m)
	m.MustHold("SELECT * FROM public.customers ORDER BY id", "1 ann <NULL>", "2 bob paid")
	m.MustHold("SELECT code FROM public.codes_changes WHERE _op = 'I'", "a") // A key is never held back.
}

func TestScratchTablesAreNotSelected(t *testing.T) {
	setups.OnNone(t)
	for name, flags := range map[string][]string{"own publication": nil, "all tables": {"--publication", "everything"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, customersWithSSN, "CREATE PUBLICATION everything FOR ALL TABLES")
			m := mirrorWithoutSSN(t, source)
			m.Once(flags...).MustSucceed(t)
			source.Exec(`CREATE SCHEMA repack; CREATE TABLE repack.notes (id int PRIMARY KEY);
				CREATE TABLE repack.log_16384 AS SELECT id, c AS row FROM customers c; ALTER TABLE repack.log_16384 ADD PRIMARY KEY (id);
				CREATE TABLE pgosc_st_customers_a1b2c3 AS SELECT id, ssn AS renamed FROM customers; ALTER TABLE pgosc_st_customers_a1b2c3 ADD PRIMARY KEY (id)`)
			m.Once(flags...).MustSucceed(t)
			m.MustHold(statuses(m), "public.customers following", "repack.notes following")
			mustHideSSN(t, m)
		})
	}
}
