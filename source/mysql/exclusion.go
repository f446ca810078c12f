package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// An exclusion keeps a column's values out of the mirror. It follows the column through renames.
type exclusion struct {
	// Given is the name in ExcludeColumns or HashColumns that causes the exclusion. Column is the column's current name.
	Given  string `json:"given"`
	Column string `json:"column"`
	// ID is the column's ID, or 0 until a definition has the column.
	ID int `json:"id,omitempty"`
	// Resembles is set if the column is not the given one, but may hold its values. AllowColumns can let such a column
	// in.
	Resembles bool `json:"resembles,omitempty"`
}

// An alias is a further name that an excluded column has or had, in any table.
type alias struct {
	Given string `json:"given"`
	Name  string `json:"name"`
}

// knownAs reports whether name is, or once was, a name of a column that a guarded name refers to.
func (s *Source) knownAs(given, name string) bool {
	return endsInColumn(given, name) || s.hasAlias(alias{given, name})
}

func (s *Source) hasAlias(a alias) bool {
	return slices.ContainsFunc(s.aliases, func(other alias) bool { return other.Given == a.Given && strings.EqualFold(other.Name, a.Name) })
}

// addAlias notes a name of a guarded column. A pattern gets an alias for every name that it has matched, which later
// shows that it is no typo.
func (s *Source) addAlias(a alias) {
	if slices.Contains(s.guarded, a.Given) && !s.hasAlias(a) && (isPattern(a.Given) || !endsInColumn(a.Given, a.Name)) {
		s.aliases = append(s.aliases, a)
	}
}

// addMatches adds an alias for each column of a table that a pattern matches. The definition may be nil.
func (s *Source) addMatches(table ddl.Name, definition *ddl.Table) {
	for _, given := range s.guarded {
		for _, c := range cmp.Or(definition, new(ddl.Table)).Columns {
			if s.namesColumn(given, table, c.Name) {
				s.addAlias(alias{given, c.Name})
			}
		}
	}
}

// stillExcludes reports whether a stored exclusion still applies. The exclusion of a resembling column outlives its
// Given, because the user may only have spelt that name another way.
func (s *Source) stillExcludes(e exclusion) bool {
	return slices.Contains(s.guarded, e.Given) || (e.Resembles && len(s.guarded) > 0)
}

// exclusionOf returns an exclusion of a column, or nil if the column is mirrored in the clear.
func (t *tableState) exclusionOf(column string) *exclusion {
	if i := slices.IndexFunc(t.meta.Excluded, func(e exclusion) bool { return strings.EqualFold(e.Column, column) }); i >= 0 {
		return &t.meta.Excluded[i]
	}
	return nil
}

func (t *tableState) excludesID(id int) bool {
	return slices.ContainsFunc(t.meta.Excluded, func(e exclusion) bool { return e.ID == id })
}

// excludeResembling excludes a column that may hold the values of a given one.
func (t *tableState) excludeResembling(column, given string) {
	t.addExclusion(exclusion{Given: given, Column: column, Resembles: true})
}

// addExclusion adds an exclusion, unless its column is guarded as strictly already.
func (t *tableState) addExclusion(e exclusion) {
	if t.exclusionOf(e.Column) == nil || (t.hashes(e.Column) && slices.Contains(t.source.cfg.ExcludeColumns, e.Given)) {
		t.meta.Excluded = append(t.meta.Excluded, e)
	}
}

// checkNewColumn excludes a column that is new to the mirror if it is named like an excluded one. A table that the user
// has named is compared only with its own excluded columns.
func (t *tableState) checkNewColumn(column string) {
	for _, given := range t.source.guarded {
		own := slices.ContainsFunc(t.meta.Excluded, func(e exclusion) bool { return e.Given == given })
		if t.source.knownAs(given, column) && (own || t.meta.Listed == "") {
			t.excludeResembling(column, given)
		}
	}
}

// exclude applies ExcludeColumns, HashColumns and AllowColumns to the table's columns, and excludes what is computed
// from a guarded one.
func (t *tableState) exclude(columns []ddl.Column) {
	s := t.source
	for _, c := range columns {
		for _, given := range s.guarded {
			named := func(e exclusion) bool { return e.Given == given && strings.EqualFold(e.Column, c.Name) && !e.Resembles }
			if s.namesColumn(given, t.Key(), c.Name) && !slices.ContainsFunc(t.meta.Excluded, named) {
				t.meta.Excluded = slices.Insert(t.meta.Excluded, 0, exclusion{Given: given, Column: c.Name})
			}
		}
	}
	t.applyAllowColumns()
	for _, c := range columns { // An expression refers only to generated columns that come before its own.
		for _, input := range c.Inputs {
			for _, e := range slices.Clone(t.meta.Excluded) {
				if strings.EqualFold(e.Column, input) {
					t.excludeResembling(c.Name, e.Given)
					t.applyAllowColumns()
				}
			}
		}
	}
	for i, e := range t.meta.Excluded {
		if at := slices.IndexFunc(columns, func(c ddl.Column) bool { return strings.EqualFold(c.Name, e.Column) }); at >= 0 {
			t.meta.Excluded[i].Column, t.meta.Excluded[i].ID = columns[at].Name, columns[at].ID
		}
		s.addAlias(alias{e.Given, e.Column})
	}
}

