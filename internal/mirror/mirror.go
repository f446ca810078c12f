// Package mirror runs a mirror: it joins a database to the batch log, through Kafka
// or directly, or else Debezium's topics; and the log to a warehouse. Or it
// joins either source to a lake. An Admin does all else to one, from any process.
package mirror

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
	"github.com/tailrace-cdc/tailrace/source/debezium"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/postgres"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

var (
	validName   = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9_-]{1,%d}$`, maxNameBytes))
	validPrefix = regexp.MustCompile(`^[A-Za-z0-9._-]{1,100}$`)
	notInSlot   = regexp.MustCompile(`[^a-z0-9_]`)
)

// Mirror is a Config that makes sense, with its defaults filled in.
type Mirror struct {
	// given is cfg before that.
	given, cfg Config
	parsed     Target
	topics     *debezium.Config // nil if the source is a database, or not given

	stage  objectstore.Location // which has the mirror's own folder
	target stagedTarget

	lake    *iceberg.Target // in place of those two, if it is not nil
	account snowflake.Config
}

// New checks a Config. It connects to nothing.
func New(cfg Config) (*Mirror, error) {
	target, err := ParseTarget(cfg.Target)
	if err != nil {
		return nil, err
	}
	return NewFor(cfg, target)
}

// NewFor is New with a target in place of the Config's.
func NewFor(cfg Config, target Target) (_ *Mirror, err error) {
	var topics *debezium.Config
	given := cfg
	name, err := defaultName(cfg.Source)
	if err == nil && strings.HasPrefix(cfg.Source, debezium.Scheme) {
		topics, err = readTopics(cfg)
	}
	if err != nil {
		return nil, err
	}
	cfg.Name = cmp.Or(cfg.Name, name)
	switch err := CheckName(cfg.Name); {
	case err != nil:
		return nil, err
	case cfg.TopicPrefix != "" && len(cfg.Brokers) == 0:
		return nil, errors.New("--topic-prefix needs --kafka")
	case cfg.TopicPrefix != "" && !validPrefix.MatchString(cfg.TopicPrefix):
		return nil, errors.New("--topic-prefix takes up to 100 letters, digits, dots, hyphens and underscores")
	case cfg.CopyConnections < 1 || cfg.CopyConnections > pg.MaxScanConnections:
		return nil, fmt.Errorf("--copy-connections takes 1 to %d", pg.MaxScanConnections)
	case topics != nil && (cfg.RecopyOnGap || cfg.WALCeiling > 0):
		return nil, errors.New("--on-gap and --wal-ceiling are for a postgres:// source; topics cannot give again what they have lost")
	case binlog.IsURL(cfg.Source) && (cfg.Publication != "" || cfg.WALCeiling > 0):
		return nil, errors.New("--publication and --wal-ceiling are for a postgres:// source; MySQL has no publications, and keeps its binlog by age")
	case cfg.RefreshInterval <= 0:
		return nil, errors.New("--refresh-interval must be above zero, such as 30s or 5m")
	}
	for _, column := range cfg.AllowColumns {
		if slices.Contains(cfg.ExcludeColumns, column) {
			return nil, check.Errorf("column %s is in both exclude.columns and allow.columns", column).
				WithFix("take it out of one, with tailrace mirror alter if the mirror exists")
		}
	}
	cfg.TopicPrefix = cmp.Or(cfg.TopicPrefix, cfg.Name)

	if cfg.Meter == nil {
		cfg.Meter = metrics.New(metrics.Mirror, cfg.Name, 0, metrics.DefaultStallTimeout)
	}
	given.Name, given.Meter = cfg.Name, cfg.Meter
	m := &Mirror{given: given, cfg: cfg, parsed: target, topics: topics}
	if t, isLake := target.(lakeTarget); isLake {
		return m, m.adoptLake(t.Target)
	}
	if in := cfg.InPlace; in.URL+in.Volume+in.Role != "" || in.Forms != nil {
		return nil, errors.New("--snowflake, --external-volume, --aws-role and --forms are for an iceberg+ target")
	}
	m.target = target.(stagedTarget)
	var stage objectstore.Location
	if cfg.Stage != "" {
		if stage, err = objectstore.ParseLocation(cfg.Stage); err != nil {
			return nil, err
		}
	}
	if m.stage = cmp.Or(stage, m.target.defaultStage()); m.stage == (objectstore.Location{}) {
		return nil, check.Errorf("a Snowflake target loads files").
			WithFix("give --stage s3://BUCKET/PREFIX, or file:///DIR to have them uploaded to an internal stage")
	}
	return m, nil
}

// CheckName refuses one that a mirror cannot have.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("--name takes up to %d letters, digits, hyphens and underscores", maxNameBytes)
	}
	return nil
}

// defaultName is a stand-in if no source is given.
func defaultName(source string) (string, error) {
	if source == "" || strings.HasPrefix(source, debezium.Scheme) {
		return topicsName, nil
	}
	if binlog.IsURL(source) {
		address, err := binlog.ParseURL(source)
		if err != nil {
			return "", err
		}
		return slug(cmp.Or(address.Database, "mysql")), nil
	}
	if !strings.HasPrefix(source, "postgres") {
		return "", check.Errorf("the source is not a Postgres URL, nor any other that is known").
			WithFix("start it with postgres://, mysql:// or kafka://")
	}
	database, err := postgres.DatabaseName(source)
	return slug(database), err
}

// under returns the mirror with other stored settings.
func (m *Mirror) under(settings properties.Set) (*Mirror, error) {
	cfg, err := m.given.with(settings)
	if err != nil {
		return nil, err
	}
	return NewFor(cfg, m.parsed)
}

// Excludes reports whether two mirrors have a target that only one can write.
func (m *Mirror) Excludes(other *Mirror) bool {
	if m.lake != nil && other.lake != nil {
		return m.lake.String() == other.lake.String()
	}
	_, isFile := m.target.(duckdbTarget)
	return isFile && m.target == other.target
}

func (m *Mirror) isMySQL() bool { return binlog.IsURL(m.cfg.Source) }

// folder returns the mirror's own, in the stage.
func (m *Mirror) folder() objectstore.Location { return m.stage.Join(m.cfg.Name) }

// slug keeps what a slot's name may hold.
func slug(name string) string {
	name = notInSlot.ReplaceAllString(strings.ToLower(name), "_")
	return name[:min(len(name), maxNameBytes)]
}

// newSlot names the slot of a mirror that has never run. It follows from the
// stage, so mirrors of one name into different places do not share a slot, and
// a slot can be found again after the loss of all that named it.
func (m *Mirror) newSlot() string {
	place, onDisk := m.stage.Endpoint+" "+m.folder().String(), m.stage.Bucket == ""
	if m.lake != nil {
		place, onDisk = m.lake.String(), m.lake.Kind == iceberg.Folder && m.lake.Root.Bucket == ""
	}
	if onDisk {
		host, _ := os.Hostname() // without one, the path alone has to do
		place = host + place
	}
	sum := sha256.Sum256([]byte(place))
	return fmt.Sprintf("%s%s_%x", slotPrefix, slug(m.cfg.Name), sum[:4])
}

func (m *Mirror) sourceConfig() postgres.Config {
	cfg := postgres.Config{
		URL: m.cfg.Source, Tables: m.cfg.Tables, Schemas: m.cfg.Schemas, ExcludeTables: m.cfg.ExcludeTables, ExcludeColumns: m.cfg.ExcludeColumns, AllowColumns: m.cfg.AllowColumns,
		Publication: cmp.Or(m.cfg.Publication, slotPrefix+slug(m.cfg.Name)), External: m.cfg.Publication != "",
		CopyConnections: m.cfg.CopyConnections, CopyRate: m.cfg.CopyRate, Once: m.cfg.Once, Attach: m.cfg.attach, Admit: stage.Admit, Stored: m.stores,
		Copying: m.cfg.Meter.Copying, Logger: m.cfg.Logger,
	}
	if m.lake != nil {
		cfg.Admit, cfg.WholeRows = iceberg.Admit, true
	}
	return cfg
}
