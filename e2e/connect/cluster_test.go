package connect

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
	"github.com/tailrace-cdc/tailrace/e2e/internal/takeover"
)

const exactlyOnce = "exactly.once.source.support=enabled"

func without(workers []*rig.Worker, gone *rig.Worker) []*rig.Worker {
	return slices.DeleteFunc(slices.Clone(workers), func(w *rig.Worker) bool { return w == gone })
}

func TestThreeWorkersUnderLoad(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		support  string
		fault    syscall.Signal
		delivery takeover.Delivery
	}{
		"killed":                      {"enabled", syscall.SIGKILL, takeover.ExactlyOnce},
		"frozen":                      {"enabled", syscall.SIGSTOP, takeover.ExactlyOnce},
		"frozen without transactions": {"disabled", syscall.SIGSTOP, takeover.AtLeastOnce},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := rig.NewCluster(t, setups.ThroughKafka.Broker(t), "exactly.once.source.support="+c.support)
			workers := []*rig.Worker{cluster.Start(), cluster.Start(), cluster.Start()}
			p := takeover.NewPipeline(t, cluster, workers[2].API, "3.7")
			for range 2 {
				victim := rig.Owner(p.Name, workers...)
				victim.Signal(c.fault)
				rest := without(workers, victim)
				rest[0].Must(http.MethodPut, p.Path+"/resume", nil) // which may be meant for the victim, as the leader
				rig.Owner(p.Name, rest...)
				p.AwaitFlow()
				if c.fault == syscall.SIGKILL {
					workers = rest
					continue
				}
				sender := p.AwaitSender("")
				victim.Signal(syscall.SIGCONT)
				victim.AwaitHealth("healthy")
				p.AwaitFlow()
				if rig.Owner(p.Name, workers...) == victim || p.AwaitSender("") != sender {
					t.Error("the worker that woke up has disturbed its successor")
				}
			}
			p.MustHaveEveryChange(c.delivery)
			p.MustNeverHaveGoneBack()
		})
	}
}

// A connector is handed on by a clean stop, so even without transactions nothing is repeated.
func TestConnectorsSpreadOverWorkersAndMove(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, setups.ThroughKafka.Broker(t))
	first := cluster.Start()
	var pipelines []*takeover.Pipeline
	for range 3 {
		pipelines = append(pipelines, takeover.NewPipeline(t, cluster, first.API, "3.7"))
	}
	awaitSpread := func(workers ...*rig.Worker) {
		rig.Eventually(t, func() error {
			owners := map[*rig.Worker]bool{}
			for _, p := range pipelines {
				owners[rig.Owner(p.Name, workers...)] = true
			}
			if len(owners) < len(workers) {
				return fmt.Errorf("only %d of %d workers have a connector", len(owners), len(workers))
			}
			return nil
		})
	}
	second, third := cluster.Start(), cluster.Start()
	awaitSpread(first, second, third)
	first.Stop()
	awaitSpread(second, third)

	for i, w := range []*rig.Worker{second, third} {
		other, p := []*rig.Worker{third, second}[i], pipelines[i]
		w.Must(http.MethodPut, p.Path+"/pause", nil)
		other.AwaitStates(p.Name, "PAUSED", "PAUSED")
		w.Must(http.MethodPut, p.Path+"/resume", nil)
		p.Reconfigure(w.API)
		p.MustBeReconfigured(other.API)
	}
	for _, p := range pipelines {
		p.MustHaveEveryChange(takeover.ExactlyOnce)
	}
}

func TestOffsetsInTheConnectorsOwnTopic(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, setups.ThroughKafka.Broker(t), exactlyOnce)
	c := rig.NewCapture(t, rig.NewSource(t, fixture.OneTable), cluster.Broker, rig.UniqueName(), fixture.InOrder...)
	name, own, worker := c.Config["name"], rig.UniqueName(), cluster.Start()
	path, sender := "/connectors/"+name, ""
	run := func(id int, property string) {
		c.Set(property)
		worker.Must(http.MethodPut, path+"/config", c.Config)
		worker.Must(http.MethodPut, path+"/resume", nil)
		sender = c.AwaitSender(sender)
		c.Source.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", id))
		rig.Eventually(t, func() error { return c.Converged("t", "id") })
		worker.Must(http.MethodPut, path+"/stop", nil)
		worker.AwaitStates(name, "STOPPED")
	}
	run(3, "offsets.storage.topic")
	run(4, "offsets.storage.topic="+own)
	if stored := fmt.Sprint(rig.LastValues(t, cluster.Broker, own)); !strings.Contains(stored, `"lsn"`) {
		t.Errorf("the connector's topic has %s", stored)
	}
	for _, entry := range []string{`"ofset":{"lsn":5}`, `"offset":{"lsn":"0/5"}`} {
		if code, reply := worker.Call(http.MethodPatch, path+"/offsets", `{"offsets":[{"partition":{"server":"s"},`+entry+`}]}`); code != http.StatusBadRequest {
			t.Errorf("%s gets %d %s", entry, code, reply)
		}
	}
	worker.Must(http.MethodDelete, path+"/offsets", nil)
	run(5, "offsets.storage.topic="+own)
	run(6, "offsets.storage.topic")
	c.MustHave("t", "id", "r 1", "r 2", "c 3", "c 4", "r 1", "r 2", "r 3", "r 4", "c 5", "c 6")
}
