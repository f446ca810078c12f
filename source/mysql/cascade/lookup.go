package cascade

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// maxListed is the most values that one lookup asks for.
const maxListed = 1000

var errTooManyRows = fmt.Errorf("the rows that may be affected take more than %d MiB", maxBytes>>20)

func foundBytes(children []*Child) (size int) {
	for _, c := range children {
		size += c.foundBytes
	}
	return size
}

// lookUpAll finds the rows that have the missing values. A table whose rows cannot be had fails alone.
func (j *Journal) lookUpAll(ctx context.Context, children []*Child, missing map[*Key]map[string]envelope.Row) error {
	for k, values := range missing {
		for _, where := range k.conditions(slices.Collect(maps.Values(values))) {
			if k.child.Err != nil {
				break
			}
			err := j.lookUp(ctx, k.child, where, maxBytes-foundBytes(children))
			if errors.Is(err, driver.ErrNoLookup) || errors.Is(err, errTooManyRows) {
				k.child.fail(err)
			} else if err != nil {
				return fmt.Errorf("look up the rows of %s that a foreign key has changed: %w", k.child.Table, err)
			}
			k.complete = where == nil
		}
		for value := range values {
			k.lookedUp[value] = true
		}
	}
	return nil
}

// conditions returns the Where of each lookup that it takes to find the rows with some values of the key. The lookups
// may find other rows too.
func (k *Key) conditions(values []envelope.Row) (lookups [][]driver.Condition) {
	condition := driver.Condition{Loose: slices.ContainsFunc(k.collations, func(c string) bool { return c != "" })}
	for _, i := range k.columns {
		condition.Columns = append(condition.Columns, k.child.Table.Columns[i].ID)
	}
	for i := 0; condition.Loose && i < len(values); i++ {
		if values[i] = k.loosen(values[i]); values[i] == nil {
			return [][]driver.Condition{nil}
		}
	}
	for condition.In = range slices.Chunk(values, maxListed) {
		lookups = append(lookups, []driver.Condition{condition})
	}
	return lookups
}

// lookUp adds the rows of one lookup to those found. A target cannot give every column back as the source had it. So if
// whole rows cannot be had, and the rows are only to be deleted, their keys will do.
func (j *Journal) lookUp(ctx context.Context, c *Child, where []driver.Condition, room int) error {
	var all, keys []int
	for i := range c.Table.Columns {
		if all = append(all, i); c.inKeys[i] || slices.Contains(c.Table.Key, i) {
			keys = append(keys, i)
		}
	}
	needsAll := c.updated || len(c.Table.Key) == 0 || len(keys) == len(all)
	if needsAll || !j.keysOnly[c.Stored.Lineage()] {
		if err := j.lookUpColumns(ctx, c, all, where, room); needsAll || !errors.Is(err, driver.ErrNoLookup) {
			return err
		}
	}
	if j.keysOnly == nil {
		j.keysOnly = map[string]bool{}
	}
	j.keysOnly[c.Stored.Lineage()] = true
	return j.lookUpColumns(ctx, c, keys, where, room)
}

// lookUpColumns finds rows that are Absent but for some columns. It fails if they take more than room bytes.
func (j *Journal) lookUpColumns(ctx context.Context, c *Child, columns []int, where []driver.Condition, room int) error {
	lookup := driver.Lookup{Table: c.Stored, Where: where}
	for _, i := range columns {
		lookup.Columns = append(lookup.Columns, c.Table.Columns[i].ID)
	}
	found, size := map[string]counted{}, 0
	row := slices.Repeat(envelope.Row{{State: envelope.Absent}}, len(c.Table.Columns))
	err := j.Lookup(ctx, lookup, func(values envelope.Row) error {
		for n, i := range columns {
			row[i] = values[n]
		}
		id, packed := c.identify(row), pack(row)
		if found[id].count == 0 && c.found[id].count == 0 {
			size += rowBytes + len(id) + len(packed)
		}
		if size > room {
			return errTooManyRows
		}
		found[id] = counted{packed, found[id].count + 1}
		return nil
	})
	if err != nil {
		return err
	}
	if c.found == nil {
		c.found = map[string]counted{}
	}
	maps.Copy(c.found, found) // Any lookup that finds a row finds all its copies.
	c.foundBytes += size
	return nil
}