func (t *tableState) applyAllowColumns() {
	t.meta.Excluded = slices.DeleteFunc(t.meta.Excluded, func(e exclusion) bool {
		return e.Resembles && slices.ContainsFunc(t.source.cfg.AllowColumns, func(given string) bool {
			return t.source.namesColumn(given, t.Key(), e.Column)
		})
	})
}

// followExclusions carries the exclusions over to the definition that DDL has made of the last one, and checks the new
// columns.
func (t *tableState) followExclusions(next *ddl.Table) {
	last, kept := t.meta.Definition, []exclusion(nil)
	for _, e := range t.meta.Excluded {
		was := last.Find(e.Column)
		switch now := slices.IndexFunc(next.Columns, func(c ddl.Column) bool { return was >= 0 && c.ID == last.Columns[was].ID }); {
		case now >= 0:
			e.Column = next.Columns[now].Name
			kept = append(kept, e)
		case was < 0:
			kept = append(kept, e)
		case !e.Resembles && !slices.Contains(t.meta.DroppedExclusions, exclusion{Given: e.Given}):
			t.meta.DroppedExclusions = append(t.meta.DroppedExclusions, exclusion{Given: e.Given})
		}
	}
	t.meta.Excluded = kept
	for _, c := range next.Columns {
		if c.ID > last.LastID {
			t.checkNewColumn(c.Name)
		}
	}
}

// renamedExclusions returns exclusions as they are after a statement, for a table whose definition is not known.
func renamedExclusions(exclusions []exclusion, by ddl.Effect) []exclusion {
	after := slices.Clone(exclusions)
	for i, e := range exclusions {
		for from, to := range by.Renames {
			if strings.EqualFold(from, e.Column) {
				after[i].Column = to
			}
		}
	}
	return after
}

// inherit takes the exclusions of another table, whose rows this table has now. If the mirror already has a column of
// an excluded name, the exclusion counts as a resemblance, because the stored history is that of another column, which
// the user has not named.
func (t *tableState) inherit(exclusions []exclusion) {
	for _, e := range exclusions {
		e.Resembles = e.Resembles || slices.ContainsFunc(t.Current.Columns, func(c envelope.Column) bool {
			return strings.EqualFold(c.Name, e.Column)
		})
		e.ID = 0
		t.addExclusion(e)
	}
}

// noteScratchRenames learns the names that an online migration tool gives to excluded columns, in its copy of their
// table.
func (set *tableSet) noteScratchRenames(e ddl.Effect) {
	for _, t := range set.Sorted() {
		if t.Key().Database != e.Name.Database || !strings.Contains(e.Name.Table, t.Key().Table) {
			continue
		}
		for _, excluded := range t.meta.Excluded {
			for from, to := range e.Renames {
				if set.knownAs(excluded.Given, from) {
					set.addAlias(alias{excluded.Given, to})
				}
			}
		}
	}
}

// findExcluded looks for the excluded columns in a definition from the server, and checks the columns that are new. DDL
// that the mirror did not follow may have renamed or moved them.
func (t *tableState) findExcluded(next *ddl.Table) {
	last := t.meta.Definition
	var fresh []string
	for _, c := range next.Columns {
		mirrored := slices.ContainsFunc(t.Current.Columns, func(old envelope.Column) bool { return strings.EqualFold(old.Name, c.Name) })
		if !mirrored && t.exclusionOf(c.Name) == nil && (last == nil || last.Find(c.Name) < 0) {
			fresh = append(fresh, c.Name)
		}
	}
	for i, e := range slices.Clone(t.meta.Excluded) {
		aliased := slices.IndexFunc(fresh, func(name string) bool { return t.source.knownAs(e.Given, name) })
		inPlace := nameInPlaceOf(e.Column, last, next, fresh)
		switch gone := next.Find(e.Column) < 0; {
		case gone && aliased >= 0:
			t.meta.Excluded[i].Column = fresh[aliased]
		case gone && slices.Contains(fresh, inPlace):
			t.meta.Excluded[i].Column = inPlace
			for _, name := range fresh { // The excluded column may have been moved as well.
				t.excludeResembling(name, e.Given)
			}
		case !gone && inPlace != "": // The column may have been renamed, and another may have taken its name.
			t.excludeResembling(inPlace, e.Given)
		}
	}
	// The columns of a table that the initial snapshot selects are taken as they are.
	if t.meta.AddedLater || t.Current.Columns != nil || t.meta.Excluded != nil {
		for _, name := range fresh {
			t.checkNewColumn(name)
		}
	}
}

