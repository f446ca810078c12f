package pg

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

const (
	// poolerProbes is how many statements rejectSharedSession sends. A quiet pool is detected by the second.
	poolerProbes = 16
	poolerFix    = "give the host and port of Postgres itself"
)

// backendPID returns the id of the server process. It leaves no trace in the session, since the simple protocol
// prepares no statement.
func backendPID(ctx context.Context, conn *pgconn.PgConn) (int32, error) {
	results, err := conn.Exec(ctx, "SELECT pg_catalog.pg_backend_pid()").ReadAll()
	if err != nil {
		return 0, err
	}
	pid, err := strconv.ParseInt(string(results[0].Rows[0][0]), 10, 32)
	return int32(pid), err
}

// rejectSharedSession fails behind a pooler in transaction or statement mode, where our settings, prepared statements
// and advisory locks would pass to the application's sessions.
//
// Postgres greets a client with the id of its server process, and a pooler with an id that it makes up. So do proxies
// that give each client a process of its own, and such proxies are harmless. The difference shows when two clients take
// turns: behind a pooler, our client changes its process, or the other client gets it.
func rejectSharedSession(ctx context.Context, conn *pgconn.PgConn) error {
	own := sessionOf(conn)
	if uint32(own.pid) == conn.PID() {
		return nil
	}
	cfg := &own.config.Config
	other, err := pgconn.ConnectConfig(ctx, cfg.Copy())
	if err != nil {
		return explainConnect(cfg, err)
	}
	defer func() { _ = other.Close(ctx) }()
	// Each client asks twice in a row, or a pool of two that is used in rotation would look like two sessions.
	turns := [...]*pgconn.PgConn{other, other, conn, conn}
	for i := range poolerProbes {
		client := turns[i%len(turns)]
		pid, err := backendPID(ctx, client)
		if err != nil {
			return explainConnect(cfg, err)
		}
		if (pid == own.pid) != (client == conn) {
			return check.Error{
				Problem: fmt.Sprintf("%s is a connection pooler, such as PgBouncer in transaction mode, that shares each server connection among its clients", hostPort(cfg)),
				Fix:     poolerFix,
			}
		}
	}
	return nil
}

func hostPort(cfg *pgconn.Config) string {
	return net.JoinHostPort(cfg.Host, strconv.Itoa(int(cfg.Port)))
}
