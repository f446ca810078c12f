package pg

import (
	"context"
	"net"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// silenceTimeout is what the server allows us, under pinSession's keepalives.
	silenceTimeout = time.Minute
	tcpUserTimeout = 0x12
)

// boundSilence fails a connection whose packets go unacknowledged. Keepalives do not: none is sent while a
// write is being repeated, which takes a quarter of an hour. A server that is only busy still acknowledges.
func boundSilence(cfg *pgconn.Config) {
	dial := cfg.DialFunc
	cfg.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if tcp, ok := conn.(*net.TCPConn); ok {
			if raw, err := tcp.SyscallConn(); err == nil { // without it, the connection works all the same
				_ = raw.Control(func(socket uintptr) {
					_ = syscall.SetsockoptInt(int(socket), syscall.IPPROTO_TCP, tcpUserTimeout, int(silenceTimeout.Milliseconds()))
				})
			}
		}
		return conn, err
	}
}
