package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
)

const workerProperties = `
bootstrap.servers=%s
group.id=%s
config.storage.topic=%[2]s-configs
offset.storage.topic=%[2]s-offsets
status.storage.topic=%[2]s-status
config.storage.replication.factor=1
offset.storage.replication.factor=1
status.storage.replication.factor=1
offset.storage.partitions=3
status.storage.partitions=1
offset.flush.interval.ms=200
scheduled.rebalance.max.delay.ms=0
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
`

func groupProperties(broker, group string) []string {
	return strings.Fields(fmt.Sprintf(workerProperties, broker, group))
}

// Cluster is a group of distributed workers, of either product, that belongs to one test.
type Cluster struct {
	t             testing.TB
	Broker, Group string
	// The names of its topics
	Configs, Offsets, Statuses string
	// Properties are those of every worker, each key=value. The last of a key counts.
	Properties []string
	// Environment and Access are for Tailrace's workers.
	Environment []string
	Access      Access
}

// NewCluster returns a cluster without workers, which have the given properties besides the usual.
func NewCluster(t testing.TB, broker string, properties ...string) *Cluster {
	group := UniqueName()
	return &Cluster{
		t: t, Broker: broker, Group: group, Configs: group + "-configs", Offsets: group + "-offsets", Statuses: group + "-status",
		Properties: slices.Concat(groupProperties(broker, group), []string{"session.timeout.ms=6000", "heartbeat.interval.ms=500"}, properties),
	}
}

// Members returns the ids of the group's members, in order.
func (c *Cluster) Members() (ids []string) {
	c.t.Helper()
	client := KafkaClient(c.t, c.Broker)
	defer client.Close()
	groups, err := kadm.NewClient(client).DescribeGroups(c.t.Context(), c.Group)
	must(c.t, cmp.Or(err, groups.Error()))
	for _, member := range groups[c.Group].Members {
		ids = append(ids, member.MemberID)
	}
	return ids
}

// AwaitEmpty waits for the broker to give up on the workers that were killed.
func (c *Cluster) AwaitEmpty() {
	c.t.Helper()
	Eventually(c.t, func() error {
		if members := c.Members(); len(members) > 0 {
			return fmt.Errorf("the group still has %q", members)
		}
		return nil
	})
}

// Worker is `tailrace connect` in a Cluster.
type Worker struct {
	*Process
	API
}

var servedAt = regexp.MustCompile(`"serving the API" at=https?://(\S+)\n`)

// Launch starts a worker with more properties, and returns once it listens: on
// a free port, unless they say otherwise.
func (c *Cluster) Launch(properties ...string) *Worker {
	c.t.Helper()
	file := filepath.Join(c.t.TempDir(), "worker.properties")
	properties = slices.Concat([]string{"listeners=http://127.0.0.1:0", "tailrace.files.dir=" + os.TempDir()}, c.Properties, properties)
	must(c.t, os.WriteFile(file, []byte(strings.Join(properties, "\n")+"\n"), 0o600))
	w := AsWorker(StartWith(c.t, c.Environment, "connect", file))
	w.Access = c.Access
	return w
}

// AsWorker waits for a process to serve the API.
func AsWorker(p *Process) *Worker {
	p.t.Helper()
	return &Worker{p, newAPI(p.t, servedAt.FindStringSubmatch(p.AwaitOutput("serving the API"))[1])}
}

// Start is Launch, and returns once the worker has joined the group.
func (c *Cluster) Start(properties ...string) *Worker {
	c.t.Helper()
	w := c.Launch(properties...)
	w.AwaitHealth("healthy")
	return w
}

// AwaitHealth waits for /health to give 200 and a status, and returns the message.
func (w *Worker) AwaitHealth(status string) string {
	t := w.API.t
	t.Helper()
	var health struct{ Status, Message string }
	Eventually(t, func() error {
		if w.Ended() {
			t.Fatal("tailrace has ended")
		}
		answer, err := w.Send(http.MethodGet, "/health", "", "")
		if err == nil && (answer.Code != http.StatusOK || json.Unmarshal([]byte(answer.Body), &health) != nil || health.Status != status) {
			return fmt.Errorf("the worker is not %s: %d %s", status, answer.Code, answer.Body)
		}
		return err
	})
	return health.Message
}

// Owner returns the one of the given workers on which a connector's task runs, once they all say so.
func Owner(connector string, workers ...*Worker) (owner *Worker) {
	t := workers[0].API.t
	t.Helper()
	Eventually(t, func() error {
		owner = nil
		for _, w := range workers {
			tasks := w.Status(connector).Tasks
			i := slices.IndexFunc(workers, func(w *Worker) bool { return slices.Equal(tasks, []State{{State: "RUNNING", WorkerID: w.Address}}) })
			if i < 0 || (owner != nil && owner != workers[i]) {
				return fmt.Errorf("%s says of %s: %v", w.Address, connector, tasks)
			}
			owner = workers[i]
		}
		return nil
	})
	return owner
}

// JVMWorker is Kafka Connect in a Cluster.
type JVMWorker struct {
	API
	// Own are its properties beyond the cluster's. A Worker that is given them takes its very place.
	Own     []string
	connect *peer.Connect
}

// StartJVM starts Kafka Connect with a release of Debezium such as 3.7, and
// returns once that has joined the group. The broker must be Apache Kafka.
func (c *Cluster) StartJVM(release string, properties ...string) *JVMWorker {
	c.t.Helper()
	connect, err := peer.StartConnect(c.t.Context(), release, slices.Concat(c.Properties, properties)...)
	must(c.t, err)
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("Kafka Connect at %s said:\n%s", connect.Address, connect.Log())
		}
		must(c.t, connect.Stop())
	})
	return &JVMWorker{API{t: c.t, Address: connect.Address, JVM: true}, slices.Concat(properties, connect.Own), connect}
}

// Stop asks the worker to stop, and waits for that.
func (w *JVMWorker) Stop() { w.connect.Signal(syscall.SIGTERM) }

// Kill is kill -9.
func (w *JVMWorker) Kill() { w.connect.Signal(syscall.SIGKILL) }
