package connector

import (
	"context"
	"log/slog"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
	"github.com/tailrace-cdc/tailrace/source/postgres/slotguard"
)

// Address implements plugin.Connector.
func (c *config) Address() string { return pg.Address(c.address) }

// Guard implements plugin.Connector.
func (c *config) Guard(ctx context.Context, m *metrics.Meter, logger *slog.Logger) (stop func()) {
	if !c.Settings().Snapshot.Stream {
		return func() {}
	}
	g := c.guard(c.address, m, logger)
	g.Idle = true
	return g.Start(ctx)
}

func (c *config) guard(address *pgx.ConnConfig, m *metrics.Meter, logger *slog.Logger) slotguard.Guard {
	return slotguard.Guard{
		Address: address, Slot: func(context.Context) (string, error) { return c.slot.Name, nil },
		Ceiling: c.ceiling, Measured: m.Slot, Logger: logger,
	}
}
