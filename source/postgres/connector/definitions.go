package connector

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
)

// Class is Debezium's Postgres connector.
var Class = plugin.Class{
	Class:   properties.Class{Name: "io.debezium.connector.postgresql.PostgresConnector", Definitions: slices.Concat(definitions, access.Definitions, debezium.Definitions, tuning)},
	Version: "3.7.1.Final",
	New:     newConnector,
}

const (
	nonValidating = "org.postgresql.ssl.NonValidatingFactory"
	noAuthClasses = "Java classes cannot be loaded. Authenticate with a password, a certificate or tailrace.aws.iam."
	factoryKey    = "database.connection.factory.class"
	iamFactory    = "io.debezium.connector.postgresql.connection.PostgresAwsIamConnectionFactory"
)

var choices = strings.Fields

var definitions = properties.Definitions{
	{Name: "database.hostname", Required: true, Note: "As in a JDBC URL, `a:5432,b` lists several hosts, and the last gets database.port."},
	{Name: "database.targetServerType", Default: "any", Choices: choices("any primary master secondary slave preferSecondary preferSlave"),
		Aliases: choices("driver.targetServerType")},
	{Name: "database.port", Kind: properties.Int, Default: "5432"},
	{Name: "database.user", Required: true},
	{Name: "database.password", Kind: properties.Secret},
	{Name: "database.dbname", Required: true},
	{Name: "database.sslmode", Default: "prefer", Choices: choices("disable allow prefer require verify-ca verify-full"), Aliases: choices("driver.sslmode")},
	{Name: "database.sslrootcert", Aliases: choices("driver.sslrootcert")},
	{Name: "database.sslcert", Aliases: choices("driver.sslcert")},
	{Name: "database.sslkey", Aliases: choices("driver.sslkey"), Note: "PEM, PKCS#8 DER or PKCS#12."},
	{Name: "database.sslpassword", Kind: properties.Secret, Aliases: choices("driver.sslpassword")},
	{Name: "database.sslfactory", Choices: []string{"org.postgresql.ssl.LibPQFactory", nonValidating}, Aliases: choices("driver.sslfactory")},
	{Name: factoryKey, Choices: []string{iamFactory}, Note: "That class does the same as tailrace.aws.iam."},
	{Name: "database.options", Aliases: choices("driver.options")},
	{Name: "database.currentSchema", Aliases: choices("driver.currentSchema")},
	{Name: "database.initial.statements"},

	{Name: "plugin.name", Default: "decoderbufs", Choices: choices("pgoutput decoderbufs wal2json wal2json_rds wal2json_streaming wal2json_rds_streaming"),
		Note: "pgoutput is always used. A slot of another plugin is replaced without a gap."},
	{Name: "slot.name", Default: "debezium"},
	{Name: "slot.drop.on.stop", Kind: properties.Bool, Default: "false"},
	{Name: "slot.failover", Kind: properties.Bool, Default: "false"},
	{Name: ceilingKey, Kind: properties.Int, Default: "0",
		Note: "Tailrace only. The slot is [dropped](../guides/operations.md#setting-a-wal-ceiling) once it retains this much WAL. 0 means no ceiling."},
	{Name: "slot.stream.params", Note: "Only the parameter origin is supported."},
	{Name: "slot.max.retries", Kind: properties.Int, Default: "6"},
	{Name: "slot.retry.delay.ms", Kind: properties.Int, Default: "10000"},
	{Name: "publication.name", Default: "dbz_publication"},
	{Name: "publication.autocreate.mode", Default: "all_tables", Choices: choices("all_tables filtered no_tables disabled"),
		Note: "`all_tables` creates no publication while a table has [no replica identity](../guides/connectors.md#publications), " +
			"and `filtered` publishes only such a table's inserts."},
	{Name: insertsOnlyKey, Note: "Tailrace only. Lists tables without a replica identity for which " +
		"[the inserts are enough](../guides/connectors.md#filtered-publications)."},
	{Name: incompleteKeyKey, Note: "Tailrace only. Lists tables whose deletes may have " +
		"[null or zero in their keys](../guides/connectors.md#keys-outside-the-replica-identity), as Debezium's do."},
	{Name: "publish.via.partition.root", Kind: properties.Bool, Default: "false"},
	{Name: "replica.identity.autoset.values", Kind: properties.List},
	{Name: "lsn.flush.mode", Default: "connector", Choices: choices("connector connector_and_driver manual")},
	{Name: "flush.lsn.source", Kind: properties.Bool, Default: "true"},
	{Name: "offset.mismatch.strategy", Default: "no_validation", Choices: choices("no_validation trust_offset trust_slot trust_greater_lsn"),
		Note: "Only trust_slot and trust_greater_lsn accept a slot that is ahead of the offset."},
	{Name: "xmin.fetch.interval.ms", Kind: properties.Int, Default: "0"},
	{Name: "read.only", Kind: properties.Bool, Default: "false"},

	{Name: "hstore.handling.mode", Default: "json", Choices: choices("json map")},
	{Name: "interval.handling.mode", Default: "numeric", Choices: choices("numeric string")},
	{Name: "money.fraction.digits", Kind: properties.Int, Default: "2"},
	{Name: "include.unknown.datatypes", Kind: properties.Bool, Default: "false"},
	{Name: "message.prefix.include.list"},
	{Name: "message.prefix.exclude.list"},

	{Name: "snapshot.locking.mode", Support: properties.Ignored, Note: "A snapshot always yields to DDL."},
	{Name: "snapshot.lock.timeout.ms", Support: properties.Ignored, Note: "No lock is taken up front."},

	{Name: "database.ssl", Default: "false", Aliases: choices("driver.ssl"), Support: properties.Rejected, Note: "Set database.sslmode."},
	{Name: "database.sslhostnameverifier", Aliases: choices("driver.sslhostnameverifier"), Support: properties.Rejected,
		Note: "Java classes cannot be loaded. Set database.sslmode."},
	{Name: "database.socketFactory", Aliases: choices("driver.socketFactory"), Support: properties.Rejected,
		Note: "Java classes cannot be loaded. Connect directly, through a proxy, or with tailrace.ssh.host."},
	{Name: "database.authenticationPluginClassName", Aliases: choices("driver.authenticationPluginClassName"), Support: properties.Rejected, Note: noAuthClasses},
	{Name: "sourceinfo.struct.maker", Default: "io.debezium.connector.postgresql.PostgresSourceInfoStructMaker", Support: properties.Rejected,
		Note: "Java classes cannot be loaded. Remove it."},
	{Name: "snapshot.isolation.mode", Support: properties.Ignored, Note: "A snapshot always shows the database at one position of the log."},
}

var tuning = properties.IgnoredKeys(`
	status.update.interval.ms lsn.flush.timeout.* schema.refresh.mode database.tcpKeepAlive database.query.timeout.ms
	database.include.list database.exclude.list database.server.id database.history* schema.history.*`)
