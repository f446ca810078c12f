package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

const (
	// specPollInterval is the time between two reads of the metastore by a running process.
	ordersInterval = time.Second
	// exitTimeout keeps an unreachable store from delaying an exit.
	lastWordTimeout = 3 * time.Second
)

// errDropped ends a process whose mirror is dropped under it.
var errDropped = errors.New("the mirror was dropped")

// A supervisor keeps a process doing what the mirror's metastore says. Each change of the spec ends one run and starts
// the next, as a restart would, so nothing below the supervisor has to handle a setting that changes.
type steward struct {
	*Mirror
	home *metastore.Store // nil until the target has a place for a metastore

	definition metastore.Definition
	halt       metastore.PauseRequest
	// binding is nil until the target has been found to be the mirror's own.
	memory *memory
	// identity is the last identity that this process has stored.
	identity metastore.Identity
	// settingsStored is set once the definition has the process's own settings. They are stored only when a session has
	// opened with them, which is also when started is set.
	taken, started bool
	// recopy is set until the snapshot that --recopy requests is stored. hasSlot is set once a slot outlives the
	// process.
	recopy, hasSlot bool
	// embedded is set for a run inside verify or attach. Its pause request is given and not read, and ends the run.
	guest bool

	reported            metastore.Status
	warnedAt, amendedAt time.Time
}

// Run mirrors until ctx ends, the mirror is dropped or, with Once, until the target has caught up.
//
// A mirror that cannot start fails at once, because the cause is most likely a mistake. A mirror that has started waits
// out an outage of its source, Kafka, its staging area or its target.
func (m *Mirror) Run(ctx context.Context) error {
	m, err := m.teed()
	if err != nil {
		return err
	}
	return (&steward{Mirror: m, recopy: m.cfg.Recopy}).run(ctx)
}

// run runs the mirror, adds the fix to the error that ends it, and reports the final status.
func (s *steward) run(ctx context.Context) error {
	if s.source == nil {
		return errNoSource("so that the mirror can run")
	}
	err := s.readOrders(ctx)
	if err == nil {
		err = s.obey(ctx)
	} else if s.hasStage() { // A trial write gives a better error about the staging area.
		_, unfit := objectstore.Open(ctx, s.folder())
		err = cmp.Or(unfit, err)
	}
	if errors.Is(err, errDropped) && !s.cfg.Once {
		s.cfg.Logger.InfoContext(ctx, err.Error())
		err = nil
	} else if s.hasSlot && !s.guest {
		s.cfg.Logger.InfoContext(ctx, "the slot stays, and retains WAL until the next run",
			"fix", "if the mirror will not run again, use tailrace mirror drop")
	}
	if needsCopy(err) {
		err = check.WithFix(err, "to take a new snapshot of the tables, run once with --recopy, or after tailrace mirror resync%s", s.otherWayOn())
	}
	if s.reported.State != "" {
		s.sayLast(ctx, err)
	}
	return err
}

// loop starts one run for each spec, until a run ends for any reason other than a new spec.
func (s *steward) obey(ctx context.Context) error {
	for {
		if err := s.admitTarget(ctx); err != nil {
			return err
		}
		orders := s.orders()
		r, err := s.newRun(orders)
		if err != nil {
			return err
		}
		err = s.attend(ctx, r, orders)
		superseded := !s.orders().equal(orders)
		switch cut := errors.Is(err, context.Canceled) || retry.IsTransient(err); {
		case superseded && ctx.Err() == nil && (err == nil || cut):
			s.cfg.Logger.InfoContext(ctx, "starting again, as a command has asked", "revision", s.definition.Revision,
				"paused_for_verify", s.halt != metastore.PauseRequest{})
		case ctx.Err() != nil && s.cfg.Once && (!r.caughtUp || superseded):
			return errors.New("stopped before catching up; the next run continues from here")
		case ctx.Err() != nil && cut:
			return nil
		default:
			return err
		}
	}
}

// A spec is the desired state of a mirror, and everything that a run is made from.
type orders struct {
	metastore.Definition
	halt   metastore.PauseRequest
	memory *memory
}

