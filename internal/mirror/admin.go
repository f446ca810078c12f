package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// ErrNotFound means that there is no such mirror.
var ErrNotFound = errors.New("no such mirror")

// An Admin carries out the commands on a mirror, through the mirror's metastore. Its methods return what they did, as
// lines to print.
type Admin struct {
	cfg    Config
	target driver.Target
}

// NewAdmin returns an Admin. The Config needs only a target, which records the name and the staging area of each of its
// mirrors. NewAdmin connects to nothing.
func NewAdmin(cfg Config) (*Admin, error) {
	target, err := ParseTarget(cfg.Target)
	if err != nil {
		return nil, err
	}
	trial := cfg
	if target.Info().NeedsStage {
		trial.Stage = cmp.Or(cfg.Stage, "file:///unknown")
	}
	_, err = NewFor(trial, target)
	return &Admin{cfg: cfg, target: target}, err
}

// Admin returns an Admin for this mirror.
func (m *Mirror) Admin() *Admin { return &Admin{cfg: m.given, target: m.target} }

// A loadedMirror is a mirror that exists, or was dropped, with the settings of its stored definition.
type loadedMirror struct {
	*Mirror
	store      metastore.Store
	definition metastore.Definition
}

// read loads a mirror from its metastore. The definition has revision 0 if the metastore has none.
func (a *Admin) read(ctx context.Context, cfg Config) (*loadedMirror, error) {
	m, err := NewFor(cfg, a.target)
	if err != nil {
		return nil, err
	}
	// The target may have named the staging area, and then its path has not been checked yet.
	if cfg.Files != nil && m.hasStage() && m.layout.Stage.Bucket == "" {
		if err := cfg.Files.CheckPath(m.layout.Stage.Path); err != nil {
			return nil, err
		}
	}
	lm := &loadedMirror{}
	at, err := m.storage.Metastore(ctx)
	if at != nil {
		lm.store = *at
		lm.definition, err = at.Definition(ctx)
	}
	if err != nil {
		return nil, err
	}
	lm.Mirror, err = m.withDefinition(lm.definition)
	return lm, err
}

// open loads a mirror as read does, and restores its definition from the target's backup if need be. It fails with
// ErrNotFound if neither the metastore nor the target knows the mirror.
func (a *Admin) open(ctx context.Context, cfg Config) (*loadedMirror, error) {
	lm, err := a.read(ctx, cfg)
	if err != nil || (lm.definition.Revision > 0 && !lm.layout.SharedBackup) {
		return lm, err
	}
	exists, restored := lm.definition.Revision > 0, lm.definition
	// A target that cannot be read is ignored.
	if binding, err := lm.loadBinding(ctx, &restored); err == nil && binding.former == nil {
		lm.definition, exists = restored, restored.Revision > 0 || binding.undefined
	}
	if !exists {
		return nil, check.Errorf("%w: %s has neither been created nor run", ErrNotFound, lm.cfg.Name).
			WithFix("check --name, --stage and --target")
	}
	lm.Mirror, err = lm.withDefinition(lm.definition)
	return lm, err
}

// locate loads the mirror that a command means: the one that it names, or else the one with the source's default name,
// or else the target's only mirror.
func (a *Admin) locate(ctx context.Context) (*loadedMirror, error) {
	cfg := a.cfg
	if cfg.Name != "" && cfg.Stage != "" {
		return a.open(ctx, cfg)
	}
	mirrors, err := a.target.Mirrors(ctx)
	if err != nil {
		return nil, err
	}
	name := cfg.Name
	if name == "" && cfg.Source != "" {
		parsed, _ := parseSource(cfg) // NewAdmin has checked it.
		name = defaultName(parsed)
	}
	var names []string
	for _, r := range mirrors {
		names = append(names, r.Name)
	}
	at := slices.Index(names, name)
	switch {
	case at >= 0 || (cfg.Name == "" && len(names) == 1):
		found := mirrors[max(at, 0)]
		cfg.Name, cfg.Stage = found.Name, a.stageOf(ctx, found)
	case cfg.Name == "" && len(names) > 1:
		return nil, check.Errorf("the target has the mirrors %s", strings.Join(names, ", ")).WithFix("choose one with --name")
	case name == "" || (a.target.Info().NeedsStage && cfg.Stage == ""):
		return nil, check.Errorf("%w: the target has %s", ErrNotFound, cmp.Or(strings.Join(names, ", "), "none")).
			WithFix("check --target and --name")
	}
	return a.open(ctx, cfg)
}

// stageOf returns the staging area of one of the target's mirrors. That is the one that the target records, unless
// --stage is given, or a default staging area was moved along with the target's file.
func (a *Admin) stageOf(ctx context.Context, r driver.MirrorRef) string {
	beside := a.target.Info().DefaultStage
	if a.cfg.Stage != "" || beside.Path == "" || r.Stage == beside.URL() {
		return cmp.Or(a.cfg.Stage, r.Stage)
	}
	defined := func(stage string) bool {
		cfg := a.cfg
		cfg.Name, cfg.Stage = r.Name, stage
		lm, err := a.read(ctx, cfg)
		return err == nil && lm.definition.Revision > 0
	}
	if defined(beside.URL()) && !defined(r.Stage) {
		return beside.URL()
	}
	return r.Stage
}

// find returns a mirror that a command may change. The mirror is not dropped, and the command's target and source are
// the mirror's own.
func (a *Admin) find(ctx context.Context) (*loadedMirror, error) {
	lm, err := a.findByTarget(ctx)
	if err != nil {
		return nil, err
	}
	return lm, lm.rejectForeignSource(ctx, lm.definition.Identity)
}

// findByTarget is find without the check of the source.
func (a *Admin) findByTarget(ctx context.Context) (*loadedMirror, error) {
	lm, err := a.locate(ctx)
	switch {
	case err != nil:
		return nil, err
	case lm.definition.Revision == 0:
		return nil, check.Errorf("the definition of mirror %s is lost", lm.cfg.Name).
			WithFix("restore its staging area, or run it with all its settings, and --recopy if it asks for that")
	}
	return lm, cmp.Or(lm.checkNotDropped(lm.definition), lm.checkOwnTarget(ctx))
}

func (lm *loadedMirror) checkOwnTarget(ctx context.Context) error {
	return lm.checkTarget(ctx, targetOf(lm.definition.Identity, lm.layout.Stage.URL()))
}

// readState is Mirror.readState, but takes the slot's name from the definition if the staging area is lost.
func (lm *loadedMirror) readState(ctx context.Context) (driver.State, error) {
	state, err := lm.Mirror.readState(ctx)
	if state.Missing {
		state.Slot = cmp.Or(lm.definition.Identity.Slot, state.Slot)
	}
	return state, err
}

// checkNotDropped fails with ErrNotFound if a definition is marked as dropped.
func (lm *loadedMirror) checkNotDropped(d metastore.Definition) error {
	if d.Dropped {
		return check.Errorf("%w: %s was dropped", ErrNotFound, lm.cfg.Name).WithFix("tailrace mirror create makes it again")
	}
	return nil
}

// update stores an edit of the definition. It first restores the revisions that the metastore has lost.
func (lm *loadedMirror) update(ctx context.Context, edit func(*metastore.Definition) error) (err error) {
	lm.definition, err = lm.store.Update(ctx, func(d *metastore.Definition) error {
		d.Restore(lm.definition)
		if err := lm.checkNotDropped(*d); err != nil {
			return err
		}
		return edit(d)
	})
	return err
}
