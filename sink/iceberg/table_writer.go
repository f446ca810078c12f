package iceberg

import (
	"context"
	"fmt"
	"maps"

	"github.com/tailrace-cdc/tailrace/envelope"
)

const (
	// Beyond maxBufferedBytes of rows in memory, the rows of the largest writer are encoded as Parquet. Beyond
	// maxUnstoredBytes of Parquet in memory, that writer's file is stored.
	maxBufferedBytes, maxUnstoredBytes = 6 << 20, 20 << 20
	// Once manyWriters writers are open, the idle ones are closed. A writer is idle if the sink has taken more than
	// maxBufferedBytes of rows since the writer was last used.
	manyWriters = 256
)

type writerKey struct {
	table *envelope.Table
	// pending is set for the rows of a re-snapshot, whose files are not committed until it is complete.
	pending bool
}

// A tableWriter turns the rows of one version of a table into data files.
type tableWriter struct {
	*rowBuffer
	writerKey
	changelog *Changelog
	lineage   *lineage // nil for changes that a later snapshot includes
	folder    string
	// lastUsedAt is the sink's totalBytes as of this writer's last row.
	lastUsedAt int

	file   *parquetFile
	stored []dataFile
}

// writerFor returns the tableWriter for a key, and creates it if there is none.
func (s *Sink) writerFor(ctx context.Context, key writerKey) (*tableWriter, error) {
	if found := s.writers[key]; found != nil {
		return found, nil
	}
	if len(s.writers) >= manyWriters && len(s.writers)%(manyWriters/4) == 0 {
		if err := s.closeWriters(ctx, func(idle *tableWriter) bool { return s.totalBytes-idle.lastUsedAt > maxBufferedBytes }); err != nil {
			return nil, err
		}
	}
	to, t := &tableWriter{writerKey: key, lastUsedAt: s.totalBytes}, key.table
	if t.Status == envelope.Unmirrored {
		if to.changelog = s.changelogOwnedBy(t); to.changelog == nil {
			to.changelog = s.changelogNamed(t)
		}
	} else if to.lineage = s.lineageOf(t); to.lineage == nil {
		return nil, droppedError(s.changelogNamed(t).Name)
	} else {
		to.changelog = to.lineage.changelog
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	o, err := s.openChangelog(ctx, to.changelog)
	if err != nil {
		return nil, err
	}
	to.folder, s.writers[key] = o.location+"/data/", to
	ids := to.changelog.bind(t)
	if to.lineage != nil {
		if err := s.recordInitialDefaults(to.lineage, t, ids); err != nil {
			return nil, err
		}
	}
	to.rowBuffer, err = newRowBuffer(to.changelog, t, ids)
	return to, err
}

// addBuffered counts the bytes that a writer has just buffered, and encodes the largest buffer if too much is in
// memory.
func (s *Sink) addBuffered(ctx context.Context, in *tableWriter, bytes int) error {
	s.bufferedBytes, s.totalBytes = s.bufferedBytes+bytes, s.totalBytes+bytes
	in.lastUsedAt = s.totalBytes
	if s.bufferedBytes <= maxBufferedBytes {
		return nil
	}
	largest := in
	for _, writer := range s.writers {
		if writer.bytes > largest.bytes {
			largest = writer
		}
	}
	return s.encode(ctx, largest, false)
}

// encode hands a writer's rows to the background encoder. It returns the failure of an earlier job, if there was one.
func (s *Sink) encode(ctx context.Context, from *tableWriter, last bool) error {
	if s.encoderCtx.Err() != nil {
		return context.Cause(s.encoderCtx)
	}
	s.bufferedBytes -= from.bytes
	batch, prefix := from.take(), from.folder+s.filePrefix(s.state.Checkpoint+1)+s.run
	s.encoder.Go(func() (err error) {
		defer batch.Release()
		if from.file == nil && batch.NumRows() > 0 {
			if from.file, err = newParquetFile(from.schema); err != nil {
				return err
			}
			s.unstored += from.file.memoryBytes()
		}
		if from.file == nil {
			return nil
		}
		if before := from.file.memoryBytes(); batch.NumRows() > 0 {
			err = from.file.write(batch)
			s.unstored += from.file.memoryBytes() - before
		}
		if err == nil && (last || from.file.content.size > fileBytes || s.unstored > maxUnstoredBytes) {
			var stored dataFile
			s.unstored, s.fileCount = s.unstored-from.file.memoryBytes(), s.fileCount+1
			stored, err = from.file.store(ctx, s.files, fmt.Sprintf("%s-%d.parquet", prefix, s.fileCount))
			from.file, from.stored = nil, append(from.stored, stored)
		}
		return err
	})
	return nil
}

func everyWriter(*tableWriter) bool { return true }

// closeWriters closes the writers for which shouldClose returns true, and stores all their rows.
func (s *Sink) closeWriters(ctx context.Context, shouldClose func(*tableWriter) bool) error {
	closing := maps.Clone(s.writers)
	maps.DeleteFunc(closing, func(_ writerKey, writer *tableWriter) bool { return !shouldClose(writer) })
	for _, writer := range closing {
		if err := s.encode(ctx, writer, true); err != nil {
			return err
		}
	}
	if err := s.encoder.Wait(); err != nil {
		return err
	}
	s.resetEncoder(ctx)
	for key, writer := range closing {
		if writer.pending {
			writer.lineage.pending = append(writer.lineage.pending, writer.stored...)
			writer.stored = nil
		}
		s.touch(writer.changelog, writer.stored...)
		delete(s.writers, key)
	}
	return nil
}
