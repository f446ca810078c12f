package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/hashing"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// relationColumns is a Relation message, with the types of its columns looked up.
type relationColumns struct {
	*pg.Relation
	columns []pg.Attribute
}

// applyRelation works out which columns a Relation message has, and makes them the entry's columns.
func (l *lineage) applyRelation(s *relationColumns, now *table) (err error) {
	var nums []int16
	if l.drift == (schemaDrift{}) {
		if nums, err = matchColumns(s.columns, candidatesBetween(l.meta.baseline, now)); err != nil {
			return err
		}
	} else if nums = l.unchanged(s); nums == nil {
		return errors.New(l.drift.reason)
	}
	key := keyIDs(l.entry)
	var columns []envelope.Column
	for i, num := range nums {
		if s.Identity != 'f' && s.Columns[i].InIdentity != slices.Contains(key, int(num)) {
			return errors.New("its key was another for a while")
		}
		if column, ok := l.column(num, s.columns[i], now); ok {
			columns = append(columns, column)
		}
	}
	columns = append(columns, slices.DeleteFunc(l.computedColumns(), func(c envelope.Column) bool { return columnIndex(columns, c.ID) >= 0 })...)
	slices.SortStableFunc(columns, func(a, b envelope.Column) int { return a.ID - b.ID })
	if len(columns) == 0 || slices.ContainsFunc(key, func(id int) bool { return columnIndex(columns, id) < 0 }) {
		return errSchemaMismatch
	}
	l.setColumns(columns)
	l.attnums = nums
	return nil
}

// unchanged returns the attnums of a Relation message that still has the baseline's columns, or else nil.
func (l *lineage) unchanged(s *relationColumns) (nums []int16) {
	same := slices.EqualFunc(s.columns, l.meta.Sent, func(a pg.Attribute, was sentColumn) bool {
		return a.Name == was.Name && a.TypeRef == was.ref()
	})
	if !same || (s.Identity == 'f') != l.meta.Full {
		return nil
	}
	for _, column := range l.meta.Sent {
		nums = append(nums, column.Num)
	}
	return nums
}

// column returns the mirror's column for a column of the log, and reports false if the column is not mirrored.
func (l *lineage) column(num int16, logged pg.Attribute, now *table) (column envelope.Column, mirrored bool) {
	if l.meta.Excluded[num] != "" {
		return column, false
	}
	if i := columnIndex(l.entry.Columns, int(num)); i >= 0 {
		column = l.entry.Columns[i]
		// Money is the same in the log whatever its currency has since become.
		mirrored = column.Type == logged.Column().Type || widened(logged.Column().Type, column.Type) ||
			(logged.Type.HoldsMoney() && column.Type.Native == logged.Type.SQL) ||
			(column.Type.IsHashed() && strings.HasSuffix(column.Type.Native, " "+logged.Type.SQL))
	}
	if l.drift == (schemaDrift{}) {
		if i := columnIndex(now.Columns, int(num)); i >= 0 {
			column, mirrored = now.Columns[i], true
		}
	}
	column.Name = logged.Name
	return column, mirrored
}

// A placedColumn is a column at its place in the rows that a mapper is given.
type placedColumn struct {
	pg.Attribute
	place int
}

// placedColumns returns the columns of a Relation message with what the catalog knows of them, and among them the
// computed columns, whose places come after the log's.
func (l *lineage) placedColumns(s *relationColumns, now *table) (columns []placedColumn) {
	for place, a := range s.columns {
		if now != nil {
			if current, alive := now.attribute(l.attnums[place]); alive && current.TypeRef == a.TypeRef {
				a = current
			}
		}
		a.Num, a.Name = l.attnums[place], s.columns[place].Name
		columns = append(columns, placedColumn{a, place})
	}
	for _, computed := range l.computedColumns() {
		a, _ := now.attribute(int16(computed.ID))
		a.NotNull = now.Columns[columnIndex(now.Columns, computed.ID)].Hints.Required
		at := slices.IndexFunc(columns, func(c placedColumn) bool { return c.Num > a.Num })
		if at < 0 {
			at = len(columns)
		}
		columns = slices.Insert(columns, at, placedColumn{a, len(columns)})
	}
	return columns
}

