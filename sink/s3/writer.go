package s3

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/spool"
)

const (
	// maxOpenFiles bounds memory, since each open file takes up to a page of the spool.
	maxOpenFiles = 8192
	// uploads is how many files are stored at a time, and encodings is how many of those may be compressing.
	uploads, encodings = 16, 2
)

// writer implements plugin.SinkWriter for one task.
type writer struct {
	*Sink
	task       plugin.SinkTask
	bucket     *bucket
	spool      spool.Spool
	encoding   chan struct{}
	partitions map[plugin.Partition]*partition

	encoder recordEncoder
	buf     []byte
}

func newWriter(s *Sink, task plugin.SinkTask, b *bucket) *writer {
	return &writer{
		Sink: s, task: task, bucket: b, encoding: make(chan struct{}, encodings),
		partitions: map[plugin.Partition]*partition{}, encoder: recordEncoder{formats: s.formats},
	}
}

func (w *writer) Close() { w.spool.Close() }

func (w *writer) Assign(id plugin.Partition, note string) {
	w.Revoke(id)
	w.partitions[id] = &partition{id: id, next: -1, pinned: parsePinnedClock(note), committed: plugin.Progress{Offset: -1}}
}

func (w *writer) Revoke(id plugin.Partition) {
	if p := w.partitions[id]; p != nil {
		for _, s := range p.segments() {
			s.release()
		}
		delete(w.partitions, id)
	}
}

func (w *writer) Skip(id plugin.Partition, offset int64) { w.partitions[id].advance(offset) }

func (w *writer) Put(r *plugin.Consumed) error {
	p, now := w.partitions[r.From], time.Now()
	switch {
	case r.Value.Value != nil || w.onNull == "write":
	case w.onNull == "ignore":
		p.advance(r.Offset)
		return nil
	default:
		return check.Errorf("%w: it is a tombstone", plugin.ErrUnrepresentable).
			WithFix("set behavior.on.null.values to ignore or to write")
	}
	path, at, err := w.layout.pathOf(r, now)
	var schema fileSchema
	if err == nil {
		schema, err = w.encoder.encode(&r.Record)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", plugin.ErrUnrepresentable, err)
	}

	if p.open != nil && w.endsBefore(p.open, path, at, schema) {
		p.close()
	}
	if p.open == nil {
		p.open = &segment{first: r.Offset, files: map[partitionPath]*file{}, opened: now, deadline: w.rotation.deadline(now)}
	}
	s := p.open
	if s.files[path] == nil {
		s.files[path] = &file{schema: schema, buffer: w.spool.NewBuffer()}
	}
	if !at.IsZero() {
		s.base, s.folder = cmp.Or(s.base, at), path.folder
	}
	p.advance(r.Offset)
	encoded := row{offset: r.Offset, gaps: p.gaps, producedMillis: r.Produced.UnixMilli(), checksum: r.Checksum, parts: w.encoder.parts}
	w.buf = encoded.appendTo(w.buf[:0])
	_, err = s.files[path].buffer.Write(w.buf)
	s.records, s.bytes = s.records+1, s.bytes+int64(len(w.buf))
	if s.records >= w.rotation.records {
		p.close()
	}
	return err
}

// endsBefore reports whether a record has to start another segment.
func (w *writer) endsBefore(s *segment, path partitionPath, at time.Time, schema fileSchema) bool {
	switch f := s.files[path]; {
	case f != nil && !f.schema.equal(schema):
		return true
	case at.IsZero() || s.base.IsZero():
		return false
	case w.layout.byWallClock():
		return !w.layout.byTime.start(at).Equal(w.layout.byTime.start(s.opened))
	default:
		return (w.rotation.onNewFolder && path.folder != s.folder) || (w.rotation.interval > 0 && at.Sub(s.base) >= w.rotation.interval)
	}
}

// Flush stores the closed segments in rounds. Each round stores one segment of every partition that has any.
func (w *writer) Flush(ctx context.Context, all bool) error {
	w.closeDue(all)
	for {
		var round []*partition
		for _, p := range w.partitions {
			if len(p.closed) > 0 {
				if err := p.prepare(w.layout.byWallClock()); err != nil {
					return err
				}
				round = append(round, p)
			}
		}
		if err := w.commit(ctx); err != nil || round == nil {
			return err
		}
		storing, ctx := errgroup.WithContext(ctx)
		storing.SetLimit(uploads)
		for _, p := range round {
			for path, f := range p.closed[0].files {
				storing.Go(func() error { return upload{w, p, p.closed[0], path, f}.run(ctx) })
			}
		}
		if err := storing.Wait(); err != nil {
			return err
		}
		w.task.Stored()
		for _, p := range round {
			p.releaseStored()
		}
	}
}

// closeDue closes the segments whose deadline has passed, and then the largest until there is room again.
func (w *writer) closeDue(all bool) {
	var open []*partition
	now := time.Now()
	for _, p := range w.partitions {
		if p.open != nil && (all || !now.Before(p.open.deadline)) {
			p.close()
		} else if p.open != nil {
			open = append(open, p)
		}
	}
	closeLargest(open, w.rotation.spoolBytes, func(s *segment) int64 { return s.bytes })
	closeLargest(open, maxOpenFiles, func(s *segment) int64 { return int64(len(s.files)) })
}

// closeLargest does nothing unless the open segments exceed a limit. If they do, it closes the largest until a quarter
// of the limit is free.
func closeLargest(partitions []*partition, limit int64, weigh func(*segment) int64) {
	weight := func(p *partition) int64 {
		if p.open == nil {
			return 0
		}
		return weigh(p.open)
	}
	var total int64
	for _, p := range partitions {
		total += weight(p)
	}
	if total <= limit {
		return
	}
	slices.SortFunc(partitions, func(a, b *partition) int { return cmp.Compare(weight(b), weight(a)) })
	for ; total > limit-limit/4; partitions = partitions[1:] {
		total -= weight(partitions[0])
		partitions[0].close()
	}
}

func (w *writer) commit(ctx context.Context) error {
	moved := map[plugin.Partition]plugin.Progress{}
	for id, p := range w.partitions {
		if at := p.progress(); at.Offset >= 0 && at != p.committed {
			moved[id], p.committed = at, at
		}
	}
	if len(moved) == 0 {
		return nil
	}
	return w.task.Commit(ctx, moved)
}
