package mirror

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const customersTable = `CREATE TABLE customers (id int PRIMARY KEY, name text, ssn text); INSERT INTO customers VALUES (1, 'Ann', '078-05-1120')`

func duckFile(m *rig.Mirror) string { return strings.TrimPrefix(m.Target, "duckdb://") }

// withCopiedTarget returns the mirror with a copy of its DuckDB file for a target, and a copy of all else in that file's folder.
func withCopiedTarget(t *testing.T, m *rig.Mirror) *rig.Mirror {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Dir(duckFile(m)))); err != nil {
		t.Fatal(err)
	}
	copied := *m
	copied.Target = "duckdb://" + filepath.Join(dir, filepath.Base(duckFile(m)))
	return &copied
}

// mustKeepFollowing checks that a mirror of fixture.OneTable follows a change from its one slot, with no new copy.
func mustKeepFollowing(t *testing.T, m *rig.Mirror) {
	t.Helper()
	m.Source.Exec("UPDATE t SET v = v || '+'")
	m.Sync()
	if m.InLake() {
		m.MustHold("SELECT count(*) FROM public.t_changes WHERE _op = 'R'", "2")
	} else {
		m.MustHold("SELECT COUNT(*) AS n FROM public.t$changes WHERE _change_type = 'S'", "2")
	}
	if slots := m.Source.Slots(); len(slots) != 1 {
		t.Errorf("want one slot, got %q", slots)
	}
}

func TestACopyOfTheTargetCannotChangeTheMirror(t *testing.T) {
	setups.OnNone(t)
	for name, stage := range map[string]func(testing.TB) string{"default stage": nil, "own stage": rig.Folder} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, m := fixture.MirrorOfOneTable(t, rig.Setup{Stage: stage, Target: rig.DuckDB})
			copied := withCopiedTarget(t, m)
			for _, command := range []string{"drop --delete-data", "drop", "suspend", "resync", "alter --tables t", "apply --tables t", "attach", "run --once", "run --once --recopy"} {
				words := strings.Fields(command)
				fixture.MustRefuseAsForeign(t, copied.Do(words[0], words[1:]...), "is a copy or another target")
			}
			fixture.MustRefuseAsForeign(t, copied.Verify("--repair"), "is a copy or another target")
			copied.AwaitDescribed("state stopped")
			mustKeepFollowing(t, m)
		})
	}
}

func TestACopyOfTheTargetBecomesASeparateMirrorOrTheMirrorsOwn(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable)
	m := rig.Setup{Stage: rig.Folder, Target: rig.DuckDB}.Mirror(t, source)
	m.Sync()
	separate := withCopiedTarget(t, m)
	separate.Stage = ""
	separate.Once("--on-gap", "recopy").MustFail(t, "the target is a copy", "--recopy")
	separate.Sync("--recopy")
	separate.Must("drop --delete-data", "dropped slot", "kept publication")
	mustKeepFollowing(t, m)

	successor := withCopiedTarget(t, m)
	process := m.Start()
	m.AwaitDescribed("state running")
	successor.Once("--adopt-target").MustFail(t, "the mirror is running")
	process.Stop()
	successor.Sync("--adopt-target")
	fixture.MustRefuseAsForeign(t, m.Do("drop", "--delete-data"), "is a copy or another target")
	mustKeepFollowing(t, successor)
}

func TestAMovedTargetIsFollowed(t *testing.T) {
	setups.OnNone(t)
	source, m := fixture.MirrorOfOneTable(t, setups.Direct)
	move := func() {
		moved := withCopiedTarget(t, m)
		if err := os.RemoveAll(filepath.Dir(duckFile(m))); err != nil {
			t.Fatal(err)
		}
		m = moved
	}
	move()
	mustKeepFollowing(t, m)
	move()
	m.Must("drop --delete-data", "dropped slot", "dropped the mirror of table public.t")
	mustLeaveNothing(t, source)
}

