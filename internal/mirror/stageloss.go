package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/stage"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// stageCheckInterval paces the check of a stage that nothing is written to.
const stageCheckInterval = 5 * time.Second

// openLog returns the mirror's log, once admit has passed the source and taken the slot.
// It starts a log only where that takes no target from another by mistake.
func (s *session) openLog(ctx context.Context, admit func(slot string) error) (*stage.Log, error) {
	store, err := objectstore.Open(ctx, s.folder())
	if err != nil {
		return nil, err
	}
	log, err := stage.ReadLog(ctx, store)
	missing, unrecorded := errors.Is(err, fs.ErrNotExist), s.identity.Slot == ""
	switch {
	case err != nil && !missing:
		return nil, err
	case s.warehouse != nil && log.ID != s.memory.LogID:
		return nil, stage.ErrLost
	case missing && !unrecorded:
		log.Slot = s.identity.Slot
	case missing:
		log.Slot = s.newSlot()
	}
	if err := admit(log.Slot); err != nil {
		return nil, err
	}
	if err := s.checkBinding(ctx, log.ID); err != nil || !missing {
		return log, err
	}
	switch mem := s.memory; {
	case mem.LogID != "" && mem.former == nil: // the marks and the draft of a lost log would be taken for the new one's
		if err := stage.Remains(store, mem.LogID).Erase(ctx); err != nil {
			return nil, err
		}
	case unrecorded && (mem.former == nil || mem.isCopy):
		if err := s.checkSlotIsFree(ctx, log.Slot); err != nil {
			return nil, err
		}
	}
	return stage.OpenLog(ctx, store, log.Slot)
}

// checkSlotIsFree keeps a new mirror from replacing the slot of an earlier one in its place, which may have been moved and still need it.
func (s *session) checkSlotIsFree(ctx context.Context, slot string) error {
	db, hasSlots := s.source.(postgresDatabase)
	if !hasSlots {
		return nil
	}
	if found, err := db.Backlog(ctx, slot); err != nil || !found.Exists {
		return err
	}
	return foreign("the source still has the slot of an earlier mirror %s in %s; if that mirror was moved, give this one another --name or --stage, or if its files were deleted, run %s",
		s.cfg.Name, s.stage, pg.DropStatement(slot))
}

// checkBinding says why the target cannot be bound to a log, if it cannot. The source is known to be its own by now.
// Only a stage that is lost is a gap. Another stage may be a typo, so --on-gap does not apply to it.
func (s *session) checkBinding(ctx context.Context, logID string) error {
	mem := s.memory
	switch former := mem.former; {
	case former != nil && !mem.isCopy && former.Mirror != s.Mirror && former.isRunning(ctx):
		return foreign("the target is filled from another stage, %s, by a mirror that is running; check --stage, or choose another --name or --target", mem.Stage)
	case !mem.Filled || mem.LogID == logID || s.recopy:
		return nil
	case former == nil:
		return fmt.Errorf("%w: the target was filled from a stage that has since been emptied", envelope.ErrNeedsSnapshot)
	case mem.isCopy:
		return foreign("the target is a copy of one that is filled from another stage, %s; check --target, or to make the copy a separate mirror, run once with --recopy", mem.Stage)
	case mem.undefined: // so its source is not known either
		return foreign("the target was filled from another stage, %s, which cannot be read; give that as --stage, or choose another --name or --target", mem.Stage)
	default:
		return foreign("the target was filled from another stage, %s; give that as --stage, or to move the mirror to this stage, run once with --recopy", mem.Stage)
	}
}

// watchStage returns when ctx ends or the log is lost. The writer checks the log too, but an idle source gives it nothing to write.
func (s *session) watchStage(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(stageCheckInterval):
			if err := s.log.Check(ctx, 0); errors.Is(err, stage.ErrLost) {
				return err
			}
		}
	}
}

// blameLostStage returns the loss of the log in place of an error that followed from it.
func (s *session) blameLostStage(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lastWordTimeout)
	defer cancel()
	if lost := s.log.Check(ctx, 0); errors.Is(lost, stage.ErrLost) {
		return lost
	}
	return err
}
