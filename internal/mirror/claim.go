package mirror

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/sink"
)

// claimLog checks that the source, the checkpoint log and the target belong together, and returns the name of the
// checkpoint log's slot. The checkpoint log (driver.Log) is the mirror's own sequence of checkpoints, and not the
// source's WAL or binlog. The target's binding is its record of the mirror and the checkpoint log that fill it.
//
// claimLog claims the source first, so that a second process fails without fencing off the first. It allows a new
// checkpoint log only if that cannot take a target from another checkpoint log by mistake.
func (s *session) claimLog(ctx context.Context) (slot string, err error) {
	log, err := s.writing.FindLog(ctx, s.newSlot(), s.recopy)
	if err != nil {
		return "", err
	}
	if s.prepared && log.ID != s.binding.LogID {
		return "", sink.ErrLost
	}
	unrecorded := s.identity.Slot == ""
	if log.Missing {
		log.Slot = cmp.Or(s.identity.Slot, s.newSlot())
	}
	if err := s.claimSource(ctx, log.Slot); err != nil {
		return "", err
	}
	if err := s.checkBinding(ctx, log.ID); err != nil || !log.Missing {
		return log.Slot, err
	}
	switch binding := s.binding; {
	// The remains of a lost checkpoint log would be mistaken for files of the new one.
	case binding.LogID != "" && binding.former == nil:
		err = s.storage.EraseLog(ctx, binding.LogID)
	case unrecorded && (binding.former == nil || binding.isCopy):
		err = s.checkSlotIsFree(ctx, log.Slot)
	}
	return log.Slot, err
}

// claimSource takes a database's lock, and makes sure that the source and the slot are the mirror's own.
func (s *session) claimSource(ctx context.Context, slot string) error {
	db, isDatabase := s.reading.(driver.DatabaseConn)
	if !isDatabase {
		return s.admitSource(ctx, s.reading)
	}
	s.updateProgress(func(p *progress) { p.slot = slot })
	if err := db.Claim(ctx, slot); err != nil {
		return err
	}
	switch err := s.checkSlotIsHere(ctx, slot); {
	case err == nil || s.cfg.attach: // Attach makes the same check, and gives a better fix.
	case s.cfg.AdoptSource:
		return err
	default: // The mirror's own database is still there, so nothing was moved.
		return cmp.Or(s.checkSource(ctx, db, s.identity), err)
	}
	s.identity.Slot = slot
	return s.admitSource(ctx, db)
}

// checkSlotIsHere fails with a ForeignError if another database of the server has the slot.
func (s *session) checkSlotIsHere(ctx context.Context, slot string) error {
	slots, hasSlots := s.reading.(driver.SlotConn)
	if !hasSlots {
		return nil
	}
	other, err := slots.SlotElsewhere(ctx, slot)
	if other != "" {
		return ForeignError{check.Errorf("the mirror's slot %s belongs to database %s of this server", slot, other).
			WithFix("check the source URL, or give this database a mirror of its own, with another --name")}
	}
	return err
}

// checkSlotIsFree keeps a new mirror from replacing the slot of an earlier mirror that had the same name and staging
// area. The earlier mirror may have been moved, and may still need its slot.
func (s *session) checkSlotIsFree(ctx context.Context, slot string) error {
	slots, hasSlots := s.reading.(driver.SlotConn)
	if !hasSlots {
		return nil
	}
	if taken, err := slots.HasSlot(ctx, slot); err != nil || !taken {
		return err
	}
	return ForeignError{check.Errorf("the source still has the slot of an earlier mirror %s in %s", s.cfg.Name, s.layout.Stage).
		WithFix("if that mirror was moved, give this one another --name or --stage, or if its files were deleted, run %s", s.source.(driver.SlotSource).DropSlotSQL(slot))}
}

// checkBinding fails if the target's binding, its record of what fills it, rules out the given checkpoint log. The
// source has been checked already. Only a lost staging area counts as a gap. A different staging area may be a typo, so
// --on-gap does not apply to that.
func (s *session) checkBinding(ctx context.Context, logID string) error {
	binding := s.binding
	switch former := binding.former; {
	case former != nil && !binding.isCopy && former.Mirror != s.Mirror && former.isRunning(ctx):
		return ForeignError{check.Errorf("the target is filled from another staging area, %s, by a mirror that is running", binding.Stage).
			WithFix("check --stage, or choose another --name or --target")}
	case !binding.Filled || binding.LogID == logID || s.recopy:
		return nil
	case former == nil:
		return fmt.Errorf("%w: the target was filled from a staging area that has since been emptied", envelope.ErrNeedsSnapshot)
	case binding.isCopy:
		return ForeignError{check.Errorf("the target is a copy of one that is filled from another staging area, %s", binding.Stage).
			WithFix("check --target, or to make the copy a separate mirror, run once with --recopy")}
	case binding.undefined: // Without the definition, the target's source is unknown too.
		return ForeignError{check.Errorf("the target was filled from another staging area, %s, which cannot be read", binding.Stage).
			WithFix("give that as --stage, or choose another --name or --target")}
	default:
		return ForeignError{check.Errorf("the target was filled from another staging area, %s", binding.Stage).
			WithFix("give that as --stage, or to move the mirror to this staging area, run once with --recopy")}
	}
}
