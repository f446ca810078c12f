package connector

import (
	"context"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// streamState is the part of a task that reads the replication stream.
type streamState struct {
	stream *pg.Stream
	// tables holds nil for a table that is not captured.
	tables map[uint32]*table
	change envelope.Change
	// earlier is what an earlier run sent of the first transaction, and is used up as that transaction is read again.
	// sent is what any run has sent of the open transaction, or of that first one.
	earlier, sent delivered
	// passed is what this run has read of the open transaction.
	passed delivered
	// inherited is set if the earlier run was Debezium, which acts on a signal before the signal's commit.
	inherited bool

	deferred deferredKeys

	// signals are the signals that wait for the open transaction to end.
	signals []debezium.Signal
	// pending is the snapshot that is sent once the connector reaches its position, or nil.
	pending *snapshotRun
	// interrupted is set if DDL has interrupted the last snapshot, and says what that snapshot had sent.
	interrupted *snapshotProgress
	// setbacks counts how often in a row a snapshot has lost its work by yielding.
	setbacks int
	// replanAt is the earliest time for another attempt to resume a blocking snapshot.
	replanAt time.Time
	// begun has the tables of which the initial snapshot has sent a row. It is nil if an earlier run may have sent
	// rows.
	begun  map[uint32]bool
	window *window
	locks  pg.LockWatcher
	recent pg.Unseen

	xminAt, polledAt time.Time
}

// follow sends the changes of the replication stream, until the task is stopped or fails.
func (t *task) follow(ctx context.Context) error {
	if err := t.startStream(ctx); err != nil {
		return err
	}
	t.Logger.InfoContext(ctx, "streaming", "slot", t.slot.Name, "from", t.reached.String())
	t.tables, t.HeartbeatAt = map[uint32]*table{}, time.Now()
	for {
		message, err := t.stream.Next(ctx)
		if err == nil {
			err = t.handle(ctx, message)
		}
		if err == nil && message.Reached == 0 {
			err = t.withinTransaction(ctx)
		}
		if pg.HasCode(err, pgerrcode.UndefinedObject) {
			return check.WithFix(err, "the publication is younger than changes in the slot, so go back to the earlier publication.name, "+
				"or drop the slot and set snapshot.mode=when_needed")
		}
		if err != nil {
			return err
		}
	}
}

func (t *task) streamOptions(ctx context.Context) (pg.StreamOptions, error) {
	options := pg.StreamOptions{
		Slot: t.slot.Name, Publication: t.publication.name, From: t.reached, PluginOptions: t.pluginOptions, Confirmed: &t.confirmed, Logger: t.Logger,
	}
	p, err := t.readPublications(ctx)
	if p.inserts.Active && t.reached >= t.readableFrom(p.inserts) {
		options.Also = p.inserts.Name
	}
	return options, pg.Classify(err)
}

func (t *task) startStream(ctx context.Context) error {
	options, err := t.streamOptions(ctx)
	if err != nil {
		return err
	}
	if t.stream, err = pg.StartStream(ctx, t.repl, options); err != nil {
		return err
	}
	t.stream.Origin, t.origin, t.readsInserts = *t.origin, &t.stream.Origin, options.Also != ""
	return nil
}

// restartStream is called between two transactions, and continues with the publications as they are at present.
func (t *task) restartStream(ctx context.Context) error {
	t.stream.Close()
	t.stream = nil
	disconnect(t.repl)
	if err := t.connectAndClaim(ctx); err != nil {
		return err
	}
	return t.startStream(ctx)
}

func (t *task) handle(ctx context.Context, m *pg.Message) (err error) {
	t.Alive()
	if switched, err := t.switchToInserts(ctx, m); switched || err != nil {
		return err
	}
	switch m.Kind {
	case pg.Begin:
		return t.beginTransaction(ctx)
	case pg.Described:
		t.tables[m.Relation.OID], err = t.describe(ctx, m.Relation)
	case pg.Changed:
		err = t.handleChange(ctx, m.OIDs[0], m.Op, m.Before, m.After)
	case pg.Truncated:
		for _, oid := range m.OIDs {
			if err == nil {
				err = t.handleChange(ctx, oid, envelope.Truncate, nil, nil)
			}
		}
	case pg.Logged:
		err = t.handleLogged(ctx, m)
	case pg.Commit:
		err = t.commit(ctx, m.Reached)
	}
	if err != nil || m.Reached == 0 {
		return err
	}
	t.reached = max(t.reached, m.Reached)
	return t.BetweenTransactions(ctx)
}

func (t *task) commit(ctx context.Context, end pglogrepl.LSN) error {
	t.Emit.Replaying = false
	if err := t.resendDeferred(ctx); err != nil {
		return err
	}
	t.earlier, t.sent, t.last = delivered{}, delivered{}, lastCommit{end: end, micros: t.origin.TimeMicros}
	return t.Emit.Commit(ctx, t.origin)
}

func (t *task) beginTransaction(ctx context.Context) error {
	// A restored server gives the id of a transaction that was sent in part to another one.
	if t.sent.txID == t.origin.TxID && !t.inherited && t.Stored.TimeMicros != t.origin.TimeMicros {
		t.earlier, t.sent = delivered{}, delivered{}
	}
	if t.pending != nil && pglogrepl.LSN(t.origin.CommitLSN) >= t.pending.at {
		if err := t.takeSnapshot(ctx); err != nil {
			return err
		}
	}
	t.recent.Add(uint32(t.origin.TxID))
	if t.xminInterval > 0 && time.Since(t.xminAt) >= t.xminInterval {
		t.xminAt = time.Now()
		err := t.conn.QueryRow(ctx, `SELECT coalesce(catalog_xmin::text::bigint, 0) FROM pg_replication_slots WHERE slot_name = $1`, t.slot.Name).Scan(&t.origin.Xmin)
		if err != nil {
			return pg.Classify(err)
		}
	}
	t.Emit.Replaying = t.sent.txID == t.origin.TxID
	if !t.Emit.Replaying {
		t.earlier, t.sent = delivered{}, delivered{}
	}
	t.Busy = true
	return t.Emit.Begin(ctx, t.origin)
}

// count counts a change of the open transaction. A change that an earlier run has sent is processed again without being
// sent, so that the transaction's counts and signals come out as if nothing had stopped.
func (t *task) count() {
	t.passed.add(t.origin.TxID, t.origin.LSN)
	t.Emit.Replaying = t.earlier.covers(t.origin.TxID, t.origin.LSN)
	if !t.Emit.Replaying {
		t.sent = t.passed
	}
}

// withinTransaction lets the task store an offset inside the open transaction, once a part of that has been sent.
func (t *task) withinTransaction(ctx context.Context) error {
	if t.sent.txID == 0 {
		return nil
	}
	return t.WithinTransaction(ctx, t.Offset)
}

func (t *task) handleChange(ctx context.Context, oid uint32, op envelope.Op, before, after envelope.Row) (err error) {
	t.count()
	table := t.tables[oid]
	switch {
	case table == nil || t.awaitsRows(table):
		return nil
	case op == envelope.Truncate:
		t.Emit.WarnOfTruncate(table.Table.Table)
	case max(len(before), len(after)) != len(table.Columns):
		return pg.ErrMalformed
	}
	c := &t.change
	*c = envelope.Change{Op: op, Before: before, After: after, Origin: *t.origin}
	if !table.fits(c) {
		if table, err = t.widen(ctx, table, c); err != nil {
			return err
		}
		t.tables[oid] = table
	}
	c.Table = table.Table.Table

	if handled := t.Emit.Replaying && t.inherited; table.holdsSignals && op == envelope.Create && !handled {
		t.noteSignal(table, after)
	}
	if send, err := t.completeKey(ctx, table, c); !send {
		return err
	}
	if table.reselections != nil && after != nil {
		if err := t.reselect(ctx, table, c); err != nil {
			return err
		}
	}
	if t.window != nil && !t.window.yieldTo(table, c) {
		t.window = nil
	}
	if table.defersKey() {
		if err := t.deferred.note(table, c); err != nil {
			return err
		}
	}
	return t.Emit.Change(ctx, table.Table, c)
}

// widen returns a version of a table that a change fits. It first reads the catalog again, since no message announces a
// new enum label.
func (t *task) widen(ctx context.Context, table *table, c *envelope.Change) (_ *table, err error) {
	if table.logged != nil && len(table.enums) > 0 {
		if table, err = t.catalog.streamed(ctx, t.conn, table.logged, table); err != nil || table.fits(c) {
			return table, err
		}
	}
	return t.catalog.widenFor(table, c)
}

// handleLogged sends a logical decoding message, if its prefix passes the filter.
func (t *task) handleLogged(ctx context.Context, m *pg.Message) error {
	var matcher debezium.Matcher
	if transactional := m.Reached == 0; transactional {
		t.count()
	}
	if !matcher.Admits(t.prefixes, string(m.Prefix)) || matcher.Err != nil {
		return matcher.Err
	}
	t.Busy = true
	return t.Emit.LogicalMessage(ctx, m.Prefix, m.Content, t.origin)
}

// ServeSnapshots implements debezium.Database. It also acts on signals, and keeps the publications up to date.
func (t *task) ServeSnapshots(ctx context.Context) error {
	err := t.handleSignals(ctx)
	if err == nil && t.stream != nil && !t.Stopping() {
		err = t.watchTables(ctx)
	}
	if err == nil {
		err = t.stepSnapshot(ctx)
	}
	if t.Stopping() && isCancellation(err) { // The offset records what is unfinished, so the stop can still store it.
		return nil
	}
	return err
}

// stepSnapshot plans the rest of an interrupted initial snapshot, or the next blocking snapshot. It sends a planned
// snapshot once the connector has reached its position.
func (t *task) stepSnapshot(ctx context.Context) error {
	if t.pending == nil && t.midSnapshot && t.interrupted != nil {
		if err := t.planSnapshot(t.Settings().Snapshot.SnapshotRequest); err != nil {
			return err
		}
	} else if t.pending == nil && len(t.snapshots.Blocking) > 0 && time.Now().After(t.replanAt) {
		if err := t.planBlocking(ctx); err != nil {
			return err
		}
	}
	if t.pending == nil || t.reached < t.pending.at {
		return nil
	}
	return t.takeSnapshot(ctx)
}

// replanPause is the time between two attempts to resume a blocking snapshot.
const replanPause = 5 * time.Second

// planBlocking plans the next blocking snapshot. If the server is up but has no slot or connection to spare, streaming
// goes on, since every restart would meet the same signal and fail there. A snapshot that has sent rows is then tried
// again later, and any other is abandoned.
func (t *task) planBlocking(ctx context.Context) error {
	signal := t.snapshots.Blocking[0]
	request, err := signal.SnapshotRequest()
	if err == nil {
		if err := t.Release(ctx); err != nil {
			return err
		}
		err = t.planSnapshot(request)
	}
	if err == nil || t.Stopping() || t.pending != nil || t.conn.Ping(ctx) != nil {
		return err
	}
	if t.snapshots.Progress != nil {
		t.Logger.WarnContext(ctx, "the blocking snapshot cannot resume yet", "signal", signal.ID, "cause", err)
		t.replanAt = time.Now().Add(replanPause)
		return nil
	}
	t.Logger.ErrorContext(ctx, "the blocking snapshot is abandoned", "signal", signal.ID, "cause", err)
	t.forgetSnapshot()
	t.Busy = true
	return t.NotifyOutcome(ctx, debezium.Aborted)
}

// PrepareHeartbeat implements debezium.Database. As in Debezium, a query that the server rejects is only logged.
func (t *task) PrepareHeartbeat(ctx context.Context) error {
	query := t.Settings().HeartbeatQuery
	if query == "" {
		return nil
	}
	_, err := t.conn.Exec(ctx, query)
	err = pg.Classify(err)
	if isPermanent(err) {
		t.Logger.ErrorContext(ctx, "heartbeat.action.query failed", "cause", err)
		return nil
	}
	return err
}
