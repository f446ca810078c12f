package mirror

import (
	"cmp"
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	kafkasink "github.com/tailrace-cdc/tailrace/sink/kafka"
)

// Drop ends the mirror's process, and removes everything that retains WAL or runs by itself. With data, it deletes the
// tables, the topics and the staged files too. A Drop that fails may be run again.
//
// The definition stays, marked as dropped, so that a service manager which restarts the process does not bring the slot
// back.
func (a *Admin) Drop(ctx context.Context, data bool) (done []string, err error) {
	lm, err := a.locate(ctx)
	switch {
	case errors.Is(err, ErrNotFound):
		return a.dropOrphan(ctx, err)
	case err != nil:
		return nil, err
	case lm.cfg.Source == "":
		return nil, errNoSource("so that the slot can be dropped")
	case data && lm.layout.KeepsHistory:
		return nil, check.Errorf("a changelog is history that no new snapshot brings back, so Tailrace never deletes one").
			WithFix("drop the mirror without --delete-data, then its tables in the catalog")
	}
	state, err := acceptLostFiles(lm.readState(ctx))
	if err != nil {
		return nil, err
	}
	binding, err := lm.checkDrop(ctx, state)
	if err != nil {
		return nil, err
	}
	dropSlot, release, err := lm.prepareSourceDrop(ctx, state)
	if err != nil {
		return nil, err
	}
	defer release()
	_, err = lm.store.Update(ctx, func(d *metastore.Definition) error {
		d.Restore(lm.definition)
		d.Dropped = true
		return nil
	})
	if err == nil {
		_, err = lm.awaitAnswer(ctx, func(metastore.Status) bool { return false })
	}
	if err != nil {
		return nil, err
	}
	// The target is dropped last, because a second attempt finds the mirror through the target.
	for _, step := range []func() ([]string, error){
		dropSlot,
		func() ([]string, error) { return lm.dropTopicsAndLog(ctx, binding, data) },
		func() ([]string, error) { return lm.dropTarget(ctx, binding, data) },
	} {
		lines, err := step()
		done = append(done, lines...)
		if err != nil {
			return done, check.WithFix(err, "the mirror is stopped for good, and another drop removes the rest")
		}
	}
	if !data {
		done = append(done, "kept the data (--delete-data removes it, except for Iceberg tables)")
	}
	return append(done, "dropped mirror "+lm.cfg.Name), nil
}

// dropOrphan handles the slot of a mirror of which nothing else is left, or returns notFound if there is no such slot.
// A target without a staging area cannot be moved, so its slot is safe to drop. A staging area and its target may have
// been moved and may still use the slot, so the user has to decide.
func (a *Admin) dropOrphan(ctx context.Context, notFound error) ([]string, error) {
	m, err := NewFor(a.cfg, a.target)
	if err != nil || !m.hasSlots() {
		return nil, notFound
	}
	conn, err := m.openSource(ctx)
	if err != nil {
		return nil, notFound
	}
	defer conn.Close()
	slots, slot := conn.(driver.SlotConn), m.newSlot()
	if found, err := slots.HasSlot(ctx, slot); err != nil || !found {
		return nil, notFound
	}
	if !m.hasStage() {
		return slots.DropSlot(ctx, slot, m.sameNameSlots())
	}
	return nil, check.Errorf("%s has no mirror %s, and the source still has its slot", m.layout.Stage, m.cfg.Name).
		WithFix("if the mirror was moved, give its present --target and --stage, or if its files were deleted, run %s", m.source.(driver.SlotSource).DropSlotSQL(slot))
}

// sameNameSlots returns a regular expression for the slots of all mirrors of this name, which share a publication.
func (m *Mirror) sameNameSlots() string { return "^" + slotPrefix + slug(m.cfg.Name) + "_[0-9a-f]{8}$" }

