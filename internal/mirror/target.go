package mirror

import (
	"context"
	"errors"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/duckdb"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

// Target is a parsed target URL.
type Target interface {
	// Query runs a statement in the target.
	Query(ctx context.Context, query string, to resultset.Writer) error
}

// A stagedTarget takes its changes from batches in a stage.
type stagedTarget interface {
	// defaultStage is the zero one if the user has to give one.
	defaultStage() objectstore.Location
	open(ctx context.Context, m *Mirror) (openWarehouse, error)
	// visit fails with fs.ErrNotExist if there is nothing there yet.
	visit(ctx context.Context) (warehouse.Reader, error)
	engine() *verify.Engine
}

// openWarehouse is an open target. It knows the batches, and nothing of their source.
type openWarehouse interface {
	// Attach ties the target to a log. With recopy, it may be taken from another.
	Attach(ctx context.Context, log *stage.Log, recopy bool) error
	// BackUpDefinition stores a copy of the mirror's definition.
	BackUpDefinition(ctx context.Context, definition string) error
	// Check reports why the tables cannot be mirrored, if they cannot.
	Check(ctx context.Context, tables []*envelope.Table, copying bool) error
	// Load does the process's share of getting batches into $live, as they come.
	Load(ctx context.Context, latest stage.Manifest) error
	// Refresh does the process's share of applying batches, once an interval.
	Refresh(ctx context.Context, latest stage.Manifest) error
	// CatchUp returns once the latest batch is applied.
	CatchUp(ctx context.Context, latest stage.Manifest) error
	// Unfilled reports the values that the tables lack, if they lack any.
	Unfilled(ctx context.Context, tables []*envelope.Table) error
	// Applied returns a batch that is known to be applied.
	Applied() int64
	// Lost returns the lineages whose tables have been found dropped.
	Lost() []string
	// Quarantined reports the tables that the target itself cannot bring up to date.
	Quarantined() error
	// Drop drops what works by itself, and perhaps the data. It needs no Attach, and says what it did.
	Drop(ctx context.Context, data bool) ([]string, error)
	Close() error
}

// ParseTarget reads a duckdb://, snowflake:// or iceberg+ URL.
func ParseTarget(url string) (Target, error) {
	if strings.HasPrefix(url, "iceberg") {
		t, err := iceberg.ParseURL(url)
		return lakeTarget{t}, err
	}
	switch scheme, _, _ := strings.Cut(url, ":"); scheme {
	case "duckdb":
		cfg, err := duckdb.ParseURL(url)
		return duckdbTarget(cfg), err
	case "snowflake":
		cfg, err := snowflake.ParseURL(url)
		return SnowflakeTarget(cfg), err
	default:
		return nil, errors.New("the target must be duckdb:///FILE, snowflake://USER@ACCOUNT/DATABASE?warehouse=WAREHOUSE, or Iceberg's, such as iceberg+s3://BUCKET/PREFIX")
	}
}

type duckdbTarget duckdb.Config

func (t duckdbTarget) Query(ctx context.Context, query string, to resultset.Writer) error {
	return duckdb.Query(ctx, duckdb.Config(t), query, to)
}

func (t duckdbTarget) defaultStage() objectstore.Location {
	return objectstore.Location{Path: t.Path + stageSuffix}
}

func (t duckdbTarget) open(ctx context.Context, m *Mirror) (openWarehouse, error) {
	return duckdb.Open(ctx, duckdb.Config(t), m.cfg.Name, m.stage.URL(), m.cfg.ChangesRetention, m.cfg.Logger, m.cfg.ExcludeColumns...)
}

func (t duckdbTarget) visit(ctx context.Context) (warehouse.Reader, error) {
	return duckdb.OpenReader(ctx, duckdb.Config(t))
}

func (duckdbTarget) engine() *verify.Engine { return verify.DuckDB }
