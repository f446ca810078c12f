package task

import (
	"context"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/converter"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// sourceConnector takes a connector's records to Kafka.
type sourceConnector struct {
	base
	source plugin.Connector

	producer    producerConfig
	admin       *kafka.Cluster // nil if the producer's cluster is used
	topicRules  []topicRule
	offsetTopic string
}

func newSourceConnector(b base, source plugin.Connector, v properties.Values) *sourceConnector {
	h, c := b.host, &sourceConnector{base: b, source: source, topicRules: readTopicRules(v), offsetTopic: v.Text("offsets.storage.topic")}
	producer, cluster, _ := h.readClient(v.Section, "producer", producerDefinitions)
	c.producer = readProducer(producer, cluster)
	c.admin = h.readAdmin(v.Section, cluster)
	c.chain = transform.New(v.Section, source.Profile().Release)

	if v.Text("exactly.once.support") == "required" && !h.exactlyOnce {
		v.Fail("exactly.once.support", "is required, and the worker does not offer it").
			WithFix("give every worker exactly.once.source.support=enabled")
	}
	if c.offsetTopic != "" && slices.Contains([]string{h.Topic("config").Name, h.Topic("status").Name}, c.offsetTopic) {
		v.Fail("offsets.storage.topic", "is the worker's config or status topic").WithFix("choose another")
	}
	if !h.createsTopics && c.topicRules != nil {
		v.Warn("topic.creation.default.partitions", "is ignored, since the worker has topic.creation.enable=false")
		c.topicRules = nil
	}
	return c
}

func (c *sourceConnector) RetryPolicy() RetryPolicy {
	settings := c.source.Profile()
	return RetryPolicy{
		MaxRetries: settings.MaxRetries, RetryWait: settings.RetryWait,
		StallFix: "check the brokers, and the database for a lock, a long transaction, a slot in use or a dead connection; Postgres retains WAL meanwhile",
	}
}

func (c *sourceConnector) Probe(ctx context.Context, report *properties.Report) {
	c.source.Probe(ctx, c.config.Section(report))
	c.config.RedactReport(report)
}

func (c *sourceConnector) CheckConflicts(with Connector, report *properties.Report) {
	other, isSource := with.(*sourceConnector)
	if !isSource {
		return
	}
	if shared := c.source.Conflict(other.source); shared != "" {
		c.config.Section(report).Fail("name", "this connector and %s would share %s", other.name, c.config.Redact(shared)).WithFix("give each its own")
	}
}

// attachMeter registers the connector's pipeline stages with a meter, and copies its warnings there.
func (c *sourceConnector) attachMeter(m *metrics.Meter) {
	c.log = m.Tee(c.log)
	m.Route(
		metrics.Stage{Name: metrics.SourceStage, Address: c.config.Redact(c.source.Address()), Unit: metrics.Bytes},
		metrics.Stage{Name: metrics.KafkaStage, Address: c.config.Redact(strings.Join(c.producer.cluster.Seeds, ",")), Unit: metrics.Changes},
	)
}

func (c *sourceConnector) Guard(ctx context.Context, m *metrics.Meter) (stop func()) {
	c.attachMeter(m)
	return c.source.Guard(ctx, m, c.log)
}

func (c *sourceConnector) Run(ctx context.Context, _ int, lease Lease, watcher Watcher) error {
	c.attachMeter(watcher.Meter())
	out, err := c.openOutput(ctx, lease, watcher)
	if err != nil {
		return c.redact(err)
	}
	defer out.close()
	task := plugin.Task{
		Output: out, CheckLease: lease.Check, StoreInterval: c.host.storeInterval, Started: watcher.Started, Alive: watcher.Alive, Meter: watcher.Meter(), Logger: c.log,
		Schemaless:    c.chain.RoutesOnly() && converter.IsPlainJSON(c.converters[converter.Value]),
		FillsDefaults: c.chain.RoutesOnly() && converter.FillsDefaults(c.converters[converter.Value]),
		// Consumers expect the "false" that Connect's converter makes of Debezium's null.
		MarksStreamed: converter.NullsOf(c.converters[converter.Value]).AsInConnect != "",
	}
	if c.host.group != "" {
		task.Identity = strings.Join([]string{c.host.ClusterID, c.host.group, c.name}, "\n")
	}
	return c.redact(c.source.Run(ctx, task))
}
