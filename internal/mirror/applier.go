package mirror

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/sink/stage"
)

// Purges come as often as the retention is long, within these bounds.
const shortestPurgeInterval, longestPurgeInterval = 10 * time.Second, time.Hour

// auditInterval paces the search for values that a mirror of topics lacks.
const auditInterval = time.Minute

// applier paces a warehouse: it shows it each batch, and has it refresh once an interval.
type applier struct {
	interval, retention time.Duration
	logger              *slog.Logger
	owner               *run

	latest   atomic.Pointer[stage.Manifest]
	arrived  chan struct{}
	purgedAt time.Time
	backlog  mergeBacklog

	// audits is set for a mirror of topics. At auditedAt, audited had been applied.
	audits    bool
	audited   int64
	auditedAt time.Time
}

func newApplier(r *run) *applier {
	cfg := r.cfg
	return &applier{
		owner: r, audits: r.topics != nil, interval: cfg.RefreshInterval, retention: cfg.StageRetention, logger: cfg.Logger, arrived: make(chan struct{}, 1),
		backlog: mergeBacklog{meter: cfg.Meter},
	}
}

// notify takes each manifest once it is stored. It never blocks.
func (a *applier) notify(m stage.Manifest) {
	a.latest.Store(&m)
	a.backlog.staged(m.Batch, m.CreatedAt)
	a.owner.stored()
	select {
	case a.arrived <- struct{}{}:
	default:
	}
}

// forget drops the manifests so far, which a copy is about to replace.
func (a *applier) forget() { a.latest.Store(nil) }

// sawCopy reports whether that copy has been staged.
func (a *applier) sawCopy() bool { return a.latest.Load() != nil }

// run makes a last refresh, and returns, when staged is closed.
func (a *applier) run(ctx context.Context, log *stage.Log, target openWarehouse, staged <-chan struct{}) error {
	ticker := time.NewTicker(a.interval)
	defer ticker.Stop()
	redactor := a.newRedactor(log, target)
	defer a.owner.keepRedacting(ctx, redactor.redact)()
	show := target.Load
	if a.interval <= longestCutInterval { // each batch is due as it comes
		show = target.Refresh
	}
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-staged:
			return cmp.Or(a.withLatest(ctx, target.Refresh), a.noteLost(target))
		case <-a.arrived:
			err = a.withLatest(ctx, show)
		case <-ticker.C:
			err = a.withLatest(ctx, target.Refresh)
			if time.Since(a.purgedAt) > min(max(a.retention, shortestPurgeInterval), longestPurgeInterval) {
				a.purge(ctx, log, target)
			}
			if a.audits && target.Applied() > a.audited && time.Since(a.auditedAt) > auditInterval {
				a.audit(ctx, log, target)
			}
		}
		a.backlog.applied(target.Applied())
		redactor.applied.Store(target.Applied())
		if err = cmp.Or(err, a.noteLost(target)); err != nil {
			return err
		}
	}
}

// noteLost asks for a new copy of each table that is gone from the target.
func (a *applier) noteLost(target openWarehouse) error {
	switch lost := target.Lost(); {
	case len(lost) > 0 && a.owner.topics != nil:
		return fmt.Errorf("%w: a table was dropped from the target", envelope.ErrNeedsSnapshot)
	case !slices.Equal(lost, a.owner.progress().lost):
		a.owner.tell(func(p *progress) { p.lost = lost })
	}
	return nil
}

func (a *applier) catchUp(ctx context.Context, log *stage.Log, target openWarehouse) error {
	if err := a.withLatest(ctx, target.CatchUp); err != nil {
		return err
	}
	a.purge(ctx, log, target)
	if a.owner.before == 0 { // A run that stops for verify leaves this to the next.
		if err := a.newRedactor(log, target).redact(ctx); err != nil {
			return err
		}
	}
	return a.noteLost(target)
}

func (a *applier) withLatest(ctx context.Context, do func(context.Context, stage.Manifest) error) error {
	if latest := a.latest.Load(); latest != nil {
		return do(ctx, *latest)
	}
	return nil
}

// purge only warns if it fails, since files that stay do the mirror no harm.
func (a *applier) purge(ctx context.Context, log *stage.Log, target openWarehouse) {
	a.purgedAt = time.Now()
	if err := log.Purge(ctx, target.Applied(), a.purgedAt.Add(-a.retention)); err != nil && ctx.Err() == nil {
		a.logger.WarnContext(ctx, "cannot delete the staged files that are past --stage-retention", "error", err)
	}
}

// audit only reports, since the rows that are whole are no less exact for it.
func (a *applier) audit(ctx context.Context, log *stage.Log, target openWarehouse) {
	a.audited, a.auditedAt = target.Applied(), time.Now()
	err := a.withLatest(ctx, func(ctx context.Context, latest stage.Manifest) error {
		tables, err := log.Tables(ctx, latest)
		if err != nil {
			return err
		}
		return target.Unfilled(ctx, tables)
	})
	if err != nil && ctx.Err() == nil {
		a.logger.ErrorContext(ctx, err.Error())
	}
}
