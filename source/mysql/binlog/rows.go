package binlog

import (
	"bytes"
	"errors"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// TableMap describes how the binlog lays out a table's rows. A Stream returns the same pointer for as long as the map
// does not change.
type TableMap struct {
	ddl.Name
	Types, Metadata []byte

	event []byte
}

func (st *Stream) readTableMap(body []byte) error {
	f := fieldReader{rest: body}
	id, _ := f.tableID()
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

// rowImages are the rows of an event. first is the bitmap of the columns in each row's first image, and second is the
// bitmap of an update's second image.
type rowImages struct {
	rowLayout
	first, second, data []byte
}

func (st *Stream) readRows(layout rowLayout, body []byte) error {
	f := fieldReader{rest: body}
	id, flags := f.tableID()
	table := st.tables[id]
	if layout.extended {
		f.take(int(f.number(2)) - 2)
	}
	size := (f.length() + 7) / 8
	images := rowImages{rowLayout: layout, first: f.take(size)}
	if layout.op == envelope.Update {
		images.second = f.take(size)
	}
	images.data = f.rest
	switch {
	case len(images.data) == 0 && !f.short: // An event without rows only ends a statement.
	case f.short:
		return errMalformed
	case table == nil || !st.group.open:
		return Gap("the position %s lies within a transaction", st.at)
	default:
		st.event.Kind, st.event.Table, st.event.Op, st.event.rows = Rows, table, layout.op, images
		st.event.SkipsForeignKeys = flags&replication.NO_FOREIGN_KEY_CHECKS_F != 0
	}
	return nil
}

// Changes calls each with every change in the latest Rows event. r must be bound to the event's Table. Changes fills in
// all of c but its Table. After a *value.UnrepresentableError, c has the other values.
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
		return check.WithFix(Gap("the binlog has only a part of a row of %s, after %s", st.event.Table.Name, st.at),
			"have every session use binlog_row_image=FULL and no binlog_row_value_options")
	}
	return err
}

// StatementFormatError returns the error for a statement that was logged in place of its rows. The error does not repeat the
// statement's values.
func (st *Stream) StatementFormatError() error {
	return check.WithFix(Gap("the binlog has a statement (%s) in place of its rows, after %s", st.event.Statement.Verb(), st.at),
		"have every session use binlog_format=ROW")
}
