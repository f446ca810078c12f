package binlog

import (
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
)

// A group is the events of one transaction, or of one statement outside any.
type group struct {
	open, begun bool
	start       Position
	// These fields are the group's GTID: on MySQL a server's UUID and perhaps a tag, on MariaDB a domain and a server's
	// id, and on both a number.
	source           uuid.UUID
	tag              mysql.Tag
	domain, serverID uint32
	number           uint64
	// micros is when the group committed, or 0 if only the seconds in its events' headers are known.
	micros int64
}

// maxTableMaps bounds the table maps that are kept.
const maxTableMaps = 4096

// handleEvent updates the stream's state for one event, and sets st.event.Kind if Next is to return the event.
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

// keepQuery records the statement of the rows to come, but only if StreamOptions.Queries asks for it, since its text
// may have the values of excluded columns.
func (st *Stream) keepQuery(text []byte) {
	if st.queries {
		st.origin.Query = append(st.origin.Query[:0], text...)
	}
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

// endGroup moves the position past the transaction whose Commit is about to be returned.
func (st *Stream) endGroup() {
	if st.group.number == 0 { // GTIDs have been turned off.
		st.gtids = nil
	}
	st.group.addTo(st.gtids)
	st.group, st.at.Pos = group{}, st.next
}
