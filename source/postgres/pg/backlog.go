package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/source"
)

const (
	// A backlog is looked for after each messagesPerSample, if the server sends a transaction backlogAge after its commit.
	messagesPerSample = 10_000
	backlogAge        = time.Second
	// After a backlog, or a look that found none, the WAL sender goes on for backlogPause. After a failure it goes on for
	// failedBacklogPause.
	backlogPause, failedBacklogPause = 5 * time.Second, 5 * time.Minute
	// trailingWAL is how far the WAL sender may fall behind the chunks.
	trailingWAL = 512 << 20
)

// A backlog is a stretch of the log that a Stream reads through SQL. The WAL sender pays several system calls for each
// message, whereas a fetcher gets the same messages in bulk.
//
//  1. The switch, in either direction, lies between two transactions. A chunk is used only once it is complete, so
//     whatever goes wrong with one, the WAL sender goes on from the end of the one before.
//  2. The WAL sender stays connected, and is not read. It keeps other readers off the slot, and passes on the
//     confirmations, so the slot itself still moves only to what is stored.
//  3. The slot frees WAL only as far as its WAL sender has decoded. So the Stream reconnects now and then, at the end of
//     the chunk that it is about to read, and the server skips to there meanwhile.
type backlog struct {
	fetcher *fetcher
	chunks  chan *chunk
	// err says why the fetcher has stopped early. It is valid once chunks is closed.
	err    error
	cancel context.CancelFunc

	current *chunk // nil between two chunks
	begun   bool   // set once a chunk has arrived
}

// lookForBacklog is called between two transactions from the WAL sender.
func (s *Stream) lookForBacklog(ctx context.Context) {
	if s.sample.from != 0 && s.sample.messages < messagesPerSample {
		return
	}
	before := s.sample
	before.to, s.sample = s.reached, sample{from: s.reached}
	if before.from == 0 || s.age < backlogAge || !before.isDense() || uint64(s.reached) < s.opts.Confirmed.Load() || time.Now().Before(s.noBacklogUntil) {
		return
	}
	f := &fetcher{opts: s.opts, config: sessionOf(s.claim).config, searchPath: s.searchPath}
	b := &backlog{fetcher: f, chunks: make(chan *chunk)}
	ctx, b.cancel = context.WithCancel(ctx)
	go func() {
		defer close(b.chunks)
		b.err = f.run(ctx, before, b.chunks)
	}()
	s.backlog = b
}

func (b *backlog) close() {
	b.cancel()
	for c := range b.chunks {
		c.close()
	}
	if b.current != nil {
		b.current.close()
	}
	if spare := b.takeSpare(); spare != nil {
		ctx, cancel := context.WithTimeout(context.Background(), CleanupTimeout)
		defer cancel()
		closeAndWait(ctx, spare)
	}
}

// takeSpare returns the fetcher's spare connection, or nil if that has been taken. It may be called once a chunk has
// arrived, or the fetcher has stopped.
func (b *backlog) takeSpare() (spare *pgconn.PgConn) {
	spare, b.fetcher.spare = b.fetcher.spare, nil
	return spare
}

// nextOfBacklog returns the next message of the chunks. An Idle message ends each chunk, and fills the waits.
func (s *Stream) nextOfBacklog(ctx context.Context) (*Message, error) {
	b := s.backlog
	select {
	case <-s.sender.ended:
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, source.Interrupted(fmt.Errorf("stream from slot %s: the connection is lost", s.opts.Slot))
	default:
	}
	if b.current == nil {
		if err := s.awaitChunk(ctx); err != nil || b.current == nil {
			return s.idle(s.reached), err
		}
	}
	lsn, message, err := b.current.next()
	switch {
	case err != nil:
		return nil, source.Interrupted(fmt.Errorf("read the backlog of slot %s from a temporary file: %w", s.opts.Slot, err))
	case message != nil:
		return s.Parse(lsn, message)
	case s.inTransaction:
		return nil, ErrMalformed
	}
	end := b.current.to
	b.current.close()
	b.current = nil
	return s.idle(end), nil
}

// awaitChunk waits for a moment for the next chunk, or for the backlog's end.
func (s *Stream) awaitChunk(ctx context.Context) error {
	b := s.backlog
	select {
	case <-time.After(feedbackInterval):
		return nil
	case b.current = <-b.chunks:
	}
	if b.current == nil {
		return s.endBacklog(ctx)
	}
	if !b.begun {
		b.begun = true
		s.opts.Logger.InfoContext(ctx, "reading a backlog through SQL", "slot", s.opts.Slot, "from", s.reached.String())
	}
	if c := b.current; c.last || c.to-s.sender.reached > trailingWAL || s.confirmer.deferred.Load() {
		return s.reconnect(ctx, c.to, b.takeSpare())
	}
	return nil
}

// endBacklog returns to the WAL sender.
func (s *Stream) endBacklog(ctx context.Context) error {
	b, log := s.backlog, s.opts.Logger.With("slot", s.opts.Slot, "from", s.reached.String())
	defer b.close()
	s.backlog, s.sample, s.noBacklogUntil = nil, sample{}, time.Now().Add(backlogPause)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case b.err != nil:
		s.noBacklogUntil = time.Now().Add(failedBacklogPause)
		log.InfoContext(ctx, "the backlog is left to the replication stream", "because", b.err)
	case b.begun:
		log.InfoContext(ctx, "back on the replication stream")
	}
	if s.sender.reached != s.reached {
		return s.reconnect(ctx, s.reached, b.takeSpare())
	}
	if b.begun {
		s.sender.pacer.startedAt = time.Now() // The time spent on the last chunk was no cost of the reconnect.
	}
	return nil
}
