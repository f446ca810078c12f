// Package target makes a warehouse the target of a mirror. It writes the changes to the staging area as batches, and
// tells the warehouse when to apply them. Each warehouse supplies the rest in its own driver.go. Its Go API is not
// promised.
package target

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// longestCheckpointInterval keeps batches fresh however seldom they are applied, unless a Scheduled warehouse asks for
// fewer.
const longestCheckpointInterval = 2 * time.Second

// Warehouse is a database that applies staged batches.
type Warehouse interface {
	Info() driver.TargetInfo
	// OpenReader fails with fs.ErrNotExist if the database has yet to be made.
	OpenReader(context.Context) (warehouse.Reader, error)
	// Open connects in order to write.
	Open(context.Context, Mirror) (Applier, error)
	// Engine returns the SQL with which verify reads the tables.
	Engine() *verify.Engine
	// StatusInterval is the time between two updates of an idle mirror's status view, on top of the refresh interval.
	StatusInterval() time.Duration
	// ReadsDeltas reports whether the warehouse is known to read Parquet's encoding DELTA_BINARY_PACKED.
	ReadsDeltas() bool
	// Area names the warehouse in the findings of tailrace check.
	Area() string
	// Check returns the warehouse's part of tailrace check.
	Check(m Mirror, tables []*envelope.Table) []check.Check
}

// Scheduled is a Warehouse that loads and merges batches by itself. The process then knows only an upper bound of its
// lag.
type Scheduled interface {
	Warehouse
	Health(context.Context, warehouse.Reader) (Health, error)
	// Batching returns the least time between two batches, and the bytes of values that end a batch sooner.
	Batching(Mirror) (interval time.Duration, bytes int)
}

// Health is the state of what loads and merges batches in a Scheduled warehouse.
type Health struct {
	// Loaded is the last batch that is in the staging table.
	Loaded                  int64
	LoadDetail, MergeDetail string
	// Problem is nil while the merge works.
	Problem error
}

// Applier is an open Warehouse. It knows the batches, and nothing of their source.
type Applier interface {
	// Attach ties the warehouse to a log. With recopy, it may be taken from another log.
	Attach(ctx context.Context, log *stage.Log, recopy bool) error
	// BackUpDefinition is the warehouse's driver.BackupFunc.
	BackUpDefinition(ctx context.Context, definition string) error
	// Check reports why the tables cannot be mirrored, if they cannot.
	Check(ctx context.Context, tables []*envelope.Table, copying bool) error
	// Load does the process's part of getting batches into $live. It is called as each batch arrives.
	Load(ctx context.Context, latest stage.Manifest) error
	// Refresh does the process's part of applying batches. It is called once an interval.
	Refresh(ctx context.Context, latest stage.Manifest) error
	// CatchUp returns once the latest batch is applied.
	CatchUp(ctx context.Context, latest stage.Manifest) error
	// Beat says that the batches up to one hold all that the source had committed at a time. It does not block, and may be
	// called while another method runs.
	Beat(batch int64, completeUntil time.Time)
	// Unfilled reports the values that the tables lack, if they lack any.
	Unfilled(ctx context.Context, tables []*envelope.Table) error
	// Applied returns a batch that is known to be applied.
	Applied() int64
	// Lost returns the lineages whose tables have been found dropped.
	Lost() []string
	// Quarantined reports the tables that the warehouse itself cannot bring up to date.
	Quarantined() error
	// Drop removes what runs by itself and, with data, the tables. It needs no Attach, and returns what it did.
	Drop(ctx context.Context, data bool) ([]string, error)
	Close() error
}

// Mirror is a mirror's options, with the staging area that follows from them.
type Mirror struct {
	driver.TargetOptions
	StagingArea objectstore.Location
	// Tables are the source's tables, if the warehouse is opened in order to receive them and they are known.
	Tables []*envelope.Table
}

// folder returns the mirror's own folder in the staging area.
func (m Mirror) folder() objectstore.Location { return m.StagingArea.Join(m.Mirror) }

// Storage is the driver.Storage of a mirror in a Warehouse.
type Storage struct {
	Mirror    Mirror
	warehouse Warehouse
}

var _ driver.Storage = (*Storage)(nil)

// New is driver.Target.Storage for a Warehouse.
func New(w Warehouse, opts driver.TargetOptions) (*Storage, error) {
	if in := opts.InPlace; in.URL+in.Volume+in.Role != "" || in.Forms != nil {
		return nil, errors.New("--snowflake, --external-volume, --aws-role and --forms are for an iceberg+ target")
	}
	m := Mirror{TargetOptions: opts, StagingArea: w.Info().DefaultStage}
	if opts.Stage != "" {
		var err error
		if m.StagingArea, err = objectstore.ParseLocation(opts.Stage); err != nil {
			return nil, err
		}
	}
	return &Storage{Mirror: m, warehouse: w}, nil
}

