package mirror

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// A mirror is one source, one staging area and one target. A name alone does not identify them: two servers may have a
// database of the same name, and a file may be copied. So the definition records the source's identity and the target's
// location, and the target records the ID of the staging area's checkpoint log and a backup of the definition.
// Everything that changes a mirror first checks the parts that it was given against those records. Only attach,
// --adopt-source and --adopt-target replace a part.

// sourceTimeout bounds the check of the source by a command that also works without a source.
const sourceTimeout = 10 * time.Second

// seeMoves points to the flags that replace a part. An error does not name those flags, because the mirror may be
// someone else's.
const seeMoves = `see "Moves" in tailrace mirror run --help`

// A ForeignError means that a source, a staging area or a target is not the mirror's own.
type ForeignError struct{ error }

// Unwrap returns the check.Error that has the problem and its fix.
func (e ForeignError) Unwrap() error { return e.error }

func isForeign(err error) bool {
	_, is := errors.AsType[ForeignError](err)
	return is
}

// checkSource fails with a ForeignError unless a source is the mirror's own, or the mirror has no source yet.
func (m *Mirror) checkSource(ctx context.Context, conn driver.Conn, id metastore.Identity) error {
	now, err := conn.Identity(ctx)
	if err != nil || now == id.Source {
		return err
	}
	state, err := acceptLostFiles(m.readState(ctx))
	if err != nil {
		return err
	}
	// If the batches came through Kafka, the control topic has the source's own position.
	if strings.HasPrefix(state.Position.Source, "kafka:") {
		if state.Position, _, err = m.upstream(ctx, state); retry.IsTransient(err) {
			return err
		} else if err != nil || len(m.cfg.Brokers) == 0 {
			state.Position = envelope.Position{}
		}
	}
	why, err := conn.Differs(ctx, id.Source, state.Checkpoint)
	if why != "" {
		return ForeignError{check.Errorf("mirror %s has another source: %s", m.cfg.Name, why).
			WithFix("check the source URL, or give this source a mirror of its own, with another --name")}
	}
	return err
}

// connectAndCheckSource is checkSource for a command, which has no connection yet.
func (m *Mirror) connectAndCheckSource(ctx context.Context, id metastore.Identity) error {
	conn, err := m.openSource(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return m.checkSource(ctx, conn, id)
}

// rejectForeignSource fails only with a ForeignError. It accepts a source that is not given or is unreachable, because
// a mirror has to be managed during an outage too.
func (m *Mirror) rejectForeignSource(ctx context.Context, id metastore.Identity) error {
	if m.cfg.Source == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	if err := m.connectAndCheckSource(ctx, id); isForeign(err) {
		return err
	}
	return nil
}

// checkTarget fails with a ForeignError unless the given target is the one that the mirror had at the location was, or
// the mirror had no target.
func (m *Mirror) checkTarget(ctx context.Context, was metastore.Location) error {
	now := m.target.Info().Location
	if was.IsNow(now) {
		return nil
	}
	hint := "if the mirror's own target was moved, " + seeMoves
	switch {
	case m.isRunning(ctx):
		hint = "the mirror is running (one that was killed counts as running for 30 seconds)"
	case m.cfg.AdoptTarget:
		return nil
	}
	return ForeignError{check.Errorf("mirror %s has the target %s, and %s is a copy or another target", m.cfg.Name, was.URL, now.URL).
		WithFix("check --target, or give it a mirror of its own, with another --name or --stage; %s", hint)}
}

// isRunning reports whether a process runs the mirror. It reports false if the metastore cannot be read.
func (m *Mirror) isRunning(ctx context.Context) bool {
	at, _ := m.storage.Metastore(ctx)
	if at == nil {
		return false
	}
	status, _ := at.Status(ctx)
	return status.Alive()
}

// admitSource checks that a source is the mirror's own, and also the source of any former mirror whose target this
// mirror is about to fill. --adopt-source skips both checks. It then records the source in the run's identity.
func (r *run) admitSource(ctx context.Context, conn driver.Conn) (err error) {
	adopts := r.cfg.AdoptSource && r.recopy && !r.started
	if former := r.binding.former; former != nil && !adopts {
		if err := former.checkSource(ctx, conn, former.definition.Identity); err != nil {
			return err
		}
	}
	// The attach may still fail, so nothing is recorded. The next run finds the new source in the stored position.
	if r.cfg.attach {
		return nil
	}
	switch err := r.checkSource(ctx, conn, r.identity); {
	case err == nil:
	case !isForeign(err) || (!r.started && r.isRunning(ctx)):
		return err
	case adopts:
	case r.hasSlots():
		return check.WithFix(err, "if the mirror's own database was upgraded or moved, see tailrace mirror attach --help")
	default:
		return check.WithFix(err, "if the mirror's own source was moved, %s", seeMoves)
	}
	r.identity.Source, err = conn.Identity(ctx)
	return err
}

// targetOf returns the location of an existing mirror's target. If the identity has none, a default staging area tells
// the file that it lies beside.
func targetOf(id metastore.Identity, stageURL string) metastore.Location {
	if id.Target.URL != "" {
		return id.Target
	}
	return targetBeside(stageURL)
}
