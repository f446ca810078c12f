package debezium

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium/column"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// Settings are the checked values of Definitions.
type Settings struct {
	// Records are the options that every table's encoder starts from.
	Records  envelope.EncoderOptions
	Snapshot SnapshotSettings
	Signals  SignalSettings
	// Reselect has a rule for each post-processor.
	Reselect []ReselectRule

	HeartbeatInterval time.Duration
	HeartbeatQuery    string
	// MaxRetries is -1 for no limit.
	MaxRetries int
	RetryWait  time.Duration

	naming                   naming
	schemas, tables, columns Filter
	keyColumns, allowed      Patterns
	columnRules              []columnRule
	maxTables                int
	failOnMaxTables          bool

	transactions, contextHeaders bool
	failOnLoss, skipMisleading   bool
	notificationTopic            string
	logNotifications             bool
	// choseOperations is set if the config itself says which operations are skipped.
	choseOperations bool
}

// Namespace is what a server groups its tables in, as the names of the filter properties call it.
type Namespace string

// Postgres has its tables in Schemas, and MySQL in Databases.
const (
	Schemas   Namespace = "schema"
	Databases Namespace = "database"
)

// readSettings reads the values of Definitions, and checks what the definitions alone cannot.
func readSettings(v properties.Values, namespace Namespace) *Settings {
	release := envelope.Release(v.Text("tailrace.debezium.version"))
	s := &Settings{
		Records: readRecords(v, release), Snapshot: readSnapshotSettings(v), Signals: readSignalSettings(v), Reselect: readReselectRules(v),
		HeartbeatInterval: v.Millis("heartbeat.interval.ms"), HeartbeatQuery: v.Text("heartbeat.action.query"),
		MaxRetries: v.AtLeast("errors.max.retries", -1), RetryWait: v.Millis("retriable.restart.connector.wait.ms"),

		naming:  readNaming(v, release),
		schemas: ReadFilter(v, string(namespace)), tables: ReadFilter(v, "table"), columns: ReadFilter(v, "column"),
		keyColumns: readKeyColumns(v), allowed: ReadPatterns(v, AllowKey), columnRules: readColumnRules(v),
		maxTables: v.Int("guardrail.collections.max"), failOnMaxTables: v.Text("guardrail.collections.limit.action") == "fail",

		transactions: v.Bool("provide.transaction.metadata"), contextHeaders: v.Bool("extended.headers.enabled") && release.Since(3, 2),
		failOnLoss:     v.Text("event.converting.failure.handling.mode") == "fail",
		skipMisleading: v.Text("event.processing.failure.handling.mode") != "fail",

		choseOperations: v.Has("skipped.operations") || v.Has("truncate.handling.mode"),
	}
	s.naming.withSchema = s.naming.withSchema || namespace == Databases
	if s.HeartbeatQuery != "" && s.HeartbeatInterval == 0 {
		v.Warn("heartbeat.action.query", "never runs while heartbeat.interval.ms is 0")
	}
	for _, channel := range v.List("notification.enabled.channels") {
		switch channel {
		case "log":
			s.logNotifications = true
		case "jmx":
			v.Warn("notification.enabled.channels", "notifications are not sent over jmx").WithFix("use sink or log")
		default:
			if s.notificationTopic = v.Text("notification.sink.topic.name"); s.notificationTopic == "" {
				v.Fail("notification.sink.topic.name", "is required for the sink channel").WithFix("set it")
			}
		}
	}
	return s
}

func readRecords(v properties.Values, release envelope.Release) envelope.EncoderOptions {
	opts := envelope.EncoderOptions{
		Name: v.Text("topic.prefix"), NoResidue: true,
		NoTombstones: !v.Bool("tombstones.on.delete"), SkipUnchanged: v.Bool("skip.messages.without.change"),
		Style: envelope.Style{
			Release: release, Placeholder: v.Text("unavailable.value.placeholder"),
			Decimal: v.Text("decimal.handling.mode"), Time: v.Text("time.precision.mode"), Binary: v.Text("binary.handling.mode"),
		},
	}
	placeholder, err := column.ParsePlaceholder(opts.Placeholder)
	if err != nil || opts.Placeholder == "" || placeholder == "" {
		v.Fail("unavailable.value.placeholder", "must be a text that is not empty, or hex: and pairs of hex digits")
	}
	opts.Placeholder = string(placeholder)

	for _, op := range v.List("skipped.operations") {
		if op != "none" && op != "r" { // A snapshot's rows are never skipped.
			opts.Skipped = append(opts.Skipped, envelope.Op(op[0]))
		}
	}
	if v.Has("truncate.handling.mode") {
		v.Warn("truncate.handling.mode", "is an old spelling, and still works").WithFix("use skipped.operations")
	}
	if v.Has("truncate.handling.mode") || !release.Since(2, 0) {
		opts.Skipped = slices.DeleteFunc(opts.Skipped, func(op envelope.Op) bool { return op == envelope.Truncate })
		if v.Text("truncate.handling.mode") != "include" {
			opts.Skipped = append(opts.Skipped, envelope.Truncate)
		}
	}
	return opts
}

// readKeyColumns returns a pattern for each column of message.key.columns, whose form is
// table:column,column;table:column.
func readKeyColumns(v properties.Values) (patterns Patterns) {
	const name = "message.key.columns"
	for entry := range strings.SplitSeq(v.Text(name), ";") {
		table, columns, _ := strings.Cut(strings.TrimSpace(entry), ":")
		for column := range strings.SplitSeq(columns, ",") {
			compiled, err := CompilePatterns(table + "." + strings.TrimSpace(column))
			switch {
			case strings.TrimSpace(entry) == "":
			case table == "" || strings.TrimSpace(column) == "":
				v.Fail(name, "has the entry %.200q", entry).WithFix("write SCHEMA.TABLE:COLUMN,COLUMN, with semicolons between tables")
			case err != nil:
				v.Fail(name, "%w", err)
			default:
				patterns = append(patterns, compiled...)
			}
		}
	}
	return patterns
}

var listedStatement = regexp.MustCompile(`(?s)(;;|[^;])+`)

// SplitStatements splits a list of statements at semicolons. Two semicolons stand for one within a statement.
func SplitStatements(text string) (statements []string) {
	for _, s := range listedStatement.FindAllString(text, -1) {
		statements = append(statements, strings.ReplaceAll(s, ";;", ";"))
	}
	return statements
}
