package verify

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// A Scan calls each for every row of a source's table.
type Scan func(ctx context.Context, each func(envelope.Row) error) error

// ScanSource is ReadSource for a source that cannot compute canonical text or hashes itself. Every row is fetched, and
// hashed in this process.
func (c *Comparison) ScanSource(ctx context.Context, scan Scan) error {
	if c.suspect != nil {
		return c.matchSource(func(each func(row) error) error { return c.scanSuspects(ctx, scan, each) })
	}
	totals, hashed := bucketTotals{}, new(big.Int)
	err := scan(ctx, func(values envelope.Row) error {
		texts := c.canonicalRow(values)
		hashed.SetString(hashOf(texts)[:15], 16)
		totals.add(c.bucketOf(texts), 1, hashed)
		return nil
	})
	if err == nil {
		c.compareSums(totals.sums())
	}
	return err
}

// scanSuspects calls each for the rows of the suspect buckets.
func (c *Comparison) scanSuspects(ctx context.Context, scan Scan, each func(row) error) error {
	normalizers := make([]func(string) string, len(c.kinds))
	for i := range normalizers {
		normalizers[i] = c.normalizer(i, true)
	}
	return scan(ctx, func(values envelope.Row) error {
		texts := c.canonicalRow(values)
		r := row{Bucket: c.bucketOf(texts), Values: make([]uint64, len(values))}
		if _, suspect := slices.BinarySearch(c.suspect, r.Bucket); !suspect && len(c.suspect) <= listedBuckets {
			return nil
		}
		for i, value := range values {
			if text := texts[i]; value.State != envelope.Null {
				if isInexact(c.kinds[i]) {
					text = string(value.Text)
				}
				r.Values[i] = maphash.String(seed, normalizers[i](text))
			}
		}
		r.Name, c.Fetched = c.name(func(_, column int) *string { return shorten(values[column]) }), c.Fetched+1
		return each(r)
	})
}

func shorten(v envelope.Value) *string {
	if v.State == envelope.Null {
		return nil
	}
	return new(fmt.Sprintf("%.80s", v.Text))
}

func (c *Comparison) bucketOf(texts []string) string {
	var identifying []string
	for _, i := range c.identity() {
		if !isInexact(c.kinds[i]) {
			identifying = append(identifying, texts[i])
		}
	}
	return hashOf(identifying)[:c.digits]
}

// hashOf computes in Go what Engine.hash computes in SQL.
func hashOf(texts []string) string {
	return digestOf([]byte(strings.Join(append([]string{""}, texts...), "|")))
}

func digestOf(text []byte) string {
	sum := md5.Sum(text)
	return hex.EncodeToString(sum[:])
}

func (c *Comparison) canonicalRow(values envelope.Row) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = "~"
		if value.State != envelope.Null {
			texts[i] = c.canonicalValue(i, value.Text)
		}
	}
	return texts
}

// canonicalValue computes in Go what Engine.CanonicalText computes in SQL. It covers the kinds of value that MySQL has.
func (c *Comparison) canonicalValue(column int, text []byte) string {
	switch kind := c.kinds[column]; kind {
	case envelope.Text, envelope.UUID:
		return digestOf(text)
	case envelope.Bytes:
		return digestOf(bytes.TrimPrefix(text, []byte(`\x`)))
	case envelope.JSON:
		return digestOf(c.mirroredDocument(column, text))
	case envelope.Decimal:
		digits, negative := bytes.CutPrefix(text, []byte("-"))
		digits = bytes.TrimLeft(digits, "0")
		if negative {
			return "-" + string(digits)
		}
		return string(digits)
	case envelope.Float32, envelope.Float64:
		f, _ := strconv.ParseFloat(string(text), 64)
		if f == 0 {
			return "0"
		}
		power := int(min(1023, math.Floor(math.Log2(math.Abs(f))+0.37)))
		return fmt.Sprint(power, ":", int64(math.Ldexp(f, 54-power)))
	case envelope.Date, envelope.Timestamp, envelope.TimestampTZ:
		if n, finite := kind.Epoch(text); finite {
			return strconv.FormatInt(n, 10)
		} else if kind == envelope.Date {
			return FirstDay
		}
		return FirstMicros
	default:
		return string(text)
	}
}

// mirroredDocument returns the text that the mirror has of a JSON document. It is right for most documents. A row for
// which it is wrong is fetched, and compared by value.
func (c *Comparison) mirroredDocument(column int, text []byte) []byte {
	text = typemap.DocumentEncoder(c.table.Columns[column].Type)(text)
	if !c.engine.Reorders {
		return text
	}
	var tree any
	var compact bytes.Buffer
	decoder, encoder := json.NewDecoder(bytes.NewReader(text)), json.NewEncoder(&compact)
	decoder.UseNumber()
	encoder.SetEscapeHTML(false)
	if decoder.Decode(&tree) != nil || encoder.Encode(tree) != nil {
		return text
	}
	return bytes.TrimSpace(compact.Bytes())
}
