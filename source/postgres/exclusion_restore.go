package postgres

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// restoreSelection restores the selection and the exclusions of a checkpoint. It does so for a checkpoint without a
// position too, so that a new snapshot excludes all that the last one did.
func (s *Source) restoreSelection(ctx context.Context, from envelope.Checkpoint) error {
	s.selectors, s.mirroredNames, s.everSelected = map[uint32]string{}, map[[2]string]bool{}, map[uint32]bool{}
	s.exclusions, s.hashed = s.newGuard(excludedKind, s.cfg.ExcludeColumns), s.newGuard(hashedKind, s.cfg.HashColumns)
	s.storedExclusions = nil
	for _, g := range s.guards() {
		if err := g.restore(ctx, from); err != nil {
			return err
		}
	}
	s.firstSelection = len(from.Tables) == 0 && from.IsZero() && len(s.exclusions.Aliases)+len(s.hashed.Aliases) == 0
	s.exclusions.takeOver(s.hashed)
	s.hashed.takeOver(s.exclusions)
	for _, g := range s.guards() {
		g.accepted = slices.Collect(maps.Keys(g.Aliases))
		if err := g.restoreResolved(); err != nil {
			return err
		}
	}
	return nil
}

func (g *guard) restore(ctx context.Context, from envelope.Checkpoint) error {
	if from.Draft != nil { // The snapshot checkpoint is the newer of the two, so it comes first.
		if err := g.restoreFromTables(ctx, from.Draft.Tables, from.Draft.Position.Source); err != nil {
			return err
		}
	}
	return g.restoreFromTables(ctx, from.Tables, from.Position.Source)
}

// restoreFromTables adds the selectors and exclusions that the given entries store. identity is that of their database,
// or empty if it is not known.
func (g *guard) restoreFromTables(ctx context.Context, entries []*envelope.Table, identity string) error {
	s := g.source
	stored, selectors := decodeExclusions(entries, g.kind)
	for cause, known := range stored.Aliases {
		g.addAliases(cause, *known)
	}
	var now *counterparts // nil if the stored OIDs and attnums are this database's
	if identity = cmp.Or(identity, stored.Source); len(stored.Tables) > 0 && (identity == "" || identity != s.identity) {
		var err error
		if now, err = s.readCounterparts(ctx); err != nil {
			return pg.Classify(err)
		}
	}
	for _, storedOID := range slices.Sorted(maps.Keys(stored.Tables)) {
		oid, t := storedOID, stored.Tables[storedOID]
		name := [2]string{t.Schema, t.Name}
		if _, known := g.plainColumns[name]; selectors[storedOID] != "" && !known {
			s.mirroredNames[name], g.plainColumns[name] = true, t.plainColumns()
		}
		if now != nil {
			if oid = now.find(storedOID, t); oid == 0 {
				continue
			}
			t.Columns = now.renumber(oid, t.Columns)
		}
		if known := g.Tables[oid]; known != nil {
			maps.Copy(t.Columns, known.Columns)
			t.ExcludedBy = cmp.Or(known.ExcludedBy, t.ExcludedBy)
		}
		g.Tables[oid] = t
		if selector := cmp.Or(s.selectors[oid], selectors[storedOID]); selector != "" {
			s.selectors[oid] = selector
		}
	}
	return nil
}

// decodeExclusions returns the state of a kind of guard that one of the entries carries, completed
// with each entry's mirrored columns, and the entries' selectors by OID.
func decodeExclusions(entries []*envelope.Table, kind string) (*exclusionState, map[uint32]string) {
	state, selectors := newExclusionState(), map[uint32]string{}
	var lineages []*lineage
	for _, entry := range entries {
		if !tablestate.IsCurrent(entry) {
			continue
		}
		l, err := resumeLineage(entry)
		if err == nil && l.meta.Exclusions != nil {
			err = state.decode(l.meta.Exclusions, kind)
		}
		if err == nil { // An entry that cannot be read is from another kind of database.
			lineages = append(lineages, l)
		}
	}
	carried := len(state.Aliases) > 0
	for _, l := range lineages {
		t := state.table(&relation{OID: l.oid(), Schema: l.entry.Schema, Name: l.entry.Name})
		selectors[l.oid()] = l.meta.Selector
		if !carried && kind == excludedKind {
			state.addTableMeta(t, l.meta)
		}
		for _, c := range l.entry.Columns {
			if _, known := t.Columns[int16(c.ID)]; !known {
				t.Columns[int16(c.ID)] = columnRecord{Name: c.Name}
			}
		}
	}
	return state, selectors
}

