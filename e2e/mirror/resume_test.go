package mirror

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/internal/testserver/toolcache"
)

func TestStopAndStart(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		source := rig.NewSource(t, fixture.KeylessTable)
		m := setup.Mirror(t, source)
		for n := range 3 {
			source.Exec(fmt.Sprintf("INSERT INTO bag VALUES (%d)", n))
			process := m.Start()
			process.AwaitOutput("streaming")
			source.Exec("INSERT INTO bag SELECT generate_series(1, 1000)")
			m.AwaitEqual()
			process.Stop()
		}
	})
}

func TestGapsAreNotPassedOver(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ damage, phrase string }{
		"slot dropped":          {"SELECT pg_drop_replication_slot(:slot)", "is gone"},
		"slot made anew":        {"SELECT pg_drop_replication_slot(:slot), pg_create_logical_replication_slot(:slot, 'pgoutput')", "moved or made anew"},
		"slot advanced":         {"SELECT pg_replication_slot_advance(:slot, pg_current_wal_lsn())", "moved or made anew"},
		"publication made anew": {"DROP PUBLICATION :publication; CREATE PUBLICATION :publication FOR TABLE t", "is not the one that the last snapshot used"},
	} {
		for _, setup := range []rig.Setup{setups.Direct, setups.ThroughKafka} {
			t.Run(name+"/"+setup.Name, func(t *testing.T) {
				t.Parallel()
				source := rig.NewSource(t, fixture.OneTable)
				m := setup.Mirror(t, source)
				m.Sync()
				names := strings.NewReplacer(":slot", "'"+source.Slots()[0]+"'", ":publication", "tailrace_"+source.Name)
				source.Exec("DELETE FROM t WHERE id = 1", names.Replace(c.damage))
				m.Once().MustFail(t, c.phrase, "--recopy")
				m.Sync("--recopy")
			})
		}
	}
}

// A disk snapshot brings back the server's identity and its slots.
func TestRestoredSourceIsNoticed(t *testing.T) {
	setups.OnNone(t)
	const filler = "CREATE TABLE filler AS SELECT generate_series(1, 100000); DROP TABLE filler"
	for name, c := range map[string]struct {
		lost, instead string
		recopy        bool
	}{
		"a mirrored change is undone":     {"INSERT INTO t VALUES (3, 'lost')", "", false},
		"a whole copy is undone":          {"INSERT INTO t VALUES (3, 'lost')", "", true},
		"another change takes its place":  {"INSERT INTO t VALUES (3, 'lost')", "INSERT INTO t VALUES (3, 'kept')", false},
		"a change lands in idle progress": {filler, "INSERT INTO t VALUES (3, 'kept')", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := rig.OwnServer(t, rig.SharedServer(t).Installation)
			source := rig.NewSourceOn(t, server, "", fixture.OneTable)
			whileStopped := func(script string) {
				source.Disconnect()
				err := server.Restart(t.Context(), func(data string) error { return toolcache.Run(t.Context(), "sh", "-c", script, data) })
				if err != nil {
					t.Fatal(err)
				}
			}
			m := setups.Direct.Mirror(t, source)
			m.Sync()
			whileStopped(`cp -a "$0" "$0.saved"`)
			source.Exec(c.lost)
			m.Sync(fmt.Sprint("--recopy=", c.recopy))
			whileStopped(`rm -r "$0" && mv "$0.saved" "$0"`)
			source.Exec(c.instead, filler, filler)
			for range 2 {
				m.Once().MustFail(t, "as after a restore", "--recopy")
			}
			m.Sync("--recopy")
		})
	}
}

func TestAnotherPublicationTakesACopy(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable, "CREATE PUBLICATION dba")
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	source.Exec("DELETE FROM t WHERE id = 1", "ALTER PUBLICATION dba ADD TABLE t")
	m.Once("--publication", "dba").MustFail(t, "publication dba is not the one", "--recopy")
	m.Sync("--publication", "dba", "--recopy")
}

func TestWhatIsStagedIsAppliedBeforeStoppingForGood(t *testing.T) {
	t.Parallel()
	for _, setup := range []rig.Setup{setups.Direct, setups.ThroughKafka} {
		source := rig.NewSource(t, fixture.OneTable)
		m := setup.Mirror(t, source)
		process := m.Start("--refresh-interval", "1h")
		process.AwaitOutput("the snapshot is in the target")
		source.Exec("DELETE FROM t WHERE id = 1")
		source.AwaitConfirmed()
		source.Exec("DROP PUBLICATION tailrace_" + source.Name)
		process.Wait().MustFail(t, "--recopy")
		m.MustHold("SELECT id FROM public.t", "2")
	}
}

