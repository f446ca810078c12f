package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Review returns the selected tables and their problems, and looks up the tables that the given names mean.
func (s *Source) Review(ctx context.Context, names []string) (driver.Review, error) {
	r := driver.Review{Named: map[string]string{}, Unknown: map[string]error{}}
	found, err := s.readCatalog(ctx, false)
	for _, t := range found.tables {
		r.Selected = append(r.Selected, t.String())
	}
	for _, name := range names {
		if table, err := s.find(found.visible, name); err != nil {
			r.Unknown[name] = err
		} else {
			r.Named[name] = table.String()
		}
	}
	for _, problem := range found.problems {
		r.Problems = append(r.Problems, problem.Error())
	}
	return r, err
}

// Tables returns the tables as they are now, or why Read could not start from a checkpoint.
func (s *Source) Tables(ctx context.Context, from envelope.Checkpoint) ([]*envelope.Table, error) {
	at, err := s.server.End(ctx)
	if err == nil && !from.IsZero() {
		at, err = s.resumePoint(from.Position)
	}
	if err != nil {
		return nil, err
	}
	stream, err := s.server.Follow(ctx, at, binlog.StreamOptions{})
	if err != nil {
		return nil, needsSnapshotIfGap(err)
	}
	stream.Close()
	// A mirror that has run deals with each table's problems by itself.
	isNew := len(from.Tables) == 0 && from.IsZero()
	found, err := s.readCatalog(ctx, isNew)
	if err == nil && isNew {
		err = errors.Join(found.problems...)
	} else if err == nil {
		err = errors.Join(s.unmatchedSince(ctx, found, from.Tables)...)
	}
	return found.tables, err
}

// Audit returns the tables as they are now, and every problem that would keep a new mirror of them from starting,
// except those that CheckServer finds.
func (s *Source) Audit(ctx context.Context) ([]*envelope.Table, error) {
	found, err := s.readCatalog(ctx, true)
	var databases []string
	if err == nil {
		databases, err = s.databases(ctx)
	}
	return found.tables, errors.Join(append(found.problems, err, s.server.CheckFilters(ctx, databases...))...)
}

// A catalogSnapshot is the tables that the user can see, and what a new mirror would make of the selected ones.
type catalogSnapshot struct {
	visible    []binlog.Listed
	tables     []*envelope.Table
	exclusions []exclusion
	problems   []error
}

func (s *Source) readCatalog(ctx context.Context, warns bool) (found catalogSnapshot, err error) {
	if found.visible, err = s.server.List(ctx, func(ddl.Name) bool { return true }); err != nil {
		return found, err
	}
	for _, listed := range found.visible {
		if !s.selects(listed.Name) {
			if warns && s.covers(listed.Name) && !s.excludes(listed.Name) {
				s.log.WarnContext(ctx, "the table is left out, since it is named like an online schema tool's",
					"table", listed.String(), "fix", "to mirror it, name it among the tables")
			}
			continue
		}
		t := s.newTableState(listed.Name, "")
		d, err := s.readDefinition(ctx, listed.Name)
		if err != nil && !binlog.IsTableError(err) {
			return found, err
		}
		if err == nil {
			err = t.adoptDefinition(d)
		}
		if err != nil && !errors.Is(err, binlog.ErrAltered) {
			found.problems = append(found.problems, err)
		}
		if warns {
			t.warnOfCostlyCascades(ctx)
		}
		table := t.newLineage(1, envelope.Following)
		addComments(table, listed, d.Table)
		found.tables, found.exclusions = append(found.tables, table), append(found.exclusions, t.meta.Excluded...)
	}
	found.problems = append(found.problems, s.unmatched(ctx, found)...)
	if found.tables == nil && found.problems == nil {
		found.problems = []error{check.Errorf("user %s sees no table to mirror in %s", s.server.User, strings.Join(s.givenDatabases(), ", ")).
			WithFix("check the name, and that the user has SELECT on it")}
	}
	return found, nil
}

