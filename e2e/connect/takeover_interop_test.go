//go:build interop

package connect

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/e2e/internal/takeover"
)

// The three ways in which Debezium can stop follow each other, because each
// way back is a JVM's start, which the next leg can use.
func TestTakeoverAndWayBack(t *testing.T) {
	t.Parallel()
	for _, release := range setups.Fewer([]string{"3.7", "2.7"}, []string{"3.7"}) {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			cluster := rig.NewCluster(t, rig.ApacheKafka(t))
			jvm := cluster.StartJVM(release)
			foreign := takeover.NewForeign(t, cluster, jvm.API)
			p := takeover.NewPipeline(t, cluster, jvm.API, release)

			fixture.MustFind(t, fixture.Check(t, "--connect", jvm.URL()), "ok "+p.Name+": config: PostgresConnector carries over", "ok "+p.Name+": tables: can be captured", "problem : config: connector.class")

			t.Log("a rolling deploy, and a clean stop")
			worker := startBesideJVM(t, cluster, p, jvm)
			jvm.Stop()
			worker.AwaitHealth("healthy")
			p.AwaitFlow()
			foreign.MustBeReported(worker.API)
			worker.Stop()
			jvm = cluster.StartJVM(release)
			p.AwaitFlow()
			foreign.MustRun()

			t.Log("kill -9, and changes through Tailrace's API")
			jvm.Kill()
			mustBeUntouched := foreign.Watch()
			worker = cluster.Start(jvm.Own...)
			p.AwaitFlow()
			foreign.MustBeReported(worker.API)
			p.Reconfigure(worker.API)
			worker.Must(http.MethodPut, p.Path+"/pause", nil)
			worker.AwaitStates(p.Name, "PAUSED", "PAUSED")
			worker.Stop()
			mustBeUntouched()
			jvm = cluster.StartJVM(release)
			p.AwaitTask(jvm.API, "PAUSED")
			jvm.Must(http.MethodPut, p.Path+"/resume", nil)
			p.AwaitFlow()
			p.MustBeReconfigured(jvm.API)

			t.Log("each is killed in the middle of a COPY")
			p.Interrupt(jvm.Kill, takeover.WithinStoredOffset)
			mustBeUntouched = foreign.Watch()
			worker = cluster.Start(jvm.Own...)
			p.AwaitFlow()
			p.Interrupt(worker.Kill, takeover.WithinTopic)
			mustBeUntouched()
			cluster.AwaitEmpty()
			cluster.StartJVM(release)
			foreign.MustRun()
			p.MustHaveEveryChange(takeover.AtLeastOnce)
		})
	}
}

// startBesideJVM starts a worker, which must wait and leave the JVM worker be.
func startBesideJVM(t *testing.T, cluster *rig.Cluster, p *takeover.Pipeline, jvm *rig.JVMWorker) *rig.Worker {
	members, sender, statuses := cluster.Members(), p.AwaitSender(""), len(rig.ReadTopics(t, cluster.Broker, cluster.Statuses))
	worker := cluster.Launch()
	worker.AwaitOutput("JVM workers")
	if message := worker.AwaitHealth("waiting"); !strings.Contains(message, "JVM") {
		t.Errorf("/health does not say why it waits: %s", message)
	}
	p.AwaitFlow()
	p.AwaitTask(jvm.API, "RUNNING")
	if now := cluster.Members(); !slices.Equal(now, members) {
		t.Errorf("the group was %q, and is %q", members, now)
	}
	if p.AwaitSender("") != sender {
		t.Error("Debezium lost its connection")
	}
	for _, r := range rig.ReadTopics(t, cluster.Broker, cluster.Statuses)[statuses:] {
		t.Errorf("a status has changed: %s %s", r.Key, r.Value)
	}
	return worker
}

func TestTakeoverAndWayBackExactlyOnce(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.ApacheKafka(t), "exactly.once.source.support=enabled")
	jvm := cluster.StartJVM("3.7")
	p := takeover.NewPipeline(t, cluster, jvm.API, "3.7", "exactly.once.support=required")

	p.Interrupt(jvm.Kill, takeover.WithinStoredOffset)
	worker := cluster.Start(jvm.Own...)
	p.AwaitFlow()
	p.Reconfigure(worker.API)
	worker.Stop()

	jvm = cluster.StartJVM("3.7")
	p.AwaitFlow()
	p.MustBeReconfigured(jvm.API)
	p.MustHaveEveryChange(takeover.ExactlyOnce)
}
