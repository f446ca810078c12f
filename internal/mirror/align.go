package mirror

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source"
)

const (
	// pausedSnapshotTimeout bounds how long a mirror stays paused while the source's open transactions end.
	pausedSnapshotTimeout = 10 * time.Second
	// alignAttempts bounds the attempts to read both sides at one position.
	alignAttempts = 5
)

// An alignment brings a mirror and a transaction snapshot of its source to the same position.
//
// It pauses the mirror, opens the snapshot, and lets the mirror advance to exactly that position. Whether the mirror
// got there and stayed is read from what the mirror has stored, so a process that ignores a pause request can delay the
// result, but never falsify it. If no process runs the mirror, the alignment runs the mirror itself.
type alignment struct {
	*loadedMirror
	lease *metastore.Lease
	wait  time.Duration
}

// A mirrorReadFunc reads the target's tables while the mirror is paused at the position of a snapshot.
type mirrorReadFunc func(context.Context, driver.SourceSnapshot, driver.State, driver.TableReader) error

var errMirrorMoved = errors.New("the mirror did not stay paused at the source's position")

// align waits for the mirror's lease, and returns an alignment that holds it.
func (lm *loadedMirror) align(ctx context.Context, wait time.Duration) (*alignment, error) {
	if lm.cfg.Source == "" {
		return nil, errNoSource("to compare with")
	}
	if lm.hashKeyErr != nil {
		return nil, lm.hashKeyErr
	}
	al := &alignment{loadedMirror: lm, wait: wait}
	return al, al.within(ctx, "another verify has not ended", func(ctx context.Context) error {
		return retry.Poll(ctx, answerPoll, func() (_ bool, err error) {
			if al.lease, err = lm.store.AcquireLease(ctx); errors.Is(err, metastore.ErrLeaseHeld) {
				return false, nil
			}
			return true, err
		})
	})
}

// within runs a step for at most --wait. The text otherwise says what has not happened if the step times out.
func (al *alignment) within(ctx context.Context, otherwise string, do func(context.Context) error) error {
	timed, cancel := context.WithTimeout(ctx, al.wait)
	defer cancel()
	err := do(timed)
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		return check.Errorf("%s within %s", otherwise, al.wait).WithFix("see tailrace mirror describe, or raise --wait")
	}
	return err
}

// steps are the work that is done at one position. whilePaused and afterwards may be nil.
type steps struct {
	readMirror mirrorReadFunc
	// whilePaused follows readMirror once the target's tables are closed. afterwards runs while the mirror goes on.
	whilePaused, afterwards func(context.Context, driver.SourceSnapshot) error
}

// at takes the steps at a new position. It takes them again if the mirror moved or the source was interrupted.
func (al *alignment) at(ctx context.Context, do steps) error {
	for attempt := 1; ; attempt++ {
		snapshot, release, err := al.alignBoth(ctx)
		if err == nil {
			err = al.readPaused(ctx, snapshot, do.readMirror)
		}
		if err == nil && do.whilePaused != nil {
			err = do.whilePaused(ctx, snapshot)
		}
		if err = errors.Join(err, al.lease.RequestPause(ctx, metastore.PauseRequest{})); err == nil && do.afterwards != nil {
			err = do.afterwards(ctx, snapshot)
		}
		release()
		if attempt == alignAttempts || (!errors.Is(err, errMirrorMoved) && !errors.Is(err, source.ErrInterrupted)) {
			return err
		}
	}
}

// alignBoth opens a transaction snapshot of the source, and brings the mirror to its position. The caller must call
// release afterwards, even if there is an error.
func (al *alignment) alignBoth(ctx context.Context) (snapshot driver.SourceSnapshot, release func(), err error) {
	release = func() {}
	var running bool
	err = al.within(ctx, "the mirror has not finished its snapshots", func(ctx context.Context) (err error) {
		running, err = al.awaitSnapshots(ctx)
		return err
	})
	if err != nil {
		return nil, release, err
	}
	const unanswered = "a transaction in the source has not ended, or the mirror has not answered " +
		"(one that was killed counts as running for 30 seconds)"
	err = al.within(ctx, unanswered, func(ctx context.Context) error {
		// A trial snapshot waits for any long transaction while the mirror still runs.
		if running {
			if _, release, err = al.openSnapshot(ctx); err != nil {
				return err
			}
			release()
		}
		if running, err = al.requestPause(ctx, 0); err != nil {
			return err
		}
		brief, cancel := context.WithTimeout(ctx, pausedSnapshotTimeout)
		defer cancel()
		if !running {
			brief = ctx
		}
		if snapshot, release, err = al.openSnapshot(brief); err != nil && brief.Err() != nil && ctx.Err() == nil {
			return fmt.Errorf("%w, since the source always has a long transaction open", errMirrorMoved)
		}
		return err
	})
	if err != nil {
		return nil, release, err
	}
	return snapshot, release, al.within(ctx, "the mirror has not reached the source's position", func(ctx context.Context) (err error) {
		if running {
			running, err = al.requestPause(ctx, snapshot.Ordinal())
		}
		if err == nil && !running {
			return al.runEmbedded(ctx, metastore.PauseRequest{Before: snapshot.Ordinal()}, false)
		}
		return err
	})
}

