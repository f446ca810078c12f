package binlog

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/pingcap/tidb/pkg/parser/charset"

	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// readQuery reads a query event: a thread id, two lengths, the session's settings, its database and the statement.
func (st *Stream) readQuery(h header, body []byte) (err error) {
	le, fixed := binary.LittleEndian, 13
	if h.kind == replication.EXECUTE_LOAD_QUERY_EVENT {
		fixed += 13
	}
	if len(body) < fixed || len(body) <= fixed+int(le.Uint16(body[11:]))+int(body[8]) {
		return errMalformed
	}
	settings := body[fixed:][:le.Uint16(body[11:])]
	database := body[fixed+len(settings):][:body[8]]
	text := body[fixed+len(settings)+len(database)+1:]
	if h.kind == replication.MARIADB_QUERY_COMPRESSED_EVENT {
		if text, err = value.Inflate(text); err != nil {
			return err
		}
	}
	if !st.group.open { // Debezium's positions lie after a transaction's GTID event.
		st.openGroup(group{})
	}
	switch xid, startsXA := bytes.CutPrefix(text, []byte("XA START ")); {
	case string(text) == "BEGIN" || startsXA:
		st.origin.Thread = le.Uint32(body)
		if startsXA {
			st.event.XA = string(xid)
		}
		st.begin()
	case string(text) == "COMMIT":
		st.commit(Committed)
	case string(text) == "ROLLBACK":
		st.commit(RolledBack)
	default:
		st.event.Statement, err = st.parseStatement(string(database), settings, text)
		if !st.group.begun {
			st.pending = Commit
		}
		st.event.Kind, st.event.End, st.event.Temporary = Statement, st.next, h.flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0
	}
	return err
}

func (st *Stream) parseStatement(database string, settings, text []byte) (_ *ddl.Statement, err error) {
	const sqlMode, charsets, catalog = 1, 4, 6
	le, session, client := binary.LittleEndian, st.server.Session(database), "utf8mb4"
	// The settings that matter are among the first, and each has a size of its own.
	for sizes := map[byte]int{0: 4, sqlMode: 8, 3: 4, charsets: 6}; len(settings) > 1; {
		code, value := settings[0], settings[1:]
		size := sizes[code]
		if code == catalog {
			size = 1 + int(value[0])
		}
		if size == 0 || size > len(value) {
			break
		}
		settings = value[size:]
		switch code {
		case sqlMode:
			session.SQLMode = le.Uint64(value)
		case charsets:
			client, session.ServerCharset = charsetOf(le.Uint16(value), client), charsetOf(le.Uint16(value[4:]), session.ServerCharset)
		}
	}
	if !strings.HasPrefix(client, "utf8") && client != "binary" && slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf }) {
		if text, err = st.server.convert(client, text); err != nil {
			return nil, err
		}
	}
	return ddl.Parse(string(text), session), nil
}

func charsetOf(collation uint16, otherwise string) string {
	found, err := charset.GetCollationByID(int(collation))
	switch {
	case err != nil:
		return otherwise
	case found.CharsetName == "utf8":
		return "utf8mb3"
	default:
		return found.CharsetName
	}
}
