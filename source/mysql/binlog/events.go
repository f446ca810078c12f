package binlog

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
	"github.com/klauspost/compress/zstd"
)

// A group is the events of one transaction, or of one statement outside any.
type group struct {
	open, begun bool
	start       Position
	// Its GTID: a server's uuid and perhaps a tag, or a domain and a server's id, and then a number.
	source           uuid.UUID
	tag              mysql.Tag
	domain, serverID uint32
	number           uint64
	// micros is when it committed, or 0 if only its events' seconds are known.
	micros int64
}

// addTo adds its GTID to a set, which may be nil.
func (g *group) addTo(set mysql.GTIDSet) mysql.GTIDSet {
	switch set := set.(type) {
	case *mysql.MysqlGTIDSet:
		set.AddGTIDWithTag(g.source, g.tag, int64(g.number))
	case *mysql.MariadbGTIDSet:
		set.Sets[g.domain] = &mysql.MariadbGTID{DomainID: g.domain, ServerID: g.serverID, SequenceNumber: g.number}
	}
	return set
}

// maxTableMaps bounds the table maps that are kept.
const maxTableMaps = 4096

// handleEvent sets the event's Kind, if it is one to tell of.
func (st *Stream) handleEvent(h header, body []byte) (err error) {
	if h.kind != replication.HEARTBEAT_EVENT {
		st.event.Index++
		st.setOrigin(h)
	}
	switch h.kind {
	case replication.TABLE_MAP_EVENT:
		return st.readTableMap(body)
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return st.readQuery(h, body)
	case replication.XID_EVENT:
		st.commit(Committed)
	case replication.XA_PREPARE_LOG_EVENT:
		if onePhase := len(body) > 0 && body[0] != 0; onePhase {
			st.commit(Committed)
		} else {
			st.commit(Prepared)
		}
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT:
		return st.readMySQLGTID(h, body)
	case replication.MARIADB_GTID_EVENT:
		return st.readMariaDBGTID(h, body)
	case replication.ROWS_QUERY_EVENT:
		st.keepQuery(body[min(1, len(body)):])
	case replication.MARIADB_ANNOTATE_ROWS_EVENT:
		st.keepQuery(body)
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return st.startPayload(body)
	case replication.INCIDENT_EVENT:
		return Gap("the server says after %s that it has failed to log some changes", st.at)
	case replication.ROTATE_EVENT:
		return st.rotate(body)
	case replication.FORMAT_DESCRIPTION_EVENT:
		if st.wantCreatedAt != 0 && st.wantCreatedAt != h.time {
			return Gap("binlog %s is not the one that was read, as after a restore or a reset", st.at.File)
		}
		st.wantCreatedAt, st.at.FileCreatedAt = 0, h.time
		st.idle()
	case replication.PREVIOUS_GTIDS_EVENT:
		st.idle()
		return st.readPreviousGTIDs(body)
	case replication.MARIADB_GTID_LIST_EVENT:
		st.idle()
		return st.readGTIDList(body)
	default:
		if layout, isRows := rowEvents[h.kind]; isRows {
			return st.readRows(layout, body)
		} else if st.group.open && !h.isKnown() {
			return Gap("the transaction after %s has an event of the unknown type %d, which may hold rows", st.at, h.kind)
		}
		st.idle()
	}
	return nil
}

// keepQuery drops a statement that nobody has asked for, since its text may have the values of excluded columns.
func (st *Stream) keepQuery(text []byte) {
	if st.queries {
		st.origin.Query = append(st.origin.Query[:0], text...)
	}
}

// readGTIDList takes the GTIDs of all earlier files, for a position that has none.
func (st *Stream) readGTIDList(body []byte) error {
	if st.gtids != nil {
		return nil
	}
	f, set := fieldReader{rest: body}, &mysql.MariadbGTIDSet{Sets: map[uint32]*mysql.MariadbGTID{}}
	for count := f.number(4) & (1<<28 - 1); count > 0 && !f.short; count-- { // of which a domain's latest is its last
		(&group{domain: uint32(f.number(4)), serverID: uint32(f.number(4)), number: f.number(8)}).addTo(set)
	}
	st.gtids = set
	if f.short {
		return errMalformed
	}
	return nil
}

// readPreviousGTIDs adds the GTIDs of all earlier files. A position may lack some: the server tells of one a moment after it has logged it, and they may have been off.
func (st *Stream) readPreviousGTIDs(body []byte) error {
	if !st.server.HasGTIDs() {
		return nil
	}
	var earlier *mysql.MysqlGTIDSet
	err := safely(func() (err error) {
		earlier, err = mysql.DecodeMysqlGTIDSet(body)
		return err
	})
	if err != nil {
		return errMalformed
	} else if st.gtids != nil {
		return st.gtids.Update(earlier.String())
	}
	st.gtids = earlier
	return nil
}

func (st *Stream) setOrigin(h header) {
	st.origin.ServerID, st.Origin.LSN = h.serverID, st.fileLSN|st.origin.Pos
	st.Origin.TimeMicros = st.group.micros
	if st.group.micros == 0 {
		st.Origin.TimeMicros = int64(h.time) * 1e6
	}
}

func (st *Stream) idle() {
	if !st.group.open {
		st.at.Pos, st.event.Kind = st.next, Idle
	}
}

