//go:build interop

package acls

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailrace-cdc/tailrace/e2e/internal/fixture"
	"github.com/tailrace-cdc/tailrace/e2e/internal/peer"
	"github.com/tailrace-cdc/tailrace/e2e/internal/rig"
)

// signedIn prepares a standalone worker that signs in as a user, with more properties.
func signedIn(c *rig.Capture, user *rig.KafkaUser, properties ...string) *rig.Tailrace {
	worker := c.Tailrace()
	for _, property := range slices.Concat(properties, user.Properties, []string{"bootstrap.servers=" + user.Broker}) {
		key, value, _ := strings.Cut(property, "=")
		worker.Worker[key] = value
	}
	return worker
}

func checkArgs(worker *rig.Tailrace) []string {
	workerFile, connectorFile := worker.Files()
	return []string{connectorFile, "--worker-file", workerFile}
}

// capturing returns the trial of a source connector whose table has two rows.
func capturing(t *testing.T, worker *rig.Tailrace, table string, acls ...[]peer.ACL) trial {
	return trial{name: worker.Prefix(), acls: slices.Concat(acls...), checkArgs: checkArgs(worker), start: worker.Launch, finish: func(p *rig.Process) {
		p.AwaitOutput("msg=streaming")
		worker.CatchUp()
		rig.Eventually(t, func() error {
			if records := worker.Records(table); len(records) != 2 {
				return fmt.Errorf("the topic has %d records", len(records))
			}
			return nil
		})
		p.Stop()
	}}
}

func postgresCapture(t *testing.T, properties ...string) *rig.Capture {
	return rig.NewCapture(t, rig.NewSource(t, fixture.OneTable), openAddress(t), rig.UniqueName(), properties...)
}

func TestDistributedWorkerWithExactlyOnceAndTopicCreation(t *testing.T) {
	tryEachACL(t, func(t *testing.T, user *rig.KafkaUser) trial {
		cluster, capture := rig.NewCluster(t, user.Broker, "exactly.once.source.support=enabled"), postgresCapture(t, fixture.InOrder...)
		worker := signedIn(capture, user, cluster.Properties...)
		delete(worker.Worker, "offset.storage.file.filename")
		return capturing(t, worker, ".public.t", peer.WorkerACLs(cluster.Group, cluster.Configs, cluster.Offsets, cluster.Statuses),
			peer.SourceConnectorACLs(capture.Prefix()), peer.ExactlyOnceACLs(cluster.Group, capture.Config["name"]))
	})
}

func TestSignalsAndTopicsThatTheBrokersCreate(t *testing.T) {
	tryEachACL(t, func(t *testing.T, user *rig.KafkaUser) trial {
		capture := postgresCapture(t, append(user.Under("signal.consumer."), "signal.enabled.channels=kafka", "signal.kafka.bootstrap.servers="+user.Broker,
			"signal.kafka.groupId=${prefix}-signals", "transforms=flat", "transforms.flat.type=io.debezium.transforms.ExtractNewRecordState")...)
		capture.SendSignal(`{"type": "log", "data": {"message": "the signal has come"}}`)
		prefix := capture.Prefix()
		path := capturing(t, signedIn(capture, user), ".public.t", peer.SourceConnectorACLs(prefix), peer.SignalACLs(prefix+"-signal", prefix+"-signals"))
		finish := path.finish
		path.finish = func(p *rig.Process) {
			p.AwaitOutput("the signal has come")
			finish(p)
		}
		return path
	})
}

func TestMySQLConnector(t *testing.T) {
	tryEachACL(t, func(t *testing.T, user *rig.KafkaUser) trial {
		db := rig.NewMySQL(t, rig.SharedMariaDB(t), "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
		capture := db.Capture(openAddress(t), rig.UniqueName(), append(user.Under("schema.history.internal.producer."),
			"schema.history.internal.kafka.bootstrap.servers="+user.Broker, "schema.history.internal.kafka.topic=history-${prefix}")...)
		prefix := capture.Prefix()
		return capturing(t, signedIn(capture, user), "."+db.Name+".t", peer.SourceConnectorACLs(prefix), peer.MySQLConnectorACLs(prefix, "history-"+prefix))
	})
}

// Debezium needs no more than this, and cannot read the topic's limit either.
func TestWriteIsEnoughForATopicThatExists(t *testing.T) {
	t.Parallel()
	capture := postgresCapture(t, fixture.InOrder...)
	topic := capture.Prefix() + ".public.t"
	if _, err := kadm.NewClient(rig.KafkaClient(t, capture.Broker)).CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("4000000")}, topic); err != nil {
		t.Fatal(err)
	}
	user := rig.NewKafkaUser(t, peer.OnTopics("Write", topic))
	worker := signedIn(capture, user)
	fixture.MustFind(t, fixture.Check(t, checkArgs(worker)...), "ok ACLs: the producer has the ACLs")
	worker.Start()
	fixture.MustConverge(t, worker, "t", "id", "v")

	capture.Source.Exec("INSERT INTO t VALUES (3, repeat('x', 2000000))")
	describeConfigs := peer.OnTopics("DescribeConfigs", topic)
	mustName(t, worker.AwaitOutput("max.request.size"), describeConfigs[0])
	worker.Wait()
	user.Grant(describeConfigs...)
	worker.Start()
	fixture.MustConverge(t, worker, "t", "id", "v")
	worker.Stop()
}

