package warehouse

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Users attach policies and tags to Snowflake's tables, views and columns. A table is changed in place, so it keeps
// them. A view has to be replaced, and so has a column whose type changes, and each replacement gets the policies of
// its predecessor. A migration cannot roll back once it has begun, so each such change has a dry run first, and a table
// whose dry run fails is quarantined instead of changed.

// An Alteration describes how a migration changes the columns of one table or view.
type Alteration struct {
	// Kind is TABLE or VIEW.
	Kind string
	// Name is the object's present name. Probe is an unused name, for the object that the dry run changes.
	Name, Probe Name
	// Columns lists the columns that receive values after the change.
	Columns []NextColumn
	// Ended names the present columns that receive no more values.
	Ended []string

	suffix string
}

// A NextColumn is a column that an object has after an Alteration.
type NextColumn struct {
	// Name is the final name of a view's column. For a table's column, it is the name before any rename has run.
	Name string
	Type Type
	// Was is the present name of this column, or of the column that it replaces. It is empty if there is neither.
	Was string
	// New is set if the alteration creates the column.
	New bool
}

// PolicyClauses holds the SQL clauses that give new objects their policies. The key is the name of the column whose
// definition gets the clauses, or "" for a view as a whole.
type PolicyClauses map[string]string

// A PolicyError says why an Alteration would lose a policy, and what to do about it. It is plain text because the
// registry stores it as the reason for the table's quarantine.
type PolicyError string

func (e PolicyError) Error() string { return string(e) }

// A dryRunResult is what the dry runs found for one table, its $changes and its $live.
type dryRunResult struct {
	policies map[string]PolicyClauses // by the object's suffix
	// blockedBy is the reason why the table must stay as it is, or is empty. With keepsView or dropsView, a policy
	// affects only $live.
	blockedBy            string
	keepsView, dropsView bool
}

func (v *dryRunResult) carry(suffix string, carried PolicyClauses) {
	if len(carried) == 0 {
		return
	}
	if v.policies == nil {
		v.policies = map[string]PolicyClauses{}
	}
	v.policies[suffix] = carried
}

// asIfUnblocked returns the inventory without its policy quarantines, so that a migration tries the prevented changes
// again.
func (f Inventory) asIfUnblocked() Inventory {
	f.tables = slices.Clone(f.tables)
	for i, t := range f.tables {
		if t.Blocked {
			f.tables[i] = t.clone()
			f.tables[i].Blocked, f.tables[i].Lost = false, ""
		}
	}
	return f
}

// dryRunAll returns the result of the dry runs for each table that a migration changes, by the table's ID.
func (s Session) dryRunAll(ctx context.Context, m Migration) (map[int]dryRunResult, error) {
	results := map[int]dryRunResult{}
	for _, t := range m.Changed {
		old, v := m.old(t.ID), dryRunResult{}
		for _, r := range s.alterations(old, t, m.Generation) {
			carried, err := s.DryRun(ctx, r)
			reason, blocked := errors.AsType[PolicyError](err)
			switch {
			case err == nil:
				v.carry(r.suffix, carried)
			case !blocked:
				return nil, err
			case r.Kind == "VIEW" && t.Left():
				v.dropsView = true // $live would read the table that takes this table's name.
			case r.Kind == "VIEW" && (!t.Active() || s.live(old) == s.live(t)):
				v.keepsView = true
			default:
				v.blockedBy = reason.Error()
			}
			if v.blockedBy != "" {
				break
			}
		}
		results[t.ID] = v
	}
	return results, nil
}

// alterations returns the changes to a table's objects that could affect a policy.
func (p Plan) alterations(old, t *Table, generation int64) (list []Alteration) {
	if !columnsMayChange(old, t) {
		return nil
	}
	now := old // Where the objects are now.
	if !old.created() {
		now = t
	}
	add := func(kind, suffix string, present, next []Column) {
		probe := Name{p.Database, now.Schema, tempName("probe"+strings.ToLower(kind), t.ID)}
		r := Alteration{Kind: kind, Name: p.name(now, suffix), Probe: probe, suffix: suffix}
		ended := slices.DeleteFunc(slices.Clone(present), func(was Column) bool {
			c, kept := withTag(next, was.Tag)
			return kept && !p.needsNewColumn(was, c)
		})
		for _, c := range next {
			was, kept := withTag(present, c.Tag)
			name := was.Name
			if !kept && c.ID != 0 { // A mark replaces no column.
				was = predecessor(c, ended, old.SourceID == t.SourceID && !old.MatchByName)
			}
			if kept = kept && !p.needsNewColumn(was, c); !kept {
				name = tempName("new", c.Tag)
			}
			if kind == "VIEW" {
				name = c.Name
			}
			r.Columns = append(r.Columns, NextColumn{Name: name, Type: c.Type, Was: was.Name, New: !kept})
		}
		for _, was := range ended {
			r.Ended = append(r.Ended, was.Name)
		}
		if kind == "VIEW" || r.Ended != nil {
			list = append(list, r)
		}
	}
	addLog := func(suffix string, old, t *Table) {
		// A policy may also depend on a column that was retired earlier, and that this migration excludes.
		present := slices.DeleteFunc(old.changeColumns(), func(was Column) bool {
			return slices.ContainsFunc(old.Retired, was.sameTag) && slices.ContainsFunc(t.Retired, was.sameTag)
		})
		widened := slices.DeleteFunc(slices.Clone(t.Retired), func(c Column) bool {
			was, found := withTag(present, c.Tag)
			return !found || !p.needsNewColumn(was, c)
		})
		add("TABLE", suffix, present, slices.Concat(t.Columns, widened))
	}
	if t.Work.Reload || t.isAlteredIn(generation) {
		add("TABLE", "", presentColumns(old, t), t.tableColumns())
	}
	if t.Built.Changes != 0 && t.Built.Changes != generation {
		addLog(changesSuffix, old, t)
	}
	if t.History.Built != 0 && t.History.Built != generation {
		addLog(historySuffix, old.asHistory(), t.asHistory())
	}
	if t.Built.Live != 0 && t.Built.Live != generation {
		add("VIEW", liveSuffix, old.tableColumns(), t.tableColumns())
	}
	return list
}

// predecessor returns the column that a new column replaces, or the zero Column.
func predecessor(c Column, ended []Column, sameIDs bool) Column {
	i := slices.IndexFunc(ended, func(was Column) bool { return sameIDs && was.ID == c.ID })
	if i < 0 {
		i = slices.IndexFunc(ended, func(was Column) bool { return was.Source == c.Source })
	}
	if i < 0 {
		return Column{}
	}
	return ended[i]
}
