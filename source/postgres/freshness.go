package postgres

import (
	"context"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/source/internal/logclock"
)

// logEnd finds the end of the WAL that can be streamed. It writes nothing, so an idle server stays idle.
func (st *streamer) logEnd(ctx context.Context) logclock.EndFunc {
	return func() (func() bool, error) {
		var end pglogrepl.LSN
		err := st.source.conn.QueryRow(ctx,
			`SELECT (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END)::text`).Scan(&end)
		return func() bool { return st.token.reached >= end }, err
	}
}
