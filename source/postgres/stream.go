package postgres

import (
	"context"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/logclock"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// catalogInterval paces the catalog reads that find the schema changes which send no message.
const catalogInterval = 2 * time.Second

// streamer is the state of one run of the replication stream.
type streamer struct {
	*tableSet
	out *tablestate.SequencedReceiver

	replay         *replay // nil once the replication stream has passed where it resumed
	token          resumeToken
	resnapshot     *resnapshot     // nil unless one is under way
	reconciliation *reconciliation // likewise
	unseen         pg.Unseen

	relations map[uint32]*pg.Relation
	described uint32 // the table of the last message, if that was a Relation

	// openLSN is the commit LSN of the open transaction, or 0 if none is open. xid is its ID, and changed is set once
	// it has had a change.
	openLSN uint64
	xid     uint32
	changed bool

	catalogReadAt, steppedAt time.Time
	clock                    logclock.Clock
}

// stream delivers the transactions after the replay's token.
func (s *Source) stream(ctx context.Context, tables *tableSet, from *replay, out *tablestate.SequencedReceiver) (err error) {
	st := &streamer{tableSet: tables, out: out, replay: from, token: from.to, relations: map[uint32]*pg.Relation{}}
	if len(st.Incoming()) > 0 {
		st.resnapshot = &resnapshot{}
	}
	defer func() {
		st.resnapshot.stop()
		st.stopReconciliation()
	}()
	st.clock.Mark(st.logEnd(ctx))
	if err := st.refreshCatalog(ctx); err != nil {
		return err
	}
	for _, t := range st.ByKey {
		st.ResnapshotIfStale(ctx, t, s.cfg.IsStale)
	}
	if st.CheckpointNow { // The sink can then discard the rows of an unfinished re-snapshot before another starts.
		if err := st.commit(ctx); err != nil {
			return err
		}
	}
	if err := s.logFaults(ctx); err != nil {
		return err
	}
	if err := s.server.CheckMinor(); err != nil {
		s.log.WarnContext(ctx, "the source's minor release is too old", "problem", err)
	}
	s.replStream, err = pg.StartStream(ctx, s.repl, pg.StreamOptions{Slot: s.slot, Publication: s.cfg.Publication, Confirmed: &s.confirmed, Logger: s.log})
	if err != nil {
		return err
	}
	s.log.InfoContext(ctx, "streaming", "slot", s.slot, "from", from.to.reached.String(), "tables", len(st.ByKey))

	for !st.finished() {
		message, origin, err := st.next(ctx)
		if err == nil {
			err = st.handle(ctx, message, origin)
		}
		if err != nil {
			return err
		}
	}
	if err := st.refreshCatalog(ctx); err != nil {
		return err
	}
	return st.commit(ctx)
}

// open returns the open transaction.
func (st *streamer) open() pg.Transaction { return pg.Transaction{ID: st.xid, CommitLSN: st.openLSN} }

func (st *streamer) finished() bool {
	if before := st.source.cfg.Before; before != 0 {
		return st.replay == nil && uint64(st.token.reached) >= before
	}
	// The first catalog snapshot has to be applied even if its high watermark is just where the replication stream
	// resumes.
	return st.source.cfg.Once && st.openLSN == 0 && st.applied != nil && st.resnapshot == nil &&
		!st.AwaitsResnapshot() && !st.hasStaleRegions() && !st.holdsCheckpoint()

}

func (st *streamer) handle(ctx context.Context, m *pg.Message, origin *envelope.Origin) error {
	before := st.source.cfg.Before
	if before != 0 && ((m.Kind == pg.Begin && origin.CommitLSN >= before) || (m.Kind == pg.Idle && uint64(m.Reached) >= before)) {
		return st.betweenTransactions(ctx, max(pglogrepl.LSN(before), st.token.reached))
	}
	switch m.Kind {
	case pg.Begin:
		st.openLSN, st.xid = origin.CommitLSN, uint32(origin.TxID)
		st.unseen.Add(st.xid)
	case pg.Described:
		st.noteRelation(m.Relation)
	case pg.Changed, pg.Truncated:
		return st.change(ctx, m, origin)
	case pg.Commit:
		st.noteCommit(commitStamp{end: m.Reached, micros: origin.TimeMicros})
		return st.betweenTransactions(ctx, m.Reached)
	case pg.Idle:
		return st.betweenTransactions(ctx, m.Reached)
	}
	return nil
}

func (st *streamer) change(ctx context.Context, m *pg.Message, origin *envelope.Origin) (err error) {
	described := st.described
	st.changed, st.described = true, 0
	if st.replay != nil {
		if st.replay.covers(origin.CommitLSN) {
			return nil
		}
		err = st.endReplay()
	}
	if described != 0 && (m.Kind == pg.Truncated || described == m.OIDs[0]) {
		described = 0 // Only a Relation of another table names the partition that has the change.
	}
	if t := st.ByKey[described]; t != nil {
		st.noteAttached(ctx, t)
	}
	for _, oid := range m.OIDs {
		t := st.ByKey[oid]
		if t == nil || err != nil {
			continue
		}
		st.restartIfUnclear(ctx, t)
		if m.Kind == pg.Truncated {
			err = st.truncate(ctx, t, origin)
		} else {
			err = st.route(ctx, t, described, m, origin)
		}
	}
	return err
}

func (st *streamer) noteCommit(stamp commitStamp) {
	switch {
	case !st.changed:
	case st.replay != nil:
		st.replay.saw(stamp)
	default:
		st.token.last = stamp
	}
	st.openLSN, st.changed = 0, false
}

// endReplay checks the replay, and only then confirms the token's position. Moving the slot earlier would destroy the
// evidence of a restore, and let the next run pass the check.
func (st *streamer) endReplay() error {
	if err := st.replay.check(); err != nil {
		return err
	}
	st.source.confirmed.Store(uint64(st.replay.to.reached))
	st.replay = nil
	return nil
}

// betweenTransactions does all that has to happen between two transactions. A checkpoint comes just after a catalog
// read, so a table that it lists as Following is exact.
func (st *streamer) betweenTransactions(ctx context.Context, lsn pglogrepl.LSN) error {
	if st.replay != nil {
		if st.replay.covers(uint64(lsn)) && !st.out.Due() {
			return nil
		}
		if st.replay.covers(uint64(lsn)) {
			return st.commit(ctx)
		}
		if err := st.endReplay(); err != nil {
			return err
		}
	}
	st.token.reached = max(st.token.reached, lsn)
	st.applyPending(ctx, uint64(st.token.reached))
	now := time.Now()
	if now.Sub(st.steppedAt) > tablestate.StepInterval {
		if err := st.stepResnapshot(ctx); err != nil {
			return err
		}
		if err := st.stepReconciliation(ctx); err != nil {
			return err
		}
		st.steppedAt = time.Now()
	}
	due := st.CheckpointNow || (st.out.Due() && !st.holdsCheckpoint())
	if due || now.Sub(st.catalogReadAt) > catalogInterval {
		if err := st.refreshCatalog(ctx); err != nil {
			return err
		}
	}
	if due || st.CheckpointNow {
		return st.commit(ctx)
	}
	return nil
}

func (st *streamer) commit(ctx context.Context) error {
	return st.Commit(ctx, st.out, envelope.Checkpoint{
		Position: st.source.position(st.token), Tables: st.checkpointTables(), CompleteUntil: st.clock.CompleteUntil(st.logEnd(ctx)),
	})
}

// refreshCatalog takes a new catalog snapshot, and checks the tables against it.
func (st *streamer) refreshCatalog(ctx context.Context) error {
	catalog, err := st.source.readCatalog(ctx, st.latest)
	if err != nil {
		return err
	}
	return st.acceptCatalog(ctx, catalog)
}

func (st *streamer) acceptCatalog(ctx context.Context, catalog *catalogSnapshot) error {
	if err := st.source.checkPublication(catalog, st.token); err != nil {
		return err
	}
	st.catalogReadAt = time.Now()
	return st.observeCatalog(ctx, catalog, st.openLSN)
}
