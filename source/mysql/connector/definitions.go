package connector

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
)

// Class and MariaDBClass are Debezium's connectors for MySQL and MariaDB. Either class can read both servers.
var (
	Class = newClass("mysql", "io.debezium.connector.mysql.MySqlConnector",
		"[The MySQL connector](../guides/mysql.md#the-connector) has the properties below. "+
			"It also has the properties that all Debezium connectors share, which are listed under PostgresConnector, except those for signals.")
	MariaDBClass = newClass("mariadb", "io.debezium.connector.mariadb.MariaDbConnector", "It has the properties of MySqlConnector.")
)

func newClass(kind, name, note string) plugin.Class {
	shared := slices.DeleteFunc(slices.Clone(debezium.Definitions), func(d properties.Definition) bool {
		return slices.ContainsFunc(Definitions, func(own properties.Definition) bool { return own.Name == d.Name })
	})
	return plugin.Class{
		Class:   properties.Class{Name: name, Definitions: slices.Concat(Definitions, access.Definitions, shared), Note: note},
		Version: "3.7.1.Final",
		New:     func(v properties.Values) plugin.Connector { return newConnector(kind, v) },
	}
}

const (
	kafkaHistory = "io.debezium.storage.kafka.history.KafkaSchemaHistory"
	fileHistory  = "io.debezium.storage.file.history.FileSchemaHistory"
	historyKey   = "schema.history.internal"
	cascadeKey   = "tailrace.cascade.allow.list"
	noSignals    = "The connector does not act on signals, and logs a warning if this is set."
)

var choices = strings.Fields

// Definitions are the properties that the connectors have beside Debezium's common ones, or in place of them.
var Definitions = append(properties.Definitions{
	{Name: "database.hostname", Required: true},
	{Name: "database.port", Kind: properties.Int, Default: "3306"},
	{Name: "database.user", Required: true},
	{Name: "database.password", Kind: properties.Secret},
	{Name: "database.server.id", Kind: properties.Int, Default: "0", Note: "If it is not set, each connection gets a random ID."},
	{Name: "database.ssl.mode", Default: "preferred", Choices: choices("disabled preferred required verify_ca verify_identity disable trust verify-ca verify-full")},
	{Name: "database.ssl.keystore"},
	{Name: "database.ssl.keystore.password", Kind: properties.Secret},
	{Name: "database.ssl.truststore"},
	{Name: "database.ssl.truststore.password", Kind: properties.Secret},
	{Name: "database.initial.statements"},
	{Name: "database.include.list", Aliases: choices("database.whitelist")},
	{Name: "database.exclude.list", Aliases: choices("database.blacklist")},

	{Name: historyKey, Default: kafkaHistory, Choices: []string{kafkaHistory, fileHistory}},
	{Name: historyKey + ".kafka.topic", Aliases: choices("database.history.kafka.topic")},
	{Name: historyKey + ".kafka.bootstrap.servers", Kind: properties.List, Aliases: choices("database.history.kafka.bootstrap.servers")},
	{Name: historyKey + ".producer.security.protocol", Default: "PLAINTEXT",
		Note: "This property, and the `sasl.*` and `ssl.*` ones with the same prefix, work as they do for a worker. They are also used to read the history."},
	{Name: historyKey + ".producer.sasl.*", Kind: properties.Secret},
	{Name: historyKey + ".producer.ssl.*", Kind: properties.Secret},
	{Name: historyKey + ".file.filename"},
	{Name: historyKey + ".store.only.captured.tables.ddl", Kind: properties.Bool, Default: "false",
		Aliases: choices("database.history.store.only.captured.tables.ddl")},
	{Name: historyKey + ".store.only.captured.databases.ddl", Kind: properties.Bool, Default: "false"},
	{Name: "include.schema.changes", Kind: properties.Bool, Default: "true"},
	{Name: "include.schema.comments", Kind: properties.Bool, Default: "false",
		Note: "Only column comments are included. As in Debezium, MariaDbConnector always includes them."},
	{Name: "include.query", Kind: properties.Bool, Default: "false", Note: "No query is included if the config excludes, masks or truncates any column."},
	{Name: "inconsistent.schema.handling.mode", Default: "fail", Choices: choices("fail warn skip")},
	{Name: cascadeKey, Note: "Tailrace only. Lists tables to capture although their topics will lack the rows that " +
		"[a foreign key changes](../guides/mysql.md#cascading-foreign-keys-in-a-connector)."},

	{Name: "bigint.unsigned.handling.mode", Default: "long", Choices: choices("long precise")},
	{Name: "time.precision.mode", Default: "adaptive_time_microseconds", Choices: choices("adaptive_time_microseconds connect"),
		Unsupported: choices("isostring microseconds nanoseconds structured"), Note: "Choose adaptive_time_microseconds or connect."},
	{Name: "topic.naming.strategy", Default: debezium.DefaultNaming, Choices: []string{debezium.DefaultNaming}},
	{Name: "snapshot.mode", Default: "initial",
		Choices:     choices("initial always initial_only no_data schema_only when_needed recovery schema_only_recovery configuration_based"),
		Unsupported: choices("never custom"),
		Note:        "Choose no_data in place of never, and configuration_based in place of a class. A lost schema history is recovered in any mode."},

	{Name: "gtid.source.includes", Support: properties.Rejected, Note: "Transactions cannot be filtered by their originating server. Remove it."},
	{Name: "gtid.source.excludes", Support: properties.Rejected, Note: "Transactions cannot be filtered by their originating server. Remove it."},
	{Name: "post.processors", Kind: properties.List, Support: properties.Rejected, Note: "The binlog has whole rows, so nothing need be selected again. Remove it."},
	{Name: "signal.data.collection", Kind: properties.List, Support: properties.Ignored, Note: noSignals},
	{Name: "signal.enabled.channels", Kind: properties.List, Default: "source", Choices: choices("source kafka file jmx"),
		Support: properties.Ignored, Note: noSignals},
	{Name: "snapshot.locking.mode", Support: properties.Ignored,
		Note: "On a very busy MySQL server, the captured tables are locked for a moment at the start of a snapshot. MariaDB's are never locked."},
	{Name: "snapshot.max.threads", Kind: properties.Int, Default: "1",
		Note: "Up to 32 connections read each table in ranges of its primary key. Records keep their order."},
	{Name: "enable.time.adjuster", Support: properties.Ignored, Note: "A year below 100 is never adjusted."},
	{Name: historyKey + ".skip.unparseable.ddl", Support: properties.Ignored,
		Note: "After DDL that cannot be parsed, the table's definition is read from the server."},
}, properties.IgnoredKeys(`
	schema.history.internal.* database.history* database.connectionTimeZone database.serverTimezone database.allowPublicKeyRetrieval database.protocol database.jdbc.driver
	database.query.timeout.ms database.server.id.offset connect.timeout.ms connect.keep.alive connect.keep.alive.interval.ms binlog.buffer.size binlog.net.*
	snapshot.lock.timeout.ms min.row.count.to.stream.results event.deserialization.failure.handling.mode gtid.source.filter.dml.events read.only use.nongraceful.disconnect`)...)
