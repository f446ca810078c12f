package mirror

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// monthlyTable has ten rows in each of four months.
const monthlyTable = `CREATE TABLE t (id int, day date, note text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
	CREATE TABLE jan PARTITION OF t FOR VALUES FROM (MINVALUE) TO ('2024-02-01');
	CREATE TABLE feb PARTITION OF t FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
	CREATE TABLE mar PARTITION OF t FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
	CREATE TABLE apr PARTITION OF t FOR VALUES FROM ('2024-04-01') TO ('2024-05-01');
	INSERT INTO t SELECT id, make_date(2024, month, id), repeat('n', id - 1) FROM generate_series(1, 10) id, generate_series(1, 4) month`

const resnapshotBegins = "keeps its rows until a new snapshot replaces them"

// rowsRead returns how many rows each read of the source has had since streaming began.
func rowsRead(log string) (counts []string) {
	_, log, _ = strings.Cut(log, "msg=streaming")
	for _, match := range regexp.MustCompile(`msg=copied table=\S+ rows=(\d+)`).FindAllStringSubmatch(log, -1) {
		counts = append(counts, match[1])
	}
	return counts
}

func mustTakeNoResnapshot(t *testing.T, log string) {
	t.Helper()
	if strings.Contains(log, resnapshotBegins) {
		t.Errorf("a table got a re-snapshot:\n%s", log)
	}
}

func TestPartitionUpkeepChangesOnlyItsRows(t *testing.T) {
	setups.On(t, setups.WithLocal(setups.All[:2], setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, monthlyTable)
		m := setup.Mirror(t, source)
		m.Flags = []string{"--tables", "t"}
		process := m.Start()
		process.AwaitOutput("streaming")
		var reads []string
		for n, step := range []struct{ sql, reads string }{
			{"CREATE TABLE may (LIKE t INCLUDING ALL); ALTER TABLE t ATTACH PARTITION may FOR VALUES FROM ('2024-05-01') TO ('2024-06-01')", "0"},
			{`CREATE TABLE jun (note text, day date NOT NULL, id int NOT NULL); INSERT INTO jun SELECT '', '2024-06-30', generate_series(1, 3);
				ALTER TABLE t ATTACH PARTITION jun FOR VALUES FROM ('2024-06-01') TO (MAXVALUE)`, "3"},
			{"DROP TABLE jan", "0"},
			{"ALTER TABLE t DETACH PARTITION feb CONCURRENTLY", "0"},
			{"TRUNCATE mar; INSERT INTO t VALUES (1, '2024-03-01', ''), (2, '2024-03-02', 'other')", "2"},
			{"VACUUM FULL apr", "10"},
		} {
			before := strings.Count(process.Logged(), "msg=reconciled")
			source.Exec(step.sql)
			rig.Eventually(t, func() error {
				if strings.Count(process.Logged(), "msg=reconciled") == before {
					return fmt.Errorf("step %d has not been reconciled", n)
				}
				return m.Compare("public.t")
			})
			reads = append(reads, step.reads)
		}
		process.Stop()
		m.Once().MustSucceed(t)
		mustTakeNoResnapshot(t, process.Logged())
		// DETACH CONCURRENTLY has two transactions, each of which may be reconciled.
		if got := rowsRead(process.Logged()); !slices.Equal(slices.Compact(slices.Clone(got)), slices.Compact(slices.Clone(reads))) {
			t.Errorf("the reads had %q rows, want %q", got, reads)
		}
		if m.InLake() {
			m.MustHold("SELECT _op, COUNT(*) FROM public.t_changes GROUP BY 1 ORDER BY 1", "D 28", "I 3", "R 40", "T 1", "U 1")
		} else {
			m.MustHold("SELECT _change_type, COUNT(*) FROM public.t$changes GROUP BY 1 ORDER BY 1", "D 29", "I 4", "S 40")
		}
	})
}

