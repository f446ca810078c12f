package warehouse

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Users attach policies and tags to Snowflake's tables, views and columns. A
// table is changed in place, so it keeps its own. A view has to be replaced, and
// so has a column whose type changes, and these get the policies of what they
// replace. A migration cannot turn back once it has begun, so each such change
// is rehearsed first, and a table whose change fails is quarantined instead.

// A Reshaping is how a migration changes the columns of one table or view.
type Reshaping struct {
	// Kind is TABLE or VIEW. Name is the object's present name, and Probe is one that nothing has.
	Kind        string
	Name, Probe Name
	// Columns are those that get values afterwards, and Ended the present ones that get no more.
	Columns []Successor
	Ended   []string

	suffix string
}

// A Successor is a column of a Reshaping.
type Successor struct {
	// Name is a table's column's before any is renamed, and a view's column's for good.
	Name string
	Type Type
	// Was is the present name of the column that it is or replaces, or empty.
	Was string
	// New is set unless it is that column.
	New bool
}

// Carried holds the clauses that give new objects their policies: each is for
// the definition of the column that it is listed by, or under "" for the view.
type Carried map[string]string

// An ObstacleError says why a Reshaping would lose a policy, and what to do about it.
type ObstacleError string

func (e ObstacleError) Error() string { return string(e) }

// A verdict is what the rehearsals found for one target.
type verdict struct {
	carried map[string]Carried // by suffix
	// obstacle is why the target must stay as it is. With keepsView or dropsView, only its view is affected.
	obstacle             string
	keepsView, dropsView bool
}

func (v *verdict) carry(suffix string, carried Carried) {
	if len(carried) == 0 {
		return
	}
	if v.carried == nil {
		v.carried = map[string]Carried{}
	}
	v.carried[suffix] = carried
}

// asIfUnblocked lets a migration try again the changes that a policy has prevented.
func (f Found) asIfUnblocked() Found {
	f.targets = slices.Clone(f.targets)
	for i, t := range f.targets {
		if t.Blocked {
			f.targets[i] = t.clone()
			f.targets[i].Blocked, f.targets[i].Lost = false, ""
		}
	}
	return f
}

// rehearse returns a verdict on each target that a migration changes, by slot.
func (s Session) rehearse(ctx context.Context, m Migration) (map[int]verdict, error) {
	verdicts := map[int]verdict{}
	for _, t := range m.Changed {
		old, v := m.old(t.ID), verdict{}
		for _, r := range s.reshapings(old, t, m.Generation) {
			carried, err := s.DryRun(ctx, r)
			obstacle, blocked := errors.AsType[ObstacleError](err)
			switch {
			case err == nil:
				v.carry(r.suffix, carried)
			case !blocked:
				return nil, err
			case r.Kind == "VIEW" && t.Left():
				v.dropsView = true // It would read the table that takes this one's name.
			case r.Kind == "VIEW" && (!t.Active() || s.live(old) == s.live(t)):
				v.keepsView = true
			default:
				v.obstacle = obstacle.Error()
			}
			if v.obstacle != "" {
				break
			}
		}
		verdicts[t.ID] = v
	}
	return verdicts, nil
}

// reshapings returns those that could affect a policy.
func (p Plan) reshapings(old, t *Table, generation int64) (list []Reshaping) {
	if !old.made() || !reshapes(old, t) {
		return nil
	}
	add := func(kind, suffix string, present, next []Column) {
		r := Reshaping{Kind: kind, Name: p.name(old, suffix), Probe: Name{p.Database, old.Schema, passingName("probe"+strings.ToLower(kind), t.ID)}, suffix: suffix}
		ended := slices.DeleteFunc(slices.Clone(present), func(was Column) bool { return slices.ContainsFunc(next, was.sameTag) })
		for _, c := range next {
			was, kept := withTag(present, c.Tag)
			name := was.Name
			if !kept {
				was, name = predecessor(c, ended, old.SourceID == t.SourceID && !old.MatchByName), passingName("new", c.Tag)
			}
			if kind == "VIEW" {
				name = c.Name
			}
			r.Columns = append(r.Columns, Successor{Name: name, Type: c.Type, Was: was.Name, New: !kept})
		}
		for _, was := range ended {
			r.Ended = append(r.Ended, was.Name)
		}
		if kind == "VIEW" || r.Ended != nil {
			list = append(list, r)
		}
	}
	if t.Work.Reload || (t.Built.Table != generation && t.Built.Rows != generation) {
		add("TABLE", "", t.Work.present(old.Columns), t.Columns)
	}
	if t.Built.Changes != 0 && t.Built.Changes != generation {
		// A policy may also depend on a column that has been retired before, and is now excluded.
		present := slices.DeleteFunc(old.changeColumns(), func(was Column) bool {
			return slices.ContainsFunc(old.Retired, was.sameTag) && slices.ContainsFunc(t.Retired, was.sameTag)
		})
		add("TABLE", changesSuffix, present, t.Columns)
	}
	if t.Built.Live != 0 && t.Built.Live != generation {
		add("VIEW", liveSuffix, old.Columns, t.Columns)
	}
	return list
}

// predecessor returns the column that a new one replaces, or the zero one.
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
