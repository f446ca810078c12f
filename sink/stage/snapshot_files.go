package stage

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/tailrace-cdc/tailrace/internal/parquetfile"
	"github.com/tailrace-cdc/tailrace/internal/spool"
)

const (
	// A snapshot file ends when it reaches either limit. Snowflake advises files of 100 to 250 MB.
	maxSnapshotFileBytes = 100 << 20
	maxRowGroups         = 256
	// maxOpenBytes bounds the open files on disk, and maxUploadBytes those that are being uploaded.
	maxOpenBytes, maxUploadBytes = 256 << 20, 256 << 20
	// maxOpenMemory bounds the memory of the open files. That is roughly fileMemory for each file, and chunkMemory for
	// each column of its schema and of each of its row groups.
	maxOpenMemory           = 16 << 20
	fileMemory, chunkMemory = 12 << 10, 512
)

// snapshotFiles builds snapshot files on disk, and uploads them.
type snapshotFiles struct {
	log       *Log
	run       string
	fileBytes int64 // maxSnapshotFileBytes, except in tests
	deltas    bool  // whether integers are stored as deltas
	spool     spool.Spool

	open  []*openSnapshotFile // the one that got rows last is last
	ended []SnapshotFile
	count int // the number of files that have ever been ended

	uploads *semaphore.Weighted // in bytes
	failure atomic.Pointer[error]
}

type openSnapshotFile struct {
	encoder *snapshotEncoder
	content *spool.Buffer
	writer  *parquetfile.Writer
	rows    int64
}

func newSnapshotFiles(log *Log, run string) *snapshotFiles {
	return &snapshotFiles{log: log, run: run, fileBytes: maxSnapshotFileBytes, uploads: semaphore.NewWeighted(maxUploadBytes)}
}

// UseDeltas has the integers of snapshot files stored as DELTA_BINARY_PACKED, for a warehouse that is known to read
// that encoding. It is called before the first Write.
func (w *Writer) UseDeltas() {
	w.following.snapshots.files.deltas, w.incoming.snapshots.files.deltas = true, true
}

// add writes a row group. It ends that file if it is full, and the longest idle files if the open files take too much
// room.
func (s *snapshotFiles) add(ctx context.Context, batch int64, group *rowGroup, rows []byte) error {
	f, err := s.take(group.encoder)
	if err == nil {
		err = f.writer.WriteRowGroup(rows, group.offsets)
	}
	if err != nil {
		return err
	}
	f.rows += int64(len(group.offsets))
	if f.content.Size() >= s.fileBytes || f.writer.RowGroups() == maxRowGroups {
		return s.end(ctx, batch, f)
	}
	s.open = append(s.open, f)
	return s.endWhile(ctx, batch, s.isCrowded)
}

// take removes the file for an encoder's rows from the open files, or begins one.
func (s *snapshotFiles) take(e *snapshotEncoder) (f *openSnapshotFile, err error) {
	if i := slices.IndexFunc(s.open, func(f *openSnapshotFile) bool { return f.encoder.shape == e.shape }); i >= 0 {
		f = s.open[i]
		s.open = slices.Delete(s.open, i, i+1)
		return f, nil
	}
	f = &openSnapshotFile{encoder: e, content: s.spool.NewBuffer()}
	columns := slices.Clone(e.columns)
	for i := range columns {
		columns[i].Deltas = s.deltas
	}
	f.writer, err = parquetfile.NewWriter(f.content, columns, map[string]string{lineageKey: e.table.Lineage()})
	return f, err
}

func (s *snapshotFiles) isCrowded() bool {
	size, memory := int64(0), 0
	for _, f := range s.open {
		size += f.content.Size()
		memory += fileMemory + chunkMemory*len(f.encoder.columns)*(1+f.writer.RowGroups())
	}
	return size > maxOpenBytes || memory > maxOpenMemory
}

// endWhile ends the longest idle file for as long as a condition holds.
func (s *snapshotFiles) endWhile(ctx context.Context, batch int64, holds func() bool) error {
	for len(s.open) > 0 && holds() {
		f := s.open[0]
		s.open = slices.Delete(s.open, 0, 1)
		if err := s.end(ctx, batch, f); err != nil {
			return err
		}
	}
	return nil
}

// end finishes a file, and starts its upload once there is room for it.
func (s *snapshotFiles) end(ctx context.Context, batch int64, f *openSnapshotFile) error {
	if err := f.writer.Close(); err != nil {
		return err
	}
	name, content := fmt.Sprintf("%s%s-%04d.parquet", numbered(batch), s.run, s.count), f.content
	s.ended = append(s.ended, SnapshotFile{Name: name, Lineage: f.encoder.table.Lineage(), Rows: f.rows, Bytes: content.Size()})
	s.count++

	weight := min(max(content.Size(), maxUploadBytes/parallelRequests), maxUploadBytes)
	if err := s.uploads.Acquire(ctx, weight); err != nil {
		return err
	}
	go func() {
		defer s.uploads.Release(weight)
		defer content.Release()
		if err := s.log.store.CreateFrom(ctx, s.log.snapshotDir()+"/"+name, content.Section(0, content.Size())); err != nil {
			s.failure.CompareAndSwap(nil, &err)
		}
	}()
	return s.failed()
}

// failed returns the error of the first upload that has failed.
func (s *snapshotFiles) failed() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *snapshotFiles) awaitUploads() {
	_ = s.uploads.Acquire(context.Background(), maxUploadBytes) // It fails only with its context.
	s.uploads.Release(maxUploadBytes)
}

// endBatch returns the batch's files once all of them are durable.
func (s *snapshotFiles) endBatch(ctx context.Context, batch int64) ([]SnapshotFile, error) {
	if err := s.endWhile(ctx, batch, func() bool { return true }); err != nil {
		return nil, err
	}
	s.awaitUploads()
	files := s.ended
	s.ended = nil
	return files, s.failed()
}

func (s *snapshotFiles) close() {
	s.awaitUploads()
	s.spool.Close()
}
