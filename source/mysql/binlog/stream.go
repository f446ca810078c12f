package binlog

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Kind says what an Event is.
type Kind byte

// The kinds of Event. Each transaction ends with a Commit, and so does a Statement outside a transaction, which has no
// Begin.
const (
	none Kind = iota
	Idle      // the position may have moved, between two transactions
	Begin
	Rows
	Statement
	Commit
)

// Event is an event of the binlog. It is valid until the next call of Stream.Next.
type Event struct {
	Kind Kind
	// Index counts the events since Begin, as Debezium's offsets do.
	Index int
	// Table and Op are set for Rows.
	Table *TableMap
	Op    envelope.Op
	rows  rowImages
	// SkipsForeignKeys is set for Rows that were changed under foreign_key_checks = 0, which turns off cascades too.
	SkipsForeignKeys bool
	// Statement is set for a Statement event, and End is the offset at which that event ends.
	Statement *ddl.Statement
	End       uint64
	// Temporary is set if a name in the statement may mean a temporary table of its session.
	Temporary bool
	// XA is the XID of an XA transaction, from its Begin to its Commit. A later XA COMMIT may decide its outcome.
	XA string
	// Outcome is set for a Commit.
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

// Stream is the replication stream from a position on. It is not safe for concurrent use.
type Stream struct {
	// Origin describes the latest event. Its CommitLSN lies within the transaction.
	Origin envelope.Origin

	server  *Server
	dump    *dump
	event   Event
	origin  envelope.BinlogOrigin
	pending Kind // the kind of an event to return before the next is read
	queries bool
	buffer  *transactionBuffer // nil without StreamOptions.CommittedOnly

	// at is the position after the last whole transaction. Its GTIDs are not kept up to date: gtids has them.
	at    Position
	gtids mysql.GTIDSet // nil if they are not known
	// fileValidFrom is set for a stream that began from GTIDs. Before this LSN the server may still be skipping
	// transactions that they include, so the file and offset are not yet a valid position.
	fileValidFrom uint64
	wantCreatedAt uint32 // the expected FileCreatedAt of the first file, or 0
	fileLSN       uint64
	// next is where the next event starts.
	next        uint64
	checksummed bool

	group        group
	tables       map[uint64]*TableMap
	decompressor *zstd.Decoder
	inner        []byte // the latest event of a compressed transaction, and nil outside one
}

// Follow opens the replication stream from a position. It returns a Gap if the binlog no longer leads on from there.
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
	// The first event that Next returns is the file's header, which shows that the server has accepted the request.
	defer context.AfterFunc(ctx, st.Close)()
	if _, err := st.Next(ctx); err != nil {
		st.Close()
		return nil, err
	}
	return st, nil
}

// Close closes the stream. It may be called at any time, and is the only way to interrupt Next.
func (st *Stream) Close() {
	st.dump.conn.Close()
	if st.buffer != nil {
		st.buffer.closeRereader()
	}
}

// Position returns the position after the last Commit or Idle.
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

// PositionAfter returns the position just after a Statement, with the GTID of the open transaction that holds it.
func (st *Stream) PositionAfter(e *Event) Position {
	p := st.Position()
	p.Pos = e.End
	if st.gtids != nil {
		p.GTIDs = st.group.addTo(st.gtids.Clone()).String()
	}
	return p
}

// Reached returns the LSN of Position, or 0 while only the GTIDs of that position are valid.
func (st *Stream) Reached() uint64 {
	if lsn := st.fileLSN | st.at.Pos; lsn >= st.fileValidFrom {
		return lsn
	}
	return 0
}

// Next waits for the next event. On an idle server, an Idle event comes several times a second.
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

// isKnown reports false for an event type that a later server has added, unless its flags say that it may be skipped.
func (h header) isKnown() bool {
	return h.kind <= replication.GTID_TAGGED_LOG_EVENT || h.flags&replication.LOG_EVENT_IGNORABLE_F != 0 ||
		(h.kind >= replication.MARIADB_ANNOTATE_ROWS_EVENT && h.kind <= replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1)
}

const headerSize, checksumSize = 19, 4

var errMalformed = check.Errorf("the binlog has an event that cannot be read").WithFix("check it with mysqlbinlog")

func readHeader(event []byte) header {
	le := binary.LittleEndian
	return header{
		time: le.Uint32(event), kind: replication.EventType(event[4]), serverID: le.Uint32(event[5:]),
		size: le.Uint32(event[9:]), end: le.Uint32(event[13:]), flags: le.Uint16(event[17:]),
	}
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

// advance moves the offset past an event. The header has only the lowest 32 bits of the offset, and within the
// transactions of a later MariaDB none at all.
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
