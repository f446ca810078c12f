//go:build interop

package faults

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fault"
)

const before, after = fault.Before, fault.After

func inProcessBroker(t *testing.T) string {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(3), kfake.AllowAutoTopicCreation(), kfake.GroupMinSessionTimeout(time.Second))
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

// Each path is struck in its copy, and then on both sides of what commits its stream.
func TestFaultsAroundEachCommit(t *testing.T) {
	for _, c := range []struct {
		path
		steps []step
	}{
		{s3Sink, []step{
			kill.at(after, fault.PutObject), catchUp,
			stallAndKill.at(before, fault.PutObject), hangUp.at(after, fault.PutObject),
		}},
		{topicsOnce, []step{
			kill.at(after, fault.Produce), catchUp,
			kill.at(before, fault.EndTransaction), kill.at(after, fault.EndTransaction),
		}},
		{topics, []step{
			kill.at(after, fault.CopyChunk), kill.at(after, fault.Produce), catchUp,
			stallAndKill.at(before, fault.Produce), catchUp, kill.at(before, fault.Confirm), hangUp.at(after, fault.Produce),
		}},
		{throughKafka, []step{
			kill.at(after, fault.Produce), kill.at(before, fault.PutManifest), catchUp,
			stallAndKill.at(before, fault.ProduceControl), catchUp, kill.at(after, fault.ProduceControl), catchUp, kill.at(after, fault.PutManifest),
		}},
		{iceberg, []step{
			kill.at(after, fault.CommitMetaLog), catchUp,
			stallAndKill.at(before, fault.CommitMetaLog), catchUp, kill.at(after, fault.CommitChangelog), catchUp, hangUp.at(after, fault.CommitMetaLog),
		}},
		{direct, []step{
			kill.at(after, fault.CopyChunk), kill.at(before, fault.PutManifest), catchUp,
			stallAndKill.at(before, fault.PutManifest), kill.at(after, fault.PutManifest), hangUp.at(after, fault.PutManifest),
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, c.path, 1, inProcessBroker)
			tr.play(c.steps...)
			tr.conclude()
		})
	}
}
