package pg

import (
	"bufio"
	"context"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	coalesceInterval = time.Millisecond
	// busyReadBytes is the size of a read that suggests that more data is waiting.
	busyReadBytes = 32 << 10
)

// coalesceReads lets a replication stream's messages accumulate between two reads. The server sends each message by
// itself, and a packet and a wake-up for every one cost both sides more than all their other work.
//
// The pauses lie beneath TLS, which returns one record for each read however many have arrived. Above it, they would
// limit the stream to one message for each pause.
func coalesceReads(cfg *pgconn.Config) {
	dial := cfg.DialFunc
	cfg.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		// A small window makes the server's kernel join the messages. Over a real network it would limit the rate
		// instead.
		if tcp, ok := conn.(*net.TCPConn); ok && tcp.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() {
			_ = tcp.SetReadBuffer(busyReadBytes)
		}
		return bufferedConn{conn, bufio.NewReaderSize(&coalescingReader{Reader: conn}, readBufferBytes)}, nil
	}
}

// bufferedConn is a connection that is read through a buffer.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// coalescingReader pauses after a read that has returned little.
type coalescingReader struct {
	io.Reader
	next time.Time
}

func (g *coalescingReader) Read(p []byte) (int, error) {
	time.Sleep(time.Until(g.next))
	n, err := g.Reader.Read(p)
	g.next = time.Time{}
	if n < min(busyReadBytes, len(p)) {
		g.next = time.Now().Add(coalesceInterval)
	}
	return n, err
}
