package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// lookInterval paces the search for schema changes that send no message.
	lookInterval = 2 * time.Second
	// tendInterval paces the starting and ending of copies.
	tendInterval = 100 * time.Millisecond
)

// streamer is one run of the replication stream.
type streamer struct {
	*roster
	out *tablestate.SequencedReceiver

	replay   *replay // nil once the stream has passed where it resumed
	bookmark bookmark
	recopy   *recopy // nil unless one is under way
	unseen   pg.Unseen

	relations map[uint32]*pg.Relation
	described uint32 // the table of the last message, if that was a Relation

	// Of the open transaction: its commit LSN, or 0 without one; its id; and
	// whether it has had a change.
	open    uint64
	xid     uint32
	changed bool

	lookedAt, tendedAt time.Time
}

// stream delivers the transactions after the replay's bookmark.
func (s *Source) stream(ctx context.Context, tables *roster, from *replay, out *tablestate.SequencedReceiver) (err error) {
	st := &streamer{roster: tables, out: out, replay: from, bookmark: from.to, relations: map[uint32]*pg.Relation{}}
	defer func() {
		if st.recopy != nil {
			st.recopy.stop()
		}
	}()
	if err := st.refresh(ctx); err != nil {
		return err
	}
	for _, t := range st.trackers {
		if t.shown.live() && slices.Contains(s.cfg.Stale, t.shown.entry.Lineage()) {
			st.halt(ctx, t, t.shown, "a new copy was asked for", 0)
		}
	}
	if st.urgent { // so that the rows of an unfinished copy are let go before another starts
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
	s.open, err = pg.StartStream(ctx, s.repl, pg.StreamOptions{Slot: s.slot, Publication: s.cfg.Publication, Confirmed: &s.confirmed})
	if err != nil {
		return err
	}
	s.log.InfoContext(ctx, "streaming", "slot", s.slot, "from", from.to.reached.String(), "tables", len(st.trackers))

	for !st.finished() {
		message, err := s.open.Next(ctx)
		if err == nil {
			err = st.handle(ctx, message, &s.open.Origin)
		}
		if err != nil {
			return err
		}
	}
	if err := st.refresh(ctx); err != nil {
		return err
	}
	return st.commit(ctx)
}

func (st *streamer) finished() bool {
	if before := st.source.cfg.Before; before != 0 {
		return st.replay == nil && uint64(st.bookmark.reached) >= before
	}
	// The first look has to be settled even if its mark is just where the stream resumes.
	return st.source.cfg.Once && st.open == 0 && st.settled != nil && !st.busy()
}

// busy reports whether a table is being copied, or soon will be. A quarantined
// one is not waited for after it has failed twice.
func (st *streamer) busy() bool {
	for _, t := range st.trackers {
		if !t.shown.live() && t.wanted && (t.shown.entry.Status == envelope.Copying || t.failures < 2) {
			return true
		}
	}
	return st.recopy != nil
}

func (st *streamer) handle(ctx context.Context, m *pg.Message, origin *envelope.Origin) error {
	if before := st.source.cfg.Before; before != 0 && ((m.Kind == pg.Begin && origin.CommitLSN >= before) || (m.Kind == pg.Idle && uint64(m.Reached) >= before)) {
		return st.between(ctx, max(pglogrepl.LSN(before), st.bookmark.reached))
	}
	switch m.Kind {
	case pg.Begin:
		st.open, st.xid = origin.CommitLSN, uint32(origin.TxID)
		st.unseen.Add(st.xid)
	case pg.Described:
		st.describe(m.Relation)
	case pg.Changed, pg.Truncated:
		return st.change(ctx, m, origin)
	case pg.Commit:
		st.noteCommit(commitStamp{end: m.Reached, micros: origin.TimeMicros})
		return st.between(ctx, m.Reached)
	case pg.Idle:
		return st.between(ctx, m.Reached)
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
		described = 0 // or else it is the partition that has the change
	}
	if t := st.trackers[described]; t != nil {
		st.noteAttached(ctx, t)
	}
	for _, oid := range m.OIDs {
		switch t := st.trackers[oid]; {
		case t == nil || err != nil:
		case m.Kind == pg.Truncated:
			err = st.truncate(ctx, t, origin)
		default:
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
		st.bookmark.last = stamp
	}
	st.open, st.changed = 0, false
}

// endReplay confirms the bookmark only now: moving the slot earlier would
// destroy the evidence, and let the next run pass.
func (st *streamer) endReplay() error {
	if err := st.replay.verdict(); err != nil {
		return err
	}
	st.source.confirmed.Store(uint64(st.replay.to.reached))
	st.replay = nil
	return nil
}

// between does all that has to happen between two transactions. A commit comes
// just after a look, so a table that it lists as Following is exact.
func (st *streamer) between(ctx context.Context, lsn pglogrepl.LSN) error {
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
	st.bookmark.reached = max(st.bookmark.reached, lsn)
	st.settle(ctx, uint64(st.bookmark.reached))
	now := time.Now()
	if now.Sub(st.tendedAt) > tendInterval {
		if err := st.tend(ctx); err != nil {
			return err
		}
		st.tendedAt = time.Now()
	}
	due := st.urgent || st.out.Due()
	if due || now.Sub(st.lookedAt) > lookInterval {
		if err := st.refresh(ctx); err != nil {
			return err
		}
	}
	if due || st.urgent {
		return st.commit(ctx)
	}
	return nil
}

// tend takes one step, so that a checkpoint lies between one recopy and the next.
func (st *streamer) tend(ctx context.Context) error {
	if st.recopy != nil {
		return st.tendRecopy(ctx)
	}
	due := st.waiting()
	if len(due) == 0 || st.source.cfg.Before != 0 {
		return nil
	}
	ready, err := st.prepare(ctx, due)
	if err != nil || len(ready) == 0 {
		return err
	}
	return st.startRecopy(ctx, ready)
}

func (st *streamer) commit(ctx context.Context) error {
	return st.out.Commit(ctx, envelope.Checkpoint{Position: st.source.position(st.bookmark), Tables: st.entries()})
}

// refresh takes a new look.
func (st *streamer) refresh(ctx context.Context) error {
	l, err := st.source.look(ctx, st.latest)
	if err != nil {
		return err
	}
	return st.adopt(ctx, l)
}

func (st *streamer) adopt(ctx context.Context, l *look) error {
	if err := st.source.checkPublication(l, st.bookmark); err != nil {
		return err
	}
	st.lookedAt = time.Now()
	return st.review(ctx, l, st.open)
}
