package preflight

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/kafka"
	"github.com/tailrace-cdc/tailrace/internal/mirror"
	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/source/debezium"
)

// Mirror checks every part of one. The Config need not have a target.
func Mirror(ctx context.Context, cfg mirror.Config) []check.Finding {
	var redact func(string) string
	if cfg.Host != nil {
		redact = cfg.Host.Redact
	}
	parts, err := mirror.Dissect(cfg)
	if err != nil {
		n := check.NewNotes("settings", redact)
		n.Report(err)
		return n.Findings()
	}
	// The store tells of the source's slot, and the source of the target's schemas.
	c := new(mirrorCheck)
	c.parts.Store(&parts)
	c.tables.Store(new([]*envelope.Table))
	stores := check.Run(ctx, redact, c.stores()...)
	source := check.Run(ctx, redact, c.source())
	return slices.Concat(source, stores, check.Run(ctx, redact, c.targets()...))
}

// mirrorCheck has what one check hands on to the next, which may begin before it has ended.
type mirrorCheck struct {
	parts  atomic.Pointer[mirror.Anatomy]
	tables atomic.Pointer[[]*envelope.Table]
}

func (c *mirrorCheck) stores() (checks []check.Check) {
	parts := c.parts.Load()
	if len(parts.Brokers) > 0 {
		checks = append(checks, kafka.CheckCluster(kafka.Cluster{Seeds: parts.Brokers}, nil))
	}
	if parts.Folder != nil {
		checks = append(checks, check.Check{"stage", func(ctx context.Context, n check.Notes) error {
			if err := lookAtStore(ctx, n, *parts.Folder); err != nil {
				return err
			}
			return c.recall(ctx, n)
		}})
	}
	if parts.Lake != nil {
		checks = append(checks, check.Check{"catalog", func(ctx context.Context, n check.Notes) error {
			var err error
			if root := parts.Lake.Root; root.Bucket+root.Path != "" {
				err = lookAtStore(ctx, n, root)
			}
			if err != nil && parts.Lake.Kind == iceberg.Folder { // which is the catalog
				return err
			}
			if unread := c.recall(ctx, n); unread != nil {
				return errors.Join(err, unread)
			}
			n.OK("the Iceberg catalog can be read; making tables in it was not checked")
			return err
		}})
	}
	return checks
}

func (c *mirrorCheck) recall(ctx context.Context, n check.Notes) error {
	parts, err := c.parts.Load().Recall(ctx)
	if err != nil {
		return err
	}
	if c.parts.Store(&parts); parts.Dropped {
		n.Add(check.Warning, "the mirror was dropped, and does not run as it is", "make it again with tailrace mirror create")
	} else if parts.Resumes {
		n.OK("the mirror has run before, and goes on from its stored position")
	}
	return nil
}

func (c *mirrorCheck) source() check.Check {
	parts := c.parts.Load()
	if parts.Postgres != nil {
		return c.postgres(parts)
	} else if parts.MySQL != nil {
		return c.mysql(parts)
	}
	return check.Check{"topics", func(ctx context.Context, n check.Notes) error {
		cfg := *parts.Topics
		cfg.Logger = n.Logger()
		samples, err := debezium.Describe(ctx, cfg)
		var tables []*envelope.Table
		for _, sample := range samples {
			tables = append(tables, sample.Table)
		}
		if c.tables.Store(&tables); tables != nil {
			n.OK("the last records of %s can be read as changes", humanize.Counted(len(tables), "topic"))
		}
		return err
	}}
}
