package mirror

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// Plan returns the statements that the mirror's first run would send to a warehouse's account. It changes nothing.
func (m *Mirror) Plan(ctx context.Context, account driver.Account) ([]string, error) {
	planner, plans := m.storage.(driver.Planner)
	if !plans {
		return nil, errors.New("a plan is for a mirror in Snowflake or Iceberg")
	}
	return planner.Plan(ctx, account, m.previewTables)
}

// Setup returns the SQL and the documents that administrators apply once for the mirror. It changes nothing.
func (m *Mirror) Setup(ctx context.Context, ids driver.CloudIDs) (statements []string, documents []driver.Document, err error) {
	planner, plans := m.storage.(driver.SetupPlanner)
	if !plans {
		return nil, nil, check.Errorf("a setup is for a snowflake:// target").WithFix("for Iceberg, see tailrace snowflake plan")
	}
	return planner.Setup(ctx, ids, m.previewTables)
}
