package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// publishing returns the statement that adds tables to the publication, or creates the publication if there is none.
// The result has no Tables if all are published already.
func (s *Source) publishing(catalog *catalogSnapshot, tables []*table) pg.Publishing {
	p := pg.Publishing{Publication: s.cfg.Publication}
	var missing []string
	for _, t := range tables {
		if !t.listing.published() {
			p.Tables, missing = append(p.Tables, t.OID), append(missing, "ONLY "+t.sql())
		}
	}
	p.Statement = fmt.Sprintf("ALTER PUBLICATION %s ADD TABLE %s", s.publicationSQL(), strings.Join(missing, ", "))
	if catalog.publication.OID == 0 {
		options := "publish_via_partition_root = true"
		if s.server.SendsGenerated() {
			options += ", publish_generated_columns = stored"
		}
		var list string
		if missing != nil {
			list = " FOR TABLE " + strings.Join(missing, ", ")
		}
		p.Statement = fmt.Sprintf("CREATE PUBLICATION %s%s WITH (%s)", s.publicationSQL(), list, options)
	}
	return p
}

// publish prepares the mirror's own publication for a snapshot of the given tables. It leaves out the tables that
// cannot be mirrored, which the snapshot then quarantines.
func (s *Source) publish(ctx context.Context, catalog *catalogSnapshot, tables ...*table) error {
	if s.cfg.External {
		return nil
	}
	if err := s.unpublishUnselected(ctx, catalog); err != nil {
		return err
	}
	var fit []*table
	for _, t := range tables {
		if s.validateTable(catalog, t) == nil {
			fit = append(fit, t)
		} else if t.writeHazard() != nil && t.listing.byName {
			_ = s.unpublish(ctx, catalog.relations.byOID[t.OID]) // A failure is tried again during streaming.
		}
	}
	err := s.tryDDL(ctx, func() error {
		// A single statement holds the lock of each table while it waits for the next, so it must hardly wait at all.
		if _, err := s.conn.Exec(ctx, "SET lock_timeout = '50ms'"); err != nil {
			return pg.Classify(err)
		}
		return s.addTables(ctx, catalog, fit...)
	})
	// A standby's error has the statement for all the tables, and without a publication none of them can go on.
	if isTransient(err) || (err != nil && s.established && (!s.server.Standby || catalog.publication.OID != 0)) {
		return s.publishEach(ctx, catalog, fit)
	}
	return err
}

// publishEach adds the tables one at a time, so that it holds no table's lock while it waits for another's. A new
// mirror waits for a locked table. An established one skips a table that it cannot publish, and tries again during
// streaming.
func (s *Source) publishEach(ctx context.Context, catalog *catalogSnapshot, tables []*table) error {
	if err := s.addTables(ctx, catalog); err != nil {
		return err
	}
	catalog, err := s.readCatalog(ctx, catalog)
	if err != nil {
		return err
	}
	for _, t := range tables {
		add := func() error { return s.addTables(ctx, catalog, t) }
		if s.established {
			_ = s.tryDDL(ctx, add)
		} else if err := pg.RetryDDL(ctx, s.conn, s.log, add); err != nil {
			return err
		}
	}
	return nil
}

// addTables publishes tables, and creates the publication if need be.
func (s *Source) addTables(ctx context.Context, catalog *catalogSnapshot, tables ...*table) error {
	p := s.publishing(catalog, tables)
	if p.Tables == nil && catalog.publication.OID != 0 {
		return nil
	}
	if s.server.Standby {
		return p.ForPrimary()
	}
	_, err := s.conn.Exec(ctx, p.Statement)
	switch {
	case pg.HasCode(err, pgerrcode.InsufficientPrivilege):
		return offerOwnPublication(cmp.Or(pg.Classify(p.Check(ctx, s.conn, s.server)), pg.ErrorWithSQL(
			fmt.Sprintf("role %s cannot set up publication %s: %v", s.server.Role, p.Publication, err), "have the tables' owner run %s", p.Statement)))
	case err != nil:
		return pg.Classify(fmt.Errorf("publish the tables: %w", err))
	}
	s.log.InfoContext(ctx, "published tables", "publication", s.cfg.Publication, "tables", len(p.Tables))
	return nil
}

// offerOwnPublication adds to an error's statement the other way for a role that may not publish the tables.
func offerOwnPublication(err error) error {
	e := check.Split(err)
	if e.Statement == "" {
		return err
	}
	e.Fix = "name an existing publication with --publication, or " + e.Fix
	return e
}
