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

// A Scan calls each for every row of a source's table, as a snapshot delivers it.
type Scan func(ctx context.Context, each func(envelope.Row) error) error

// NeedsScan reports whether the source's SQL cannot do its side of the next step. It has neither the hash key, nor the
// row filter, nor the conversions of --column-types, and a Patch takes whole rows.
func (c *Comparison) NeedsScan() bool {
	return c.patch != nil || c.keep != nil || slices.ContainsFunc(c.table.Columns, isComputed)
}

// isComputed reports whether a mirror computes a column's values from the source's.
func isComputed(c envelope.Column) bool { return c.Type.IsHashed() || isConverted(c) }

func isConverted(c envelope.Column) bool { return c.Mapped != nil && c.Mapped.Rule != "" }

// ScanCondition returns a condition on the table t that every row meets which the next Scan has to have, or "".
func (c *Comparison) ScanCondition(engine SourceEngine) string {
	if slices.ContainsFunc(c.identity(), func(i int) bool { return isComputed(c.table.Columns[i]) }) {
		return ""
	}
	return c.isSuspect(c.sourceSide(engine))
}

// ScanSource is ReadSource for a source that does not compute canonical text or hashes itself. Its rows are fetched,
// and hashed in this process.
func (c *Comparison) ScanSource(ctx context.Context, scan Scan) error {
	if c.patch != nil {
		return c.scanSuspects(ctx, scan, c.patch.take)
	}
	if c.suspect != nil {
		return c.matchSource(func(each func(row) error) error {
			return c.scanSuspects(ctx, scan, func(r row, _ envelope.Row) error { return each(r) })
		})
	}
	totals, hashed := bucketTotals{}, new(big.Int)
	err := c.scanMirrored(ctx, scan, func(_, stored envelope.Row) error {
		texts := c.canonicalRow(stored)
		hashed.SetString(hashOf(texts)[:15], 16)
		totals.add(c.bucketOf(texts), 1, hashed)
		return nil
	})
	if err == nil {
		c.compareSums(totals.sums())
	}
	return err
}

// scanMirrored calls each for the rows that pass the row filter, both as they are delivered and with the types that the
// mirror stores. A value that cannot be converted stays as it is, and so differs from the mirror's.
func (c *Comparison) scanMirrored(ctx context.Context, scan Scan, each func(delivered, stored envelope.Row) error) error {
	converters := map[int]typemap.ConvertFunc{}
	for i, column := range c.table.Columns {
		if isConverted(column) {
			converters[i] = typemap.Converter(column)
		}
	}
	var stored envelope.Row
	return scan(ctx, func(delivered envelope.Row) error {
		if c.keep != nil && !c.keep(delivered) {
			return nil
		}
		stored = append(stored[:0], delivered...)
		for i, convert := range converters {
			if stored[i].State != envelope.Present {
				continue
			}
			if text, err := convert(stored[i].Text); err == nil {
				stored[i].Text = text
			}
		}
		return each(delivered, stored)
	})
}

// scanSuspects calls each for the rows of the suspect buckets, both as they are compared and as they are delivered.
func (c *Comparison) scanSuspects(ctx context.Context, scan Scan, each func(row, envelope.Row) error) error {
	normalizers := make([]func(string) string, len(c.kinds))
	for i := range normalizers {
		normalizers[i] = c.normalizer(i, true)
	}
	return c.scanMirrored(ctx, scan, func(delivered, stored envelope.Row) error {
		texts := c.canonicalRow(stored)
		r := row{Bucket: c.bucketOf(texts), Values: make([]uint64, len(stored))}
		if _, suspect := slices.BinarySearch(c.suspect, r.Bucket); !suspect && len(c.suspect) <= listedBuckets {
			return nil
		}
		for i, value := range stored {
			if text := texts[i]; value.State != envelope.Null {
				if c.isInexact(i) {
					text = string(value.Text)
				}
				r.Values[i] = maphash.String(seed, normalizers[i](text))
			}
		}
		r.Name, c.Fetched = c.name(func(_, column int) *string { return shorten(stored[column]) }), c.Fetched+1
		return each(r, delivered)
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
		if !c.isInexact(i) {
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

// canonicalValue computes in Go what Engine.CanonicalText computes in SQL.
func (c *Comparison) canonicalValue(column int, text []byte) string {
	switch kind := c.kinds[column]; kind {
	case envelope.Text, envelope.UUID:
		return digestOf(text)
	case envelope.Bytes:
		return digestOf(bytes.TrimPrefix(text, []byte(`\x`)))
	case envelope.JSON:
		return digestOf(c.mirroredDocument(column, text))
	case envelope.Decimal:
		digits, negative := strings.CutPrefix(string(text), "-")
		if digits = strings.TrimLeft(digits, "0"); c.ignoresScale(column) {
			digits = TrimScale(digits)
		}
		if negative {
			return "-" + digits
		}
		return digits
	case envelope.Float32, envelope.Float64:
		return canonicalFloat(text)
	case envelope.Date, envelope.Time, envelope.Timestamp, envelope.TimestampTZ:
		return canonicalMoment(kind, text)
	default:
		return string(text)
	}
}

func canonicalFloat(text []byte) string {
	switch f, _ := strconv.ParseFloat(string(text), 64); {
	case f == 0:
		return "0"
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	default:
		power := int(min(1023, math.Floor(math.Log2(math.Abs(f))+0.37)))
		return fmt.Sprint(power, ":", int64(math.Ldexp(f, 54-power)))
	}
}

func canonicalMoment(kind envelope.Kind, text []byte) string {
	first, last := Ends(kind)
	switch n, finite := kind.Epoch(text); {
	case finite && (kind != envelope.Time || !bytes.HasPrefix(text, []byte("24:"))):
		return strconv.FormatInt(n, 10)
	case string(text) == "infinity", kind == envelope.Time:
		return last
	default:
		return first
	}
}

// mirroredDocument returns the text that the mirror has of a JSON document. It is right for most documents. A row for
// which it is wrong is fetched, and compared by value.
func (c *Comparison) mirroredDocument(column int, text []byte) []byte {
	text = typemap.DocumentEncoder(c.table.Columns[column].TargetType())(text)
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