// newMapper returns a mapper for the Relation message that applyRelation was given. A topic gets the table name and the
// columns that the log has, except for any column that might be an excluded or a hashed one.
func (l *lineage) newMapper(s *relationColumns, now *table, key *hashing.Key, hasExclusions bool) *rowMapper {
	t := *l.entry
	t.Schema, t.Name, t.Columns, t.Key, t.Memo = s.Schema, s.Name, nil, nil, nil
	columns := l.placedColumns(s, now)
	mapper := &rowMapper{table: &t, width: len(columns), hashKey: key}
	for _, a := range columns {
		column := a.Column()
		column.ID = 0
		if i := columnIndex(l.entry.Columns, int(a.Num)); i >= 0 {
			if l.entry.Columns[i].Type.IsHashed() {
				column = key.Column(column)
			}
			column.ID, column.Type = l.entry.Columns[i].ID, l.entry.Columns[i].Type
		}
		if column.ID > 0 && a.Type.Enum && !a.Type.Array && now != nil {
			unsure := now.types[a.OID].ambiguousLabels(l.meta.LooseLabels)
			sure := slices.DeleteFunc(slices.Clone(a.Type.Labels), func(label string) bool { return slices.Contains(unsure, label) })
			mapper.enums = append(mapper.enums, enumColumn{index: len(mapper.kept), labels: sure})
		}
		if column.ID > 0 || !hasExclusions {
			mapper.addColumn(a.place, column, a.Type)
		}
	}
	for _, id := range keyIDs(l.entry) {
		t.Key = append(t.Key, columnIndex(t.Columns, id))
	}
	return mapper
}

// newUnmirroredMapper returns a mapper for a table that the mirror is not following, but whose topic goes on. The
// attnums are not known then, so columns are matched by name.
func (l *lineage) newUnmirroredMapper(s *relationColumns, now *table, key *hashing.Key, hasExclusions bool) *rowMapper {
	known := l.entry
	if now != nil {
		known = now.Table
	}
	t := &envelope.Table{ID: known.ID, Database: known.Database, Schema: s.Schema, Name: s.Name, Status: envelope.Unmirrored}
	mapper := &rowMapper{table: t, width: len(s.columns), hashKey: key}
	suspect := l.mayBe(s, now, func(num int16) bool { return now.excluded[num] != "" || l.meta.Excluded[num] != "" })
	mayBeHashed := l.mayBe(s, now, now.hashes)
	for place, a := range s.columns {
		column := a.Column()
		i := slices.IndexFunc(known.Columns, func(c envelope.Column) bool { return c.Name == a.Name })
		wasExcluded := slices.ContainsFunc(l.meta.Sent, func(c sentColumn) bool { return c.Name == a.Name && l.meta.Excluded[c.Num] != "" })
		// A key column is never excluded, and without it a record would stand for other rows too.
		isKey := s.Columns[place].InIdentity && slices.Contains(known.Key, i)
		if hasExclusions && (i < 0 || wasExcluded || (suspect[place] && !isKey)) {
			continue
		}
		if i >= 0 && known.Columns[i].Type.IsHashed() && key != nil {
			column = key.Column(column)
		} else if mayBeHashed[place] {
			continue
		}
		if i >= 0 && now != nil && known.Columns[i].Type == column.Type {
			column.Hints = known.Columns[i].Hints
		}
		if (s.Identity != 'f' && s.Columns[place].InIdentity) || (s.Identity == 'f' && i >= 0 && slices.Contains(known.Key, i)) {
			t.Key = append(t.Key, len(t.Columns))
		}
		mapper.addColumn(place, column, a.Type)
	}
	return mapper
}

// mayBe marks the columns of a Relation message that, going by their places, may be guarded ones under other names.
func (l *lineage) mayBe(s *relationColumns, now *table, guarded func(num int16) bool) []bool {
	suspect := make([]bool, len(s.columns))
	if now == nil || len(now.excluded)+len(l.meta.Excluded)+len(now.hashed) == 0 {
		return suspect
	}
	candidates := candidatesBetween(l.meta.baseline, now)
	possible, fits := possibleMatches(s.columns, candidates, candidate.matches)
	if !fits { // A type has changed.
		possible, _ = possibleMatches(s.columns, candidates, func(candidate, pg.Attribute) bool { return true })
	}
	for place, matches := range possible {
		suspect[place] = slices.ContainsFunc(matches, func(j int) bool { return guarded(candidates[j].Num) })
	}
	return suspect
}
