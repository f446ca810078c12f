package mirror

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/source/postgres"
)

const (
	firstPause, longestPause = 500 * time.Millisecond, 30 * time.Second
	// onceAttempts bounds the retries of a run that is expected to end.
	onceAttempts = 6
)

// run is what lasts from one session to the next, under one set of orders. The
// target stays open, so that an outage elsewhere neither stops its queries nor frees its file.
type run struct {
	*Mirror
	// definition is the one that it goes by, and identity what its sessions have made of that one's.
	definition metastore.Definition
	identity   metastore.Identity
	memory     *memory
	// before, unless it is 0, is the position at which to end.
	before          uint64
	recopy, started bool

	warehouse openWarehouse // nil until a session has got that far
	applier   *applier
	caughtUp  bool

	mu   sync.Mutex
	told progress
	news chan struct{}
}

// progress is what a run has to tell its steward.
type progress struct {
	metastore.Status
	// opened is set once a session has, and copied once it has stored a copy of everything.
	opened, copied bool
	// lost are the lineages whose tables are gone from the target.
	lost []string
	// slot is the source's, once a session has claimed it.
	slot string
	// identity is the mirror's, once a session has opened.
	identity metastore.Identity
}

func newRun(m *Mirror, o orders, recopy, started bool) *run {
	r := &run{
		Mirror: m, definition: o.Definition, identity: o.Identity, memory: o.memory,
		before: o.halt.Before, recopy: recopy || o.SnapshotDue(), started: started, news: make(chan struct{}, 1),
	}
	r.applier = newApplier(r)
	return r
}

func (r *run) progress() progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.told
}

func (r *run) tell(edit func(*progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.told)
	select {
	case r.news <- struct{}{}:
	default:
	}
}

// become tells the steward and the meter of a status.
func (r *run) become(status metastore.Status) {
	r.tell(func(p *progress) { p.Status = status })
	r.cfg.Meter.Set(meterStates[status.State], status.Error)
}

// stored hears of each batch or cut. The first ends a copy.
func (r *run) stored() {
	if r.progress().State == metastore.Copying {
		r.tell(func(p *progress) { p.State, p.copied = metastore.Running, true })
	}
}

// ends reports whether it does so by itself.
func (r *run) ends() bool { return r.cfg.Once || r.before != 0 }

func (r *run) rest(ctx context.Context, status metastore.Status) {
	r.become(status)
	for r.cfg.started(); ; r.cfg.alive() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(ordersInterval):
		}
	}
}

func (r *run) work(ctx context.Context) error {
	collectSooner()
	err := r.retrySessions(ctx)
	if r.warehouse != nil {
		if closing := r.warehouse.Close(); closing != nil {
			return errors.Join(err, closing)
		}
	}
	return err
}

func (r *run) retrySessions(ctx context.Context) error {
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, min(2*pause, longestPause) {
		began := time.Now()
		err := r.runSession(ctx)
		if r.recopiesAfter(err) && ctx.Err() == nil {
			r.cfg.Logger.WarnContext(ctx, "copying every table again", "because", err)
			r.recopy = true
			continue
		}
		// A worker reads a provided password again when it starts the next run.
		if !r.started || !retry.IsTransient(err) || (r.cfg.Host != nil && isPasswordError(err)) || ctx.Err() != nil || (r.cfg.Once && attempt == onceAttempts) {
			return err
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		r.become(metastore.Status{State: metastore.Interrupted, Error: r.cfg.redact(err)})
		r.cfg.Logger.WarnContext(ctx, "interrupted", "error", r.cfg.redact(err), "retry_in", pause)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// recopiesAfter reports whether an error is a gap that the run is to get past by itself. One for verify
// never is, and nor is the loss of the stage under a process, which someone may have deleted to end the mirror.
func (r *run) recopiesAfter(err error) bool {
	return needsCopy(err) && !errors.Is(err, stage.ErrLost) && (r.cfg.RecopyOnGap || r.cfg.WALCeiling > 0) && !r.recopy && r.before == 0 && !r.cfg.attach
}

// claim takes the source's lock, and makes sure that the source and the slot are the mirror's own.
func (r *run) claim(ctx context.Context, source database, slot string) error {
	r.tell(func(p *progress) { p.slot = slot })
	if err := source.Claim(ctx, slot); err != nil {
		return err
	}
	switch err := source.checkSlot(ctx, slot); {
	case err == nil || r.cfg.attach: // attach makes the same check, and knows the way on
	case r.cfg.AdoptSource:
		return err
	default: // the mirror's own database is still there, so nothing was moved
		return cmp.Or(r.checkSource(ctx, source, r.identity), err)
	}
	r.identity.Slot = slot
	return r.admitSource(ctx, source)
}

func (r *run) runSession(ctx context.Context) error {
	s := r.newSession()
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	status := metastore.Status{State: metastore.Running, BackedUp: r.definition.Revision}
	if s.copies() {
		status.State = metastore.Copying
	}
	r.started = true
	r.tell(func(p *progress) {
		p.Status, p.opened, p.copied = status, true, p.copied || status.State == metastore.Running
		p.identity = r.identity
	})
	r.cfg.Meter.Set(metrics.Running, "")
	r.cfg.started()
	return s.serve(ctx)
}

// sourceConfig is the Mirror's, under the orders.
func (r *run) sourceConfig() postgres.Config {
	cfg := r.Mirror.sourceConfig()
	cfg.Before, cfg.Stale, cfg.Resolved = r.before, r.definition.Stale, r.definition.Resolved
	return cfg
}

// anySession is one of either kind.
type anySession interface {
	open(context.Context) error
	// copies reports whether it starts with a copy of everything.
	copies() bool
	serve(context.Context) error
	close()
}

func (r *run) newSession() anySession {
	if r.lake != nil {
		return &lakeSession{run: r}
	}
	return &session{run: r}
}
