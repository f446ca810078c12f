package debezium

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/debezium/avroname"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const noClasses = "Java classes cannot be loaded. Remove it."

var choices = strings.Fields

// Definitions are the properties that Debezium's connectors share.
var Definitions = append(properties.Definitions{
	{Name: "tailrace.debezium.version", Default: "3.7", Choices: choices("1.9 2.7 3.7"),
		Note: "Tailrace only. The Debezium release whose records and defaults to reproduce."},

	{Name: "topic.prefix", Required: true, Aliases: choices("database.server.name")},
	{Name: "topic.delimiter", Default: "."},
	{Name: "topic.transaction", Default: "transaction"},
	{Name: "transaction.topic", Note: "The whole name of the transaction topic, as in Debezium 1.9. It works, with a warning."},
	{Name: "topic.heartbeat.prefix", Default: "__debezium-heartbeat", Aliases: choices("heartbeat.topics.prefix")},
	{Name: "topic.heartbeat.name"},
	{Name: "topic.naming.strategy", Default: schemaNaming, Choices: []string{schemaNaming, DefaultNaming}},
	{Name: "schema.name.adjustment.mode", Default: "none", Choices: avroname.Modes, Note: "With tailrace.debezium.version=1.9, the default is avro."},
	{Name: "field.name.adjustment.mode", Default: "none", Choices: avroname.Modes},
	{Name: "sanitize.field.names", Kind: properties.Bool, Note: "The old spelling of field.name.adjustment.mode=avro. It works, with a warning."},

	{Name: "schema.include.list", Aliases: choices("schema.whitelist")},
	{Name: "schema.exclude.list", Aliases: choices("schema.blacklist")},
	{Name: "table.include.list", Aliases: choices("table.whitelist")},
	{Name: "table.exclude.list", Aliases: choices("table.blacklist")},
	{Name: "column.include.list", Aliases: choices("column.whitelist")},
	{Name: "column.exclude.list", Aliases: choices("column.blacklist")},
	{Name: AllowKey, Note: "Tailrace only. Lists columns to send although they are " +
		"[excluded or masked](../guides/connectors.md#excluded-and-masked-columns) only because a property matched their earlier name, or because they resemble such a column."},
	{Name: "message.key.columns"},
	{Name: truncateFamily},
	{Name: starsFamily},
	{Name: hashFamily, Note: "MD5, SHA-1, SHA-2 and SHA-3 are supported, with and without v2."},
	{Name: "column.propagate.source.type"},
	{Name: "datatype.propagate.source.type"},
	{Name: "include.schema.comments", Support: properties.Ignored, Note: "Debezium reads no comments from Postgres either."},
	{Name: "guardrail.collections.max", Kind: properties.Int, Default: "0"},
	{Name: "guardrail.collections.limit.action", Default: "warn", Choices: choices("warn fail")},

	{Name: "decimal.handling.mode", Default: "precise", Choices: choices("precise double string")},
	{Name: "time.precision.mode", Default: "adaptive",
		Choices: choices("adaptive adaptive_time_microseconds connect isostring microseconds nanoseconds structured")},
	{Name: "binary.handling.mode", Default: "bytes", Choices: choices("bytes base64 base64-url-safe hex")},
	{Name: "unavailable.value.placeholder", Default: "__debezium_unavailable_value", Aliases: choices("toasted.value.placeholder")},
	{Name: "event.converting.failure.handling.mode", Default: "warn", Choices: choices("fail warn skip"),
		Note: "With skip, a warning is still logged for each column."},
	{Name: "event.processing.failure.handling.mode", Default: "fail", Choices: choices("fail warn skip ignore"),
		Note: "Applies to a change with a value that can be neither written nor replaced by null."},

	{Name: "tombstones.on.delete", Kind: properties.Bool, Default: "true"},
	{Name: "skipped.operations", Kind: properties.List, Default: "t", Choices: choices("c u d t r none")},
	{Name: "truncate.handling.mode", Choices: choices("skip include"), Note: "The old way to say whether truncates are skipped. It works, with a warning."},
	{Name: "skip.messages.without.change", Kind: properties.Bool, Default: "false"},
	{Name: "provide.transaction.metadata", Kind: properties.Bool, Default: "false"},
	{Name: "extended.headers.enabled", Kind: properties.Bool, Default: "true"},
	{Name: "heartbeat.interval.ms", Kind: properties.Int, Default: "0", Note: "The slot advances on an idle server even without heartbeats."},
	{Name: "heartbeat.action.query"},

	{Name: "snapshot.mode", Default: "initial", Choices: choices("initial always initial_only no_data when_needed configuration_based never exported"),
		Unsupported: choices("custom"),
		Note:        "In place of a custom class, use configuration_based. The old values never and exported mean no_data and initial."},
	{Name: "snapshot.mode.configuration.based.snapshot.data", Kind: properties.Bool, Default: "false"},
	{Name: "snapshot.mode.configuration.based.start.stream", Kind: properties.Bool, Default: "false"},
	{Name: "snapshot.mode.configuration.based.snapshot.on.data.error", Kind: properties.Bool, Default: "false"},
	{Name: "snapshot.include.collection.list"},
	{Name: "snapshot.select.statement.overrides", Kind: properties.List},
	{Name: "snapshot.select.statement.overrides.*"},
	{Name: "snapshot.tables.order.by.row.count", Support: properties.Ignored, Note: "Debezium counts no rows in Postgres either."},
	{Name: "snapshot.max.threads", Kind: properties.Int, Default: "1",
		Note: "Up to 32 connections read each table's pages in parallel. Records keep their order."},
	{Name: "tailrace.snapshot.max.rows.per.second", Kind: properties.Int, Default: "0",
		Note: "Tailrace only. Limits all snapshots except incremental ones. 0 means no limit."},
	{Name: "snapshot.delay.ms", Kind: properties.Int, Default: "0"},
	{Name: "streaming.delay.ms", Kind: properties.Int, Default: "0"},
	{Name: "snapshot.query.mode", Default: "select_all", Choices: choices("select_all"), Unsupported: choices("custom"),
		Note: "Use snapshot.select.statement.overrides."},

	{Name: "signal.data.collection", Kind: properties.List},
	{Name: "signal.enabled.channels", Kind: properties.List, Default: "source", Choices: choices("source kafka file jmx"),
		Note: "Signals are not received over jmx, and listing it causes a warning."},
	{Name: "signal.kafka.topic"},
	{Name: "signal.kafka.bootstrap.servers", Kind: properties.List, Aliases: choices("signal.consumer.bootstrap.servers")},
	{Name: "signal.kafka.groupId", Default: "kafka-signal", Aliases: choices("signal.consumer.group.id")},
	{Name: "signal.consumer.auto.offset.reset", Default: "earliest", Choices: choices("earliest latest")},
	{Name: "signal.consumer.security.protocol", Default: "PLAINTEXT",
		Note: "This property, and the `sasl.*` and `ssl.*` ones with the same prefix, work as they do for a worker. As in Debezium, they are not inherited from the worker."},
	{Name: "signal.consumer.sasl.*", Kind: properties.Secret},
	{Name: "signal.consumer.ssl.*", Kind: properties.Secret},
	{Name: "signal.file", Default: "file-signals.txt"},
	{Name: "signal.poll.interval.ms", Kind: properties.Int, Default: "5000", Note: "Applies to the signal file. Signals from Kafka are read as they arrive."},
	{Name: "incremental.snapshot.chunk.size", Kind: properties.Int, Default: "1024", Note: "A chunk also ends at 32 MiB."},
	{Name: "incremental.snapshot.watermarking.strategy", Default: "insert_insert", Choices: choices("insert_insert insert_delete")},
	{Name: "notification.enabled.channels", Kind: properties.List, Choices: choices("sink log jmx"),
		Note: "Notifications are not sent over jmx, and listing it causes a warning."},
	{Name: "notification.sink.topic.name"},

	{Name: "post.processors", Kind: properties.List, Note: "Only ReselectColumnsPostProcessor is supported."},
	{Name: "errors.max.retries", Kind: properties.Int, Default: "-1"},
	{Name: "retriable.restart.connector.wait.ms", Kind: properties.Int, Default: "10000"},

	{Name: "converters", Support: properties.Rejected, Note: noClasses},
	{Name: "snapshot.custom.class", Support: properties.Rejected, Note: noClasses},
	{Name: "snapshot.*.custom.name", Support: properties.Rejected, Note: noClasses},
	{Name: "transaction.metadata.factory", Default: "io.debezium.pipeline.txmetadata.DefaultTransactionMetadataFactory",
		Support: properties.Rejected, Note: noClasses},
	{Name: "source.struct.version", Default: "v2", Support: properties.Rejected, Note: "The source block of Debezium 0.9 is not written. Remove it."},

	{Name: "snapshot.max.threads.*", Support: properties.Ignored},
	{Name: "snapshot.mode.configuration.based.*", Support: properties.Ignored, Note: "That goes for the keys of this family that are not listed, which concern a schema history."},
	{Name: "incremental.snapshot.allow.schema.changes", Support: properties.Ignored, Note: "Schema changes are always allowed."},
	{Name: "custom.sanitize.pattern", Support: properties.Ignored, Note: "A config is never logged."},
	{Name: "table.ignore.builtin", Support: properties.Ignored, Note: "System tables are never captured."},
}, properties.IgnoredKeys(`
	max.batch.size max.queue.size max.queue.size.in.bytes poll.interval.ms poll.dispatch.interval.ms queue.provider.type
	snapshot.fetch.size query.fetch.size legacy.snapshot.max.threads topic.cache.size include.schema.changes
	signal.kafka.poll.timeout.ms signal.consumer.* signal.emit.* connection.validation.timeout.ms executor.shutdown.timeout.ms
	custom.metric.tags statistics.metrics.enabled memory.management.* openlineage.* internal.*`)...)
