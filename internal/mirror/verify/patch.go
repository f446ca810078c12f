package verify

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// patchRows bounds the rows of a table that a Patch rewrites, since their keys are held in memory.
const patchRows = 100_000

// These are the reasons why no Patch can make a table equal.
var (
	errNoKey       = errors.New("it has no key")
	errRepeatedKey = errors.New("several rows have one key")
	errTooMany     = fmt.Errorf("more than %d rows differ", patchRows)
	errNullKey     = errors.New("a row has a NULL in its key")
)

// differing is the rows that a comparison has found to differ.
type differing struct {
	// keys has the digest of each row's key, and buckets their buckets. Both are incomplete if obstacle is set.
	keys     map[uint64]bool
	buckets  map[string]bool
	obstacle error
}

func (d *differing) add(key uint64, bucket string) {
	if len(d.keys) == patchRows {
		d.obstacle = errTooMany
		return
	}
	d.keys[key], d.buckets[bucket] = true, true
}

// A KeyReader reads the key of a mirror's row, in the source's text.
type KeyReader interface {
	// Selected returns the expressions whose values Row takes.
	Selected() []string
	Row(values []*string) (envelope.Row, error)
}

// A Patch is the changes that make the differing rows of a mirror equal to the source's, at one position. A row that the
// application has put right since it was found to differ gets no change.
type Patch struct {
	// Obstacle, once it is set, says why no changes can do that.
	Obstacle error

	of *Comparison
	// mirrored has the rows that the source has yet to be seen to have, by the digests of their keys.
	mirrored         map[uint64]mirroredRow
	created, updated RowFile
}

type mirroredRow struct {
	digest uint64
	key    envelope.Row
}

// BeginPatch starts the Patch of a comparison that has found differences. The Patch takes one more step: its own
// ReadMirror, and then the comparison's ScanSource.
func (c *Comparison) BeginPatch() *Patch {
	c.patch, c.suspect = &Patch{of: c, Obstacle: c.differing.obstacle}, slices.Sorted(maps.Keys(c.differing.buckets))
	if len(c.table.Key) == 0 {
		c.patch.Obstacle = errNoKey
	}
	return c.patch
}

// ReadMirror reads the mirror's side of the step. It may be repeated, at a new position.
func (p *Patch) ReadMirror(ctx context.Context, m Mirrored, keys KeyReader) error {
	p.Close()
	p.mirrored = map[uint64]mirroredRow{}
	return p.of.fetch(ctx, m.side(), m.Rows, keys.Selected(), func(r row, selected []*string) error {
		id := p.of.identify(r)
		if !p.of.differing.keys[id] {
			return nil
		}
		if _, repeated := p.mirrored[id]; repeated {
			return errRepeatedKey
		}
		if slices.Contains(selected, nil) {
			return errNullKey
		}
		key, err := keys.Row(selected)
		p.mirrored[id] = mirroredRow{digestOfAll(r.Values), key}
		return err
	})
}

// take notes a row of the source, given both as it is compared and as the source delivers it.
func (p *Patch) take(r row, delivered envelope.Row) error {
	id := p.of.identify(r)
	if !p.of.differing.keys[id] {
		return nil
	}
	mirrored, exists := p.mirrored[id]
	delete(p.mirrored, id)
	switch {
	case !exists:
		return p.created.Add(delivered)
	case mirrored.digest != digestOfAll(r.Values):
		return p.updated.Add(delivered)
	default:
		return nil
	}
}

// Len returns the number of changes.
func (p *Patch) Len() int { return len(p.mirrored) + p.updated.rows + p.created.rows }

// Changes calls each for every change, which has only its operation and its rows.
func (p *Patch) Changes(each func(envelope.Change) error) error {
	t := p.of.table
	for _, extra := range p.mirrored {
		before := slices.Repeat(envelope.Row{{State: envelope.Absent}}, len(t.Columns))
		for n, i := range t.Key {
			before[i] = extra.key[n]
		}
		if err := each(envelope.Change{Op: envelope.Delete, Before: before}); err != nil {
			return err
		}
	}
	if err := p.updated.Each(func(row envelope.Row) error { return each(envelope.Change{Op: envelope.Update, After: row}) }); err != nil {
		return err
	}
	return p.created.Each(func(row envelope.Row) error { return each(envelope.Change{Op: envelope.Create, After: row}) })
}

// Close deletes the changes.
func (p *Patch) Close() {
	p.mirrored = nil
	p.created.Clear()
	p.updated.Clear()
}

// digestOfAll combines the hashes of several values.
func digestOfAll(values []uint64) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	for _, value := range values {
		maphash.WriteComparable(&h, value)
	}
	return h.Sum64()
}
