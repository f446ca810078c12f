package mirror

import (
	"errors"
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const tablesAAndB = `CREATE SCHEMA other; CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE other.b (id int PRIMARY KEY);
	INSERT INTO a VALUES (1); INSERT INTO other.b VALUES (1)`

func checkPublished(source *rig.Source, want string) error {
	if got := source.Value("SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_publication_tables"); got != want {
		return fmt.Errorf("the publication has %q, want %q", got, want)
	}
	return nil
}

func TestDeselectedTableLeavesThePublication(t *testing.T) {
	setups.OnNone(t)
	for name, deselect := range map[string]func(*testing.T, *rig.Mirror){
		"alter, stopped": func(_ *testing.T, m *rig.Mirror) { m.Must("alter --remove-tables other.b") },
		"alter, running": func(_ *testing.T, m *rig.Mirror) {
			process := m.Start()
			process.AwaitOutput("streaming")
			m.Must("alter --remove-tables other.b")
			process.Stop()
		},
		"excluded":        func(t *testing.T, m *rig.Mirror) { m.Once("--exclude-tables", "other.b").MustSucceed(t) },
		"narrower recopy": func(t *testing.T, m *rig.Mirror) { m.Once("--schemas", "public", "--recopy").MustSucceed(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, tablesAAndB)
			m := setups.Direct.Mirror(t, source)
			m.Sync()
			deselect(t, m)
			source.Exec("ALTER TABLE other.b DROP CONSTRAINT b_pkey", "UPDATE other.b SET id = 2")
			if err := checkPublished(source, "a"); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestTableThatIsSelectedAgainMissesNoChange(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, tablesAAndB)
	m := setups.Direct.Mirror(t, source)
	m.Sync()
	m.Must("alter --remove-tables other.b")
	source.Exec("INSERT INTO other.b VALUES (2)")
	m.Must("alter --add-tables other.b")
	m.Sync()
}

func TestSharedPublicationKeepsATableUntilThatDoesHarm(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, tablesAAndB)
	narrow, wide := setups.Direct.Mirror(t, source), setups.Direct.Mirror(t, source)
	wide.Sync()
	narrow.Once("--tables", "a").MustSucceed(t)
	if err := checkPublished(source, "a b"); err != nil {
		t.Fatal(err)
	}
	source.Exec("ALTER TABLE other.b DROP CONSTRAINT b_pkey")
	narrow.Once("--tables", "a").MustSucceed(t)
	source.Exec("UPDATE other.b SET id = 2")
}

func TestChangingThePublicationHoldsUpNoOtherTable(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
	m, maintenance := setups.Direct.Mirror(t, source), source.Session()
	maintenance.Exec("BEGIN; LOCK b IN SHARE UPDATE EXCLUSIVE MODE")
	process := m.Start()
	rig.Eventually(t, func() error {
		if source.Value("SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'b'::regclass") == "0" {
			return errors.New("the mirror does not wait for table b yet")
		}
		return nil
	})
	source.Exec("SET LOCAL lock_timeout = '20s'; ALTER TABLE a ADD v int; INSERT INTO a VALUES (1, 1)")
	maintenance.Exec("COMMIT")
	m.AwaitEqual()
	process.Stop()

	// A deselected table that is locked leaves later, and the others go on meanwhile.
	maintenance.Exec("BEGIN; LOCK b IN SHARE UPDATE EXCLUSIVE MODE")
	source.Exec("INSERT INTO a VALUES (2, 2)")
	m.Sync("--tables", "a")
	maintenance.Exec("COMMIT")
	m.Sync("--tables", "a")
	if err := checkPublished(source, "a"); err != nil {
		t.Error(err)
	}
}
