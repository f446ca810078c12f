package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// handoverTimeout is how long Unpublish leaves the work to a running mirror, and handoverPoll paces that wait.
	handoverTimeout = 10 * time.Second
	handoverPoll    = 200 * time.Millisecond
)

// sharedQuery asks whether another mirror's slot reads the publication. A mirror's slot is named after its publication,
// with a suffix of fixed length.
const sharedQuery = `
SELECT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database()
               AND slot_name <> $1 AND starts_with(slot_name, $2 || '_') AND length(slot_name) = length($1))`

// unselectedToRemove returns the tables that have to leave the mirror's own publication, because they are not selected.
// Postgres rejects the UPDATEs of a published table as soon as the table loses its replica identity.
//
// Mirrors of one name share a publication, and do not know each other's selection. While there is another such mirror,
// only a table whose UPDATEs already fail has to leave.
func (s *Source) unselectedToRemove(ctx context.Context, catalog *catalogSnapshot) ([]*relation, error) {
	if len(catalog.unselected) == 0 {
		return nil, nil
	}
	var shared bool
	if err := s.conn.QueryRow(ctx, sharedQuery, s.slot, s.cfg.Publication).Scan(&shared); err != nil {
		return nil, pg.Classify(fmt.Errorf("look for other readers of publication %s: %w", s.cfg.Publication, err))
	}
	if !shared {
		return catalog.unselected, nil
	}
	var oids []uint32
	for _, r := range catalog.unselected {
		oids = append(oids, r.OID)
	}
	classes, err := pg.Collect[class](ctx, s.conn, classesQuery, oids)
	if err != nil {
		return nil, pg.Classify(fmt.Errorf("read the publication's other tables: %w", err))
	}
	parts, err := readPartitions(ctx, s.conn, classes)
	var failing []*relation
	for _, c := range classes {
		if (len(c.KeyAttnums) == 0 && !c.FullIdentity) || slices.ContainsFunc(parts[c.OID], func(p partition) bool { return p.WeakIdentity }) {
			failing = append(failing, catalog.relations.byOID[c.OID])
		}
	}
	return failing, pg.Classify(err)
}

// unpublishUnselected takes the tables that are not selected out of the publication. If that fails for a table, it logs
// the failure, and a later call tries again.
func (s *Source) unpublishUnselected(ctx context.Context, catalog *catalogSnapshot) error {
	if s.cfg.Before != 0 || time.Now().Before(s.unpublishAfter) {
		return nil
	}
	toRemove, err := s.unselectedToRemove(ctx, catalog)
	began := time.Now()
	for _, r := range toRemove {
		if time.Since(began) > lockBudget {
			break
		}
		switch failure := s.unpublish(ctx, r); {
		case failure == nil:
			s.log.InfoContext(ctx, "took a table that is not selected out of the publication", "table", r.String())
		case isTransient(failure):
			s.log.InfoContext(ctx, "the publication cannot be changed yet", "table", r.String(), "error", failure)
			s.unpublishAfter = time.Now().Add(lockedPause)
		default:
			s.log.WarnContext(ctx, "a table that is not selected stays in the publication", "table", r.String(), "error", failure,
				"fix", "have its owner run "+s.unpublishSQL(r)+s.whereToRun())
			s.unpublishAfter = time.Now().Add(tablestate.LongestRetryPause)
		}
	}
	return err
}

// Unpublish takes the tables that the options do not select out of the publication of the mirror that has a slot and a
// checkpoint. It needs no Claim, and returns notes on what is left to do.
func (s *Source) Unpublish(ctx context.Context, slot string, mirrored envelope.Checkpoint) (notes []string, err error) {
	found, err := pg.ReadSlot(ctx, s.conn, slot)
	if err != nil || s.cfg.External || (!found.Exists && mirrored.IsZero()) {
		return nil, err
	}
	if err := s.CheckOwner(ctx, slot, mirrored.Position); err != nil {
		return nil, err
	}
	s.slot, s.identity = slot, mirrored.Position.Source
	_, catalog, err := s.begin(ctx, mirrored)
	if err != nil {
		return nil, err
	}
	toRemove, err := s.unselectedToRemove(ctx, catalog)
	// A running process that still has the old selection would publish the tables again.
	for deadline := time.Now().Add(handoverTimeout); err == nil && found.Active && len(toRemove) > 0 && time.Now().Before(deadline); {
		if err = retry.Sleep(ctx, handoverPoll); err != nil {
			break
		}
		if catalog, err = s.readCatalog(ctx, catalog); err == nil {
			toRemove, err = s.unselectedToRemove(ctx, catalog)
		}
	}
	for _, r := range toRemove {
		if failure := s.unpublish(ctx, r); failure != nil {
			notes = append(notes, fmt.Sprintf("table %s is still published (%v); the mirror tries again when it runs, or its owner can run %s", r, failure, s.unpublishSQL(r)+s.whereToRun()))
		}
	}
	return notes, err
}

func (s *Source) unpublish(ctx context.Context, r *relation) error {
	return s.tryDDL(ctx, func() error {
		_, err := s.conn.Exec(ctx, s.unpublishSQL(r))
		return pg.Classify(err)
	})
}

func (s *Source) unpublishSQL(r *relation) string {
	return fmt.Sprintf("ALTER PUBLICATION %s DROP TABLE ONLY %s", s.publicationSQL(), pgx.Identifier{r.Schema, r.Name}.Sanitize())
}
