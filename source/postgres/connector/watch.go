package connector

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// watchInterval is the time between two checks for tables that were created, dropped, renamed or given another key.
	watchInterval = time.Second
	// lockedPause follows a change of the publication that has failed, as on a lock. deniedPause follows one for which
	// the role lacks permission.
	lockedPause = 5 * time.Second
	deniedPause = 30 * time.Second
)

// watchState is the part of a task that keeps up with the source's tables, about which the log says nothing.
type watchState struct {
	watchedAt time.Time
	// fingerprint is the catalog's fingerprint when it was last read. Even if that is unchanged, the catalog is read
	// again at retryAt, unless retryAt is zero.
	fingerprint string
	retryAt     time.Time
	// selected has each table that this run has seen captured. It is nil until the first check.
	selected map[uint32]bool
	// reported has the problems that this run has logged. faults has the publication's faults that still hold.
	reported, faults map[string]bool

	// writers has, for each newly published table, the transactions that may have written to it before it was
	// published.
	writers map[uint32]pg.Writers
	// droppedBefore has a position past the last change of each dropped table that HiddenColumns still tracks.
	droppedBefore map[string]pglogrepl.LSN
}

const fingerprintQuery = `
SELECT concat(count(*), '/', sum(xmin::text::bigint)) FROM (
  SELECT xmin FROM pg_class WHERE relkind IN ('r', 'p', 'i') AND relpersistence = 'p'
  UNION ALL SELECT xmin FROM pg_namespace UNION ALL SELECT xmin FROM pg_inherits
  UNION ALL SELECT xmin FROM pg_publication UNION ALL SELECT xmin FROM pg_publication_rel) rows`

// watchTables is called between transactions. It publishes the tables that have come to match the filters and starts
// their snapshots, and removes the tables that no longer match.
func (t *task) watchTables(ctx context.Context) error {
	if time.Since(t.watchedAt) < watchInterval {
		return nil
	}
	defer func() { t.watchedAt = time.Now() }()
	var fingerprint string
	if err := t.conn.QueryRow(ctx, fingerprintQuery).Scan(&fingerprint); err != nil {
		return pg.Classify(err)
	}
	if fingerprint != t.fingerprint || (!t.retryAt.IsZero() && time.Now().After(t.retryAt)) {
		t.fingerprint, t.retryAt = fingerprint, time.Time{}
		if err := t.reconcile(ctx); err != nil {
			return pg.Classify(err)
		}
	}
	return pg.Classify(t.startBackfills(ctx))
}

func (t *task) retryIn(pause time.Duration) {
	if at := time.Now().Add(pause); t.retryAt.IsZero() || at.Before(t.retryAt) {
		t.retryAt = at
	}
}

// reconcile brings the publications in line with the catalog. It skips a table that it cannot publish, so that the
// others are still sent.
func (t *task) reconcile(ctx context.Context) error {
	starting := t.selected == nil
	if starting {
		t.selected = map[uint32]bool{}
	}
	if err := t.setIdentities(ctx); err != nil {
		return err
	}
	relations, err := t.catalog.relations(ctx, t.conn)
	if err == nil {
		err = t.catalog.track(ctx, t.conn, relations)
	}
	if err == nil {
		err = t.forgetDropped(ctx, relations)
	}
	if err != nil {
		return err
	}
	p, err := t.readPublications(ctx)
	if err != nil || !p.main.exists() { // The replication stream reports a missing publication.
		return err
	}
	if waiting, err := t.addInserts(ctx, &p); err != nil {
		return err
	} else if waiting {
		t.retryIn(lockedPause)
	}
	t.hasInserts = p.inserts.exists()
	for _, r := range relations {
		if r.captured {
			t.selected[r.OID] = true
		}
	}
	// While it runs, a connector leaves alone a table that someone else has added.
	moves := slices.DeleteFunc(t.planMoves(p, relations), func(m move) bool {
		return t.server.Standby || (!starting && !t.selected[m.table.OID])
	})
	if moves, err = t.postponeShared(ctx, moves); err != nil {
		return err
	}
	if err := t.noteBackfills(ctx, moves, starting); err != nil {
		return err
	}
	t.warnOfRemovals(ctx, moves)
	for _, m := range moves {
		t.Alive()
		if done, err := t.tryDDL(ctx, m.statement()); err != nil {
			return err
		} else if done && m.to != "" {
			t.Logger.InfoContext(ctx, "published", "table", m.table.TableName, "publication", m.to)
		}
	}
	if err := t.reportFaults(ctx); err != nil {
		return err
	}
	return t.reportUnsent(ctx, p, relations)
}

// reportUnsent logs, once in each run, every captured table that has changes which cannot be sent.
func (t *task) reportUnsent(ctx context.Context, p publications, relations []relation) error {
	unsent, err := t.unstreamedTables(ctx, relations, p.main.ViaRoot)
	if p.inserts.Active {
		unsent = append(unsent, t.insertsOnlyTables(relations)...)
	}
	for _, r := range relations {
		if r.captured && r.Identified && p.inserts.restricts(r) && !p.main.covers(r) {
			unsent = append(unsent, check.Errorf("table %s has a column list or a row filter in publication %s, which has no updates and deletes",
				r.TableName, p.inserts.Name).
				WithFix("move it with those to publication %s", p.main.Name))
		}
	}
	for _, problem := range unsent {
		if t.isFirstReport(problem.Error()) {
			t.Logger.ErrorContext(ctx, "a table's changes are not sent", "cause", problem)
		}
	}
	return err
}

// isFirstReport reports whether this run meets a problem for the first time.
func (t *task) isFirstReport(problem string) bool {
	known := t.reported[problem]
	t.reported[problem] = true
	return !known
}

// tryDDL makes one attempt at a statement. If the server rejects the statement, reconcile runs again after a pause.
func (t *task) tryDDL(ctx context.Context, statement string) (done bool, err error) {
	err = pg.Classify(pg.TryDDL(ctx, t.conn, t.executor(ctx, statement)))
	switch {
	case !isPermanent(err):
		return err == nil, err
	case pg.HasCode(err, pgerrcode.InsufficientPrivilege):
		t.Logger.ErrorContext(ctx, "the role may not run a statement that keeps a table published",
			"statement", statement, "cause", err, "fix", "have a role that owns the table and the publication run it")
		t.retryIn(deniedPause)
	default:
		t.Logger.WarnContext(ctx, "a statement that keeps a table published has failed, and is tried again", "statement", statement, "cause", err)
		t.retryIn(lockedPause)
	}
	return false, nil
}

func (t *task) executor(ctx context.Context, statement string) func() error {
	return func() error {
		_, err := t.conn.Exec(ctx, statement)
		return err
	}
}
