package duckdb

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
	"github.com/tailrace-cdc/tailrace/sink/warehouse/target"
)

// Driver is how a mirror reaches a DuckDB file.
var Driver = driver.TargetDriver{Prefix: "duckdb:", Parse: func(url string) (driver.Target, error) {
	cfg, err := ParseURL(url)
	return File(cfg), err
}}

const (
	scheme = "duckdb"
	// stageSuffix follows a file's path in the path of its default staging area.
	stageSuffix = ".stage"
)

// File is the DuckDB file that holds a mirror's tables. It implements driver.Target. The zero File stands for no
// target, so that tailrace check can check the other parts of a mirror.
type File Config

// FileBeside returns the location of the file whose default staging area has the given URL, or the zero location if
// there is no such file.
func FileBeside(stageURL string) metastore.Location {
	stage, err := objectstore.ParseLocation(stageURL)
	path, isDefault := strings.CutSuffix(stage.Path, stageSuffix)
	if err != nil || stage.Bucket != "" || !isDefault {
		return metastore.Location{}
	}
	if beside, err := os.Stat(path); err != nil || !beside.Mode().IsRegular() {
		return metastore.Location{}
	}
	return metastore.FileLocation(scheme, path)
}

// Info implements driver.Target.
func (f File) Info() driver.TargetInfo {
	info := driver.TargetInfo{DefaultStage: objectstore.Location{Path: f.Path + stageSuffix}, Exclusive: f.Path}
	if f.Path != "" {
		info.Location, info.Paths = metastore.FileLocation(scheme, f.Path), []string{f.Path, info.DefaultStage.Path}
	}
	return info
}

// Query implements driver.Target.
func (f File) Query(ctx context.Context, query string, to resultset.Writer) error {
	return Query(ctx, Config(f), query, to)
}

// Mirrors implements driver.Target.
func (f File) Mirrors(ctx context.Context) ([]driver.MirrorRef, error) { return target.Mirrors(ctx, f) }

// Storage implements driver.Target.
func (f File) Storage(opts driver.TargetOptions) (driver.Storage, error) {
	s, err := target.New(f, opts)
	if err != nil {
		return nil, err
	}
	return storage{s, f}, nil
}

// OpenReader implements target.Warehouse.
func (f File) OpenReader(ctx context.Context) (warehouse.Reader, error) {
	return OpenReader(ctx, Config(f))
}

// Open implements target.Warehouse.
func (f File) Open(ctx context.Context, m target.Mirror) (target.Applier, error) {
	m.Stage = m.StagingArea.URL()
	return Open(ctx, Config(f).sizedFor(m.Tables), m.TargetOptions)
}

// Engine implements target.Warehouse.
func (File) Engine() *verify.Engine { return VerifyEngine }

// ReadsDeltas implements target.Warehouse.
func (File) ReadsDeltas() bool { return true }

// Area implements target.Warehouse.
func (File) Area() string { return scheme }

// StatusInterval implements target.Warehouse.
func (File) StatusInterval() time.Duration { return 0 }

// Check implements target.Warehouse.
func (f File) Check(target.Mirror, []*envelope.Table) []check.Check {
	if f.Path == "" {
		return nil
	}
	return []check.Check{{Area: "duckdb", Run: func(ctx context.Context, n check.Notes) error {
		if err := objectstore.CheckFile(n, f.Path); err != nil {
			return err
		}
		reader, err := f.OpenReader(ctx)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		reader.Close()
		n.OK("the database can be read")
		return nil
	}}}
}

// storage is the driver.Storage of a mirror in a DuckDB file.
type storage struct {
	*target.Storage
	file File
}

// Drop opens the file only to delete the data, because nothing in the file runs by itself. It never creates a missing
// file.
func (s storage) Drop(ctx context.Context, data bool) ([]string, error) {
	if _, err := os.Stat(s.file.Path); !data || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return s.Storage.Drop(ctx, data)
}
