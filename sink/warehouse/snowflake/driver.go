package snowflake

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowplan"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/target"
)

// Driver is how a mirror reaches Snowflake through Snowpipe.
var Driver = driver.TargetDriver{Prefix: "snowflake:", Parse: func(url string) (driver.Target, error) {
	cfg, err := ParseURL(url)
	return database(cfg), err
}}

// Offline returns a target that is only good for printing a plan, since it names no account to connect to.
func Offline() driver.Target {
	defaults, _ := ParseURL("snowflake://user@account/database") // This URL is valid.
	defaults.Database = ""
	return database(defaults)
}

// database is the Snowflake database that holds a mirror's tables. It implements driver.Target.
type database Config

var _ target.Scheduled = database{}

func (d database) Info() driver.TargetInfo {
	return driver.TargetInfo{Location: metastore.Location{URL: Config(d).Address()}, NeedsStage: true}
}

func (d database) Query(ctx context.Context, query string, to resultset.Writer) error {
	return Query(ctx, Config(d), query, to)
}

func (d database) Mirrors(ctx context.Context) ([]driver.MirrorRef, error) {
	return target.Mirrors(ctx, d)
}

func (d database) Storage(opts driver.TargetOptions) (driver.Storage, error) {
	s, err := target.New(d, opts)
	if err != nil {
		return nil, err
	}
	if opts.Stage == "" {
		return nil, check.Errorf("a Snowflake target loads files").
			WithFix("give --stage s3://BUCKET/PREFIX, or file:///DIR to have them uploaded to an internal Snowflake stage")
	}
	return storage{s, d}, nil
}

func (d database) OpenReader(ctx context.Context) (warehouse.Reader, error) {
	return OpenReader(ctx, Config(d))
}

func (d database) Open(ctx context.Context, m target.Mirror) (target.Applier, error) {
	return Open(ctx, Config(d), layoutOf(d.Use, m), m.Logger)
}

func (database) ReadsDeltas() bool { return false }

func (database) Area() string { return "snowflake" }

func (d database) StatusInterval() time.Duration {
	return cmp.Or(d.statusInterval, defaultStatusInterval)
}

func (database) Engine() *verify.Engine { return VerifyEngine }

func (d database) Check(m target.Mirror, tables []*envelope.Table) []check.Check {
	return []check.Check{{Area: d.Area(), Run: func(ctx context.Context, n check.Notes) error {
		d.preflight(ctx, n, m, tables)
		return nil
	}}}
}

func (database) Health(ctx context.Context, reader warehouse.Reader) (target.Health, error) {
	found, err := ReadHealth(ctx, reader)
	if err != nil {
		return target.Health{}, err
	}
	health := target.Health{Loaded: found.Loaded, LoadDetail: "Tailrace uploads each batch", MergeDetail: "the task is " + string(found.Task)}
	if found.Pipe != "" {
		health.LoadDetail = "the pipe is " + found.Pipe
	}
	if found.Error != "" {
		health.Problem = errors.New("its last run failed: " + found.Error)
	}
	if found.Stale {
		health.Problem = errors.Join(health.Problem,
			check.Errorf("the Snowflake stream is stale or gone").WithFix("a running mirror recreates it"))
	}
	return health, nil
}

func layoutOf(use Use, m target.Mirror) Layout {
	return Layout{
		Use: use, Mirror: m.Mirror, Stage: m.StagingArea, Interval: m.RefreshInterval, Retention: m.ChangesRetention,
		ExcludeColumns: m.ExcludeColumns, HashColumns: m.HashColumns, Shape: m.Shape,
	}
}

// storage is the driver.Storage of a mirror in Snowflake. It adds the SQL that can be printed without an account.
type storage struct {
	*target.Storage
	database database
}

var (
	_ driver.SnowflakePlanner = storage{}
	_ driver.SetupPlanner     = storage{}
)

func (s storage) Plan(ctx context.Context, opts driver.PlanOptions) (snowplan.Plan, error) {
	cfg, script, tables, err := s.preview(ctx, opts)
	if err != nil {
		return snowplan.Plan{}, err
	}
	batchInterval, _ := s.database.Batching(s.Mirror)
	return script.plan(cfg, batchInterval, tables)
}

func (s storage) Setup(ctx context.Context, opts driver.PlanOptions, ids driver.CloudIDs) (snowplan.Setup, error) {
	cfg, script, tables, err := s.preview(ctx, opts)
	if err != nil {
		return nil, err
	}
	return script.setup(cfg, tables, ids), nil
}

// preview returns what a run would work with, if its URL had the names of the options' account.
func (s storage) preview(ctx context.Context, opts driver.PlanOptions) (Config, script, []*envelope.Table, error) {
	cfg := Config(s.database)
	account := opts.Account.Or(driver.Account{Database: cfg.Database, Warehouse: cfg.Warehouse, Integration: cfg.Integration, Role: cfg.role, MaxSize: cfg.ServerlessMaxSize})
	if account.Database == "" {
		return cfg, script{}, nil, driver.ErrNoDatabase
	}
	cfg.Database, cfg.Warehouse, cfg.Integration = account.Database, account.Warehouse, account.Integration
	cfg.role, cfg.ServerlessMaxSize = account.Role, account.MaxSize
	script, err := newScript(layoutOf(cfg.Use, s.Mirror))
	if err != nil {
		return cfg, script, nil, err
	}
	tables, err := opts.Tables(ctx)
	return cfg, script, tables, err
}
