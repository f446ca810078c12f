package connector

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/keystore"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/connector/history"
)

// config is a connector's configuration, checked and ready to run. It implements debezium.Configured.
type config struct {
	debezium.Common
	// kind is "mysql" or "mariadb", as records name the connector.
	kind    string
	address *binlog.Address
	replica binlog.StreamOptions

	historyCluster                                   kafka.Cluster
	historyTopic, historyFile                        string
	onlyCapturedTables, onlyCapturedDatabases        bool
	sendsSchemaChanges, skipsUnknownTables, comments bool
	// withholdsQueries overrides include.query, since a statement's text has the values of hidden columns.
	withholdsQueries bool
	// allowedCascades matches the tables whose topics may lack the changes that foreign keys make.
	allowedCascades debezium.Patterns
	// selection is a digest of the properties that say which rows a snapshot reads.
	selection string
}

func newConnector(kind string, v properties.Values) plugin.Connector {
	c := &config{
		kind: kind, Common: debezium.ReadCommon(v, debezium.Databases), address: readAddress(v),
		replica:               binlog.StreamOptions{ServerID: uint32(v.AtLeast("database.server.id", 0)), Queries: v.Bool("include.query"), CommittedOnly: true},
		onlyCapturedTables:    v.Bool(historyKey + ".store.only.captured.tables.ddl"),
		onlyCapturedDatabases: v.Bool(historyKey + ".store.only.captured.databases.ddl"),
		sendsSchemaChanges:    v.Bool("include.schema.changes"), skipsUnknownTables: v.Text("inconsistent.schema.handling.mode") != "fail",
		comments: v.Bool("include.schema.comments") || kind == "mariadb",
	}
	c.selection = selectionDigest(v, c.Settings().Snapshot.Queries)
	c.allowedCascades = debezium.ReadPatterns(v, cascadeKey)
	c.Settings().Records.Unsigned = v.Text("bigint.unsigned.handling.mode")
	if hidden, _ := debezium.ParseHiddenColumns(c.Settings(), ""); c.replica.Queries && hidden.Active() {
		// Parsing can only fail for a stored text.
		c.withholdsQueries = true
		v.Warn("include.query", "has no effect, since a statement's text would show the columns that this config excludes, masks or truncates").
			WithFix("remove it")
	}
	if v.Int("database.server.id") > math.MaxUint32 {
		v.Fail("database.server.id", "is too large").WithFix("use one from 1 to %d", uint32(math.MaxUint32))
	}
	for _, name := range []string{"signal.data.collection", "signal.enabled.channels"} {
		if v.Has(name) {
			v.Warn(name, "has no effect, since signals are not acted on for MySQL or MariaDB").
				WithFix("for a new snapshot, reset the connector's offsets")
		}
	}
	required := []string{".kafka.topic", ".kafka.bootstrap.servers"}
	if v.Text(historyKey) == fileHistory {
		c.historyFile, required = v.Text(historyKey+".file.filename"), []string{".file.filename"}
	} else {
		c.historyTopic = v.Text(historyKey + ".kafka.topic")
		c.historyCluster = auth.Read(v.Under(historyKey+".producer"), v.Brokers(historyKey+".kafka.bootstrap.servers"))
	}
	for _, name := range required {
		if v.Text(historyKey+name) == "" {
			v.Fail(historyKey+name, "is required, to keep the tables' past definitions").WithFix("set it")
		}
	}
	return c
}

// mariaDBModes translates the TLS modes of MariaDB's driver to those of MySQL's.
var mariaDBModes = map[string]string{"disable": "disabled", "trust": "required", "verify-full": "verify_identity"}

func readAddress(v properties.Values) *binlog.Address {
	a := &binlog.Address{
		Server: net.JoinHostPort(strings.Trim(v.Text("database.hostname"), "[]"), strconv.Itoa(v.Int("database.port"))),
		User:   v.Text("database.user"), Password: v.Text("database.password"), Initial: debezium.SplitStatements(v.Text("database.initial.statements")),
		Access: access.ReadProperties(v, false),
	}
	stores, report := properties.Set{}, new(properties.Report)
	for _, store := range []string{"ssl.keystore", "ssl.truststore"} {
		if path := v.Text("database." + store); path != "" {
			stores[store+".location"], stores[store+".password"] = path, v.Text("database."+store+".password")
		}
	}
	certificates := keystore.TLS(stores.Section(report))
	for _, problem := range report.Errors {
		v.Fail("database."+strings.TrimSuffix(problem.Key, ".location"), "%s", problem.Cause).WithFix("%s", problem.Fix)
	}
	mode := v.Text("database.ssl.mode")
	if a.Access.UsesIAM() && !v.Has("database.ssl.mode") {
		mode = "verify_identity"
	}
	// The property's definition has reported a mode that is not known.
	if err := a.Secure(cmp.Or(mariaDBModes[mode], mode), certificates); err != nil && a.Access.UsesIAM() {
		v.Fail("database.ssl.mode", "is %s: %w", mode, err)
	}
	return a
}

func (c *config) openHistory(ctx context.Context) (h history.History, err error) {
	h = history.History{Server: c.Settings().Records.Name, Store: history.File(c.historyFile)}
	if c.historyFile == "" {
		h.Store, err = history.OpenTopic(ctx, c.historyCluster, c.historyTopic)
	}
	return h, err
}

// Conflict implements plugin.Connector.
func (c *config) Conflict(other plugin.Connector) string {
	o, ok := other.(*config)
	sameServer := ok && o.address.Server == c.address.Server && o.address.Access.Bastion() == c.address.Access.Bastion()
	if sameServer && c.replica.ServerID != 0 && o.replica.ServerID == c.replica.ServerID {
		return "a database.server.id at " + c.address.Server
	}
	return ""
}

// Address implements plugin.Connector.
func (c *config) Address() string { return c.address.HostAndDatabase() }

// Guard implements plugin.Connector. It does nothing, since the server retains no binlog for a connector.
func (*config) Guard(context.Context, *metrics.Meter, *slog.Logger) (stop func()) { return func() {} }
