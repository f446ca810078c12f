package binlog

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
	"github.com/tailrace-cdc/tailrace/source/mysql/value"
)

// capturedEvents returns the events of a binlog file that a real server wrote. testdata/common.sql says how.
func capturedEvents(t testing.TB, mariaDB bool) (events [][]byte) {
	file, err := os.ReadFile("testdata/" + (&Server{MariaDB: mariaDB}).Connector() + ".binlog")
	if err != nil {
		t.Fatal(err)
	}
	for rest := file[len(replication.BinLogFileHeader):]; len(rest) > 0; {
		size := readHeader(rest).size
		events, rest = append(events, rest[:size]), rest[size:]
	}
	return events
}

func bodyOf(event []byte) []byte { return event[headerSize : len(event)-checksumSize] }

// withBody returns a copy of an event that has another type and body, and a size and a checksum to match.
func withBody(event []byte, kind replication.EventType, body []byte) []byte {
	event = slices.Concat(event[:headerSize], body)
	event[4] = byte(kind)
	binary.LittleEndian.PutUint32(event[9:], uint32(len(event)+checksumSize))
	return binary.LittleEndian.AppendUint32(event, crc32.ChecksumIEEE(event))
}

// packets frames events as a server sends them.
func packets(events [][]byte) (wire []byte) {
	for _, event := range events {
		wire = append(append(binary.LittleEndian.AppendUint32(wire, uint32(1+len(event))), mysql.OK_HEADER), event...)
	}
	return wire
}

// newTestStream returns a Stream of some packets. Its Server counts as closed, and so never connects.
func newTestStream(wire []byte, mariaDB, committedOnly bool) *Stream {
	server := &Server{MariaDB: mariaDB, variables: map[string]string{"gtid_mode": "ON"}, control: controlConn{closed: true}}
	st := &Stream{server: server, at: Position{File: "binlog.000004"}, queries: true, tables: map[uint64]*TableMap{}}
	st.dump = &dump{conn: &Conn{client: new(client.Conn)}, reader: bufio.NewReaderSize(bytes.NewReader(wire), readBuffer)}
	st.Origin.Binlog = &st.origin
	if committedOnly {
		st.buffer = newTransactionBuffer(bufferBytes)
	}
	return st
}

// transcribe reads a replication stream up to its first error, as a source does, and returns a line for each DDL
// statement, change and commit.
func transcribe(t testing.TB, wire []byte, mariaDB, committedOnly bool) (lines []string, at Position, err error) {
	st := newTestStream(wire, mariaDB, committedOnly)
	for catalog := ddl.NewCatalog(); err == nil; {
		var e *Event
		switch e, err = st.Next(t.Context()); {
		case err != nil:
		case e.Kind == Statement && catalog.Apply(e.Statement) != nil:
			lines = append(lines, e.Statement.Verb())
		case e.Kind == Commit:
			lines = append(lines, fmt.Sprint([...]string{"commit ", "rollback ", "prepare "}[e.Outcome], string(st.origin.GTID)))
		case e.Kind == Rows && catalog.Tables[e.Table.Name] != nil:
			table := catalog.Tables[e.Table.Name]
			options := value.Options{Charsets: &value.Charsets{Convert: st.server.convert}}
			for i := range table.Columns {
				options.Columns = append(options.Columns, i)
			}
			r := value.NewReader(table, options)
			if err = r.Bind(e.Table.Types, e.Table.Metadata); err == nil {
				err = st.Changes(r, new(envelope.Change), func(c *envelope.Change) error {
					lines = append(lines, rowText(c.Before)+" > "+rowText(c.After))
					return nil
				})
			}
		}
	}
	return lines, st.Position(), err
}

// rowText joins the values that are not NULL.
func rowText(row envelope.Row) string {
	var values []string
	for _, v := range row {
		if v.State == envelope.Present {
			values = append(values, string(v.Text))
		}
	}
	return strings.Join(values, "|")
}