// partitionChanges are made while the mirror is stopped, each in a schema of its own that starts with monthlyTable.
var partitionChanges = []fixture.SchemaChange{
	{Name: "written_around", Steps: []string{
		"UPDATE t SET note = 'before'", "TRUNCATE feb", "INSERT INTO t VALUES (1, '2024-02-01', 'after')", "DROP TABLE jan", "UPDATE t SET id = 20 WHERE id = 1",
	}},
	{Name: "filled_at_birth", Steps: []string{
		`CREATE TABLE may PARTITION OF t FOR VALUES FROM ('2024-05-01') TO ('2024-06-01');
		INSERT INTO t VALUES (1, '2024-05-01'); TRUNCATE may; INSERT INTO t VALUES (2, '2024-05-01')`,
	}},
	{Name: "passing", Steps: []string{"CREATE TABLE brief PARTITION OF t DEFAULT", "INSERT INTO t VALUES (1, '2030-01-01')", "DROP TABLE brief"}},
	{Name: "widened_and_dropped", Steps: []string{
		"ALTER TABLE t DETACH PARTITION apr; ALTER TABLE t ATTACH PARTITION apr FOR VALUES FROM ('2024-04-01') TO ('2024-06-01')",
		"INSERT INTO t VALUES (20, '2024-04-01'), (21, '2024-05-01')", "DROP TABLE apr",
		"CREATE TABLE may PARTITION OF t FOR VALUES FROM ('2024-05-01') TO ('2024-06-01')", "INSERT INTO t VALUES (22, '2024-05-01')",
	}},
	{Name: "edited_while_detached", Steps: []string{
		"ALTER TABLE t DETACH PARTITION feb", "UPDATE feb SET note = NULL WHERE id = 1; DELETE FROM feb WHERE id = 2",
		"ALTER TABLE t ATTACH PARTITION feb FOR VALUES FROM ('2024-02-01') TO ('2024-02-20')",
	}},
	{Name: "default_split", Setup: "CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, '2024-05-01'), (2, '2024-05-02'), (3, '2024-06-01')", Steps: []string{
		`CREATE TABLE may (LIKE t INCLUDING ALL); WITH moved AS (DELETE FROM rest WHERE day < '2024-06-01' RETURNING *) INSERT INTO may SELECT * FROM moved WHERE id = 1;
		ALTER TABLE t ATTACH PARTITION may FOR VALUES FROM ('2024-05-01') TO ('2024-06-01')`,
	}},
	{Name: "default_takes_over", Setup: "CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, '2024-05-01'), (2, '2024-05-02')", Steps: []string{
		"DROP TABLE feb", "INSERT INTO t VALUES (3, '2024-02-03')", "UPDATE t SET day = '2024-07-01' WHERE day = '2024-02-03'",
		"UPDATE t SET day = '2024-02-01' WHERE day = '2024-05-01'",
	}},
	{Name: "default_dropped", Setup: "CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, '2024-05-01'), (2, '9000-01-01')", Steps: []string{"DROP TABLE rest"}},
	{Name: "nested", Setup: `CREATE TABLE may PARTITION OF t FOR VALUES FROM ('2024-05-01') TO ('2024-06-01') PARTITION BY LIST (id);
		CREATE TABLE may_few PARTITION OF may FOR VALUES IN (1, 2); CREATE TABLE may_rest PARTITION OF may DEFAULT;
		CREATE TABLE jun PARTITION OF t FOR VALUES FROM ('2024-06-01') TO ('2024-07-01') PARTITION BY HASH (id);
		CREATE TABLE jun_0 PARTITION OF jun FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE jun_1 PARTITION OF jun FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO t SELECT id, make_date(2024, month, id) FROM generate_series(1, 6) id, generate_series(5, 6) month`, Steps: []string{
		"TRUNCATE may_rest, jun_0",
		`CREATE TABLE jul (LIKE t INCLUDING ALL) PARTITION BY RANGE (id); CREATE TABLE jul_all PARTITION OF jul DEFAULT; INSERT INTO jul VALUES (1, '2024-07-01');
		ALTER TABLE t ATTACH PARTITION jul FOR VALUES FROM ('2024-07-01') TO ('2024-08-01')`,
	}},
	{Name: "keyless", Setup: `DROP TABLE t; CREATE TABLE t (region text, x float8, doc jsonb) PARTITION BY LIST (region); ALTER TABLE t REPLICA IDENTITY FULL;
		CREATE TABLE eu PARTITION OF t FOR VALUES IN ('it''s', NULL); CREATE TABLE us PARTITION OF t FOR VALUES IN ('us'); CREATE TABLE rest PARTITION OF t DEFAULT;
		ALTER TABLE eu REPLICA IDENTITY FULL; ALTER TABLE us REPLICA IDENTITY FULL; ALTER TABLE rest REPLICA IDENTITY FULL;
		INSERT INTO t SELECT region, 0.1, '{"k": [1]}' FROM unnest(ARRAY['it''s', NULL, 'us', 'US']) region, generate_series(1, 3)`, Steps: []string{
		"TRUNCATE eu; INSERT INTO t VALUES (NULL, 0.1, '{\"k\": [1]}')", "VACUUM FULL rest",
	}},
	{Name: "with_new_column", Steps: []string{"ALTER TABLE t ADD n int DEFAULT 7", "VACUUM FULL feb", "DROP TABLE jan", "ALTER TABLE t RENAME day TO at"}},

	{Name: "own_default", Copies: true, Steps: []string{
		"ALTER TABLE t ADD n int",
		`CREATE TABLE may (id int NOT NULL, day date NOT NULL, note text); INSERT INTO may VALUES (1, '2024-05-01'); ALTER TABLE may ADD n int DEFAULT 7;
		ALTER TABLE t ATTACH PARTITION may FOR VALUES FROM ('2024-05-01') TO ('2024-06-01')`,
	}},
	{Name: "all_rewritten", Copies: true, Steps: []string{"ALTER TABLE t ALTER note TYPE text USING upper(note)"}},
	{Name: "by_hash", Copies: true, Setup: `DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY) PARTITION BY HASH (id);
		CREATE TABLE even PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE odd PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO t SELECT generate_series(1, 10)`, Steps: []string{"TRUNCATE odd"}},
	{Name: "endless", Copies: true, Setup: "CREATE TABLE rest PARTITION OF t FOR VALUES FROM ('2024-05-01') TO ('infinity'); INSERT INTO t VALUES (1, '2030-01-01')",
		Steps: []string{"DROP TABLE rest"}},
}

