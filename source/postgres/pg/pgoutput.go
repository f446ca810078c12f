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

// The kinds of Message.
const (
	Other     Kind = iota // a message that changes no row
	Idle                  // the server has nothing to send before Reached
	Begin                 // a transaction begins
	Commit                // the transaction ends at Reached
	Changed               // Op, Before and After, of the table with the first of OIDs
	Truncated             // the tables with OIDs
	Described             // Relation has the columns of the rows to come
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
	// Origin describes the latest message.
	Origin envelope.Origin

	inTransaction bool
	message       Message
	oids          []uint32
	before, after envelope.Row
}

// ErrMalformed marks a message that breaks the protocol.
var ErrMalformed = errors.New("the server sent a malformed pgoutput message")

// Parse decodes one message. The result is valid until the next call.
func (p *Parser) Parse(lsn uint64, data []byte) (*Message, error) {
	in, m := fieldReader{rest: data}, &p.message
	p.Origin.LSN, *m = lsn, Message{}
	switch kind := pglogrepl.MessageType(in.byte()); kind {
	case pglogrepl.MessageTypeBegin:
		m.Kind, p.inTransaction, p.Origin.Upstream, p.Origin.UpstreamLSN = Begin, true, "", 0
		p.Origin.CommitLSN = in.uint64()
		p.Origin.TimeMicros = int64(in.uint64()) + postgresEpochMicros
		p.Origin.TxID = uint64(in.uint32())
	case pglogrepl.MessageTypeCommit:
		in.take(1 + 8) // flags, and the start of the commit record
		p.inTransaction, p.Origin.PriorLSN = false, in.uint64()
		in.take(8) // the time again
		m.Kind, m.Reached = Commit, pglogrepl.LSN(p.Origin.PriorLSN)
	case pglogrepl.MessageTypeOrigin:
		p.Origin.UpstreamLSN, p.Origin.Upstream = in.uint64(), string(in.string())
	case pglogrepl.MessageTypeInsert:
		p.parseChange(&in, envelope.Create)
	case pglogrepl.MessageTypeUpdate:
		p.parseChange(&in, envelope.Update)
	case pglogrepl.MessageTypeDelete:
		p.parseChange(&in, envelope.Delete)
	case pglogrepl.MessageTypeTruncate:
		p.parseTruncate(&in)
	case pglogrepl.MessageTypeRelation:
		m.Kind, m.Relation = Described, parseRelation(&in)
	case pglogrepl.MessageTypeMessage:
		p.parseLogged(&in)
	case pglogrepl.MessageTypeType:
		in.rest = nil
	default:
		return nil, fmt.Errorf("the server sent a pgoutput message of unknown kind %q", byte(kind))
	}
	if in.malformed || len(in.rest) > 0 {
		return nil, ErrMalformed
	}
	return m, nil
}

func (p *Parser) parseChange(in *fieldReader, op envelope.Op) {
	m := &p.message
	p.oids = append(p.oids[:0], in.uint32())
	m.Kind, m.OIDs, m.Op = Changed, p.oids, op
	marker := in.byte()
	if op != envelope.Create && (marker == 'K' || marker == 'O') {
		missing := envelope.Null
		if marker == 'K' { // The other columns are sent as NULL, but their values are unknown.
			missing = envelope.Absent
		}
		p.before = parseTuple(in, p.before, missing)
		m.Before = p.before
		if op == envelope.Delete {
			return
		}
		marker = in.byte()
	}
	p.after = parseTuple(in, p.after, envelope.Null)
	m.After = p.after
	if marker != 'N' || op == envelope.Delete || (m.Before != nil && len(m.Before) != len(m.After)) {
		in.malformed = true
		return
	}
	FillAbsent(m.After, m.Before)
}

// FillAbsent fills a new row's Absent values from an older row, where the older row has them.
func FillAbsent(row, older envelope.Row) {
	for i := range older {
		if row[i].State == envelope.Absent && older[i].State == envelope.Present {
			row[i] = older[i]
		}
	}
}

// parseTuple reads a TupleData into row, whose memory it reuses. A NULL gets the state null. The result is not nil,
// even for a table without columns.
func parseTuple(in *fieldReader, row envelope.Row, null envelope.State) envelope.Row {
	if row == nil {
		row = envelope.Row{}
	}
	row = row[:0]
	for count := in.uint16(); count > 0 && !in.malformed; count-- {
		switch in.byte() {
		case pglogrepl.TupleDataTypeText:
			row = append(row, envelope.Value{State: envelope.Present, Text: in.take(int(in.uint32()))})
		case pglogrepl.TupleDataTypeNull:
			row = append(row, envelope.Value{State: null})
		case pglogrepl.TupleDataTypeToast:
			row = append(row, envelope.Value{State: envelope.Absent})
		default:
			in.malformed = true
		}
	}
	return row
}

func (p *Parser) parseTruncate(in *fieldReader) {
	count := in.uint32()
	in.byte() // options
	for p.oids = p.oids[:0]; count > 0 && !in.malformed; count-- {
		p.oids = append(p.oids, in.uint32())
	}
	p.message.Kind, p.message.OIDs = Truncated, p.oids
}

func parseRelation(in *fieldReader) *Relation {
	r := &Relation{OID: in.uint32(), Schema: string(in.string()), Name: string(in.string()), Identity: in.byte()}
	for count := in.uint16(); count > 0 && !in.malformed; count-- {
		r.Columns = append(r.Columns, RelationColumn{
			InIdentity: in.byte()&1 != 0, Name: string(in.string()), Type: TypeRef{OID: in.uint32(), Modifier: int32(in.uint32())},
		})
	}
	return r
}

func (p *Parser) parseLogged(in *fieldReader) {
	m := &p.message
	transactional, end := in.byte()&1 != 0, in.uint64()
	m.Kind, m.Prefix = Logged, in.string()
	m.Content = in.take(int(in.uint32()))
	if !transactional {
		m.Reached, p.Origin.PriorLSN, p.Origin.TxID = pglogrepl.LSN(end), end, 0
	}
}
