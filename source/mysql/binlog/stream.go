package binlog

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Kind is what an Event tells.
type Kind byte

// The kinds. Each transaction ends with a Commit, and so does a Statement outside one, which has no Begin.
const (
	none Kind = iota
	Idle      // the position may have moved, between two transactions
	Begin
	Rows
	Statement
	Commit
)

// Event is valid until the stream's next.
type Event struct {
	Kind Kind
	// Index counts the events since Begin, as Debezium's offsets do.
	Index int
	// Table and Op are those of Rows.
	Table *TableMap
	Op    envelope.Op
	rows  rowImages
	// Statement is the one that a Statement has, and End where it ends.
	Statement *ddl.Statement
	End       uint64
	// Temporary says that its session may have meant a temporary table by a name.
	Temporary bool
	// XA names the transaction from its Begin to its Commit, if it is one that another transaction commits.
	XA string
	// Outcome is a Commit's.
	Outcome Outcome
}

// Outcome is how a transaction ends.
type Outcome byte

// The outcomes.
const (
	Committed Outcome = iota
	RolledBack
	Prepared
)

// Stream is the events after a position. It is not safe for concurrent use.
type Stream struct {
	// Origin is that of the latest event. Its CommitLSN lies within the transaction.
	Origin envelope.Origin

	server  *Server
	dump    *dump
	event   Event
	origin  envelope.BinlogOrigin
	pending Kind // follows the latest event
	queries bool
	buffer  *transactionBuffer // nil unless it is CommittedOnly

	// at is past the last whole transaction, but for its GTIDs.
	at    Position
	gtids mysql.GTIDSet // nil if they are not known
	// fileValidFrom, unless it is 0, is the LSN before which the server may still pass over what the GTIDs have.
	fileValidFrom uint64
	wantCreatedAt uint32 // what the first file's is expected to be
	fileLSN       uint64
	// next is where the next event starts.
	next        uint64
	checksummed bool

	group        group
	tables       map[uint64]*TableMap
	decompressor *zstd.Decoder
	inner        []byte // an event of a compressed transaction, while unzipper has more
}

// Follow opens the stream from a position. A binlog that no longer leads on from there is a Gap.
func (s *Server) Follow(ctx context.Context, from Position, opts StreamOptions) (_ *Stream, err error) {
	st := &Stream{server: s, at: from, wantCreatedAt: from.FileCreatedAt, queries: opts.Queries, tables: map[uint64]*TableMap{}}
	if opts.CommittedOnly {
		st.buffer = newTransactionBuffer(bufferBytes)
	}
	st.Origin.Binlog, st.at.Server = &st.origin, s.ID
	byGTID, err := s.byGTID(ctx, from)
	if err == nil && s.HasGTIDs() && from.GTIDs != "" {
		st.gtids, err = s.parseGTIDs(from.GTIDs)
	}
	if err != nil {
		return nil, err
	}
	var start mysql.GTIDSet
	if byGTID {
		end, err := s.End(ctx)
		if err != nil {
			return nil, err
		}
		start, st.fileValidFrom, st.wantCreatedAt = st.gtids, end.LSN(), 0
	}
	if st.dump, err = s.startDump(ctx, from, start, opts); err != nil {
		return nil, err
	}
	// The first event that counts is the file's header, which shows that the server has taken the request.
	defer context.AfterFunc(ctx, st.Close)()
	if _, err := st.Next(ctx); err != nil {
		st.Close()
		return nil, err
	}
	return st, nil
}

// Close may be called at any time, and is the only thing that cuts a Next short.
func (st *Stream) Close() {
	st.dump.conn.Close()
	if st.buffer != nil {
		st.buffer.closeRereader()
	}
}

// Position returns the one after the last Commit or Idle.
func (st *Stream) Position() Position {
	p := st.at
	p.GTIDs = ""
	if st.gtids != nil {
		p.GTIDs = st.gtids.String()
	}
	if st.Reached() == 0 {
		p.Server = ""
	}
	return p
}

// PositionAfter returns the one that the open transaction will lead to, as far as a Statement in it.
func (st *Stream) PositionAfter(e *Event) Position {
	p := st.Position()
	p.Pos = e.End
	if st.gtids != nil {
		p.GTIDs = st.group.addTo(st.gtids.Clone()).String()
	}
	return p
}

// Reached returns that position's LSN, or 0 while only its GTIDs hold.
func (st *Stream) Reached() uint64 {
	if lsn := st.fileLSN | st.at.Pos; lsn >= st.fileValidFrom {
		return lsn
	}
	return 0
}

