package envelope

import (
	"cmp"
	"strconv"

	"github.com/tailrace-cdc/tailrace/schemas"
)

var snapshotNames = [...]string{
	Streamed: `"false"`, InSnapshot: `"true"`, FirstInSnapshot: `"first"`, FirstInTable: `"first_in_data_collection"`,
	LastInTable: `"last_in_data_collection"`, LastInSnapshot: `"last"`, Incremental: `"incremental"`,
}

// sourceBlock writes the field of an envelope that says where a change came from.
type sourceBlock struct {
	fineTimes, upstream, binlog bool
	marks                       [len(snapshotNames)]string
	// The constant stretches.
	head, database, table string

	time             stamp
	prior, lsn, txID digits
	file, quotedFile string
}

func newSourceBlock(opts *EncoderOptions, t *Table) sourceBlock {
	b := sourceBlock{
		fineTimes: opts.Release.Since(2, 6), upstream: opts.Release.Since(3, 5), binlog: t.Connector != "", marks: snapshotNames,
		head:     `,"source":{"version":"` + opts.Release.version() + `","connector":` + quote(t.ConnectorName()) + `,"name":` + quote(opts.Name) + `,"ts_ms":`,
		database: `,"db":` + quote(t.Database) + `,"sequence":`,
		table:    `,"schema":` + quote(t.Schema) + `,"table":` + quote(t.Name),
	}
	if b.binlog {
		b.table = string(appendText(nil, `,"table":`, []byte(t.Name)))
	}
	if !opts.Release.Since(2, 0) {
		b.marks[FirstInSnapshot], b.marks[FirstInTable], b.marks[LastInTable] = `"true"`, `"true"`, `"true"`
	}
	if opts.NullSnapshotMark {
		b.marks[Streamed] = "null"
	}
	return b
}

func sourceField(r Release, connector string) schemas.Field {
	mark := enumSchema([]string{"true", "last", "false", "incremental"})
	if r.Since(3, 1) {
		mark = enumSchema([]string{"true", "first", "first_in_data_collection", "last_in_data_collection", "last", "false", "incremental"})
	}
	mark.Optional, mark.Default = true, "false"

	s := logical(schemas.TypeStruct, "connector."+cmp.Or(connector, "postgresql")+".Source",
		schemas.Required("version", schemas.TypeString), schemas.Required("connector", schemas.TypeString),
		schemas.Required("name", schemas.TypeString), schemas.Required("ts_ms", schemas.TypeInt64),
		schemas.Field{Name: "snapshot", Schema: &mark},
		schemas.Required("db", schemas.TypeString), schemas.Optional("sequence", schemas.TypeString))
	if r.Since(2, 6) {
		s.Fields = append(s.Fields, schemas.Optional("ts_us", schemas.TypeInt64), schemas.Optional("ts_ns", schemas.TypeInt64))
	}
	if !r.Since(3, 1) {
		s.Version = 0
	}
	if connector != "" {
		s.Fields = append(s.Fields, binlogFields()...)
		return schemas.Field{Name: "source", Schema: &s}
	}
	s.Fields = append(s.Fields, schemas.Required("schema", schemas.TypeString), schemas.Required("table", schemas.TypeString),
		schemas.Optional("txId", schemas.TypeInt64), schemas.Optional("lsn", schemas.TypeInt64), schemas.Optional("xmin", schemas.TypeInt64))
	if r.Since(3, 5) {
		s.Fields = append(s.Fields, schemas.Optional("origin", schemas.TypeString), schemas.Optional("origin_lsn", schemas.TypeInt64))
	}
	return schemas.Field{Name: "source", Schema: &s}
}

func (b *sourceBlock) append(dst []byte, o *Origin) []byte {
	dst = b.time.appendMillis(append(dst, b.head...), o.TimeMicros)
	dst = append(append(append(dst, `,"snapshot":`...), b.marks[o.Snapshot]...), b.database...)
	dst = b.appendSequence(dst, o)
	if b.fineTimes {
		dst = b.time.appendFine(dst, o.TimeMicros, 0)
	}
	dst = append(dst, b.table...)
	if b.binlog {
		return b.appendBinlog(dst, o.Binlog)
	}
	if o.Snapshot == Incremental {
		dst = append(dst, `,"txId":null,"lsn":null,"xmin":null`...)
	} else {
		dst = b.txID.orNull(append(dst, `,"txId":`...), o.TxID)
		dst = appendKnown(b.lsn.orNull(append(dst, `,"lsn":`...), o.LSN), `,"xmin":`, o.Xmin)
	}
	switch {
	case !b.upstream:
	case o.Upstream == "":
		dst = append(dst, `,"origin":null,"origin_lsn":null`...)
	default:
		dst = appendKnown(schemas.AppendJSONString(append(dst, `,"origin":`...), []byte(o.Upstream)), `,"origin_lsn":`, o.UpstreamLSN)
	}
	return append(dst, '}')
}

func (b *sourceBlock) appendSequence(dst []byte, o *Origin) []byte {
	switch {
	case b.binlog:
		return append(dst, "null"...)
	case o.PriorLSN == 0:
		dst = append(dst, `"[null`...)
	default:
		dst = append(append(append(dst, `"[\"`...), b.prior.of(o.PriorLSN)...), `\"`...)
	}
	return append(append(append(dst, `,\"`...), b.lsn.of(o.LSN)...), `\"]"`...)
}

// appendKnown appends a member whose value is null for 0.
func appendKnown(dst []byte, member string, n uint64) []byte {
	dst = append(dst, member...)
	if n == 0 {
		return append(dst, "null"...)
	}
	return strconv.AppendUint(dst, n, 10)
}

func transactionField(r Release) schemas.Field {
	s := &schemas.Schema{Type: schemas.TypeStruct, Optional: true, Fields: []schemas.Field{
		schemas.Required("id", schemas.TypeString), schemas.Required("total_order", schemas.TypeInt64),
		schemas.Required("data_collection_order", schemas.TypeInt64),
	}}
	if r.Since(2, 0) {
		s.Name, s.Version = "event.block", 1
	}
	return schemas.Field{Name: "transaction", Schema: s}
}
