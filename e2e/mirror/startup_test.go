package mirror

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// mustRefuse runs a mirror that cannot start: it must say why in one line,
// print nothing else, and leave the source as it was.
func mustRefuse(t *testing.T, m *rig.Mirror, flags []string, phrases ...string) rig.Result {
	t.Helper()
	publications := m.Source.Value("SELECT count(*) FROM pg_publication")
	result := m.Start(flags...).Wait()
	result.MustFail(t, phrases...)
	if !strings.HasPrefix(result.Stderr, "tailrace: ") || result.Stdout != "" {
		t.Errorf("want the message alone, got:\n%s%s", result.Stdout, result.Stderr)
	}
	if slots := m.Source.Slots(); len(slots) > 0 || m.Source.Value("SELECT count(*) FROM pg_publication") != publications {
		t.Errorf("a publication or a slot was left behind: %q", slots)
	}
	return result
}

func TestWrongPassword(t *testing.T) {
	setups.OnNone(t)
	m := setups.Direct.Mirror(t, rig.NewSource(t, fixture.OneTable))
	m.SourceURL = m.Source.URLAs("postgres", "hunter2")
	if result := mustRefuse(t, m, nil, "password authentication failed", "PGPASSWORD"); strings.Contains(result.Stderr, "hunter2") {
		t.Error("the message holds the password")
	}
}

func TestWALLevelNotLogical(t *testing.T) {
	setups.OnNone(t)
	server := rig.OwnServer(t, rig.SharedServer(t).Installation, "wal_level=replica")
	m := setups.Direct.Mirror(t, rig.NewSourceOn(t, server, "", fixture.OneTable))
	mustRefuse(t, m, nil, "wal_level = replica", "ALTER SYSTEM SET wal_level = logical")
}

func TestRefusals(t *testing.T) {
	setups.OnNone(t)
	nowhere := fixture.ClosedAddress(t)
	for name, c := range map[string]struct {
		setup          string
		flags, phrases []string
	}{
		"unknown table":      {"", []string{"--tables", "public.t,public.tt"}, []string{"table public.tt does not exist", "such as public.t"}},
		"unknown schema":     {"", []string{"--schemas", "sales"}, []string{"no schema sales"}},
		"view":               {"CREATE VIEW v AS SELECT 1", []string{"--tables", "v"}, []string{"v is a view"}},
		"unlogged":           {"CREATE UNLOGGED TABLE u (id int PRIMARY KEY)", []string{"--tables", "u"}, []string{"unlogged"}},
		"unreachable broker": {"", []string{"--kafka", nowhere}, []string{"cannot reach a Kafka broker at " + nowhere, "check the address"}},
		"unreachable source": {"", []string{"--source", "postgres://u@" + nowhere + "/d"}, []string{"cannot reach Postgres at " + nowhere}},
		"stage under a file": {"", []string{"--stage", "file:///dev/null/stage"}, []string{"cannot write to the folder"}},
		"no key":             {"CREATE TABLE bag (v int)", nil, []string{`ALTER TABLE "public"."bag" REPLICA IDENTITY FULL`}},
		"deferrable key":     {"CREATE TABLE d (id int PRIMARY KEY DEFERRABLE)", nil, []string{"table public.d has no usable replica identity"}},
		"identity nothing":   {"ALTER TABLE t REPLICA IDENTITY NOTHING", nil, []string{"table public.t has no usable replica identity"}},
		"keyless partition": {
			"CREATE TABLE p (v int) PARTITION BY LIST (v); CREATE TABLE p1 PARTITION OF p DEFAULT; ALTER TABLE p REPLICA IDENTITY FULL",
			nil, []string{"ALTER TABLE public.p1 REPLICA IDENTITY FULL"},
		},
		"unlogged partition": {
			"CREATE TABLE p (v int PRIMARY KEY) PARTITION BY LIST (v); CREATE UNLOGGED TABLE p1 PARTITION OF p DEFAULT",
			nil, []string{"partition public.p1 of table public.p is unlogged"},
		},
		"unknown exclusion":      {"", []string{"--exclude-columns", "public.t.vv"}, []string{"no mirrored table has the excluded column public.t.vv"}},
		"excluded key":           {"", []string{"--exclude-columns", "t.id"}, []string{"t.id is part of the key"}},
		"unknown excluded table": {"", []string{"--exclude-tables", "tt"}, []string{"table tt does not exist"}},
		"unknown publication":    {"", []string{"--publication", "p"}, []string{"publication p does not exist"}},
		"partial publication":    {"CREATE PUBLICATION p FOR TABLE t WITH (publish = 'insert')", []string{"--publication", "p"}, []string{"SET (publish ="}},
		"unpublished table":      {"CREATE PUBLICATION p", []string{"--publication", "p", "--tables", "t"}, []string{`ALTER PUBLICATION "p" ADD TABLE "public"."t"`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mustRefuse(t, setups.Direct.Mirror(t, rig.NewSource(t, fixture.OneTable, c.setup)), c.flags, c.phrases...)
		})
	}
}

// TestManagedDatabase has the rights that RDS and Cloud SQL give.
func TestManagedDatabase(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		role := rig.UniqueName()
		source := rig.NewSource(t, fixture.OneTable, "CREATE TABLE private (id int PRIMARY KEY)", "CREATE ROLE "+role+" LOGIN PASSWORD 'p'")
		m := setup.Mirror(t, source)
		m.SourceURL = source.URLAs(role, "p")
		only := []string{"--tables", "public.t"}

		mustRefuse(t, m, only, "REPLICATION", "rds_replication")
		source.Exec("ALTER ROLE " + role + " REPLICATION")
		mustRefuse(t, m, only, `GRANT SELECT ON "public"."t"`)
		source.Exec("GRANT SELECT ON t TO "+role, "ALTER TABLE t ENABLE ROW LEVEL SECURITY")
		mustRefuse(t, m, only, "row-level security", "BYPASSRLS")
		source.Exec("ALTER TABLE t DISABLE ROW LEVEL SECURITY")
		m.Once(only...).MustFail(t, "--publication", "CREATE PUBLICATION")
		if slots := source.Slots(); len(slots) > 0 {
			t.Errorf("slots were left behind: %q", slots)
		}

		source.Exec(`CREATE PUBLICATION "DBA's choice" FOR TABLE t`)
		for _, change := range []string{"", "UPDATE t SET v = 'new' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO private VALUES (1)"} {
			source.Exec(change)
			m.Once("--publication", "DBA's choice").MustSucceed(t)
			if err := m.Compare("public.t"); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestTargetTableOfSomeoneElseIsLeftAlone(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source, m := fixture.MirrorOfOneTable(t, setup)
		m.Once("--name", rig.UniqueName()).MustFail(t, "already has a table public.t")
		if err := m.Compare(); err != nil || len(source.Slots()) != 1 {
			t.Error(err, source.Slots())
		}
	})
}
