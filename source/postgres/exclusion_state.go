package postgres

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// exclusionState is what a mirror has learnt about the names in ExcludeColumns and
// ExcludeTables. It covers tables that are not selected too, and it outlives the table
// that a name was given for, because a copy of that table can appear at any time.
type exclusionState struct {
	// Source is the identity of the database that the OIDs and attnums belong to.
	Source string `json:"source,omitempty"`
	// Aliases has an entry for each name in ExcludeColumns, and for each Cause.
	Aliases map[string]*aliases     `json:"aliases,omitempty"`
	Tables  map[uint32]*tableRecord `json:"tables,omitempty"`
	// Hashed is the state of the guard of HashColumns, in the same form. It is set only in a stored state.
	Hashed json.RawMessage `json:"hashed,omitempty"`
}

// aliases are all the names that an excluded column and its table have had.
type aliases struct {
	Columns []string `json:"columns"`
	Tables  []string `json:"tables,omitempty"`
	// Siblings are the names that the table's other columns have had.
	Siblings []string `json:"siblings,omitempty"`
}

// tableRecord is a table that the mirror has seen, with its columns by attnum.
type tableRecord struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// ExcludedBy is the name in ExcludeTables that applies to the table.
	ExcludedBy string                 `json:"excluded_by,omitempty"`
	Columns    map[int16]columnRecord `json:"columns"`
}

// plainColumns returns the names of the columns that are neither excluded nor like an excluded one.
func (t *tableRecord) plainColumns() (names []string) {
	for _, c := range t.Columns {
		if c.Cause == "" {
			names = append(names, c.Name)
		}
	}
	return names
}

// columnRecord is a column that the mirror has seen. One without a Cause is mirrored.
type columnRecord struct {
	Name string `json:"name"`
	// Cause is the name in ExcludeColumns that applies to the column, as causeOf returns it.
	Cause string `json:"cause,omitempty"`
	// Resemblance is set if the column only resembles the one that Cause names.
	Resemblance resemblance `json:"likeness,omitempty"`
	// AllowedBy is the name in AllowColumns that applies to the column.
	AllowedBy string `json:"allowed_by,omitempty"`
}

// direct reports whether the user excluded this very column, or one that it inherits from.
func (c columnRecord) direct() bool { return c.Cause != "" && c.Resemblance == "" }

func (c columnRecord) excluded() bool { return c.direct() || (c.Cause != "" && c.AllowedBy == "") }

func newExclusionState() *exclusionState {
	return &exclusionState{Aliases: map[string]*aliases{}, Tables: map[uint32]*tableRecord{}}
}

// table returns the record of a relation, and creates or renames the record as needed.
func (e *exclusionState) table(r *relation) *tableRecord {
	t := e.Tables[r.OID]
	if t == nil {
		t = &tableRecord{Columns: map[int16]columnRecord{}}
		e.Tables[r.OID] = t
	}
	t.Schema, t.Name = r.Schema, r.Name
	return t
}

// column returns the record of a column, which is zero if the mirror has not seen the column.
func (e *exclusionState) column(table uint32, num int16) columnRecord {
	if t := e.Tables[table]; t != nil {
		return t.Columns[num]
	}
	return columnRecord{}
}

// excludedColumns returns the excluded columns of a table, by attnum.
func (e *exclusionState) excludedColumns(table uint32) (columns map[int16]columnRecord) {
	if t := e.Tables[table]; t != nil {
		columns = maps.Clone(t.Columns)
	}
	maps.DeleteFunc(columns, func(_ int16, c columnRecord) bool { return !c.excluded() })
	return columns
}

// addAliases records more names for a cause.
func (e *exclusionState) addAliases(cause string, more aliases) {
	known := e.Aliases[cause]
	if known == nil {
		known = &aliases{}
		e.Aliases[cause] = known
	}
	known.Columns, known.Tables = union(known.Columns, more.Columns), union(known.Tables, more.Tables)
	known.Siblings = union(known.Siblings, more.Siblings)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (a *aliases) hasColumn(name string) bool {
	return slices.ContainsFunc(a.Columns, func(alias string) bool { return strings.EqualFold(alias, name) })
}

// replaceCause moves what is known of one name in ExcludeColumns to another, for a user who excludes the same column
// under a new name, as after a rename.
func (e *exclusionState) replaceCause(old, next string) {
	if known := e.Aliases[old]; known != nil {
		e.addAliases(next, *known)
	}
	for _, t := range e.Tables {
		for num, c := range t.Columns {
			if c.Cause == old {
				c.Cause = next
				t.Columns[num] = c
			}
		}
	}
}

// retain forgets the names that the user no longer gives. A column that only
// resembled one of them is forgotten too, because it may resemble another.
func (e *exclusionState) retain(given func(cause string) bool, allowed []string) {
	maps.DeleteFunc(e.Aliases, func(cause string, _ *aliases) bool { return !given(cause) })
	for _, t := range e.Tables {
		for num, c := range t.Columns {
			if !slices.Contains(allowed, c.AllowedBy) {
				c.AllowedBy = ""
			}
			switch {
			case c.Cause == "" || given(c.Cause):
				t.Columns[num] = c
			case c.direct():
				t.Columns[num] = columnRecord{Name: c.Name}
			default:
				delete(t.Columns, num)
			}
		}
	}
}

// encodeGuards returns the state of both guards, as a checkpoint stores it.
func (s *Source) encodeGuards() json.RawMessage { return s.exclusions.encode(s.hashed.encode(nil)) }

// decode reads the state of one kind of guard from what encodeGuards returned.
func (e *exclusionState) decode(stored json.RawMessage, kind string) error {
	if kind == hashedKind {
		var outer exclusionState
		if err := json.Unmarshal(stored, &outer); err != nil || outer.Hashed == nil {
			return err
		}
		stored = outer.Hashed
	}
	return json.Unmarshal(stored, e)
}

// encode returns what a checkpoint has to store, or nil if nothing is excluded.
// Of the mirrored columns it keeps only those that would be excluded if they were new.
func (e *exclusionState) encode(hashed json.RawMessage) json.RawMessage {
	var everyAlias aliases
	for _, known := range e.Aliases {
		everyAlias.Columns = append(everyAlias.Columns, known.Columns...)
	}
	stored := exclusionState{Source: e.Source, Aliases: e.Aliases, Tables: map[uint32]*tableRecord{}, Hashed: hashed}
	for oid, t := range e.Tables {
		kept := *t
		kept.Columns = maps.Clone(t.Columns)
		maps.DeleteFunc(kept.Columns, func(_ int16, c columnRecord) bool { return c.Cause == "" && !everyAlias.hasColumn(c.Name) })
		if len(kept.Columns) > 0 || kept.ExcludedBy != "" {
			stored.Tables[oid] = &kept
		}
	}
	if len(stored.Aliases)+len(stored.Tables)+len(hashed) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(stored) // Encoding this type cannot fail.
	return encoded
}
