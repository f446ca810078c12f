package mirror

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func mustLeaveNothing(t *testing.T, source *rig.Source) {
	t.Helper()
	left := source.Query(`
		SELECT slot_name::text FROM pg_replication_slots WHERE database = current_database()
		UNION ALL SELECT pubname FROM pg_publication UNION ALL SELECT evtname FROM pg_event_trigger UNION ALL SELECT tgname FROM pg_trigger
		UNION ALL SELECT nspname FROM pg_namespace WHERE nspname ~ 'tailrace' UNION ALL SELECT relname FROM pg_class WHERE relname ~ 'tailrace'
		UNION ALL SELECT proname FROM pg_proc WHERE proname ~ 'tailrace'`)
	if left != nil {
		t.Errorf("the source still has %q", left)
	}
}

// liveThrough takes a mirror that is running on table orders up to its drop.
func liveThrough(t *testing.T, m *rig.Mirror, stopWriting func()) {
	m.AwaitDescribed("state running", "public.orders following")
	m.Must("list", m.Source.Name+"  running")
	m.Do("create", "--tables", "orders").MustFail(t, "exists already")

	m.Must("alter --add-tables invoices --dry-run", "+ table public.invoices, to be snapshotted")
	if tables := m.Describe().Tables; len(tables) != 1 {
		t.Fatalf("after a dry run: %v", tables)
	}
	m.Must("alter --add-tables invoices")
	m.AwaitDescribed("public.invoices following", "public.orders following")
	m.Verify().MustSucceed(t)

	m.Must("suspend")
	m.Source.Exec("UPDATE orders SET status = 'while suspended' WHERE id = 1")
	if d := m.Describe(); d.State != "suspended" || d.Stages[0].Lag.Count == 0 {
		t.Errorf("%+v", d)
	}
	m.Verify().MustFail(t, "is suspended")
	m.MustHold("SELECT status FROM public.orders WHERE id = 1", "new")
	m.Tamper("UPDATE public.orders SET total = 0.01 WHERE id = 7", "DELETE FROM public.orders WHERE id = 8", "INSERT INTO public.orders (id) VALUES (-1)")
	m.Must("resume")
	m.AwaitRows("SELECT status FROM public.orders WHERE id = 1", "while suspended")

	result := m.Verify()
	result.MustFail(t, "tables not equal: 1", "--repair")
	if want := "public.invoices: equal, rows: 2000\npublic.orders: NOT equal\n  row id=-1 is extra\n  row id=7 differs in total\n  row id=8 is missing\n"; !strings.HasPrefix(result.Stdout, want) {
		t.Error(result.Stdout)
	}
	mustRepairByRow(t, m, "public.orders: rows rewritten: 3\n")
	m.MustHold("SELECT id, total FROM public.orders WHERE id IN (-1, 7, 8) ORDER BY id", "7 7.00", "8 8.00")
	stopWriting()
	m.AwaitEqual()

	defer fixture.KeepWriting(t, m.Source, "UPDATE invoices SET n = %d WHERE id = 1")()
	m.Must("drop", "dropped slot", "dropped publication", "kept the data")
	mustLeaveNothing(t, m.Source)
	if err := m.Compare("public.orders"); err != nil {
		t.Error(err)
	}
	if m.Emulated && len(m.Steer("report", "").Objects) > 0 {
		t.Errorf("Snowflake still has %q", m.Steer("report", "").Objects)
	}
}

func TestLifecycleUnderLoad(t *testing.T) {
	setups.On(t, setups.WithRealKafka(setups.All[:2]), func(t *testing.T, setup rig.Setup) {
		source, stop := fixture.BusyShop(t)
		m := setup.Mirror(t, source)
		m.Must("create --tables orders", "+ table public.orders")
		m.AwaitDescribed("state created")
		mustLeaveNothing(t, source)
		process := m.Start()
		liveThrough(t, m, stop)
		process.Wait().MustSucceed(t)

		m.Once().MustFail(t, "was dropped")
		m.Must("drop --delete-data", "dropped the mirror of table public.orders")
		m.MustHold("SELECT table_name FROM information_schema.columns WHERE table_catalog = CURRENT_DATABASE() AND (UPPER(table_schema) = 'PUBLIC' OR UPPER(table_schema) LIKE '%TAILRACE%')")
		mustLeaveNothing(t, source)
		m.Must("create")
		m.Sync()
	})
}

