package mysql

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// Driver is how a mirror reaches MySQL and MariaDB.
var Driver = driver.SourceDriver{Prefixes: []string{"mysql://", "mariadb://"}, Parse: parse}

// database is a parsed mysql:// URL. It keeps the text, since the files that
// the URL names, such as certificates, are read again for each connection.
type database struct {
	url     string
	address *binlog.Address
}

var _ driver.Database = database{}

func parse(url string, settings driver.SourceSettings) (driver.Source, error) {
	address, err := binlog.ParseURL(url)
	if err != nil {
		return nil, err
	}
	if settings.Publication || settings.WALCeiling {
		return nil, errors.New("--publication and --wal-ceiling are for a postgres:// source; " +
			"MySQL has no publications, and keeps its binlog by age")
	}
	if !slices.Contains([]string{"", "adaptive", "adaptive_time_microseconds", "connect"}, settings.TimeMode) {
		return nil, check.Errorf("--time-precision-mode %s is for a postgres:// source", settings.TimeMode).
			WithFix("choose adaptive_time_microseconds or connect")
	}
	return database{url, address}, nil
}

// Info implements driver.Source. The mirror numbers the columns itself, so their IDs hold on any server.
func (d database) Info() driver.SourceInfo {
	return driver.SourceInfo{
		DefaultName: cmp.Or(d.address.Database, "mysql"), Address: d.address.HostAndDatabase(), LagUnit: metrics.Bytes, PortableColumnIDs: true,
	}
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

// Describe implements driver.Conn.
func (s *Source) Describe(ctx context.Context, _ string, at envelope.Checkpoint, stage *driver.Stage) error {
	if at.Position == (envelope.Position{}) {
		stage.Detail = "there is no position until the initial snapshot is complete"
		return nil
	}
	unread, kept, err := s.Unread(ctx, at.Position)
	if kept {
		stage.Lag, stage.Detail = &driver.Lag{Count: unread, Unit: "bytes"}, "the server has the binlog from the mirror's position"
		return nil
	}
	if err == nil {
		_, err = s.Tables(ctx, envelope.Checkpoint{Position: at.Position})
	}
	switch {
	case err == nil:
		stage.Detail = "the mirror continues by its GTIDs"
	case errors.Is(err, envelope.ErrNeedsSnapshot):
		return check.WithFix(err, "unless the mirror takes a new snapshot by itself (see on.gap), check --source, or use tailrace mirror resync")
	}
	return err
}