func TestPartitionChangesPiledUp(t *testing.T) {
	setups.On(t, setups.WithLocal(setups.All[:1], setups.IcebergFolder), func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t)
		var tables []string
		for _, c := range partitionChanges {
			source.Exec("CREATE SCHEMA "+c.Name, "SET search_path = "+c.Name, monthlyTable, c.Setup)
			tables = append(tables, c.Name+".t")
		}
		m := setup.Mirror(t, source)
		m.Flags = []string{"--tables", strings.Join(tables, ",")}
		m.Once().MustSucceed(t)
		for _, c := range partitionChanges {
			source.Exec(slices.Insert(slices.Clone(c.Steps), 0, "SET search_path = "+c.Name)...)
		}
		log := m.Once().MustSucceed(t).Stderr
		for _, c := range partitionChanges {
			if err := m.Compare(c.Name + ".t"); err != nil {
				t.Error(err)
			}
			// Through Kafka, the deletes of a table without a key need the source's own text of a JSON value.
			// Iceberg cannot give its stored rows a new column's default.
			want := c.Copies || (c.Name == "keyless" && m.Broker != "") || (c.Name == "with_new_column" && m.InLake())
			if copies := strings.Contains(log, resnapshotBegins+`" table=`+c.Name+".t"); copies != want {
				t.Errorf("did %s get a re-snapshot? %v", c.Name, copies)
			}
		}
	})
}

