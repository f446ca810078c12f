package pg

import (
	"context"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// unreadInterval is how long a stream goes unread before the server is asked whether it is shutting down.
const unreadInterval = 2 * time.Second

// disconnectOnShutdown closes the connection to a server that shuts down while the receiver is blocked. Such a server
// waits until all that it has is sent and acknowledged, and feedback keeps it from timing us out. Its request for the
// acknowledgement lies behind the unread messages, so the shutdown is detected by its rejection of a new connection.
func (s *Stream) disconnectOnShutdown(ctx context.Context, repl *pgconn.PgConn) {
	conn, cfg := repl.Conn(), &sessionOf(repl).config.Config
	for retry.Sleep(ctx, unreadInterval) == nil {
		if s.read.Swap(false) {
			continue
		}
		if probe, err := pgconn.ConnectConfig(ctx, cfg.Copy()); err == nil {
			_ = probe.Close(ctx)
		} else if HasCode(err, pgerrcode.CannotConnectNow) {
			_ = conn.Close()
			return
		}
	}
}
