package mirror

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// Catalog describes the mirror's tables as the users of its target see them. It has the source's comments if the source
// is given, and is a database.
func (a *Admin) Catalog(ctx context.Context) (driver.Catalog, error) {
	lm, err := a.find(ctx)
	if err != nil {
		return driver.Catalog{}, err
	}
	cataloger, describes := lm.storage.(driver.Cataloger)
	if !describes {
		return driver.Catalog{}, check.Errorf("this target has no status view").WithFix("use a mirror in Snowflake or DuckDB")
	}
	var sources []*envelope.Table
	if lm.source != nil && !lm.replays() {
		if sources, err = lm.previewTables(ctx); err != nil {
			return driver.Catalog{}, check.WithFix(err, "or leave out the source, to go without its comments")
		}
	}
	catalog, err := cataloger.Catalog(ctx, sources)
	if err == nil && len(catalog.Relations) == 0 {
		err = check.Errorf("mirror %s has no table in its target yet", lm.cfg.Name).WithFix("run it until its initial snapshot is complete")
	}
	return catalog, err
}
