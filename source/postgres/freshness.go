package postgres

import (
	"context"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/source/internal/logclock"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// logEnd finds the end of the WAL that can be streamed. It writes nothing, so an idle server stays idle.
func (st *streamer) logEnd(ctx context.Context) logclock.EndFunc {
	return func() (func() bool, error) {
		var end pglogrepl.LSN
		err := st.source.conn.QueryRow(ctx,
			"SELECT "+pg.LogEndSQL).Scan(&end)
		return func() bool { return st.token.reached >= end }, err
	}
}
