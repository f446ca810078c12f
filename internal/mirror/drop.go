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
	k, err := a.locate(ctx)
	switch {
	case errors.Is(err, ErrNotFound):
		return a.dropOrphan(ctx, err)
	case err != nil:
		return nil, err
	case k.cfg.Source == "":
		return nil, errNoSource("so that the slot can be dropped")
	case data && k.layout.KeepsHistory:
		return nil, check.Errorf("a changelog is history that no new snapshot brings back, so Tailrace never deletes one").
			WithFix("drop the mirror without --delete-data, then its tables in the catalog")
	}
	h, err := k.readState(ctx)
	if err != nil {
		return nil, err
	}
	mem, err := k.checkDrop(ctx, h)
	if err != nil {
		return nil, err
	}
	retireSource, leave, err := k.reachSource(ctx, h)
	if err != nil {
		return nil, err
	}
	defer leave()
	_, err = k.home.Update(ctx, func(d *metastore.Definition) error {
		d.Restore(k.definition)
		d.Dropped = true
		return nil
	})
	if err == nil {
		_, err = k.awaitAnswer(ctx, func(metastore.Status) bool { return false })
	}
	if err != nil {
		return nil, err
	}
	// The target is dropped last, because a second attempt finds the mirror through the target.
	for _, step := range []func() ([]string, error){
		retireSource,
		func() ([]string, error) { return k.retireFiles(ctx, mem, data) },
		func() ([]string, error) { return k.retireTarget(ctx, mem, data) },
	} {
		lines, err := step()
		done = append(done, lines...)
		if err != nil {
			return done, check.WithFix(err, "the mirror is stopped for good, and another drop removes the rest")
		}
	}
	if !data {
		done = append(done, "kept the data")
	}
	return append(done, "dropped mirror "+k.cfg.Name), nil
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
		return slots.DropSlot(ctx, slot, m.namesakeSlots())
	}
	return nil, check.Errorf("%s has no mirror %s, and the source still has its slot", m.layout.Stage, m.cfg.Name).
		WithFix("if the mirror was moved, give its present --target and --stage, or if its files were deleted, run %s", m.source.(driver.SlotSource).DropSlotSQL(slot))
}

// sameNameSlots returns a regular expression for the slots of all mirrors of this name, which share a publication.
func (m *Mirror) namesakeSlots() string { return "^" + slotPrefix + slug(m.cfg.Name) + "_[0-9a-f]{8}$" }

// checkDrop fails unless the target is the mirror's own, and no other mirror uses the slot. It returns the target's
// binding. If the target is unreachable, the binding is empty, because that must not keep the slot from being dropped.
func (k *known) checkDrop(ctx context.Context, h driver.State) (*memory, error) {
	if err := k.checkOwnTarget(ctx); err != nil {
		return nil, err
	}
	if was := k.definition.Identity.Target; was.MayBeCopied(k.target.Info().Location) {
		return nil, ForeignError{check.Errorf("mirror %s last ran on %s, and %s is not the file that it had there", k.cfg.Name, was.Host, was.URL).
			WithFix("drop the mirror on that machine, or if it was moved, run it here first")}
	}
	mem, err := k.recall(ctx, new(k.definition))
	if err != nil {
		return new(memory), nil //nolint:nilerr // the later steps report a target that is out of reach
	}
	if mem.former != nil && mem.former.definition.Identity.Slot == h.Slot {
		return nil, ForeignError{check.Errorf("mirror %s has moved to the staging area %s, with its slot", k.cfg.Name, mem.Stage).
			WithFix("check --stage, or delete the files that it left in %s yourself", k.folder())}
	}
	return mem, nil
}

// prepareSourceDrop connects to the source, and returns the step that drops the slot. It fails, before anything has
// been dropped, if a database is unreachable or the source is not the mirror's own.
func (k *known) reachSource(ctx context.Context, h driver.State) (retire func() ([]string, error), leave func(), err error) {
	retire = func() ([]string, error) { return nil, nil }
	if k.replays() {
		return retire, func() {}, k.refuseForeignSource(ctx, k.definition.Identity)
	}
	db, err := k.openDatabase(ctx, k.commandOptions())
	if err != nil {
		return nil, nil, err
	}
	at, _, _ := k.upstream(ctx, h) // A missing control topic must not keep the slot from being dropped.
	if slots, hasSlots := db.(driver.SlotConn); hasSlots {
		retire = func() ([]string, error) { return slots.DropSlot(ctx, h.Slot, k.namesakeSlots()) }
	}
	err = db.CheckOwner(ctx, h.Slot, at)
	if err == nil {
		err = k.checkSource(ctx, db, k.definition.Identity)
	}
	if err != nil {
		db.Close()
		return nil, nil, err
	}
	return retire, db.Close, nil
}

// dropTopicsAndLog drops the mirror's own topics. With data, it deletes the tables' topics and the staged batches too.
func (k *known) retireFiles(ctx context.Context, mem *memory, data bool) (done []string, err error) {
	h, err := k.readState(ctx) // The process may have stored more before it stopped.
	// If the staging area is lost, the target's backup says what the staging area had.
	if err == nil && h.Missing && mem.LogID != "" && mem.former == nil {
		h.ID, h.Tables = mem.LogID, mem.backup.Tables
	}
	if err != nil || h.ID == "" {
		return nil, err
	}
	if len(k.cfg.Brokers) > 0 {
		topics, err := kafkasink.Open(ctx, kafkasink.Config{Brokers: k.cfg.Brokers, Prefix: k.cfg.TopicPrefix, Mirror: cmp.Or(k.definition.Identity.Producer, h.ID), Logger: k.cfg.Logger})
		if err != nil {
			return nil, err
		}
		defer topics.Close()
		if !data {
			h.Tables = nil
		}
		if done, err = topics.Drop(ctx, h.Tables); err != nil {
			return done, err
		}
	}
	if !data {
		return done, nil
	}
	if err := k.storage.EraseLog(ctx, h.ID); err != nil {
		return done, err
	}
	return append(done, "deleted the batches in "+k.folder().String()), nil
}

func (k *known) retireTarget(ctx context.Context, mem *memory, data bool) (done []string, err error) {
	if mem.former != nil {
		return []string{"kept the target, which is filled from another staging area, " + mem.Stage}, nil
	}
	return k.storage.Drop(ctx, data)
}
