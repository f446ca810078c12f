package connect

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
	"github.com/tailrace-cdc/tailrace/e2e/internal/setups"
)

func awaitFailure(t *testing.T, api rig.API, connector, phrase string) {
	t.Helper()
	rig.Eventually(t, func() error {
		if trace := api.AwaitStates(connector, "RUNNING", "FAILED").Tasks[0].Trace; !strings.Contains(trace, phrase) {
			return fmt.Errorf("the trace lacks %q: %s", phrase, trace)
		}
		return nil
	})
}

func TestTaskSaysThatItsSourceIsDownAndRecovers(t *testing.T) {
	t.Parallel()
	server := rig.OwnServer(t, rig.SharedServer(t).Installation)
	c := fixture.ConnectorOn(t, rig.NewSourceOn(t, server, "", fixture.OneTable), "retriable.restart.connector.wait.ms=1600").Start()
	name, worker := c.Config["name"], rig.AsWorker(c.Process)
	c.Source.Disconnect()
	if err := server.Restart(t.Context(), func(string) error {
		awaitFailure(t, worker.API, name, "tries again by itself")
		for _, pause := range []string{"in=50ms", "in=100ms", "in=1.6s"} {
			worker.AwaitOutput(pause)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	worker.AwaitStates(name, "RUNNING", "RUNNING")
	c.Source.Exec("INSERT INTO t VALUES (3)")
	c.CatchUp()
	c.MustHave("t", "id", "r 1", "r 2", "c 3")
}

func TestTaskThatIsStuckIsNotRunning(t *testing.T) {
	t.Parallel()
	c := fixture.ConnectorOn(t, rig.NewSource(t, fixture.OneTable), "heartbeat.interval.ms=100", "heartbeat.action.query=SELECT pg_advisory_xact_lock(7)")
	c.Worker["tailrace.stall.timeout.ms"] = "2000"
	name, worker := c.Config["name"], rig.AsWorker(c.Start().Process)
	c.Source.Exec("SELECT pg_advisory_lock(7)", "INSERT INTO t VALUES (3)")
	awaitFailure(t, worker.API, name, "has not moved")
	c.Source.Exec("SELECT pg_advisory_unlock(7)")
	worker.AwaitStates(name, "RUNNING", "RUNNING")
	fixture.MustConverge(t, c, "t", "id")
}

func TestFailedTaskWaitsUntilItsErrorIsTolerated(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, setups.ThroughKafka.Broker(t))
	c := rig.NewCapture(t, rig.NewSource(t, "CREATE TABLE t (id text PRIMARY KEY)"), cluster.Broker, rig.UniqueName(), append(fixture.InOrder,
		"transforms=cast", "transforms.cast.type=org.apache.kafka.connect.transforms.Cast$Key", "transforms.cast.spec=id:int32")...)
	name, worker := c.Config["name"], cluster.Start()
	worker.Must(http.MethodPut, "/connectors/"+name+"/config", c.Config)
	c.AwaitSender("")
	c.Source.Exec("INSERT INTO t VALUES ('one')", "INSERT INTO t VALUES ('2')")
	awaitFailure(t, worker.API, name, "public.t")
	c.MustHave("t", "id")

	worker.Must(http.MethodPatch, "/connectors/"+name+"/config", `{"errors.tolerance": "all"}`)
	worker.AwaitOutput("a record is skipped")
	c.Source.Exec("DELETE FROM t WHERE id = 'one'")
	rig.Eventually(t, func() error { return c.Converged("t", "id") })
	c.MustHave("t", "id", "c 2")
	worker.AwaitStates(name, "RUNNING", "RUNNING")
}

func TestProvidedPasswordIsReadAgainAndNeverShown(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, setups.ThroughKafka.Broker(t), "config.providers=dir", "config.providers.dir.class=org.apache.kafka.common.config.provider.DirectoryConfigProvider")
	dir, role := t.TempDir(), rig.UniqueName()
	source := rig.NewSource(t, fixture.OneTable, "CREATE ROLE "+role+" LOGIN SUPERUSER")
	setPassword := func(password string) {
		source.Exec("ALTER ROLE " + role + " PASSWORD '" + password + "'")
		next := filepath.Join(dir, "next")
		if err := errors.Join(os.WriteFile(next, []byte(password), 0o600), os.Rename(next, filepath.Join(dir, "password"))); err != nil {
			t.Fatal(err)
		}
	}
	c := rig.NewCapture(t, source, cluster.Broker, rig.UniqueName(), "database.user="+role, "database.password=${dir:"+dir+":password}")
	path, worker := "/connectors/"+c.Config["name"], cluster.Start()
	setPassword("hunter2")
	shown := worker.Must(http.MethodPut, path+"/config", c.Config)
	sender := c.AwaitSender("")
	if err := os.Remove(filepath.Join(dir, "password")); err != nil {
		t.Fatal(err)
	}
	source.Exec("SELECT pg_terminate_backend(" + sender + ")")
	awaitFailure(t, worker.API, c.Config["name"], "has no value")
	setPassword("hunter3")
	c.AwaitSender(sender)

	shown += worker.Must(http.MethodGet, path+"/tasks", nil) + worker.Must(http.MethodPut, "/connector-plugins/Postgres/config/validate", c.Config)
	c.Set("database.dbname=${dir:" + dir + ":password}")
	code, refusal := worker.Call(http.MethodPut, path+"/config", c.Config)
	worker.Stop()
	shown += refusal + worker.Wait().Stderr + fmt.Sprint(rig.LastValues(t, cluster.Broker, cluster.Configs), rig.LastValues(t, cluster.Broker, cluster.Statuses))
	if code != http.StatusBadRequest || strings.Contains(shown, "hunter") {
		t.Errorf("%d: %s", code, shown)
	}
}

func TestFailureShowsEverywhereAfterTheStatusTopicIsReplaced(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, setups.ThroughKafka.Broker(t))
	c := rig.NewCapture(t, rig.NewSource(t, fixture.OneTable), cluster.Broker, rig.UniqueName())
	name, workers := c.Config["name"], []*rig.Worker{cluster.Start(), cluster.Start()}
	workers[0].Must(http.MethodPut, "/connectors/"+name+"/config", c.Config)
	rig.Owner(name, workers...)

	admin := kadm.NewClient(rig.KafkaClient(t, cluster.Broker))
	if _, err := admin.DeleteTopic(t.Context(), cluster.Statuses); err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, func() error {
		_, err := admin.CreateTopic(t.Context(), 1, 1, nil, cluster.Statuses)
		return err
	})
	c.Source.Exec("INSERT INTO t VALUES (3, repeat('x', 2000000))")
	for _, w := range workers {
		awaitFailure(t, w.API, name, "max.message.bytes")
		w.AwaitHealth("healthy")
	}
}

