package pg

import (
	"context"
	"net"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// unacknowledgedTimeout equals the silence that the server allows us under pinSession's keepalives.
	unacknowledgedTimeout = time.Minute
	tcpUserTimeout        = 0x12
)

// setTCPUserTimeout makes a connection fail if its packets go unacknowledged. Keepalives do not: none is sent while a
// write is being retransmitted, which takes a quarter of an hour. A server that is only busy still acknowledges.
func setTCPUserTimeout(cfg *pgconn.Config) {
	dial := cfg.DialFunc
	cfg.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if tcp, ok := conn.(*net.TCPConn); ok {
			if raw, err := tcp.SyscallConn(); err == nil { // The connection also works without the option.
				_ = raw.Control(func(socket uintptr) {
					_ = syscall.SetsockoptInt(int(socket), syscall.IPPROTO_TCP, tcpUserTimeout, int(unacknowledgedTimeout.Milliseconds()))
				})
			}
		}
		return conn, err
	}
}
