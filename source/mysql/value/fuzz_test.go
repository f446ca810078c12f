package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zlib"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// maxJSONGrowth bounds the text of each byte of binary JSON. In Debezium's layout, a double has up to 770 characters.
const maxJSONGrowth = 100

var wellFormed = map[envelope.Kind]*regexp.Regexp{
	envelope.Decimal:     regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`),
	envelope.Bytes:       regexp.MustCompile(`^\\x([0-9a-f]{2})*$`),
	envelope.Date:        regexp.MustCompile(`^(-infinity|\d{4}-\d\d-\d\d)$`),
	envelope.Interval:    regexp.MustCompile(`^-?\d{2,3}:\d\d:\d\d(\.\d{1,6})?$`),
	envelope.Timestamp:   regexp.MustCompile(`^(-infinity|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{0,5}[1-9])?)$`),
	envelope.TimestampTZ: regexp.MustCompile(`^(-infinity|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{0,5}[1-9])?\+00)$`),
}

// FuzzValue decodes any bytes, under any table map, as a column of one of the samples. What is not rejected must be
// well-formed text of the column's Kind, and a number or a time must be the one that go-mysql decodes.
func FuzzValue(f *testing.F) {
	var tables []*ddl.Table
	for i, s := range slices.Concat(readSamples(f), malformed(f)) {
		tables = append(tables, tableOf(f, s.definition))
		f.Add(uint8(i), s.tableMap, s.raw)
	}
	f.Fuzz(func(t *testing.T, column uint8, tableMap, raw []byte) {
		if len(tableMap) == 0 {
			return
		}
		table := tables[int(column)%len(tables)]
		text, size, err := decode(table, tableMap, raw, false)
		if err != nil {
			return
		}
		c := &table.Columns[0]
		if form := wellFormed[Describe(c).Type.Kind]; !utf8.ValidString(text) || (form != nil && !form.MatchString(text)) {
			t.Fatalf("%s %x gives the malformed text %q", c.Type, raw, text)
		}
		if tableMap[0] == mysql.MYSQL_TYPE_JSON && !json.Valid([]byte(text)) {
			t.Fatalf("%x gives %q, which is not JSON", raw, text)
		}
		if !agreesWithLibrary(t, c, tableMap, raw[:size], text) {
			t.Errorf("%s %x %x gives %q, and go-mysql gives %v", c.Type, tableMap, raw[:size], text, decodeWithLibrary(t, tableMap, raw[:size]))
		}
	})
}

func decodeWithLibrary(t *testing.T, tableMap, raw []byte) any {
	var pair [2]byte
	copy(pair[:], tableMap[1:])
	metadata := uint16(pair[0])
	switch tableMap[0] {
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		metadata = metadata<<8 | uint16(pair[1])
	case mysql.MYSQL_TYPE_BIT:
		metadata |= uint16(pair[1]) << 8
	}
	event := replication.RowsEvent{
		ColumnCount: 1, ColumnBitmap1: []byte{1},
		Table: &replication.TableMapEvent{ColumnCount: 1, ColumnType: tableMap[:1], ColumnMeta: []uint16{metadata}},
	}
	if err := event.DecodeData(0, rowImage(raw)); err != nil || len(event.Rows) != 1 {
		t.Fatalf("go-mysql reads %d values in %x %x: %v", len(event.Rows), tableMap, raw, err)
	}
	return event.Rows[0][0]
}

var libraryTime = regexp.MustCompile(`^(\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?|-?\d{2,3}:\d\d:\d\d)(\.\d+)?$`)

// agreesWithLibrary reports true also for a value that it does not compare, such as a TIMESTAMP, which go-mysql prints
// in the local zone.
func agreesWithLibrary(t *testing.T, c *ddl.Column, tableMap, raw []byte, text string) bool {
	switch c.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "year", "decimal", "bit":
		theirs := fmt.Sprint(decodeWithLibrary(t, tableMap, raw))
		if n, _ := strconv.ParseInt(theirs, 10, 64); c.Unsigned || c.Type == "bit" { // go-mysql reads these as signed.
			theirs = strconv.FormatUint(uint64(n)&(math.MaxUint64>>(64-8*len(raw))), 10)
		}
		return text == theirs
	case "float", "double":
		ours, err := strconv.ParseFloat(text, 8*len(raw))
		return err == nil && strconv.FormatFloat(ours, 'g', -1, 8*len(raw)) == fmt.Sprint(decodeWithLibrary(t, tableMap, raw))
	case "date", "datetime", "time":
		theirs := fmt.Sprint(decodeWithLibrary(t, tableMap, raw))
		ourSeconds, ourFraction, _ := strings.Cut(text, ".")
		theirSeconds, theirFraction, hasFraction := strings.Cut(theirs, ".")
		// A field that is out of range has no right text.
		if text == zeroDate || !libraryTime.MatchString(theirs) || (hasFraction && len(theirFraction) != int(tableMap[1])) || (c.Type == "datetime" && raw[0] < 0x80) {
			return true
		}
		return ourSeconds == theirSeconds && strings.HasPrefix(ourFraction+"000000", theirFraction)
	default:
		return true
	}
}

// FuzzJSON checks that binary JSON is rejected, or gives valid JSON of a bounded size in both layouts.
func FuzzJSON(f *testing.F) {
	for _, s := range slices.Concat(readSamples(f), malformed(f)) {
		if s.tableMap[0] == mysql.MYSQL_TYPE_JSON {
			f.Add(s.raw[s.tableMap[1]:])
		}
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		server, err := appendJSON(nil, raw, false)
		debezium, debeziumErr := appendJSON(nil, raw, true)
		if (err == nil) != (debeziumErr == nil) {
			t.Fatalf("%x is rejected in only one layout: %v, %v", raw, err, debeziumErr)
		}
		if err != nil {
			return
		}
		if len(server) > maxJSONGrowth*(1+len(raw)) || len(debezium) > maxJSONGrowth*(1+len(raw)) {
			t.Fatalf("%d bytes give texts of %d and %d", len(raw), len(server), len(debezium))
		}
		var documents [2]any
		if !json.Valid(server) || !json.Valid(debezium) {
			t.Fatalf("%x gives %s and %s", raw, server, debezium)
		}
		_, _ = json.Unmarshal(server, &documents[0]), json.Unmarshal(debezium, &documents[1]) // A decimal may overflow a float64.
		if fmt.Sprint(documents[0]) != fmt.Sprint(documents[1]) {
			t.Errorf("%x gives %s and %s, which differ", raw, server, debezium)
		}
	})
}

// FuzzInflate checks that compressed data gives exactly its declared size, and never takes much more memory than that.
func FuzzInflate(f *testing.F) {
	for _, s := range readSamples(f) {
		if strings.Contains(s.definition, "COMPRESSED") {
			f.Add(s.raw[2:])
		}
	}
	understated := bytes.NewBuffer([]byte{0x81, 1})
	w := zlib.NewWriter(understated)
	_, _ = w.Write(make([]byte, 8<<20)) // A bytes.Buffer does not fail.
	_ = w.Close()
	f.Add(understated.Bytes())
	f.Add([]byte{0x8c, 0x3f, 0xff, 0xff, 0xff, 0x03, 0x00}) // It declares a gigabyte, and holds nothing.

	f.Fuzz(func(t *testing.T, packed []byte) {
		var declared uint64
		if len(packed) > 0 {
			declared = bigEndian(packed[1:min(len(packed), 1+int(packed[0]&7))])
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		plain, err := Inflate(packed)
		runtime.ReadMemStats(&after)
		if err == nil && uint64(len(plain)) != declared {
			t.Errorf("got %d bytes of a declared %d", len(plain), declared)
		}
		const maxDeflateRatio = 1032
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20+8*min(declared, maxDeflateRatio*uint64(len(packed))) {
			t.Errorf("%d bytes that declare %d took %d of memory", len(packed), declared, allocated)
		}
	})
}
