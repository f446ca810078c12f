package mysql

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/source/internal/logclock"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// streamer is the state of one run of the replication stream.
type streamer struct {
	*tableSet
	out    *tablestate.SequencedReceiver
	stream *binlog.Stream
	// before and lookup are as Before and Lookup in driver.SourceOptions.
	before uint64
	lookup driver.LookupFunc

	// end is where the binlog ended when the run started. listed holds the tables that were selected then, until the
	// replication stream reaches end.
	end    uint64
	listed []binlog.Listed

	// touched holds the tables of the open transaction, and prepared holds those of each XA transaction that awaits its
	// outcome.
	touched  []*tableState
	prepared map[string][]*tableState

	cascades cascades

	resnapshot *resnapshot // nil unless one is under way
	steppedAt  time.Time
	clock      logclock.Clock
}

// stream delivers the transactions after a position.
func (set *tableSet) stream(ctx context.Context, from binlog.Position, out *tablestate.SequencedReceiver) error {
	st, err := set.openStream(ctx, from, out, set.cfg.Before, set.cfg.Lookup)
	if err != nil {
		return err
	}
	defer st.close()
	set.log.InfoContext(ctx, "streaming", "from", from.String(), "tables", len(set.ByKey))
	return st.follow(ctx)
}

func (set *tableSet) openStream(
	ctx context.Context, from binlog.Position, out *tablestate.SequencedReceiver, before uint64, lookup driver.LookupFunc,
) (_ *streamer, err error) {
	st := &streamer{tableSet: set, out: out, before: before, lookup: lookup, prepared: map[string][]*tableState{}}
	st.cascades = st.newCascades()
	set.reconcile(ctx)
	if st.listed, err = set.server.List(ctx, set.selects); err != nil {
		return nil, err
	}
	st.clock.Mark(st.logEnd(ctx))
	end, err := set.server.End(ctx)
	if err != nil {
		return nil, err
	}
	st.end = end.LSN()
	st.stream, err = set.server.Follow(ctx, from, binlog.StreamOptions{})
	return st, needsSnapshotIfGap(err)
}

// follow delivers transactions until it fails, or has got as far as it should.
func (st *streamer) follow(ctx context.Context) (err error) {
	defer context.AfterFunc(ctx, st.stream.Close)()
	for err = st.betweenTransactions(ctx); err == nil; {
		var e *binlog.Event
		if e, err = st.stream.Next(ctx); err == nil {
			err = st.handle(ctx, e)
		}
	}
	if errors.Is(err, errFinished) {
		return st.commit(ctx)
	}
	return needsSnapshotIfGap(err)
}

func (st *streamer) close() {
	st.stream.Close()
	if st.resnapshot != nil {
		st.resnapshot.stop()
	}
}

func (st *streamer) handle(ctx context.Context, e *binlog.Event) error {
	switch e.Kind {
	case binlog.Begin:
		st.touched = st.touched[:0]
	case binlog.Rows:
		return st.route(ctx, e)
	case binlog.Statement:
		return st.statement(ctx, e)
	case binlog.Commit:
		if e.Outcome == binlog.Prepared {
			st.prepared[e.XA] = slices.Clone(st.touched)
		} else if e.Outcome == binlog.RolledBack || e.XA != "" {
			st.resnapshotAll(ctx, st.touched, "the binlog has its rows in an XA transaction, or in one that was rolled back")
		}
		fallthrough
	default:
		return st.betweenTransactions(ctx)
	}
	return nil
}

func (st *streamer) resnapshotAll(ctx context.Context, tables []*tableState, reason string) {
	for _, t := range tables {
		st.RequestResnapshot(ctx, t, reason, st.stream.Origin.CommitLSN)
	}
}

func (st *streamer) statement(ctx context.Context, e *binlog.Event) error {
	s := e.Statement
	switch xid, commitsXA := strings.CutPrefix(s.Text, "XA COMMIT "); {
	case s.Writes() && slices.ContainsFunc(s.Mentions(), func(n ddl.Name) bool { return st.maySelectIn(n.Database) || st.includes(n) }):
		return st.stream.StatementFormatError()
	case s.Verb() == "ROLLBACK": // A rollback to a savepoint is logged if a non-transactional table was written after it.
		st.resnapshotAll(ctx, st.touched, "the binlog has rows of it that may have been rolled back")
	case commitsXA && !strings.HasSuffix(xid, "ONE PHASE"):
		touched, known := st.prepared[xid]
		delete(st.prepared, xid)
		if !known {
			touched = st.Sorted()
		}
		st.resnapshotAll(ctx, touched, "an XA transaction was committed, whose rows the binlog has elsewhere")
	default:
		delete(st.prepared, strings.TrimPrefix(s.Text, "XA ROLLBACK "))
		if temporary, err := st.mayBeTemporary(ctx, e); err != nil {
			return err
		} else if temporary {
			s.MarkUnparsed(errors.New("it may have been about a temporary table"))
		}
		return st.applyDDL(ctx, s)
	}
	return nil
}

// touch notes that the open transaction may have changed some tables.
func (st *streamer) touch(tables ...*tableState) {
	for _, t := range tables {
		if !slices.Contains(st.touched, t) {
			st.touched = append(st.touched, t)
		}
	}
}