// spec returns the current spec, with the process's own settings even if they are not stored yet.
func (s *steward) orders() orders {
	o := orders{s.definition, s.halt, s.memory}
	if !s.taken {
		s.take(&o.Definition)
	}
	if o.Revision == 0 || !maps.Equal(o.Settings, s.definition.Settings) { // This revision is about to be stored.
		o.Revision++
	}
	return o
}

// mergeOwnSettings applies the settings that this process was started with to a definition.
func (s *steward) take(d *metastore.Definition) {
	if d.Dropped && s.recopy && s.reported.State == "" {
		d.Revive()
	}
	given := s.given.stored()
	// A forgotten flag must neither let a table or a column through, nor have an allowed column erased. A connector's
	// config is always complete, so a key that it lacks was removed on purpose.
	for _, keys := range selection {
		if s.cfg.Host == nil && !slices.ContainsFunc(keys, func(key string) bool { return given[key] != "" }) {
			for _, key := range keys {
				given[key] = d.Given[key]
			}
		}
	}
	maps.DeleteFunc(given, func(_, value string) bool { return value == "" })
	was := listed(d.Settings, "exclude.columns")
	d.MergeGiven(given)
	if now := listed(d.Settings, "exclude.columns"); slices.ContainsFunc(was, func(name string) bool { return !slices.Contains(now, name) }) {
		d.Resolved = nil // If the name is given again, it may mean another column.
	}
}

func (o orders) equal(other orders) bool {
	return o.halt == other.halt && o.SameSpec(other.Definition)
}

func (s *steward) newRun(o orders) (*run, error) {
	switch {
	case o.Dropped && s.reported.State != "":
		return nil, errDropped
	case o.Dropped:
		return nil, check.Errorf("mirror %s was dropped", s.cfg.Name).
			WithFix("to make it again, use tailrace mirror create, or run once with --recopy")
	case o.Suspended && s.cfg.Once:
		return nil, errSuspended(s.cfg.Name)
	}
	m, err := s.under(o.Settings)
	if err != nil {
		return nil, err
	}
	return newRun(m, o, s.recopy, s.started), nil
}

func errSuspended(name string) error {
	return check.Errorf("mirror %s is suspended", name).WithFix("use tailrace mirror resume first")
}

// supervise starts a run, and keeps the metastore in step with it until it ends. A new spec cancels the run.
func (s *steward) attend(ctx context.Context, r *run, o orders) error {
	working, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- s.carryOut(working, r, o) }()
	ticker := time.NewTicker(ordersInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), patienceAfter(ctx))
			defer cancel()
			if recording := s.record(last, r.progress(), o); err == nil && ctx.Err() == nil {
				return recording
			}
			return err
		case <-ticker.C:
		case <-r.news:
		}
		if working.Err() == nil {
			s.keepUp(working, r.progress(), o)
		}
		if !s.orders().equal(o) {
			stop()
		}
	}
}

// recordTimeout returns how long the metastore may take to record the end of a run.
func patienceAfter(ctx context.Context) time.Duration {
	if ctx.Err() != nil {
		return lastWordTimeout
	}
	return 3 * metastore.Heartbeat
}

// execute does what a spec asks: it moves changes, or stays idle while the mirror is suspended or paused.
func (s *steward) carryOut(ctx context.Context, r *run, o orders) error {
	r.drawRoute()
	defer r.guardSlot(ctx, o.Suspended, func() string { return r.progress().slot })()
	switch {
	case o.Suspended:
		s.cfg.Logger.InfoContext(ctx, "suspended; a database retains its log until tailrace mirror resume")
		r.rest(ctx, metastore.Status{State: metastore.Suspended})
		return nil
	case o.halt == (metastore.PauseRequest{}) || s.guest:
		return r.work(ctx)
	case o.halt.Before != 0:
		if err := r.work(ctx); err != nil || ctx.Err() != nil {
			return err
		}
	}
	r.rest(ctx, metastore.Status{State: metastore.Held, Pause: o.halt})
	return nil
}