func TestAnotherStageIsTakenUpByACopy(t *testing.T) {
	setups.OnEvery(t, func(t *testing.T, setup rig.Setup) {
		setup.Broker = nil // whose topics belong to the first stage
		if setup.Stage == nil {
			setup.Stage = rig.Folder
		}
		source, m := fixture.MirrorOfOneTable(t, setup)
		place, parameters, _ := strings.Cut(m.Stage, "?")
		m.Stage = strings.TrimSuffix(place+"/moved?"+parameters, "?")
		source.Exec("DELETE FROM t WHERE id = 1")
		m.Once("--on-gap", "recopy").MustFail(t, "another staging area", "--recopy")
		m.Sync("--recopy")
		if slots := source.Slots(); len(slots) != 1 {
			t.Errorf("want one slot, got %q", slots)
		}
	})
}

func TestAnotherSourceIsNoticed(t *testing.T) {
	setups.OnNone(t)
	source, m := fixture.MirrorOfOneTable(t, setups.Direct)
	m.SourceURL = rig.NewSource(t, fixture.OneTable).URL
	m.Once("--name", source.Name).MustFail(t, "the source is now postgres:")
}

func TestKafkaCanBeAddedAndRemovedByACopy(t *testing.T) {
	t.Parallel()
	source, m := fixture.MirrorOfOneTable(t, setups.Direct)
	for _, broker := range []string{setups.ThroughKafka.Broker(t), ""} {
		m.Broker = broker
		source.Exec("UPDATE t SET v = v || '+'")
		m.Once().MustFail(t, "its snapshot came from", "--recopy")
		m.Sync("--recopy")
	}
}

func TestLostTargetIsRebuiltFromTheStageButNotTheReverse(t *testing.T) {
	setups.OnNone(t)
	source, m := fixture.MirrorOfOneTable(t, setups.Direct)
	file := strings.TrimPrefix(m.Target, "duckdb://")
	source.Exec("DELETE FROM t WHERE id = 1")
	m.Sync()

	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	m.Sync()

	if err := os.RemoveAll(filepath.Join(file+".stage", source.Name)); err != nil {
		t.Fatal(err)
	}
	m.Once().MustFail(t, "has since been emptied", "--recopy")
	m.Sync("--recopy")
	if slots := source.Slots(); len(slots) != 1 {
		t.Errorf("want one slot, got %q", slots)
	}
}

func TestSlotFollowsAServerWhoseMirroredTablesAreIdle(t *testing.T) {
	t.Parallel()
	for _, setup := range []rig.Setup{setups.Direct, setups.ThroughKafka} {
		source, m := fixture.MirrorOfOneTable(t, setup)
		process := m.Start()
		rig.NewSource(t, "CREATE TABLE elsewhere AS SELECT generate_series(1, 100000)")
		source.AwaitConfirmed()
		process.Kill()
		source.Exec("DELETE FROM t WHERE id = 1")
		m.Sync() // and takes that for no gap
	}
}

func TestSecondProcessFailsAndTheFirstGoesOn(t *testing.T) {
	t.Parallel()
	source, m := fixture.MirrorOfOneTable(t, setups.ThroughKafka)
	first := m.Start()
	first.AwaitOutput("streaming")
	m.Start().Wait().MustFail(t, "another process is running on slot")
	source.Exec("DELETE FROM t WHERE id = 1")
	m.AwaitEqual()
	first.Stop()
}

func TestPostgresRestartAndFrozenMirrorAreSatOut(t *testing.T) {
	t.Parallel()
	server := rig.OwnServer(t, rig.SharedServer(t).Installation, "wal_sender_timeout=2s")
	source := rig.NewSourceOn(t, server, "", fixture.KeylessTable)
	m := setups.ThroughKafka.Mirror(t, source)
	process := m.Start()
	process.AwaitOutput("streaming")

	source.Exec("INSERT INTO bag SELECT generate_series(1, 5000)")
	source.Disconnect()
	if err := server.Restart(t.Context(), func(string) error { return nil }); err != nil {
		t.Fatal(err)
	}
	source.Exec("INSERT INTO bag VALUES (0)")
	m.AwaitEqual()

	process.Signal(syscall.SIGSTOP)
	source.Exec("DELETE FROM bag WHERE v % 2 = 0")
	rig.Eventually(t, func() error {
		if source.Value("SELECT active FROM pg_replication_slots") == "t" {
			return errors.New("the server has not timed the mirror out")
		}
		return nil
	})
	process.Signal(syscall.SIGCONT)
	m.AwaitEqual()
	process.Stop()
}

func TestStopDuringTheCopyLeavesNoSlot(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable)
	// An open transaction holds up the slot, and with it the copy.
	source.Exec("BEGIN; INSERT INTO t VALUES (3, 'three')")
	m := setups.Direct.Mirror(t, source)
	process := m.Start()
	process.AwaitOutput("creating the replication slot")
	process.Stop()
	if slots := source.Slots(); len(slots) > 0 {
		t.Errorf("slots were left behind: %q", slots)
	}
	source.Exec("COMMIT")
	m.Sync()
}
