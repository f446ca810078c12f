package preflight

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/duckdb"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

func (c *mirrorCheck) targets() []check.Check {
	switch parts := c.parts.Load(); {
	case parts.DuckDB != nil:
		return []check.Check{{"duckdb", func(ctx context.Context, n check.Notes) error { return lookAtDuckDB(ctx, n, *parts.DuckDB) }}}
	case parts.Snowflake != nil:
		return []check.Check{{"snowflake", func(ctx context.Context, n check.Notes) error { return c.lookAtSnowflake(ctx, n, parts) }}}
	default:
		return nil
	}
}

func lookAtDuckDB(ctx context.Context, n check.Notes, cfg duckdb.Config) error {
	if err := WritableFile(n, cfg.Path); err != nil {
		return err
	}
	reader, err := duckdb.OpenReader(ctx, cfg)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	reader.Close()
	n.OK("the database can be read")
	return nil
}

func (c *mirrorCheck) lookAtSnowflake(ctx context.Context, n check.Notes, parts *mirror.Anatomy) error {
	if parts.Lake == nil {
		if n.Report(snowflake.Audit(ctx, *parts.Snowflake, parts.Layout, *c.tables.Load())) {
			n.OK("the role signs in, and has the objects and the grants that it needs; whether Snowflake can read the stage, and hears of its files, was not checked")
		}
		return nil
	}
	db, err := snowflake.Connect(ctx, *parts.Snowflake)
	if err != nil {
		return err
	}
	n.OK("the role signs in; its grants, the external volume and the catalog integration were not checked")
	return db.Close()
}