// awaitSnapshots waits until no table's snapshot is due or in progress, and reports whether a process runs the mirror.
// If none does, it catches the mirror up itself.
func (al *alignment) awaitSnapshots(ctx context.Context) (running bool, err error) {
	err = retry.Poll(ctx, answerPoll, func() (bool, error) {
		status, err := al.store.Status(ctx)
		if err == nil {
			err = al.reread(ctx)
		}
		if running = status.Alive(); err != nil || !running {
			return true, err
		}
		state, err := al.readState(ctx)
		copying := slices.ContainsFunc(state.Tables, func(t *envelope.Table) bool {
			return t.Status == envelope.Copying || (t.Status == envelope.Following && slices.Contains(al.definition.Stale, t.Lineage()))
		})
		return status.State == metastore.Running && !state.IsZero() && !copying && !al.definition.SnapshotDue(), err
	})
	if err == nil && !running {
		err = al.runEmbedded(ctx, metastore.PauseRequest{}, false)
	}
	return running, err
}

// reread loads the latest definition, and fails if the mirror has been dropped or suspended.
func (al *alignment) reread(ctx context.Context) (err error) {
	if al.definition, err = al.store.Follow(ctx, al.definition); err != nil {
		return err
	}
	if err := al.checkNotDropped(al.definition); err != nil {
		return err
	}
	if al.definition.Suspended {
		return errSuspended(al.cfg.Name)
	}
	m, err := al.withDefinition(al.definition)
	if err == nil {
		al.Mirror = m
	}
	return err
}

// requestPause asks the mirror's process to pause, at the position before unless that is 0. It reports whether a
// process has answered.
func (al *alignment) requestPause(ctx context.Context, before uint64) (running bool, err error) {
	pause := metastore.PauseRequest{ID: rand.Text(), Before: before}
	if err := al.lease.RequestPause(ctx, pause); err != nil {
		return false, err
	}
	status, err := al.await(ctx, func(s metastore.Status) bool { return s.Pause == pause || s.State == metastore.Suspended })
	if status.Alive() && status.State == metastore.Suspended {
		return false, errSuspended(al.cfg.Name)
	}
	return status.Alive(), err
}

// openSnapshot opens a transaction snapshot of the source. The caller must call release, even if there is an error.
func (al *alignment) openSnapshot(ctx context.Context) (_ driver.SourceSnapshot, release func(), err error) {
	state, err := al.readState(ctx)
	if err == nil {
		state.Position, _, err = al.upstream(ctx, state)
	}
	if err != nil {
		return nil, func() {}, err
	}
	opts := al.commandOptions()
	// A row that the sink would reject is still compared, or is left out by a row filter.
	opts.Admit = func(*envelope.Table) func(*envelope.Change) error { return func(*envelope.Change) error { return nil } }
	db, err := al.openDatabase(ctx, opts)
	if err != nil {
		return nil, func() {}, err
	}
	now, err := db.OpenSnapshot(ctx, state.Checkpoint)
	if err != nil {
		return nil, db.Close, err
	}
	return now, func() {
		now.Close()
		db.Close()
	}, nil
}

// readPaused calls read on the target's tables. It fails with errMirrorMoved unless they are at the snapshot's position
// the whole time.
func (al *alignment) readPaused(ctx context.Context, snapshot driver.SourceSnapshot, read mirrorReadFunc) error {
	before, err := al.readState(ctx)
	if err != nil {
		return err
	}
	at, _, err := al.upstream(ctx, before)
	if err != nil {
		return err
	}
	tables, current, err := before.OpenTables(ctx)
	if err != nil {
		return err
	}
	defer tables.Close()
	if !current || !snapshot.IsAt(at) {
		return errMirrorMoved
	}
	if err := read(ctx, snapshot, before, tables); err != nil {
		return err
	}
	after, err := al.readState(ctx)
	// Batch is always 0 for a target whose contents cannot change once they are read.
	if err == nil && after.Batch != before.Batch {
		return errMirrorMoved
	}
	return err
}
