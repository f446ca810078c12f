package target

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	icebergsnowflake "github.com/tailrace-cdc/tailrace/sink/iceberg/snowflake"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

// planTimeout bounds a plan's read of the catalog, which may be unreachable.
const planTimeout = 10 * time.Second

var _ driver.Planner = (*storage)(nil)

// readInPlace checks the options that say how Snowflake reads the changelogs.
func (s *storage) readInPlace() error {
	in := &s.opts.InPlace
	if in.Forms == nil {
		in.Forms = icebergsnowflake.AllForms()
	}
	if err := icebergsnowflake.CheckForms(in.Forms); err != nil || in.URL == "" {
		return err
	}
	account, err := snowflake.ParseURL(in.URL)
	if err != nil {
		return err
	}
	account.QueryTag = cmp.Or(account.QueryTag, "tailrace:"+s.opts.Mirror)
	if account.Warehouse == "" && slices.Contains(in.Forms, icebergsnowflake.Dynamic) {
		return check.Errorf("a dynamic table needs a warehouse").WithFix("add ?warehouse=NAME to --snowflake, or leave that form out of --forms")
	}
	s.account = &account
	return s.layoutIn(account.Database, account.Warehouse).Check()
}

func (s *storage) layoutIn(database, warehouse string) icebergsnowflake.Layout {
	in := s.opts.InPlace
	return icebergsnowflake.Layout{
		Target: s.target, Mirror: s.opts.Mirror, Database: database, Warehouse: warehouse,
		Volume: in.Volume, Role: in.Role, Forms: in.Forms, Interval: s.opts.RefreshInterval,
	}
}

// connectRefresher connects to Snowflake. It returns nil if the mirror has no Snowflake database.
func (s *storage) connectRefresher(ctx context.Context) (*icebergsnowflake.Refresher, error) {
	if s.account == nil {
		return nil, nil
	}
	db, err := snowflake.Connect(ctx, *s.account)
	if err != nil {
		return nil, err
	}
	return icebergsnowflake.NewRefresher(s.layoutIn(s.account.Database, s.account.Warehouse), db), nil
}

// Drop drops the Snowflake task and its Snowflake stream. It never deletes a changelog.
func (s *storage) Drop(ctx context.Context, _ bool) ([]string, error) {
	refresher, err := s.connectRefresher(ctx)
	if refresher == nil {
		return nil, err
	}
	if err := errors.Join(refresher.Drop(ctx), refresher.Close()); err != nil {
		return nil, err
	}
	return []string{"dropped the task and its stream in Snowflake"}, nil
}

func (s *storage) CheckTarget(tables []*envelope.Table) (checks []check.Check) {
	if len(tables) > 0 {
		checks = append(checks, check.Check{Area: "names", Run: func(ctx context.Context, n check.Notes) error {
			if err := s.CheckNames(ctx, tables); err != nil {
				return err
			}
			n.OK("no changelog's name collides or is taken")
			return nil
		}})
	}
	if s.account == nil {
		return checks
	}
	return append(checks, check.Check{Area: "snowflake", Run: func(ctx context.Context, n check.Notes) error {
		refresher, err := s.connectRefresher(ctx)
		if err != nil {
			return err
		}
		n.OK("the role can log in; its grants, the external volume and the catalog integration were not checked")
		return errors.Join(refresher.CheckNames(ctx, s.target.Expected(s.renames, tables)), refresher.Close())
	}})
}

// Plan returns the SQL for the changelogs as of their last checkpoint. If there is none, it returns the SQL for the
// changelogs that an initial snapshot would make.
func (s *storage) Plan(ctx context.Context, account driver.Account, readTables driver.TablesFunc) ([]string, error) {
	layout := s.layoutIn(account.Database, account.Warehouse)
	if err := layout.Check(); err != nil {
		return nil, err
	}
	view, err := s.peek(ctx)
	if err == nil {
		layout.Mirror = view.Mirror
		return icebergsnowflake.Plan(layout, view), nil
	}
	s.opts.Logger.WarnContext(ctx, "this plan follows the source", "because", err, "fix", "print it again once the mirror has taken its initial snapshot")
	tables, err := readTables(ctx)
	if err != nil {
		return nil, err
	}
	return icebergsnowflake.Plan(layout, s.target.Expected(s.renames, tables)), nil
}

// peek returns the changelogs as of their last checkpoint, with the locations of their metadata.
func (s *storage) peek(ctx context.Context) (*iceberg.View, error) {
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	reader, err := iceberg.NewReader(ctx, s.target)
	if err != nil {
		return nil, err
	}
	view, err := reader.View(ctx)
	if err != nil {
		return nil, err
	}
	return view, reader.Locate(ctx, view)
}
