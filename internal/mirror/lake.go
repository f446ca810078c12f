package mirror

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/iceberg/duckdb"
	"github.com/tailrace-cdc/tailrace/sink/iceberg/snowflake"
	warehousesnowflake "github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

// glanceTimeout bounds a plan's look at a lake, which may be out of reach.
const glanceTimeout = 10 * time.Second

// InPlace says how Snowflake reads an Iceberg target.
type InPlace struct {
	// URL is that of a database, or empty to leave Snowflake alone.
	URL string
	// Volume defaults to one named after the mirror. Role is the ARN that it is created with.
	Volume, Role string
	// Forms defaults to all.
	Forms []string
}

// lakeTarget is a Target that needs neither a stage nor a warehouse.
type lakeTarget struct{ iceberg.Target }

func (t lakeTarget) Query(ctx context.Context, query string, to resultset.Writer) error {
	return duckdb.Query(ctx, t.Target, query, to)
}

// adoptLake checks the flags that go with an Iceberg target.
func (m *Mirror) adoptLake(t iceberg.Target) (err error) {
	t.Files = m.cfg.Files
	if m.lake = &t; m.cfg.Stage != "" || len(m.cfg.Brokers) > 0 {
		return check.Errorf("an Iceberg target is written directly").WithFix("leave out --stage and --kafka")
	}
	if m.cfg.ChangesRetention != defaultRetention && m.cfg.ChangesRetention != forever {
		return check.Errorf("an Iceberg changelog keeps every change").WithFix("leave out --changes-retention")
	}
	if m.cfg.InPlace.Forms == nil {
		m.cfg.InPlace.Forms = snowflake.AllForms()
	}
	if err := snowflake.CheckForms(m.cfg.InPlace.Forms); err != nil || m.cfg.InPlace.URL == "" {
		return err
	}
	if m.account, err = warehousesnowflake.ParseURL(m.cfg.InPlace.URL); err != nil {
		return err
	}
	m.account.QueryTag = cmp.Or(m.account.QueryTag, "tailrace:"+m.cfg.Name)
	if m.account.Warehouse == "" && slices.Contains(m.cfg.InPlace.Forms, snowflake.Dynamic) {
		return check.Errorf("a dynamic table needs a warehouse").
			WithFix("add ?warehouse=NAME to --snowflake, or leave that form out of --forms")
	}
	return m.lakeLayout(m.account).Check()
}

func (m *Mirror) lakeLayout(account warehousesnowflake.Config) snowflake.Layout {
	in := m.cfg.InPlace
	return snowflake.Layout{
		Target: *m.lake, Mirror: m.cfg.Name, Database: account.Database, Warehouse: account.Warehouse,
		Volume: in.Volume, Role: in.Role, Forms: in.Forms, Interval: m.cfg.RefreshInterval,
	}
}

// planLake goes by the lake if that has a cut, and else by what a first copy would make.
func (m *Mirror) planLake(ctx context.Context, account warehousesnowflake.Config) ([]string, error) {
	layout := m.lakeLayout(account)
	if err := layout.Check(); err != nil {
		return nil, err
	}
	view, err := glance(ctx, *m.lake)
	if err == nil {
		layout.Mirror = view.Mirror
		return snowflake.Plan(layout, view), nil
	}
	m.cfg.Logger.WarnContext(ctx, "this plan follows the source; print it again once the mirror has made its first copy", "because", err)
	tables, err := m.sourceTables(ctx)
	if err != nil {
		return nil, err
	}
	return snowflake.Plan(layout, m.lake.Expected(tables)), nil
}

func glance(ctx context.Context, t iceberg.Target) (*iceberg.View, error) {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	reader, err := iceberg.NewReader(ctx, t)
	if err != nil {
		return nil, err
	}
	view, err := reader.View(ctx)
	if err != nil {
		return nil, err
	}
	return view, reader.Locate(ctx, view)
}
