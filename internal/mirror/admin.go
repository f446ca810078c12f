package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

// ErrNotFound says that there is no such mirror.
var ErrNotFound = errors.New("no such mirror")

// An Admin acts on a mirror, through its home. Its methods return what they did, a line for each thing.
type Admin struct {
	cfg    Config
	target driver.Target
}

// NewAdmin needs only a target, which tells the name and the stage of each mirror in it. It connects to nothing.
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

// Admin returns its own.
func (m *Mirror) Admin() *Admin { return &Admin{cfg: m.given, target: m.target} }

// known is a mirror that exists, or did, with its stored settings.
type known struct {
	*Mirror
	home       metastore.Store
	definition metastore.Definition
}

// read returns a mirror as its home has it, with a definition of revision 0 if that has none.
func (a *Admin) read(ctx context.Context, cfg Config) (*known, error) {
	m, err := NewFor(cfg, a.target)
	if err != nil {
		return nil, err
	}
	if cfg.Files != nil && m.hasStage() && m.layout.Stage.Bucket == "" { // the stage may be one that the target has named
		if err := cfg.Files.CheckPath(m.layout.Stage.Path); err != nil {
			return nil, err
		}
	}
	k := &known{}
	at, err := m.storage.Metastore(ctx)
	if at != nil {
		k.home = *at
		k.definition, err = at.Definition(ctx)
	}
	if err != nil {
		return nil, err
	}
	k.Mirror, err = m.under(k.definition.Settings)
	return k, err
}

// open is read for a mirror that exists, be it only in its target.
func (a *Admin) open(ctx context.Context, cfg Config) (*known, error) {
	k, err := a.read(ctx, cfg)
	if err != nil || (k.definition.Revision > 0 && !k.layout.SharedBackup) {
		return k, err
	}
	exists, restored := k.definition.Revision > 0, k.definition
	if mem, err := k.recall(ctx, &restored); err == nil && mem.former == nil { // a target that cannot be read has no say
		k.definition, exists = restored, restored.Revision > 0 || mem.undefined
	}
	if !exists {
		return nil, check.Errorf("%w: %s has neither been created nor run", ErrNotFound, k.cfg.Name).
			WithFix("check --name, --stage and --target")
	}
	k.Mirror, err = k.under(k.definition.Settings)
	return k, err
}

// locate goes by the name, or else takes the source's mirror, or the only one.
func (a *Admin) locate(ctx context.Context) (*known, error) {
	cfg := a.cfg
	if cfg.Name != "" && cfg.Stage != "" {
		return a.open(ctx, cfg)
	}
	residents, err := a.target.Mirrors(ctx)
	if err != nil {
		return nil, err
	}
	name := cfg.Name
	if name == "" && cfg.Source != "" {
		parsed, _ := parseSource(cfg) // NewAdmin has checked it.
		name = defaultName(parsed)
	}
	var names []string
	for _, r := range residents {
		names = append(names, r.Name)
	}
	at := slices.Index(names, name)
	switch {
	case at >= 0 || (cfg.Name == "" && len(names) == 1):
		found := residents[max(at, 0)]
		cfg.Name, cfg.Stage = found.Name, a.stageOf(ctx, found)
	case cfg.Name == "" && len(names) > 1:
		return nil, check.Errorf("the target has the mirrors %s", strings.Join(names, ", ")).WithFix("choose one with --name")
	case name == "" || (a.target.Info().NeedsStage && cfg.Stage == ""):
		return nil, check.Errorf("%w: the target has %s", ErrNotFound, cmp.Or(strings.Join(names, ", "), "none")).
			WithFix("check --target and --name")
	}
	return a.open(ctx, cfg)
}

// stageOf returns the stage that a resident of the target names, unless another is given, or that one was moved along with its DuckDB file.
func (a *Admin) stageOf(ctx context.Context, r driver.MirrorRef) string {
	beside := a.target.Info().DefaultStage
	if a.cfg.Stage != "" || beside.Path == "" || r.Stage == beside.URL() {
		return cmp.Or(a.cfg.Stage, r.Stage)
	}
	defined := func(stage string) bool {
		cfg := a.cfg
		cfg.Name, cfg.Stage = r.Name, stage
		k, err := a.read(ctx, cfg)
		return err == nil && k.definition.Revision > 0
	}
	if defined(beside.URL()) && !defined(r.Stage) {
		return beside.URL()
	}
	return r.Stage
}

// find returns a mirror that a command may change: one that is not dropped, and whose own target and source were given.
func (a *Admin) find(ctx context.Context) (*known, error) {
	k, err := a.findByTarget(ctx)
	if err != nil {
		return nil, err
	}
	return k, k.refuseForeignSource(ctx, k.definition.Identity)
}

// findByTarget is find, whatever the source.
func (a *Admin) findByTarget(ctx context.Context) (*known, error) {
	k, err := a.locate(ctx)
	switch {
	case err != nil:
		return nil, err
	case k.definition.Revision == 0:
		return nil, check.Errorf("the definition of mirror %s is lost", k.cfg.Name).
			WithFix("restore its stage, or run it with all its settings, and --recopy if it asks for that")
	}
	return k, cmp.Or(k.exists(k.definition), k.checkOwnTarget(ctx))
}

func (k *known) checkOwnTarget(ctx context.Context) error {
	return k.checkTarget(ctx, targetOf(k.definition.Identity, k.layout.Stage.URL()))
}

// readState is the Mirror's, with the slot that the definition has if the stage is lost.
func (k *known) readState(ctx context.Context) (driver.State, error) {
	h, err := k.Mirror.readState(ctx)
	if h.Missing {
		h.Slot = cmp.Or(k.definition.Identity.Slot, h.Slot)
	}
	return h, err
}

func (k *known) exists(d metastore.Definition) error {
	if d.Dropped {
		return fmt.Errorf("%w: %s was dropped; tailrace mirror create makes it again", ErrNotFound, k.cfg.Name)
	}
	return nil
}

func (k *known) amend(ctx context.Context, edit func(*metastore.Definition) error) (err error) {
	k.definition, err = k.home.Update(ctx, func(d *metastore.Definition) error {
		d.Restore(k.definition)
		if err := k.exists(*d); err != nil {
			return err
		}
		return edit(d)
	})
	return err
}
