//go:build interop

package faults

import (
	"errors"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

// fallBehind leaves a backlog that the next process reads through SQL, while the load goes on.
var fallBehind = step{"fall behind", func(tr *trial) {
	tr.await(func() error { // The padding of an earlier backlog would be too much to decode again.
		tr.source.Exec("CHECKPOINT")
		if tr.source.Value("SELECT bool_and(pg_current_wal_lsn() - restart_lsn < 16e6) FROM pg_replication_slots") != "t" {
			return errors.New("stuck: the slot frees no WAL")
		}
		return nil
	})
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.kill()
	for range 25 {
		tr.source.Exec("INSERT INTO ballast SELECT FROM generate_series(1, 1000)")
	}
	tr.load.Hurry()
	time.Sleep(time.Second)
	tr.source.PadLog()
}}

func TestFaultsAtTheSwitchesOfABacklog(t *testing.T) {
	blows := []step{
		kill.at(after, fault.FetchBacklog),
		kill.at(after, fault.Reconnect),
		hangUp.at(after, fault.FetchBacklog),
		hangUp.at(before, fault.Reconnect),
		kill.at(after, fault.CopySlot),
		kill.at(before, fault.Reconnect),
	}
	for _, p := range setups.Fewer([]path{topicsOnce, direct, topics, throughKafka, iceberg}, []path{topicsOnce, direct}) {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, p, 1, inProcessBroker)
			tr.source.Exec("CREATE TABLE ballast (id serial PRIMARY KEY)")
			tr.play(catchUp)
			for _, blow := range setups.Fewer(blows, blows[:3]) {
				tr.play(fallBehind, blow, catchUp)
			}
			tr.play(fallBehind, catchUp)
			tr.process.AwaitOutput("back on the replication stream")
			tr.conclude()
		})
	}
}