func (st *Stream) rotate(body []byte) error {
	if len(body) <= 8 {
		return errMalformed
	}
	if st.group.open {
		return Gap("binlog %s ends within a transaction, as after a crash", st.at.File)
	}
	st.next = binary.LittleEndian.Uint64(body)
	st.at.File, st.at.Pos, st.at.FileCreatedAt = string(body[8:]), st.next, 0
	st.origin.File, st.fileLSN = st.at.File, fileLSN(st.at.File)
	return nil
}

func (st *Stream) openGroup(g group) {
	g.open = true
	if len(st.tables) > maxTableMaps {
		clear(st.tables)
	}
	g.start = Position{File: st.at.File, Pos: st.origin.Pos, Server: st.server.ID}
	st.group, st.event.XA = g, ""
	st.Origin.CommitLSN, st.Origin.TxID = st.fileLSN|st.next, g.number
	st.origin.GTID, st.origin.Query, st.origin.Thread = st.origin.GTID[:0], st.origin.Query[:0], 0
}

func (st *Stream) begin() {
	st.group.begun, st.origin.Begin = true, st.origin.Pos
	st.event.Kind, st.event.Index = Begin, 0
}

func (st *Stream) commit(outcome Outcome) { st.event.Kind, st.event.Outcome = Commit, outcome }

// endGroup moves the position past the transaction whose Commit is about to be given.
func (st *Stream) endGroup() {
	if st.group.number == 0 { // they have been turned off
		st.gtids = nil
	}
	st.group.addTo(st.gtids)
	st.group, st.at.Pos = group{}, st.next
}

func (st *Stream) readMySQLGTID(h header, body []byte) (err error) {
	const shortest = 42
	var e replication.GtidTaggedLogEvent
	body = slices.Clip(body) // Otherwise a decoder could slice past its end.
	if h.kind == replication.GTID_TAGGED_LOG_EVENT {
		err = safely(func() error { return e.Decode(body) })
	} else if len(body) >= shortest {
		err = safely(func() error { return e.GTIDEvent.Decode(body) })
	}
	if err != nil || len(e.SID) != len(uuid.UUID{}) {
		return errMalformed
	}
	st.openGroup(group{source: uuid.UUID(e.SID), tag: e.Tag, number: uint64(e.GNO), micros: int64(e.OriginalCommitTimestamp)})
	if h.kind == replication.ANONYMOUS_GTID_EVENT {
		st.group.micros = 0 // as in Debezium
		return nil
	}
	gtid, rest := st.origin.GTID, e.SID
	for i, size := range [...]int{4, 2, 2, 2, 6} {
		gtid, rest = append(hex.AppendEncode(gtid, rest[:size]), "----:"[i]), rest[size:]
	}
	if tag := e.Tag.String(); tag != "" {
		gtid = append(append(gtid, tag...), ':')
	}
	st.origin.GTID = strconv.AppendInt(gtid, e.GNO, 10)
	return nil
}

func (st *Stream) readMariaDBGTID(h header, body []byte) error {
	const size, standalone, hasCommitID, preparesXA = 13, 1, 2, 64
	if len(body) < size {
		return errMalformed
	}
	g, flags, rest := group{number: binary.LittleEndian.Uint64(body), domain: binary.LittleEndian.Uint32(body[8:]), serverID: h.serverID}, body[12], body[size:]
	st.openGroup(g)
	gtid := append(strconv.AppendUint(st.origin.GTID, uint64(g.domain), 10), '-')
	st.origin.GTID = strconv.AppendUint(append(strconv.AppendUint(gtid, uint64(g.serverID), 10), '-'), g.number, 10)
	if flags&hasCommitID != 0 {
		rest = rest[min(8, len(rest)):]
	}
	if flags&preparesXA != 0 { // a format, two lengths and two names
		if len(rest) < 6 || len(rest) < 6+int(rest[4])+int(rest[5]) {
			return errMalformed
		}
		names := rest[6:][:int(rest[4])+int(rest[5])]
		st.event.XA = fmt.Sprintf("X'%x',X'%x',%d", names[:rest[4]], names[rest[4]:], binary.LittleEndian.Uint32(rest))
	}
	if flags&standalone == 0 {
		st.begin()
	}
	return nil
}

// startPayload starts on a compressed transaction, which follows fields of a type, a length and a value.
func (st *Stream) startPayload(body []byte) (err error) {
	if st.inner != nil { // Payloads never nest, and one that held itself would never end.
		return errMalformed
	}
	for len(body) > 0 && body[0] != 0 {
		if len(body) < 2 || len(body) < 2+int(body[1]) {
			return errMalformed
		}
		body = body[2+int(body[1]):]
	}
	if st.decompressor == nil {
		if st.decompressor, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)); err != nil {
			return err
		}
	}
	st.inner = []byte{}
	return st.decompressor.Reset(bytes.NewReader(body[min(1, len(body)):]))
}

// safely calls one of go-mysql's decoders, which trust the lengths in their input and panic if those are wrong.
func safely(decode func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	return decode()
}

// maxZstdWindow is the window of zstd's highest level, and the largest that its own decoder accepts by default.
const maxZstdWindow = 128 << 20
