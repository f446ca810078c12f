package envelope

import (
	"strconv"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// BinlogOrigin places a change in the binlog of MySQL or MariaDB.
type BinlogOrigin struct {
	File string
	// Pos is where the change's event starts, and Begin is where its transaction starts.
	Pos, Begin uint64
	// Row is the change's index among the rows of the event, from 0.
	Row      int
	ServerID uint32
	// GTID, Query and Thread are empty, or 0, where they are not known.
	GTID, Query []byte
	Thread      uint32
}

// AppendTransaction appends the ID that Debezium gives to the change's transaction.
func (o *BinlogOrigin) AppendTransaction(dst []byte) []byte {
	if len(o.GTID) > 0 {
		return append(dst, o.GTID...)
	}
	return strconv.AppendUint(append(append(append(dst, "file="...), o.File...), ",pos="...), o.Begin, 10)
}

// mysqlConnector serves MariaDB too, whose source block differs only in the connector's name.
var mysqlConnector = connector{sourceFields: mysqlSourceFields, newOriginWriter: newMySQLWriter, ignoresColumnCase: true}

func mysqlSourceFields(Release) []schemas.Field {
	return []schemas.Field{
		schemas.Optional("table", schemas.TypeString), schemas.Required("server_id", schemas.TypeInt64),
		schemas.Optional("gtid", schemas.TypeString), schemas.Required("file", schemas.TypeString),
		schemas.Required("pos", schemas.TypeInt64), schemas.Required("row", schemas.TypeInt32),
		schemas.Optional("thread", schemas.TypeInt64), schemas.Optional("query", schemas.TypeString),
	}
}

// A mysqlWriter is the originWriter for MySQL and MariaDB.
type mysqlWriter struct {
	// table holds the member that names the table.
	table string
	// file is the binlog file of the last change, and quotedFile is the JSON around its name.
	file, quotedFile      string
	serverID, pos, thread digits
}

func newMySQLWriter(t *Table, _ Release) originWriter {
	return &mysqlWriter{table: string(appendText(nil, `,"table":`, []byte(t.Name)))}
}

func (*mysqlWriter) appendSequence(dst []byte, _ *Origin) []byte { return append(dst, "null"...) }

func (w *mysqlWriter) appendFields(dst []byte, origin *Origin) []byte {
	o := origin.Binlog
	if o == nil {
		o = new(BinlogOrigin)
	}
	if o.File != w.file || w.quotedFile == "" {
		w.file, w.quotedFile = o.File, `,"file":`+quote(o.File)+`,"pos":`
	}
	dst = append(append(append(dst, w.table...), `,"server_id":`...), w.serverID.of(uint64(o.ServerID))...)
	dst = append(append(appendText(dst, `,"gtid":`, o.GTID), w.quotedFile...), w.pos.of(o.Pos)...)
	dst = strconv.AppendInt(append(dst, `,"row":`...), int64(o.Row), 10)
	dst = w.thread.orNull(append(dst, `,"thread":`...), uint64(o.Thread))
	return appendText(dst, `,"query":`, o.Query)
}
