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
	// watchInterval paces the check for tables that were created, dropped, renamed or given another key.
	watchInterval = time.Second
	// lockedPause and refusedPause follow a change of the publication that met a lock, or that the server refused.
	lockedPause  = 5 * time.Second
	refusedPause = 30 * time.Second
)

// watching is the part of a task that keeps up with the source's tables, of which the log says nothing.
type watching struct {
	watchedAt time.Time
	// fingerprint is that of the catalog when it was last read. It is read again at retryAt, unless that is zero.
	fingerprint string
	retryAt     time.Time
	// selected has each table that this run has seen captured. It is nil until the first check.
	selected map[uint32]bool
	// reported has the problems that this run has logged, and faults those of the publication that still hold.
	reported, faults map[string]bool

	// writers has, for each newly published table, the transactions that may have written to it before then.
	writers map[uint32]pg.Unseen
	// droppedBefore has a position past the last change of each dropped table that HiddenColumns still tracks.
	droppedBefore map[string]pglogrepl.LSN
}

const fingerprintQuery = `
SELECT concat(count(*), '/', sum(xmin::text::bigint)) FROM (
  SELECT xmin FROM pg_class WHERE relkind IN ('r', 'p', 'i') AND relpersistence = 'p'
  UNION ALL SELECT xmin FROM pg_namespace UNION ALL SELECT xmin FROM pg_inherits
  UNION ALL SELECT xmin FROM pg_publication UNION ALL SELECT xmin FROM pg_publication_rel) rows`

// watchTables runs between transactions. It publishes the tables that have come to
// match the filters, takes out those that no longer do, and starts their snapshots.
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

// reconcile goes on past a table that it cannot publish, so that the others are still sent.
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
	if err != nil || !p.main.exists() { // the stream fails without it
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
	if moves, err = t.withholdShared(ctx, moves); err != nil {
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

// reportUnsent logs, once a run, each captured table that has changes which cannot be sent.
func (t *task) reportUnsent(ctx context.Context, p publications, relations []relation) error {
	unsent, err := t.silentTables(ctx, relations, p.main.ViaRoot)
	if p.inserts.Active {
		unsent = append(unsent, t.insertsOnlyTables(relations)...)
	}
	for _, r := range relations {
		if r.captured && r.Identified && p.inserts.restricts(r) && !p.main.covers(r) {
			unsent = append(unsent, check.Errorf("table %s has a column list or a row filter in publication %s, which has no updates and deletes", r.TableName, p.inserts.Name).
				WithFix("move it with those to publication %s", p.main.Name))
		}
	}
	for _, problem := range unsent {
		if t.isNews(problem.Error()) {
			t.Logger.ErrorContext(ctx, "a table's changes are not sent", "cause", problem)
		}
	}
	return err
}

// isNews reports whether this run meets a problem for the first time.
func (t *task) isNews(problem string) bool {
	known := t.reported[problem]
	t.reported[problem] = true
	return !known
}

// tryDDL makes one attempt. If that fails for a reason of the statement's own, reconcile runs again after a pause.
func (t *task) tryDDL(ctx context.Context, statement string) (done bool, err error) {
	err = pg.Classify(pg.TryDDL(ctx, t.conn, t.executor(ctx, statement)))
	switch {
	case !isRefusal(err):
		return err == nil, err
	case pg.HasCode(err, pgerrcode.InsufficientPrivilege):
		t.Logger.ErrorContext(ctx, "the role may not run a statement that keeps a table published", "statement", statement, "cause", err, "fix", "have a role that owns the table and the publication run it")
		t.retryIn(refusedPause)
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
