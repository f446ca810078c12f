package pg

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// chunkTimeout bounds the decoding and the transfer of one chunk, and with it the server's temporary file where the
	// role may not set temp_file_limit.
	chunkTimeout = 20 * time.Second
	// copyIdleTimeout is how long the server keeps the slot's copy, and its WAL, for a client that asks for nothing.
	copyIdleTimeout = time.Minute
	// unreadTimeout is how long the server keeps them, and the statement's snapshot, for a client that has stopped in the
	// middle of a chunk. statement_timeout does not end a statement that is waiting to send.
	unreadTimeout = 5 * time.Second
)

// A fetcher reads the chunks of a backlog through SQL, on a connection of its own. It reads them from a temporary copy
// of the slot, which it may move on before anything is stored, and which ends with the connection.
type fetcher struct {
	opts       StreamOptions
	config     *pgx.ConnConfig
	searchPath string

	conn     *pgx.Conn
	copyName string
	watcher  LockWatcher
	// spare is a replication connection for the way back. It is opened before the first chunk is sent, since the Stream
	// would fail if the server refused it later.
	spare *pgconn.PgConn
}

// run sends the chunks that follow a sample, for as long as that is better than the WAL sender.
func (f *fetcher) run(ctx context.Context, before sample, out chan<- *chunk) (err error) {
	if f.conn, err = Connect(ctx, f.config); err != nil {
		return err
	}
	defer f.close(ctx)
	upTo, err := f.open(ctx, before)
	for from := before.to; err == nil && upTo != 0; {
		from, upTo, err = f.sendChunk(ctx, from, upTo, out)
	}
	return err
}

// sendChunk fetches and sends one chunk. It returns the bounds of the next, whose end is 0 if there should be none.
func (f *fetcher) sendChunk(ctx context.Context, from, upTo pglogrepl.LSN, out chan<- *chunk) (nextFrom, nextUpTo pglogrepl.LSN, err error) {
	c, err := newChunk()
	if err != nil {
		return 0, 0, err
	}
	c.from = from
	if nextUpTo, err = f.fetch(ctx, c, upTo); err != nil {
		c.close()
		return 0, 0, err
	}
	if nextFrom, c.last = c.to, nextUpTo == 0; c.last {
		f.close(ctx)
	}
	select {
	case out <- c:
		return nextFrom, nextUpTo, nil
	case <-ctx.Done():
		c.close()
		return 0, 0, ctx.Err()
	}
}

// close waits for the server to drop the slot's copy. It may be called more than once.
func (f *fetcher) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanupTimeout)
	defer cancel()
	f.watcher.Close(ctx)
	if !f.conn.IsClosed() {
		closeAndWait(ctx, f.conn.PgConn())
	}
}

// open copies the slot, and moves the copy to the end of a sample. It returns where the first chunk should end, or 0 if
// there should be none.
func (f *fetcher) open(ctx context.Context, before sample) (upTo pglogrepl.LSN, err error) {
	at, err := f.locate(ctx, f.opts.Slot)
	if upTo = before.nextChunk(at.Restart, at.End); err != nil || upTo == 0 {
		return 0, err
	}
	server, err := Inspect(ctx, f.conn)
	if err != nil {
		return 0, err
	}
	// Before the same releases, pg_replication_slot_advance could let go of catalog rows that a slot still needed.
	if server.CheckMinor() != nil {
		return 0, errors.New("the source's minor release is too old")
	}
	if at.FreeSlots < 2 || at.FreeSenders < 2 {
		return 0, errors.New("reading through SQL would leave the source no free replication slot, or no free WAL sender")
	}
	if f.spare, err = ConnectForReplication(ctx, f.config); err != nil {
		return 0, err
	}
	if err := f.setLimits(ctx, server); err != nil {
		return 0, err
	}
	f.copyName = TemporarySlot("backlog").Name
	if _, err := f.conn.Exec(ctx, `SELECT pg_copy_logical_replication_slot($1, $2, true)`, f.opts.Slot, f.copyName); err != nil {
		return 0, err
	}
	return upTo, f.yielding(ctx, func(ctx context.Context) error {
		_, err := f.conn.Exec(ctx, `SELECT pg_replication_slot_advance($1, $2::text::pg_lsn)`, f.copyName, before.to.String())
		return err
	})
}

