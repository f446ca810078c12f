package postgres

import (
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
)

// Compare implements driver.SourceSnapshot. Postgres hashes the rows itself.
func (p *Snapshot) Compare(ctx context.Context, t *envelope.Table, c *verify.Check) error {
	return c.ReadSource(ctx, func(ctx context.Context, query func(string) string, width int, each func([]*string) error) error {
		values := make([]*string, width)
		return p.Query(ctx, t, query, width, func(row envelope.Row) error {
			for i := range row {
				values[i] = nil
				if row[i].State != envelope.Null {
					values[i] = new(string(row[i].Text))
				}
			}
			return each(values)
		})
	})
}
