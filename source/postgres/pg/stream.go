package pg

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tailrace-cdc/tailrace/source"
)

// These are the sizes of the replication protocol's own framing, around pgoutput's messages.
const (
	xlogDataHeaderBytes = 1 + 3*8
	keepaliveBytes      = 1 + 2*8 + 1
)

// For a coalescingConn, the server is behind if it sends a message more than behindAge after its commit. A message of
// largeMessageBytes does not count: such messages come too fast for a window that is kept full.
const behindAge, largeMessageBytes = 100 * time.Millisecond, 256

// StreamOptions say what to stream.
type StreamOptions struct {
	Slot, Publication string
	// Also names a second publication to read, or is empty.
	Also string
	// From skips the transactions that commit before it. If it is 0, the slot decides.
	From pglogrepl.LSN
	// PluginOptions are further options for pgoutput.
	PluginOptions []PluginOption
	// Confirmed is the position to move the slot to. It is read several times a second, and the slot follows within
	// seconds.
	Confirmed *atomic.Uint64
	Logger    *slog.Logger
}

// PluginOption is an option for pgoutput. Its name is a plain word.
type PluginOption struct{ Name, Value string }

func (o StreamOptions) pluginOptions() []PluginOption {
	publications := pgx.Identifier{o.Publication}.Sanitize()
	if o.Also != "" {
		publications = pgx.Identifier{o.Also}.Sanitize() + "," + publications
	}
	return append([]PluginOption{{"proto_version", "1"}, {"publication_names", publications}}, o.PluginOptions...)
}

func (o StreamOptions) command(from pglogrepl.LSN) string {
	var args []string
	for _, option := range o.pluginOptions() {
		args = append(args, option.Name+" "+Literal(option.Value))
	}
	return fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %s (%s)", pgx.Identifier{o.Slot}.Sanitize(), from, strings.Join(args, ", "))
}

// Stream is the replication stream of a slot. It reads the connection, and feedback writes to it. Both bypass pgconn,
// which allows one caller at a time and watches a context for each message.
//
// Between two transactions, a Stream may reconnect, as confirmer explains, or switch to reading a backlog. Each table is
// then described again.
type Stream struct {
	Parser
	opts StreamOptions
	// claim is the connection that the Stream began on.
	claim     *pgconn.PgConn
	sender    *sender // nil after a reconnect has failed
	confirmer *confirmer
	// reached is past every transaction that Next has returned whole, and before every other.
	reached pglogrepl.LSN
	// describedAt is when Next last returned a table's description.
	describedAt time.Time
	// searchPath is the one setting of claim that callers change. It decides how values such as a regclass print.
	searchPath string

	backlog *backlog // nil while the WAL sender is read
	// sample is what the WAL sender has sent lately, and age is the time from the latest message's commit to its sending.
	sample         sample
	age            time.Duration
	noBacklogUntil time.Time

	read atomic.Bool // whether the WAL sender has been read since disconnectOnShutdown last checked
}

// StartStream starts replication on a connection, which it takes over. The stream lasts no longer than ctx.
func StartStream(ctx context.Context, repl *pgconn.PgConn, opts StreamOptions) (*Stream, error) {
	s := &Stream{opts: opts, claim: repl, confirmer: newConfirmer(repl, opts.Confirmed), reached: opts.From}
	shown, err := repl.Exec(ctx, "SHOW search_path").ReadAll()
	if err != nil {
		return nil, Classify(fmt.Errorf("stream from slot %s: %w", opts.Slot, err))
	}
	s.searchPath = string(shown[0].Rows[0][0])
	pacer := reconnectPacer{earlierFrom: opts.From, from: opts.From, startedAt: time.Now()}
	if err := s.startSender(ctx, repl, 0, pacer); err != nil {
		return nil, err
	}
	return s, nil
}

