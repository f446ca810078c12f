package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// A guard follows the columns that one list of names keeps from being mirrored in the clear. A Source has one for
// ExcludeColumns and one for HashColumns. They work alike and know nothing of each other, so each calls its own
// columns excluded. A column that both have is left out.
type guard struct {
	*exclusionState
	source *Source
	names  []string
	// kind is the word with which messages describe the guard's columns.
	kind string

	// accepted has the causes that an earlier run accepted. resolved has those for which a command has already listed
	// the columns of the same name.
	accepted, resolved []string
	// plainColumns has, for each of the mirroredNames, the columns without a Cause in the last table that had the name.
	plainColumns map[[2]string][]string
}

// The kinds of guard.
const excludedKind, hashedKind = "excluded", "hashed"

func (s *Source) newGuard(kind string, names []string) *guard {
	g := &guard{exclusionState: newExclusionState(), source: s, names: names, kind: kind, plainColumns: map[[2]string][]string{}}
	g.Source = s.identity
	return g
}

func (s *Source) guards() []*guard { return []*guard{s.exclusions, s.hashed} }

// guardedNames returns the names of the columns that are not to be mirrored in the clear.
func (s *Source) guardedNames() []string {
	return slices.Concat(s.cfg.ExcludeColumns, s.cfg.HashColumns)
}

// causeOf returns the Cause of a column that a name matches. A wildcard for the column is replaced with the column's
// name, so that each of a table's columns has aliases of its own.
func causeOf(name, column string) string {
	if _, last := cutLastPart(name); last.IsWild() {
		return strings.TrimSuffix(name, last.Text) + pgx.Identifier{column}.Sanitize()
	}
	return name
}

// leadsTo reports whether a cause comes from a name.
func leadsTo(name, cause string) bool {
	if name == cause || !strings.Contains(name, "*") {
		return name == cause
	}
	_, wanted := cutLastPart(name)
	_, column := cutLastPart(cause)
	return matchesPart(wanted, column.Text) && causeOf(name, column.Text) == cause
}

// gives reports whether a cause comes from one of the guard's names.
func (g *guard) gives(cause string) bool {
	return slices.ContainsFunc(g.names, func(name string) bool { return leadsTo(name, cause) })
}

// takeOver copies what another guard knows about the names that the user has moved from its list to this one.
func (g *guard) takeOver(other *guard) {
	moved := map[string]bool{}
	for cause, known := range other.Aliases {
		if moved[cause] = g.Aliases[cause] == nil && g.gives(cause); moved[cause] {
			g.addAliases(cause, *known)
		}
	}
	for oid, t := range other.Tables {
		for num, c := range t.Columns {
			if moved[c.Cause] && !g.column(oid, num).direct() {
				g.table(&relation{OID: oid, Schema: t.Schema, Name: t.Name}).Columns[num] = c
			}
		}
	}
}

// hashExclusions returns a hash of the guarded names and of the ID of their key, which tells a later run whether it
// was given the same.
func (s *Source) hashExclusions() uint32 {
	hash := fnv.New32a()
	fmt.Fprintf(hash, "%q", slices.Sorted(slices.Values(s.cfg.ExcludeColumns)))
	if len(s.cfg.HashColumns) > 0 {
		fmt.Fprintf(hash, "%q %s", slices.Sorted(slices.Values(s.cfg.HashColumns)), s.hashKeyID())
	}
	return hash.Sum32()
}

// checkExclusions rejects a name that excludes or hashes nothing, since a typo would let out the very values that the
// name is there to keep in. A name that an earlier run has accepted only gets a warning: its table has since been
// dropped or deselected.
func (s *Source) checkExclusions(ctx context.Context, catalog *catalogSnapshot, allAccepted bool) error {
	return errors.Join(s.exclusions.check(ctx, catalog, allAccepted), s.hashed.check(ctx, catalog, allAccepted))
}

func (g *guard) check(ctx context.Context, catalog *catalogSnapshot, allAccepted bool) error {
	s, excludes := g.source, g.kind == excludedKind
	var unmatched, unaccepted []string
	for _, name := range g.names {
		matched, accepted := false, allAccepted || slices.Contains(g.accepted, name)
		for _, t := range catalog.order {
			for _, num := range g.columnsFor(name, catalog.relations.byOID[t.OID], t) {
				if excludes && !accepted && slices.Contains(t.KeyAttnums, num) {
					return check.Errorf("%s is part of the key of table %s, and cannot be excluded", name, t).
						WithFix("exclude the table instead")
				}
				matched = true
			}
		}
		switch {
		case matched:
		case accepted || (excludes && s.cfg.Stored != nil && s.cfg.Stored(ctx, name)):
			unmatched = append(unmatched, name)
		default:
			unaccepted = append(unaccepted, name)
		}
	}
	if len(unaccepted) > 0 {
		return check.Errorf("no mirrored table has the %s column %s", g.kind, strings.Join(unaccepted, ", ")).
			WithFix("name each as schema.table.column")
	}
	if len(unmatched) > 0 {
		s.log.WarnContext(ctx, "no mirrored table has an excluded or hashed column for now", "columns", unmatched)
	}
	return nil
}

// columnsFor returns the columns of a selected table that one of the guard's names means, or has meant.
func (g *guard) columnsFor(name string, r *relation, t *table) (nums []int16) {
	matches := matchColumnNames(r, t.columnNames(), []string{name})
	for num, c := range g.Tables[t.OID].Columns {
		meant := matches[num] != "" || strings.EqualFold(name, c.Cause) || leadsTo(name, c.Cause)
		if meant && c.excluded() && (c.direct() || c.Resemblance == inPartition) {
			nums = append(nums, num)
		}
	}
	return nums
}
