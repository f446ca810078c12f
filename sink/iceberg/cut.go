package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink"
)

// stateLifetime is how old the state's file may get in an idle lake. No snapshot
// names that file, and other engines remove such files once they are days old.
const stateLifetime = time.Hour

// Cut implements sink.Sink.
func (l *Sink) Cut(ctx context.Context, at envelope.Checkpoint) error {
	marks := iceberg.Properties{sourceMark: at.Position.Source, tokenMark: at.Position.Token}
	idle := len(l.lanes) == 0 && len(l.added) == 0 && !l.whole && (l.draft == nil || l.state.Cut == 0) && slices.Equal(at.Tables, l.state.Tables)
	if idle && (l.state.Cut == 0 || time.Since(l.state.StoredAt) < stateLifetime) {
		return l.record(ctx, marks, nil)
	}
	s := l.state
	if err := l.gather(ctx, at.Tables); err != nil {
		return err
	}
	l.dropExcluded(at.Tables)
	var abandoned []string
	if l.draft != nil && !l.whole {
		abandoned = l.draft.paths()
	}
	s.Added, l.added = l.added, map[string][]dataFile{}
	s.Cut, s.Position, s.Tables, s.StoredAt = s.Cut+1, at.Position, at.Tables, time.Now().UTC()
	l.whole, l.draft, l.hasCut = false, nil, true
	for _, c := range s.Changelogs {
		for _, f := range s.Added[c.Name.String()] {
			c.Rows += f.Rows
			maps.DeleteFunc(f.Bounds, func(id int, _ [2]int64) bool { return c.isErased(id) })
		}
	}
	// It is JSON, but a table bucket takes only the names that Iceberg uses.
	marks[intentMark] = fmt.Sprintf("%s/metadata/cut-%s%s.stats", l.log.Location(), l.numbered(s.Cut), l.run)
	drafted := l.log.Properties()[draftMark]
	if drafted != "" {
		marks[draftMark] = ""
	}
	encoded, err := json.Marshal(s)
	if err == nil {
		err = l.files.create(ctx, marks[intentMark], encoded)
	}
	if err == nil {
		err = l.record(ctx, marks, nil)
	}
	if err != nil {
		return err
	}
	if drafted != "" {
		l.files.discard(ctx, append(abandoned, drafted)...)
	}
	return l.conclude(ctx, marks[intentMark])
}

// record commits to the meta log, unless another writer has.
func (l *Sink) record(ctx context.Context, marks iceberg.Properties, added []iceberg.DataFile) error {
	return l.log.commit(ctx, func() (*edit, error) {
		now := l.log.Properties()
		if now[writerMark] != l.run {
			return nil, sink.ErrFenced
		}
		for name, value := range marks {
			if now[name] != value {
				return &edit{marks: marks, added: added}, nil
			}
		}
		return nil, nil
	})
}

func (l *Sink) touch(c *Changelog, files ...dataFile) {
	l.added[c.Name.String()] = append(l.added[c.Name.String()], files...)
}

// gather stores all rows, and brings each changelog up to date with its table.
func (l *Sink) gather(ctx context.Context, tables []*envelope.Table) error {
	if err := l.closeDeparted(ctx, tables); err != nil {
		return err
	}
	if err := l.storeLanes(ctx, anyLane); err != nil {
		return err
	}
	listed := map[*lineage]bool{}
	for _, t := range tables {
		found := l.lineageOf(t)
		listed[found] = t.Status == envelope.Following || t.Status == envelope.Incoming
		if found == nil || t.Status == envelope.Incoming || t.Status == envelope.Dropped {
			continue
		}
		c, before := found.changelog, found.changelog.clone()
		switch {
		case t.Status != envelope.Following && c.Lineage != t.Lineage():
			continue
		// While a copy is awaited, the changes may have fields that the table lacks.
		case t.Status == envelope.Following && (c.Lineage != t.Lineage() || !l.awaitsCopy(c, tables)):
			c.adopt(t)
			if before.Owner != t.ID {
				c.pruneFormer(tables)
			}
		}
		if found.needsRedaction {
			c.Redactions, found.needsRedaction = c.Redactions+1, false
		}
		c.Copy, c.Position, c.NoKeyChains = found.copy, found.end(t), found.noKeyChains
		if found.withheld != nil || !reflect.DeepEqual(c, before) {
			l.touch(c, found.withheld...)
			found.withheld = nil
		}
	}
	for name, found := range l.lineages {
		if !listed[found] {
			for _, f := range found.withheld {
				l.files.discard(ctx, f.Path)
			}
			delete(l.lineages, name)
		}
	}
	return nil
}

func (l *Sink) awaitsCopy(c *Changelog, tables []*envelope.Table) bool {
	return slices.ContainsFunc(tables, func(t *envelope.Table) bool {
		return (t.Status == envelope.Incoming || t.Status == envelope.Copying) && t.Schema == c.Schema && t.Name == c.Table
	})
}