// setLimits lowers temp_file_limit where the role may set it, and never raises it.
func (f *fetcher) setLimits(ctx context.Context, server Server) error {
	permitted := `current_setting('is_superuser')::bool`
	if server.Version >= 15 {
		permitted = `has_parameter_privilege(name, 'SET')`
	}
	_, err := f.conn.Exec(ctx, fmt.Sprintf(`SET statement_timeout = %d; SET idle_session_timeout = %d; SET tcp_user_timeout = %d;
		SELECT set_config(name, '%[4]d', false) FROM pg_settings WHERE name = 'temp_file_limit'
		AND CASE WHEN name = 'temp_file_limit' THEN %[5]s AND setting::bigint NOT BETWEEN 0 AND %[4]d END`,
		chunkTimeout.Milliseconds(), copyIdleTimeout.Milliseconds(), unreadTimeout.Milliseconds(), maxChunkBytes>>10, permitted))
	return err
}

// fetch fills a chunk with the transactions that commit up to about an LSN. It returns where the next chunk should end,
// or 0 if there should be none.
func (f *fetcher) fetch(ctx context.Context, c *chunk, upTo pglogrepl.LSN) (next pglogrepl.LSN, err error) {
	arguments := []string{Literal(f.copyName), Literal(upTo.String()), "NULL"}
	for _, option := range f.opts.pluginOptions() {
		arguments = append(arguments, Literal(option.Name), Literal(option.Value))
	}
	statement := fmt.Sprintf(`SELECT pg_catalog.set_config('search_path', %s, true);
		COPY (SELECT lsn, data FROM pg_catalog.pg_logical_slot_get_binary_changes(%s)) TO STDOUT (FORMAT binary)`,
		Literal(f.searchPath), strings.Join(arguments, ", "))
	err = f.yielding(ctx, func(ctx context.Context) error {
		_, err := f.conn.PgConn().CopyTo(ctx, c, statement)
		return err
	})
	if err != nil {
		return 0, err
	}
	at, err := f.locate(ctx, f.copyName)
	if err != nil {
		return 0, err
	}
	c.to = at.Confirmed
	return c.nextChunk(at.Restart, at.End), c.rewind()
}

var errChunkAwaited = errors.New("a statement such as CREATE INDEX CONCURRENTLY was waiting for the read to end")

// yielding runs a statement, and cancels it if another session waits for its transaction to end.
func (f *fetcher) yielding(ctx context.Context, run func(context.Context) error) error {
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	finished, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		if f.watcher.awaitWaiter(ctx, func() []*pgx.Conn { return []*pgx.Conn{f.conn} }, finished) {
			cancel(errChunkAwaited)
		}
	}()
	err := run(running)
	close(finished)
	<-watched
	if running.Err() != nil {
		return context.Cause(running)
	}
	return err
}

// slotPlace says where a slot stands in the log.
type slotPlace struct {
	Restart, Confirmed, End pglogrepl.LSN
	FreeSlots, FreeSenders  int
	// FollowsStandbys is set if the Stream's own slot sends only what the standbys have, which a copy would not do.
	FollowsStandbys bool
}

func (f *fetcher) locate(ctx context.Context, slot string) (slotPlace, error) {
	found, err := Collect[slotPlace](ctx, f.conn, `
		SELECT restart_lsn::text, confirmed_flush_lsn::text,
		       `+LogEndSQL+`,
		       current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
		       current_setting('max_wal_senders')::int - (SELECT count(*) FROM pg_stat_replication),
		       EXISTS (SELECT FROM pg_replication_slots own WHERE slot_name = $2 AND (
		         (to_jsonb(own) @> '{"failover": true}' AND current_setting('synchronized_standby_slots', true) <> '')
		         OR current_setting('pg_failover_slots.standby_slot_names', true) <> ''))
		FROM pg_replication_slots WHERE slot_name = $1 AND restart_lsn IS NOT NULL`, slot, f.opts.Slot)
	switch {
	case err != nil:
		return slotPlace{}, err
	case len(found) == 0:
		return slotPlace{}, fmt.Errorf("slot %s is lost", slot)
	case found[0].FollowsStandbys:
		return slotPlace{}, errors.New("the slot has to wait for the source's standbys")
	default:
		return found[0], nil
	}
}