func TestWorkerWaitsForABrokerThatStartsAfterIt(t *testing.T) {
	setups.OnNone(t)
	address := fixture.ClosedAddress(t)
	worker := rig.NewCluster(t, address).Launch()
	worker.AwaitOutput("waiting for Kafka")
	if code, reply := worker.Call(http.MethodGet, "/health", nil); code != http.StatusServiceUnavailable {
		t.Errorf("/health gives %d %s", code, reply)
	}
	broker, err := kfake.NewCluster(kfake.Ports(int(netip.MustParseAddrPort(address).Port())))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	worker.AwaitHealth("healthy")
}

func TestPauseAtAnyMomentOfAStartIsNoFailure(t *testing.T) {
	t.Parallel()
	c := fixture.ConnectorOn(t, rig.NewSource(t, fixture.OneTable)).Start()
	name, worker := c.Config["name"], rig.AsWorker(c.Process)
	for round := range 60 {
		worker.Must(http.MethodPut, "/connectors/"+name+"/pause", nil)
		worker.AwaitStates(name, "PAUSED", "PAUSED")
		worker.Must(http.MethodPut, "/connectors/"+name+"/resume", nil)
		time.Sleep(time.Duration(round) * 300 * time.Microsecond)
	}
	c.Source.Exec("INSERT INTO t VALUES (3)")
	c.CatchUp()
	c.MustHave("t", "id", "r 1", "r 2", "c 3")
}