// closeDeparted ends with a T the changelog of a table that is dropped, or is now followed under another name.
// One that is only no longer selected stays as it is.
func (l *Sink) closeDeparted(ctx context.Context, tables []*envelope.Table) error {
	heirs := map[*Changelog]bool{}
	for _, t := range tables {
		if found := l.lineageOf(t); found != nil && t.Status == envelope.Following {
			heirs[found.changelog] = true
		}
	}
	for _, t := range tables {
		for _, c := range l.state.Changelogs {
			if c.Owner == t.ID && t.Status == envelope.Dropped {
				l.noteDropped(c, t)
			}
			if c.Owner != t.ID || heirs[c] || (t.Status != envelope.Dropped && t.Status != envelope.Following) {
				continue
			}
			if !l.awaitsCopy(c, tables) { // whose T may be earlier
				if err := l.truncate(ctx, c); err != nil {
					return err
				}
			}
			c.Owner, c.Lineage, c.Columns, c.Key = "", "", nil, nil
		}
	}
	return nil
}

// noteDropped records where the last rows of a changelog's table are.
func (l *Sink) noteDropped(c *Changelog, t *envelope.Table) {
	d := DroppedTable{At: time.Now().UTC().Truncate(time.Second), Position: c.Position, Columns: c.Columns, Key: c.Key}
	if g := l.lineages[c.Lineage]; g != nil && c.Lineage == t.Lineage() {
		d.Position = g.end(t)
	}
	c.Dropped = append(slices.Clip(c.Dropped), d)
}

// truncate adds a T that the source has not sent, whose next change takes the position after it.
func (l *Sink) truncate(ctx context.Context, c *Changelog) error {
	c.Position = l.state.NextPosition
	l.base, l.state.NextPosition = l.base+2, c.Position+2
	to, err := l.lane(ctx, laneKey{table: &envelope.Table{ID: c.Owner, Status: envelope.Unmirrored}})
	if err != nil {
		return err
	}
	now := time.Now()
	err = to.add(stamp{op: "T", position: c.Position, copy: c.Copy, capturedMs: now.UnixMilli(), origin: &envelope.Origin{TimeMicros: now.UnixMicro()}}, nil)
	l.held += to.bytes
	return err
}

func (c *Changelog) clone() *Changelog {
	other := *c
	other.Fields = slices.Clone(c.Fields)
	return &other
}

// conclude takes the last two steps of the cut whose state is in a file. It may be run again.
func (l *Sink) conclude(ctx context.Context, intent string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.shown = nil
	s, earlier := l.state, l.log.Properties()[stateMark]
	marks := iceberg.Properties{cutMark: strconv.FormatInt(s.Cut, 10), sourceMark: s.Position.Source, tokenMark: s.Position.Token}
	var touched []*Changelog
	for _, c := range s.Changelogs {
		if _, has := s.Added[c.Name.String()]; has && earlier != intent {
			touched = append(touched, c)
		}
	}
	err := l.each(ctx, touched, func(ctx context.Context, c *Changelog, h *handle) error {
		added, err := describe(s.Added[c.Name.String()])
		return h.commit(ctx, func() (*edit, error) {
			if cutOf(h.version) >= s.Cut {
				return nil, nil
			}
			return &edit{added: added, schema: c.schema(), marks: marks}, err
		})
	})
	if err == nil && earlier != intent {
		var rows []iceberg.DataFile
		if rows, err = l.writeLog(ctx, touched); err == nil {
			err = l.record(ctx, iceberg.Properties{stateMark: intent, cutMark: marks[cutMark]}, rows)
		}
		if err == nil && earlier != "" {
			l.files.discard(ctx, earlier)
		}
	}
	if err == nil {
		err = l.each(ctx, touched, func(ctx context.Context, c *Changelog, h *handle) error {
			if redactionsOf(h.version) < c.Redactions { // A compaction would drop a field, and leave its value in _key.
				return nil
			}
			return h.compact(ctx, c.Removed)
		})
	}
	if err == nil {
		err = l.log.compact(ctx, nil)
	}
	if err != nil {
		return err
	}
	if l.hasCut || !l.cfg.Recopy { // Otherwise Committed would take a redaction for the end of the copy.
		l.due, l.shared = l.dueRedactions(), l.checkShared()
	}
	l.show(l.view())
	return nil
}

func (l *Sink) show(v *View) {
	l.shown = v
	if l.cfg.Committed != nil {
		l.cfg.Committed(v)
	}
}

// writeLog stores the cut's rows of the meta log.
func (l *Sink) writeLog(ctx context.Context, touched []*Changelog) ([]iceberg.DataFile, error) {
	columns, err := arrowSchema(logSchema)
	if err != nil || touched == nil {
		return nil, err
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, columns)
	for _, c := range touched {
		b.Field(0).(*array.StringBuilder).Append(c.Name.String())
		for i, n := range []int64{l.state.Cut, c.Position, c.Rows} {
			b.Field(1 + i).(*array.Int64Builder).Append(n)
		}
		b.Field(4).(*array.TimestampBuilder).Append(arrow.Timestamp(l.state.CommitMicros))
	}
	out, err := newParquetFile(logSchema)
	if err == nil {
		err = out.write(b.NewRecordBatch())
	}
	if err != nil {
		return nil, err
	}
	stored, err := out.store(ctx, l.files, l.log.Location()+"/data/"+l.numbered(l.state.Cut)+l.run+".parquet")
	if err != nil {
		return nil, err
	}
	return describe([]dataFile{stored})
}
