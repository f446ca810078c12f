package value

import (
	"encoding/hex"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A sample is a line of testdata/mysql.tsv (MySQL 8.4) or testdata/mariadb.tsv (MariaDB 10.11). The server inserted a
// literal into a table of one column. The line has the column's definition, the literal, the type and metadata of the
// table map, the value's bytes in the rows event, and the text that a SELECT gave, with ␊ for a line feed.
//
// Where the Kind's text is not the server's own, the SELECT made it: bytes are \x and LOWER(HEX(v)), a BIT or a YEAR is
// v+0, a FLOAT is v+0e0, a DATETIME or TIMESTAMP has the zeros at the end of its fraction trimmed, and a TIMESTAMP has
// +00 appended.
type sample struct {
	definition, literal string
	tableMap, raw       []byte
	text                string
}

func fromHex(t testing.TB, text string) []byte {
	raw, err := hex.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func readSamples(t testing.TB) (samples []sample) {
	for _, path := range []string{"testdata/mysql.tsv", "testdata/mariadb.tsv"} {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(content)) {
			f := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
			samples = append(samples, sample{f[0], f[1], fromHex(t, f[2]), fromHex(t, f[3]), strings.ReplaceAll(f[4], "␊", "\n")})
		}
	}
	return samples
}

func tableOf(t testing.TB, definition string) *ddl.Table {
	table, err := ddl.ParseTable("CREATE TABLE t (v "+definition+") CHARSET utf8mb4", ddl.Session{Database: "d"})
	if err != nil {
		t.Fatalf("%s: %v", definition, err)
	}
	return table
}

// convert stands in for the server's CONVERT, which gives a question mark for what is not one whole character.
func convert(charset string, raw []byte) ([]byte, error) {
	encoding, err := htmlindex.Get(strings.Replace(charset, "utf16", "utf-16be", 1))
	if err != nil {
		return nil, err
	}
	text, err := encoding.NewDecoder().Bytes(raw)
	if runes := []rune(string(text)); len(runes) != 1 || runes[0] == '\uFFFD' {
		text = []byte("?")
	}
	return text, err
}

// bind returns a Reader for a table of one column. tableMap is the column's type, followed by its metadata.
func bind(table *ddl.Table, tableMap []byte, debezium bool) (*Reader, error) {
	r := NewReader(table, Options{Columns: []int{0}, Charsets: &Charsets{Convert: convert}, Debezium: debezium})
	return r, r.Bind(tableMap[:1], tableMap[1:])
}

// rowImage puts the bitmap of NULLs before a value.
func rowImage(raw []byte) []byte { return append([]byte{0}, raw...) }

// decode returns the text of the first value in raw, and how many bytes that value has.
func decode(table *ddl.Table, tableMap, raw []byte, debezium bool) (text string, size int, err error) {
	r, err := bind(table, tableMap, debezium)
	if err != nil {
		return "", 0, err
	}
	row, rest, err := r.DecodeBinlogRow(rowImage(raw), []byte{1})
	if err != nil {
		return "", 0, err
	}
	return string(row[0].Text), len(raw) - len(rest), nil
}

func TestValuesHaveTheServersText(t *testing.T) {
	for _, s := range readSamples(t) {
		table := tableOf(t, s.definition)
		got, size, err := decode(table, s.tableMap, s.raw, false)
		equal := got == s.text
		if bits := map[string]int{"FLOAT": 32, "DOUBLE": 64}[s.definition]; bits != 0 { // The notation is Postgres's.
			ours, _ := strconv.ParseFloat(got, bits)
			theirs, _ := strconv.ParseFloat(s.text, 64)
			equal = ours == theirs
		}
		if err != nil || !equal || size != len(s.raw) {
			t.Errorf("%s %s: got %q from %d of %d bytes, want %q: %v", s.definition, s.literal, got, size, len(s.raw), s.text, err)
		}
		for n := range len(s.raw) {
			if _, _, err := decode(table, s.tableMap, s.raw[:n], false); !errors.Is(err, errTruncated) {
				t.Errorf("%s %s: its first %d bytes give %v", s.definition, s.literal, n, err)
			}
		}
	}
}

func TestDecodingAValueDoesNotAllocate(t *testing.T) {
	for _, s := range readSamples(t) {
		if strings.Contains(s.definition, "COMPRESSED") || s.definition == "UUID" {
			continue
		}
		r, err := bind(tableOf(t, s.definition), s.tableMap, false)
		image, bitmap := rowImage(s.raw), []byte{1}
		allocations := testing.AllocsPerRun(100, func() { _, _, err = r.DecodeBinlogRow(image, bitmap) })
		if err != nil || allocations > 0 {
			t.Errorf("%s %s: %v allocations: %v", s.definition, s.literal, allocations, err)
		}
	}
}

func TestDatesThatNoCalendarHas(t *testing.T) {
	// A DATE is year<<9 | month<<5 | day, little-endian. An empty text stands for an UnrepresentableError.
	for _, c := range []struct{ definition, tableMap, raw, mirror, debezium string }{
		{"DATE", "0a", "000000", zeroDate, zeroDate},
		{"DATETIME", "1200", "8000000000", zeroDate, zeroDate},
		{"TIMESTAMP", "1100", "00000000", zeroDate, zeroDate},
		{"DATE", "0a", "5ed00f", "", zeroDate}, // 2024-02-30
		{"DATE", "0a", "01d00f", "", zeroDate}, // 2024-00-01
	} {
		for debezium, want := range map[bool]string{false: c.mirror, true: c.debezium} {
			got, _, err := decode(tableOf(t, c.definition), fromHex(t, c.tableMap), fromHex(t, c.raw), debezium)
			if got != want || IsUnrepresentable(err) != (want == "") {
				t.Errorf("%s %s, Debezium %t: got %q, %v", c.definition, c.raw, debezium, got, err)
			}
		}
	}
}

// malformed returns values that no server writes. Their literal says what is wrong with them.
func malformed(t testing.TB) (samples []sample) {
	// Each array has two entries that point at the next array, so the text would double at each level.
	shared := "00000400"
	for range 20 {
		shared = "02000000" + "020a00" + "020a00" + shared
	}
	for _, c := range [][4]string{
		{"JSON", "arrays that share their elements", "f501", "cd02" + shared},
		{"JSON", "a double that is NaN", "f501", "090b000000000000f87f"},
		{"JSON", "a double that is infinite", "f501", "090b000000000000f07f"},
		{"JSON", "an unknown literal", "f501", "020403"},
		{"JSON", "a decimal with a digit of 100", "f501", "060ff6030100e4"},
		{"JSON", "four billion elements", "f501", "0903ffffffff08000000"},
		{"JSON", "a string longer than the value", "f501", "0a0cffffffffffffffff7f"},
		{"DECIMAL(9,0)", "nine digits that are a billion", "f60900", "bb9aca00"},
		{"FLOAT", "a float of two bytes", "0402", "0000"},
		{"TIME(6)", "twenty digits after the second", "1314", "80000000000000000000000000"},
		{"BLOB", "a length of no bytes", "fc00", ""},
		{"BLOB", "a length of four billion", "fc04", "ffffffff00"},
		{"ENUM('a')", "the second of one label", "fef701", "02"},
		{"TEXT", "bytes that are not UTF-8", "fc02", "0100ff"},
		{"TEXT CHARSET sjis", "half a character", "fc02", "010093"},
	} {
		samples = append(samples, sample{definition: c[0], literal: c[1], tableMap: fromHex(t, c[2]), raw: fromHex(t, c[3])})
	}
	return samples
}

func TestMalformedValuesAreRejected(t *testing.T) {
	for _, s := range malformed(t) {
		if got, _, err := decode(tableOf(t, s.definition), s.tableMap, s.raw, false); err == nil {
			t.Errorf("%s with %s gives %.40q, of %d bytes", s.definition, s.literal, got, len(got))
		}
	}
}
