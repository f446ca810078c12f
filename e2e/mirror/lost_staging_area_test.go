package mirror

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

var localKafka = rig.Setup{Name: "kafka", Broker: rig.InProcessKafka, Stage: rig.Folder, Target: rig.DuckDB}

// deleteStage takes the stage away in one step, so that a running mirror cannot write into a half-deleted folder.
func deleteStage(t *testing.T, m *rig.Mirror) {
	stage := strings.TrimPrefix(m.Stage, "file://")
	if stage == "" {
		stage = duckFile(m) + ".stage"
	}
	if err := os.Rename(stage, filepath.Join(t.TempDir(), "deleted")); err != nil {
		t.Fatal(err)
	}
}

func lakeFolder(m *rig.Mirror) string {
	root, _, _ := strings.Cut(strings.TrimPrefix(m.Target, "iceberg+file://"), "?")
	return root
}

func deleteDefinitionFiles(t *testing.T, m *rig.Mirror) {
	files, _ := filepath.Glob(lakeFolder(m) + "/tailrace/cuts/metadata/definition-*")
	if len(files) == 0 {
		t.Fatal("the lake has no definition file")
	}
	for _, file := range files {
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
	}
}

const privateTable = "CREATE TABLE private (id int PRIMARY KEY); INSERT INTO private VALUES (1)"

// mustHideTheSecrets checks a mirror of customersTable and privateTable.
func mustHideTheSecrets(t *testing.T, m *rig.Mirror, table string) {
	t.Helper()
	m.MustHold("SELECT * FROM public."+table, "1 Ann")
	if _, err := m.Query("SELECT * FROM public.private"); err == nil {
		t.Error("the excluded table is mirrored")
	}
}

func exclusionsOutliveTheStage(t *testing.T, setup rig.Setup) {
	source := rig.NewSource(t, customersTable, privateTable)
	m := setup.Mirror(t, source)
	m.Once("--exclude-columns", "public.customers.ssn", "--exclude-tables", "private").MustSucceed(t)
	deleteStage(t, m)
	m.Once().MustFail(t, "emptied", "--recopy")
	m.Once("--recopy").MustSucceed(t)
	mustHideTheSecrets(t, m, "customers")

	source.Exec("ALTER TABLE customers RENAME ssn TO tax_id; ALTER TABLE customers RENAME TO clients")
	m.Once().MustSucceed(t)
	deleteStage(t, m)
	m.Once("--on-gap", "recopy").MustSucceed(t)
	mustHideTheSecrets(t, m, "clients")
	if slots := source.Slots(); len(slots) != 1 {
		t.Errorf("want one slot, got %q", slots)
	}
}

func TestExclusionsOutliveTheStage(t *testing.T) {
	setups.On(t, setups.WithLocal(nil, setups.Direct, localKafka), exclusionsOutliveTheStage)
}