// A partition whose DETACH CONCURRENTLY was interrupted is still in the catalog, and no query of its table sees it.
func TestHalfDetachedPartitionLeavesTheMirror(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, monthlyTable)
	m := setups.Direct.Mirror(t, source)
	m.Flags = []string{"--tables", "t"}
	m.Once().MustSucceed(t)
	reader, detacher := source.Session(), source.Session()
	reader.Exec("BEGIN; SELECT FROM t")
	detacher.Exec("SET lock_timeout = '500ms'")
	if err := detacher.Try("ALTER TABLE t DETACH PARTITION feb CONCURRENTLY"); err == nil {
		t.Fatal("the detach did not wait for the reader")
	}
	reader.Exec("COMMIT")
	for _, sql := range []string{"INSERT INTO t VALUES (11, '2024-03-01')", "ALTER TABLE t DETACH PARTITION feb FINALIZE"} {
		source.Exec(sql)
		mustTakeNoResnapshot(t, m.Once().MustSucceed(t).Stderr)
		if err := m.Compare("public.t"); err != nil {
			t.Error(err)
		}
		m.MustHold("SELECT _change_type, COUNT(*) FROM public.t$changes GROUP BY 1 ORDER BY 1", "D 10", "I 1", "S 40")
	}
}

func TestReconciledRowsAreShapedLikeAnyOthers(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, monthlyTable, "ALTER TABLE t ADD twice int GENERATED ALWAYS AS (id * 2) STORED")
		m := mirrorWithHashes(t, setup, source, "public.t.note")
		m.Flags = append(m.Flags, "--tables", "t", "--row-filter", "public.t: twice <= 10", "--soft-delete", "--history", "public.t")
		expectHashes(m, hashSecret, "note")
		m.Shape.Where, m.Shape.SoftDelete = "twice <= 10", true
		m.Once().MustSucceed(t)
		source.Exec("DROP TABLE jan", "VACUUM FULL feb", `CREATE TABLE may (LIKE t INCLUDING ALL); INSERT INTO may VALUES (1, '2024-05-01', 'in'), (9, '2024-05-01', 'out');
			ALTER TABLE t ATTACH PARTITION may FOR VALUES FROM ('2024-05-01') TO ('2024-06-01')`)
		mustTakeNoResnapshot(t, m.Once().MustSucceed(t).Stderr)
		if err := m.Compare("public.t"); err != nil {
			t.Error(err)
		}
		m.MustHold("SELECT COUNT(*) FROM public.t WHERE _deleted", "5")
		m.MustHold("SELECT COUNT(*), COUNT(_valid_to) FROM public.t$history", "21 5")
	})
}

// The role may read the table, and none of its partitions.
func TestPartitionIsReconciledUnderWritesAndAfterAKill(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		role := rig.UniqueName()
		source := rig.NewSource(t, monthlyTable, `CREATE TABLE may (LIKE t INCLUDING ALL); ALTER TABLE may ALTER note SET STORAGE EXTERNAL;
			INSERT INTO may SELECT id, '2024-05-01', repeat('large', 500) FROM generate_series(1, 200) id`,
			"CREATE ROLE "+role+" LOGIN REPLICATION PASSWORD 'p'; GRANT SELECT ON t TO "+role, "CREATE PUBLICATION p FOR TABLE t WITH (publish_via_partition_root)")
		m := setup.Mirror(t, source)
		m.SourceURL, m.Flags = source.URLAs(role, "p"), []string{"--publication", "p"}
		m.Once().MustSucceed(t)
		source.Exec("DROP TABLE jan; ALTER TABLE t ATTACH PARTITION may FOR VALUES FROM ('2024-05-01') TO ('2024-06-01')")
		stop := fixture.KeepWriting(t, source, `UPDATE t SET id = id + 1000 WHERE id = 1 + %[1]d AND day = '2024-05-01'; INSERT INTO t VALUES (-%[1]d, '2024-05-02');
			DELETE FROM t WHERE id = 200 - %[1]d AND day = '2024-05-01'; UPDATE t SET note = '%[1]d' WHERE day = '2024-02-01'`)

		// The other partitions go on while the changed ones keep their rows.
		process := m.Start("--copy-rate", "1")
		m.AwaitRows(statuses(m), "public.t copying")
		source.Exec("INSERT INTO t VALUES (99, '2024-03-01')")
		m.AwaitRows("SELECT COUNT(*) FROM public.t", "41")
		process.Kill()

		again := m.Start("--copy-rate", "200")
		again.AwaitOutput("msg=reconciled")
		stop()
		rig.Eventually(t, func() error { return m.Compare("public.t") })
		m.AwaitRows(statuses(m), "public.t following")
		again.Stop()
		mustTakeNoResnapshot(t, process.Logged()+again.Logged())
		m.MustHold("SELECT COUNT(*) FROM public.t$changes WHERE day < '2024-02-01'", "20")
	})
}

