// This file lists the keys and flags that a user can set, and converts them to and from a Config (see config.go).

package mirror

import (
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/kafka/control"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// A Role says whether a Setting is stored, and how it can be changed.
type Role byte

// These are the roles of settings.
const (
	// Address says where a part of the mirror is. It may hold a secret, and is never stored.
	Address Role = iota
	// Fixed is stored, and changes only when a process is started with another value.
	Fixed
	// Alterable is stored, and a running process applies a change of it.
	Alterable
)

// Roles lists every Role.
var Roles = []Role{Address, Fixed, Alterable}

// A Setting is a key of a mirror's file or connector. With hyphens in place of its dots, the key is also a flag.
type Setting struct {
	Key  string
	Role Role
	// Usage is the flag's help. It has the name of the value in backquotes.
	Usage string
	// In returns the field of a Config that holds the setting.
	In func(*Config) Value
}

// Flag returns the name of the setting's flag.
func (s Setting) Flag() string { return strings.ReplaceAll(s.Key, ".", "-") }

// These values of unbounded.numeric and generated.columns are the defaults of a new mirror.
const asNumber, computeGenerated = "number", "compute"

// Settings lists every setting of a mirror.
var Settings = []Setting{
	{"source", Address, "the source's `URL`: postgres://..., mysql://..., or kafka://HOST:PORT?topics=REGEX",
		func(c *Config) Value { return (*text)(&c.Source) }},
	{"target", Address, "the target's `URL`: duckdb:///FILE, snowflake://USER@ACCOUNT/DATABASE?warehouse=W, or iceberg+file, +s3, +rest or +glue://...",
		func(c *Config) Value { return (*text)(&c.Target) }},
	{"stage", Address, "the `URL` of the staging area, where batches are written: s3://BUCKET/PREFIX or file:///DIR",
		func(c *Config) Value { return (*text)(&c.Stage) }},
	{"name", Address, "the mirror's `name` (default: the source database's)",
		func(c *Config) Value { return (*text)(&c.Name) }},
	{"snowflake", Address, "for Iceberg, the `URL` of a Snowflake database in which to make the tables and keep them refreshed",
		func(c *Config) Value { return (*text)(&c.InPlace.URL) }},
	{"kafka.config", Address, "a `file` of Java client properties, such as security.protocol, for --kafka or a kafka:// source",
		func(c *Config) Value { return (*text)(&c.KafkaConfig) }},
	{"schema.registry.url", Address, "for Avro topics, the schema registry's `URL` (default: the one in --kafka-config)",
		func(c *Config) Value { return (*text)(&c.RegistryURL) }},

	{"tables", Alterable, "mirror only the tables `SCHEMA.TABLE,...` (default: every table)",
		func(c *Config) Value { return (*List)(&c.Tables) }},
	{"schemas", Alterable, "mirror only the tables in the schemas `SCHEMA,...`",
		func(c *Config) Value { return (*List)(&c.Schemas) }},
	{"exclude.tables", Alterable, "do not mirror the tables `SCHEMA.TABLE,...`",
		func(c *Config) Value { return (*List)(&c.ExcludeTables) }},
	{"exclude.columns", Alterable, "keep the columns `SCHEMA.TABLE.COLUMN,...` out of every topic, file and table",
		func(c *Config) Value { return (*List)(&c.ExcludeColumns) }},
	{"allow.columns", Alterable, "mirror the columns `SCHEMA.TABLE.COLUMN,...`, which Tailrace left out because they resemble an excluded column",
		func(c *Config) Value { return (*List)(&c.AllowColumns) }},
	{"hash.columns", Alterable, "mirror the columns `SCHEMA.TABLE.COLUMN,...` only as keyed hashes, which still join",
		func(c *Config) Value { return (*List)(&c.HashColumns) }},
	{"hash.key.file", Alterable, "the `file` that holds the secret key of --hash-columns",
		func(c *Config) Value { return (*text)(&c.HashKeyFile) }},
	{"row.filter", Alterable, "mirror only the rows of a table that meet a condition: `'SCHEMA.TABLE: CONDITION; ...'`",
		func(c *Config) Value { return (*filterList)(&c.RowFilters) }},
	{"rename", Alterable, "name the tables in the target by the rules `FROM=TO,...`, such as public.*=shop.*",
		func(c *Config) Value { return (*List)(&c.Shape.Rename) }},
	{"column.types", Alterable, "give columns other types in the target, by the rules `SCHEMA.TABLE.COLUMN=TYPE,...`",
		func(c *Config) Value { return (*typeList)(&c.ColumnTypes) }},
	{"unbounded.numeric", Alterable, "mirror a numeric without a precision as `number|text` (default: number, but text in a mirror that has it as text)",
		func(c *Config) Value { return choice{&c.UnboundedNumeric, []string{asNumber, "text"}} }},
	{"generated.columns", Alterable, "`compute|omit` the stored generated columns that Postgres before 18 does not log (default: compute, but omit in a mirror that omits them)",
		func(c *Config) Value { return choice{&c.GeneratedColumns, []string{computeGenerated, "omit"}} }},
	{"soft.delete", Alterable, "keep deleted rows, with TRUE in the column _deleted",
		func(c *Config) Value { return (*toggle)(&c.Shape.SoftDelete) }},
	{"synced.at", Alterable, "add the column _synced_at, with the time of each row's last change",
		func(c *Config) Value { return (*toggle)(&c.Shape.SyncedAt) }},
	{"history", Alterable, "keep every version of the rows of the tables `SCHEMA.TABLE,...`, in TABLE$history",
		func(c *Config) Value { return (*List)(&c.Shape.History) }},
	{"adopt.tables", Alterable, "let the tables `SCHEMA.TABLE,...` take over the tables that another tool has filled under their names",
		func(c *Config) Value { return (*List)(&c.Shape.Adopt) }},
	{"refresh.interval", Alterable, "how often batches are merged into the tables, or Iceberg gets a commit",
		func(c *Config) Value { return (*Span)(&c.RefreshInterval) }},
	{"changes.retention", Alterable, "how long $changes keeps a change, or forever; 0 for no $changes",
		func(c *Config) Value { return (*retention)(&c.ChangesRetention) }},
	{"stage.retention", Alterable, "how old an applied file gets before it is deleted from the staging area, or forever",
		func(c *Config) Value { return (*retention)(&c.StageRetention) }},
	{"copy.connections", Alterable, "how many connections read each table in parallel, in a snapshot",
		func(c *Config) Value { return (*count)(&c.CopyConnections) }},
	{"copy.rate", Alterable, "the most `rows` a second that a snapshot reads (default: no limit)",
		func(c *Config) Value { return (*count)(&c.CopyRate) }},
	{"on.gap", Alterable, "whether a gap in the source's log stops the mirror, or starts a new snapshot: `stop|recopy`",
		func(c *Config) Value { return (*gapRule)(&c.RecopyOnGap) }},
	{"wal.ceiling", Alterable, "drop the slot once it retains this `size` of WAL, such as 50GB, and take a new snapshot afterwards (default: never)",
		func(c *Config) Value { return (*byteSize)(&c.WALCeiling) }},

	{"publication", Fixed, "use the existing publication of this `name`, and never change it",
		func(c *Config) Value { return (*text)(&c.Publication) }},
	{"kafka", Fixed, "pass the changes through the brokers at `HOST:PORT,...`, as Debezium's records",
		func(c *Config) Value { return (*List)(&c.Brokers) }},
	{"topic.prefix", Fixed, "the `prefix` of the Kafka topics, which are named PREFIX.SCHEMA.TABLE (default: the mirror's name)",
		func(c *Config) Value { return (*text)(&c.TopicPrefix) }},
	{"topic.format", Fixed, "write the topics as `json|connect-json|avro`; connect-json has a schema in each record (default: as they are, or json)",
		func(c *Config) Value { return choice{&c.Encoding.Format, control.Formats} }},
	{"decimal.handling.mode", Fixed, "write the topics' decimals as `precise|double|string` (default: as they are, or string for json and otherwise precise)",
		func(c *Config) Value { return choice{&c.Encoding.Decimal, envelope.DecimalModes} }},
	{"time.precision.mode", Fixed, "Debezium's `mode` for the topics' dates and times, such as connect or isostring (default: as they are, or adaptive)",
		func(c *Config) Value { return choice{&c.Encoding.Time, envelope.TimeModes} }},
	{"forms", Fixed, "for Iceberg, show each table's current rows in Snowflake as `FORM,...`: view, dynamic (a dynamic table) or task (a table that a task merges into) (default: view,task)",
		func(c *Config) Value { return (*List)(&c.InPlace.Forms) }},
	{"external.volume", Fixed, "for Iceberg, the `name` of Snowflake's external volume (default: TAILRACE_ and the mirror's name)",
		func(c *Config) Value { return (*text)(&c.InPlace.Volume) }},
	{"aws.role", Fixed, "for Iceberg, the `ARN` of the role with which the external volume is created",
		func(c *Config) Value { return (*text)(&c.InPlace.Role) }},
}

// selection has the keys that say what is mirrored. The keys of one group are given together.
var selection = [][]string{{"tables", "schemas"}, {"exclude.tables"}, {"exclude.columns"}, {"allow.columns"}, {"hash.columns"}, {"hash.key.file"}}

// shaping has the keys that say how the mirrored rows are filtered and stored.
var shaping = [][]string{
	{"row.filter"}, {"rename"}, {"column.types"}, {"unbounded.numeric"}, {"generated.columns"}, {"soft.delete"}, {"synced.at"}, {"history"},
}

// FindSetting returns the setting that has a key or a flag's name, in any case, or nil if there is none.
func FindSetting(name string) *Setting {
	key := strings.ToLower(strings.NewReplacer("-", ".", "_", ".").Replace(strings.TrimSpace(name)))
	if i := slices.IndexFunc(Settings, func(s Setting) bool { return s.Key == key }); i >= 0 {
		return &Settings[i]
	}
	return nil
}

// Defaults returns the Config in which no setting is given.
func Defaults() Config {
	return Config{
		RefreshInterval: time.Minute, ChangesRetention: driver.DefaultRetention, StageRetention: driver.DefaultRetention,
		CopyConnections: 4, Logger: slog.New(slog.DiscardHandler),
	}
}

// Read returns the Config of a mirror's file or connector. An unknown key is an error, because a typo in
// exclude.columns would let a column through.
func Read(section properties.Section) Config {
	cfg, givenAs := Defaults(), map[string]string{}
	for _, name := range section.Names() {
		value, _ := section.Raw(name)
		switch s := FindSetting(name); {
		case name == "connector.class" || name == "tasks.max":
		case s == nil:
			section.Fail(name, "is not a setting of a mirror; it has %s", strings.Join(Keys(Roles...), ", "))
		case givenAs[s.Key] != "":
			section.Fail(name, "is also given as %s", givenAs[s.Key]).WithFix("remove one")
		default:
			givenAs[s.Key] = name
			if err := s.In(&cfg).Set(strings.TrimSpace(value)); err != nil {
				section.Fail(name, "%v", err).WithFix("correct it, or leave it out")
			}
		}
	}
	return cfg
}

// Parse is Read for a plain set of properties. It returns all their problems as one error.
func Parse(set properties.Set) (Config, error) {
	var report properties.Report
	cfg := Read(set.Section(&report))
	return cfg, report.Err()
}

// Keys returns the keys of the settings that have any of the roles.
func Keys(roles ...Role) (keys []string) {
	for _, s := range Settings {
		if slices.Contains(roles, s.Role) {
			keys = append(keys, s.Key)
		}
	}
	return keys
}

// Properties returns the settings of the given roles that differ from their defaults.
func (c Config) Properties(roles ...Role) properties.Set {
	set, defaults := properties.Set{}, Defaults()
	for _, s := range Settings {
		if value := s.In(&c).String(); slices.Contains(roles, s.Role) && value != s.In(&defaults).String() {
			set[s.Key] = value
		}
	}
	return set
}

// Altered returns a connector's config with the alterable settings of a definition in place of its own.
func Altered(config, settings properties.Set) properties.Set {
	altered := maps.Clone(config)
	maps.DeleteFunc(altered, func(name, _ string) bool {
		s := FindSetting(name)
		return s != nil && s.Role == Alterable
	})
	for _, key := range Keys(Alterable) {
		if value, set := settings[key]; set {
			altered[key] = value
		}
	}
	return altered
}

// stored returns the settings that a definition holds.
func (c Config) stored() properties.Set {
	// Other commands read the key too, and from other folders.
	if path, err := filepath.Abs(c.HashKeyFile); c.HashKeyFile != "" && err == nil {
		c.HashKeyFile = path
	}
	return c.Properties(Fixed, Alterable)
}

// with returns the Config with other stored settings in place of its own.
func (c Config) with(stored properties.Set) (Config, error) {
	all := c.Properties(Address)
	for key, value := range stored {
		if s := FindSetting(key); s == nil || s.Role != Address {
			all[key] = value
		}
	}
	next, err := Parse(all)
	next.Process, next.Logger = c.Process, c.Logger
	return next, err
}
