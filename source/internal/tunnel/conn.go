package tunnel

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// flushTimeout is how long Close waits for the last write to be sent.
const flushTimeout = time.Second

// conn is an SSH channel that behaves as the database clients expect of a socket. A channel has no deadlines, and its
// reads go on after a Close until the bastion answers. So the client gets one end of a pipe, and two goroutines copy
// between the other end and the channel.
type conn struct {
	net.Conn
	remote remoteAddr
	// lost is set once the channel takes no more data.
	lost  atomic.Bool
	close func()
}

// newConn takes over a channel to an address. It calls closed when the conn is closed.
func newConn(channel io.ReadWriteCloser, address string, closed func()) *conn {
	near, far := net.Pipe()
	c, sent := &conn{Conn: near, remote: remoteAddr(address)}, make(chan struct{})
	go func() {
		_, _ = io.Copy(far, channel) // However the channel ends, the client reads io.EOF.
		_ = far.Close()
	}()
	go func() {
		defer close(sent)
		_, _ = io.Copy(channel, far)
		c.lost.Store(true)
		// The pipe stays open, since the server's last message may be unread. No write must wait on it meanwhile.
		_, _ = io.Copy(io.Discard, far)
	}()
	c.close = sync.OnceFunc(func() {
		_ = near.Close()
		select {
		case <-sent:
		case <-time.After(flushTimeout):
		}
		go channel.Close() // This blocks if the bastion has stopped reading, until the link is given up.
		closed()
	})
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	return n, c.asSocketError("read", err)
}

func (c *conn) Write(p []byte) (int, error) {
	if c.lost.Load() {
		return 0, c.asSocketError("write", io.ErrClosedPipe)
	}
	n, err := c.Conn.Write(p)
	return n, c.asSocketError("write", err)
}

// asSocketError gives an error the type by which the clients know a lost connection.
func (c *conn) asSocketError(operation string, err error) error {
	if errors.Is(err, io.ErrClosedPipe) {
		return &net.OpError{Op: operation, Net: "ssh", Addr: c.remote, Err: net.ErrClosed}
	}
	return err
}

func (c *conn) Close() error {
	c.close()
	return nil
}

// RemoteAddr returns the address that was dialled, to which a Postgres client sends its cancel requests.
func (c *conn) RemoteAddr() net.Addr { return c.remote }

// remoteAddr is a host and a port, as the bastion knows them.
type remoteAddr string

func (remoteAddr) Network() string  { return "tcp" }
func (a remoteAddr) String() string { return string(a) }
