package pg

import (
	"errors"
	"io"
	"net"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/source"
)

// Classify marks an error from Postgres as an interruption if it is transient. It must not be given a receiver's
// errors, since the receiver's lost connections are not the source's to retry.
func Classify(err error) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		if isTransient(pgErr) {
			return source.Interrupted(err)
		}
		return err
	}
	_, lost := errors.AsType[*net.OpError](err)
	if lost || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed) {
		return source.Interrupted(err)
	}
	return err
}

func isTransient(err *pgconn.PgError) bool {
	switch err.Code {
	case pgerrcode.AdminShutdown, pgerrcode.CrashShutdown, pgerrcode.CannotConnectNow,
		pgerrcode.TooManyConnections, pgerrcode.ObjectInUse, pgerrcode.ConnectionFailure:
		return true
	default:
		return isRecoveryConflict(err)
	}
}

// HasCode reports whether the server gave an error this SQLSTATE.
func HasCode(err error, code string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == code
}
