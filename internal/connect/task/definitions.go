package task

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

var choices = strings.Fields

// HostDefinitions are the worker's properties that NewHost reads, apart from those in auth.Definitions.
var HostDefinitions = slices.Concat(properties.Definitions{
	{Name: "bootstrap.servers", Kind: properties.List, Required: true},
	{Name: "offset.storage.file.filename"},
	{Name: "offset.storage.topic"},
	{Name: "offset.storage.partitions", Kind: properties.Int, Default: "25"},
	{Name: "offset.storage.replication.factor", Kind: properties.Int, Default: "3"},
	{Name: "offset.storage.*"},
	{Name: "offset.flush.interval.ms", Kind: properties.Int, Default: "60000", Note: "Offsets are stored at least every second while records flow, and every 5 seconds when none do."},
	{Name: "topic.creation.enable", Kind: properties.Bool, Default: "true"},
	{Name: "producer.*", Note: "See the producer's table."},
	{Name: "consumer.*", Note: "See the consumer's table."},
	{Name: "admin.*", Note: "These brokers and security settings are used to create topics. If none is set, the producer's are used."},
	{Name: "connector.client.config.override.policy", Default: "All", Choices: choices("All None Principal Allowlist")},
	{Name: "connector.client.config.override.allowlist", Kind: properties.List},
	{Name: filesKey, Kind: properties.List, Note: "Tailrace only. The folders in which [a config may name files](../guides/workers.md#files)."},
	{Name: "exactly.once.source.support", Default: "disabled", Choices: choices("disabled preparing enabled")},
}, converterDefinitions)

var converterDefinitions = properties.Definitions{
	{Name: "key.converter"}, {Name: "key.converter.*"},
	{Name: "value.converter"}, {Name: "value.converter.*"},
	{Name: "header.converter"}, {Name: "header.converter.*"},
}

var identity = properties.Definitions{
	{Name: "name", Required: true},
	{Name: "connector.class", Required: true},
	{Name: "tasks.max", Kind: properties.Int, Default: "1", Note: "A database's log is read by one task."},
}

// Definitions are the properties that Connect gives every connector.
var Definitions = slices.Concat(identity, properties.Definitions{
	{Name: "transforms", Kind: properties.List}, {Name: "transforms.*"},
	{Name: "predicates", Kind: properties.List}, {Name: "predicates.*"},
	{Name: "producer.override.*", Note: "See the producer's table."},
	{Name: "admin.override.*"},
	{Name: "errors.tolerance", Default: "none", Choices: choices("none all"), Note: "A record that is skipped is always logged."},
	{Name: "errors.retry.*", Support: properties.Ignored, Note: "Transient failures are retried, and never skipped. A source retries as often as errors.max.retries says."},
}, converterDefinitions, properties.IgnoredKeys(`tasks.max.enforce errors.log.* config.action.reload connector.plugin.version`))

// SourceDefinitions are the further properties that Connect gives every source connector.
var SourceDefinitions = slices.Concat(properties.Definitions{
	{Name: "topic.creation.groups", Kind: properties.List},
	{Name: "topic.creation.*"},
	{Name: "exactly.once.support", Default: "requested", Choices: choices("requested required")},
	{Name: "transaction.boundary*", Support: properties.Ignored, Note: "A Kafka transaction ends at the end of a source transaction, about ten times a second."},
	{Name: "offsets.storage.topic"},
}, properties.IgnoredKeys(`errors.deadletterqueue.* consumer.override.*`))

// SinkDefinitions are the further properties that Connect gives every sink connector.
var SinkDefinitions = properties.Definitions{
	{Name: "topics", Kind: properties.List},
	{Name: "topics.regex"},
	{Name: "consumer.override.*", Note: "See the consumer's table."},
	{Name: "errors.deadletterqueue.topic.name"},
	{Name: "errors.deadletterqueue.topic.replication.factor", Kind: properties.Int, Note: "-1 means the brokers' default. Without it, three replicas take the place of a default of one, if there are three brokers."},
	{Name: "errors.deadletterqueue.context.headers.enable", Kind: properties.Bool, Default: "false"},
}

// DefinitionsFor returns all the properties that Connect gives a connector of a class.
func DefinitionsFor(class *plugin.Class) properties.Definitions {
	switch {
	case class.NewSink != nil:
		return slices.Concat(Definitions, SinkDefinitions)
	case class.New != nil:
		return slices.Concat(Definitions, SourceDefinitions)
	default:
		return identity
	}
}

// ConsumerDefinitions are a consumer's properties, apart from those in auth.Definitions.
var ConsumerDefinitions = slices.Concat(properties.Definitions{
	{Name: "bootstrap.servers", Kind: properties.List},
	{Name: "group.id", Note: "connect-NAME by default."},
	{Name: "client.id", Default: "tailrace"},
	{Name: "auto.offset.reset", Default: "earliest", Choices: choices("earliest latest none"), Note: "It applies only when the group has no offset. An offset that has expired fails the task."},
	{Name: "isolation.level", Default: "read_committed", Choices: choices("read_committed read_uncommitted"), Note: "Connect's default is read_uncommitted."},
	{Name: "session.timeout.ms", Kind: properties.Int, Default: "10000"},
	{Name: "heartbeat.interval.ms", Kind: properties.Int, Default: "3000"},
	{Name: "max.poll.interval.ms", Kind: properties.Int, Default: "300000"},
	{Name: "metadata.max.age.ms", Kind: properties.Int, Default: "10000", Note: "New topics and partitions are found within this time."},
	{Name: "interceptor.classes", Support: properties.Rejected, Note: "Java classes cannot be loaded; remove it."},
}, properties.IgnoredKeys(`
	max.poll.records fetch.* max.partition.fetch.bytes partition.assignment.strategy
	group.protocol group.instance.id enable.auto.commit *.timeout.ms`))

// ProducerDefinitions are a producer's properties, apart from those in auth.Definitions.
var ProducerDefinitions = slices.Concat(properties.Definitions{
	{Name: "bootstrap.servers", Kind: properties.List},
	{Name: "compression.type", Default: "none", Choices: choices("none gzip snappy lz4 zstd")},
	{Name: "linger.ms", Kind: properties.Int, Default: "5"},
	{Name: "client.id", Default: "tailrace"},
	{Name: "max.request.size", Kind: properties.Int, Default: "1048576", Note: "It is used only if a topic's max.message.bytes cannot be read."},
	{Name: "transaction.timeout.ms", Kind: properties.Int, Default: "60000", Note: "A transaction that takes more than half of this time is split."},
	{Name: "acks", Support: properties.Ignored, Note: "Every in-sync replica must acknowledge a record."},
	{Name: "partitioner.class", Default: "org.apache.kafka.clients.producer.internals.DefaultPartitioner", Support: properties.Rejected, Note: "Records are partitioned by the murmur2 hash of their key; remove it."},
	{Name: "partitioner.ignore.keys", Default: "false", Support: properties.Rejected, Note: "Records are partitioned by the murmur2 hash of their key; remove it."},
	{Name: "interceptor.classes", Support: properties.Rejected, Note: "Java classes cannot be loaded; remove it."},
}, properties.IgnoredKeys(`batch.size buffer.memory enable.idempotence transactional.id retries max.in.flight.requests.per.connection *.timeout.ms max.block.ms`))

var (
	producerDefinitions = slices.Concat(auth.Definitions, ProducerDefinitions)
	consumerDefinitions = slices.Concat(auth.Definitions, ConsumerDefinitions)
	adminDefinitions    = append(properties.Definitions{{Name: "bootstrap.servers", Kind: properties.List}}, auth.Definitions...)
)
