package mirror

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestVerifyTakesEveryTypeForEqual(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		create, insert := fixture.EveryType()
		source := rig.NewSource(t, create, insert(0), "CREATE TABLE bag AS TABLE t; ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag TABLE t")
		m := setup.Mirror(t, source)
		m.Once().MustSucceed(t)
		source.Exec(insert(100))
		if result := m.Verify(); result.Code != 0 {
			t.Error(result.Stdout, result.Stderr)
		}
	})
}

func TestVerifyTakesNoNumericForMoney(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id numeric(19,0) PRIMARY KEY, fine numeric(19,4)); INSERT INTO t VALUES (1, 1.5)")
	if source.Value("SELECT current_setting('server_version_num') >= '15'") == "t" {
		source.Exec("ALTER TABLE t ADD coarse numeric(19,-2) DEFAULT 1200, ADD tiny numeric(19,25) DEFAULT 'NaN'")
	}
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	m.Verify().MustSucceed(t)
}

func TestVerifyNoticesAChangeOfEveryType(t *testing.T) {
	setups.OnNone(t)
	create, insert := fixture.EveryType()
	m := setups.Direct.Mirror(t, rig.NewSource(t, create, insert(0)))
	m.Sync()
	var columns, swaps []string
	for i := range fixture.EdgeValues {
		columns, swaps = append(columns, fmt.Sprint("c", i)), append(swaps, fmt.Sprintf("c%d = other.c%[1]d", i))
	}
	m.Tamper("UPDATE public.t SET " + strings.Join(swaps, ", ") + " FROM public.t AS other WHERE t.id = 0 AND other.id = 1")
	if report := m.Verify().Stdout; !strings.Contains(report, "NOT equal\n  row id=0 differs in "+strings.Join(columns, ", ")+"\ntables") {
		t.Error(report)
	}
}

func TestVerifyFetchesOnlyWhatDiffers(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, a text, f float8, j jsonb); INSERT INTO t SELECT i, md5(i::text), i / 7.0, jsonb_build_object('n', i) FROM generate_series(1, 20000) i",
		"CREATE TABLE bag AS VALUES (1), (1), (1); ALTER TABLE bag REPLICA IDENTITY FULL")
	m := setups.Direct.Mirror(t, source)
	m.Verify().MustFail(t, "no such mirror")
	m.Once().MustSucceed(t)
	if report := m.Verify().MustSucceed(t).Stdout; !strings.HasSuffix(report, "rows fetched: 0\n") {
		t.Error(report)
	}
	m.Tamper("UPDATE public.t SET a = a || ' ', f = nextafter(f, 0) WHERE id = 7", "DELETE FROM public.t WHERE id = 8", "INSERT INTO public.t (id) VALUES (0)",
		"DELETE FROM public.bag WHERE rowid = (SELECT min(rowid) FROM public.bag)")
	report, fetched, _ := strings.Cut(m.Verify().Stdout, "tables: 2, rows fetched: ")
	if want := "public.bag: NOT equal\n  row column1=1 is missing\npublic.t: NOT equal\n  row id=0 is extra\n  row id=7 differs in a, f\n  row id=8 is missing\n"; report != want || len(fetched) > len("999\n") {
		t.Error(report, fetched)
	}
	m.Verify("--repair").MustSucceed(t)
	if err := m.Compare(); err != nil {
		t.Error(err)
	}
	rig.Eventually(t, func() error {
		if slots := source.Slots(); len(slots) != 1 {
			return fmt.Errorf("slots: %q", slots)
		}
		return nil
	})
}

func TestVerifyRaisesNoFalseAlarmUnderPgbench(t *testing.T) {
	t.Parallel()
	source := rig.NewSource(t)
	defer startPgbench(t, source)()
	m := setups.ThroughKafka.Mirror(t, source)
	process := m.Start()
	m.AwaitDescribed("state running")
	for n := range 3 {
		source.Exec(fmt.Sprintf("ALTER TABLE pgbench_tellers ADD c%d int DEFAULT %[1]d", n))
		if report := m.Verify().MustSucceed(t).Stdout; !strings.HasSuffix(report, "tables: 4, rows fetched: 0\n") {
			t.Error(report)
		}
	}
	process.Stop()
	m.Verify().MustSucceed(t)
}

func TestVerifyNamesAQuarantinedTable(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n numeric(5,0)); CREATE TABLE fine (id int PRIMARY KEY)")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("INSERT INTO t VALUES (1, 'NaN')")
	result := m.Verify()
	result.MustFail(t, "could not be compared: 1")
	if !strings.Contains(result.Stdout, "public.fine: equal") || !strings.Contains(result.Stdout, "public.t: NOT compared: it is quarantined") {
		t.Error(result.Stdout)
	}
	m.AwaitDescribed("public.t quarantined", "id=1")
}
