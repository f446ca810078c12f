package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// specPollInterval is the time between two reads of the metastore by a running process.
	specPollInterval = time.Second
	// exitTimeout keeps an unreachable store from delaying an exit.
	exitTimeout = 3 * time.Second
)

// errDropped ends a process whose mirror is dropped under it.
var errDropped = errors.New("the mirror was dropped")

// A supervisor keeps a process doing what the mirror's metastore says. Each change of the spec ends one run and starts
// the next, as a restart would, so nothing below the supervisor has to handle a setting that changes.
type supervisor struct {
	*Mirror
	store *metastore.Store // nil until the target has a place for a metastore

	definition metastore.Definition
	pause      metastore.PauseRequest
	// binding is the target's record of the mirror that fills it. It is nil until the target has been found to be the
	// mirror's own.
	binding *targetBinding
	// identity is the last identity that this process has stored.
	identity metastore.Identity
	// settingsStored is set once the definition has the process's own settings. They are stored only when a session has
	// opened with them, which is also when started is set.
	settingsStored, started bool
	// recopy is set until the snapshot that --recopy requests is stored. hasSlot is set once a slot outlives the
	// process.
	recopy, hasSlot bool
	// embedded is set for a run inside verify or attach. Its pause request is given and not read, and ends the run.
	embedded bool

	reported            metastore.Status
	warnedAt, updatedAt time.Time
}

// Run mirrors until ctx ends, the mirror is dropped or, with Once, until the target has caught up.
//
// A mirror that cannot start fails at once, because the cause is most likely a mistake. A mirror that has started waits
// out an outage of its source, Kafka, its staging area or its target.
func (m *Mirror) Run(ctx context.Context) error {
	m, err := m.withMeteredLogger()
	if err != nil {
		return err
	}
	return (&supervisor{Mirror: m, recopy: m.cfg.Recopy}).run(ctx)
}

// run runs the mirror, adds the fix to the error that ends it, and reports the final status.
func (s *supervisor) run(ctx context.Context) error {
	if s.source == nil {
		return errNoSource("so that the mirror can run")
	}
	err := s.readSpec(ctx)
	if err == nil {
		err = s.loop(ctx)
	} else if s.hasStage() { // A trial write gives a better error about the staging area.
		_, trialErr := objectstore.Open(ctx, s.folder())
		err = cmp.Or(trialErr, err)
	}
	if errors.Is(err, errDropped) && !s.cfg.Once {
		s.cfg.Logger.InfoContext(ctx, err.Error())
		err = nil
	} else if s.hasSlot && !s.embedded {
		s.cfg.Logger.InfoContext(ctx, "the slot stays, and retains WAL until the next run",
			"fix", "if the mirror will not run again, use tailrace mirror drop")
	}
	if needsSnapshot(err) {
		err = check.WithFix(err, "to take a new snapshot of the tables, run once with --recopy, or after tailrace mirror resync%s", s.attachHint())
	}
	if s.reported.State != "" {
		s.reportFinal(ctx, err)
	}
	return err
}

// loop starts one run for each spec, until a run ends for any reason other than a new spec.
func (s *supervisor) loop(ctx context.Context) error {
	for {
		if err := s.admitTarget(ctx); err != nil {
			return err
		}
		current := s.spec()
		r, err := s.newRun(current)
		if err != nil {
			return err
		}
		err = s.supervise(ctx, r, current)
		superseded := !s.spec().equal(current)
		switch interrupted := errors.Is(err, context.Canceled) || retry.IsTransient(err); {
		case superseded && ctx.Err() == nil && (err == nil || interrupted):
			s.cfg.Logger.InfoContext(ctx, "restarting", "because", s.spec().differenceFrom(current), "revision", s.definition.Revision)
		case ctx.Err() != nil && s.cfg.Once && (!r.caughtUp || superseded):
			return errors.New("stopped before catching up; the next run continues from here")
		case ctx.Err() != nil && interrupted:
			return nil
		default:
			return err
		}
	}
}

func (s *supervisor) newRun(o spec) (*run, error) {
	switch {
	case o.Dropped && s.reported.State != "":
		return nil, errDropped
	case o.Dropped:
		return nil, check.Errorf("mirror %s was dropped", s.cfg.Name).
			WithFix("to make it again, use tailrace mirror create, or run once with --recopy")
	case o.Suspended && s.cfg.Once:
		return nil, errSuspended(s.cfg.Name)
	}
	m, err := s.withDefinition(o.Definition)
	if err != nil {
		return nil, err
	}
	return newRun(m, o, s.recopy, s.started), nil
}

func errSuspended(name string) error {
	return check.Errorf("mirror %s is suspended", name).WithFix("use tailrace mirror resume first")
}

// supervise starts a run, and keeps the metastore in step with it until it ends. A new spec cancels the run.
func (s *supervisor) supervise(ctx context.Context, r *run, o spec) error {
	working, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- s.execute(working, r, o) }()
	ticker := time.NewTicker(specPollInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout(ctx))
			defer cancel()
			if recording := s.record(last, r.progress(), o); err == nil && ctx.Err() == nil {
				return recording
			}
			return err
		case <-ticker.C:
		case <-r.progressed:
		}
		if working.Err() == nil {
			s.sync(working, r.progress(), o)
		}
		if !s.spec().equal(o) {
			stop()
		}
	}
}

