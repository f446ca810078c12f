package pg

import (
	"context"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
)

// unreadInterval is how long a stream goes unread before the server is asked whether it is shutting down.
const unreadInterval = 2 * time.Second

// disconnectOnShutdown hangs up on a server that shuts down while the receiver is
// blocked. Such a server waits until all that it has is sent and answered, and
// feedback keeps it from timing us out. Its request for that answer lies behind
// the unread messages, but it also turns new connections away.
func (s *Stream) disconnectOnShutdown(ctx context.Context, repl *pgconn.PgConn) {
	conn, cfg := repl.Conn(), &sessionOf(repl).config.Config
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(unreadInterval):
		}
		if s.read.Swap(false) {
			continue
		}
		if probe, err := pgconn.ConnectConfig(ctx, cfg); err == nil {
			_ = probe.Close(ctx)
		} else if HasCode(err, pgerrcode.CannotConnectNow) {
			_ = conn.Close()
			return
		}
	}
}