// Close passes on the last confirmation, and waits for the server to release the slot.
// If that fails, the slot is only left a little behind.
func (s *Stream) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), CleanupTimeout)
	defer cancel()
	if s.backlog != nil {
		s.backlog.close()
	}
	if s.sender != nil {
		s.sender.stop()
		s.confirmer.confirm(ctx, s.sender.feedback)
		if s.confirmer.deferred.Load() {
			_ = s.reconnect(ctx, s.reached, nil)
		}
	}
	if s.sender != nil {
		s.sender.stop()
		if s.sender.conn != s.claim {
			closeAndWait(ctx, s.sender.conn)
		}
	}
	s.confirmer.side.close(ctx)
	closeAndWait(ctx, s.claim)
}

// Next returns the next message, which is valid until the next call. Between transactions, an Idle message comes
// several times a second. Within a transaction, a keepalive has the kind Other.
func (s *Stream) Next(ctx context.Context) (m *Message, err error) {
	if s.backlog != nil {
		m, err = s.nextOfBacklog(ctx)
	} else {
		m, err = s.nextOfSender(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.reached = max(s.reached, m.Reached)
	if m.Reached != 0 && s.backlog == nil {
		s.lookForBacklog(ctx)
	}
	return m, nil
}

func (s *Stream) nextOfSender(ctx context.Context) (*Message, error) {
	if s.message.Kind == Described {
		s.sender.pacer.described(time.Since(s.describedAt))
	}
	if s.reconnectIsDue() {
		if err := s.reconnect(ctx, s.reached, nil); err != nil {
			return nil, err
		}
	}
	m, err := s.readFrame(ctx)
	switch {
	case err != nil:
	case m.Kind == Described:
		s.describedAt = time.Now()
	case m.Reached != 0:
		s.sender.pacer.decodedTo(m.Reached, time.Now())
		s.sender.reached = max(s.sender.reached, m.Reached)
	}
	return m, err
}

func (s *Stream) readFrame(ctx context.Context) (*Message, error) {
	frame, err := s.receive(ctx)
	if !s.read.Load() {
		s.read.Store(true)
	}
	switch {
	case err != nil:
		return nil, err
	case len(frame) > xlogDataHeaderBytes && frame[0] == pglogrepl.XLogDataByteID:
		m, err := s.Parse(binary.BigEndian.Uint64(frame[1:]), frame[xlogDataHeaderBytes:])
		sentMicros := int64(binary.BigEndian.Uint64(frame[1+2*8:])) + postgresEpochMicros
		s.age = time.Duration(sentMicros-s.Origin.TimeMicros) * time.Microsecond
		s.sender.wire.behind = s.age > behindAge && len(frame) < largeMessageBytes
		s.sample.messages, s.sample.bytes = s.sample.messages+1, s.sample.bytes+uint64(len(frame))
		return m, err
	case len(frame) != keepaliveBytes || frame[0] != pglogrepl.PrimaryKeepaliveMessageByteID:
		return nil, fmt.Errorf("the server sent a replication frame that is not known: %.8x", frame)
	}
	sent := binary.BigEndian.Uint64(frame[1:])
	s.sender.feedback.onKeepalive(sent, frame[keepaliveBytes-1] != 0)
	s.sender.wire.behind = false
	if s.inTransaction {
		s.message = Message{}
		return &s.message, nil
	}
	return s.idle(pglogrepl.LSN(sent)), nil
}

func (s *Stream) idle(reached pglogrepl.LSN) *Message {
	s.message = Message{Kind: Idle, Reached: reached}
	return &s.message
}

func (s *Stream) receive(ctx context.Context) ([]byte, error) {
	for {
		message, err := s.sender.conn.Frontend().Receive()
		switch message := message.(type) {
		case *pgproto3.CopyData:
			return message.Data, nil
		case *pgproto3.NoticeResponse, *pgproto3.ParameterStatus:
			continue
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(message)
		case nil:
		default:
			return nil, source.Interrupted(errors.New("the Postgres server ended the stream"))
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, Classify(fmt.Errorf("stream from slot %s: %w", s.opts.Slot, err))
	}
}