func TestShapeIsGivenByAFileAndAlteredThroughAWorker(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, regionalTables)
	m := setups.Direct.Mirror(t, source)
	m.Worker = rig.NewCluster(t, rig.InProcessKafka(t)).Start().Address
	m.Do("create", "--file", fixture.WriteFile(t, "shop.properties", "\ufeffRename = public.*=shop.*\r\nsoft.delete = TRUE\r\n"+
		"row.filter = t: region IN ('EU', 'a;b'); whole: region IN ('EU', 'a;b')\r\ncolumn.types = *.*.v=numeric(12, 0), id=bigint\r\n")).MustSucceed(t)
	m.Shape = rig.Shape{
		Where: "region = 'EU'", SoftDelete: true, Rename: func(_, table string) (string, string, string) { return "shop", table, "" },
	}
	m.AwaitEqual()
	m.Do("alter", "--history", "nope").MustFail(t, "matches no mirrored table")
	m.Do("alter", "--row-filter", "*: v > 2", "--history", "*", "--synced-at").MustSucceed(t)
	m.Shape.Where = "v > 2"
	rig.Eventually(t, func() error { return errors.Join(m.Compare(), m.CompareForm("$history")) })
	m.AwaitRows("SELECT id FROM shop.t WHERE _deleted AND _synced_at IS NOT NULL", "1")
}

func TestLifecycleOnAWorker(t *testing.T) {
	setups.OnNone(t)
	source, stop := fixture.BusyShop(t)
	m := setups.Direct.Mirror(t, source)
	worker := rig.NewCluster(t, rig.InProcessKafka(t)).Start()
	m.Worker = worker.Address
	m.Do("create", "--tables", "nope").MustFail(t, "nope")
	m.Must("create --tables orders --dry-run", "+ connector")
	m.Do("describe").MustFail(t, "has no mirror")
	m.Must("create --tables orders")
	worker.AwaitStates(source.Name, "RUNNING", "RUNNING")
	m.Must("apply --tables orders", "nothing to change")
	if code, reply := worker.Call(http.MethodPost, "/mirrors/"+source.Name+"/resync", map[string]string{"table": "orders"}); code != http.StatusBadRequest {
		t.Errorf("a slip must not copy everything: %d %s", code, reply)
	}
	liveThrough(t, m, stop)
	if left := worker.Must(http.MethodGet, "/connectors", nil); strings.Contains(left, source.Name) {
		t.Error(left)
	}
}

func TestAMirrorMovesWhenItsWorkerDies(t *testing.T) {
	setups.OnNone(t)
	source, stop := fixture.BusyShop(t)
	m, cluster := setups.Direct.Mirror(t, source), rig.NewCluster(t, rig.InProcessKafka(t))
	workers := []*rig.Worker{cluster.Start(), cluster.Start()}
	m.Worker = workers[1].Address
	m.Must("create --tables orders")
	m.AwaitDescribed("public.orders following")
	m.Must("alter --add-tables invoices")
	owner := rig.Owner(source.Name, workers...)
	owner.Kill()
	m.Worker = workers[1-slices.Index(workers, owner)].Address
	stop()
	m.AwaitEqual()
	m.AwaitDescribed("state running", "tables orders,invoices")
}

func TestAFileIsAppliedAgainAndAgain(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY, secret text); CREATE TABLE b (id int PRIMARY KEY); INSERT INTO a VALUES (1, 's'); INSERT INTO b VALUES (2)")
	m, file := setups.Direct.Mirror(t, source), filepath.Join(t.TempDir(), "shop.properties")
	apply := func(settings string, flags ...string) rig.Result {
		text := fmt.Sprintf("\uFEFFsource = %s\r\ntarget = %s\r\nrefresh.interval = 100ms\r\n%s", source.URL, m.Target, settings)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return rig.Run(t, append([]string{"mirror", "apply", "--file", file}, flags...)...)
	}
	mustSay := func(result rig.Result, want string) {
		t.Helper()
		if got := result.MustSucceed(t).Stdout; got != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
	}
	apply("tables=a", "--dry-run").MustSucceed(t)
	m.Do("describe").MustFail(t, "no such mirror")
	apply("tables=a").MustSucceed(t)
	process := rig.Start(t, "mirror", "run", "--file", file)
	m.AwaitRows("SELECT * FROM public.a", "1 s")
	mustSay(apply("tables=a"), "nothing to change\n")
	apply("tables=a\nexclude.column=public.a.secret").MustFail(t, "exclude.column", "is not a setting")
	apply("exclude.columns=public.a.secret\nexclude.columns=public.b.id").MustFail(t, "given twice")
	apply("tables=a,c").MustFail(t, "c")

	const change = "- tables = a\n+ exclude.columns = public.a.secret\n+ table public.b, to be snapshotted\n"
	mustSay(apply("exclude.columns=public.a.secret", "--dry-run"), change+"this was a dry run, and has changed nothing\n")
	mustSay(apply("exclude.columns=public.a.secret"), change)
	m.AwaitRows("SELECT * FROM public.b", "2")
	m.AwaitRows("SELECT * FROM public.a", "1")
	process.Stop()
}

func TestARestartUndoesNoOrder(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); INSERT INTO b VALUES (1)")
	m := setups.Direct.Mirror(t, source)
	m.Flags = []string{"--tables", "a"}
	m.Once().MustSucceed(t)
	m.Must("alter --add-tables b", "+ table public.b")
	m.Sync()

	m.Must("alter --remove-tables public.b", "- table public.b")
	m.Do("alter", "--remove-tables", "a").MustFail(t, "last table")
	m.Must("suspend", "nothing is running it")
	m.Once().MustFail(t, "is suspended")
	source.Exec("INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)")
	process := m.Start()
	process.AwaitOutput("suspended")
	m.MustHold("SELECT * FROM public.a")
	m.Must("resume")
	m.AwaitRows("SELECT * FROM public.a", "1")
	m.MustHold("SELECT * FROM public.b", "1")
	process.Stop()
}

