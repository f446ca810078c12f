// Package mysql reads the changes of MySQL 8.0 or MariaDB 10.11, or later, from the row binlog.
//
// Each table's definition is stored with every checkpoint and carried forward by the binlog's DDL, so old rows are read
// with the columns of their own time. A table whose rows may have changed without a trace in the binlog gets a
// re-snapshot while the others go on. docs/internals/sources.md has the reasoning.
//
// Its Go API is not promised.
package mysql

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// Source is a server opened for reading.
type Source struct {
	cfg     driver.SourceOptions
	log     *slog.Logger
	server  *binlog.Server
	release func() // releases the lock that Claim took

	// guarded has the names in ExcludeColumns and HashColumns.
	guarded []string
	// aliases and renamedTables are what the binlog has shown of the names in guarded and ExcludeTables.
	aliases       []alias
	renamedTables []renamedTable

	confirmed atomic.Pointer[binlog.Position]
}

// Open connects. It changes nothing on the server.
func Open(ctx context.Context, url string, cfg driver.SourceOptions) (*Source, error) {
	s := &Source{cfg: cfg, log: cfg.Logger, release: func() {}, guarded: slices.Concat(cfg.ExcludeColumns, cfg.HashColumns)}
	address, err := binlog.ParseURL(url)
	if err != nil {
		return nil, err
	}
	if address.Database == "" && len(cfg.Tables)+len(cfg.Schemas) == 0 {
		return nil, check.Errorf("the source's URL names no database").WithFix("end it in /DATABASE, or select some tables")
	}
	if s.server, err = binlog.Open(ctx, address); err != nil {
		return nil, err
	}
	return s, nil
}

// CheckServer returns an error if the server's binlog is not set up for a mirror.
func (s *Source) CheckServer(ctx context.Context) error {
	databases, err := s.databases(ctx)
	if err != nil {
		return err
	}
	return s.server.Check(ctx, databases...)
}

// Close releases the lock, and disconnects.
func (s *Source) Close() {
	s.release()
	s.server.Close()
}

// Read implements source.Source. A caller checks the selection first, with Tables.
func (s *Source) Read(ctx context.Context, from envelope.Checkpoint, to source.Receiver) (err error) {
	out := tablestate.NewSequencedReceiver(to)
	var set *tableSet
	var at binlog.Position
	if from.IsZero() {
		set, at, err = s.initialSnapshot(ctx, from, out)
	} else {
		set, at, err = s.restore(ctx, from)
	}
	if err != nil {
		return err
	}
	s.confirmed.Store(&at)
	if s.cfg.Unread != nil {
		defer s.server.WatchLag(ctx, &s.confirmed, s.cfg.Unread)()
	}
	return set.stream(ctx, at, out)
}

// restore returns the tables and the position of a checkpoint, with the re-snapshot that was under way.
func (s *Source) restore(ctx context.Context, from envelope.Checkpoint) (set *tableSet, at binlog.Position, err error) {
	if set, err = restoreTableSet(s, from.Tables); err != nil {
		return nil, at, err
	}
	set.RestoreNext(ctx, from.Tables, restoreNext)
	at, err = s.resumePoint(from.Position)
	return set, at, err
}

// Confirm implements source.Source. A server keeps its binlog by age, whoever has read it.
func (s *Source) Confirm(p envelope.Position) {
	if at, err := parseToken(p.Token); err == nil {
		s.confirmed.Store(&at)
	}
}

// Unread returns the bytes of binlog after a position. It reports false if the server does not have that part.
func (s *Source) Unread(ctx context.Context, p envelope.Position) (bytes uint64, kept bool, err error) {
	at, err := s.resumePoint(p)
	if err != nil || at.Server != s.server.ID {
		return 0, false, err
	}
	return s.server.Unread(ctx, at)
}

// CheckOwner fails for a position from another kind of server.
func (s *Source) CheckOwner(_ context.Context, _ string, p envelope.Position) error {
	if p.Source != "" && p.Source != s.server.Connector() {
		return check.Errorf("the mirror's snapshot came from %s, and the source is %s", p.Source, s.server.Connector()).
			WithFix("check the source URL")
	}
	return nil
}
