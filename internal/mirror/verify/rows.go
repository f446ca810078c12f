package verify

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

const (
	// namedRows bounds the differing rows that are named for one table, and namingColumns the values that name each
	// row.
	namedRows, namingColumns = 20, 8
	// listedBuckets bounds the buckets that a query lists. With more, it costs no more to fetch every row.
	listedBuckets = 20_000
	// pastEveryBucket sorts after the name of every bucket.
	pastEveryBucket = "z"
)

// A row is a fetched row, with a hash for each value.
type row struct {
	Bucket, Name string
	Values       []uint64
}

var seed = maphash.MakeSeed()

// fetch calls each for the rows of the suspect buckets. On the mirror's side, the rows come sorted by bucket. Each row
// comes with the values of the further expressions.
func (c *Comparison) fetch(ctx context.Context, s side, rows Relation, further []string, each func(row, []*string) error) error {
	selected := []string{c.bucket(s)}
	var normalizers []func(string) string
	for i, kind := range c.kinds {
		normalizers = append(normalizers, c.fetchedNormalizer(i, s))
		switch {
		case !c.isInexact(i):
			selected = append(selected, c.canonicalText(s, i))
		case kind == envelope.JSON && s.source == nil:
			selected = append(selected, Substitute(s.Document, s.columns[i]))
		default:
			selected = append(selected, s.columns[i])
		}
	}
	for _, i := range c.naming() {
		selected = append(selected, "LEFT(CAST("+s.columns[i]+" AS VARCHAR), 80)")
	}
	selected = append(selected, further...)
	var filter string
	if suspect := c.isSuspect(s); suspect != "" {
		filter = " WHERE " + suspect
	}
	if s.source == nil {
		filter += " ORDER BY 1"
	}
	width := len(selected)
	for i := range selected {
		selected[i] += fmt.Sprintf(" AS _tailrace_value_%d", i)
	}
	query := func(from string) string {
		return "SELECT " + strings.Join(selected, ", ") + " FROM " + from + " AS t" + filter
	}
	return rows(ctx, query, width, func(values []*string) error {
		r := row{Bucket: *values[0], Values: make([]uint64, len(c.kinds))}
		for i, normalize := range normalizers {
			if value := values[1+i]; value != nil {
				r.Values[i] = maphash.String(seed, normalize(*value))
			}
		}
		r.Name, c.Fetched = c.name(func(n, _ int) *string { return values[1+len(c.kinds)+n] }), c.Fetched+1
		return each(r, values[width-len(further):])
	})
}

// isSuspect returns the condition that the rows of the suspect buckets meet, or "" if it is best to take every row.
func (c *Comparison) isSuspect(s side) string {
	if c.suspect == nil || len(c.suspect) > listedBuckets {
		return ""
	}
	return c.bucket(s) + " IN ('" + strings.Join(c.suspect, "', '") + "')"
}

// naming returns the columns whose values name a row in the report.
func (c *Comparison) naming() []int {
	identity := c.identity()
	return identity[:min(len(identity), namingColumns)]
}

// name returns a row's name. The function value returns the value of the n-th naming column.
func (c *Comparison) name(value func(n, column int) *string) string {
	var name []string
	for n, i := range c.naming() {
		name = append(name, c.table.Columns[i].Name+"="+displayValue(value(n, i)))
	}
	return strings.Join(name, " ")
}

func (c *Comparison) fetchMirror(ctx context.Context, m Mirrored) (err error) {
	c.Close()
	if c.spool, err = newSpool(); err != nil {
		return err
	}
	return c.fetch(ctx, m.side(), m.Rows, nil, func(r row, _ []*string) error { return c.spool.write(r) })
}

// matchSource compares the source's rows, which may come in any order, with the fetched rows of the mirror.
func (c *Comparison) matchSource(fetch func(each func(row) error) error) error {
	defer c.Close()
	if err := c.spool.rewind(); err != nil {
		return err
	}
	c.Differences, c.Unnamed = nil, 0
	c.differing = differing{keys: map[uint64]bool{}, buckets: map[string]bool{}}
	var bucket []row
	matchBucket := func(upTo string) error {
		mirrored, err := c.spool.take(upTo, func(r row) { c.note(r, "is extra") })
		c.match(bucket, mirrored)
		bucket = bucket[:0]
		return err
	}
	err := inBucketOrder(fetch, func(r row) (err error) {
		if len(bucket) > 0 && bucket[0].Bucket != r.Bucket {
			err = matchBucket(bucket[0].Bucket)
		}
		bucket = append(bucket, r)
		return err
	})
	if err == nil && len(bucket) > 0 {
		err = matchBucket(bucket[0].Bucket)
	}
	if err == nil {
		err = matchBucket(pastEveryBucket)
	}
	slices.Sort(c.Differences)
	c.Done = err == nil
	return err
}

// match pairs the rows of a bucket by key, preferring an equal row, and notes each difference.
func (c *Comparison) match(source, mirror []row) {
	unpaired := map[uint64][]row{}
	for _, r := range mirror {
		id := c.identify(r)
		unpaired[id] = append(unpaired[id], r)
	}
	for _, r := range source {
		id := c.identify(r)
		candidates := unpaired[id]
		if len(candidates) == 0 {
			c.note(r, "is missing")
			continue
		}
		at := max(0, slices.IndexFunc(candidates, func(candidate row) bool { return slices.Equal(candidate.Values, r.Values) }))
		var columns []string
		for i, value := range candidates[at].Values {
			if value != r.Values[i] {
				columns = append(columns, c.table.Columns[i].Name)
			}
		}
		if columns != nil {
			c.note(r, "differs in "+strings.Join(columns, ", "))
		}
		candidates[at] = candidates[0]
		unpaired[id] = candidates[1:]
	}
	for _, extra := range unpaired {
		for _, r := range extra {
			c.note(r, "is extra")
		}
	}
}

// identify returns a digest of the values that tell a row from others.
func (c *Comparison) identify(r row) uint64 {
	if len(c.table.Key) == 0 {
		return digestOfAll(r.Values)
	}
	key := make([]uint64, len(c.table.Key))
	for n, i := range c.table.Key {
		key[n] = r.Values[i]
	}
	return digestOfAll(key)
}

// note records how a row differs.
func (c *Comparison) note(r row, how string) {
	c.differing.add(c.identify(r), r.Bucket)
	if len(c.Differences) == namedRows {
		c.Unnamed++
		return
	}
	c.Differences = append(c.Differences, "row "+r.Name+" "+how)
}
