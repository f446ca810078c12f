// This file has Admin.Declare, which creates a mirror's stored definition from a Config, or alters the definition to
// match. Unlike a run, it moves no rows.

package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// ErrExists means that a mirror to be created exists already.
var ErrExists = errors.New("exists already")

// Declaration says how to declare a mirror.
type Declaration struct {
	// DryRun only reports what would be done. CreateOnly rejects a mirror that exists.
	DryRun, CreateOnly bool
	// DeleteHistory confirms a shorter changes.retention.
	DeleteHistory bool
}

// Declare creates the mirror, or alters it to match the Admin's Config.
func (a *Admin) Declare(ctx context.Context, how Declaration) ([]string, error) {
	m, err := NewFor(a.cfg, a.target)
	if err != nil {
		return nil, err
	}
	opts := changeOptions{dryRun: how.DryRun, deleteHistory: how.DeleteHistory}
	lm, err := a.open(ctx, a.cfg)
	switch {
	case errors.Is(err, ErrNotFound):
		return m.create(ctx, &loadedMirror{Mirror: m}, opts)
	case err != nil:
		return nil, err
	case lm.definition.Dropped || lm.definition.Revision == 0:
		return m.create(ctx, lm, opts)
	}
	if err := lm.checkOwnTarget(ctx); err != nil {
		return nil, err
	}
	if err := lm.connectAndCheckSource(ctx, lm.definition.Identity); err != nil {
		return nil, err
	}
	if how.CreateOnly {
		return nil, check.Errorf("mirror %s %w", m.cfg.Name, ErrExists).WithFix("change it with tailrace mirror alter or apply")
	}
	return lm.applySettings(ctx, a.cfg.stored(), opts)
}

// create stores a new mirror, which may replace a dropped one. It leaves the slot to the first run, because a slot that
// nothing reads retains WAL.
func (m *Mirror) create(ctx context.Context, was *loadedMirror, opts changeOptions) ([]string, error) {
	tables, err := m.previewTables(ctx)
	if err != nil {
		return nil, err
	}
	settings := m.given.stored()
	var names []string
	for _, t := range tables {
		names = append(names, t.String())
	}
	lines := slices.Concat([]string{"+ mirror " + m.cfg.Name}, settingChanges(nil, settings), selectionChanges(nil, names), columnChanges(was.cfg, m.cfg))
	if was.definition.Dropped {
		history, err := was.confirmRetention(ctx, settings, opts)
		if err != nil {
			return nil, err
		}
		lines = append(lines, history...)
	}
	if opts.dryRun {
		return lines, nil
	}
	identity, err := m.trialOpen(ctx, was.definition)
	if err != nil {
		return nil, err
	}
	resolved, err := m.resolveExclusions(ctx, was.definition.Resolved)
	if err != nil {
		return nil, err
	}
	at, err := m.storage.Metastore(ctx)
	if at == nil {
		return nil, cmp.Or(err, check.Errorf("the Iceberg table that lists the mirror's checkpoints (the meta log) was dropped while this command ran").WithFix("create the mirror again"))
	}
	_, err = at.Update(ctx, func(d *metastore.Definition) error {
		if d.Dropped {
			d.Revive()
		}
		d.Settings, d.Given, d.Identity, d.Resolved = settings, nil, identity, resolved
		return nil
	})
	return lines, err
}

// trialOpen opens every part of a new mirror as its first run will, and returns the mirror's identity.
func (m *Mirror) trialOpen(ctx context.Context, was metastore.Definition) (metastore.Identity, error) {
	next := metastore.Definition{Revision: was.Revision + 1, Settings: m.given.stored()}
	binding, err := m.loadBinding(ctx, &was)
	if err != nil {
		return metastore.Identity{}, err
	}
	next.Identity = was.Identity
	trial := *m
	// A dropped mirror is tied to its source only while the target still has its data.
	trial.cfg.AdoptSource = was.Dropped && !binding.Filled
	// The tables that the target still has keep their defaults too.
	if binding.Filled && next.Identity.Defaults != metastore.CurrentDefaults {
		next.Identity.Defaults, trial.cfg.firstDefaults = metastore.FirstDefaults, true
	}
	r := newRun(&trial, spec{Definition: next, binding: binding}, was.Dropped, false)
	r.openWriter()
	s := &session{run: r}
	err = s.open(ctx)
	s.close()
	return r.identity, errors.Join(err, r.writer.Close())
}
