package binlog

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// The binlog has rows that were never committed: those of an XA transaction that is rolled back after it was prepared,
// and those before a ROLLBACK that the server could not leave out. So with StreamOptions.CommittedOnly, a Stream reads
// each transaction to its end before it returns any of it, and returns an XA transaction in the place of its XA COMMIT.
// A transaction that is too large to keep, or that was prepared before the Stream began, is read from the server a
// second time.

const (
	// bufferBytes bounds what is kept of the open transaction, and again of all prepared ones together.
	bufferBytes = 16 << 20
	// eventOverhead is about the size of a bufferedEvent.
	eventOverhead = 512
	// idleEvents is how many events of a long transaction are read between two Idle events.
	idleEvents = 1024
)

// A transaction holds the events of a transaction that have been read, and not returned yet.
type transaction struct {
	start Position
	// events has every event from Begin to Commit, unless the transaction has spilled, which means that it was too
	// large to keep.
	events  []bufferedEvent
	bytes   []byte // the memory that the events borrow
	spilled bool
	// undone has the ranges of event indexes that were rolled back. savepoints has the index of each savepoint by its
	// name.
	undone     [][2]int
	savepoints map[string]int
}

// A bufferedEvent is an event with the state that the stream had at it.
type bufferedEvent struct {
	event  Event
	origin envelope.Origin
	binlog envelope.BinlogOrigin
}

func (st *Stream) save() bufferedEvent { return bufferedEvent{st.event, st.Origin, st.origin} }

func (st *Stream) restore(b bufferedEvent) {
	st.event, st.Origin, st.origin = b.event, b.origin, b.binlog
	st.Origin.Binlog = &st.origin
}

func (t *transaction) size() int { return cap(t.bytes) + eventOverhead*cap(t.events) }

func (t *transaction) spill() { t.events, t.bytes, t.spilled = nil, nil, true }

// add records the stream's latest event, and keeps a copy of it if the transaction still fits in room bytes.
func (t *transaction) add(st *Stream, room int) {
	b := st.save()
	switch e := &b.event; {
	case e.Kind == Commit && e.Outcome == RolledBack:
		t.undone = append(t.undone, [2]int{0, e.Index})
	case e.Kind == Statement:
		t.followSavepoints(e)
	}
	if b.event.Kind != Rows {
		b.event.rows = rowImages{}
	}
	if t.spilled || t.size()+len(b.event.rows.data)+len(b.binlog.Query) >= room {
		t.spill()
		return
	}
	for _, borrowed := range [...]*[]byte{&b.event.rows.first, &b.event.rows.second, &b.event.rows.data, &b.binlog.GTID, &b.binlog.Query} {
		start := len(t.bytes)
		t.bytes = append(t.bytes, *borrowed...)
		*borrowed = slices.Clip(t.bytes[start:])
	}
	t.events = append(t.events, b)
}

func (t *transaction) followSavepoints(e *Event) {
	if name, sets := strings.CutPrefix(e.Statement.Text, "SAVEPOINT "); sets {
		if t.savepoints == nil {
			t.savepoints = map[string]int{}
		}
		t.savepoints[savepointKey(name)] = e.Index
	} else if name, undoes := strings.CutPrefix(e.Statement.Text, "ROLLBACK TO "); undoes {
		// A savepoint that the binlog lacks was set before the first write.
		t.undone = append(t.undone, [2]int{t.savepoints[savepointKey(name)], e.Index})
	}
}

// savepointKey normalizes a savepoint's name, whose quoting depends on the session's settings.
func savepointKey(name string) string { return strings.ToLower(strings.Trim(name, "`\"")) }

func (t *transaction) undoes(e *Event) bool {
	return e.Kind == Rows && slices.ContainsFunc(t.undone, func(span [2]int) bool { return span[0] < e.Index && e.Index < span[1] })
}

// A transactionBuffer holds transactions back until their outcome is known.
type transactionBuffer struct {
	room int          // in bytes
	open *transaction // nil between two transactions
	// spare lends its memory to the next transaction.
	spare transaction

	prepared      map[string]*transaction // by XID
	preparedBytes int
	// since is the position from which on prepared has every transaction that awaits its outcome.
	since Position

	// replaying is the transaction that is being returned, if any, and replayed counts its events so far.
	replaying *transaction
	replayed  int
	rereader  atomic.Pointer[Stream] // reads a spilled transaction again
	// live is the stream's own state, saved while it shows the state of a replayed event.
	live          bufferedEvent
	showsReplayed bool
}

func newTransactionBuffer(room int) *transactionBuffer {
	return &transactionBuffer{room: room, prepared: map[string]*transaction{}}
}

// take records the stream's latest event, and returns the transaction that the event ends, unless that is only
// prepared. It reports false for an event outside any transaction.
func (b *transactionBuffer) take(st *Stream) (ended *transaction, taken bool) {
	e := &st.event
	if e.Kind == Begin {
		b.spare = transaction{start: st.group.start, events: b.spare.events[:0], bytes: b.spare.bytes[:0]}
		b.open = &b.spare
	}
	if b.open == nil {
		return nil, false
	}
	b.open.add(st, b.room)
	if e.Kind != Commit {
		return nil, true
	}
	ended, b.open = b.open, nil
	if e.Outcome != Prepared {
		return ended, true
	}
	kept := *ended
	b.spare = transaction{}
	if b.preparedBytes+kept.size() > b.room {
		kept.spill()
	}
	b.prepared[e.XA], b.preparedBytes = &kept, b.preparedBytes+kept.size()
	return nil, true
}

