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

// sourceJob takes a connector's records to Kafka.
type sourceJob struct {
	core
	connector plugin.Connector

	producer    producerConfig
	admin       *kafka.Cluster // nil for the producer's
	topicRules  []topicRule
	offsetTopic string
}

func newSourceJob(c core, source plugin.Connector, v properties.Values) *sourceJob {
	h, j := c.host, &sourceJob{core: c, connector: source, topicRules: readTopicRules(v), offsetTopic: v.Text("offsets.storage.topic")}
	producer, cluster, _ := h.readClient(v.Section, "producer", producerDefinitions)
	j.producer = readProducer(producer, cluster)
	if _, cluster, given := h.readClient(v.Section, "admin", adminDefinitions); given && slices.Equal(cluster.Seeds, j.producer.cluster.Seeds) {
		j.admin = &cluster
	}
	j.chain = transform.New(v.Section, source.Profile().Release)

	if v.Text("exactly.once.support") == "required" && !h.exactlyOnce {
		v.Fail("exactly.once.support", "is required, and the worker does not offer it").
			WithFix("give every worker exactly.once.source.support=enabled")
	}
	if j.offsetTopic != "" && slices.Contains([]string{h.Topic("config").Name, h.Topic("status").Name}, j.offsetTopic) {
		v.Fail("offsets.storage.topic", "is the worker's config or status topic").WithFix("choose another")
	}
	if !h.createsTopics && j.topicRules != nil {
		v.Warn("topic.creation.default.partitions", "is ignored, since the worker has topic.creation.enable=false")
		j.topicRules = nil
	}
	return j
}

func (j *sourceJob) RetryPolicy() RetryPolicy {
	settings := j.connector.Profile()
	return RetryPolicy{
		MaxRetries: settings.MaxRetries, RetryWait: settings.RetryWait,
		StallFix: "check the brokers, and the database for a lock, a long transaction, a slot in use or a dead connection; Postgres retains WAL meanwhile",
	}
}

func (j *sourceJob) Probe(ctx context.Context, report *properties.Report) {
	j.connector.Probe(ctx, j.config.Section(report))
	j.config.RedactReport(report)
}

func (j *sourceJob) CheckConflicts(with Job, report *properties.Report) {
	other, isSource := with.(*sourceJob)
	if !isSource {
		return
	}
	if contested := j.connector.Conflict(other.connector); contested != "" {
		j.config.Section(report).Fail("name", "this connector and %s would share %s", other.name, j.config.Redact(contested)).WithFix("give each its own")
	}
}

// measure has a meter show the job's stages, and keep its warnings.
func (j *sourceJob) measure(m *metrics.Meter) {
	j.log = m.Tee(j.log)
	m.Route(
		metrics.Stage{Name: metrics.SourceStage, Place: j.config.Redact(j.connector.Address()), Unit: metrics.Bytes},
		metrics.Stage{Name: metrics.KafkaStage, Place: j.config.Redact(strings.Join(j.producer.cluster.Seeds, ",")), Unit: metrics.Changes},
	)
}

func (j *sourceJob) Guard(ctx context.Context, m *metrics.Meter) (stop func()) {
	j.measure(m)
	return j.connector.Guard(ctx, m, j.log)
}

func (j *sourceJob) Run(ctx context.Context, _ int, lease Lease, watcher Watcher) error {
	j.measure(watcher.Meter())
	out, err := j.openOutput(ctx, lease, watcher)
	if err != nil {
		return j.redact(err)
	}
	defer out.close()
	task := plugin.Task{
		Output: out, CheckLease: lease.Check, StoreInterval: j.host.storeInterval, Started: watcher.Started, Alive: watcher.Alive, Meter: watcher.Meter(), Logger: j.log,
		Schemaless:    j.chain.RoutesOnly() && converter.IsPlainJSON(j.converters[converter.Value]),
		FillsDefaults: j.chain.RoutesOnly() && converter.FillsDefaults(j.converters[converter.Value]),
		// Consumers expect the "false" that Connect's converter makes of Debezium's null.
		MarksStreamed: converter.NullsOf(j.converters[converter.Value]).AsInConnect != "",
	}
	if j.host.group != "" {
		task.Identity = strings.Join([]string{j.host.ClusterID, j.host.group, j.name}, "\n")
	}
	return j.redact(j.connector.Run(ctx, task))
}
