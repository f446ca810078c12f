// Package verify compares a source's table with its mirror.
//
// Each side first turns its values into canonical text, sums the hashes of its rows in buckets, by the hash of the key,
// and sends only the sums. The rows of the buckets that differ are then fetched, and only those rows decide the result.
// So a value whose canonical text differs between two engines costs time, but raises no false alarm. The two steps need
// not be at the same position. In each step the mirror is read first, so it has to pause only while its own side is
// read.
//
// A source that cannot compute what its mirror stores, as for a hashed column, sends all its rows instead, and this
// process does its part.
//
// The SQL that is particular to a database is an Engine, in the verify.go of that database's tree.
package verify

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

// A Relation is one side's rows. It runs the query that is made from the relation's name, and calls each for every row
// of the result. A source may run the query once for each part of its table.
type Relation func(ctx context.Context, query func(from string) string, width int, each func([]*string) error) error

// Mirrored is the mirror's side of a table.
type Mirrored struct {
	Engine *Engine
	// Columns are the quoted names of the mirror's columns, in the order of the source's columns.
	Columns []string
	Rows    Relation
}

// A Comparison compares one table. A step is ReadMirror and then ReadSource, both at one position. Steps are repeated
// until the Comparison is Done.
type Comparison struct {
	// Rows counts the source's rows, and Fetched the rows that were fetched from either side.
	Rows, Fetched int64
	// Differences names some rows, and Unnamed counts the rest.
	Differences []string
	Unnamed     int64
	Done        bool

	table  *envelope.Table
	keep   func(envelope.Row) bool // the table's row filter, or nil
	kinds  []envelope.Kind         // the kind that the mirror stores for each column
	engine *Engine
	digits int // the hexadecimal digits in a bucket's name

	sums    map[string]string // the mirror's sum of each bucket
	suspect []string          // the buckets whose sums differ
	spool   *spool            // the mirror's rows in the suspect buckets

	differing differing
	patch     *Patch // nil until BeginPatch
}

// New starts the comparison of a table as a checkpoint lists it. keep is the table's row filter, or nil.
func New(t *envelope.Table, keep func(envelope.Row) bool) *Comparison {
	c := &Comparison{table: t, keep: keep}
	for i := range t.Columns {
		c.kinds = append(c.kinds, StoredKind(t, i))
	}
	return c
}

// StoredKind returns the kind that a mirror stores for a table's i-th column.
func StoredKind(t *envelope.Table, i int) envelope.Kind {
	return typemap.StagedKind(t.Columns[i].TargetType(), slices.Contains(t.Key, i))
}

// Close deletes what has been fetched.
func (c *Comparison) Close() {
	if c.spool != nil {
		c.spool.close()
	}
	c.spool = nil
}

// A side is an engine, and the expression of each column there.
type side struct {
	*Engine
	columns []string
	// source is nil on the mirror's side.
	source *SourceEngine
}

func (m Mirrored) side() side { return side{Engine: m.Engine, columns: m.Columns} }

// ReadMirror reads the mirror's side of a step. It may be repeated, if the mirror did not stay paused.
func (c *Comparison) ReadMirror(ctx context.Context, m Mirrored) (err error) {
	c.engine = m.Engine
	if c.suspect != nil {
		return c.fetchMirror(ctx, m)
	}
	var rows int64
	err = m.Rows(ctx, func(from string) string { return "SELECT CAST(COUNT(*) AS VARCHAR) FROM " + from }, 1, func(row []*string) (err error) {
		rows, err = strconv.ParseInt(*row[0], 10, 64)
		return err
	})
	if err != nil {
		return err
	}
	// With about as many buckets as each bucket has rows, both the list of sums and a single bucket stay small.
	const mostDigits = 4
	for c.digits = 1; c.digits < mostDigits && rows > 1<<(8*c.digits); {
		c.digits++
	}
	c.sums, _, err = c.sum(ctx, m.side(), m.Rows)
	return err
}

// ReadSource completes a step, in a source that hashes its own rows. It is not for a step that NeedsScan.
func (c *Comparison) ReadSource(ctx context.Context, engine SourceEngine, rows Relation) error {
	source := c.sourceSide(engine)
	if c.suspect != nil {
		return c.matchSource(func(each func(row) error) error {
			return c.fetch(ctx, source, rows, nil, func(r row, _ []*string) error { return each(r) })
		})
	}
	sums, count, err := c.sum(ctx, source, rows)
	if err == nil {
		c.compareSums(sums, count)
	}
	return err
}

