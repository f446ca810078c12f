package postgres

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
	"github.com/tailrace-cdc/tailrace/source/postgres/slotguard"
)

// Driver is how a mirror reaches Postgres. Its prefix also matches misspelt schemes, which then get an error that shows
// the right form.
var Driver = driver.SourceDriver{Prefixes: []string{"postgres"}, Parse: parse}

// database is a parsed postgres:// URL. It keeps the text, since the files that
// the URL names, such as certificates, are read again for each connection.
type database struct {
	url     string
	address *pgx.ConnConfig
}

var (
	_ driver.SlotSource = database{}
	_ driver.SlotConn   = (*Source)(nil)
)

func parse(url string, _ driver.SourceSettings) (driver.Source, error) {
	address, err := pg.ParseURL(url)
	if err != nil {
		return nil, err
	}
	return database{url, address}, nil
}

func (d database) Info() driver.SourceInfo {
	return driver.SourceInfo{DefaultName: cmp.Or(d.address.Database, d.address.User), Address: pg.Address(d.address), LagUnit: metrics.Bytes}
}

func (d database) Open(ctx context.Context, opts driver.SourceOptions) (driver.Conn, error) {
	return d.OpenDatabase(ctx, opts)
}

func (d database) OpenDatabase(ctx context.Context, opts driver.SourceOptions) (driver.DatabaseConn, error) {
	s, err := Open(ctx, d.url, opts)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (d database) Preview(ctx context.Context, opts driver.SourceOptions) ([]*envelope.Table, error) {
	return driver.PreviewDatabase(ctx, d, opts)
}

func (d database) GuardSlot(ctx context.Context, g driver.SlotGuard) (stop func()) {
	return slotguard.Guard{Address: d.address, Slot: g.Slot, Ceiling: g.Ceiling, Idle: g.Idle, Measured: g.Measured, Logger: g.Logger}.Start(ctx)
}

func (d database) Slots(ctx context.Context, prefix string) ([]metrics.SlotUsage, error) {
	conn, err := pg.Connect(ctx, d.address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()
	return slotguard.List(ctx, conn, prefix)
}

func (database) DropSlotSQL(slot string) string { return pg.DropStatement(slot) }