// addComments gives a new entry the comments of its table and its columns.
func addComments(entry *envelope.Table, listed binlog.Listed, definition *ddl.Table) {
	entry.Comment = listed.Comment
	for i, c := range entry.Columns {
		entry.Columns[i].Hints.Doc = definition.Columns[definition.Find(c.Name)].Comment
	}
}

// unmatchedSince is unmatched for a mirror that has run, and has a checkpoint's entries. A table may have been dropped
// since, so only the name of a guarded column is rejected, if it has never matched: a typo in one would let out a
// secret.
func (s *Source) unmatchedSince(ctx context.Context, found catalogSnapshot, entries []*envelope.Table) []error {
	for _, entry := range entries {
		m, _ := readMeta(entry) // Read reports a damaged entry.
		found.exclusions = slices.Concat(found.exclusions, m.Excluded, m.DroppedExclusions)
		for _, a := range m.Aliases {
			if pattern.IsWild(a.Given) {
				found.exclusions = append(found.exclusions, exclusion{Given: a.Given})
			}
		}
	}
	return s.unmatchedColumns(ctx, found, slices.DeleteFunc(slices.Clone(s.guarded), func(given string) bool {
		return !slices.ContainsFunc(found.tables, func(t *envelope.Table) bool {
			return s.namesTable(given[:max(0, strings.LastIndexByte(given, '.'))], nameOf(t))
		})
	}))
}

// unmatchedColumns returns an error for each of some guarded names that has caused no exclusion.
func (s *Source) unmatchedColumns(ctx context.Context, found catalogSnapshot, names []string) (problems []error) {
	for _, given := range names {
		matched := slices.ContainsFunc(found.exclusions, func(e exclusion) bool { return e.Given == given && !e.Resembles })
		if matched || (s.cfg.Stored != nil && s.cfg.Stored(ctx, given)) {
			continue
		}
		purpose := "hashed"
		if slices.Contains(s.cfg.ExcludeColumns, given) {
			purpose = "excluded"
		}
		problems = append(problems, check.Errorf("no selected table has the column %s that is to be %s", given, purpose).
			WithFix("write DATABASE.TABLE.COLUMN"))
	}
	return problems
}

// unmatched returns an error for each name in the options that matches nothing.
func (s *Source) unmatched(ctx context.Context, found catalogSnapshot) []error {
	problems := s.unmatchedColumns(ctx, found, s.guarded)
	for _, given := range s.cfg.AllowColumns {
		if !slices.ContainsFunc(found.tables, func(t *envelope.Table) bool {
			return slices.ContainsFunc(t.Columns, func(c envelope.Column) bool { return s.namesColumn(given, nameOf(t), c.Name) })
		}) {
			problems = append(problems, check.Errorf("no selected table has the column %s that is to be allowed", given).
				WithFix("write DATABASE.TABLE.COLUMN"))
		}
	}
	excludedPatterns := slices.DeleteFunc(slices.Clone(s.cfg.ExcludeTables), func(given string) bool { return !pattern.IsWild(given) })
	for _, given := range slices.Concat(s.cfg.Tables, excludedPatterns) {
		if _, err := s.find(found.visible, given); err != nil {
			problems = append(problems, err)
		}
	}
	for _, given := range s.cfg.Schemas {
		if !slices.ContainsFunc(found.visible, func(t binlog.Listed) bool { return s.namesDatabase(given, t.Database) }) {
			problems = append(problems, check.Errorf("user %s sees no table in database %s", s.server.User, given).
				WithFix("check the name, and that the user has SELECT on it"))
		}
	}
	return problems
}

func (s *Source) find(visible []binlog.Listed, given string) (ddl.Name, error) {
	if i := slices.IndexFunc(visible, func(t binlog.Listed) bool { return s.namesTable(given, t.Name) }); i >= 0 {
		return visible[i].Name, nil
	}
	return ddl.Name{}, check.Errorf("user %s sees no table %s", s.server.User, given).
		WithFix("check the name and its case, and that the user has SELECT on it")
}
