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

// A mirror is one source, one stage and one target, and a name alone does not
// say which: two servers may have a database of one name, and a file may be
// copied. So the definition has the identity of the source and the place of the
// target, and the target has the ID of the stage's log and a copy of the
// definition. Whatever changes a mirror first checks the parts that it was given
// against those. Only attach, --adopt-source and --adopt-target replace a part.

// sourceTimeout bounds the look at a source by a command that works without one.
const sourceTimeout = 10 * time.Second

// seeMoves points to the flags that replace a part. An error does not name them, since the mirror may be someone else's.
const seeMoves = `see "Moves" in tailrace mirror run --help`

// A ForeignError says that a source, a stage or a target is not the mirror's own.
type ForeignError struct{ error }

// Unwrap returns the check.Error that has the problem and its fix.
func (e ForeignError) Unwrap() error { return e.error }

func isForeign(err error) bool {
	_, is := errors.AsType[ForeignError](err)
	return is
}

// checkSource fails with a ForeignError unless a source is the mirror's own, or the mirror has none yet.
func (m *Mirror) checkSource(ctx context.Context, conn driver.Conn, id metastore.Identity) error {
	now, err := conn.Identity(ctx)
	if err != nil || now == id.Source {
		return err
	}
	h, err := m.readState(ctx)
	if err != nil {
		return err
	}
	if strings.HasPrefix(h.Position.Source, "kafka:") { // the batches came through Kafka, which has the source's own position
		if h.Position, _, err = m.upstream(ctx, h); retry.IsTransient(err) {
			return err
		} else if err != nil || len(m.cfg.Brokers) == 0 {
			h.Position = envelope.Position{}
		}
	}
	why, err := conn.Differs(ctx, id.Source, h.Checkpoint)
	if why != "" {
		return ForeignError{check.Errorf("mirror %s has another source: %s", m.cfg.Name, why).
			WithFix("check the source URL, or give this source a mirror of its own, with another --name")}
	}
	return err
}

// visitAndCheckSource is checkSource for a command, which has yet to connect.
func (m *Mirror) visitAndCheckSource(ctx context.Context, id metastore.Identity) error {
	conn, err := m.openSource(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return m.checkSource(ctx, conn, id)
}

// refuseForeignSource passes a source that is not given or cannot be reached, since a mirror has to be steered during an outage too.
func (m *Mirror) refuseForeignSource(ctx context.Context, id metastore.Identity) error {
	if m.cfg.Source == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	if err := m.visitAndCheckSource(ctx, id); isForeign(err) {
		return err
	}
	return nil
}

// checkTarget fails with a ForeignError unless the target is the one that the mirror had in a place, or the mirror had none.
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

// isRunning reports whether a process runs the mirror, as far as its home can be read.
func (m *Mirror) isRunning(ctx context.Context) bool {
	at, _ := m.storage.Metastore(ctx)
	if at == nil {
		return false
	}
	status, _ := at.Status(ctx)
	return status.Alive()
}

// admitSource checks that a source is the mirror's own, and that of the mirror whose target
// this one is about to fill, unless the process was told to adopt it. It then notes the source as the mirror's.
func (r *run) admitSource(ctx context.Context, conn driver.Conn) (err error) {
	adopts := r.cfg.AdoptSource && r.recopy && !r.started
	if former := r.memory.former; former != nil && !adopts {
		if err := former.checkSource(ctx, conn, former.definition.Identity); err != nil {
			return err
		}
	}
	if r.cfg.attach { // which may yet be refused; the next run finds the new source in the position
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

// targetOf returns where the target of an existing mirror is. If the identity does not say, a default staging area names the file that it lies beside.
func targetOf(id metastore.Identity, stageURL string) metastore.Location {
	if id.Target.URL != "" {
		return id.Target
	}
	return targetBeside(stageURL)
}
