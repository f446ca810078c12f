package mirror

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// retiredName returns the quoted name under which the mirror keeps a table that was dropped, with a suffix.
func retiredName(t *testing.T, m *rig.Mirror, sourceTable, suffix string) string {
	t.Helper()
	rows, err := m.Query("SELECT target_table FROM " + m.Own("tables") + " WHERE status = 'retired' AND source_table = '" + sourceTable + "'")
	if err != nil || len(rows) != 1 {
		t.Fatalf("table %s is retired as %q: %v", sourceTable, rows, err)
	}
	return strings.TrimSuffix(rows[0][0], `"`) + strings.ToUpper(suffix) + `"`
}

const countRetired = "SELECT COUNT(*) AS n FROM information_schema.tables WHERE table_catalog = CURRENT_DATABASE() AND LOWER(table_name) LIKE '%dropped%'"

func TestADroppedTableIsRetired(t *testing.T) {
	setups.On(t, setups.WithRealKafka(setups.All[:2]), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, fixture.OneTable, `CREATE TABLE remade (id int PRIMARY KEY); INSERT INTO remade VALUES (1);
			CREATE SCHEMA s; CREATE TABLE s.u (id int PRIMARY KEY); INSERT INTO s.u VALUES (7)`)
		m := setup.Mirror(t, source)
		m.Sync()
		source.Exec("INSERT INTO t VALUES (3, 'last')", "DROP TABLE t; DROP SCHEMA s CASCADE",
			"DROP TABLE remade; CREATE TABLE remade (k text PRIMARY KEY); INSERT INTO remade VALUES ('new')")
		m.Sync()
		source.Exec("CREATE TABLE t (day date PRIMARY KEY); INSERT INTO t VALUES ('2026-01-01')")
		m.Sync()
		m.MustHold("SELECT id, v FROM "+retiredName(t, m, "public.t", "")+" ORDER BY id", "1 one", "2 two", "3 last")
		m.MustHold("SELECT _change_type, v FROM "+retiredName(t, m, "public.t", "$changes")+inOrderOfChange, "S one", "S two", "I last")
		m.MustHold("SELECT id FROM "+retiredName(t, m, "s.u", ""), "7")
		m.MustHold("SELECT id FROM "+retiredName(t, m, "public.remade", ""), "1")
		m.MustHold("SELECT id FROM "+retiredName(t, m, "public.remade", "$changes"), "1")

		m.Tamper("UPDATE " + m.Own("owned") + ` SET definition = REPLACE(definition, '"retired_at":"20', '"retired_at":"19') WHERE source_table = 's.u'`)
		m.Sync()
		m.MustHold(countRetired, "4")
		m.Do("drop", "--delete-data").MustSucceed(t)
		m.MustHold(countRetired, "0")
	})
}

func TestATableThatIsReplacedDuringAGapIsRetired(t *testing.T) {
	setups.On(t, setups.WithRealKafka(setups.All[:2]), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE moved (id int PRIMARY KEY); INSERT INTO moved VALUES (1); CREATE TABLE same (id int PRIMARY KEY)")
		m := setup.Mirror(t, source)
		m.Sync()
		dropOnlySlot(t, source)
		source.Exec("DROP TABLE t; CREATE TABLE t (k text PRIMARY KEY); INSERT INTO t VALUES ('new')",
			"ALTER TABLE moved RENAME TO renamed; CREATE TABLE moved (id int PRIMARY KEY)")
		m.Sync("--on-gap", "recopy")
		m.Sync("--recopy")
		m.MustHold("SELECT id, v FROM "+retiredName(t, m, "public.t", "")+" ORDER BY id", "1 one", "2 two")
		m.MustHold("SELECT _change_type, v FROM "+retiredName(t, m, "public.t", "$changes")+" ORDER BY id", "S one", "S two")
		m.MustHold(countRetired, "2")

		// Every table of an adopted source has another ID.
		dropOnlySlot(t, source)
		m.SourceURL = rig.NewSource(t, "CREATE TABLE same (id int PRIMARY KEY); INSERT INTO same VALUES (7)").URL
		m.Once("--name", source.Name, "--adopt-source").MustSucceed(t)
		m.MustHold("SELECT id FROM public.same", "7")
		if setup.Broker == nil { // Through Kafka, the stage's source is the control topic.
			m.MustHold(countRetired, "2")
		}
	})
}

func TestChangesKeepsADroppedColumn(t *testing.T) {
	setups.On(t, setups.WithRealKafka(setups.All[:2]), func(t *testing.T, setup rig.Setup) {
		source, m := fixture.MirrorOfOneTable(t, setup)
		source.Exec("INSERT INTO t VALUES (3, 'last')", "ALTER TABLE t DROP v", "INSERT INTO t VALUES (4)")
		m.Sync()
		m.MustHold("SELECT id, v FROM public.t$changes"+inOrderOfChange, "1 one", "2 two", "3 last", "4 <NULL>")
		source.Exec("ALTER TABLE t ADD v int", "INSERT INTO t VALUES (5, 50)")
		m.Sync()
		m.Sync("--recopy")
		m.MustHold("SELECT id, v$2, v FROM public.t$changes WHERE _change_type = 'I'"+inOrderOfChange, "3 last <NULL>", "4 <NULL> <NULL>", "5 <NULL> 50")
	})
}

func TestAnExcludedColumnIsErasedFromTheWarehouse(t *testing.T) {
	setups.On(t, setups.WithRealKafka(setups.All[:2]), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, ssn int); INSERT INTO t VALUES (1, 987654321);
			CREATE TABLE removed (LIKE t INCLUDING ALL); INSERT INTO removed SELECT * FROM t;
			CREATE TABLE remade (LIKE t INCLUDING ALL); INSERT INTO remade SELECT * FROM t`)
		m := setup.Mirror(t, source)
		m.Sync()
		source.Exec("DROP TABLE remade; CREATE TABLE remade (LIKE t INCLUDING ALL); ALTER TABLE t ALTER ssn TYPE text")
		m.Sync()
		source.Exec("INSERT INTO t VALUES (2, '987654321')")
		m.Once("--exclude-tables", "removed", "--exclude-columns", "t.ssn,removed.ssn,remade.ssn").MustSucceed(t)

		everything := []string{"public.t$live", "public.removed$live", retiredName(t, m, "public.remade", ""), retiredName(t, m, "public.remade", "$changes")}
		for _, table := range []string{"t", "removed", "remade"} {
			everything = append(everything, "public."+table, "public."+table+"$changes")
		}
		if m.InSnowflake() {
			everything = append(everything, m.Own("staging"))
		}
		for _, table := range everything {
			rows, err := m.Query("SELECT * FROM " + table)
			for _, row := range rows {
				if strings.Contains(strings.Join(row, " "), "987654321") {
					t.Errorf("%s has the row %q", table, row)
				}
			}
			if err != nil {
				t.Error(err)
			}
		}
		m.MustHold("SELECT id FROM public.removed", "1")
		m.MustHold("SELECT id FROM "+retiredName(t, m, "public.remade", ""), "1")
	})
}
