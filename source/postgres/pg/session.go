package pg

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// sessionKey is the key of a connection's session in its CustomData.
	sessionKey = "session"
	// redialPause paces the attempts to open a sideConn that the server refuses.
	redialPause = 2 * time.Second
)

// session is what Connect and ConnectForReplication have learnt about a connection.
type session struct {
	// config opens an ordinary connection to the same server, even if the address lists several.
	config *pgx.ConnConfig
	// pid is the server process. Behind a proxy, PgConn.PID is a number that the proxy made up.
	pid int32
}

func sessionOf(conn *pgconn.PgConn) *session { return conn.CustomData()[sessionKey].(*session) }

// openSession pins the settings of a new connection, once it is sure that no other client shares its server process.
func openSession(ctx context.Context, cfg *pgx.ConnConfig, conn *pgconn.PgConn) (err error) {
	ctx, cancel := context.WithTimeout(ctx, max(cfg.ConnectTimeout, connectTimeout))
	defer cancel()
	s := &session{config: toSameServer(cfg, conn.Conn().RemoteAddr())}
	conn.CustomData()[sessionKey] = s
	if s.pid, err = backendPID(ctx, conn); err != nil {
		return explainConnect(&cfg.Config, err)
	}
	if err := rejectSharedSession(ctx, conn); err != nil {
		return err
	}
	if err := conn.Exec(ctx, PinOutput+";"+pinSession).Close(); err != nil {
		return explainConnect(&cfg.Config, err)
	}
	return nil
}

func toSameServer(cfg *pgx.ConnConfig, server net.Addr) *pgx.ConnConfig {
	cfg = cfg.Copy()
	cfg.ValidateConnect = nil
	if dial := cfg.DialFunc; server.Network() == "tcp" {
		cfg.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, "tcp", server.String()) }
	}
	return cfg
}

// ConnectBeside opens a connection to the same host as another, even if their address lists several.
func ConnectBeside(ctx context.Context, other *pgx.Conn) (*pgx.Conn, error) {
	return Connect(ctx, sessionOf(other.PgConn()).config)
}

// sideConn is a second connection, for short queries while another connection is busy. It is not safe for concurrent
// use.
type sideConn struct {
	conn     *pgx.Conn // nil until it is opened, and after a failure
	err      error     // the result of the last attempt to open it
	failedAt time.Time
}

// open connects to the same server as another connection, unless the sideConn is open already.
func (c *sideConn) open(ctx context.Context, beside *pgconn.PgConn) error {
	if c.conn == nil && time.Since(c.failedAt) > redialPause {
		if c.conn, c.err = Connect(ctx, sessionOf(beside).config); c.err != nil && ctx.Err() == nil {
			c.failedAt = time.Now()
		}
	}
	return c.err
}

func (c *sideConn) queryValue(ctx context.Context, value any, query string, args ...any) error {
	if c.conn == nil {
		return fmt.Errorf("ask the server on a second connection: %w", pgconn.ErrConnClosed)
	}
	ctx, cancel := context.WithTimeout(ctx, CleanupTimeout)
	defer cancel()
	err := c.conn.QueryRow(ctx, query, args...).Scan(value)
	if err != nil {
		c.close(ctx)
	}
	return err
}

func (c *sideConn) close(ctx context.Context) {
	if c.conn != nil {
		_ = c.conn.Close(ctx)
		c.conn = nil
	}
}
