package topics

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// The connector's records are copied to the mirrored topic, so that the mirror sees a key change cut in two, and replayed.
func TestLargeValueSurvivesAChangeOfKeyOnATopic(t *testing.T) {
	t.Parallel()
	for _, setup := range []rig.Setup{setups.Direct, setups.IcebergFolder} {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			source := rig.NewSource(t, `CREATE TABLE t (id int PRIMARY KEY, note text); ALTER TABLE t ALTER note SET STORAGE EXTERNAL;
				INSERT INTO t VALUES (1, repeat('a', 9000))`)
			connector := fixture.ConnectorOn(t, source).Start()
			source.Exec("UPDATE t SET id = 2", "INSERT INTO t VALUES (1, repeat('b', 9000))")
			connector.CatchUp()
			records := connector.Records(".public.t") // r, d, tombstone, c, c

			topic := rig.NewTopic(t, connector.Broker, source.Name+".public.t", 1)
			m := fixture.MirrorOfTopics(t, setup, source, connector.Broker)
			write := func(records []*kgo.Record) {
				for _, r := range records {
					if err := topic.Client.ProduceSync(t.Context(), &kgo.Record{Key: r.Key, Value: r.Value, Headers: r.Headers}).FirstErr(); err != nil {
						t.Fatal(err)
					}
				}
			}
			write(records[:3])
			m.Once().MustSucceed(t)
			write(records[3:])
			m.Sync()
			write(records[1:])
			m.Sync()
		})
	}
}