// recordTimeout returns how long the metastore may take to record the end of a run.
func recordTimeout(ctx context.Context) time.Duration {
	if ctx.Err() != nil {
		return exitTimeout
	}
	return 3 * metastore.Heartbeat
}

// execute does what a spec asks: it moves changes, or stays idle while the mirror is suspended or paused.
func (s *supervisor) execute(ctx context.Context, r *run, o spec) error {
	r.publishRoute()
	defer r.guardSlot(ctx, o.Suspended, func() string { return r.progress().slot })()
	switch {
	case o.Suspended:
		s.cfg.Logger.InfoContext(ctx, "suspended; a database retains its log until tailrace mirror resume")
		r.idle(ctx, metastore.Status{State: metastore.Suspended})
		return nil
	case o.pause == (metastore.PauseRequest{}) || s.embedded:
		return r.work(ctx)
	case o.pause.Before != 0:
		if err := r.work(ctx); err != nil || ctx.Err() != nil {
			return err
		}
	}
	r.idle(ctx, metastore.Status{State: metastore.Held, Pause: o.pause})
	return nil
}

// sync records a run's progress in the metastore, and reads the spec again. A failure is only a warning, because the
// last spec still holds.
func (s *supervisor) sync(ctx context.Context, p progress, o spec) {
	timed, cancel := context.WithTimeout(ctx, metastore.Heartbeat)
	defer cancel()
	err := s.record(timed, p, o)
	if err == nil && p.State != "" {
		err = errors.Join(s.report(timed, p.Status), s.readSpec(timed))
	}
	// An empty edit writes the definition back if the metastore has lost it.
	if err == nil && p.State != "" && s.definition.Revision > 0 && time.Since(s.updatedAt) > metastore.Heartbeat {
		err = s.update(timed, func(*metastore.Definition) {})
	}
	if err != nil && ctx.Err() == nil && time.Since(s.warnedAt) > time.Minute {
		s.warnedAt = time.Now()
		s.cfg.Logger.WarnContext(ctx, "cannot reach the mirror's metastore, and continues with the definition that it has", "error", err)
	}
}

// readSpec reads the latest definition and pause request from the metastore.
func (s *supervisor) readSpec(ctx context.Context) (err error) {
	if s.store == nil {
		if s.store, err = s.storage.Metastore(ctx); s.store == nil {
			return err
		}
		s.definition, err = s.store.Definition(ctx)
	} else {
		s.definition, err = s.store.Follow(ctx, s.definition)
	}
	if err != nil || s.embedded {
		return err
	}
	pause, err := s.store.Pause(ctx)
	if err == nil {
		s.pause = pause
	}
	return err
}

// record stores what a run has achieved in the definition, and reports the run's status.
func (s *supervisor) record(ctx context.Context, p progress, o spec) (err error) {
	if !p.opened {
		return nil
	}
	s.started, s.hasSlot = true, p.hasSnapshot && s.hasSlots()
	if s.store == nil {
		if err := s.readSpec(ctx); s.store == nil {
			return err
		}
	}
	edit := func(d *metastore.Definition) {
		if !s.settingsStored {
			s.mergeOwnSettings(d)
		}
		if p.identity != s.identity {
			d.Identity = p.identity
		}
		d.MarkStale(p.lost...)
		if p.hasSnapshot {
			d.SnapshotsCompleted = max(d.SnapshotsCompleted, o.SnapshotsRequested)
		}
	}
	newlyLost := slices.ContainsFunc(p.lost, func(lineage string) bool { return !slices.Contains(s.definition.Stale, lineage) })
	if !s.settingsStored || newlyLost || p.identity != s.identity || (p.hasSnapshot && s.definition.SnapshotsCompleted < o.SnapshotsRequested) {
		if err := s.update(ctx, edit); err != nil {
			return err
		}
		s.identity, s.settingsStored = p.identity, true
	}
	s.recopy = s.recopy && !p.hasSnapshot
	return s.report(ctx, p.Status)
}

// update stores an edit of the definition. If the metastore has lost revisions, the edit starts from the definition
// that the process has.
func (s *supervisor) update(ctx context.Context, edit func(*metastore.Definition)) error {
	updated, err := s.store.Update(ctx, func(d *metastore.Definition) error {
		if dropped := d.Dropped; d.Revision < s.definition.Revision {
			*d = s.definition
			d.Dropped = d.Dropped || dropped
		}
		edit(d)
		return nil
	})
	if err == nil {
		s.definition, s.updatedAt = updated, time.Now()
	}
	return err
}

// report stores a status if it has changed, or if a heartbeat is due.
func (s *supervisor) report(ctx context.Context, status metastore.Status) error {
	if status.At = s.reported.At; s.store == nil || (status == s.reported && time.Since(status.At) < metastore.Heartbeat) {
		return nil
	}
	err := s.store.Report(ctx, status)
	status.At = time.Now()
	if err == nil {
		s.reported = status
	}
	return err
}

// reportFinal stores that the process has stopped, and why.
func (s *supervisor) reportFinal(ctx context.Context, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), exitTimeout)
	defer cancel()
	status := metastore.Status{State: metastore.Stopped}
	if cause != nil {
		status.Error = s.cfg.redactError(cause)
	}
	_ = s.report(ctx, status) // If this fails, the previous status expires.
}

// attachHint returns the rest of the fix for a gap, if the source supports attach.
func (s *supervisor) attachHint() string {
	if !s.hasSlots() {
		return ""
	}
	return "; after an upgrade or a move, see tailrace mirror attach"
}