// resolve forgets a prepared transaction, and returns it if it was known.
func (b *transactionBuffer) resolve(xid string) *transaction {
	t := b.prepared[xid]
	if t != nil {
		delete(b.prepared, xid)
		b.preparedBytes -= t.size()
	}
	return t
}

// xaOutcome returns the XID of an event that commits a prepared transaction or rolls it back, and otherwise "".
func xaOutcome(e *Event) (xid string, commits bool) {
	if e.Kind != Statement {
		return "", false
	}
	if xid, commits = strings.CutPrefix(e.Statement.Text, "XA COMMIT "); commits && !strings.HasSuffix(xid, "ONE PHASE") {
		return xid, true
	}
	if xid, rollsBack := strings.CutPrefix(e.Statement.Text, "XA ROLLBACK "); rollsBack {
		return xid, false
	}
	return "", false
}

// readCommitted is readEvent for StreamOptions.CommittedOnly. A transaction that is only prepared shows as a Commit with no Begin.
func (st *Stream) readCommitted(ctx context.Context) error {
	b := st.buffer
	if b.replaying == nil && b.showsReplayed {
		st.restore(b.live)
		b.showsReplayed = false
	}
	for b.replaying == nil {
		if err := st.readEvent(ctx); err != nil {
			return err
		}
		if b.since.File == "" {
			b.since = st.group.start
		}
		ended, taken := b.take(st)
		if !taken {
			var err error
			if ended, err = st.resolveXA(ctx); ended == nil {
				return err
			}
			st.pending = none // The replay has a Commit of its own.
		}
		switch {
		case ended != nil:
			b.replaying, b.replayed, b.live, b.showsReplayed = ended, 0, st.save(), true
		case st.event.Kind == Commit:
			return nil
		case st.event.Index%idleEvents == idleEvents-1:
			st.event.Kind = Idle
			return nil
		}
	}
	return st.replay(ctx)
}

// resolveXA returns the transaction that the latest event commits, if that is an XA COMMIT.
func (st *Stream) resolveXA(ctx context.Context) (*transaction, error) {
	xid, commits := xaOutcome(&st.event)
	for commits && st.buffer.prepared[xid] == nil {
		if err := st.searchEarlier(ctx, xid); err != nil {
			return nil, err
		}
	}
	if t := st.buffer.resolve(xid); commits {
		return t, nil
	}
	return nil, nil
}

// searchEarlier reads the latest binlog file that has not been read whole, to find the transactions that it leaves
// prepared.
func (st *Stream) searchEarlier(ctx context.Context, xid string) error {
	const firstEvent = 4
	b := st.buffer
	files, err := st.server.Query(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return err
	}
	i := slices.IndexFunc(files, func(file []string) bool { return file[0] == b.since.File })
	if b.since.Pos == firstEvent {
		i--
	}
	if i < 0 {
		return Gap("XA transaction %s is committed after %s, and the server no longer has the file in which it was prepared (%s)", xid, st.at, retentionHint)
	}
	from := Position{File: files[i][0], Pos: firstEvent, Server: st.server.ID}
	earlier, err := st.server.Follow(ctx, from, StreamOptions{Queries: st.queries})
	if err != nil {
		return err
	}
	defer earlier.Close()
	defer context.AfterFunc(ctx, earlier.Close)()
	found := newTransactionBuffer(0)
	for earlier.Reached() < b.since.LSN() {
		e, err := earlier.Next(ctx)
		if err != nil {
			return err
		}
		if _, taken := found.take(earlier); !taken {
			resolved, _ := xaOutcome(e)
			found.resolve(resolved)
		}
	}
	for id, t := range found.prepared {
		if b.prepared[id] == nil {
			b.prepared[id] = t
		}
	}
	b.since = from
	return nil
}

// replay sets the stream's event to the next event of the ended transaction that was not rolled back.
func (st *Stream) replay(ctx context.Context) error {
	b := st.buffer
	for {
		next, err := st.nextToReplay(ctx)
		if err != nil {
			return err
		}
		if next.event.Kind == Idle || b.replaying.undoes(&next.event) {
			continue
		}
		st.restore(next)
		if next.event.Kind == Commit {
			st.event.Outcome, b.replaying = Committed, nil
			b.closeRereader()
		}
		return nil
	}
}

func (st *Stream) nextToReplay(ctx context.Context) (_ bufferedEvent, err error) {
	b := st.buffer
	b.replayed++
	if !b.replaying.spilled {
		return b.replaying.events[b.replayed-1], nil
	}
	rereader := b.rereader.Load()
	if rereader == nil {
		if rereader, err = st.server.Follow(ctx, b.replaying.start, StreamOptions{Queries: st.queries}); err != nil {
			return bufferedEvent{}, err
		}
		b.rereader.Store(rereader)
	}
	_, err = rereader.Next(ctx)
	return rereader.save(), err
}

func (b *transactionBuffer) closeRereader() {
	if rereader := b.rereader.Swap(nil); rereader != nil {
		rereader.Close()
	}
}
