package shape

import (
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

// A Shaper applies Rules to the tables and changes of one run of a source. It is safe for concurrent use.
type Shaper struct {
	rules  Rules
	logger *slog.Logger

	mu     sync.Mutex
	tables map[string]*tableState // by ID
	// versions has the source's tables that are in use, by their addresses.
	versions map[*envelope.Table]*version
	// listed has the shaped tables of the last checkpoint. If renumbered is set, the source may since have given their
	// IDs to other tables and columns.
	listed     []*envelope.Table
	renumbered bool
}

// NewShaper returns a Shaper that knows no table yet.
func NewShaper(rules Rules, logger *slog.Logger) *Shaper {
	return &Shaper{rules: rules, logger: logger, tables: map[string]*tableState{}, versions: map[*envelope.Table]*version{}}
}

// Resume takes up the notes of a stored checkpoint, and returns the checkpoint as its source knows it. It leaves out an
// unfinished snapshot that began under other rules.
func (s *Shaper) Resume(from envelope.Checkpoint) envelope.Checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed, s.renumbered = from.Tables, from.IsZero()
	bare := envelope.Checkpoint{Position: from.Position, Tables: Strip(from.Tables)}
	if !s.renumbered {
		bare.Tables = s.restore(from.Tables)
	}
	if from.Draft != nil && !slices.ContainsFunc(from.Draft.Tables, func(t *envelope.Table) bool { return s.isStale(t, storedLineage(t)) }) {
		draft := *from.Draft
		draft.Tables = s.restore(draft.Tables)
		bare.Draft = &draft
	}
	return bare
}

// restore takes up the lineages of stored tables, and returns the tables without their notes.
func (s *Shaper) restore(stored []*envelope.Table) []*envelope.Table {
	bare := Strip(stored)
	for i, t := range stored {
		if s.tables[t.ID] == nil {
			s.tables[t.ID] = newTableState()
		}
		state := s.tables[t.ID]
		state.takeUp(t)
		state.lineages[t.Copy], s.versions[bare[i]] = state.latest, s.compile(t, state)
	}
	return bare
}

// Strip returns tables without a Shaper's notes, as their source delivered them.
func Strip(tables []*envelope.Table) []*envelope.Table {
	tables = slices.Clone(tables)
	for i, t := range tables {
		tables[i] = withNotes(t, &lineage{}, nil)
	}
	return tables
}

// withNotes returns a table with the notes of a lineage, or the table itself if it has those already.
func withNotes(t *envelope.Table, l *lineage, state *tableState) *envelope.Table {
	noted := *t
	noted.Filter, noted.Columns, noted.DroppedScales = l.filter, slices.Clone(t.Columns), l.droppedScales(t, state)
	differs := noted.Filter != t.Filter || !maps.Equal(noted.DroppedScales, t.DroppedScales)
	for i, c := range t.Columns {
		m := l.columns[c.ID].mapping(state, c.ID)
		noted.Columns[i].Mapped = m
		differs = differs || (m == nil) != (c.Mapped == nil) || (m != nil && *m != *c.Mapped)
	}
	if !differs {
		return t
	}
	return &noted
}

func (s *Shaper) stateOf(t *envelope.Table) *tableState {
	if s.tables[t.ID] == nil {
		s.tables[t.ID] = s.inheritedState(t)
	}
	return s.tables[t.ID]
}

// IsStale reports whether a table's lineage began under rules that would now store its rows differently.
func (s *Shaper) IsStale(t *envelope.Table) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isStale(t, s.lineageOf(t))
}

func (s *Shaper) isStale(t *envelope.Table, l *lineage) bool {
	return !l.storesAlike(s.rules.newLineage(t, l), t)
}

// IsFiltered reports whether a table has a row filter, or is about to get one.
func (s *Shaper) IsFiltered(t *envelope.Table) bool { return s.filterOf(t) != nil }

// FilterReads reports whether that filter tests the column with an ID.
func (s *Shaper) FilterReads(t *envelope.Table, column int) bool {
	f := s.filterOf(t)
	return f != nil && slices.Contains(slices.Collect(maps.Values(f.Columns)), column)
}

// IsNumber reports whether the values of the column with an ID decide its scale.
func (s *Shaper) IsNumber(t *envelope.Table, column int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lineageOf(t).columns[column].inferred
}

func (s *Shaper) filterOf(t *envelope.Table) *envelope.Filter {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.stateOf(t)
	if l := state.lineages[t.Copy]; l != nil && l.filter != nil {
		return l.filter
	}
	return s.rules.filterOf(t, state.latest.filter)
}

