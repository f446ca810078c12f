package iceberg

import (
	"context"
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

// Cut implements sink.Sink. It commits a checkpoint in the three steps that the package comment describes.
func (s *Sink) Cut(ctx context.Context, at envelope.Checkpoint) error {
	properties := iceberg.Properties{sourceProperty: at.Position.Source, positionProperty: at.Position.Token}
	idle := len(s.writers) == 0 && len(s.added) == 0 && !s.inSnapshot &&
		(s.partial == nil || s.state.Checkpoint == 0) && slices.Equal(at.Tables, s.state.Tables)
	if idle {
		return s.commitLog(ctx, properties, nil)
	}
	state := s.state
	if err := s.flushTables(ctx, at.Tables); err != nil {
		return err
	}
	if err := s.checkPending(ctx); err != nil {
		return err
	}
	s.dropExcluded(at.Tables)
	s.storeIncoming(at.Tables)
	var abandoned []string
	if s.partial != nil && !s.inSnapshot {
		abandoned = s.partial.paths()
	}
	state.Added, s.added = s.added, map[string][]dataFile{}
	state.Checkpoint, state.Position, state.Tables, state.StoredAt = state.Checkpoint+1, at.Position, at.Tables, time.Now().UTC()
	s.inSnapshot, s.partial, s.hasCheckpointed = false, nil, true
	for _, c := range state.Changelogs {
		for _, f := range state.Added[c.Name.String()] {
			c.Rows += f.Rows
			maps.DeleteFunc(f.Bounds, func(id int, _ [2]int64) bool { return c.isErased(id) })
		}
	}
	intent, err := state.encode()
	if err != nil {
		return err
	}
	properties[intentProperty] = intent
	if s.log.Properties()[partialSnapshotProperty] != "" {
		properties[partialSnapshotProperty] = ""
	}
	if err := s.commitLog(ctx, properties, nil); err != nil {
		return err
	}
	s.files.discard(ctx, abandoned...)
	if err := s.applyCheckpoint(ctx); err != nil {
		return err
	}
	return s.listPending(ctx)
}

// commitLog commits properties and files to the meta log. It fails with sink.ErrFenced if another writer has taken
// over, and commits nothing if the properties already have these values.
func (s *Sink) commitLog(ctx context.Context, properties iceberg.Properties, added []iceberg.DataFile) error {
	return s.log.commit(ctx, func() (*edit, error) {
		now := s.log.Properties()
		if now[writerProperty] != s.run {
			return nil, sink.ErrFenced
		}
		for name, value := range properties {
			if now[name] != value {
				return &edit{properties: properties, added: added}, nil
			}
		}
		return nil, nil
	})
}

// touch includes a changelog, with any new files, in the open checkpoint.
func (s *Sink) touch(c *Changelog, files ...dataFile) {
	s.added[c.Name.String()] = append(s.added[c.Name.String()], files...)
}

// flushTables stores all buffered rows, and brings each changelog up to date with its table.
func (s *Sink) flushTables(ctx context.Context, tables []*envelope.Table) error {
	if err := s.endDepartedTables(ctx, tables); err != nil {
		return err
	}
	if err := s.closeWriters(ctx, everyWriter); err != nil {
		return err
	}
	listed := map[*lineage]bool{}
	for _, t := range tables {
		found := s.lineageOf(t)
		listed[found] = t.Status == envelope.Following || t.Status == envelope.Incoming
		if found == nil || t.Status == envelope.Incoming || t.Status == envelope.Dropped {
			continue
		}
		c, before := found.changelog, found.changelog.clone()
		switch {
		case t.Status != envelope.Following && c.Lineage != t.Lineage():
			continue
		// While a snapshot is awaited, the changes may have fields that the table lacks.
		case t.Status == envelope.Following && (c.Lineage != t.Lineage() || !s.awaitsSnapshot(c, tables)):
			c.setOwner(t)
			if before.Owner != t.ID {
				c.pruneFormer(tables)
			}
		}
		if found.needsRedaction {
			c.Redactions, found.needsRedaction = c.Redactions+1, false
		}
		c.SnapshotPosition, c.Position, c.NoKeyChains = found.snapshot, found.end(t), found.noKeyChains
		c.LastTruncation = found.lastTruncation
		if found.pending != nil || !reflect.DeepEqual(c, before) {
			s.touch(c, found.pending...)
			found.pending = nil
		}
	}
	for name, found := range s.lineages {
		if !listed[found] {
			for _, f := range found.pending {
				s.files.discard(ctx, f.Path)
			}
			delete(s.lineages, name)
		}
	}
	return nil
}

// awaitsSnapshot reports whether a table with the changelog's name is waiting for a snapshot, or in the middle of one.
func (s *Sink) awaitsSnapshot(c *Changelog, tables []*envelope.Table) bool {
	return slices.ContainsFunc(tables, func(t *envelope.Table) bool {
		return (t.Status == envelope.Incoming || t.Status == envelope.Copying) && t.Schema == c.Schema && t.Name == c.Table
	})
}

// endDepartedTables appends a T row to the changelog of each table that has been dropped or renamed. The changelog of a
// table that is merely no longer selected stays as it is.
func (s *Sink) endDepartedTables(ctx context.Context, tables []*envelope.Table) error {
	inUse := map[*Changelog]bool{}
	for _, t := range tables {
		if found := s.lineageOf(t); found != nil && t.Status == envelope.Following {
			inUse[found.changelog] = true
		}
	}
	for _, t := range tables {
		for _, c := range s.state.Changelogs {
			if c.Owner == t.ID && t.Status == envelope.Dropped {
				s.noteDropped(c, t)
			}
			if c.Owner != t.ID || inUse[c] || (t.Status != envelope.Dropped && t.Status != envelope.Following) {
				continue
			}
			// An awaited snapshot has a T row of its own, which may be at an earlier position.
			if !s.awaitsSnapshot(c, tables) {
				if err := s.truncate(ctx, c); err != nil {
					return err
				}
			}
			c.Owner, c.Lineage, c.Columns, c.Key = "", "", nil, nil
		}
	}
	return nil
}

// noteDropped records where the last rows of a dropped table are in its changelog.
func (s *Sink) noteDropped(c *Changelog, t *envelope.Table) {
	d := DroppedTable{At: time.Now().UTC().Truncate(time.Second), Position: c.Position, Columns: c.Columns, Key: c.Key}
	if g := s.lineages[c.Lineage]; g != nil && c.Lineage == t.Lineage() {
		d.Position = g.end(t)
	}
	c.Dropped = append(slices.Clip(c.Dropped), d)
}

// truncate adds a T row that the source has not sent. The source's next change takes the position after it.
func (s *Sink) truncate(ctx context.Context, c *Changelog) error {
	c.Position = s.state.NextPosition
	s.base, s.state.NextPosition = s.base+2, c.Position+2
	to, err := s.writerFor(ctx, writerKey{table: &envelope.Table{ID: c.Owner, Status: envelope.Unmirrored}})
	if err != nil {
		return err
	}
	now := time.Now()
	header := rowHeader{op: "T", position: c.Position, snapshot: c.SnapshotPosition, capturedMs: now.UnixMilli()}
	header.origin = &envelope.Origin{TimeMicros: now.UnixMicro()}
	err = to.add(header, nil)
	s.bufferedBytes += to.bytes
	return err
}

func (c *Changelog) clone() *Changelog {
	other := *c
	other.Fields = slices.Clone(c.Fields)
	return &other
}

// applyCheckpoint takes the last two steps of the last checkpoint, unless that is complete, and then compacts small
// files. It is safe to repeat.
func (s *Sink) applyCheckpoint(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.published = nil
	state, intent, pending := s.state, s.log.Properties()[intentProperty], s.pendingFiles()
	properties := iceberg.Properties{
		checkpointProperty: strconv.FormatInt(state.Checkpoint, 10),
		sourceProperty:     state.Position.Source,
		positionProperty:   state.Position.Token,
	}
	var touched []*Changelog
	for _, c := range state.Changelogs {
		if _, has := state.Added[c.Name.String()]; has && intent != "" {
			touched = append(touched, c)
		}
	}
	err := s.forEachChangelog(ctx, touched, func(ctx context.Context, c *Changelog, h *handle) error {
		added, err := describeFiles(state.Added[c.Name.String()])
		return h.commit(ctx, func() (*edit, error) {
			if checkpointOf(h.version) >= state.Checkpoint {
				return nil, nil
			}
			return &edit{added: added, schema: c.schema(), properties: properties, endsPending: pending[c.Name.String()] == nil}, err
		})
	})
	if err == nil && intent != "" {
		var rows []iceberg.DataFile
		if rows, err = s.writeLog(ctx, touched); err == nil {
			err = s.commitLog(ctx, iceberg.Properties{stateProperty: intent, intentProperty: "", checkpointProperty: properties[checkpointProperty]}, rows)
		}
	}
	if err == nil {
		err = s.forEachChangelog(ctx, touched, func(ctx context.Context, c *Changelog, h *handle) error {
			// Until the redaction is done, a compaction would drop an erased field and leave its value in _key.
			if redactionsOf(h.version) < c.Redactions {
				return nil
			}
			return h.compact(ctx, c.Removed)
		})
	}
	if err == nil {
		err = s.log.compact(ctx, nil)
	}
	if err != nil {
		return err
	}
	// With Recopy, no redaction starts before this run's first checkpoint, or Committed would mistake its commit for
	// the end of the snapshot.
	if s.hasCheckpointed || !s.cfg.Recopy {
		s.due, s.sharedFieldErr = s.dueRedactions(), s.checkShared()
	}
	s.publish(s.view())
	return nil
}

// publish hands a new View to the Committed callback.
func (s *Sink) publish(v *View) {
	s.published = v
	if s.cfg.Committed != nil {
		s.cfg.Committed(v)
	}
}

// writeLog stores the checkpoint's rows of the meta log in a data file.
func (s *Sink) writeLog(ctx context.Context, touched []*Changelog) ([]iceberg.DataFile, error) {
	columns, err := arrowSchema(logSchema)
	if err != nil || touched == nil {
		return nil, err
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, columns)
	for _, c := range touched {
		b.Field(0).(*array.StringBuilder).Append(c.Name.String())
		for i, n := range []int64{s.state.Checkpoint, c.Position, c.Rows} {
			b.Field(1 + i).(*array.Int64Builder).Append(n)
		}
		b.Field(4).(*array.TimestampBuilder).Append(arrow.Timestamp(s.state.CommitMicros))
	}
	out, err := newParquetFile(logSchema)
	if err == nil {
		err = out.write(b.NewRecordBatch())
	}
	if err != nil {
		return nil, err
	}
	stored, err := out.store(ctx, s.files, s.log.Location()+"/data/"+s.filePrefix(s.state.Checkpoint)+s.run+".parquet")
	if err != nil {
		return nil, err
	}
	return describeFiles([]dataFile{stored})
}