func TestHistoryThatIsOlderThanTheStageCanBeErased(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, ssn text); CREATE TABLE gone (LIKE t INCLUDING ALL);
		INSERT INTO t VALUES (1, 'SECRET'); INSERT INTO gone TABLE t`)
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("DROP TABLE gone; ALTER TABLE t DROP ssn")
	m.Once().MustSucceed(t)
	deleteStage(t, m)
	m.Once("--recopy").MustSucceed(t)
	retired, err := m.Query("SELECT MIN(table_name) FROM information_schema.tables WHERE table_name LIKE 'gone$dropped%'")
	if err != nil {
		t.Fatal(err)
	}
	m.MustHold("SELECT * FROM public."+retired[0][0], "1 SECRET")

	m.Once("--exclude-columns", "t.ssn,gone.ssn").MustSucceed(t)
	m.MustHold("SELECT * FROM public."+retired[0][0], "1 <NULL>")
	m.MustHold("SELECT column_name FROM information_schema.columns WHERE table_name = 't$changes' AND column_name LIKE 'ssn%'")
}

func TestAnAlteredExclusionOutlivesTheStageAndTheDrop(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersTable, privateTable)
	m := setups.Direct.Mirror(t, source)
	m.Once("--tables", "customers").MustSucceed(t)
	m.Must("alter --exclude-columns public.customers.ssn")
	deleteStage(t, m)
	m.Must("resync")
	m.Once().MustSucceed(t)
	mustHideTheSecrets(t, m, "customers")

	m.Stage = rig.Folder(t)
	m.Once("--recopy").MustSucceed(t)
	mustHideTheSecrets(t, m, "customers")

	m.Must("drop --delete-data")
	m.Once("--recopy").MustSucceed(t)
	mustHideTheSecrets(t, m, "customers")
}

func TestExclusionsOutliveALakesDefinitionFiles(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersTable, privateTable)
	m := setups.IcebergFolder.Mirror(t, source)
	m.Once("--exclude-columns", "public.customers.ssn", "--exclude-tables", "private").MustSucceed(t)
	deleteDefinitionFiles(t, m)
	source.Exec("UPDATE customers SET ssn = '219-09-9999'")
	m.Once().MustSucceed(t)
	m.Once("--recopy").MustSucceed(t)
	mustHideTheSecrets(t, m, "customers")
	m.AwaitDescribed("exclude.columns public.customers.ssn")
}

func TestAnExclusionOfAStoppedLakeReachesItsBackup(t *testing.T) {
	setups.OnNone(t)
	m := setups.IcebergFolder.Mirror(t, rig.NewSource(t, customersTable, privateTable))
	m.Once("--tables", "customers").MustSucceed(t)
	m.Must("alter --exclude-columns public.customers.ssn")
	deleteDefinitionFiles(t, m)
	m.Once().MustSucceed(t)
	mustHideTheSecrets(t, m, "customers")
}

func TestAlterSaysWhenAProcessHasNotBackedUpAnExclusion(t *testing.T) {
	setups.OnNone(t)
	const warning = "only its metastore has this change"
	source, role := rig.NewSource(t, customersTable), rig.UniqueName()
	source.Exec("CREATE ROLE " + role + " SUPERUSER LOGIN PASSWORD 'p'")
	m := setups.Direct.Mirror(t, source)
	process := m.Start("--source", source.URLAs(role, "p"))
	m.AwaitDescribed("state running")
	if said := m.Do("alter", "--exclude-columns", "customers.name").MustSucceed(t).Stdout; strings.Contains(said, warning) {
		t.Errorf("the process is running, and alter says:\n%s", said)
	}
	source.Exec("ALTER ROLE "+role+" PASSWORD 'another'", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '"+role+"'")
	m.AwaitDescribed("state interrupted")
	m.Must("alter --exclude-columns customers.name,customers.ssn", warning)
	process.Stop()
}

func TestATargetWithNoBackupLetsInNothingThatItLacks(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersTable, privateTable)
	m := setups.Direct.Mirror(t, source)
	excluding := []string{"--exclude-columns", "public.customers.ssn", "--exclude-tables", "private"}
	m.Once(excluding...).MustSucceed(t)
	m.Tamper("DROP TABLE IF EXISTS " + m.Own("definition")) // which the first release did not make
	deleteStage(t, m)
	m.Once("--recopy").MustFail(t, "definition is lost", "public.customers.ssn", "public.private")
	m.Once(append(excluding, "--recopy")...).MustSucceed(t)
	mustHideTheSecrets(t, m, "customers")
}

func TestARunningMirrorStopsWhenItsStageIsDeleted(t *testing.T) {
	setups.OnNone(t)
	for _, setup := range []rig.Setup{setups.Direct, localKafka} {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			source, m := fixture.MirrorOfOneTable(t, setup)
			process := m.Start("--on-gap", "recopy")
			m.AwaitDescribed("state running")
			deleteStage(t, m)
			source.Exec("INSERT INTO t VALUES (3, 'three')")
			written := source.Value("SELECT pg_current_wal_lsn()")
			process.Wait().MustFail(t, "staging area was deleted", "--recopy")
			if m.Broker == "" && source.Value("SELECT confirmed_flush_lsn >= '"+written+"' FROM pg_replication_slots WHERE database = current_database()") == "t" {
				t.Error("the slot has passed a change that no stage has")
			}
			m.AwaitDescribed("it was deleted or emptied")
			m.Must("drop --delete-data", "dropped slot", "dropped the mirror of table public.t")
			mustLeaveNothing(t, source)
			if m.Broker != "" && len(rig.Topics(t, m.Broker, source.Name)) > 0 {
				t.Error("the mirror's topics were left behind")
			}
		})
	}
}

func TestDropRemovesTheSlotOfAMirrorWhoseStageIsDeleted(t *testing.T) {
	setups.OnNone(t)
	source, m := fixture.MirrorOfOneTable(t, setups.Direct)
	deleteStage(t, m)
	m.Must("drop", "dropped slot", "dropped publication", "kept the data")
	mustLeaveNothing(t, source)
	m.Once("--on-gap", "recopy").MustFail(t, "was dropped")
}

func TestDropRemovesTheSlotOfALakeThatWasDeleted(t *testing.T) {
	setups.OnNone(t)
	source, m := fixture.MirrorOfOneTable(t, setups.IcebergFolder)
	process := m.Start()
	m.AwaitDescribed("state running")
	if err := os.Rename(lakeFolder(m), filepath.Join(t.TempDir(), "deleted")); err != nil {
		t.Fatal(err)
	}
	source.Exec("INSERT INTO t VALUES (3, 'three')")
	process.Wait().MustFail(t)
	m.Must("drop", "dropped slot", "dropped publication")
	mustLeaveNothing(t, source)
}

// A mirror that is committing while its files are deleted writes some of them again, and those name files that are gone.
func TestDropRemovesTheSlotOfAMirrorWhoseFilesArePartlyDeleted(t *testing.T) {
	setups.OnNone(t)
	stage := func(m *rig.Mirror) string {
		return cmp.Or(strings.TrimPrefix(m.Stage, "file://"), duckFile(m)+".stage")
	}
	isSchema := func(path string) bool { return filepath.Base(filepath.Dir(path)) == "schemas" }
	for name, c := range map[string]struct {
		setup   rig.Setup
		folder  func(*rig.Mirror) string
		deleted func(path string) bool
		drop    string
	}{
		"iceberg all but metadata": {setups.IcebergFolder, lakeFolder, func(path string) bool { return !strings.HasSuffix(path, ".metadata.json") }, "drop"},
		"staged schemas":           {setups.Direct, stage, isSchema, "drop"},
		"staged schemas and kafka": {localKafka, stage, isSchema, "drop --delete-data"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, m := fixture.MirrorOfOneTable(t, c.setup)
			err := filepath.WalkDir(c.folder(m), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && c.deleted(path) {
					return os.Remove(path)
				}
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
			m.Once().MustFail(t)
			foreign := *m
			foreign.SourceURL = rig.NewSource(t).URL
			foreign.Do("drop").MustFail(t, "check the source URL")
			m.Must(c.drop, "dropped slot", "dropped publication")
			mustLeaveNothing(t, source)
			if m.Broker != "" && len(rig.Topics(t, m.Broker, source.Name)) > 0 {
				t.Error("the mirror's topics were left behind")
			}
		})
	}
}

// The files of a DuckDB mirror may as well have been moved, and the slot with them.
func TestDropNamesTheSlotOfAMirrorWhoseFilesAreAllGone(t *testing.T) {
	setups.OnNone(t)
	source, m := fixture.MirrorOfOneTable(t, setups.Direct)
	moved := withCopiedTarget(t, m)
	if err := os.RemoveAll(filepath.Dir(duckFile(m))); err != nil {
		t.Fatal(err)
	}
	m.Do("drop").MustFail(t, "pg_drop_replication_slot", source.Slots()[0])
	mustKeepFollowing(t, moved)
}
