package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/internal/ui/resultset"
)

// rows maps the first column of each row to the whole row, as text.
type rows map[string]string

func (rows) Columns([]resultset.Column) error { return nil }

func (r rows) Row(values []*string) error {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = "NULL"
		if value != nil {
			cells[i] = *value
		}
	}
	r[cells[0]] += strings.Join(cells, ", ") // A duplicated row shows as a difference.
	return nil
}

type comparison struct {
	table, mirrored, columns string
	source, mirror           rows
}

// ids returns the IDs that either side has, in order.
func (c comparison) ids() []string {
	both := maps.Clone(c.source)
	maps.Copy(both, c.mirror)
	return slices.SortedFunc(maps.Keys(both), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
}

func (c comparison) differing() []string {
	return slices.DeleteFunc(c.ids(), func(id string) bool { return c.source[id] == c.mirror[id] })
}

// read reads a table and its mirror for comparison. A suffix such as $live selects another object of the mirror.
func (d *demo) read(ctx context.Context, table, suffix string) (comparison, error) {
	c := comparison{table: table, mirrored: table + suffix, source: rows{}, mirror: rows{}}
	err := d.source.QueryRow(ctx, `
		SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0`, table).Scan(&c.columns)
	if err != nil {
		return c, err
	}
	query := fmt.Sprintf("SELECT %s::text FROM public.%s", strings.ReplaceAll(c.columns, ",", "::text,"), table)
	found, err := d.source.Query(ctx, query)
	if err != nil {
		return c, err
	}
	values := make([]*string, len(found.FieldDescriptions()))
	into := make([]any, len(values))
	for i := range values {
		into[i] = &values[i]
	}
	if _, err := pgx.ForEachRow(found, into, func() error { return c.source.Row(values) }); err != nil {
		return c, err
	}
	return c, d.target.Query(ctx, query+suffix, c.mirror)
}

// awaitEqual returns the comparisons once they all match, or when catchUpTimeout has passed.
func (d *demo) awaitEqual(ctx context.Context, suffix string) ([]comparison, error) {
	for deadline := time.Now().Add(catchUpTimeout); ; {
		if retry.Sleep(ctx, 200*time.Millisecond) != nil {
			return nil, errors.New("the demo was stopped")
		}
		var comparisons []comparison
		var failure error // Until a batch is applied, a table or a column may be missing.
		equal := true
		for _, table := range tables {
			c, err := d.read(ctx, table, suffix)
			comparisons, failure, equal = append(comparisons, c), cmp.Or(failure, err), equal && len(c.differing()) == 0
		}
		if (equal && failure == nil) || time.Now().After(deadline) {
			return comparisons, failure
		}
	}
}

func (d *demo) showRows(c comparison) {
	d.printLine("   %-32s   %s", c.table+" in Postgres", c.mirrored+" in the mirror")
	d.printLine("   %-32s   %[1]s", c.columns)
	for _, id := range c.ids() {
		d.showRow(c, id)
	}
	d.printLine("")
}

func (d *demo) showRow(c comparison, id string) {
	sign := "="
	if c.source[id] != c.mirror[id] {
		sign = "≠"
	}
	d.printLine("   %-32s %s %s", cmp.Or(c.source[id], "(none)"), sign, cmp.Or(c.mirror[id], "(none)"))
}

func (d *demo) report(comparisons []comparison) (err error) {
	for _, c := range comparisons {
		differing := c.differing()
		d.printLine("   %-9s %3d rows in Postgres, %3d in the mirror, %d differ", c.table, len(c.source), len(c.mirror), len(differing))
		for _, id := range differing {
			d.showRow(c, id)
			err = errors.New("the mirror differs from the source")
		}
	}
	return err
}
