package child

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// These ports lie below the ephemeral ones, which the kernel may give to any connection before a server has bound its
// port, or while the server restarts.
const firstPort, portCount = 10_000, 20_000

// reservations keeps the sockets that reserve ports from being collected, and so closed.
var reservations struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreePort returns a loopback TCP port that nothing listens on. No other call, in this process or another, returns the
// same port until this process has ended, because the process holds the UDP port of that number.
func FreePort(ctx context.Context) (port int, err error) {
	const attempts = 100
	for range attempts {
		port = firstPort + rand.IntN(portCount)
		if err = reserve(ctx, port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

func reserve(ctx context.Context, port int) error {
	var config net.ListenConfig
	address := fmt.Sprintf("127.0.0.1:%d", port)
	socket, err := config.ListenPacket(ctx, "udp", address)
	if err != nil {
		return err
	}
	listener, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		_ = socket.Close()
		return err
	}
	reservations.Lock()
	defer reservations.Unlock()
	reservations.sockets = append(reservations.sockets, socket)
	return listener.Close()
}
