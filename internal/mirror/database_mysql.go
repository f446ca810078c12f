package mirror

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/source/mysql"
	"github.com/tailrace-cdc/tailrace/source/postgres"
)

type mysqlDatabase struct{ *mysql.Source }

func mysqlConfig(cfg postgres.Config) mysql.Config {
	return mysql.Config{
		URL: cfg.URL, Tables: cfg.Tables, Schemas: cfg.Schemas, ExcludeTables: cfg.ExcludeTables, ExcludeColumns: cfg.ExcludeColumns, AllowColumns: cfg.AllowColumns,
		Once: cfg.Once, Before: cfg.Before, Stale: cfg.Stale, Resolved: cfg.Resolved, Stored: cfg.Stored, Admit: cfg.Admit, WholeRows: cfg.WholeRows, CopyRate: cfg.CopyRate, Copying: cfg.Copying, Logger: cfg.Logger,
	}
}

func (m *Mirror) openMySQL(ctx context.Context, given postgres.Config) (database, error) {
	cfg := mysqlConfig(given)
	cfg.Unread = m.cfg.Meter.Unread
	source, err := mysql.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return mysqlDatabase{source}, nil
}

func (d mysqlDatabase) check(ctx context.Context) error { return d.CheckServer(ctx) }
func (mysqlDatabase) warn(context.Context)              {}

func (mysqlDatabase) checkSlot(context.Context, string) error { return nil }

func (d mysqlDatabase) identify(context.Context) (string, error) { return d.Identity(), nil }

func (d mysqlDatabase) differs(ctx context.Context, identity string, at envelope.Checkpoint) (string, error) {
	return d.Differs(ctx, identity, at)
}

func (d mysqlDatabase) review(ctx context.Context, names []string) (postgres.Review, error) {
	r, err := d.Review(ctx, names)
	return postgres.Review(r), err
}

func (d mysqlDatabase) describe(ctx context.Context, _ string, at envelope.Position, s *Stage) error {
	if at == (envelope.Position{}) {
		s.Detail = "there is no position until the first copy is whole"
		return nil
	}
	unread, kept, err := d.Unread(ctx, at)
	if kept {
		s.Lag, s.Detail = &Lag{Count: unread, Unit: "bytes"}, "the server has the binlog from the mirror's position"
		return nil
	}
	if err == nil {
		if _, err = d.Tables(ctx, envelope.Checkpoint{Position: at}); err == nil {
			s.Detail = "the mirror goes on by its GTIDs"
		}
	}
	if errors.Is(err, envelope.ErrNeedsSnapshot) {
		return check.WithFix(err, "unless it copies again by itself (see on.gap), check --source, or use tailrace mirror resync")
	}
	return err
}

// planRetirement has nothing to remove, since a mirror makes nothing in MySQL.
func (d mysqlDatabase) planRetirement(_ context.Context, _, _ string, at envelope.Position) (func() ([]string, error), error) {
	return func() ([]string, error) { return nil, nil }, d.CheckOwner(at)
}

func (d mysqlDatabase) freeze(ctx context.Context, mirrored envelope.Checkpoint) (present, error) {
	p, err := d.OpenSnapshot(ctx, mirrored)
	return mysqlPresent{p}, err
}

type mysqlPresent struct{ *mysql.Snapshot }

func (p mysqlPresent) lsn() uint64                                         { return p.LSN }
func (p mysqlPresent) reachedBy(at envelope.Position) bool                 { return mysql.Reached(at) == p.LSN }
func (p mysqlPresent) tables(mirrored []*envelope.Table) []*envelope.Table { return p.Tables(mirrored) }
func (p mysqlPresent) close()                                              { p.Close() }

func (p mysqlPresent) read(ctx context.Context, t *envelope.Table, check *verify.Check) error {
	return check.ScanSource(ctx, func(ctx context.Context, each func(envelope.Row) error) error { return p.Rows(ctx, t, each) })
}
