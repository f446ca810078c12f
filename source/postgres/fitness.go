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

// checkSelection refuses what is most likely a mistake before a first copy.
// Later a table may well have been dropped, or go wrong while the others go on,
// and that holds for a new snapshot of every table too.
func (s *Source) checkSelection(ctx context.Context, l *look, from envelope.Checkpoint) error {
	pub, err := s.readPublication(ctx, s.conn)
	if err != nil {
		return pg.Classify(err)
	}
	problems := s.unmatched(l, pub)
	if s.established {
		for _, problem := range problems {
			s.log.WarnContext(ctx, "a name matches nothing for now", "problem", problem)
		}
		if !from.IsZero() {
			at, err := parseBookmark(from.Position.Token)
			return cmp.Or(err, s.checkExclusions(ctx, l, at.exclusions == s.hashExclusions()))
		}
		if len(l.order) > 0 {
			return s.checkExclusions(ctx, l, false)
		}
	}
	if len(problems) > 0 {
		return errors.Join(append(problems, s.checkExclusions(ctx, l, false))...)
	}
	if len(l.order) == 0 {
		return s.errNoTable()
	}
	if err := s.checkExclusions(ctx, l, false); err != nil {
		return err
	}
	for _, t := range l.order {
		problems = append(problems, s.flaw(l, t))
	}
	problems = append(problems, s.refusedFaults(ctx, l)...)
	return errors.Join(problems...)
}

// unmatched returns the names that mean nothing.
func (s *Source) unmatched(l *look, pub publication) []error {
	_, problems := s.selection(l.relations, pub)
	for _, name := range s.cfg.ExcludeTables {
		if _, err := l.relations.find(name, s.server.Database); err != nil {
			problems = append(problems, err)
		}
	}
	return append(problems, s.unmatchedAllowances(l)...)
}

func (s *Source) errNoTable() error {
	return check.Errorf("database %s has no table to mirror", s.server.Database).WithFix("check the database name in the source URL")
}

// flaw says why a table cannot be copied and followed.
func (s *Source) flaw(l *look, t *table) error { return cmp.Or(s.flaws(l, t)...) }

// flaws returns every reason, in the order in which to mend them.
func (s *Source) flaws(l *look, t *table) (flaws []error) {
	if err := t.storageFlaw(); err != nil {
		return []error{err}
	}
	switch unlogged := t.findPart(func(p part) bool { return p.Unlogged }); {
	case t.excludedKey() != nil:
		return []error{t.excludedKey()}
	case len(t.Columns) == 0:
		return []error{check.Errorf("table %s has no column to mirror", t).WithFix("leave it out")}
	case t.Unlogged:
		flaws = append(flaws, pg.ErrorWithSQL(fmt.Sprintf("table %s is unlogged, so Postgres does not log its changes", t),
			"run %s, or leave it out", "ALTER TABLE "+t.sql()+" SET LOGGED"))
	case unlogged != "":
		flaws = append(flaws, fmt.Errorf("partition %s of table %s is unlogged or foreign, so Postgres does not log its changes; "+
			"make it an ordinary table, or leave %[2]s out", unlogged, t))
	}
	flaws = append(flaws, t.harms()...)
	if slices.Contains(t.Key, -1) {
		flaws = append(flaws, fmt.Errorf("a key column of table %s is generated, excluded or left out of the publication, so its rows cannot be told apart; "+
			"publish the whole key, or leave the table out", t))
	}
	covered := slices.ContainsFunc(l.relations.ancestors(l.relations.byOID[t.OID]), func(r *relation) bool { return l.tables[r.OID] != nil })
	switch {
	case t.listing.published():
	case s.cfg.External:
		flaws = append(flaws, pg.ErrorWithSQL(fmt.Sprintf("table %s is not in publication %s", t, s.cfg.Publication),
			"have its owner run %s (a partitioned table needs publish_via_partition_root)", "ALTER PUBLICATION "+s.publicationSQL()+" ADD TABLE "+t.sql()))
	case t.listing.direct || covered:
		flaws = append(flaws, check.Errorf("publication %s sends the changes of table %s under another name", s.cfg.Publication, t).
			WithFix("select a partitioned table or its partitions, not both, and set publish_via_partition_root"))
	}
	unreadable := slices.ContainsFunc(t.sent, func(a pg.Attribute) bool { return !a.Selectable && t.excluded[a.Num] == "" })
	access := pg.Access{Schema: t.Schema, Name: t.Name, SchemaUsable: t.SchemaUsable, Readable: !unreadable, Policed: t.Policed}
	return append(flaws, access.Problems(s.server.Role)...)
}

// harm says why the application's own writes fail while the table is published.
func (t *table) harm() error { return cmp.Or(t.harms()...) }

func (t *table) harms() (harms []error) {
	if len(t.Key) == 0 && !t.FullIdentity {
		harms = append(harms, pg.ErrorWithSQL(fmt.Sprintf("table %s has no usable replica identity, so publishing it would make its UPDATEs and DELETEs fail", t),
			"give it a primary key that is not deferrable, run %s, or leave it out", "ALTER TABLE "+t.sql()+" REPLICA IDENTITY FULL"))
	}
	for _, p := range t.parts {
		if p.Vague {
			harms = append(harms, pg.ErrorWithSQL(fmt.Sprintf("partition %s of table %s does not log its rows' identity", p.Name, t),
				check.RunStatement, "ALTER TABLE "+p.Name+" REPLICA IDENTITY FULL"))
		}
	}
	if t.FullIdentity && slices.ContainsFunc(t.all, func(a pg.Attribute) bool { return a.Generated == "v" }) {
		harms = append(harms, fmt.Errorf("table %s has REPLICA IDENTITY FULL and a virtual column, so publishing it would make its UPDATEs fail; "+
			"identify its rows by a key, or leave it out", t))
	}
	return harms
}

// noteUnsent logs the columns that the mirror will not hold, unless the last
// description of the table, which may be nil, had them too.
func (s *Source) noteUnsent(ctx context.Context, was, now *table) {
	for _, a := range now.all {
		if !now.listing.sends(a) && (was == nil || a.Num > was.LastAttnum) {
			s.log.WarnContext(ctx, "column is generated or unpublished, and is not mirrored", "table", now.String(), "column", a.Name)
		}
	}
}
