package topics

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func TestAnotherClusterIsNeverAdoptedByItself(t *testing.T) {
	setups.OnNone(t)
	h, m := newHandmade(t, setups.Direct, 1)
	h.Write(0, h.change("c", 1, `"v":"one"`))
	m.Once().MustSucceed(t)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID("another"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	broker := cluster.ListenAddrs()[0]
	rig.NewTopic(t, broker, m.Source.Name+".shop.dbo.t", 1).Write(0, h.change("c", 2, `"v":"two"`))
	_, topics, _ := strings.Cut(m.SourceURL, "?")
	m.SourceURL = "kafka://" + broker + "?" + topics
	fixture.MustRefuseAsForeign(t, m.Once("--recopy"), "has another source")
	m.MustHold("SELECT id FROM dbo.t", "1")
	m.Once("--adopt-source").MustSucceed(t)
	m.MustHold("SELECT id FROM dbo.t", "2")
}
