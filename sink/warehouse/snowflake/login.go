package snowflake

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/snowflakedb/gosnowflake/v2"
)

// logins opens Snowflake sessions for database/sql, and has each replaced once Snowflake has ended it. The driver's own
// sessions are kept for good, and fail every statement from then on.
type logins struct {
	settings gosnowflake.Config
	cfg      Config
}

func (logins) Driver() driver.Driver { return gosnowflake.SnowflakeDriver{} }

// Connect reads the credentials again, since they may be newer than the last session.
func (l logins) Connect(ctx context.Context) (driver.Conn, error) {
	if err := setCredentials(&l.settings, l.cfg); err != nil {
		return nil, err
	}
	conn, err := gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, l.settings).Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &session{driverConn: conn.(driverConn)}, nil
}

type driverConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
}

// A session is a connection that notices when Snowflake has ended it. It does not repeat the statement that finds it
// ended, because that statement may have run.
type session struct {
	driverConn
	ended bool
}

// IsValid implements driver.Validator.
func (s *session) IsValid() bool { return !s.ended }

func (s *session) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	result, err := s.driverConn.ExecContext(ctx, statement, args)
	s.ended = s.ended || endsSession(err)
	return result, err
}

func (s *session) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := s.driverConn.QueryContext(ctx, query, args)
	s.ended = s.ended || endsSession(err)
	return rows, err
}

func endsSession(err error) bool {
	const sessionErrorClass = 390 // The error codes 390xxx are about authentication, tokens and sessions.
	serverErr, ok := errors.AsType[*gosnowflake.SnowflakeError](err)
	return ok && (serverErr.Number/1000 == sessionErrorClass || serverErr.Number == gosnowflake.ErrFailedToRenewSession)
}
