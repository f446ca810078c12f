package binlog

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// TableMap is how the binlog has a table's rows. It keeps its address for as long as it does not change.
type TableMap struct {
	ddl.Name
	Types, Metadata []byte

	event []byte
}

// fieldReader reads an event's body. After it has run out it gives zeros, so callers check once.
type fieldReader struct {
	rest  []byte
	short bool
}

func (f *fieldReader) take(size int) []byte {
	if size < 0 || size > len(f.rest) {
		f.short, size = true, len(f.rest)
	}
	taken := f.rest[:size]
	f.rest = f.rest[size:]
	return taken
}

func (f *fieldReader) number(size int) uint64 {
	var padded [8]byte
	copy(padded[:], f.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

// length reads one of the protocol's packed integers.
func (f *fieldReader) length() int {
	switch first := f.number(1); first {
	case 0xFC:
		return int(f.number(2))
	case 0xFD:
		return int(f.number(3))
	case 0xFE:
		return int(f.number(8))
	default:
		return int(first)
	}
}

func (f *fieldReader) name() string {
	name := string(f.take(int(f.number(1))))
	f.take(1)
	return name
}

// tableID also passes over the flags after it.
func (f *fieldReader) tableID() uint64 { return f.number(8) & (1<<48 - 1) }

func (st *Stream) readTableMap(body []byte) error {
	f := fieldReader{rest: body}
	id := f.tableID()
	if known := st.tables[id]; known != nil && bytes.Equal(known.event, f.rest) {
		return nil
	}
	f.rest = bytes.Clone(f.rest)
	t := &TableMap{event: f.rest}
	t.Name = st.server.Session("").Fold(ddl.Name{Database: f.name(), Table: f.name()})
	t.Types = f.take(f.length())
	t.Metadata, st.tables[id] = f.take(f.length()), t
	if f.short {
		return errMalformed
	}
	return nil
}

type rowLayout struct {
	op                            envelope.Op
	extended, compressed, partial bool
}

var rowEvents = map[replication.EventType]rowLayout{
	replication.WRITE_ROWS_EVENTv1:                      {op: envelope.Create},
	replication.UPDATE_ROWS_EVENTv1:                     {op: envelope.Update},
	replication.DELETE_ROWS_EVENTv1:                     {op: envelope.Delete},
	replication.WRITE_ROWS_EVENTv2:                      {op: envelope.Create, extended: true},
	replication.UPDATE_ROWS_EVENTv2:                     {op: envelope.Update, extended: true},
	replication.DELETE_ROWS_EVENTv2:                     {op: envelope.Delete, extended: true},
	replication.PARTIAL_UPDATE_ROWS_EVENT:               {op: envelope.Update, extended: true, partial: true},
	replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:  {op: envelope.Create, compressed: true},
	replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1: {op: envelope.Update, compressed: true},
	replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1: {op: envelope.Delete, compressed: true},
}

// rowImages are an event's rows, with a bitmap of the columns that the first image of each has, and that an update's second has.
type rowImages struct {
	rowLayout
	first, second, data []byte
}

func (st *Stream) readRows(layout rowLayout, body []byte) error {
	f := fieldReader{rest: body}
	table := st.tables[f.tableID()]
	if layout.extended {
		f.take(int(f.number(2)) - 2)
	}
	size := (f.length() + 7) / 8
	images := rowImages{rowLayout: layout, first: f.take(size)}
	if layout.op == envelope.Update {
		images.second = f.take(size)
	}
	switch images.data = f.rest; {
	case len(images.data) == 0 && !f.short: // one that only ends a statement
	case f.short:
		return errMalformed
	case table == nil || !st.group.open:
		return Gap("the position %s lies within a transaction", st.at)
	default:
		st.event.Kind, st.event.Table, st.event.Op, st.event.rows = Rows, table, layout.op, images
	}
	return nil
}

// Changes calls each with those of a Rows event, by a reader that is bound to its Table. It fills
// in all of the change but its Table. With a *cell.Unfit, the change has the other values.
func (st *Stream) Changes(r *value.Reader, c *envelope.Change, each func(*envelope.Change) error) (err error) {
	images := st.event.rows
	if images.partial {
		err = value.ErrPartial
	} else if images.compressed {
		images.data, err = value.Inflate(images.data)
	}
	c.Op, c.Origin, c.Before, c.After = images.op, st.Origin, nil, nil
	for st.origin.Row = 0; err == nil && len(images.data) > 0; st.origin.Row++ {
		if c.Op == envelope.Create {
			c.After, images.data, err = r.DecodeBinlogRow(images.data, images.first)
		} else if c.Before, images.data, err = r.DecodeBinlogRow(images.data, images.first); err == nil && c.Op == envelope.Update {
			c.After, images.data, err = r.DecodeBinlogRow(images.data, images.second)
		}
		if err == nil {
			err = each(c)
		}
	}
	st.origin.Row = 0
	if errors.Is(err, value.ErrPartial) {
		return Gap("the binlog has only a part of a row of %s, after %s; have every session use binlog_row_image=FULL and no binlog_row_value_options", st.event.Table.Name, st.at)
	}
	return err
}

// InPlaceOfRows returns the error for a statement that the binlog has, and whose rows it has not. It does not repeat the statement's values.
func (st *Stream) InPlaceOfRows() error {
	return Gap("the binlog has a statement (%s) in place of its rows, after %s; have every session use binlog_format=ROW", st.event.Statement.Verb(), st.at)
}