// route delivers an event's rows, and notes their cascades. It skips the rows of an XA transaction, which do not count
// yet, and may never.
func (st *streamer) route(ctx context.Context, e *binlog.Event) error {
	t := st.ByKey[e.Table.Name]
	if t != nil {
		st.touch(t)
	}
	if e.XA != "" {
		st.touch(st.cascadeChildren(e.Table.Name)...)
		return nil
	}
	pending := st.cascadesOf(ctx, e)
	if pending != nil {
		st.touch(st.cascadeChildren(e.Table.Name)...)
	}
	if t != nil {
		child, was := st.childOf(t), t.Current.Status
		err := st.deliverRows(ctx, t, e, func(c *envelope.Change) error {
			if child == nil {
				return st.out.Change(ctx, c)
			}
			pending = st.addCascades(pending, c.Origin.Binlog.Row) // A row's cascade may change the event's later rows.
			return st.cascades.journal.Change(ctx, child, c)
		})
		if err != nil {
			return err
		}
		if child != nil && len(pending) > 0 && t.Current.Status != was { // The journal lacks some of the event's rows.
			st.resnapshotAll(ctx, st.cascadeChildren(t.Key()), "a table that cascades to it has stopped")
		}
	}
	st.addCascades(pending, math.MaxInt)
	if st.cascades.journal.IsFull() {
		return st.flushCascades(ctx)
	}
	return nil
}

// deliverRows passes the rows of a table's event to deliver, or stops the table if they cannot be mirrored.
func (st *streamer) deliverRows(ctx context.Context, t *tableState, e *binlog.Event, deliver func(*envelope.Change) error) error {
	target := st.Active(t)
	t.ResnapshotWanted = t.ResnapshotWanted || (target == nil && e.Op != envelope.Create)
	if t.meta.Definition == nil {
		return nil
	}
	if t.mapper == nil {
		if t.validate() != nil {
			return nil //nolint:nilerr // The table is quarantined for that problem, or soon will be.
		}
		t.mapper = t.newMapper(target)
	}
	mapper := t.mapper
	if err := mapper.bind(e.Table); err != nil {
		st.handleSchemaMismatch(ctx, t, err)
		return nil
	}
	err := mapper.classify(st.stream.Changes(mapper.reader, &mapper.change, func(c *envelope.Change) error {
		if err := mapper.check(); err != nil {
			return err
		}
		return deliver(c)
	}))
	switch {
	case errors.Is(err, value.ErrSchemaMismatch):
		st.handleSchemaMismatch(ctx, t, err)
	case !isRejected(err):
		return err
	case target != nil:
		st.Quarantine(ctx, t, err, st.stream.Origin.CommitLSN)
		// The bad value may be only in the old row, which a snapshot does not read, so try one.
		t.ResnapshotWanted = e.Op != envelope.Create
	}
	return nil
}

// handleSchemaMismatch deals with rows that do not match the definition, as after DDL that was kept out of the binlog.
func (st *streamer) handleSchemaMismatch(ctx context.Context, t *tableState, cause error) {
	st.RequestResnapshot(ctx, t, cause.Error(), st.stream.Origin.CommitLSN)
	st.forgetDefinition(ctx, t, cause.Error())
}

var errFinished = errors.New("finished")

// betweenTransactions does all that has to happen between two transactions.
func (st *streamer) betweenTransactions(ctx context.Context) error {
	reached := st.stream.Reached()
	if st.before != 0 && reached >= st.before {
		return errFinished
	}
	if reached >= st.end { // Any sooner, a table that has only been renamed would be taken for a new one.
		for _, table := range st.listed {
			st.addIfSelected(ctx, table.Name, st.stream.Position().String())
		}
		st.listed = nil
	}
	if err := st.stepResnapshot(ctx, reached); err != nil {
		return err
	}
	if st.cfg.Once && st.before == 0 && reached >= st.end && st.resnapshot == nil && !st.AwaitsResnapshot() && st.Incoming() == nil {
		if err := st.flushCascades(ctx); err != nil {
			return err
		}
		if !st.AwaitsResnapshot() { // A cascade may only now have turned out to need one.
			return errFinished
		}
	}
	if st.CheckpointNow || st.cascades.journal.IsDue() || (st.out.Due() && !st.cascades.putOff()) {
		return st.commit(ctx)
	}
	return nil
}

func (st *streamer) commit(ctx context.Context) error {
	if err := st.flushCascades(ctx); err != nil {
		return err
	}
	clear(st.cascades.flushed)
	return st.Commit(ctx, st.out, envelope.Checkpoint{
		Position: st.position(st.stream.Position()), Tables: st.checkpointTables(), CompleteUntil: st.clock.CompleteUntil(st.logEnd(ctx)),
	})
}

// logEnd finds the end of the binlog.
func (st *streamer) logEnd(ctx context.Context) logclock.EndFunc {
	return func() (func() bool, error) {
		end, err := st.server.End(ctx)
		return func() bool { return st.stream.Reached() >= end.LSN() }, err
	}
}
