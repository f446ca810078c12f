// Package connector replaces Debezium's Postgres connector. It supplies the replication slot, the publications, the
// snapshots and the changes to the task loop of internal/debezium. Its Go API is not promised.
package connector

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// commitWait is how long a stop waits for the end of a transaction, where Debezium too can resume exactly.
const commitWait = 2 * time.Second

// task is one run of the connector. It implements debezium.Database and debezium.IncrementalDatabase.
type task struct {
	*config
	*debezium.Task[offset]

	// address is the config's address, with this run's application_name.
	address  *pgx.ConnConfig
	conn     *pgx.Conn
	repl     *pgconn.PgConn
	server   pg.Server
	identity string
	// history is zero for a standby.
	history pg.History
	catalog *catalog

	// reached is past every commit that has been sent, and before every other.
	reached pglogrepl.LSN
	last    lastCommit
	// origin is the origin of the latest message.
	origin      *envelope.Origin
	midSnapshot bool
	snapshots   pendingSnapshots
	// isNew is set if the run began without an offset. Stored cannot tell, since a gap clears it too.
	isNew bool
	// confirmed is the position up to which the slot may move.
	confirmed atomic.Uint64

	streamState
	watchState
	insertsReader
}

var _ debezium.IncrementalDatabase = (*task)(nil)

func (c *config) newTask(stop context.Context, given plugin.Task, database string) *task {
	t := &task{config: c, address: withApplicationName(c.address, given.Identity)}
	t.Task = debezium.NewTask(stop, given, c.Settings(), t, commitWait)
	t.Emit = debezium.NewEmitter(c.Settings(), given, "postgresql", database)
	t.writers, t.droppedBefore, t.reported = map[uint32]pg.Writers{}, map[string]pglogrepl.LSN{}, map[string]bool{}
	return t
}

// Run implements plugin.Connector.
func (c *config) Run(ctx context.Context, given plugin.Task) error {
	return c.newTask(ctx, given, c.address.Database).Task.Run()
}

// Capture implements debezium.Database.
func (t *task) Capture(ctx context.Context) error {
	err := t.capture(ctx)
	if t.Stopping() && isCancellation(err) { // The server reports a cancelled query in an error of its own.
		return debezium.ErrStopped
	}
	return pg.MarkConflict(err)
}

func (t *task) capture(ctx context.Context) (err error) {
	if t.conn, err = t.connect(t.Stop); err != nil {
		return err
	}
	if t.server, err = pg.Inspect(ctx, t.conn); err != nil {
		return pg.Classify(err)
	}
	plan := &t.Settings().Snapshot
	var slot pg.Slot
	if err = t.evictStaleRuns(ctx); err == nil && plan.Stream {
		slot, err = t.claimSlot(ctx)
	}
	if err != nil {
		return pg.Classify(err)
	}
	if err := t.resume(); err != nil {
		return err
	}
	if t.catalog, err = openCatalog(ctx, t); err != nil {
		return pg.Classify(err)
	}
	if t.Inbox, err = debezium.OpenInbox(t.Stop, t.Settings(), t.Logger); err != nil {
		return err
	}
	wanted := t.wantsSnapshot()
	if !plan.Stream {
		if err := t.snapshotOnly(ctx, wanted); err != nil {
			return err
		}
		return t.AfterSnapshot(ctx, t.follow)
	}
	if err := t.server.CheckMinor(); err != nil {
		t.Logger.WarnContext(ctx, "the source's minor release is too old", "problem", err)
	}
	defer t.guard(t.address, t.Meter, t.Logger).Start(ctx)()
	if err := t.prepareStream(ctx, slot, wanted); err != nil {
		return err
	}
	if err := t.watchTables(ctx); err != nil {
		return err
	}
	return t.AfterSnapshot(ctx, t.follow)
}

func (t *task) wantsSnapshot() bool {
	return t.Settings().Snapshot.IsDue(t.Stored.exists(), t.midSnapshot)
}

// connect opens a connection on which the user's own SQL finds its tables.
func (t *task) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pg.Connect(ctx, t.address)
	if err != nil {
		return nil, err
	}
	for _, statement := range slices.Concat([]string{"RESET search_path"}, t.initial, []string{pg.PinOutput}) {
		if _, err := conn.Exec(ctx, statement); err != nil {
			disconnect(conn)
			return nil, pg.Classify(fmt.Errorf("run database.initial.statements: %w", err))
		}
	}
	return conn, nil
}

func disconnect(conn interface{ Close(context.Context) error }) {
	ctx, cancel := context.WithTimeout(context.Background(), pg.CleanupTimeout)
	defer cancel()
	_ = conn.Close(ctx)
}

// Close implements debezium.Database.
func (t *task) Close() {
	if t.pending != nil {
		t.pending.close()
	}
	t.deferred.spool.Close()
	ctx, cancel := context.WithTimeout(context.Background(), pg.CleanupTimeout)
	defer cancel()
	t.locks.Close(ctx)
	if t.Inbox != nil {
		t.Inbox.Close()
	}
	if t.stream != nil {
		t.stream.Close()
	}
	if t.conn != nil {
		disconnect(t.conn)
	}
	if t.repl != nil {
		disconnect(t.repl)
		t.leaveSlot()
	}
}
