package pg

import (
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// postgresEpochMicros is 2000-01-01, from which the protocol counts time.
const postgresEpochMicros = 946_684_800_000_000

// Kind says what a Message is.
type Kind byte

// The kinds.
const (
	Other     Kind = iota // it changes no row
	Idle                  // the server has nothing to send before Reached
	Begin                 //
	Commit                // it ends at Reached
	Changed               // Op, Before and After, of the table with the first of OIDs
	Truncated             // the tables with OIDs
	Described             // Relation is the shape of the rows to come
	Logged                // an application's Prefix and Content; outside a transaction, it ends at Reached
)

// Message is one message of pgoutput. Its slices borrow the parser's input and buffers.
type Message struct {
	Kind    Kind
	Reached pglogrepl.LSN
	OIDs    []uint32
	Op      envelope.Op
	// Before is nil if the server sent no old row. After has no Absent value that Before has.
	Before, After   envelope.Row
	Relation        *Relation
	Prefix, Content []byte
}

// Relation is a table as it was at a point of the log.
type Relation struct {
	OID          uint32
	Schema, Name string
	// Identity is pg_class's relreplident.
	Identity byte
	Columns  []RelationColumn
}

// RelationColumn is a column of a Relation.
type RelationColumn struct {
	Name       string
	Type       TypeRef
	InIdentity bool
}

// Parser reads version 1 of pgoutput's protocol, in which the server sends
// only committed transactions, whole and in order. It does no I/O. Rows are
// read here rather than by pglogrepl, which allocates for every value.
type Parser struct {
	// Origin is that of the latest message.
	Origin envelope.Origin

	inTransaction bool
	message       Message
	oids          []uint32
	before, after envelope.Row
}

// ErrMalformed marks a message that breaks the protocol.
var ErrMalformed = errors.New("the server sent a malformed pgoutput message")

// Parse returns a message that is valid until the next call.
func (p *Parser) Parse(lsn uint64, data []byte) (*Message, error) {
	w, m := wire{rest: data}, &p.message
	p.Origin.LSN, *m = lsn, Message{}
	switch kind := pglogrepl.MessageType(w.byte()); kind {
	case pglogrepl.MessageTypeBegin:
		m.Kind, p.inTransaction, p.Origin.Upstream, p.Origin.UpstreamLSN = Begin, true, "", 0
		p.Origin.CommitLSN = w.uint64()
		p.Origin.TimeMicros = int64(w.uint64()) + postgresEpochMicros
		p.Origin.TxID = uint64(w.uint32())
	case pglogrepl.MessageTypeCommit:
		w.take(1 + 8) // flags, and the start of the commit record
		p.inTransaction, p.Origin.PriorLSN = false, w.uint64()
		w.take(8) // the time again
		m.Kind, m.Reached = Commit, pglogrepl.LSN(p.Origin.PriorLSN)
	case pglogrepl.MessageTypeOrigin:
		p.Origin.UpstreamLSN, p.Origin.Upstream = w.uint64(), string(w.string())
	case pglogrepl.MessageTypeInsert:
		p.parseChange(&w, envelope.Create)
	case pglogrepl.MessageTypeUpdate:
		p.parseChange(&w, envelope.Update)
	case pglogrepl.MessageTypeDelete:
		p.parseChange(&w, envelope.Delete)
	case pglogrepl.MessageTypeTruncate:
		p.parseTruncate(&w)
	case pglogrepl.MessageTypeRelation:
		m.Kind, m.Relation = Described, parseRelation(&w)
	case pglogrepl.MessageTypeMessage:
		p.parseLogged(&w)
	case pglogrepl.MessageTypeType:
		w.rest = nil
	default:
		return nil, fmt.Errorf("the server sent a pgoutput message of unknown kind %q", byte(kind))
	}
	if w.short || len(w.rest) > 0 {
		return nil, ErrMalformed
	}
	return m, nil
}

func (p *Parser) parseChange(w *wire, op envelope.Op) {
	m := &p.message
	p.oids = append(p.oids[:0], w.uint32())
	m.Kind, m.OIDs, m.Op = Changed, p.oids, op
	marker := w.byte()
	if op != envelope.Create && (marker == 'K' || marker == 'O') {
		missing := envelope.Null
		if marker == 'K' { // the other columns are sent as NULL, but are unknown
			missing = envelope.Absent
		}
		p.before = parseTuple(w, p.before, missing)
		m.Before = p.before
		if op == envelope.Delete {
			return
		}
		marker = w.byte()
	}
	p.after = parseTuple(w, p.after, envelope.Null)
	if m.After = p.after; marker != 'N' || op == envelope.Delete || (m.Before != nil && len(m.Before) != len(m.After)) {
		w.short = true
		return
	}
	Complete(m.After, m.Before)
}

// Complete fills a new row's Absent values from an older row, where that has them.
func Complete(row, older envelope.Row) {
	for i := range older {
		if row[i].State == envelope.Absent && older[i].State == envelope.Present {
			row[i] = older[i]
		}
	}
}

// parseTuple reuses a row. The result is not nil, even for a table without columns.
func parseTuple(w *wire, row envelope.Row, null envelope.State) envelope.Row {
	if row == nil {
		row = envelope.Row{}
	}
	row = row[:0]
	for count := w.uint16(); count > 0 && !w.short; count-- {
		switch w.byte() {
		case pglogrepl.TupleDataTypeText:
			row = append(row, envelope.Value{State: envelope.Present, Text: w.take(int(w.uint32()))})
		case pglogrepl.TupleDataTypeNull:
			row = append(row, envelope.Value{State: null})
		case pglogrepl.TupleDataTypeToast:
			row = append(row, envelope.Value{State: envelope.Absent})
		default:
			w.short = true
		}
	}
	return row
}

func (p *Parser) parseTruncate(w *wire) {
	count := w.uint32()
	w.byte() // options
	for p.oids = p.oids[:0]; count > 0 && !w.short; count-- {
		p.oids = append(p.oids, w.uint32())
	}
	p.message.Kind, p.message.OIDs = Truncated, p.oids
}

func parseRelation(w *wire) *Relation {
	r := &Relation{OID: w.uint32(), Schema: string(w.string()), Name: string(w.string()), Identity: w.byte()}
	for count := w.uint16(); count > 0 && !w.short; count-- {
		r.Columns = append(r.Columns, RelationColumn{
			InIdentity: w.byte()&1 != 0, Name: string(w.string()), Type: TypeRef{OID: w.uint32(), Modifier: int32(w.uint32())},
		})
	}
	return r
}

func (p *Parser) parseLogged(w *wire) {
	m := &p.message
	transactional, end := w.byte()&1 != 0, w.uint64()
	m.Kind, m.Prefix = Logged, w.string()
	m.Content = w.take(int(w.uint32()))
	if !transactional {
		m.Reached, p.Origin.PriorLSN, p.Origin.TxID = pglogrepl.LSN(end), end, 0
	}
}
