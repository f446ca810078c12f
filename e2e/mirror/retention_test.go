package mirror

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

const countOfChanges = "SELECT COUNT(*) AS n FROM public.t$changes"

func TestAShorterRetentionHasToBeConfirmed(t *testing.T) {
	setups.OnNone(t)
	m := setups.Direct.Mirror(t, rig.NewSource(t, fixture.OneTable))
	m.Must("create --changes-retention 90d")
	m.Must("alter --changes-retention 30d") // there is no history yet
	m.Sync("--changes-retention", "30d")
	for _, command := range []string{
		"run --once --changes-retention 0", "run --once --changes-retention 1h", "run --once",
		"alter --changes-retention 0", "alter --reset changes.retention", "apply --changes-retention 29d", "apply",
	} {
		words := strings.Fields(command)
		m.Do(words[0], words[1:]...).MustFail(t, "would go from 30d", "--delete-history")
	}
	m.Must("alter --changes-retention 0 --dry-run", "deletes every $changes table")

	m.Sync("--changes-retention", "forever")
	m.AwaitDescribed("changes.retention forever")
	m.Source.Exec("DELETE FROM t WHERE id = 1")
	m.Sync("--changes-retention", "forever")
	m.MustHold(countOfChanges, "3")
	deleteStage(t, m)
	m.Once("--recopy").MustFail(t, "would go from forever to 7d")

	m.Must("alter --changes-retention 0 --delete-history")
	m.Sync("--changes-retention", "0", "--recopy")
	if _, err := m.Query(countOfChanges); err == nil {
		t.Error("$changes is still there")
	}
}

func TestAShorterRetentionHasToBeConfirmedOnAWorker(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, fixture.OneTable)
	m, worker := setups.Direct.Mirror(t, source), rig.NewCluster(t, rig.InProcessKafka(t)).Start()
	m.Worker = worker.Address
	m.Must("create")
	m.AwaitRows(countOfChanges, "2")

	change := map[string]any{"set": map[string]string{"changes.retention": "0"}}
	if code, reply := worker.Call(http.MethodPatch, "/mirrors/"+source.Name, change); code != http.StatusPreconditionRequired {
		t.Fatalf("%d %s", code, reply)
	}
	m.Do("apply", "--changes-retention", "0").MustFail(t, "deletes every $changes table")
	worker.Must(http.MethodPatch, "/connectors/"+source.Name+"/config", map[string]string{"changes.retention": "0"})
	worker.AwaitStates(source.Name, "RUNNING", "FAILED")
	m.MustHold(countOfChanges, "2")

	m.Must("apply --changes-retention 0 --delete-history")
	m.AwaitRows("SELECT count(*) FROM information_schema.tables WHERE table_name = 't$changes'", "0")
}