// randomUpkeep returns a statement that Postgres may refuse. Table t has slots of 10 keys each, and a partition that
// stays.
func randomUpkeep(r *rand.Rand) string {
	part, slot, id := fmt.Sprint("p", r.IntN(5)), r.IntN(5)*10, r.IntN(70)
	bound := []string{fmt.Sprintf("FOR VALUES FROM (%d) TO (%d)", slot, slot+10+r.IntN(2)*10), "DEFAULT"}[r.IntN(6)/5]
	statements := []string{
		"CREATE TABLE " + part + " PARTITION OF t " + bound,
		fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (LIKE t INCLUDING ALL); DELETE FROM %[1]s WHERE id / 10 <> %[2]d / 10; INSERT INTO %[1]s VALUES (%[2]d, 0) ON CONFLICT DO NOTHING;"+
			"ALTER TABLE t ATTACH PARTITION %[1]s %[3]s", part, slot, bound),
		"ALTER TABLE t DETACH PARTITION " + part, "DROP TABLE " + part, "TRUNCATE " + part, "VACUUM FULL " + part,
		fmt.Sprintf("UPDATE %s SET n = n + 1", part), fmt.Sprintf("UPDATE t SET n = n + 1 WHERE id %% 3 = %d", id%3),
		fmt.Sprintf("UPDATE t SET id = %d WHERE id = (SELECT max(id) FROM t WHERE id < %d)", id, r.IntN(70)), fmt.Sprintf("DELETE FROM t WHERE id %% 20 = %d", id%20),
	}
	if i := r.IntN(2 * len(statements)); i < len(statements) {
		return statements[i]
	}
	return fmt.Sprintf("INSERT INTO t VALUES (%d, 0), (%d, 0) ON CONFLICT DO NOTHING", id, id+1)
}

func TestRandomPartitionUpkeep(t *testing.T) {
	setups.OnNone(t)
	for n := range uint64(*fixture.Mixes) {
		seed := *fixture.FirstMix + n
		setup := []rig.Setup{setups.Direct, setups.IcebergFolder}[seed%2]
		t.Run(fmt.Sprint("seed-", seed, "-", setup.Name), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id); CREATE TABLE stays PARTITION OF t FOR VALUES FROM (60) TO (99)")
			m := setup.Mirror(t, source)
			m.Flags = []string{"--tables", "t"}
			m.Once().MustSucceed(t)
			play := func() {
				for range 40 {
					_ = source.Try(randomUpkeep(r))
				}
			}
			for range 2 {
				play()
				process := m.Start()
				process.AwaitOutput("streaming")
				play()
				rig.Eventually(t, func() error { return m.Compare("public.t") })

				play()
				process.Kill()
				play()
				mustTakeNoResnapshot(t, process.Logged()+m.Once().MustSucceed(t).Stderr)
				if err := m.Compare("public.t"); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