// Mirrors is driver.Target.Mirrors for a Warehouse.
func Mirrors(ctx context.Context, w Warehouse) (mirrors []driver.MirrorRef, err error) {
	reader, err := w.OpenReader(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer reader.Close()
	found, err := reader.Mirrors(ctx)
	for _, m := range found {
		mirrors = append(mirrors, driver.MirrorRef(m))
	}
	return mirrors, err
}

// Layout implements driver.Storage.
func (s *Storage) Layout() driver.Layout {
	m := s.Mirror
	scheduled, isScheduled := s.warehouse.(Scheduled)
	layout := driver.Layout{
		Stage: m.StagingArea, Key: m.StagingArea.Endpoint + " " + m.folder().String(), OnDisk: m.StagingArea.Bucket == "",
		Route: []metrics.Stage{
			{Name: metrics.FileStage, Address: m.folder().String(), Unit: metrics.Changes},
			{Name: metrics.MergeStage, Address: m.Address, Unit: metrics.Batches, AtMost: isScheduled},
		},
		CheckpointInterval: min(m.RefreshInterval, longestCheckpointInterval), Admit: stage.Admit, ValidatesTables: true, WidensDecimals: true,
	}
	if isScheduled {
		layout.BatchInterval, layout.BatchBytes = scheduled.Batching(m)
		layout.CheckpointInterval = min(layout.CheckpointInterval, layout.BatchInterval)
	}
	return layout
}

// Metastore implements driver.Storage.
func (s *Storage) Metastore(ctx context.Context) (*metastore.Store, error) {
	objects, err := objectstore.Connect(ctx, s.Mirror.folder())
	if err != nil {
		return nil, err
	}
	return &metastore.Store{Objects: objects, Dir: "control", Extension: ".json"}, nil
}

// openReader returns a reader of this mirror's objects.
func (s *Storage) openReader(ctx context.Context) (warehouse.Reader, error) {
	reader, err := s.warehouse.OpenReader(ctx)
	reader.Mirror = s.Mirror.Mirror
	return reader, err
}

// Binding implements driver.Storage.
func (s *Storage) Binding(ctx context.Context) (driver.Binding, error) {
	reader, err := s.openReader(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return driver.Binding{}, nil
	} else if err != nil {
		return driver.Binding{}, err
	}
	defer reader.Close()
	b, err := reader.Binding(ctx)
	return driver.Binding{MirrorRef: driver.MirrorRef(b.MirrorRef), LogID: b.LogID, Filled: b.Filled, Definition: b.Definition}, err
}

// BackUpDefinition implements driver.Storage.
func (s *Storage) BackUpDefinition(ctx context.Context, definition string) error {
	applier, err := s.warehouse.Open(ctx, s.Mirror)
	if err != nil {
		return err
	}
	return errors.Join(applier.BackUpDefinition(ctx, definition), applier.Close())
}

// EraseLog implements driver.Storage.
func (s *Storage) EraseLog(ctx context.Context, id string) error {
	objects, err := objectstore.Connect(ctx, s.Mirror.folder())
	if err != nil {
		return err
	}
	return stage.LostLog(objects, id).Erase(ctx)
}

// Drop implements driver.Storage.
func (s *Storage) Drop(ctx context.Context, data bool) ([]string, error) {
	applier, err := s.warehouse.Open(ctx, s.Mirror)
	if err != nil {
		return nil, err
	}
	done, err := applier.Drop(ctx, data)
	return done, errors.Join(err, applier.Close())
}

// CheckStore implements driver.Storage.
func (s *Storage) CheckStore(load func(context.Context, check.Notes) error) check.Check {
	return check.Check{Area: "stage", Run: func(ctx context.Context, n check.Notes) error {
		if err := objectstore.Check(ctx, n, s.Mirror.folder()); err != nil {
			return err
		}
		return load(ctx, n)
	}}
}

// CheckTarget implements driver.Storage.
func (s *Storage) CheckTarget(tables []*envelope.Table) []check.Check {
	checks := s.warehouse.Check(s.Mirror, tables)
	// There are no names to check without a target, or without the source's tables.
	if _, checksNames := s.warehouse.(NameChecker); checksNames || checks == nil || tables == nil {
		return checks
	}
	return append(checks, s.nameCheck(tables))
}