func (c *Comparison) sourceSide(engine SourceEngine) side {
	source := side{Engine: engine.Engine, source: &engine}
	for i, column := range c.table.Columns {
		source.columns = append(source.columns, engine.Column(column, c.kinds[i]))
	}
	return source
}

// canonicalText returns an expression for the canonical text of a column of any kind but JSON.
func (c *Comparison) canonicalText(s side, column int) string {
	text := s.CanonicalText(c.kinds[column], s.columns[column])
	if c.ignoresScale(column) && s.source == nil {
		return Substitute(trimScaleSQL, text)
	}
	return text
}

// ignoresScale reports whether a column is a decimal whose scale in the mirror is not that of the source's values.
func (c *Comparison) ignoresScale(column int) bool {
	return c.kinds[column] == envelope.Decimal && c.table.Columns[column].Mapped != nil
}

// compareSums compares the source's sums with the mirror's, and records the buckets that differ as suspect.
func (c *Comparison) compareSums(sums map[string]string, count int64) {
	for bucket, sum := range c.sums {
		if sums[bucket] == sum {
			delete(sums, bucket)
		} else {
			sums[bucket] = ""
		}
	}
	c.Rows, c.Done, c.sums, c.suspect = count, len(sums) == 0, nil, slices.Sorted(maps.Keys(sums))
}

// sum returns one side's sum of each bucket, and the number of its rows.
func (c *Comparison) sum(ctx context.Context, s side, rows Relation) (sums map[string]string, count int64, err error) {
	var texts []string
	for i, kind := range c.kinds {
		switch {
		case kind != envelope.JSON:
			texts = append(texts, c.canonicalText(s, i))
		case s.source != nil:
			texts = append(texts, Substitute(s.Digest, s.source.Document(c.table.Columns[i].Type, s.columns[i], c.engine)))
		default:
			texts = append(texts, Substitute(s.Digest, Substitute(s.Document, s.columns[i])))
		}
	}
	totals := bucketTotals{}
	err = rows(ctx, func(from string) string {
		return fmt.Sprintf("SELECT bucket, CAST(COUNT(*) AS VARCHAR), CAST(SUM(hashed) AS VARCHAR) FROM (SELECT %s AS bucket, %s AS hashed FROM %s AS t) AS spelt GROUP BY bucket",
			c.bucket(s), Substitute(s.Number, "SUBSTR("+s.hash(texts)+", 1, 15)"), from)
	}, 3, func(row []*string) error {
		n, err := strconv.ParseInt(*row[1], 10, 64)
		hashed, ok := new(big.Int).SetString(*row[2], 10)
		if err != nil || !ok {
			return fmt.Errorf("a bucket's count %q and sum %q are not both integers", *row[1], *row[2])
		}
		totals.add(*row[0], n, hashed)
		return nil
	})
	sums, count = totals.sums()
	return sums, count, err
}

// identity returns the columns that tell rows apart.
func (c *Comparison) identity() (columns []int) {
	for i := range c.kinds {
		if len(c.table.Key) == 0 || slices.Contains(c.table.Key, i) {
			columns = append(columns, i)
		}
	}
	return columns
}

// isInexact reports whether engines may give equal values of a kind different canonical text.
func isInexact(kind envelope.Kind) bool {
	return kind == envelope.JSON || kind == envelope.Float32 || kind == envelope.Float64
}

// isInexact reports whether a column can be compared reliably only once it is fetched. That holds for the inexact
// kinds, and for a type that has money inside it.
func (c *Comparison) isInexact(column int) bool {
	return isInexact(c.kinds[column]) || c.table.Columns[column].Type.Money != ""
}

// bucket returns an expression for the name of a row's bucket.
func (c *Comparison) bucket(s side) string {
	var texts []string
	for _, i := range c.identity() {
		if !c.isInexact(i) {
			texts = append(texts, c.canonicalText(s, i))
		}
	}
	return Substitute(s.Ordered, fmt.Sprintf("SUBSTR(%s, 1, %d)", s.hash(texts), c.digits))
}

// String returns the verdict, with a line for each difference.
func (c *Comparison) String() string {
	if len(c.Differences) == 0 {
		return fmt.Sprintf("equal, rows: %d", c.Rows)
	}
	verdict := "NOT equal\n  " + strings.Join(c.Differences, "\n  ")
	if c.Unnamed > 0 {
		verdict += fmt.Sprintf("\n  and %d more", c.Unnamed)
	}
	return verdict
}