func TestAnotherDatabaseIsNeverAdoptedByItself(t *testing.T) {
	setups.OnNone(t)
	for _, setup := range []rig.Setup{setups.Direct, setups.IcebergFolder, localKafka} {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			source, m := fixture.MirrorOfOneTable(t, setup)
			wrong := *m
			wrong.SourceURL, wrong.Flags = rig.NewSource(t, fixture.OneTable, "DELETE FROM t").URL, []string{"--name", source.Name}
			for _, flags := range [][]string{{"--on-gap", "recopy"}, {"--wal-ceiling", "1GB"}, {"--recopy"}} {
				fixture.MustRefuseAsForeign(t, wrong.Once(flags...), "has another source")
			}
			for _, command := range []string{"resync", "suspend", "apply"} {
				fixture.MustRefuseAsForeign(t, wrong.Do(command, "--name", source.Name), "has another source")
			}
			wrong.Once("--adopt-source").MustFail(t, "belongs to database "+source.Name)
			checked := rig.Run(t, slices.Concat([]string{"check"}, wrong.Addresses(), wrong.Flags)...)
			if !strings.Contains(checked.Stdout, "has another source") || strings.Contains(checked.Stdout, "--recopy") {
				t.Errorf("check says:\n%s", checked.Stdout)
			}
			mustKeepFollowing(t, m)
		})
	}
}

func TestAnotherServerWithTheSameDatabaseNameTakesNothingOver(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, customersTable)
	m := rig.Setup{Stage: rig.Folder, Target: rig.DuckDB}.Mirror(t, source)
	process := m.Start("--exclude-columns", "public.customers.ssn")
	m.AwaitDescribed("state running", "public.customers following")

	server := rig.OwnServer(t, rig.SharedServer(t).Installation)
	rig.NewSourceOn(t, server, "", "CREATE DATABASE "+source.Name)
	other := source.On(server)
	other.Exec(customersTable, "UPDATE customers SET name = 'Bob'")
	sameTarget := *m
	sameTarget.Source, sameTarget.SourceURL = other, other.URL
	sameStage, otherStage := sameTarget, sameTarget
	sameStage.Target, otherStage.Stage = rig.DuckDB(m), rig.Folder(t)
	for _, c := range []struct {
		intruder *rig.Mirror
		phrase   string
	}{{&sameStage, "another target"}, {&sameTarget, "has another source"}, {&otherStage, "has another source"}} {
		fixture.MustRefuseAsForeign(t, c.intruder.Do("apply"), c.phrase)
		fixture.MustRefuseAsForeign(t, c.intruder.Do("create"), c.phrase)
		fixture.MustRefuseAsForeign(t, c.intruder.Once("--recopy"), c.phrase)
		c.intruder.Once("--adopt-source").MustFail(t)
	}
	source.Exec("INSERT INTO customers VALUES (2, 'Cy', '219-09-9999')")
	m.AwaitRows("SELECT * FROM public.customers ORDER BY id", "1 Ann", "2 Cy")
	process.Stop()
	mustLeaveNothing(t, other)

	sameTarget.Once("--adopt-source").MustSucceed(t)
	sameTarget.Once().MustSucceed(t)
	m.MustHold("SELECT * FROM public.customers", "1 Bob")
	fixture.MustRefuseAsForeign(t, m.Once("--on-gap", "recopy"), "has another source")
}

func TestANewMirrorLeavesTheSlotOfOneThatWasMovedAway(t *testing.T) {
	setups.OnNone(t)
	source, m := fixture.MirrorOfOneTable(t, setups.Direct)
	moved := withCopiedTarget(t, m)
	if err := errors.Join(os.Remove(duckFile(m)), os.RemoveAll(duckFile(m)+".stage")); err != nil {
		t.Fatal(err)
	}
	for _, result := range []rig.Result{m.Once(), m.Once("--recopy"), m.Do("create")} {
		fixture.MustRefuseAsForeign(t, result, source.Slots()[0])
	}
	mustKeepFollowing(t, moved)
	dropOnlySlot(t, source)
	m.Sync()
}

func TestAnyStageMayEndInDotStage(t *testing.T) {
	setups.OnNone(t)
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/folder", 0o700), os.WriteFile(dir+"/file", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"", "folder", "file"} {
		m := setups.Direct.Mirror(t, rig.NewSource(t, fixture.OneTable))
		m.Stage = "file://" + dir + "/" + name + ".stage"
		if name == "folder" { // The first release stored no target, so its stage is all that there is to go by.
			rig.WithFirstRelease(t, func() { m.Sync() })
		} else {
			m.Sync()
		}
		mustKeepFollowing(t, m)
	}
}