// checkDrop fails unless the target is the mirror's own, and no other mirror uses the slot. It returns the target's
// binding. If the target is unreachable, the binding is empty, because that must not keep the slot from being dropped.
func (lm *loadedMirror) checkDrop(ctx context.Context, state driver.State) (*targetBinding, error) {
	if err := lm.checkOwnTarget(ctx); err != nil {
		return nil, err
	}
	if was := lm.definition.Identity.Target; was.MayBeCopied(lm.target.Info().Location) {
		return nil, ForeignError{check.Errorf("mirror %s last ran on %s, and %s is not the file that it had there", lm.cfg.Name, was.Host, was.URL).
			WithFix("drop the mirror on that machine, or if it was moved, run it here first")}
	}
	binding, err := lm.loadBinding(ctx, new(lm.definition))
	if err != nil {
		return new(targetBinding), nil //nolint:nilerr // The later steps report an unreachable target.
	}
	if binding.former != nil && binding.former.definition.Identity.Slot == state.Slot {
		return nil, ForeignError{check.Errorf("mirror %s has moved to the staging area %s, with its slot", lm.cfg.Name, binding.Stage).
			WithFix("check --stage, or delete the files that it left in %s yourself", lm.folder())}
	}
	return binding, nil
}

// prepareSourceDrop connects to the source, and returns the step that drops the slot. It fails, before anything has
// been dropped, if a database is unreachable or the source is not the mirror's own.
func (lm *loadedMirror) prepareSourceDrop(ctx context.Context, state driver.State) (dropSlot func() ([]string, error), release func(), err error) {
	dropSlot = func() ([]string, error) { return nil, nil }
	if lm.replays() {
		return dropSlot, func() {}, lm.rejectForeignSource(ctx, lm.definition.Identity)
	}
	db, err := lm.openDatabase(ctx, lm.commandOptions())
	if err != nil {
		return nil, nil, err
	}
	at, _, _ := lm.upstream(ctx, state) // A missing control topic must not keep the slot from being dropped.
	if slots, hasSlots := db.(driver.SlotConn); hasSlots {
		dropSlot = func() ([]string, error) { return slots.DropSlot(ctx, state.Slot, lm.sameNameSlots()) }
	}
	err = db.CheckOwner(ctx, state.Slot, at)
	if err == nil {
		err = lm.checkSource(ctx, db, lm.definition.Identity)
	}
	if err != nil {
		db.Close()
		return nil, nil, err
	}
	return dropSlot, db.Close, nil
}

// dropTopicsAndLog drops the mirror's own topics. With data, it deletes the tables' topics and the staged batches too.
func (lm *loadedMirror) dropTopicsAndLog(ctx context.Context, binding *targetBinding, data bool) (done []string, err error) {
	state, err := acceptLostFiles(lm.readState(ctx)) // The process may have stored more before it stopped.
	// If the staging area is lost, the target's backup says what the staging area had.
	if err == nil && state.Missing && binding.LogID != "" && binding.former == nil {
		state.ID, state.Tables = binding.LogID, binding.backup.Tables
	}
	if err != nil || state.ID == "" {
		return nil, err
	}
	if len(lm.cfg.Brokers) > 0 {
		topics, err := kafkasink.Open(ctx, lm.producerConfig(cmp.Or(lm.definition.Identity.Producer, state.ID)))
		if err != nil {
			return nil, err
		}
		defer topics.Close()
		if !data {
			state.Tables = nil
		}
		if done, err = topics.Drop(ctx, state.Tables); err != nil {
			return done, err
		}
	}
	if !data {
		return done, nil
	}
	if err := lm.storage.EraseLog(ctx, state.ID); err != nil {
		return done, err
	}
	return append(done, "deleted the batches in "+lm.folder().String()), nil
}

func (lm *loadedMirror) dropTarget(ctx context.Context, binding *targetBinding, data bool) (done []string, err error) {
	if binding.former != nil {
		return []string{"kept the target, which is filled from another staging area, " + binding.Stage}, nil
	}
	return lm.storage.Drop(ctx, data)
}