// Next waits for one. An idle server sends an Idle several times a second.
func (st *Stream) Next(ctx context.Context) (_ *Event, err error) {
	if st.buffer != nil {
		err = st.readCommitted(ctx)
	} else {
		err = st.readEvent(ctx)
	}
	if err != nil {
		return nil, err
	}
	if st.event.Kind == Commit {
		st.endGroup()
	}
	return &st.event, ctx.Err()
}

// readEvent reads up to the next event that has a Kind.
func (st *Stream) readEvent(ctx context.Context) error {
	for st.event.Kind = none; st.event.Kind == none; {
		if st.pending == Commit {
			st.pending = none
			st.commit(Committed)
			break
		}
		h, body, err := st.read(ctx)
		if err == nil {
			err = st.handleEvent(h, body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type header struct {
	kind                replication.EventType
	time, serverID, end uint32
	size                uint32
	flags               uint16
}

// isKnown reports false for an event that a later server has brought, unless it says that it may be passed over.
func (h header) isKnown() bool {
	return h.kind <= replication.GTID_TAGGED_LOG_EVENT || h.flags&replication.LOG_EVENT_IGNORABLE_F != 0 ||
		(h.kind >= replication.MARIADB_ANNOTATE_ROWS_EVENT && h.kind <= replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1)
}

const headerSize, checksumSize = 19, 4

var errMalformed = check.Errorf("the binlog has an event that cannot be read").WithFix("check it with mysqlbinlog")

func readHeader(event []byte) header {
	le := binary.LittleEndian
	return header{time: le.Uint32(event), kind: replication.EventType(event[4]), serverID: le.Uint32(event[5:]), size: le.Uint32(event[9:]), end: le.Uint32(event[13:]), flags: le.Uint16(event[17:])}
}

func (st *Stream) read(ctx context.Context) (h header, body []byte, err error) {
	if st.inner != nil {
		if h, body, err = st.readInner(); !errors.Is(err, io.EOF) {
			return h, body, err
		}
		st.inner = nil
	}
	event, err := st.dump.next()
	switch {
	case err != nil:
		return h, nil, st.server.explainDump(ctx, err)
	case len(event) < headerSize:
		return h, nil, errMalformed
	}
	if h = readHeader(event); h.kind == replication.FORMAT_DESCRIPTION_EVENT {
		st.checksummed = event[len(event)-checksumSize-1] == 1
	} else if st.checksummed {
		end := max(headerSize, len(event)-checksumSize)
		if len(event) < headerSize+checksumSize || crc32.ChecksumIEEE(event[:end]) != binary.LittleEndian.Uint32(event[end:]) {
			return h, nil, source.Interrupted(check.Errorf("an event after %s fails its checksum", st.at).
				WithFix("if that happens again, check the binlog with mysqlbinlog"))
		}
		event = event[:end]
	}
	st.advance(h)
	return h, event[headerSize:], nil
}

// advance follows the position, of which an event has only the lowest 32 bits, and in a later MariaDB's transactions none.
func (st *Stream) advance(h header) {
	beats := h.kind == replication.HEARTBEAT_EVENT
	switch {
	case h.end != 0 && h.kind != replication.ROTATE_EVENT && (!beats || !st.group.open):
		if step := h.end - uint32(st.next); step < 1<<31 {
			st.next += uint64(step)
		}
	case st.group.open && !beats:
		st.next += uint64(h.size)
	}
	st.origin.Pos = st.next - min(st.next, uint64(h.size))
}

// readInner returns the next event of a compressed transaction, or io.EOF.
func (st *Stream) readInner() (h header, body []byte, err error) {
	var head [headerSize]byte
	if _, err := io.ReadFull(st.decompressor, head[:]); errors.Is(err, io.EOF) {
		return h, nil, err
	} else if h = readHeader(head[:]); err != nil || h.size < headerSize {
		return h, nil, errMalformed
	}
	// The buffer at most doubles with each read, so a header that overstates the size costs no memory.
	st.inner = st.inner[:0]
	for size := int(h.size - headerSize); len(st.inner) < size; {
		start := len(st.inner)
		step := min(size-start, max(start, readBuffer))
		st.inner = slices.Grow(st.inner, step)[:start+step]
		if _, err := io.ReadFull(st.decompressor, st.inner[start:]); err != nil {
			return h, nil, errMalformed
		}
	}
	return h, st.inner, nil
}
