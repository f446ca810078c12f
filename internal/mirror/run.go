package mirror

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/sink"
)

// sessionBackoff paces the sessions that follow a transient failure.
var sessionBackoff = retry.Backoff{First: 500 * time.Millisecond, Longest: 30 * time.Second}

// onceAttempts bounds the sessions of a run with --once, which is expected to end.
const onceAttempts = 6

// A run carries out one spec, in a series of sessions. It holds what lasts from one session to the next. The target
// stays open, so that an outage elsewhere neither stops its queries nor frees its file.
type run struct {
	*Mirror
	// definition is the spec's definition. identity starts as its Identity, and the sessions complete it.
	definition metastore.Definition
	identity   metastore.Identity
	binding    *targetBinding
	// accepted are the settings that were stored before the run.
	accepted properties.Set
	// before, unless it is 0, is the position at which the run ends for verify.
	before uint64
	// recopy is set until a requested snapshot of every table is stored. started is set once any session of this
	// process has opened.
	recopy, started bool

	writer driver.Writer // nil until openWriter
	// prepared is set once a session has readied the target, and caughtUp once the run has done all that it was asked to.
	prepared, caughtUp bool
	// checkpointed is set once the session that is serving has stored a checkpoint.
	checkpointed atomic.Bool

	mu         sync.Mutex
	latest     progress
	progressed chan struct{}
}

// progress is what a run reports to its supervisor.
type progress struct {
	metastore.Status
	// opened is set once a session has opened, and hasSnapshot once a snapshot of every table is stored.
	opened, hasSnapshot bool
	// lost are the lineages whose tables are gone from the target.
	lost []string
	// slot is the name of the source's slot, once a session has claimed it.
	slot string
	// identity is the mirror's identity, once a session has opened.
	identity metastore.Identity
}

func newRun(m *Mirror, o spec, recopy, started bool) *run {
	identity := o.Identity
	if !m.cfg.firstDefaults {
		identity.Defaults = metastore.CurrentDefaults
	}
	return &run{
		Mirror: m, definition: o.Definition, identity: identity, binding: o.binding, accepted: o.accepted,
		before: o.pause.Before, recopy: recopy || o.SnapshotDue(), started: started, progressed: make(chan struct{}, 1),
	}
}

func (r *run) progress() progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

// updateProgress edits the run's progress, and wakes the supervisor.
func (r *run) updateProgress(edit func(*progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.latest)
	select {
	case r.progressed <- struct{}{}:
	default:
	}
}

// setStatus reports a status to the supervisor and the meter.
func (r *run) setStatus(status metastore.Status) {
	r.updateProgress(func(p *progress) { p.Status = status })
	r.cfg.Meter.Set(meterStates[status.State], status.Error)
}

// noteCheckpoint is called for each checkpoint. The first one ends a snapshot.
func (r *run) noteCheckpoint() {
	r.checkpointed.Store(true)
	if r.progress().State == metastore.Copying {
		r.updateProgress(func(p *progress) { p.State, p.hasSnapshot = metastore.Running, true })
	}
}

// ends reports whether the run ends by itself.
func (r *run) ends() bool { return r.cfg.Once || r.before != 0 }

// idle reports a status, and then only shows that the process is alive, until ctx ends.
func (r *run) idle(ctx context.Context, status metastore.Status) {
	r.setStatus(status)
	r.cfg.started()
	for retry.Sleep(ctx, specPollInterval) == nil {
		r.cfg.alive()
	}
}

// noteLost records the lineages whose tables are gone from the target.
func (r *run) noteLost(lineages []string) {
	if !slices.Equal(lineages, r.progress().lost) {
		r.updateProgress(func(p *progress) { p.lost = lineages })
	}
}

func (r *run) openWriter() {
	opts := driver.RunOptions{
		Once: r.cfg.Once, ForVerify: r.before != 0, Replays: r.replays(),
		Stored: r.noteCheckpoint, Lost: r.noteLost, BackUp: r.backUp, OpenFailed: r.markOpenFailure,
	}
	if len(r.cfg.Brokers) > 0 {
		opts.TopicPrefix = r.cfg.TopicPrefix
	}
	r.writer = r.storage.Open(opts)
}

// work moves changes until the run ends.
func (r *run) work(ctx context.Context) error {
	r.warnOfKafkaConfig(r.cfg.Logger)
	r.openWriter()
	err := r.retrySessions(ctx)
	return errors.Join(err, r.writer.Close())
}

// retrySessions starts a new session after each transient failure, and after each gap that leads to a new snapshot.
func (r *run) retrySessions(ctx context.Context) error {
	for attempt, failures := 1, 1; ; attempt, failures = attempt+1, failures+1 {
		began := time.Now()
		err := r.runSession(ctx)
		if r.recopiesAfter(err) && ctx.Err() == nil {
			r.cfg.Logger.WarnContext(ctx, "taking a new snapshot of every table", "because", err)
			r.recopy = true
			continue
		}
		// On a worker, a rejected password ends the run, because the worker reads the password from its config provider
		// again when it starts the next run.
		retriable := r.started && retry.IsTransient(err) && (r.cfg.Host == nil || !isPasswordError(err))
		if !retriable || ctx.Err() != nil || (r.cfg.Once && attempt == onceAttempts) {
			return err
		}
		if time.Since(began) > sessionBackoff.Longest {
			failures = 1
		}
		pause := sessionBackoff.After(failures)
		r.setStatus(metastore.Status{State: metastore.Interrupted, Error: r.cfg.redactError(err)})
		r.cfg.Logger.WarnContext(ctx, "interrupted", "error", r.cfg.redactError(err), "retry_in", pause)
		if retry.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// recopiesAfter reports whether an error is a gap from which the run recovers by itself, with a new snapshot. A run for
// verify or attach never does. Nor does a run whose staging area was deleted under it, because someone may have done
// that to end the mirror.
func (r *run) recopiesAfter(err error) bool {
	return needsSnapshot(err) && !errors.Is(err, sink.ErrLost) && r.cfg.recopiesOnGap() && !r.recopy && r.before == 0 && !r.cfg.attach
}

func (r *run) runSession(ctx context.Context) error {
	s := &session{run: r}
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	status := metastore.Status{State: metastore.Running, BackedUp: r.definition.Revision}
	if s.snapshots() {
		status.State = metastore.Copying
	}
	r.started = true
	r.updateProgress(func(p *progress) {
		p.Status, p.opened, p.hasSnapshot = status, true, p.hasSnapshot || status.State == metastore.Running
		p.identity = r.identity
	})
	r.cfg.Meter.Set(metrics.Running, "")
	r.cfg.started()
	return s.serve(ctx)
}