// sync records a run's progress in the metastore, and reads the spec again. A failure is only a warning, because the
// last spec still holds.
func (s *steward) keepUp(ctx context.Context, p progress, o orders) {
	timed, cancel := context.WithTimeout(ctx, metastore.Heartbeat)
	defer cancel()
	err := s.record(timed, p, o)
	if err == nil && p.State != "" {
		err = errors.Join(s.report(timed, p.Status), s.readOrders(timed))
	}
	// An empty edit writes the definition back if the metastore has lost it.
	if err == nil && p.State != "" && s.definition.Revision > 0 && time.Since(s.amendedAt) > metastore.Heartbeat {
		err = s.amend(timed, func(*metastore.Definition) {})
	}
	if err != nil && ctx.Err() == nil && time.Since(s.warnedAt) > time.Minute {
		s.warnedAt = time.Now()
		s.cfg.Logger.WarnContext(ctx, "cannot reach the mirror's metastore, and continues with the definition that it has", "error", err)
	}
}

// readSpec reads the latest definition and pause request from the metastore.
func (s *steward) readOrders(ctx context.Context) (err error) {
	if s.home == nil {
		if s.home, err = s.storage.Metastore(ctx); s.home == nil {
			return err
		}
		s.definition, err = s.home.Definition(ctx)
	} else {
		s.definition, err = s.home.Follow(ctx, s.definition)
	}
	if err != nil || s.guest {
		return err
	}
	halt, err := s.home.Pause(ctx)
	if err == nil {
		s.halt = halt
	}
	return err
}

// record stores what a run has achieved in the definition, and reports the run's status.
func (s *steward) record(ctx context.Context, p progress, o orders) (err error) {
	if !p.opened {
		return nil
	}
	s.started, s.hasSlot = true, p.copied && s.hasSlots()
	if s.home == nil {
		if err := s.readOrders(ctx); s.home == nil {
			return err
		}
	}
	edit := func(d *metastore.Definition) {
		if !s.taken {
			s.take(d)
		}
		if p.identity != s.identity {
			d.Identity = p.identity
		}
		d.MarkStale(p.lost...)
		if p.copied {
			d.CopiesMade = max(d.CopiesMade, o.CopiesAsked)
		}
	}
	news := slices.ContainsFunc(p.lost, func(lineage string) bool { return !slices.Contains(s.definition.Stale, lineage) })
	if !s.taken || news || p.identity != s.identity || (p.copied && s.definition.CopiesMade < o.CopiesAsked) {
		if err := s.amend(ctx, edit); err != nil {
			return err
		}
		s.identity, s.taken = p.identity, true
	}
	s.recopy = s.recopy && !p.copied
	return s.report(ctx, p.Status)
}

// update stores an edit of the definition. If the metastore has lost revisions, the edit starts from the definition
// that the process has.
func (s *steward) amend(ctx context.Context, edit func(*metastore.Definition)) error {
	amended, err := s.home.Update(ctx, func(d *metastore.Definition) error {
		if dropped := d.Dropped; d.Revision < s.definition.Revision {
			*d = s.definition
			d.Dropped = d.Dropped || dropped
		}
		edit(d)
		return nil
	})
	if err == nil {
		s.definition, s.amendedAt = amended, time.Now()
	}
	return err
}

// report stores a status if it has changed, or if a heartbeat is due.
func (s *steward) report(ctx context.Context, status metastore.Status) error {
	if status.At = s.reported.At; s.home == nil || (status == s.reported && time.Since(status.At) < metastore.Heartbeat) {
		return nil
	}
	err := s.home.Report(ctx, status)
	status.At = time.Now()
	if err == nil {
		s.reported = status
	}
	return err
}

// reportFinal stores that the process has stopped, and why.
func (s *steward) sayLast(ctx context.Context, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordTimeout)
	defer cancel()
	status := metastore.Status{State: metastore.Stopped}
	if cause != nil {
		status.Error = s.cfg.redact(cause)
	}
	_ = s.report(ctx, status) // If this fails, the previous status expires.
}

// attachHint returns the rest of the fix for a gap, if the source supports attach.
func (s *steward) otherWayOn() string {
	if !s.hasSlots() {
		return ""
	}
	return "; after an upgrade or a move, see tailrace mirror attach"
}
