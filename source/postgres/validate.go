package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// checkSelection rejects what is most likely a mistake in the options, before an initial snapshot. For a mirror that
// has run before it is lenient, even ahead of a new snapshot of every table: a table may well have been dropped, or
// have a problem while the others go on.
func (s *Source) checkSelection(ctx context.Context, catalog *catalogSnapshot, from envelope.Checkpoint) error {
	pub, err := s.readPublication(ctx, s.conn)
	if err != nil {
		return pg.Classify(err)
	}
	problems := s.unmatched(catalog, pub)
	if s.established {
		for _, problem := range problems {
			s.log.WarnContext(ctx, "a name matches nothing for now", "problem", problem)
		}
		if !from.IsZero() {
			at, err := parseResumeToken(from.Position.Token)
			return cmp.Or(err, s.checkExclusions(ctx, catalog, at.exclusions == s.hashExclusions()))
		}
		if len(catalog.order) > 0 {
			return s.checkExclusions(ctx, catalog, false)
		}
	}
	if len(problems) > 0 {
		return errors.Join(append(problems, s.checkExclusions(ctx, catalog, false))...)
	}
	if len(catalog.order) == 0 {
		return s.errNoTable()
	}
	if err := s.checkExclusions(ctx, catalog, false); err != nil {
		return err
	}
	if err := s.probeGenerated(ctx, catalog); err != nil {
		return err
	}
	for _, t := range catalog.order {
		problems = append(problems, s.validateTable(catalog, t))
	}
	problems = append(problems, s.blockingFaults(ctx, catalog)...)
	return errors.Join(problems...)
}

// unmatched returns an error for each name in the options that matches nothing.
func (s *Source) unmatched(catalog *catalogSnapshot, pub publication) []error {
	_, problems := s.selection(catalog.relations, pub)
	for _, name := range s.cfg.ExcludeTables {
		if _, err := s.resolve(catalog.relations, name); err != nil {
			problems = append(problems, err)
		}
	}
	return append(problems, s.unmatchedAllowances(catalog)...)
}

func (s *Source) errNoTable() error {
	return check.Errorf("database %s has no table to mirror", s.server.Database).WithFix("check the database name in the source URL")
}

// validateTable returns the first of a table's tableProblems, or nil.
func (s *Source) validateTable(catalog *catalogSnapshot, t *table) error {
	return cmp.Or(s.tableProblems(catalog, t)...)
}

// tableProblems returns every reason why a table cannot be mirrored, in the order in which to fix them.
func (s *Source) tableProblems(catalog *catalogSnapshot, t *table) (problems []error) {
	if err := t.validateStorage(); err != nil {
		return []error{err}
	}
	switch unlogged := t.findPartition(func(p partition) bool { return p.Unlogged }); {
	case t.excludedKey() != nil:
		return []error{t.excludedKey()}
	case len(t.Columns) == 0:
		return []error{check.Errorf("table %s has no column to mirror", t).WithFix("leave it out")}
	case t.Unlogged:
		problems = append(problems, pg.ErrorWithSQL(fmt.Sprintf("table %s is unlogged, so Postgres does not log its changes", t),
			"run %s, or leave it out", "ALTER TABLE "+t.sql()+" SET LOGGED"))
	case unlogged != "":
		problems = append(problems, check.Errorf("partition %s of table %s is unlogged or foreign, so Postgres does not log its changes", unlogged, t).
			WithFix("make it an ordinary table, or leave %s out", t))
	}
	problems = append(problems, t.writeHazards()...)
	if slices.Contains(t.Key, -1) {
		problems = append(problems, s.errPartialKey(t))
	}
	if t.queries.failure != nil {
		problems = append(problems, t.queries.failure)
	}
	covered := slices.ContainsFunc(catalog.relations.ancestors(catalog.relations.byOID[t.OID]), func(r *relation) bool {
		return catalog.tables[r.OID] != nil
	})
	switch {
	case t.listing.published():
	case s.cfg.External:
		problems = append(problems, pg.ErrorWithSQL(fmt.Sprintf("table %s is not in publication %s", t, s.cfg.Publication),
			"have its owner run %s"+s.whereToRun()+" (a partitioned table needs publish_via_partition_root)", "ALTER PUBLICATION "+s.publicationSQL()+" ADD TABLE "+t.sql()))
	case t.listing.byName || covered:
		problems = append(problems, check.Errorf("publication %s sends the changes of table %s under another name", s.cfg.Publication, t).
			WithFix("select a partitioned table or its partitions, not both, and set publish_via_partition_root"))
	}
	unreadable := slices.ContainsFunc(t.all, func(a pg.Attribute) bool { return t.carries(a) && !a.Selectable && t.excluded[a.Num] == "" })
	access := pg.Access{Schema: t.Schema, Name: t.Name, SchemaUsable: t.SchemaUsable, Readable: !unreadable, RowSecurity: t.RowSecurity}
	return append(problems, access.Problems(s.server.Role)...)
}

// errPartialKey is the problem of a table of which a key column is not mirrored.
func (s *Source) errPartialKey(t *table) error {
	generated := slices.ContainsFunc(t.all, func(a pg.Attribute) bool { return a.Generated == "s" && slices.Contains(t.KeyAttnums, a.Num) })
	if generated && s.cfg.ComputeGenerated && !s.server.SendsGenerated() && !t.FullIdentity && !t.Partitioned {
		return pg.ErrorWithSQL(fmt.Sprintf("a key column of table %s is generated, so the log does not tell its rows apart", t),
			"run %s, or leave the table out", "ALTER TABLE "+t.sql()+" REPLICA IDENTITY FULL")
	}
	return check.Errorf("a key column of table %s is generated, excluded or left out of the publication, so its rows cannot be told apart", t).
		WithFix("publish the whole key, or leave the table out")
}

// writeHazard returns an error if the application's own writes would fail while the table is published.
func (t *table) writeHazard() error { return cmp.Or(t.writeHazards()...) }

func (t *table) writeHazards() (hazards []error) {
	if len(t.Key) == 0 && !t.FullIdentity {
		hazards = append(hazards, pg.ErrorWithSQL(fmt.Sprintf("table %s has no usable replica identity, so publishing it would make its UPDATEs and DELETEs fail", t),
			"give it a primary key that is not deferrable, run %s, or leave it out", t.identitySQL(t.OID, t.sql())))
	}
	for _, p := range t.partitions {
		if p.WeakIdentity {
			hazards = append(hazards, pg.ErrorWithSQL(fmt.Sprintf("partition %s of table %s does not log its rows' identity", p.Name, t),
				check.RunStatement, t.identitySQL(p.OID, p.Name)))
		}
	}
	if t.FullIdentity && slices.ContainsFunc(t.all, func(a pg.Attribute) bool { return a.Generated == "v" }) {
		hazards = append(hazards, check.Errorf("table %s has REPLICA IDENTITY FULL and a virtual column, so publishing it would make its UPDATEs fail", t).
			WithFix("identify its rows by a key, or leave it out"))
	}
	return hazards
}

// warnOfUnsentColumns logs the columns that the mirror will not hold, unless the last
// description of the table, which may be nil, had them too.
func (s *Source) warnOfUnsentColumns(ctx context.Context, was, now *table) {
	for _, a := range now.all {
		if !now.carries(a) && (was == nil || a.Num > was.LastAttnum) {
			s.log.WarnContext(ctx, "column is generated or unpublished, and is not mirrored", "table", now.String(), "column", a.Name)
		}
	}
}
