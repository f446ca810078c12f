package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Audit returns the selected tables, even those that cannot be mirrored, and every problem that would keep an initial
// snapshot from starting, whereas Tables stops early. It changes nothing in the database. After it, the Source can only
// be closed.
func (s *Source) Audit(ctx context.Context) (tables []*envelope.Table, err error) {
	pub, rejected := s.readPublication(ctx, s.conn)
	missing := s.cfg.External && pub.OID == 0
	s.auditing, s.cfg.External = true, s.cfg.External && !missing
	_, catalog, err := s.begin(ctx, envelope.Checkpoint{})
	if err == nil {
		pub, err = s.readPublication(ctx, s.conn)
	}
	if err == nil {
		err = s.probeGenerated(ctx, catalog)
	}
	if err == nil {
		tables, err = s.listTables(ctx, catalog.order)
	}
	if err != nil {
		return nil, err
	}
	problems := s.unmatched(catalog, pub)
	if len(catalog.order) == 0 && len(problems) == 0 {
		problems = append(problems, s.errNoTable())
	}
	problems = append(problems, s.checkExclusions(ctx, catalog, false))
	for _, t := range catalog.order {
		s.warnOfUnsentColumns(ctx, nil, t)
		s.warnOfResemblingColumns(ctx, nil, t)
		problems = append(problems, s.tableProblems(catalog, t)...)
	}
	problems = append(problems, s.publicationFaults(ctx, catalog)...)
	wanted := s.impliedRelations(catalog.relations)
	for _, r := range catalog.relations.order {
		if wanted[r] && r.SelectedWithSchema && r.Unsupported != "" && r.Unsupported != "a view" && catalog.tables[r.OID] == nil {
			problems = append(problems, check.Error{Problem: fmt.Sprintf("%s.%s is %s, and is left out", r.Schema, r.Name, r.Unsupported), Tolerable: true})
		}
	}

	// The publication comes last, since publishing a table that has yet to be fixed can break the application's writes.
	switch p := s.publishing(catalog, catalog.order); {
	case p.Tables == nil || s.cfg.External:
	case missing:
		rejected = pg.ErrorWithSQL(check.Split(rejected).Problem, "once the tables are in order, have their owner run %s"+s.whereToRun(), p.Statement)
	default:
		problems = append(problems, p.Check(ctx, s.conn, s.server))
	}
	return tables, errors.Join(append(problems, rejected)...)
}

// impliedRelations returns the relations that the options cover without naming them.
func (s *Source) impliedRelations(all relations) map[*relation]bool {
	var found []*relation
	if len(s.cfg.Tables)+len(s.cfg.Schemas) == 0 {
		found = all.order
	}
	for _, name := range s.cfg.Schemas {
		found = append(found, all.inSchemasNamed(name)...)
	}
	for _, name := range s.cfg.Tables {
		if pattern.IsWild(name) {
			found = append(found, all.tablesNamed(name)...)
		}
	}
	implied := map[*relation]bool{}
	for _, r := range found {
		implied[r] = true
	}
	return implied
}
