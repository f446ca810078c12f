package target

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

var _ driver.NameChecker = (*storage)(nil)

// CheckNames implements driver.NameChecker.
func (s *storage) CheckNames(ctx context.Context, tables []*envelope.Table) error {
	return s.target.CheckNames(ctx, s.renames, tables)
}

// CheckNames implements driver.NameChecker. It asks Snowflake too.
func (s *session) CheckNames(ctx context.Context, tables []*envelope.Table) error {
	if err := s.storage.CheckNames(ctx, tables); err != nil || s.refresher == nil {
		return err
	}
	return s.refresher.CheckNames(ctx, s.target.Expected(s.renames, tables))
}

// checkShape rejects the options that shape a warehouse's tables, and that a changelog has no use for.
func checkShape(shape driver.Shape) (err error) {
	for _, option := range []struct {
		isGiven       bool
		flag, instead string
	}{
		{shape.SoftDelete, "--soft-delete", "find the deleted rows in TABLE_changes, where _op is 'D'"},
		{shape.SyncedAt, "--synced-at", "take the time of each change from _commit_time or _captured_at_ms in TABLE_changes"},
		{len(shape.History) > 0, "--history", "read every version of a row from TABLE_changes, in the order of _position"},
		{len(shape.Adopt) > 0, "--adopt-tables", "let the mirror start its own changelogs, under other names with --rename if need be"},
	} {
		if option.isGiven {
			err = errors.Join(err, check.Errorf("%s does not apply to an Iceberg target, whose changelogs keep every change", option.flag).
				WithFix("leave it out, and %s", option.instead))
		}
	}
	return err
}
