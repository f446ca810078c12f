package binlog

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
)

// addTo adds the group's GTID to a set, which may be nil.
func (g *group) addTo(set mysql.GTIDSet) mysql.GTIDSet {
	switch set := set.(type) {
	case *mysql.MysqlGTIDSet:
		set.AddGTIDWithTag(g.source, g.tag, int64(g.number))
	case *mysql.MariadbGTIDSet:
		set.Sets[g.domain] = &mysql.MariadbGTID{DomainID: g.domain, ServerID: g.serverID, SequenceNumber: g.number}
	}
	return set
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
		st.group.micros = 0 // Debezium ignores the commit time of an anonymous transaction.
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
	g := group{number: binary.LittleEndian.Uint64(body), domain: binary.LittleEndian.Uint32(body[8:]), serverID: h.serverID}
	flags, rest := body[12], body[size:]
	st.openGroup(g)
	gtid := append(strconv.AppendUint(st.origin.GTID, uint64(g.domain), 10), '-')
	st.origin.GTID = strconv.AppendUint(append(strconv.AppendUint(gtid, uint64(g.serverID), 10), '-'), g.number, 10)
	if flags&hasCommitID != 0 {
		rest = rest[min(8, len(rest)):]
	}
	if flags&preparesXA != 0 { // The XID is a format, two lengths and two names.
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

// readPreviousGTIDs adds MySQL's set of the GTIDs of all earlier files. A position may lack some: the server reports a
// GTID a moment after it has logged it, and GTIDs may have been off.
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

// readGTIDList reads MariaDB's list of the GTIDs of all earlier files, for a position that has none.
func (st *Stream) readGTIDList(body []byte) error {
	if st.gtids != nil {
		return nil
	}
	f, set := fieldReader{rest: body}, &mysql.MariadbGTIDSet{Sets: map[uint32]*mysql.MariadbGTID{}}
	for count := f.number(4) & (1<<28 - 1); count > 0 && !f.short; count-- { // A domain's latest GTID comes last.
		(&group{domain: uint32(f.number(4)), serverID: uint32(f.number(4)), number: f.number(8)}).addTo(set)
	}
	st.gtids = set
	if f.short {
		return errMalformed
	}
	return nil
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