// The rows are those of the scripts in testdata, and the GTIDs are those that SHOW BINLOG EVENTS gave.
func TestCapturedBinlogs(t *testing.T) {
	const uuid = "aed66578-0516-11f2-a7a5-02fc00000001"
	for _, mariaDB := range []bool{false, true} {
		prefix, first, lastGTID, executed := uuid+":", 199, uuid+":label:1", uuid+":1-206:label:1"
		if mariaDB {
			prefix, first, lastGTID, executed = "0-1-", 24, "0-1-32", "0-1-32"
		}
		gtid := func(n int) string { return fmt.Sprint(prefix, first+n) }
		const row = `1|-12.50|é😀|2024-02-29 23:59:59.125|b|{"k": [1, 2.5]}`
		for committedOnly, xa := range map[bool][]string{
			false: {" > 3", "prepare " + gtid(3), "commit " + gtid(4), " > 4", "prepare " + gtid(5), "commit " + gtid(6)},
			true:  {"prepare " + gtid(3), " > 3", "commit " + gtid(3), "prepare " + gtid(5), "commit " + gtid(6)},
		} {
			want := slices.Concat(
				[]string{"CREATE", "commit " + gtid(0), " > " + row, " > 2", "commit " + gtid(1), "2 > 2|7.00", row + " > ", "commit " + gtid(2)},
				xa, []string{" > 5|" + strings.Repeat("z", 280), "commit " + gtid(7), "ALTER", "commit " + lastGTID})
			got, at, err := transcribe(t, packets(capturedEvents(t, mariaDB)), mariaDB, committedOnly)
			if diff := cmp.Diff(want, got); diff != "" || !errors.Is(err, io.EOF) {
				t.Errorf("MariaDB %t, committed only %t: %v\n%s", mariaDB, committedOnly, err, diff)
			}
			if at.String() != "binlog.000005:4" || at.GTIDs != executed {
				t.Errorf("MariaDB %t, committed only %t: the stream ends at %#v", mariaDB, committedOnly, at)
			}
		}
	}
}

func TestAFlippedBitFailsTheChecksum(t *testing.T) {
	events := capturedEvents(t, false)
	for i, event := range events[1:] {
		event[headerSize] ^= 1
		if _, _, err := transcribe(t, packets(events), false, false); !strings.Contains(err.Error(), "checksum") {
			t.Errorf("event %d: %v", 1+i, err)
		}
		event[headerSize] ^= 1
	}
}

// A mutation puts another event in the place of one in a captured binlog.
type mutation struct {
	index int
	kind  replication.EventType
	body  []byte
}

// malformedEvents returns mutations of MySQL's binlog that no server writes.
func malformedEvents(t testing.TB) map[string]mutation {
	const previousGTIDs, gtid, payloadEvent = 1, 2, replication.TRANSACTION_PAYLOAD_EVENT
	events := capturedEvents(t, false)
	payload := slices.IndexFunc(events, func(e []byte) bool { return readHeader(e).kind == payloadEvent })
	compressor, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	compress := func(inner []byte) []byte { return compressor.EncodeAll(inner, []byte{0}) }
	overstated := slices.Clone(events[gtid][:headerSize])
	binary.LittleEndian.PutUint32(overstated[9:], 256<<20)
	nested := slices.Clone(events[payload][:len(events[payload])-checksumSize])
	binary.LittleEndian.PutUint32(nested[9:], uint32(len(nested)))
	return map[string]mutation{
		"an empty tagged GTID":    {gtid, replication.GTID_TAGGED_LOG_EVENT, nil},
		"a tagged GTID of 1 byte": {gtid, replication.GTID_TAGGED_LOG_EVENT, []byte{2}},
		"a GTID without its original timestamp": {
			gtid, replication.GTID_EVENT, append(slices.Clone(bodyOf(events[gtid])[:48]), 0x80),
		},
		"a set of 2^59 intervals": {
			previousGTIDs, replication.PREVIOUS_GTIDS_EVENT, binary.LittleEndian.AppendUint64(slices.Clone(bodyOf(events[previousGTIDs])[:24]), 1<<59-1),
		},
		"an inner event that overstates its size": {payload, payloadEvent, compress(overstated)},
		"a payload within a payload":              {payload, payloadEvent, compress(nested)},
		"a zstd window of 512 MB":                 {payload, payloadEvent, []byte{0, 0x28, 0xb5, 0x2f, 0xfd, 0, 19 << 3, 8, 0, 0, 0}},
	}
}

// transcribeWithin is transcribe with a bound on the memory that it allocates.
func transcribeWithin(t testing.TB, limit int, wire []byte, mariaDB, committedOnly bool) ([]string, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	lines, _, err := transcribe(t, wire, mariaDB, committedOnly)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(limit) {
		t.Errorf("a stream of %d bytes took %d of memory", len(wire), allocated)
	}
	return lines, err
}

// memoryLimit leaves room for one packet of the largest size, which is allocated before it is read.
const memoryLimit = 48 << 20

func TestMalformedEventsAreRejected(t *testing.T) {
	for name, m := range malformedEvents(t) {
		t.Run(name, func(t *testing.T) {
			events := capturedEvents(t, false)
			events[m.index] = withBody(events[m.index], m.kind, m.body)
			if _, err := transcribeWithin(t, memoryLimit, packets(events), false, false); err.Error() != errMalformed.Error() {
				t.Errorf("got %v", err)
			}
		})
	}
}

