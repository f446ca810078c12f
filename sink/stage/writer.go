package stage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/sink"
)

// Writer is the sink that appends batches to a Log.
//
// Sequence numbers rise through the whole log, so a warehouse orders rows by
// one number. A change with Seq s gets base+2s and, if it takes two rows, the
// number after that.
type Writer struct {
	log       *Log
	committed func(Manifest)
	versions  map[*envelope.Table]*versionWriter
	// The rows of Incoming tables go in files of their own, which a warehouse
	// knows nothing of until their copy is whole.
	following, incoming *lane
	held                Contents

	tables []*envelope.Table // of the last batch
	next   Manifest          // the open batch, as far as it is known
	mark   mark
	base   uint64
	draft  draft // as Resume found it
}

type versionWriter struct {
	*rowEncoder
	lane     *lane
	activity *Activity
}

var _ sink.Sink = (*Writer)(nil)

// NewWriter returns a writer that calls committed with the last manifest on
// resuming, if there is one, and then with each new one.
func NewWriter(log *Log, committed func(Manifest)) *Writer {
	return &Writer{
		log: log, committed: committed, versions: map[*envelope.Table]*versionWriter{},
		following: newLane(log, "-"), incoming: newLane(log, HeldInfix),
	}
}

// Close waits for uploads that a failure left under way.
func (w *Writer) Close() { _, _ = w.following.wait(), w.incoming.wait() }

// Resume implements sink.Sink.
func (w *Writer) Resume(ctx context.Context) (at envelope.Checkpoint, err error) {
	var last Manifest
	if last, w.mark, at, err = w.log.end(ctx); err != nil {
		return at, err
	}
	if w.mark.Batch > last.Batch {
		return at, check.Errorf("the manifest of batch %d is gone from the stage", w.mark.Batch).
			WithFix("restore it, or start a new mirror under another name")
	}
	w.base, w.tables = last.NextSeq, at.Tables
	w.follow(last)
	if at.Draft, err = w.readDraft(ctx); err != nil || last.Batch == 0 {
		return at, err
	}
	for n := last.HeldSince; n > 0 && n <= last.Batch; n++ {
		m, err := w.log.Manifest(ctx, n)
		if err != nil {
			return at, err
		}
		w.held.Add(m.Held)
	}
	w.committed(last)
	return at, nil
}

// follow opens the batch after last.
func (w *Writer) follow(last Manifest) {
	w.next = Manifest{
		Format: Format, Mirror: w.log.ID, Batch: last.Batch + 1,
		Copy: last.Copy, Schema: last.Schema, Layout: last.Layout, HeldSince: last.HeldSince, NextSeq: last.NextSeq,
	}
}

// Copy implements sink.Sink.
func (w *Writer) Copy(context.Context) error {
	w.next.Copy, w.next.HeldSince, w.tables, w.held = w.next.Batch, 0, nil, Contents{}
	return nil
}

// Write implements sink.Sink.
func (w *Writer) Write(ctx context.Context, c *envelope.Change) error {
	if c.Table.Status == envelope.Unmirrored {
		return nil
	}
	v := w.versions[c.Table]
	if v == nil {
		v = &versionWriter{rowEncoder: newRowEncoder(c.Table), lane: w.following}
		if c.Table.Status == envelope.Incoming {
			v.lane = w.incoming
		}
		v.activity = v.lane.activityOf(c.Table)
		w.versions[c.Table] = v
	}
	seq := w.base + 2*c.Seq
	lines, rows, err := v.appendChange(v.lane.lines, c, seq)
	if err != nil {
		return err
	}
	w.next.NextSeq = max(w.next.NextSeq, seq+2)
	v.activity.count(c)
	return v.lane.extend(ctx, w.next.Batch, lines, rows)
}

// Cut implements sink.Sink.
func (w *Writer) Cut(ctx context.Context, at envelope.Checkpoint) (err error) {
	if err := w.endFiles(ctx); err != nil {
		return err
	}
	m := w.next
	if m.Held, err = w.incoming.end(ctx, m.Batch); err != nil {
		return err
	}
	w.hold(&m, at.Tables)
	switch {
	case m.Copy == m.Batch || !slices.Equal(at.Tables, w.tables):
		if err := w.define(ctx, &m, at.Tables); err != nil {
			return err
		}
	case len(m.Files)+len(m.Held.Files) == 0:
		return fenced(w.cutIdle(ctx, at.Position))
	}
	m.Position, m.CreatedAt = at.Position, time.Now().UTC()
	if err := w.log.create(ctx, w.log.manifestName(m.Batch), m); err != nil {
		return fenced(err)
	}
	w.follow(m)
	w.committed(m)
	return nil
}

// endFiles lists all rows so far in the open batch, once they are durable.
func (w *Writer) endFiles(ctx context.Context) error {
	contents, err := w.following.end(ctx, w.next.Batch)
	w.next.Add(contents)
	return err
}

// hold keeps the rows of Incoming tables back for as long as there are any.
// Then it lists them, or forgets them if no copy came of them.
func (w *Writer) hold(m *Manifest, tables []*envelope.Table) {
	w.held.Add(m.Held)
	if slices.ContainsFunc(tables, func(t *envelope.Table) bool { return t.Status == envelope.Incoming }) {
		m.HeldSince = cmp.Or(m.HeldSince, m.Batch)
		return
	}
	if slices.ContainsFunc(w.held.Tables, func(a Activity) bool {
		return slices.ContainsFunc(tables, func(t *envelope.Table) bool { return t.Lineage() == a.Lineage })
	}) {
		m.Add(w.held)
	}
	w.held, m.Held, m.HeldSince = Contents{}, Contents{}, 0
}

// define stores a new list of tables.
func (w *Writer) define(ctx context.Context, m *Manifest, tables []*envelope.Table) error {
	if m.Copy == m.Batch || !reflect.DeepEqual(layoutOf(w.tables), layoutOf(tables)) {
		m.Layout = m.Batch
	}
	clear(w.versions)
	clear(w.following.activities)
	clear(w.incoming.activities)
	w.tables, m.Schema = tables, numbered(m.Batch)+w.following.run
	return w.log.create(ctx, schemaName(m.Schema), schema{Format: Format, Tables: tables})
}

// layoutOf leaves out what a warehouse's objects do not depend on.
func layoutOf(tables []*envelope.Table) (layout []envelope.Table) {
	for _, t := range tables {
		if t.Status == envelope.Incoming {
			continue
		}
		bare := *t
		bare.Version, bare.Memo, bare.Columns = 0, nil, slices.Clone(t.Columns)
		for i := range bare.Columns {
			bare.Columns[i].Hints = envelope.Hints{}
		}
		layout = append(layout, bare)
	}
	return layout
}

func (w *Writer) cutIdle(ctx context.Context, position envelope.Position) error {
	if w.next.Batch == 1 { // with no copy yet, there is nothing to resume
		return nil
	}
	old := w.mark
	w.mark = mark{Format: Format, Batch: w.next.Batch - 1, Count: old.Count + 1, Position: position}
	return w.log.replaceMark(ctx, old, w.mark)
}

func fenced(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return sink.ErrFenced
	}
	return err
}
