package postgres

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// publicationFaults returns the ways in which the publication makes the application's own writes fail, beyond the
// writeHazards of the selected tables. The fault of a table that is not selected is Tolerable, since the mirror has no
// part in it.
func (s *Source) publicationFaults(ctx context.Context, catalog *catalogSnapshot) (problems []error) {
	faults, err := pg.PublicationFaults(ctx, s.conn, s.server, s.cfg.Publication)
	if err != nil {
		return []error{err}
	}
	for _, f := range faults {
		switch selected := catalog.tables[f.Table] != nil || catalog.tables[f.Root] != nil; {
		case !selected:
			problems = append(problems, check.Tolerate(f.Err))
		case !f.NoIdentity:
			problems = append(problems, f.Err)
		}
	}
	return problems
}

// blockingFaults returns the publicationFaults that keep a new mirror from starting.
func (s *Source) blockingFaults(ctx context.Context, catalog *catalogSnapshot) []error {
	return slices.DeleteFunc(s.publicationFaults(ctx, catalog), func(err error) bool { return check.Split(err).Tolerable })
}

// logFaults only logs the publication's faults, because to stop a running mirror would not help the application.
func (s *Source) logFaults(ctx context.Context) error {
	faults, err := pg.PublicationFaults(ctx, s.conn, s.server, s.cfg.Publication)
	for _, f := range faults {
		s.log.ErrorContext(ctx, "the publication breaks the application's writes", "cause", f.Err)
	}
	return err
}
