package pg

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tailrace-cdc/tailrace/source"
)

// A sender is one connection to a WAL sender, which serves a Stream from START_REPLICATION on.
type sender struct {
	conn     *pgconn.PgConn
	wire     *coalescingConn
	feedback *feedback
	// reached is where the messages that have not been read begin. ended is closed once the status updates have stopped,
	// because the connection is lost or the Stream's context has ended.
	reached pglogrepl.LSN
	ended   <-chan struct{}

	// stop ends the goroutines that write to the connection, and waits for them.
	stop func()

	pacer reconnectPacer
}

// startSender starts streaming from the pacer's position. Unless confirm is 0, it first moves the
// slot to confirm.
func (s *Stream) startSender(ctx context.Context, conn *pgconn.PgConn, confirm uint64, pacer reconnectPacer) error {
	next := &sender{conn: conn, feedback: newFeedback(conn.Conn(), s.opts.Confirmed), reached: pacer.from, pacer: pacer}
	messages := []pgproto3.FrontendMessage{&pgproto3.Query{String: s.opts.command(pacer.from)}}
	if confirm != 0 {
		messages = append(messages, next.feedback.confirmation(confirm)...)
	}
	var err error
	if next.wire, err = startCoalescing(ctx, conn); err == nil {
		err = next.feedback.send(messages...)
	}
	if err == nil {
		err = await[*pgproto3.CopyBothResponse](ctx, conn)
	}
	switch { // The next attempt reports what the loss of the slot means.
	case HasCode(err, pgerrcode.UndefinedObject):
		return source.Interrupted(fmt.Errorf("slot %s has just been dropped", s.opts.Slot))
	case HasCode(err, pgerrcode.ObjectNotInPrerequisiteState):
		return source.Interrupted(fmt.Errorf("slot %s cannot be read any more: %w", s.opts.Slot, err))
	case err != nil:
		return Classify(fmt.Errorf("stream from slot %s: %w", s.opts.Slot, err))
	}
	s.confirmer.sent.Store(confirm)
	s.confirmer.deferred.Store(false)

	var running sync.WaitGroup
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	alive, end := context.WithCancel(ctx)
	next.ended = alive.Done()
	running.Go(func() {
		defer end()
		next.feedback.run(writing)
	})
	running.Go(func() { s.confirmer.run(writing, next.feedback) })
	running.Go(func() { s.disconnectOnShutdown(writing, conn) })
	unwatch := context.AfterFunc(ctx, func() { _ = conn.Conn().SetReadDeadline(time.Now()) })
	next.stop = func() {
		unwatch()
		cancel()
		_ = conn.Conn().SetDeadline(time.Now().Add(CleanupTimeout))
		running.Wait()
		_ = conn.Conn().SetDeadline(time.Time{})
	}
	s.sender = next
	return nil
}

// await skips the server's messages until one of type T comes.
func await[T pgproto3.BackendMessage](ctx context.Context, conn *pgconn.PgConn) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Conn().SetDeadline(time.Now()) })()
	for {
		message, err := conn.Frontend().Receive()
		switch message := message.(type) {
		case *pgproto3.ErrorResponse:
			return pgconn.ErrorResponseToPgError(message)
		case T:
			return nil
		}
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
	}
}

// reconnectIsDue reports whether to reconnect in order to send a deferred confirmation. It is false until the Stream
// has reached the confirmed position, or the new sender would skip what lies between.
func (s *Stream) reconnectIsDue() bool {
	return s.confirmer.deferred.Load() && !s.inTransaction && s.sender.pacer.isDue(time.Now()) && uint64(s.reached) >= s.opts.Confirmed.Load()
}

// reconnect replaces the sender with one that starts at a position, and confirms as it does so. A connection can stream
// from a logical slot only once, so reconnect opens a new one unless it is given a spare. The first connection holds the
// Claim, and stays open beside the later ones.
func (s *Stream) reconnect(ctx context.Context, from pglogrepl.LSN, conn *pgconn.PgConn) (err error) {
	pacer := reconnectPacer{earlierFrom: s.sender.pacer.from, from: from, startedAt: time.Now()}
	if s.sender.conn != s.claim { // Its place among the WAL senders may be the only one.
		_ = s.endSender(ctx) // Closing a connection cannot fail.
	}
	if conn == nil {
		if conn, err = ConnectForReplication(ctx, sessionOf(s.claim).config); err != nil {
			return source.Interrupted(fmt.Errorf("slot %s needs a second replication connection, to pass a backlog or to advance without counting as a synchronous standby: %w", s.opts.Slot, err))
		}
	}
	if s.sender != nil {
		err = s.endSender(ctx)
	}
	if err == nil { // This proves that the claim's connection, and so the slot, is still ours.
		err = s.claim.Ping(ctx)
	}
	if err == nil {
		err = conn.Exec(ctx, "SELECT pg_catalog.set_config('search_path', "+Literal(s.searchPath)+", false)").Close()
	}
	if err == nil {
		err = s.startSender(ctx, conn, s.opts.Confirmed.Load(), pacer)
	} else {
		err = Classify(fmt.Errorf("reconnect to slot %s: %w", s.opts.Slot, err))
	}
	if err != nil {
		_ = conn.Close(ctx)
	}
	return err
}

// endSender stops the current sender, and waits for the server to release the slot.
func (s *Stream) endSender(ctx context.Context) error {
	old := s.sender
	s.sender = nil
	old.stop()
	if old.conn != s.claim {
		closeAndWait(ctx, old.conn)
		return nil
	}
	if err := old.feedback.send(&pgproto3.CopyDone{}); err != nil {
		return err
	}
	return await[*pgproto3.ReadyForQuery](ctx, old.conn)
}

// closeAndWait closes a connection and waits for its server process to exit, by which time that has released its slot
// and its locks.
func closeAndWait(ctx context.Context, conn *pgconn.PgConn) {
	wire := conn.Conn()
	_ = wire.SetDeadline(time.Time{})
	defer context.AfterFunc(ctx, func() { _ = wire.SetDeadline(time.Now()) })()
	if terminate, err := new(pgproto3.Terminate).Encode(nil); err == nil {
		if _, err := wire.Write(terminate); err == nil {
			_, _ = io.Copy(io.Discard, wire)
		}
	}
	_ = conn.Close(ctx)
}