// FuzzEvent replaces one event of a captured binlog. The stream must end without a panic and in bounded memory, and
// must give all that it gives for the events before that one.
func FuzzEvent(f *testing.F) {
	captured := map[bool][][]byte{false: capturedEvents(f, false), true: capturedEvents(f, true)}
	for _, mariaDB := range []bool{false, true} {
		for i, event := range captured[mariaDB] {
			f.Add(mariaDB, i%2 == 0, uint8(i), event[4], bodyOf(event))
		}
	}
	for _, m := range malformedEvents(f) {
		f.Add(false, false, uint8(m.index), byte(m.kind), m.body)
	}
	f.Fuzz(func(t *testing.T, mariaDB, committedOnly bool, index, kind uint8, body []byte) {
		events := slices.Clone(captured[mariaDB])
		i, limit := int(index)%len(events), memoryLimit+2000*len(body)
		if replication.EventType(kind) == replication.TRANSACTION_PAYLOAD_EVENT {
			limit += 2 * maxZstdWindow
		}
		events[i] = withBody(events[i], replication.EventType(kind), body)
		want, _, _ := transcribe(t, packets(events[:i]), mariaDB, committedOnly)
		got, _ := transcribeWithin(t, limit, packets(events), mariaDB, committedOnly)
		if !slices.Equal(got[:min(len(got), len(want))], want) {
			t.Errorf("got %q, which does not start with %q", got, want)
		}
	})
}

// FuzzPackets reads any bytes as the framing and the headers of a stream, which must end in bounded memory.
func FuzzPackets(f *testing.F) {
	for _, mariaDB := range []bool{false, true} {
		events := capturedEvents(f, mariaDB)
		f.Add(mariaDB, packets(events[:9]))
		f.Add(mariaDB, packets(events[1:9])) // Without the format description, no checksum is expected.
	}
	f.Add(false, []byte("\x0d\x00\x00\x00\xff\xd4\x04#HY000gone"))
	f.Add(false, []byte("\x04\x00\x00\x00\xff\xd4\x04#"))
	f.Add(false, []byte("\xff\xff\xff\x00\x00"))
	f.Fuzz(func(t *testing.T, mariaDB bool, wire []byte) {
		_, _ = transcribeWithin(t, memoryLimit+2000*len(wire), wire, mariaDB, true) // Every stream ends in an error.
	})
}

// FuzzTableMap compares a table map with what go-mysql reads in it.
func FuzzTableMap(f *testing.F) {
	events := capturedEvents(f, false)
	for _, event := range slices.Concat(events, capturedEvents(f, true)) {
		if readHeader(event).kind == replication.TABLE_MAP_EVENT {
			f.Add(bodyOf(event))
		}
	}
	parser := replication.NewBinlogParser()
	parser.SetTableMapOptionalMetaDecodeFunc(func([]byte) error { return nil })
	if _, err := parser.Parse(events[0]); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		st := &Stream{server: &Server{variables: map[string]string{"lower_case_table_names": "0"}}, tables: map[uint64]*TableMap{}}
		if st.readTableMap(body) != nil {
			return
		}
		var parsed *replication.BinlogEvent
		if safely(func() (err error) {
			parsed, err = parser.Parse(withBody(events[0], replication.TABLE_MAP_EVENT, body))
			return err
		}) != nil {
			return // go-mysql also reads the metadata and the bitmap after it.
		}
		theirs := parsed.Event.(*replication.TableMapEvent)
		ours := st.tables[theirs.TableID]
		if ours == nil || ours.Database != string(theirs.Schema) || ours.Table != string(theirs.Table) || !bytes.Equal(ours.Types, theirs.ColumnType) {
			t.Errorf("%x gives %+v, and go-mysql gives %+v", body, ours, theirs)
		}
	})
}

func TestALargeEventInACompressedTransactionIsReadWhole(t *testing.T) {
	body := bytes.Repeat([]byte("0123456789"), readBuffer/2)
	event := slices.Concat(make([]byte, headerSize), body)
	binary.LittleEndian.PutUint32(event[9:], uint32(len(event)))
	compressor, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	var st Stream
	if err := st.startPayload(compressor.EncodeAll(slices.Concat(event, event), []byte{0})); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, got, err := st.readInner(); err != nil || !bytes.Equal(got, body) {
			t.Fatalf("got %d of %d bytes: %v", len(got), len(body), err)
		}
	}
	if _, _, err := st.readInner(); !errors.Is(err, io.EOF) {
		t.Errorf("after the last event: %v", err)
	}
}

func TestReadingATransactionDoesNotAllocate(t *testing.T) {
	const runs = 100
	for _, mariaDB := range []bool{false, true} {
		events := capturedEvents(t, mariaDB)
		end := slices.IndexFunc(events, func(e []byte) bool { return readHeader(e).kind == replication.XID_EVENT })
		// Both servers wrote that transaction as five events.
		st := newTestStream(packets(slices.Concat(events[:1], slices.Repeat(events[end-4:end+1], 1+runs))), mariaDB, true)
		allocations := testing.AllocsPerRun(runs, func() {
			for kind := none; kind != Commit; {
				e, err := st.Next(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				kind = e.Kind
			}
		})
		if allocations > 0 {
			t.Errorf("MariaDB %t: %v allocations", mariaDB, allocations)
		}
	}
}