func TestARemovedTableTakesNothingFromTheBacklog(t *testing.T) {
	setups.OnNone(t)
	for _, selection := range [][]string{nil, {"--tables", "a,b,c"}, {"--schemas", "public"}} {
		source := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b AS SELECT 1 id; CREATE TABLE c AS SELECT 1 id; ALTER TABLE b ADD PRIMARY KEY (id); ALTER TABLE c ADD PRIMARY KEY (id)")
		m := setups.Direct.Mirror(t, source)
		m.Once(selection...).MustSucceed(t)
		m.Must("alter --remove-tables b,c", "- table public.b")
		source.Exec("INSERT INTO b VALUES (2); TRUNCATE a") // which is cut at once
		source.Exec("INSERT INTO a VALUES (1); DROP TABLE c")
		m.Once().MustSucceed(t)
		m.MustHold("SELECT * FROM public.a", "1")
		m.MustHold("SELECT * FROM public.b", "1")
		m.MustHold("SELECT * FROM public.c", "1")
	}
}

func TestAForgottenFlagLetsNothingThrough(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY, secret text); CREATE TABLE b (LIKE a INCLUDING ALL); CREATE TABLE c (LIKE a INCLUDING ALL); INSERT INTO a VALUES (1, 's')")
	m := setups.Direct.Mirror(t, source)
	m.Once("--tables", "a,b", "--exclude-columns", "a.secret").MustSucceed(t)
	m.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.a", "1")
	m.MustHold("SELECT table_name FROM information_schema.tables WHERE table_name = 'c'")
	m.Must("alter --remove-tables a --dry-run", "- table public.a")
	m.Must("alter --reset exclude-columns,tables", "! column a.secret is no longer excluded")
	m.Sync()
}

func TestATableThatLosesAColumnInTheTargetIsCopiedAgain(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY, v text); INSERT INTO a VALUES (1, 'v')")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	for _, damage := range []string{"ALTER TABLE public.a DROP COLUMN v", "DROP TABLE public.a"} {
		m.Tamper(damage)
		source.Exec("UPDATE a SET v = v || '+'")
		m.Sync()
	}
}

func TestResync(t *testing.T) {
	t.Parallel()
	for _, setup := range setups.WithLocal([]rig.Setup{setups.ThroughKafka}, setups.Direct, setups.IcebergFolder) {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			source, stop := fixture.BusyShop(t)
			m := setup.Mirror(t, source)
			process := m.Start()
			m.AwaitDescribed("state running", "public.orders following")
			m.Do("resync", "--table", "public.nope").MustFail(t, "has no table public.nope")
			m.Must("resync --table orders")
			process.AwaitOutput("a new snapshot was requested")
			m.Verify().MustSucceed(t)

			m.Must("suspend")
			source.Exec("SELECT pg_drop_replication_slot('" + source.Slots()[0] + "')")
			m.AwaitDescribed("is gone")
			m.Must("resync")
			m.Must("resume")
			stop()
			m.AwaitEqual()
			m.Must("drop")
			process.Wait().MustSucceed(t)
			mustLeaveNothing(t, source)
		})
	}
}

func TestDropTakesNothingOfOthers(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY); CREATE PUBLICATION theirs FOR TABLE a")
	m := setups.Direct.Mirror(t, source)
	m.Sync("--publication", "theirs")
	m.Tamper("CREATE TABLE public.notes AS SELECT 1 AS n")
	rig.Run(t, "mirror", "drop", "--target", m.Target).MustFail(t, "give --source")
	m.Do("drop", "--name", source.Name, "--source", rig.NewSource(t).URL).MustFail(t, "check the source URL")
	m.AwaitDescribed("state stopped")
	m.Must("drop --delete-data")
	m.MustHold("SELECT table_name FROM information_schema.tables", "notes")
	if source.Value("SELECT count(*) FROM pg_publication") != "1" || source.Slots() != nil {
		t.Error("the slot should go, and the publication stay")
	}
}

func TestDropLeavesAPublicationThatAnotherRoleOwns(t *testing.T) {
	setups.OnNone(t)
	role := rig.UniqueName()
	source := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY); CREATE ROLE "+role+" LOGIN REPLICATION PASSWORD 'p'")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	output := m.Do("drop", "--name", source.Name, "--source", source.URLAs(role, "p")).MustSucceed(t).Stdout
	if !strings.Contains(output, "which another role owns") || source.Value("SELECT count(*) FROM pg_publication") != "1" || source.Slots() != nil {
		t.Errorf("the slot should go, and the publication stay:\n%s", output)
	}
}
