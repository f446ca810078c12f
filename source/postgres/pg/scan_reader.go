package pg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
)

// A chunkReader buffers at most readerBlocks blocks of blockBytes each.
const blockBytes, readerBlocks = 256 << 10, 12

// These settings make a query return the same rows in the same order each time that it runs in one snapshot.
const (
	serialScans  = "SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0; "
	withoutIndex = "SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off; "
	withIndex    = "; SET LOCAL enable_indexscan = on; SET LOCAL enable_bitmapscan = on"
)

// A chunkReader runs COPY for every nth chunk of a scan, on one connection. The lines pass through it as bytes, in
// blocks of a fixed size, so its memory does not depend on the size of the rows.
//
// It holds the table's lock until another session waits for that lock. Then it releases it, even in the middle of a
// chunk and with every block full, and later goes on after the last line that it took.
type chunkReader struct {
	full    chan block
	free    chan []byte
	stopped chan struct{}

	// These fields belong to the goroutine that runs COPY.
	filling  []byte // nil until a block is free
	progress chunkProgress
	// contended ends a wait for a block. It is nil while the reader has no lock.
	contended <-chan struct{}
	// interrupted is set once such a wait has ended, and unwritten is the rest of that line.
	interrupted bool
	unwritten   []byte

	// partial is the start of a line that continues in the next block. It belongs to the consumer.
	partial []byte
}

type block struct {
	bytes []byte
	// last marks the last block of a chunk, and err is set if the chunk failed.
	last bool
	err  error
}

func newChunkReader() *chunkReader {
	r := &chunkReader{full: make(chan block, readerBlocks), free: make(chan []byte, readerBlocks)}
	for range readerBlocks {
		r.free <- nil
	}
	return r
}

// A chunkAssignment is the chunks of a scan that one connection reads: next, and every step-th chunk after it.
type chunkAssignment struct {
	conn       *pgx.Conn
	scan       *Scan
	next, step int
	chunks     int
	query      func(chunk int) string
}

// startReaders starts a chunkReader for each connection that can take part. stop lets each finish its chunk, since
// leaving a COPY early would cost the connection.
func (s *Scanner) startReaders(ctx context.Context, scan *Scan, chunks int, query func(chunk int) string) (_ []*chunkReader, stop func()) {
	conns := []*pgx.Conn{s.Conn}
	for _, worker := range s.workers {
		if len(conns) < chunks && worker.Ping(ctx) == nil {
			conns = append(conns, worker)
		}
	}
	for len(s.readers) < len(conns) {
		s.readers = append(s.readers, newChunkReader())
	}
	var running sync.WaitGroup
	readers, stopped := s.readers[:len(conns)], make(chan struct{})
	for i, r := range readers {
		r.stopped = stopped
		running.Go(func() {
			r.run(ctx, s, &chunkAssignment{conn: conns[i], scan: scan, next: i, step: len(conns), chunks: chunks, query: query})
		})
	}
	return readers, func() {
		close(stopped)
		running.Wait()
		for _, r := range readers {
			r.reset()
		}
	}
}

func (r *chunkReader) reset() {
	for len(r.full) > 0 {
		r.free <- (<-r.full).bytes
	}
	if r.filling != nil {
		r.free <- r.filling
	}
	*r = chunkReader{full: r.full, free: r.free}
}

// run reads the assigned chunks. After it has yielded the lock, it waits for the consumer before it takes the lock
// again.
func (r *chunkReader) run(ctx context.Context, s *Scanner, work *chunkAssignment) {
	for {
		err := s.hold(ctx, work.conn, work.scan, func(contended <-chan struct{}) error {
			r.contended = contended
			return r.copyChunks(ctx, work)
		})
		r.contended, r.interrupted = nil, false
		if err == nil || !r.write(r.unwritten) {
			return
		}
		if !errors.Is(err, ErrYielded) {
			r.endChunk(Classify(err))
			return
		}
	}
}

func (r *chunkReader) copyChunks(ctx context.Context, work *chunkAssignment) error {
	for ; work.next < work.chunks; work.next += work.step {
		if !r.write(nil) {
			return ErrYielded
		}
		statement := copyOut(r.progress.resume(work.query(work.next), work.scan.Whole))
		if !work.scan.Whole {
			statement = withoutIndex + statement + withIndex
		}
		switch _, err := work.conn.PgConn().CopyTo(ctx, r, serialScans+statement); {
		case r.interrupted:
			return cmp.Or(err, ErrYielded)
		case err != nil:
			return err
		case r.progress.diverged():
			return fmt.Errorf("table %s gave other rows when its query ran again: %w", work.scan.Table, ErrAltered)
		}
		if work.next+work.step >= work.chunks { // Our lock does not keep a partition from being attached.
			if err := CheckNotReplaced(ctx, work.conn, work.scan.OID, work.scan.Table); err != nil {
				return err
			}
		}
		r.endChunk(nil)
	}
	return nil
}

func (r *chunkReader) endChunk(err error) {
	r.full <- block{r.filling, true, err}
	r.filling, r.progress = nil, chunkProgress{}
}

// Write takes a line that the server sends. After an interruption it drops the lines, so that the server is free to end
// the COPY.
func (r *chunkReader) Write(line []byte) (int, error) {
	if !r.interrupted && r.progress.isNew(line) {
		r.interrupted = !r.write(line)
	}
	return len(line), nil
}

// write appends to the blocks, and leaves one being filled. If the scan stops or
// the lock is contended first, it reports false and keeps the rest as unwritten.
func (r *chunkReader) write(p []byte) bool {
	for {
		if r.filling == nil && !r.takeBlock() {
			r.unwritten = bytes.Clone(p)
			return false
		}
		n := min(len(p), blockBytes-len(r.filling))
		r.filling, p = append(r.filling, p[:n]...), p[n:]
		if len(r.filling) < blockBytes {
			r.unwritten = nil
			return true
		}
		r.full <- block{bytes: r.filling}
		r.filling = nil
	}
}

func (r *chunkReader) takeBlock() bool {
	if isClosed(r.stopped) {
		return false
	}
	select {
	case <-r.stopped:
	case <-r.contended:
	case free := <-r.free:
		r.filling = free[:0]
		if free == nil {
			r.filling = make([]byte, 0, blockBytes)
		}
	}
	return r.filling != nil
}

// next calls each with the lines of the reader's next chunk.
func (r *chunkReader) next(each func(line []byte) error) error {
	for {
		b := <-r.full
		err := r.split(b.bytes, each)
		r.free <- b.bytes
		switch {
		case err != nil:
			return err
		case b.err != nil:
			return b.err
		case b.last && len(r.partial) > 0:
			return errors.New("the server has ended a COPY in the middle of a row")
		case b.last:
			return nil
		}
	}
}

func (r *chunkReader) split(text []byte, each func(line []byte) error) error {
	for line := range bytes.Lines(text) {
		whole := line[len(line)-1] == '\n'
		if !whole || len(r.partial) > 0 {
			r.partial = append(r.partial, line...)
			line = r.partial
		}
		if !whole {
			break
		}
		if err := each(line); err != nil {
			return err
		}
		r.partial = r.partial[:0]
	}
	return nil
}