// nameInPlaceOf returns the name that stands where a column stood, if that may be the same column. It is either one of
// the fresh names, or the name of a column of the same type with which the column has changed places. Otherwise
// nameInPlaceOf returns "".
func nameInPlaceOf(column string, last, next *ddl.Table, fresh []string) string {
	if last == nil {
		return ""
	}
	at := last.Find(column)
	if at < 0 || at >= len(next.Columns) || at == next.Find(column) {
		return ""
	}
	was, now := last.Columns[at], next.Columns[at]
	swapped := last.Find(now.Name) == next.Find(column) && was.Type == now.Type && was.Length == now.Length
	if swapped || slices.Contains(fresh, now.Name) {
		return now.Name
	}
	return ""
}

// missingExclusion returns an error if the definition lacks an excluded column, since any other column may then be that
// one under a new name.
func (t *tableState) missingExclusion() error {
	for _, e := range t.meta.Excluded {
		if t.meta.Definition.Find(e.Column) >= 0 {
			continue
		}
		verb := "exclude"
		if t.hashes(e.Column) {
			verb = "hash"
		}
		fix := fmt.Sprintf("put that in place of %s, with tailrace mirror alter --reset %s.columns --%[2]s-columns LIST", e.Given, verb)
		if e.Resembles {
			fix = fmt.Sprintf("exclude that, and add --allow-columns %s.%s", t.Current, e.Column)
		}
		return check.Errorf("the excluded column %s of table %s is gone, and may be there under another name", e.Column, t.Current).
			WithFix("%s", fix)
	}
	return nil
}

// listExcluded fills in an entry's Excluded. It also takes the excluded columns out of the entry's Columns, which
// matters for a table that is not being followed, since applyColumns does not run for it. A hashed column counts as
// excluded in an entry that does not have its hashes, so that a sink erases the clear values at once.
func (t *tableState) listExcluded(entry *envelope.Table) {
	entry.Excluded = nil
	for _, e := range t.meta.Excluded {
		at := slices.IndexFunc(entry.Columns, func(c envelope.Column) bool { return c.ID == e.ID })
		isHashed := at >= 0 && entry.Columns[at].Type.IsHashed() && t.hashes(e.Column)
		if e.ID == 0 || isHashed || slices.Contains(entry.Key, at) || (at >= 0 && len(entry.Columns) == 1) {
			continue
		}
		named := slices.ContainsFunc(t.meta.Excluded, func(other exclusion) bool { return other.ID == e.ID && !other.Resembles })
		entry.Excluded = append(entry.Excluded, envelope.ExcludedColumn{ID: e.ID, Name: e.Column, Resembles: !named})
		if at < 0 {
			continue
		}
		entry.Columns, entry.Key = slices.Delete(slices.Clone(entry.Columns), at, at+1), slices.Clone(entry.Key)
		for i, index := range entry.Key {
			if index > at {
				entry.Key[i]--
			}
		}
	}
	slices.SortFunc(entry.Excluded, func(a, b envelope.ExcludedColumn) int { return a.ID - b.ID })
	entry.Excluded = slices.Compact(entry.Excluded)
}

// omitsUnasked reports whether a column is left out although ExcludeColumns does not name it.
func (t *tableState) omitsUnasked(column string) bool {
	return t.omits(column) && !slices.ContainsFunc(t.meta.Excluded, func(e exclusion) bool {
		return !e.Resembles && strings.EqualFold(e.Column, column) && slices.Contains(t.source.cfg.ExcludeColumns, e.Given)
	})
}

// warnOfResembling logs, once a run, each column that is excluded although the user has not named it.
func (set *tableSet) warnOfResembling(t *tableState) {
	for _, e := range t.meta.Excluded {
		if name := t.Current.String() + "." + e.Column; e.Resembles && !set.warned[name] && t.omitsUnasked(e.Column) {
			set.warned[name] = true
			because := "it may be, or be made from, the excluded column " + e.Given
			tablestate.WarnOfResemblingColumn(context.Background(), set.log, name, because)
		}
	}
}

// inheritByColumnTypes gives a new table the exclusions of a vanished one that has the same types, since a gap may hide
// its renaming.
func (t *tableState) inheritByColumnTypes(now *ddl.Table, vanished []*tableState) {
	for _, other := range vanished {
		was := other.meta.Definition
		if now == nil || was == nil || !slices.EqualFunc(now.Columns, was.Columns, func(a, b ddl.Column) bool { return a.Type == b.Type }) {
			continue
		}
		for i, c := range was.Columns {
			for _, e := range other.meta.Excluded {
				if strings.EqualFold(e.Column, c.Name) {
					t.excludeResembling(now.Columns[i].Name, e.Given)
				}
			}
		}
	}
}
