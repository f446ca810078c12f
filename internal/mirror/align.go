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
	// freezeTimeout bounds how long a mirror stands still for the source's open transactions to end.
	freezeTimeout = 10 * time.Second
	alignAttempts = 5
)

// An alignment brings a mirror and a snapshot of its source to one position.
//
// The mirror is halted, the snapshot is taken, and the mirror is let go on to
// just that position. Whether it got there and stayed is read from what it has
// stored, so a process that does not listen can delay a verdict, and never falsify one.
// Without a process, the alignment runs the mirror itself.
type alignment struct {
	*known
	hold *metastore.Lease
	wait time.Duration
}

var errSlipped = errors.New("the mirror did not stand still at the source's position")

func (k *known) align(ctx context.Context, wait time.Duration) (*alignment, error) {
	if k.cfg.Source == "" {
		return nil, errNoSource("to compare with")
	}
	al := &alignment{known: k, wait: wait}
	return al, al.within(ctx, "another verify has not ended", func(ctx context.Context) error {
		return retry.Poll(ctx, answerPoll, func() (_ bool, err error) {
			if al.hold, err = k.home.AcquireLease(ctx); errors.Is(err, metastore.ErrLeaseHeld) {
				return false, nil
			}
			return true, err
		})
	})
}

// within bounds a wait.
func (al *alignment) within(ctx context.Context, otherwise string, do func(context.Context) error) error {
	timed, cancel := context.WithTimeout(ctx, al.wait)
	defer cancel()
	err := do(timed)
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		return check.Errorf("%s within %s", otherwise, al.wait).WithFix("see tailrace mirror describe, or raise --wait")
	}
	return err
}

// at calls readMirror while the mirror stands at a position, perhaps more than once, and then readSource at the same.
func (al *alignment) at(ctx context.Context,
	readMirror func(context.Context, driver.SourceSnapshot, driver.State, driver.TableReader) error, readSource func(context.Context, driver.SourceSnapshot) error,
) error {
	for attempt := 1; ; attempt++ {
		frozen, leave, err := al.freezeBoth(ctx)
		if err == nil {
			err = al.whileStill(ctx, frozen, readMirror)
		}
		if err = errors.Join(err, al.hold.RequestPause(ctx, metastore.PauseRequest{})); err == nil {
			err = readSource(ctx, frozen)
		}
		leave()
		if attempt == alignAttempts || (!errors.Is(err, errSlipped) && !errors.Is(err, source.ErrInterrupted)) {
			return err
		}
	}
}

// freezeBoth returns something to call afterwards, even with an error.
func (al *alignment) freezeBoth(ctx context.Context) (frozen driver.SourceSnapshot, leave func(), err error) {
	leave = func() {}
	var running bool
	err = al.within(ctx, "the mirror has not finished its copies", func(ctx context.Context) (err error) {
		running, err = al.settle(ctx)
		return err
	})
	if err != nil {
		return nil, leave, err
	}
	err = al.within(ctx, "a transaction in the source has not ended, or the mirror has not answered (one that was killed counts as running for 30 seconds)", func(ctx context.Context) error {
		if running { // a trial, so that the mirror goes on during a long transaction
			if _, leave, err = al.freeze(ctx); err != nil {
				return err
			}
			leave()
		}
		if running, err = al.halt(ctx, 0); err != nil {
			return err
		}
		brief, cancel := context.WithTimeout(ctx, freezeTimeout)
		defer cancel()
		if !running {
			brief = ctx
		}
		if frozen, leave, err = al.freeze(brief); err != nil && brief.Err() != nil && ctx.Err() == nil {
			return fmt.Errorf("%w, since that always has a long transaction open", errSlipped)
		}
		return err
	})
	if err != nil {
		return nil, leave, err
	}
	return frozen, leave, al.within(ctx, "the mirror has not reached the source's position", func(ctx context.Context) (err error) {
		if running {
			running, err = al.halt(ctx, frozen.Ordinal())
		}
		if err == nil && !running {
			return al.runAsGuest(ctx, metastore.PauseRequest{Before: frozen.Ordinal()}, false)
		}
		return err
	})
}

// settle waits until no copy is due or under way, and reports whether a process runs the mirror.
func (al *alignment) settle(ctx context.Context) (running bool, err error) {
	err = retry.Poll(ctx, answerPoll, func() (bool, error) {
		status, err := al.home.Status(ctx)
		if err == nil {
			err = al.reread(ctx)
		}
		if running = status.Alive(); err != nil || !running {
			return true, err
		}
		h, err := al.readState(ctx)
		copying := slices.ContainsFunc(h.Tables, func(t *envelope.Table) bool {
			return t.Status == envelope.Copying || (t.Status == envelope.Following && slices.Contains(al.definition.Stale, t.Lineage()))
		})
		return status.State == metastore.Running && !h.IsZero() && !copying && !al.definition.SnapshotDue(), err
	})
	if err == nil && !running {
		err = al.runAsGuest(ctx, metastore.PauseRequest{}, false)
	}
	return running, err
}

// reread takes up the latest definition.
func (al *alignment) reread(ctx context.Context) (err error) {
	if al.definition, err = al.home.Follow(ctx, al.definition); err != nil {
		return err
	}
	if err := al.exists(al.definition); err != nil {
		return err
	}
	if al.definition.Suspended {
		return errSuspended(al.cfg.Name)
	}
	m, err := al.under(al.definition.Settings)
	if err == nil {
		al.Mirror = m
	}
	return err
}

// halt reports whether a process has answered.
func (al *alignment) halt(ctx context.Context, before uint64) (running bool, err error) {
	halt := metastore.PauseRequest{ID: rand.Text(), Before: before}
	if err := al.hold.RequestPause(ctx, halt); err != nil {
		return false, err
	}
	status, err := al.await(ctx, func(s metastore.Status) bool { return s.Pause == halt || s.State == metastore.Suspended })
	if status.Alive() && status.State == metastore.Suspended {
		return false, errSuspended(al.cfg.Name)
	}
	return status.Alive(), err
}

func (al *alignment) freeze(ctx context.Context) (_ driver.SourceSnapshot, leave func(), err error) {
	h, err := al.readState(ctx)
	if err == nil {
		h.Position, _, err = al.upstream(ctx, h)
	}
	if err != nil {
		return nil, func() {}, err
	}
	db, err := al.openDatabase(ctx, al.commandOptions())
	if err != nil {
		return nil, func() {}, err
	}
	now, err := db.OpenSnapshot(ctx, h.Checkpoint)
	if err != nil {
		return nil, db.Close, err
	}
	return now, func() {
		now.Close()
		db.Close()
	}, nil
}

func (al *alignment) whileStill(ctx context.Context, frozen driver.SourceSnapshot, read func(context.Context, driver.SourceSnapshot, driver.State, driver.TableReader) error) error {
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
	if !current || !frozen.IsAt(at) {
		return errSlipped
	}
	if err := read(ctx, frozen, before, tables); err != nil {
		return err
	}
	after, err := al.readState(ctx)
	if err == nil && after.Batch != before.Batch { // a lake's cut cannot change
		return errSlipped
	}
	return err
}
