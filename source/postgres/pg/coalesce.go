package pg

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// shortPause follows a read of less than busyReadBytes.
	shortPause    = time.Millisecond
	busyReadBytes = 32 << 10
	// longestPause bounds the pause that fills the window. If the window stays open even so, none is tried for fillInterval.
	longestPause, fillInterval = 32 * time.Millisecond, time.Second

	// windowRate is the bytes a second that a receive window allows at least. Rows of usual sizes come more slowly.
	windowRate = 128 << 20
	// A window that is larger than largestWindow is left to the kernel, since Linux's default limit would cut it down.
	smallestWindow, largestWindow = 128 << 10, 208 << 10
)

// A coalescingConn lets a replication stream's messages accumulate between two reads. The server sends each message by
// itself, and a packet and a wake-up for every one cost both sides more than all their other work.
//
// Any pause saves our own wake-ups. The server's kernel joins messages into packets only while the receive window is
// full. So while the server is behind, and latency is of no account, one long pause fills the window. The pauses then
// start somewhat above the last that was too short, and shrink until the server's kernel has run out of messages.
//
// The pauses lie beneath TLS, which returns one record for each read however many have arrived. Above it, they would
// limit the stream to one message for each pause.
type coalescingConn struct {
	net.Conn
	buffer *bufio.Reader
	// There are no pauses until started is set. window is 0 unless the receive window has been sized.
	started bool
	window  int
	// behind is set by the goroutine that reads.
	behind bool

	// pause comes before the next read. pace is the pause while the window is full.
	pause, pace time.Duration
	readAt      time.Time
	// noFillUntil is set by a pause that should fill the window, and cleared once the window is full.
	noFillUntil time.Time
}

// coalesceReads makes a config dial a coalescingConn.
func coalesceReads(cfg *pgconn.Config) {
	dial := cfg.DialFunc
	cfg.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return newCoalescingConn(conn), nil
	}
}

func newCoalescingConn(conn net.Conn) *coalescingConn {
	c := &coalescingConn{Conn: conn}
	c.buffer = bufio.NewReaderSize(readerFunc(c.readAfterPause), 2*largestWindow) // Linux doubles a window's size.
	return c
}

// startCoalescing measures the round trip of a connection from ConnectForReplication, and begins the pauses.
func startCoalescing(ctx context.Context, conn *pgconn.PgConn) (*coalescingConn, error) {
	const pings = 3
	wire := conn.Conn()
	if secure, ok := wire.(*tls.Conn); ok {
		wire = secure.NetConn()
	}
	roundTrip := time.Hour
	for range pings {
		sent := time.Now()
		if err := conn.Ping(ctx); err != nil {
			return nil, err
		}
		roundTrip = min(roundTrip, time.Since(sent))
	}
	c := wire.(*coalescingConn)
	c.start(roundTrip)
	return c, nil
}

// start sizes the receive window: small enough to fill quickly, and large enough for windowRate.
func (c *coalescingConn) start(roundTrip time.Duration) {
	needed := max(smallestWindow, int(roundTrip.Seconds()*windowRate))
	if socket, ok := c.Conn.(interface{ SetReadBuffer(int) error }); ok && needed <= largestWindow && socket.SetReadBuffer(needed) == nil {
		c.window = needed
	}
	c.started = true
}

func (c *coalescingConn) Read(p []byte) (int, error) { return c.buffer.Read(p) }

func (c *coalescingConn) readAfterPause(p []byte) (int, error) {
	time.Sleep(c.pause - time.Since(c.readAt))
	n, err := c.Conn.Read(p)
	if now := time.Now(); c.started {
		c.pause, c.readAt = c.nextPause(n, now), now
	}
	return n, err
}

// nextPause returns the pause after a read of so many bytes.
func (c *coalescingConn) nextPause(bytes int, now time.Time) time.Duration {
	fills := c.behind && c.window > 0
	switch {
	case fills && bytes >= c.window/2:
		c.noFillUntil = time.Time{}
		c.pace -= c.pace / 24
		return c.pace
	case fills && now.After(c.noFillUntil):
		c.noFillUntil = now.Add(fillInterval)
		toFill := min(now.Sub(c.readAt), longestPause) * time.Duration(c.window) / time.Duration(max(bytes, 1))
		fill := min(2*toFill, longestPause)
		c.pace = min(max(c.pace*7/4, shortPause), fill/2)
		return fill
	case bytes < busyReadBytes:
		return shortPause
	default:
		return 0
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
