//go:build interop

package mirror

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func ownPeer(t *testing.T, start func(context.Context) (*peer.Server, error)) *peer.Server {
	server, err := start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

func TestKafkaAndS3OutagesAreSatOut(t *testing.T) {
	t.Parallel()
	rig.S3(t) // for its keys
	kafka, s3 := ownPeer(t, peer.StartKafka), ownPeer(t, peer.StartS3)
	source := rig.NewSourceOn(t, rig.OwnServer(t, rig.SharedServer(t).Installation, "wal_sender_timeout=3s"), "", fixture.KeylessTable)
	m := setups.Direct.Mirror(t, source)
	m.Broker, m.Stage = kafka.Address, "s3://"+peer.Bucket+"?endpoint=http://"+s3.Address
	process := m.Start()
	process.AwaitOutput("the snapshot is in the target")

	const slot = "SELECT active_pid FROM pg_replication_slots"
	process.AwaitOutput("streaming")
	sender := source.Value(slot)
	err := kafka.Outage(t.Context(), func() {
		before := source.Value("SELECT pg_current_wal_lsn()")
		source.Exec("INSERT INTO bag SELECT generate_series(1, 100000)")
		time.Sleep(7 * time.Second) // two of the server's timeouts
		if source.Value("SELECT confirmed_flush_lsn <= '"+before+"' FROM pg_replication_slots") != "t" {
			t.Error("the slot has passed changes that are stored nowhere")
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	m.AwaitEqual()
	if source.Value(slot) != sender {
		t.Error("the blocked source lost its connection")
	}

	err = s3.Outage(t.Context(), func() {
		source.Exec("DELETE FROM bag WHERE v % 2 = 0")
		process.AwaitOutput("cannot reach S3")
	})
	if err != nil {
		t.Fatal(err)
	}
	m.AwaitEqual()
	process.Stop()
}

func TestEveryPostgresVersion(t *testing.T) {
	t.Parallel()
	for _, version := range setups.Fewer([]string{"14.23", "15.18", "16.14", "17.10", "18.6"}, []string{"14.23", "18.6"}) {
		t.Run(version, func(t *testing.T) {
			server := rig.OwnServer(t, fixture.PostgresRelease(t, version))
			kindsOfTable(t, setups.Direct, rig.NewSourceOn(t, server, ""))
			schemaChangesPiledUp(t, setups.Direct, rig.NewSourceOn(t, server, ""))

			create, insert := fixture.EveryType()
			source := rig.NewSourceOn(t, server, "", create, insert(0))
			m := setups.ThroughKafka.Mirror(t, source)
			m.Sync()
			source.Exec(insert(100), "UPDATE t SET id = -id", "DELETE FROM t WHERE id = -1")
			m.Sync()

			if major, _ := strconv.Atoi(strings.Split(version, ".")[0]); major >= 15 {
				filteredPublication(t, rig.NewSourceOn(t, server, ""))
			}
		})
	}
}

func filteredPublication(t *testing.T, source *rig.Source) {
	source.Exec(`CREATE TABLE t (id int PRIMARY KEY, secret text, n numeric(5, -2)); INSERT INTO t VALUES (1, 's', 100), (11, 's', 200), (12, 's', -12300);
		CREATE PUBLICATION p FOR TABLE t (id, n) WHERE (id > 10)`)
	m := setups.ThroughKafka.Mirror(t, source)
	m.Once("--publication", "p").MustSucceed(t)
	m.MustHold("SELECT * FROM public.t ORDER BY id", "11 200", "12 -12300")
	source.Exec("UPDATE t SET id = 2 WHERE id = 11", "UPDATE t SET id = 13 WHERE id = 1")
	m.Once("--publication", "p").MustSucceed(t)
	m.MustHold("SELECT * FROM public.t ORDER BY id", "12 -12300", "13 100")
	source.Exec("ALTER PUBLICATION p SET TABLE t WHERE (id < 13)")
	m.Once("--publication", "p").MustSucceed(t)
	m.MustHold("SELECT * FROM public.t ORDER BY id", "2 s 200", "12 s -12300")
}
