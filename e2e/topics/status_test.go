package topics

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestTheStatusOfIdleTopicsAdvances(t *testing.T) {
	setups.OnNone(t)
	source := rig.NewSource(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	connector := rig.NewCapture(t, source, rig.InProcessKafka(t), source.Name).Tailrace().Start()
	connector.CatchUp()
	m := fixture.MirrorOfTopics(t, setups.Direct, source, connector.Broker)
	m.Sync()
	status := fixture.StatusSince(m)
	m.Once().MustSucceed(t)
	m.MustHold(status, "public.t following quiet fresh")
}
