package mirror

import (
	"cmp"
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/duckdb"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
	"github.com/tailrace-cdc/tailrace/source/debezium"
	"github.com/tailrace-cdc/tailrace/source/mysql"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/postgres"
)

// Anatomy is the parts of a mirror, for a check. Those that it lacks are nil.
type Anatomy struct {
	Postgres *postgres.Config
	MySQL    *mysql.Config
	Topics   *debezium.Config
	Brokers  []string
	// Folder is the mirror's own, in the stage.
	Folder *objectstore.Location
	Lake   *iceberg.Target
	DuckDB *duckdb.Config
	// Snowflake is the target, with a Layout, or else reads the Lake.
	Snowflake *snowflake.Config
	Layout    snowflake.Layout

	// RecopiesOnGap and HasCeiling are as in the Config.
	RecopiesOnGap, HasCeiling bool

	// These are known once the mirror has been recalled. Resumes is set if it has a checkpoint to go on From.
	Slot             string
	Resumes, Dropped bool
	From             envelope.Checkpoint

	mirror *Mirror
}

// Dissect is New for a Config that need not have a target.
func Dissect(cfg Config) (Anatomy, error) {
	var target Target = duckdbTarget{}
	var err error
	if cfg.Source == "" {
		err = check.Errorf("the mirror has no source").WithFix("give its URL")
	} else if cfg.Target != "" {
		target, err = ParseTarget(cfg.Target)
	}
	if err != nil {
		return Anatomy{}, err
	}
	m, err := NewFor(cfg, target)
	if err != nil {
		return Anatomy{}, err
	}
	return m.anatomy(), nil
}

func (m *Mirror) anatomy() Anatomy {
	a := Anatomy{Topics: m.topics, Brokers: m.cfg.Brokers, Lake: m.lake, HasCeiling: m.cfg.WALCeiling > 0, mirror: m}
	if a.RecopiesOnGap = m.cfg.RecopyOnGap || a.HasCeiling; binlog.IsURL(m.cfg.Source) {
		a.MySQL = new(mysqlConfig(m.sourceConfig()))
	} else if m.topics == nil {
		a.Postgres = new(m.sourceConfig())
	}
	if m.lake == nil && m.cfg.Target+m.cfg.Stage != "" {
		a.Folder = new(m.folder())
	}
	switch t := m.parsed.(type) {
	case SnowflakeTarget:
		a.Snowflake, a.Layout = new(snowflake.Config(t)), t.layout(m)
	case duckdbTarget:
		if m.cfg.Target != "" {
			a.DuckDB = new(duckdb.Config(t))
		}
	case lakeTarget:
		if m.cfg.InPlace.URL != "" {
			a.Snowflake = &m.account
		}
	}
	return a
}

// Recall reads the Folder or the Lake, and returns the mirror as a run would
// find it there: with its slot, and under the settings that it was altered to.
func (a Anatomy) Recall(ctx context.Context) (Anatomy, error) {
	m := a.mirror
	at, err := m.findHome(ctx)
	if at == nil {
		a.Slot = m.newSlot()
		return a, err
	}
	d, err := at.Definition(ctx)
	if err != nil {
		return a, err
	}
	if d.Revision > 0 && !d.Dropped {
		if err := cmp.Or(m.checkTarget(ctx, targetOf(d.Identity, m.stage.URL())), m.refuseForeignSource(ctx, d.Identity)); err != nil {
			return a, err
		}
	}
	d.MergeGiven(m.given.stored())
	if m, err = m.under(d.Settings); err != nil {
		return a, err
	}
	h, err := m.readHoldings(ctx)
	a = m.anatomy()
	a.Slot, a.Dropped, a.Resumes = h.slot, d.Dropped, !h.IsZero() && !d.Dropped && !d.SnapshotDue() && !m.cfg.Recopy
	if a.Resumes {
		a.From = h.Checkpoint
	}
	return a, err
}