// SkipFilter lets every change of one version of a table pass. It is for a repair, which has applied the filter itself,
// and may have to delete a row that the filter rejects. It must precede the version's first change.
func (s *Shaper) SkipFilter(t *envelope.Table) { s.versionOf(t).filter = nil }

// lineageOf returns a table's lineage, and begins it if the table is its first version.
func (s *Shaper) lineageOf(t *envelope.Table) *lineage {
	state := s.stateOf(t)
	l := state.lineages[t.Copy]
	if l == nil {
		l = s.rules.newLineage(t, state.latest)
		l.keepScales(state.latest, state)
		state.lineages[t.Copy], state.latest = l, l
	}
	l.update(t, s.rules, state)
	return l
}

func (s *Shaper) versionOf(t *envelope.Table) *version {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lockedVersionOf(t)
}

func (s *Shaper) lockedVersionOf(t *envelope.Table) *version {
	v := s.versions[t]
	if v != nil {
		return v
	}
	if state := s.stateOf(t); t.Status == envelope.Unmirrored {
		v = &version{shaped: t}
		if f := s.rules.filterOf(t, state.latest.filter); f != nil {
			v.filter, v.unusable = compileStored(t, f, idsIfKnown(t, f))
		}
	} else {
		if slices.ContainsFunc(t.Columns, func(c envelope.Column) bool { return isUnbounded(c.Type) }) {
			s.takeUpDigits(t, state)
		}
		l := s.lineageOf(t)
		v = s.compile(withNotes(t, l, state), state)
	}
	s.versions[t] = v
	return v
}

// idsIfKnown returns the IDs of a filter's columns, or nil if the table's columns have none and go by name.
func idsIfKnown(t *envelope.Table, f *envelope.Filter) map[string]int {
	if slices.ContainsFunc(t.Columns, func(c envelope.Column) bool { return c.ID == 0 }) {
		return nil
	}
	return f.Columns
}

// Tables returns tables with the notes that a checkpoint would give them now. A table keeps its address for as long as
// neither it nor its notes change.
func (s *Shaper) Tables(tables []*envelope.Table) []*envelope.Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	tables = slices.Clone(tables)
	for i, t := range tables {
		v := s.lockedVersionOf(t)
		if slices.ContainsFunc(v.numbers, func(n numberColumn) bool { return *n.mapping() != *v.shaped.Columns[n.index].Mapped }) {
			delete(s.versions, t)
			v = s.lockedVersionOf(t)
		}
		tables[i] = v.shaped
	}
	return tables
}

// Preview is Tables for the tables that a source expects to deliver. It begins no lineage.
func (s *Shaper) Preview(tables []*envelope.Table) []*envelope.Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	trial := NewShaper(s.rules, slog.New(slog.DiscardHandler))
	trial.listed, trial.renumbered = s.listed, s.renumbered
	for id, state := range s.tables {
		trial.tables[id] = &tableState{lineages: map[int]*lineage{}, latest: state.latest, digits: maps.Clone(state.digits)}
	}
	return trial.Tables(tables)
}

// noteListed takes a checkpoint's new list of tables, as the source has them and shaped. It forgets the versions and
// lineages that are no longer listed.
func (s *Shaper) noteListed(listed, shaped []*envelope.Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed, s.renumbered = shaped, false
	versions, copies := map[*envelope.Table]*version{}, map[string][]int{}
	for _, t := range listed {
		versions[t], copies[t.ID] = s.versions[t], append(copies[t.ID], t.Copy)
	}
	s.versions = versions
	for id, state := range s.tables {
		maps.DeleteFunc(state.lineages, func(began int, _ *lineage) bool { return !slices.Contains(copies[id], began) })
		if copies[id] == nil {
			delete(s.tables, id)
		}
	}
}

// Admit returns the source's check of a change: the sink's own check, of what is left of the change once it is shaped.
func (s *Shaper) Admit(sink driver.AdmitFunc) driver.AdmitFunc {
	return func(t *envelope.Table) func(*envelope.Change) error {
		shaper := s
		if t.Name == "" { // The table stands for a new column's default, and has no state.
			shaper = NewShaper(Rules{infersNumbers: s.rules.infersNumbers}, s.logger)
		}
		v := shaper.versionOf(t)
		admit := sink(v.shaped)
		if v.shaped == t && v.filter == nil && v.unusable == nil {
			return admit
		}
		var shaped envelope.Change
		return func(c *envelope.Change) error {
			shaped = *c
			if keep, err := v.apply(&shaped); !keep {
				return err
			}
			return admit(&shaped)
		}
	}
}
