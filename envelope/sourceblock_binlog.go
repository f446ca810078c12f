package envelope

import (
	"strconv"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// BinlogOrigin places a change in the binlog of MySQL or MariaDB.
type BinlogOrigin struct {
	File string
	// Pos is where its event starts, and Begin where its transaction does.
	Pos, Begin uint64
	// Row counts those of the event, from 0.
	Row      int
	ServerID uint32
	// These are empty, or 0, where they are not known.
	GTID, Query []byte
	Thread      uint32
}

// AppendTransaction appends the id that Debezium gives to its transaction.
func (o *BinlogOrigin) AppendTransaction(dst []byte) []byte {
	if len(o.GTID) > 0 {
		return append(dst, o.GTID...)
	}
	return strconv.AppendUint(append(append(append(dst, "file="...), o.File...), ",pos="...), o.Begin, 10)
}

// SourceBlock returns just that of a record about a table, or with no Name about a database.
func SourceBlock(t *Table, opts EncoderOptions, o *Origin) (*schemas.Schema, []byte) {
	b := newSourceBlock(&opts, t)
	return sourceField(opts.Release, t.Connector).Schema, b.append(nil, o)[len(`,"source":`):]
}

func binlogFields() []schemas.Field {
	return []schemas.Field{
		schemas.Optional("table", schemas.TypeString), schemas.Required("server_id", schemas.TypeInt64), schemas.Optional("gtid", schemas.TypeString),
		schemas.Required("file", schemas.TypeString), schemas.Required("pos", schemas.TypeInt64), schemas.Required("row", schemas.TypeInt32),
		schemas.Optional("thread", schemas.TypeInt64), schemas.Optional("query", schemas.TypeString),
	}
}

// appendBinlog ends a block, from after its table.
func (b *sourceBlock) appendBinlog(dst []byte, o *BinlogOrigin) []byte {
	if o == nil {
		o = new(BinlogOrigin)
	}
	if o.File != b.file || b.quotedFile == "" {
		b.file, b.quotedFile = o.File, `,"file":`+quote(o.File)+`,"pos":`
	}
	dst = append(append(dst, `,"server_id":`...), b.prior.of(uint64(o.ServerID))...)
	dst = append(append(appendText(dst, `,"gtid":`, o.GTID), b.quotedFile...), b.lsn.of(o.Pos)...)
	dst = strconv.AppendInt(append(dst, `,"row":`...), int64(o.Row), 10)
	dst = b.txID.orNull(append(dst, `,"thread":`...), uint64(o.Thread))
	return append(appendText(dst, `,"query":`, o.Query), '}')
}

// appendText appends a member whose value is null if it is empty.
func appendText(dst []byte, member string, text []byte) []byte {
	dst = append(dst, member...)
	if len(text) == 0 {
		return append(dst, "null"...)
	}
	return schemas.AppendJSONString(dst, text)
}
