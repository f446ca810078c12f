// Package connector stands in for Debezium's Postgres connector.
package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// stopPatience is how long a stop waits for the end of a transaction, where Debezium too can resume exactly.
const stopPatience = 2 * time.Second

// errStopped unwinds a run that was asked to stop, and has.
var errStopped = errors.New("stopped")

// task is one run of the connector. All its work happens in one goroutine, in
// the order of the log.
type task struct {
	*config
	plugin.Task
	emit *debezium.Emitter
	// stop ends when the run is asked to, a little before the context of its work.
	stop context.Context
	// hurried is set when a stop has waited long enough for the open transaction.
	hurried atomic.Bool

	// address is the config's, under this run's application_name.
	address  *pgx.ConnConfig
	conn     *pgx.Conn
	repl     *pgconn.PgConn
	server   pg.Server
	identity string
	history  pg.History // the zero one for a standby
	catalog  *catalog

	// reached is past every commit that has been sent, and before every other.
	reached pglogrepl.LSN
	last    lastCommit
	// origin is that of the latest message.
	origin      *envelope.Origin
	midSnapshot bool
	agenda      agenda
	stored      offset
	isNew       bool // whether the run began with no offset; a gap clears stored too
	storedAt    time.Time
	busy        bool // since then
	confirmed   atomic.Uint64

	streaming
	watching
	insertsReader
}

// Run implements connector.Connector.
func (c *config) Run(ctx context.Context, given plugin.Task) error {
	work, abandon := retry.WithGrace(ctx)
	defer abandon()
	t := &task{config: c, Task: given, stop: ctx, emit: debezium.NewEmitter(c.settings, given, "postgresql", c.address.Database)}
	t.address = underOwnName(c.address, given.Identity)
	t.writers, t.droppedBefore, t.reported = map[uint32]pg.Unseen{}, map[string]pglogrepl.LSN{}, map[string]bool{}
	defer t.close()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopPatience, func() { t.hurried.Store(true) }) })()
	err := t.run(work)
	if errors.Is(err, errStopped) || (ctx.Err() != nil && (work.Err() != nil || isCancellation(err))) {
		return nil
	}
	return err
}

func isCancellation(err error) bool {
	return errors.Is(err, context.Canceled) || pg.HasCode(err, pgerrcode.QueryCanceled)
}

func (t *task) run(ctx context.Context) (err error) {
	if t.conn, err = t.connect(t.stop); err != nil {
		return err
	}
	if t.server, err = pg.Inspect(ctx, t.conn); err != nil {
		return pg.Classify(err)
	}
	plan := &t.settings.Snapshot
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
	if t.inbox, err = debezium.OpenInbox(t.stop, t.settings, t.Logger); err != nil {
		return err
	}
	wanted := t.wantsSnapshot()
	if !plan.Stream {
		return t.snapshotOnly(ctx, wanted)
	}
	if err := t.server.CheckMinor(); err != nil {
		t.Logger.WarnContext(ctx, "the source's minor release is too old", "problem", err)
	}
	defer t.guard(t.address, t.Meter, t.Logger).Start(ctx)()
	if err := t.begin(ctx, slot, wanted); err != nil {
		return err
	}
	if err := t.watchTables(ctx); err != nil {
		return err
	}
	if err := t.rest(ctx, plan.StreamDelay); err != nil {
		return err
	}
	return t.follow(ctx)
}

func (t *task) wantsSnapshot() bool {
	plan := &t.settings.Snapshot
	return plan.Always || (plan.First && (!t.stored.exists() || t.midSnapshot))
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

func (t *task) wait(delay time.Duration) error {
	select {
	case <-t.stop.Done():
		return errStopped
	case <-time.After(delay):
		return nil
	}
}

// rest is a wait that the config has asked for.
func (t *task) rest(ctx context.Context, delay time.Duration) error {
	err := t.release(ctx)
	if err == nil && !t.Idle(t.stop, delay) {
		return errStopped
	}
	return err
}

func (t *task) close() {
	if t.pending != nil {
		t.pending.close()
	}
	t.deferred.spool.Close()
	ctx, cancel := context.WithTimeout(context.Background(), pg.CleanupTimeout)
	defer cancel()
	t.locks.Close(ctx)
	if t.inbox != nil {
		t.inbox.Close()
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
