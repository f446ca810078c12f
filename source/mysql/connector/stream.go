package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// streamer reads one replication stream, and sends its changes.
type streamer struct {
	*task
	stream *binlog.Stream
	// tables holds nil for a table whose rows are skipped.
	tables map[ddl.Name]*table

	// earlier says what an earlier run has sent of the first transaction. That part is read again without being sent,
	// so that the transaction's totals come out right.
	earlier offset
	// open is set from a Begin to its Commit.
	open bool

	resnapshot resnapshot
}

// follow sends the changes after the stored offset, until the task is stopped or fails.
func (t *task) follow(ctx context.Context) (err error) {
	st := &streamer{task: t, tables: map[ddl.Name]*table{}, earlier: t.Stored}
	if !t.Stored.countsAlike(t.server.ID, t.replica.Queries) {
		t.Logger.WarnContext(ctx, "a transaction that was sent in part is sent again whole, since the server or include.query has changed")
		st.earlier = offset{}
	}
	if st.stream, err = t.server.Follow(t.Stop, t.Stored.position(), t.replica); err != nil {
		return err
	}
	t.streamer, t.HeartbeatAt = st, time.Time{}
	defer func() { t.streamer = nil }()
	defer st.stream.Close()
	defer context.AfterFunc(ctx, st.stream.Close)()
	defer st.resnapshot.retryIn(0)
	if err := st.recoverAll(ctx); err != nil {
		return err
	}
	if err := st.trackAll(); err != nil {
		return err
	}
	t.Started()
	t.Logger.InfoContext(ctx, "streaming", "from", t.Stored.position().String())
	for err == nil {
		var e *binlog.Event
		if e, err = st.stream.Next(ctx); err == nil {
			t.Alive()
			err = st.handle(ctx, e)
		}
	}
	return err
}

// recoverAll reads from the server the definitions that the history lacks. That is only possible before a table's next
// DDL.
func (st *streamer) recoverAll(ctx context.Context) error {
	tables, err := st.server.List(ctx, func(name ddl.Name) bool { return st.captures(name) && st.schema.Tables[name] == nil })
	lookahead := st.server.StartLookahead(st.Stored.position())
	defer lookahead.Close()
	for i := 0; err == nil && i < len(tables); i++ {
		err = st.schema.recover(st.Stop, tables[i].Name, st.Stored.position(), lookahead)
		if _, is := errors.AsType[unknownTableError](err); is { // The table may just have been created after the offset.
			err = nil
		}
	}
	return err
}

func (st *streamer) handle(ctx context.Context, e *binlog.Event) (err error) {
	if e.Kind != binlog.Idle {
		st.Emit.Replaying = (st.open || e.Kind == binlog.Begin) && e.Index < st.earlier.Events
		if st.withholdsQueries {
			st.stream.Origin.Binlog.Query = nil
		}
	}
	switch e.Kind {
	case binlog.Begin:
		st.open = true
		return st.Emit.Begin(ctx, &st.stream.Origin)
	case binlog.Rows:
		if err := st.send(ctx, e); err != nil || e.Index < st.earlier.Events {
			return err
		}
		return st.WithinTransaction(ctx, func() offset {
			within := st.Offset()
			within.Events, within.Rows = e.Index+1, 0
			return within
		})
	case binlog.Statement:
		return st.statement(ctx, e)
	case binlog.Commit:
		// Debezium's offset after a transaction's END record still lies within it, and counts the event before.
		st.Emit.Replaying = st.Emit.Replaying || (st.open && st.earlier.Format == 0 && st.earlier.Events == e.Index && st.earlier.Rows == 0)
		err = st.Emit.Commit(ctx, &st.stream.Origin)
		st.open, st.Emit.Replaying, st.earlier = false, false, offset{}
		if err != nil {
			return err
		}
	}
	return st.BetweenTransactions(ctx)
}

// now returns the offset after the last whole transaction.
func (st *streamer) now() offset {
	now := offsetAt(st.stream.Position())
	now.ServerID, now.Seconds, now.Events, now.Rows = st.stream.Origin.Binlog.ServerID, st.stream.Origin.TimeMicros/1e6, st.earlier.Events, st.earlier.Rows
	now.Queries = st.replica.Queries
	return now
}

// send sends the changes of a Rows event.
func (st *streamer) send(ctx context.Context, e *binlog.Event) error {
	if !st.captures(e.Table.Name) {
		return st.err
	}
	t, err := st.tableOf(ctx, e.Table)
	if t == nil {
		return err
	}
	if len(t.Key) == 0 && st.unread.has(e.Table.Name) {
		// The table's snapshot will include these changes, and a consumer would count them twice.
		return nil
	}
	st.Busy = true
	err = st.stream.Changes(t.reader, &t.change, func(c *envelope.Change) error {
		st.Emit.Replaying = st.earlier.covers(e.Index, c.Origin.Binlog.Row)
		return st.Emit.Change(ctx, t.Table, c)
	})
	if errors.Is(err, value.ErrSchemaMismatch) {
		return check.Errorf("table %s: %w, as after DDL that was kept out of the binlog", e.Table.Name, err).
			WithFix("delete the schema history, which is then recovered")
	}
	return t.nameRow(err)
}