// addTableMeta adds the exclusions in a table's own metadata, which are all that the first release stored.
func (e *exclusionState) addTableMeta(t *tableRecord, m tableMeta) {
	for num, cause := range m.Excluded {
		c, seen := columnRecord{Cause: cause}, aliases{Tables: []string{t.Schema + "." + t.Name}}
		if i := slices.IndexFunc(m.Sent, func(sent sentColumn) bool { return sent.Num == num }); i >= 0 {
			c.Name, seen.Columns = m.Sent[i].Name, []string{m.Sent[i].Name}
		}
		t.Columns[num] = c
		e.addAliases(cause, seen)
	}
	for oid, excluded := range m.Descendants {
		if e.Tables[oid] == nil {
			e.table(&relation{OID: oid})
		}
		for num, cause := range excluded {
			heir := e.Tables[oid].Columns
			heir[num] = columnRecord{Name: heir[num].Name, Cause: cause}
		}
	}
}

// counterparts matches stored tables with those of a database that may be another one.
// pg_upgrade keeps OIDs and attnums, whereas a restored dump keeps only names.
type counterparts struct {
	relations relations
	columns   map[uint32]map[int16]string
}

func (s *Source) readCounterparts(ctx context.Context) (*counterparts, error) {
	all, err := readRelations(ctx, s.conn, allRelationsQuery)
	if err != nil {
		return nil, err
	}
	columns, err := readColumnNames(ctx, s.conn, slices.Collect(maps.Keys(all.byOID)))
	if err != nil {
		return nil, fmt.Errorf("match the mirror's tables with the source's: %w", err)
	}
	return &counterparts{all, columns}, nil
}

// find returns the OID that a stored table has now, or 0. It trusts the stored
// OID if that table still has the same name, or most of the same columns.
func (c *counterparts) find(oid uint32, stored *tableRecord) uint32 {
	sameName := func(r *relation) bool { return r.Schema == stored.Schema && r.Name == stored.Name }
	agreeing := 0
	for num, name := range c.columns[oid] {
		if stored.Columns[num].Name == name {
			agreeing++
		}
	}
	// The first release stored a partition's exclusions without any name.
	if r := c.relations.byOID[oid]; r != nil && (sameName(r) || 2*agreeing > len(stored.Columns) || stored.Name == "") {
		return oid
	}
	for _, r := range c.relations.byName[stored.Schema+"."+stored.Name] {
		if sameName(r) {
			return r.OID
		}
	}
	return 0
}

// renumber matches stored columns by name if any has another attnum now. Otherwise
// the attnums hold, which also finds a column that has been renamed.
func (c *counterparts) renumber(oid uint32, stored map[int16]columnRecord) map[int16]columnRecord {
	byName := map[string]columnRecord{}
	for _, num := range slices.Sorted(maps.Keys(stored)) {
		byName[stored[num].Name] = stored[num]
	}
	renumbered, moved := map[int16]columnRecord{}, false
	for num, name := range c.columns[oid] {
		if column, known := byName[name]; known {
			renumbered[num] = column
			moved = moved || stored[num].Name != name
		}
	}
	if moved {
		return renumbered
	}
	return stored
}

// storeExclusions puts the exclusionState in the metadata of the first table, and of no other. A checkpoint has no
// better place for it, since a new snapshot discards the position.
func (set *tableSet) storeExclusions() {
	state := set.source.storedExclusions
	for _, t := range set.Sorted() {
		if l := t.Current; !slices.Equal(l.meta.Exclusions, state) {
			l.meta.Exclusions = state
			l.revise(func(*envelope.Table) {})
		}
		state = nil
	}
}
