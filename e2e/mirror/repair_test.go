package mirror

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// mustRepairByRow runs verify --repair, which must print each phrase and take no snapshot.
func mustRepairByRow(t *testing.T, m *rig.Mirror, phrases ...string) (report string) {
	t.Helper()
	result := m.Verify("--repair")
	if result.Code != 0 || strings.Contains(result.Stdout, "snapshot") {
		t.Fatal(result.Stdout, result.Stderr)
	}
	mustContain(t, result.Stdout, phrases...)
	return result.Stdout
}

func mustContain(t *testing.T, report string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(report, phrase) {
			t.Errorf("the report lacks %q:\n%s", phrase, report)
		}
	}
}

func TestRepairWritesOnlyTheRowsThatDiffer(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		create, insert := fixture.EveryType()
		source := rig.NewSource(t, create, insert(0), insert(100))
		m := setup.Mirror(t, source)
		m.Once().MustSucceed(t)
		m.Tamper("DELETE FROM public.t WHERE id < 100", "UPDATE public.t SET c1 = 7 WHERE id = 101", "INSERT INTO public.t (id) VALUES (-1)")
		rows := source.Value("SELECT count(*) + 2 FROM t WHERE id < 100")
		mustRepairByRow(t, m, "public.t: rows rewritten: "+rows+"\n")
		if err := m.CompareLive(); err != nil {
			t.Error(err)
		}
		m.MustHold(`SELECT COUNT(*) FROM public."`+inCase(m, "t$changes")+`" WHERE _change_type = 'S'`, source.Value("SELECT count(*) FROM t"))
		m.MustHold(`SELECT id, _change_type FROM public."`+inCase(m, "t$changes")+`" WHERE _change_type <> 'S' AND id NOT BETWEEN 1 AND 99 ORDER BY 1, 2`,
			"-1 D", "0 I", "101 D", "101 I")
		source.Exec("UPDATE t SET c1 = 8 WHERE id IN (0, 101); INSERT INTO t (id) VALUES (-1)")
		m.Sync()
	})
}

func inCase(m *rig.Mirror, name string) string {
	if m.InSnowflake() {
		return strings.ToUpper(name)
	}
	return name
}

func TestRepairDeletesByAKeyOfAnyType(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `
		CREATE TABLE t (s text, u uuid, b bytea, d date, at timestamptz, f float8, n numeric, m money, span interval, v int, PRIMARY KEY (v, s, u, b, d, at, f, n, m, span));
		INSERT INTO t SELECT repeat('é''', i), md5(i::text)::uuid, int4send(i), date '0001-01-01' - i, 'infinity', i / 7.0, i / 8.0, i, i * interval '25 hours', i
		FROM generate_series(0, 9) i`)
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	m.Tamper("INSERT INTO public.t SELECT * REPLACE (v + 100 AS v) FROM public.t")
	mustRepairByRow(t, m, "rows rewritten: 10\n")
	if err := m.Compare(); err != nil {
		t.Error(err)
	}
}

// A column's NOT NULL is in a topic's schema, and in no checkpoint.
func TestRepairReachesATopicUnderItsOwnSchema(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 7); INSERT INTO t VALUES (1, 1), (2, 2)")
	m, registry := setups.ThroughKafka.Mirror(t, source), []string{"--schema-registry-url", rig.InProcessRegistry(t)}
	m.Flags = append([]string{"--topic-format", "avro"}, registry...)
	m.Sync()
	m.Tamper("UPDATE public.t SET n = 0 WHERE id = 1")
	mustContain(t, m.Verify(append(registry, "--repair")...).MustSucceed(t).Stdout, "rows rewritten: 1\n")
	const header = 5 // It ends in the schema's ID.
	records := rig.ReadTopics(t, m.Broker, source.Name+".public.t")
	if len(records) != 3 || slices.ContainsFunc(records, func(r *kgo.Record) bool { return !bytes.HasPrefix(r.Value, records[0].Value[:header]) }) {
		t.Errorf("the topic has %d records, and should have three of one schema", len(records))
	}
}

// The application keeps changing the rows that differ, and others, in columns whose values an update leaves out.
func TestRepairIsExactWhileTheSameRowsChange(t *testing.T) {
	setups.On(t, setups.WithLocal(setups.All[:1], setups.ThroughKafka), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
			INSERT INTO t SELECT i, 0, repeat(md5(i::text), 100) FROM generate_series(1, 300) i`)
		m := setup.Mirror(t, source)
		m.Once().MustSucceed(t)
		m.Tamper("UPDATE public.t SET body = 'wrong' WHERE id <= 50")
		m.Start()
		m.AwaitDescribed("state running")
		stop := fixture.KeepWriting(t, source, "UPDATE t SET n = n + 1 WHERE id %% 10 = %[1]d %% 10; INSERT INTO t VALUES (1000 + %[1]d, 0, '')")
		mustRepairByRow(t, m, "rows rewritten: 50\n")
		stop()
		m.AwaitEqual()
	})
}

func TestRepairFallsBackToASnapshotAndSaysWhy(t *testing.T) {
	setups.OnNone(t)
	var setup []string
	for _, table := range []string{"twice", "nameless", "fine", "large"} {
		setup = append(setup, fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY); INSERT INTO %[1]s VALUES (1), (2)", table))
	}
	m := setups.Direct.Mirror(t, rig.NewSource(t, append(setup, "CREATE TABLE bag AS VALUES (1), (1); ALTER TABLE bag REPLICA IDENTITY FULL")...))
	m.Sync()
	m.Tamper("INSERT INTO public.twice VALUES (1)", "INSERT INTO public.nameless VALUES (NULL)", "DELETE FROM public.fine WHERE id = 1",
		"INSERT INTO public.large FROM range(3, 100004)", "DELETE FROM public.bag")
	mustContain(t, m.Verify("--repair").MustSucceed(t).Stdout, "public.fine: rows rewritten: 1\n",
		"public.twice: taking a new snapshot, since several rows have one key\n", "public.nameless: taking a new snapshot, since a row has a NULL in its key\n",
		"public.large: taking a new snapshot, since more than 100000 rows differ\n", "public.bag: taking a new snapshot, since it has no key\n")
	if err := m.Compare(); err != nil {
		t.Error(err)
	}
}
