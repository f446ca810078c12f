package connector

import (
	"context"
	"errors"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// permanentError is a failure that the connector itself has found, and that a retry would meet again.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// isPermanent reports whether a query or a request has failed, and would fail again.
func isPermanent(err error) bool {
	_, byServer := errors.AsType[*pgconn.PgError](err)
	_, byUs := errors.AsType[permanentError](err)
	return (byServer || byUs) && !errors.Is(pg.Classify(err), source.ErrInterrupted) && !isCancellation(err)
}

func isCancellation(err error) bool {
	return errors.Is(err, context.Canceled) || pg.HasCode(err, pgerrcode.QueryCanceled)
}