// tableOf returns the table that a TableMap event describes, or nil if the table's rows are to be skipped.
func (st *streamer) tableOf(ctx context.Context, logged *binlog.TableMap) (t *table, err error) {
	t, known := st.tables[logged.Name]
	if known && (t == nil || t.bound == logged) {
		return t, nil
	}
	if t, err = st.bind(t, logged); errors.Is(err, value.ErrSchemaMismatch) {
		lookahead := st.server.StartLookahead(st.stream.Position())
		defer lookahead.Close()
		if err = st.schema.recover(ctx, logged.Name, st.stream.Position(), lookahead); err == nil {
			t, err = st.bind(nil, logged)
		}
	}
	if _, is := errors.AsType[unknownTableError](err); st.skipsUnknownTables && (is || errors.Is(err, value.ErrSchemaMismatch)) {
		st.Logger.WarnContext(ctx, "a table's changes are skipped until its next DDL, as inconsistent.schema.handling.mode asks", "cause", err)
	} else if err != nil {
		return nil, fmt.Errorf("read the rows of table %s: %w", logged.Name, err)
	}
	st.tables[logged.Name] = t
	return t, nil
}

// bind prepares a table to read the rows of a TableMap event. It takes the table as it was last compiled, or nil.
func (st *streamer) bind(t *table, logged *binlog.TableMap) (_ *table, err error) {
	definition := st.schema.Tables[logged.Name]
	if definition == nil {
		return nil, value.ErrSchemaMismatch
	}
	if t == nil {
		t, err = st.compile(logged.Name, definition, true)
	}
	if err == nil {
		err = t.reader.Bind(logged.Types, logged.Metadata)
	}
	if err != nil {
		return nil, err
	}
	t.bound = logged
	return t, nil
}

// statement applies a logged statement to the schema, records it in the history, and sends its events.
func (st *streamer) statement(ctx context.Context, e *binlog.Event) error {
	s := e.Statement
	if s.Writes() && slices.ContainsFunc(s.Mentions(), func(name ddl.Name) bool { return st.schema.Tables[name] != nil && st.captures(name) }) {
		return st.stream.StatementFormatError()
	}
	after := offsetAt(st.stream.PositionAfter(e))
	if st.schema.has(after) { // This happens when Debezium's GTIDs lie before a statement, and its position after.
		return nil
	}
	effects := st.schema.Apply(s)
	st.followUnread(effects)
	if err := st.followHidden(effects); err != nil {
		return err
	}
	if err := st.checkNewCascades(ctx, effects); err != nil {
		return err
	}
	for _, effect := range effects {
		delete(st.tables, effect.Name)
		delete(st.tables, effect.From)
		if effect.Kind == ddl.Unparsed && st.captures(effect.Name) {
			st.Logger.WarnContext(ctx, "the table's definition will be read from the server", "table", effect.Name.String(), "because", effect.Rewrite)
		}
	}
	if !slices.ContainsFunc(effects, func(e ddl.Effect) bool {
		return st.keepsDDL(e.Name) || (e.Kind == ddl.Renamed && st.keepsDDL(e.From))
	}) {
		for _, effect := range effects { // The next run has only the history, and this run must not know more.
			delete(st.schema.Tables, effect.Name)
		}
		return st.err
	}
	// Debezium has only milliseconds here.
	origin := st.stream.Origin
	origin.TimeMicros -= origin.TimeMicros % 1000
	st.Busy = true
	if effects[0].Kind == ddl.Truncated && !slices.Contains(st.Settings().Records.Skipped, envelope.Truncate) {
		return st.truncate(ctx, effects[0], origin)
	} else if name := effects[0].Name; effects[0].Kind == ddl.Truncated && st.captures(name) {
		st.Emit.WarnOfTruncate(&envelope.Table{Schema: name.Database, Name: name.Table})
	}
	if err := st.schema.record(ctx, s, after); err != nil {
		return err
	}
	return st.sendSchemaChanges(ctx, s, effects, origin)
}

func (st *streamer) truncate(ctx context.Context, e ddl.Effect, origin envelope.Origin) error {
	if !st.captures(e.Name) {
		return nil
	}
	definition := e.Table
	if definition == nil { // A record without a row needs no columns.
		definition = new(ddl.Table)
	}
	t, err := st.compile(e.Name, definition, true)
	if err != nil {
		return err
	}
	return st.Emit.Change(ctx, t.Table, &envelope.Change{Table: t.change.Table, Op: envelope.Truncate, Origin: origin})
}
