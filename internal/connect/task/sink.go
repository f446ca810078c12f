package task

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/deadletter"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// maxTasks is far more tasks than a sink benefits from.
const maxTasks = 1024

// Tasks returns how many tasks a connector has. Only a sink can have several, since one task reads a database's log.
func Tasks(config properties.Set) int {
	n, _ := strconv.Atoi(strings.TrimSpace(config["tasks.max"]))
	if class := FindClass(config["connector.class"]); class == nil || class.NewSink == nil || n < 1 || n > maxTasks {
		return 1
	}
	return n
}

// sinkConnector takes records from Kafka to a store. Its tasks share the partitions, as members of one consumer group.
type sinkConnector struct {
	base
	sink     plugin.Sink
	topics   kafka.Subscription
	consumer consumerConfig
	// deadLetters has an empty Topic if there is no dead-letter queue.
	deadLetters deadletter.Config
}

type consumerConfig struct {
	cluster kafka.Cluster
	group   string
	options []kgo.Opt
	// refreshInterval is how often topics are listed to find new ones.
	refreshInterval time.Duration
}

func (c consumerConfig) groupACL() kafka.ACL { return kafka.Read.OnGroup(c.group) }

func newSinkConnector(b base, sink plugin.Sink, v properties.Values) *sinkConnector {
	c := &sinkConnector{base: b, sink: sink, topics: ReadSubscription(v)}
	c.chain = transform.NewForSink(v.Section)
	consumer, cluster, _ := b.host.readClient(v.Section, "consumer", consumerDefinitions)
	c.consumer = readConsumer(consumer, cluster, b.name)
	if v.Int("tasks.max") > maxTasks {
		v.Fail("tasks.max", "is more than %d", maxTasks).WithFix("lower it")
	}

	const prefix = "errors.deadletterqueue."
	c.deadLetters = deadletter.Config{
		Topic: v.Text(prefix + "topic.name"), Replicas: int16(min(v.AtLeast(prefix+"topic.replication.factor", -1), 1<<10)),
		ContextHeaders: v.Bool(prefix + "context.headers.enable"), Connector: b.name,
	}
	producer, cluster, _ := b.host.readClient(v.Section, "producer", producerDefinitions)
	c.deadLetters.Cluster, c.deadLetters.AssumedBytes = cluster, int32(producer.AtLeast("max.request.size", 1024))
	c.deadLetters.Admin = b.host.readAdmin(v.Section, cluster)
	switch read, _ := c.topics.Has(c.deadLetters.Topic); {
	case c.deadLetters.Topic == "":
	case read:
		v.Fail(prefix+"topic.name", "is among the topics that the connector reads").WithFix("choose another")
	case !b.tolerant:
		v.Warn(prefix+"topic.name", "is not used").WithFix("to use it, set errors.tolerance=all")
		c.deadLetters.Topic = ""
	}
	return c
}

// ReadSubscription reads a sink's topics or topics.regex.
func ReadSubscription(v properties.Values) kafka.Subscription {
	names, expr := v.List("topics"), v.Text("topics.regex")
	if (names == nil) == (expr == "") {
		v.Fail("topics", "is required, or else topics.regex").WithFix("set just one of the two")
	}
	s, err := kafka.NewSubscription(names, expr)
	if err != nil {
		v.Fail("topics.regex", "%w", err)
	}
	return s
}

func readConsumer(v properties.Values, cluster kafka.Cluster, connector string) consumerConfig {
	cfg := consumerConfig{cluster: cluster, group: "connect-" + connector, refreshInterval: v.MillisAtLeast("metadata.max.age.ms", 100)}
	if v.Text("group.id") != "" {
		cfg.group = v.Text("group.id")
	}
	start := map[string]kgo.Offset{"earliest": kgo.NewOffset().AtStart(), "latest": kgo.NewOffset().AtEnd(), "none": kgo.NewOffset().AtCommitted()}
	isolation := map[string]kgo.IsolationLevel{"read_committed": kgo.ReadCommitted(), "read_uncommitted": kgo.ReadUncommitted()}
	session := v.MillisAtLeast("session.timeout.ms", 1000)
	cfg.options = append(kafka.BoundedFetches(),
		kgo.ClientID(v.Text("client.id")),
		kgo.ConsumerGroup(cfg.group),
		kgo.Balancers(kgo.CooperativeStickyBalancer(), kgo.RangeBalancer()), // A JVM task supports one of these too.
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
		kgo.SessionTimeout(session),
		kgo.HeartbeatInterval(min(v.MillisAtLeast("heartbeat.interval.ms", 1), session/3)),
		kgo.RebalanceTimeout(min(max(session, v.Millis("max.poll.interval.ms")), 24*time.Hour)),
		kgo.MetadataMaxAge(min(cfg.refreshInterval, time.Hour)),
		kgo.ConsumeStartOffset(start[v.Text("auto.offset.reset")]),
		kgo.FetchIsolationLevel(isolation[v.Text("isolation.level")]),
	)
	return cfg
}

func (c *sinkConnector) Probe(ctx context.Context, report *properties.Report) {
	c.sink.Probe(ctx, c.config.Section(report))
	c.config.RedactReport(report)
}

func (c *sinkConnector) CheckConflicts(other Connector, report *properties.Report) {
	if other, ok := other.(*sinkConnector); ok && other.consumer.group == c.consumer.group {
		c.config.Section(report).Fail("name", "this connector and %s would share a consumer group", other.name).WithFix("give each its own")
	}
}

func (c *sinkConnector) RetryPolicy() RetryPolicy {
	return RetryPolicy{MaxRetries: -1, RetryWait: c.sink.RetryWait(), StallFix: "check the brokers, the schema registry and the store"}
}

// attachMeter registers the connector's pipeline stages with a meter, and copies its warnings there.
func (c *sinkConnector) attachMeter(m *metrics.Meter) {
	c.log = m.Tee(c.log)
	m.Route(
		metrics.Stage{Name: metrics.SourceStage, Address: c.config.Redact("kafka://" + strings.Join(c.consumer.cluster.Seeds, ",")), Unit: metrics.Records},
		metrics.Stage{Name: metrics.StoreStage, Address: c.config.Redact(c.sink.Address()), Unit: metrics.Records},
	)
}

// Guard has nothing to monitor, since a stopped sink does not make a topic retain more.
func (c *sinkConnector) Guard(_ context.Context, m *metrics.Meter) (stop func()) {
	c.attachMeter(m)
	return func() {}
}
