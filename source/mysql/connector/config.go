package connector

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/kafka/auth"
	"github.com/tailrace-cdc/tailrace/internal/keystore"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/connector/history"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// config is a connector, checked and ready to run.
type config struct {
	debezium.Common
	kind    string // as records name it
	address *binlog.Address
	replica binlog.StreamOptions

	historyCluster                       kafka.Cluster
	historyTopic, historyFile            string
	onlyTables, onlyDatabases            bool
	tellsOfDDL, skipsStrangers, comments bool
	// withholdsQueries overrides include.query, since a statement's text has the values of hidden columns.
	withholdsQueries bool
	// allowedCascades matches the tables whose topics may lack the changes that foreign keys make.
	allowedCascades debezium.Patterns
}

func newConnector(kind string, v properties.Values) plugin.Connector {
	c := &config{
		kind: kind, Common: debezium.ReadCommon(v, debezium.Databases), address: readAddress(v),
		replica:    binlog.StreamOptions{ServerID: uint32(v.AtLeast("database.server.id", 0)), Queries: v.Bool("include.query"), CommittedOnly: true},
		onlyTables: v.Bool(historyKey + ".store.only.captured.tables.ddl"), onlyDatabases: v.Bool(historyKey + ".store.only.captured.databases.ddl"),
		tellsOfDDL: v.Bool("include.schema.changes"), skipsStrangers: v.Text("inconsistent.schema.handling.mode") != "fail",
		comments: v.Bool("include.schema.comments") || kind == "mariadb",
	}
	c.allowedCascades = debezium.ReadPatterns(v, cascadeKey)
	c.Settings().Records.Unsigned = v.Text("bigint.unsigned.handling.mode")
	if hidden, _ := debezium.ParseHiddenColumns(c.Settings(), ""); c.replica.Queries && hidden.Active() { // only a stored text can fail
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

var mariaDBModes = map[string]string{"disable": "disabled", "trust": "required", "verify-full": "verify_identity"}

func readAddress(v properties.Values) *binlog.Address {
	a := &binlog.Address{
		Server: net.JoinHostPort(strings.Trim(v.Text("database.hostname"), "[]"), strconv.Itoa(v.Int("database.port"))),
		User:   v.Text("database.user"), Password: v.Text("database.password"), Initial: debezium.SplitStatements(v.Text("database.initial.statements")),
	}
	stores, report := properties.Set{}, new(properties.Report)
	for _, store := range []string{"ssl.keystore", "ssl.truststore"} {
		if path := v.Text("database." + store); path != "" {
			stores[store+".location"], stores[store+".password"] = path, v.Text("database."+store+".password")
		}
	}
	certificates := keystore.TLS(stores.Section(report))
	for _, problem := range report.Errors {
		v.Fail("database."+strings.TrimSuffix(problem.Key, ".location"), "%s", problem.Message)
	}
	mode := v.Text("database.ssl.mode")
	_ = a.Secure(cmp.Or(mariaDBModes[mode], mode), certificates) // its definition refuses any other
	return a
}

func (c *config) openHistory(ctx context.Context) (h history.History, err error) {
	h = (history.History{Server: c.Settings().Records.Name, Store: history.File(c.historyFile)})
	if c.historyFile == "" {
		h.Store, err = history.OpenTopic(ctx, c.historyCluster, c.historyTopic)
	}
	return h, err
}

// A chooser applies the filters, and remembers its answers, and the first pattern that has run away.
type chooser struct {
	*config
	known map[ddl.Name]bool
	err   error
}

func (c *config) newChooser() chooser { return chooser{config: c, known: map[ddl.Name]bool{}} }

// captures leaves out the tables of an online migration tool, unless table.include.list names them.
func (c *chooser) captures(name ddl.Name) bool {
	captured, known := c.known[name]
	if !known {
		captured = c.admits(name) && (!name.IsScratch() || c.Settings().Names(tableName(name)))
		c.known[name] = captured
	}
	return captured
}

// admits applies the filters alone.
func (c *chooser) admits(name ddl.Name) (admitted bool) {
	var err error
	if name.Table == "" {
		admitted, err = c.Settings().CapturesIn(name.Database)
	} else {
		admitted, err = c.Settings().Captures(tableName(name))
	}
	c.err = cmp.Or(c.err, err)
	return admitted && !name.IsSystem()
}

// remembers reports whether the DDL of a table, or of a database, is kept and told of.
func (c *chooser) remembers(name ddl.Name) bool {
	switch {
	case c.onlyTables:
		return c.admits(name)
	case c.onlyDatabases:
		return c.captures(ddl.Name{Database: name.Database})
	default:
		return !name.IsSystem()
	}
}

// databasesOf returns those of some tables.
func databasesOf(tables []binlog.Listed) (databases []string) {
	for _, t := range tables {
		databases = append(databases, t.Database)
	}
	return slices.Compact(slices.Sorted(slices.Values(databases)))
}

// Conflict implements connector.Connector.
func (c *config) Conflict(other plugin.Connector) string {
	if o, ok := other.(*config); ok && o.address.Server == c.address.Server && c.replica.ServerID != 0 && o.replica.ServerID == c.replica.ServerID {
		return "a database.server.id at " + c.address.Server
	}
	return ""
}

// Address implements connector.Connector.
func (c *config) Address() string { return c.address.HostAndDatabase() }

// Guard implements connector.Connector. The server retains nothing for a connector.
func (*config) Guard(context.Context, *metrics.Meter, *slog.Logger) (stop func()) { return func() {} }
