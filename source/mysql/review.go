package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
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
	found, err := s.readCatalog(ctx, len(from.Tables) == 0)
	if err == nil && len(from.Tables) == 0 {
		err = errors.Join(found.problems...)
	} else if err == nil {
		err = errors.Join(s.unmatched(ctx, found, from.Tables)...)
	}
	return found.tables, err
}

// Audit returns the tables as they are now, and every problem that would keep a new mirror of them from starting,
// except those that CheckServer finds.
func (s *Source) Audit(ctx context.Context) ([]*envelope.Table, error) {
	found, err := s.readCatalog(ctx, true)
	return found.tables, errors.Join(append(found.problems, err, s.server.CheckFilters(ctx, s.databases()...))...)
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
			if warns && s.selectsDatabaseOf(listed.Name) && !s.excludes(listed.Name) {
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
		if warns && len(d.cascadeParents) > 0 {
			s.log.WarnContext(ctx, "a foreign key cascades to the table, and the binlog does not show that, so the table gets a re-snapshot after each change that may have cascaded",
				"table", listed.String(), "from", d.cascadeParents[0].Parent.String())
		}
		found.tables, found.exclusions = append(found.tables, t.newLineage(1, envelope.Following)), append(found.exclusions, t.meta.Excluded...)
	}
	found.problems = append(found.problems, s.unmatched(ctx, found, nil)...)
	if found.tables == nil && found.problems == nil {
		found.problems = []error{check.Errorf("user %s sees no table to mirror in %s", s.server.User, strings.Join(s.databases(), ", ")).
			WithFix("check the name, and that the user has SELECT on it")}
	}
	return found, nil
}

// unmatched returns an error for each name in the options that matches nothing now, and matched nothing in a
// checkpoint's entries either. Once there are entries, a table may have been dropped since, so only an exclusion is
// rejected: a typo in one would let out a secret.
func (s *Source) unmatched(ctx context.Context, found catalogSnapshot, entries []*envelope.Table) (problems []error) {
	for _, entry := range entries {
		if m, err := readMeta(entry); err == nil {
			found.exclusions = slices.Concat(found.exclusions, m.Excluded, m.DroppedExclusions)
		}
	}
	for _, given := range s.cfg.ExcludeColumns {
		selected := slices.ContainsFunc(found.tables, func(t *envelope.Table) bool {
			return s.namesTable(given[:max(0, strings.LastIndexByte(given, '.'))], nameOf(t))
		})
		matched := slices.ContainsFunc(found.exclusions, func(e exclusion) bool { return e.Given == given && !e.Resembles })
		if (entries == nil || selected) && !matched && (s.cfg.Stored == nil || !s.cfg.Stored(ctx, given)) {
			problems = append(problems, check.Errorf("no selected table has the column %s that is to be excluded", given).
				WithFix("write DATABASE.TABLE.COLUMN"))
		}
	}
	if entries != nil {
		return problems
	}
	for _, given := range s.cfg.AllowColumns {
		if !slices.ContainsFunc(found.tables, func(t *envelope.Table) bool {
			return slices.ContainsFunc(t.Columns, func(c envelope.Column) bool { return s.namesColumn(given, nameOf(t), c.Name) })
		}) {
			problems = append(problems, check.Errorf("no selected table has the column %s that is to be allowed", given).
				WithFix("write DATABASE.TABLE.COLUMN"))
		}
	}
	for _, given := range s.cfg.Tables {
		if _, err := s.find(found.visible, given); err != nil {
			problems = append(problems, err)
		}
	}
	for _, given := range s.cfg.Schemas {
		if !slices.ContainsFunc(found.visible, func(t binlog.Listed) bool { return t.Database == s.fold(given) }) {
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
