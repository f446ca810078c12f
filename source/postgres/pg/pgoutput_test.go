package pg

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// packed lays out a message: a string as it is, and a number in its own size.
func packed(fields ...any) (message []byte) {
	for _, field := range fields {
		if text, ok := field.(string); ok {
			field = []byte(text)
		}
		message, _ = binary.Append(message, binary.BigEndian, field)
	}
	return message
}

var sampleMessages = func() [][]byte {
	const oid, two = uint32(16384), uint16(2)
	one := packed("t", uint32(1), "1")
	return [][]byte{
		packed("B", uint64(90), uint64(1000), uint32(7)),
		packed("C\x00", uint64(90), uint64(99), uint64(1000)),
		packed("O", uint64(5), "upstream\x00"),
		packed("R", oid, "public\x00t\x00d", two, "\x01id\x00", uint32(23), int32(-1), "\x00v\x00", uint32(1043), int32(14)),
		packed("I", oid, "N", two, one, "n"),
		packed("I", oid, "N", uint16(0)),
		packed("U", oid, "N", two, one, "u"),
		packed("U", oid, "K", two, one, "nN", two, "t", uint32(0), "u"),
		packed("U", oid, "O", two, one, one, "N", two, "nu"),
		packed("D", oid, "K", two, one, "n"),
		packed("T", uint32(2), "\x00", oid, oid+1),
		packed("M\x00", uint64(99), "prefix\x00", uint32(2), "hi"),
	}
}()

func TestTruncatedOrOverlongMessageIsRejected(t *testing.T) {
	for _, whole := range sampleMessages {
		longer := append(slices.Clone(whole), 'n')
		for n := range len(longer) + 1 {
			if _, err := new(Parser).Parse(0, longer[:n]); (err == nil) != (n == len(whole)) {
				t.Errorf("%q: %v", longer[:n], err)
			}
		}
	}
}

// FuzzParse compares with pglogrepl, which is not safe on what the Parser refuses.
func FuzzParse(f *testing.F) {
	for i, message := range sampleMessages {
		f.Add(sampleMessages[len(sampleMessages)-1-i], message)
	}
	f.Fuzz(func(t *testing.T, earlier, data []byte) {
		var p Parser
		_, _ = p.Parse(0, earlier) // nothing of which may be left over
		got, err := p.Parse(0, data)
		if err != nil || got.Kind == Other {
			return
		}
		reference, err := pglogrepl.Parse(slices.Concat(data, zeros[:])) // it takes a row without columns for too short
		if err != nil {
			t.Fatalf("%q is taken for %+v: %v", data, got, err)
		}
		if logged, ok := reference.(*pglogrepl.LogicalDecodingMessage); ok {
			logged.Transactional = data[1]&1 != 0 // one bit of the flags, which it takes for all
		}
		want := expected(reference)
		if diff := cmp.Diff(&want, got, cmpopts.EquateEmpty()); diff != "" || (want.Before == nil) != (got.Before == nil) {
			t.Errorf("%q: %s", data, diff)
		}
		if begin, ok := reference.(*pglogrepl.BeginMessage); ok && (p.Origin.CommitLSN != uint64(begin.FinalLSN) || p.Origin.TxID != uint64(begin.Xid)) {
			t.Errorf("%+v is read as %+v", begin, p.Origin)
		}
	})
}

func expected(reference pglogrepl.Message) Message {
	switch r := reference.(type) {
	case *pglogrepl.BeginMessage:
		return Message{Kind: Begin}
	case *pglogrepl.CommitMessage:
		return Message{Kind: Commit, Reached: r.TransactionEndLSN}
	case *pglogrepl.InsertMessage:
		return Message{Kind: Changed, Op: envelope.Create, OIDs: []uint32{r.RelationID}, After: expectedRow(r.Tuple, 'N')}
	case *pglogrepl.DeleteMessage:
		return Message{Kind: Changed, Op: envelope.Delete, OIDs: []uint32{r.RelationID}, Before: expectedRow(r.OldTuple, r.OldTupleType)}
	case *pglogrepl.UpdateMessage:
		before, after := expectedRow(r.OldTuple, r.OldTupleType), expectedRow(r.NewTuple, 'N')
		for i, old := range before {
			if r.NewTuple.Columns[i].DataType == 'u' && old.State == envelope.Present {
				after[i] = old
			}
		}
		return Message{Kind: Changed, Op: envelope.Update, OIDs: []uint32{r.RelationID}, Before: before, After: after}
	case *pglogrepl.TruncateMessage:
		return Message{Kind: Truncated, OIDs: r.RelationIDs}
	case *pglogrepl.RelationMessage:
		relation := &Relation{OID: r.RelationID, Schema: r.Namespace, Name: r.RelationName, Identity: r.ReplicaIdentity}
		for _, c := range r.Columns {
			relation.Columns = append(relation.Columns, RelationColumn{Name: c.Name, Type: TypeRef{OID: c.DataType, Modifier: c.TypeModifier}, InIdentity: c.Flags&1 != 0})
		}
		return Message{Kind: Described, Relation: relation}
	case *pglogrepl.LogicalDecodingMessage:
		m := Message{Kind: Logged, Prefix: []byte(r.Prefix), Content: r.Content}
		if !r.Transactional {
			m.Reached = r.LSN
		}
		return m
	default:
		panic(fmt.Sprintf("%T changes no row", r))
	}
}

func expectedRow(tuple *pglogrepl.TupleData, marker byte) envelope.Row {
	if tuple == nil {
		return nil
	}
	row := make(envelope.Row, len(tuple.Columns))
	for i, c := range tuple.Columns {
		if c.DataType == 't' {
			row[i] = envelope.Value{State: envelope.Present, Text: c.Data}
		} else if c.DataType == 'u' || marker == 'K' {
			row[i].State = envelope.Absent
		}
	}
	return row
}
