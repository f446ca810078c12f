// Package target makes Iceberg the target of a mirror. It joins the sink that writes the changelogs to the two engines
// that read them, DuckDB and Snowflake. Its Go API is not promised.
package target

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/mirror/rename"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/iceberg/duckdb"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/snowflake"
)

// Driver is how a mirror reaches Iceberg. Its prefix also matches misspelt schemes, which then get an error that shows
// the right forms.
var Driver = driver.TargetDriver{Prefix: "iceberg", Parse: func(url string) (driver.Target, error) {
	t, err := iceberg.ParseURL(url)
	return catalog{t}, err
}}

// catalog is the place in an Iceberg catalog that a target URL names. It holds at most one mirror, and implements
// driver.Target.
type catalog struct{ iceberg.Target }

func (c catalog) Info() driver.TargetInfo {
	info := driver.TargetInfo{Exclusive: c.String()}
	if c.Root.Bucket == "" && c.Root.Path != "" {
		info.Paths = []string{c.Root.Path}
	}
	return info
}

func (c catalog) Query(ctx context.Context, query string, to resultset.Writer) error {
	return duckdb.Query(ctx, c.Target, query, to)
}

func (c catalog) Mirrors(ctx context.Context) ([]driver.MirrorRef, error) {
	name, store, err := findMetastore(ctx, c.Target)
	if store == nil {
		return nil, err
	}
	return []driver.MirrorRef{{Name: name}}, nil
}

// findMetastore returns the name of the catalog's mirror, and its metastore, which is nil if the catalog has no mirror.
func findMetastore(ctx context.Context, t iceberg.Target) (mirror string, store *metastore.Store, err error) {
	reader, err := iceberg.NewReader(ctx, t)
	if err == nil {
		mirror, store, err = reader.Metastore(ctx)
	}
	if errors.Is(err, iceberg.ErrNoMirror) {
		return "", nil, nil
	}
	return mirror, store, err
}

func (c catalog) Storage(opts driver.TargetOptions) (driver.Storage, error) {
	if opts.Stage != "" || opts.Kafka {
		return nil, check.Errorf("an Iceberg target is written directly").WithFix("leave out --stage and --kafka")
	}
	if opts.ChangesRetention != driver.DefaultRetention && opts.ChangesRetention != driver.Forever {
		return nil, check.Errorf("an Iceberg changelog keeps every change").WithFix("leave out --changes-retention")
	}
	if err := checkShape(opts.Shape); err != nil {
		return nil, err
	}
	renames, err := rename.Parse(opts.Shape.Rename)
	if err != nil {
		return nil, err
	}
	s := &storage{target: c.Target, opts: opts, renames: renames}
	s.target.Files = opts.Files
	if err := s.readInPlace(); err != nil {
		return nil, err
	}
	return s, nil
}

// storage is the driver.Storage of a mirror in Iceberg. It needs neither a staging area nor a warehouse.
type storage struct {
	target  iceberg.Target
	opts    driver.TargetOptions
	renames rename.Rules
	// account is nil unless Snowflake is to be kept reading the changelogs.
	account *snowflake.Config
}

func (s *storage) Layout() driver.Layout {
	return driver.Layout{
		Key: s.target.String(), OnDisk: s.target.Kind == iceberg.Folder && s.target.Root.Bucket == "",
		Route:              []metrics.Stage{{Name: metrics.IcebergStage, Address: s.opts.Address, Unit: metrics.Changes}},
		CheckpointInterval: s.opts.RefreshInterval, Admit: iceberg.Admit, WholeRows: true, KeepsHistory: true, SharedBackup: true,
	}
}

func (s *storage) Metastore(ctx context.Context) (*metastore.Store, error) {
	mirror, store, err := findMetastore(ctx, s.target)
	if mirror != s.opts.Mirror {
		return nil, err
	}
	return store, err
}

func (s *storage) Binding(ctx context.Context) (b driver.Binding, err error) {
	reader, err := iceberg.NewReader(ctx, s.target)
	if err == nil {
		b.Definition, b.Filled, err = reader.DefinitionBackup(ctx, s.opts.Mirror)
	}
	return b, err
}

func (s *storage) BackUpDefinition(ctx context.Context, definition string) error {
	return s.target.BackUpDefinition(ctx, definition)
}

func (*storage) EraseLog(context.Context, string) error {
	return errors.New("the checkpoints of an Iceberg target are a part of its tables, and cannot be erased")
}

func (s *storage) CheckStore(load func(context.Context, check.Notes) error) check.Check {
	return check.Check{Area: "catalog", Run: func(ctx context.Context, n check.Notes) error {
		if err := s.target.Check(ctx, n); err != nil {
			return err
		}
		if err := load(ctx, n); err != nil {
			return err
		}
		n.OK("the Iceberg catalog can be read; making tables in it was not checked")
		return nil
	}}
}