// As in Connect, the producer needs no Create if the admin client is another user, and that user needs no Write.
func TestAdminClientCreatesTheTopics(t *testing.T) {
	t.Parallel()
	capture := postgresCapture(t, fixture.InOrder...)
	topics := capture.Prefix() + ".*"
	producer, admin := rig.NewKafkaUser(t, peer.OnTopics("Write", topics)), rig.NewKafkaUser(t, peer.OnTopics("Create", topics))
	worker := signedIn(capture, producer, admin.Under("admin.")...)
	fixture.MustFind(t, fixture.Check(t, checkArgs(worker)...), "ok ACLs: the producer has the ACLs")
	worker.Start()
	fixture.MustConverge(t, worker, "t", "id", "v")
	worker.Stop()
}

// storing returns a worker with an S3 sink, whose topic has a good record and a bad one.
func storing(t *testing.T, user *rig.KafkaUser) (*rig.Tailrace, *rig.Sink, []peer.ACL) {
	topic := rig.NewTopic(t, openAddress(t), rig.UniqueName(), 1)
	topic.Write(0, "1 {not JSON", `2 {"id":2}`)
	sink := rig.NewSink(t, "topics="+topic.Name, "flush.size=1", "errors.tolerance=all",
		"errors.deadletterqueue.topic.name=dead-"+topic.Name, "errors.deadletterqueue.topic.replication.factor=1")
	worker := signedIn(sink.Standalone(openAddress(t)), user)
	return worker, sink, append(peer.SinkACLs(sink.Name, topic.Name), peer.DeadLetterACLs("dead-"+topic.Name)...)
}

func TestS3SinkWithDeadLetters(t *testing.T) {
	tryEachACL(t, func(t *testing.T, user *rig.KafkaUser) trial {
		worker, sink, acls := storing(t, user)
		topic := sink.Config["topics"]
		return trial{name: topic, acls: acls, checkArgs: checkArgs(worker), start: worker.Launch, finish: func(p *rig.Process) {
			sink.AwaitCommitted(openAddress(t), topic)
			objects, letters := slices.Collect(maps.Values(sink.Objects())), rig.ReadTopics(t, openAddress(t), "dead-"+topic)
			if len(objects) != 1 || string(objects[0]) != `{"id":2}`+"\n" || len(letters) != 1 {
				t.Errorf("got the objects %q, and %d dead letters", objects, len(letters))
			}
			p.Stop()
		}}
	})
}

func TestResettingASinksOffsetsNeedsDeleteOnItsGroup(t *testing.T) {
	t.Parallel()
	user := rig.NewKafkaUser(t)
	worker, sink, acls := storing(t, user)
	user.Grant(acls...)
	api := rig.AsWorker(worker.Launch()).API
	sink.AwaitCommitted(openAddress(t), sink.Config["topics"])
	api.Must(http.MethodPut, sink.Path+"/stop", nil)
	api.AwaitStates(sink.Name, "STOPPED")
	api.Must(http.MethodPatch, sink.Path+"/offsets",
		`{"offsets": [{"partition": {"kafka_topic": "`+sink.Config["topics"]+`", "kafka_partition": 0}, "offset": {"kafka_offset": 1}}]}`)

	deletion := peer.OnGroup("Delete", "connect-"+sink.Name)
	_, reply := api.Call(http.MethodDelete, sink.Path+"/offsets", nil)
	mustName(t, reply, deletion[0])
	user.Grant(deletion...)
	api.Must(http.MethodDelete, sink.Path+"/offsets", nil)
}
