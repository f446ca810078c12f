package mirror

import (
	"context"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

// SnowflakeTarget is a Target in Snowflake.
type SnowflakeTarget snowflake.Config

// Query implements Target.
func (t SnowflakeTarget) Query(ctx context.Context, query string, to resultset.Writer) error {
	return snowflake.Query(ctx, snowflake.Config(t), query, to)
}

func (SnowflakeTarget) defaultStage() objectstore.Location { return objectstore.Location{} }

func (t SnowflakeTarget) open(ctx context.Context, m *Mirror) (openWarehouse, error) {
	return snowflake.Open(ctx, snowflake.Config(t), t.layout(m), m.cfg.Logger)
}

func (t SnowflakeTarget) visit(ctx context.Context) (warehouse.Reader, error) {
	return snowflake.OpenReader(ctx, snowflake.Config(t))
}

func (SnowflakeTarget) engine() *verify.Engine { return verify.Snowflake }

func (t SnowflakeTarget) layout(m *Mirror) snowflake.Layout {
	return snowflake.Layout{Use: t.Use, Mirror: m.cfg.Name, Stage: m.stage, Interval: m.cfg.RefreshInterval, Retention: m.cfg.ChangesRetention, ExcludeColumns: m.cfg.ExcludeColumns}
}

// Plan returns the statements that the mirror's first run would send here. It
// reads the source's catalog or last records, or the lake, and changes nothing.
func (t SnowflakeTarget) Plan(ctx context.Context, m *Mirror) ([]string, error) {
	if m.lake != nil {
		return m.planLake(ctx, snowflake.Config(t))
	}
	tables, err := m.sourceTables(ctx)
	if err != nil {
		return nil, err
	}
	return snowflake.Plan(t.layout(m), tables)
}

// Setup returns what administrators do once for a mirror in Snowflake. It reads the source as Plan does.
func (m *Mirror) Setup(ctx context.Context, known snowflake.Known) (statements []string, documents []snowflake.Document, err error) {
	t, isSnowflake := m.target.(SnowflakeTarget)
	if !isSnowflake {
		return nil, nil, check.Errorf("a setup is for a snowflake:// target").WithFix("for Iceberg, see tailrace snowflake plan")
	}
	tables, err := m.sourceTables(ctx)
	if err != nil {
		return nil, nil, err
	}
	statements, err = snowflake.Setup(snowflake.Config(t), t.layout(m), tables, known)
	return statements, snowflake.BucketDocuments(t.layout(m), known), err
}
