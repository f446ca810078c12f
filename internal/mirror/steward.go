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
	// ordersInterval paces a process's look at its home.
	ordersInterval = time.Second
	// lastWordTimeout keeps a store that is out of reach from holding up an exit.
	lastWordTimeout = 3 * time.Second
)

// errDropped ends a process whose mirror is dropped under it.
var errDropped = errors.New("the mirror was dropped")

// A steward keeps a process doing what the mirror's home says. Each change of
// the orders ends one run and starts the next, as a restart would, so nothing
// below it has to cope with a setting that changes.
type steward struct {
	*Mirror
	home *metastore.Store // nil while a lake has no meta log

	definition metastore.Definition
	halt       metastore.PauseRequest
	// memory is nil until the target has been found to be the mirror's own.
	memory *memory
	// identity is the last that this process has stored.
	identity metastore.Identity
	// taken is set once the definition has the process's own settings, which it gets only when they have proved to work.
	taken, started  bool
	recopy, hasSlot bool
	// guest is set for one that verify runs, whose halt is its own, and ends it.
	guest bool

	reported            metastore.Status
	warnedAt, amendedAt time.Time
}

// Run mirrors until ctx ends, the mirror is dropped or, with Once, until the target has caught up.
//
// A mirror that cannot start fails at once, since the cause is most likely a
// mistake. One that has started sits out the loss of Postgres, Kafka or S3.
func (m *Mirror) Run(ctx context.Context) error {
	m, err := m.teed()
	if err != nil {
		return err
	}
	return (&steward{Mirror: m, recopy: m.cfg.Recopy}).run(ctx)
}

func (s *steward) run(ctx context.Context) error {
	if s.source == nil {
		return errNoSource("so that the mirror can run")
	}
	err := s.readOrders(ctx)
	if err == nil {
		err = s.obey(ctx)
	} else if s.hasStage() { // a trial of the stage says better what is wrong with it
		_, unfit := objectstore.Open(ctx, s.folder())
		err = cmp.Or(unfit, err)
	}
	if errors.Is(err, errDropped) && !s.cfg.Once {
		s.cfg.Logger.InfoContext(ctx, err.Error())
		err = nil
	} else if s.hasSlot && !s.guest {
		s.cfg.Logger.InfoContext(ctx, "the slot stays, and retains WAL until the next run", "to_retire_it", "tailrace mirror drop")
	}
	if needsCopy(err) {
		err = check.WithFix(err, "to copy the tables afresh, run once with --recopy, or after tailrace mirror resync%s", s.otherWayOn())
	}
	if s.reported.State != "" {
		s.sayLast(ctx, err)
	}
	return err
}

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
			s.cfg.Logger.InfoContext(ctx, "starting again, as a command has asked", "revision", s.definition.Revision, "halted_for_verify", s.halt != metastore.PauseRequest{})
		case ctx.Err() != nil && s.cfg.Once && (!r.caughtUp || superseded):
			return errors.New("stopped before catching up; the next run goes on from here")
		case ctx.Err() != nil && cut:
			return nil
		default:
			return err
		}
	}
}

// orders are all that a run is made from.
type orders struct {
	metastore.Definition
	halt   metastore.PauseRequest
	memory *memory
}

func (s *steward) orders() orders {
	o := orders{s.definition, s.halt, s.memory}
	if !s.taken {
		s.take(&o.Definition)
	}
	if o.Revision == 0 || !maps.Equal(o.Settings, s.definition.Settings) { // the revision that is about to be stored
		o.Revision++
	}
	return o
}

func (s *steward) take(d *metastore.Definition) {
	if d.Dropped && s.recopy && s.reported.State == "" {
		d.Revive()
	}
	given := s.given.stored()
	// A flag that is forgotten must neither let a table or a column through, nor have an allowed column erased. A connector's config is whole.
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

// attend keeps the home and a run in step until that ends, which new orders make it do.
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

// patienceAfter returns how long the home may take to answer.
func patienceAfter(ctx context.Context) time.Duration {
	if ctx.Err() != nil {
		return lastWordTimeout
	}
	return 3 * metastore.Heartbeat
}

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

// keepUp only warns of a failure, since the orders so far still hold.
func (s *steward) keepUp(ctx context.Context, p progress, o orders) {
	timed, cancel := context.WithTimeout(ctx, metastore.Heartbeat)
	defer cancel()
	err := s.record(timed, p, o)
	if err == nil && p.State != "" {
		err = errors.Join(s.report(timed, p.Status), s.readOrders(timed))
	}
	if err == nil && p.State != "" && s.definition.Revision > 0 && time.Since(s.amendedAt) > metastore.Heartbeat {
		err = s.amend(timed, func(*metastore.Definition) {})
	}
	if err != nil && ctx.Err() == nil && time.Since(s.warnedAt) > time.Minute {
		s.warnedAt = time.Now()
		s.cfg.Logger.WarnContext(ctx, "cannot reach the mirror's definition, and goes on as it is", "error", err)
	}
}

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

// record amends the definition with what a run has come to.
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

// amend stores an edit of the definition. If the home has lost that, it gets back the one that the process goes by.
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

// report stores a status that is new, or due again.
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

func (s *steward) sayLast(ctx context.Context, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWordTimeout)
	defer cancel()
	status := metastore.Status{State: metastore.Stopped}
	if cause != nil {
		status.Error = s.cfg.redact(cause)
	}
	_ = s.report(ctx, status) // or the one before expires
}

func (s *steward) otherWayOn() string {
	if !s.hasSlots() {
		return ""
	}
	return "; after an upgrade or a move, see tailrace mirror attach"
}
