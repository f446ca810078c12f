package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// mapChange turns the message that is being handled into a change of a lineage.
func (st *streamer) mapChange(ctx context.Context, t *tableState, l *lineage, m *pg.Message, origin *envelope.Origin) (_ *envelope.Change, err error) {
	if l.mapper == nil {
		if l.mapper, err = st.source.streamMapper(l, t.relation, st.latest.tables[t.oid]); err != nil {
			return nil, err
		}
	}
	mapper := l.mapper
	if mapper.completion.isNeededBy(m) {
		if m, err = st.complete(ctx, mapper.completion, m, origin); err != nil {
			return nil, err
		}
	}
	return mapper.decode(m, origin)
}

// streamMapper brings a lineage's columns up to a Relation message, and returns the mapper of its changes.
func (s *Source) streamMapper(l *lineage, logged *relationColumns, now *table) (*rowMapper, error) {
	if err := s.checkHashed(l.entry, now); err != nil {
		return nil, err
	}
	if l.attnums == nil {
		if err := l.applyRelation(logged, now); err != nil {
			return nil, err
		}
	}
	if err := l.applyComputed(now); err != nil {
		return nil, err
	}
	mapper := l.newMapper(logged, now, s.cfg.HashKey, len(s.guardedNames()) > 0)
	mapper.admit = s.cfg.Admit(mapper.table)
	var err error
	mapper.completion, err = s.newCompletion(l, logged, now)
	if err != nil {
		return nil, err
	}
	return mapper, nil
}

// newCompletion returns the completion of a lineage's changes, or nil if they never need one.
func (s *Source) newCompletion(l *lineage, logged *relationColumns, now *table) (*completion, error) {
	c := &completion{attnums: l.attnums, batchSize: firstBatchSize}
	if l.drift == (schemaDrift{}) {
		c.table = now
		// A partition may log only the key, although its table's Relation promises more.
		c.wholeOldRows = logged.Identity == 'f' && (!now.Partitioned || len(now.Key) == 0)
	}
	for _, column := range l.computedColumns() {
		g := generatedColumn{num: int16(column.ID), inputs: c.places(now.computed[int16(column.ID)])}
		if slices.Contains(g.inputs, -1) {
			return nil, fmt.Errorf("%w: it lacks an input of column %s", errUnfollowable, column.Name)
		}
		c.generated = append(c.generated, g)
	}
	if s.cfg.IsFiltered != nil && s.cfg.IsFiltered(l.entry) {
		c.requireWholeRows(l.entry, func(column int) bool { return s.cfg.FilterReads != nil && s.cfg.FilterReads(l.entry, column) })
	}
	if len(c.generated)+len(c.whole) == 0 {
		return nil, nil
	}
	return c, nil
}

// requireWholeRows has every mirrored column of a new row filled in. tests reports whether the row filter tests a column.
func (c *completion) requireWholeRows(entry *envelope.Table, tests func(column int) bool) {
	for place, num := range c.attnums {
		mirrored := columnIndex(entry.Columns, int(num)) >= 0
		if mirrored {
			c.whole = append(c.whole, place)
		}
		if mirrored && tests(int(num)) {
			c.tested = append(c.tested, place)
		}
	}
	for _, g := range c.generated {
		if tests(int(g.num)) {
			c.tested = append(c.tested, g.inputs...)
		}
	}
}

// unmirroredMapper returns the mapper of the changes that go only to a table's topic.
func (s *Source) unmirroredMapper(l *lineage, logged *relationColumns, now *table) *rowMapper {
	known := l.entry
	if now != nil {
		known = now.Table
	}
	mapper := l.newUnmirroredMapper(logged, now, s.cfg.HashKey, len(s.guardedNames()) > 0)
	err := s.checkHashed(known, now)
	// A record with part of its key would make compaction delete other rows.
	if (len(s.cfg.HashColumns) > 0 || (now != nil && len(now.computed) > 0)) && len(mapper.table.Key) < len(known.Key) {
		err = errUnfollowable
	}
	if err != nil {
		mapper.hashed, mapper.admit = nil, func(*envelope.Change) error { return err }
	} else {
		mapper.admit = s.cfg.Admit(mapper.table)
	}
	return mapper
}
