package mysql

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
)

// Compare implements driver.SourceSnapshot. Every row is fetched, and hashed in this process.
func (p *Snapshot) Compare(ctx context.Context, t *envelope.Table, c *verify.Comparison) error {
	return c.ScanSource(ctx, func(ctx context.Context, each func(envelope.Row) error) error { return p.Rows(ctx, t, each) })
}
