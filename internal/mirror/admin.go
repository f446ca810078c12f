package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink/iceberg"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// ErrNotFound says that there is no such mirror.
var ErrNotFound = errors.New("no such mirror")

// An Admin acts on a mirror, through its home. Its methods return what they did, a line for each thing.
type Admin struct {
	cfg    Config
	target Target
}

// NewAdmin needs only a target, which tells the name and the stage of each mirror in it. It connects to nothing.
func NewAdmin(cfg Config) (*Admin, error) {
	target, err := ParseTarget(cfg.Target)
	if err != nil {
		return nil, err
	}
	trial := cfg
	if _, isSnowflake := target.(SnowflakeTarget); isSnowflake {
		trial.Stage = cmp.Or(cfg.Stage, "file:///unknown")
	}
	_, err = NewFor(trial, target)
	return &Admin{cfg: cfg, target: target}, err
}

// Admin returns its own.
func (m *Mirror) Admin() *Admin { return &Admin{cfg: m.given, target: m.parsed} }

// residents returns the mirrors that the target has.
func (a *Admin) residents(ctx context.Context) ([]warehouse.MirrorRef, error) {
	if t, isLake := a.target.(lakeTarget); isLake {
		name, store, err := lakeHome(ctx, t.Target)
		if store == nil {
			return nil, err
		}
		return []warehouse.MirrorRef{{Name: name}}, err
	}
	reader, err := a.target.(stagedTarget).visit(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer reader.Close()
	return reader.Mirrors(ctx)
}

// lakeHome returns no store if the lake has no mirror.
func lakeHome(ctx context.Context, t iceberg.Target) (name string, store objectstore.Store, err error) {
	reader, err := iceberg.NewReader(ctx, t)
	if err == nil {
		name, store, err = reader.Metastore(ctx)
	}
	if errors.Is(err, iceberg.ErrNoMirror) {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	return name, store, nil
}

// findHome returns nil for a lake that has no meta log yet. In one, the
// documents pass for statistics, since some catalogs admit only Iceberg's own files.
func (m *Mirror) findHome(ctx context.Context) (*metastore.Store, error) {
	if m.lake == nil {
		store, err := objectstore.Connect(ctx, m.folder())
		if err != nil {
			return nil, err
		}
		return &metastore.Store{Objects: store, Dir: "control", Extension: ".json"}, nil
	}
	name, store, err := lakeHome(ctx, *m.lake)
	if store == nil || name != m.cfg.Name {
		return nil, err
	}
	return &metastore.Store{Objects: store, Dir: "metadata", Extension: ".stats"}, nil
}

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
	if cfg.Files != nil && m.lake == nil && m.stage.Bucket == "" { // the stage may be one that the target has named
		if err := cfg.Files.CheckPath(m.stage.Path); err != nil {
			return nil, err
		}
	}
	k := &known{}
	at, err := m.findHome(ctx)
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
	if err != nil || (k.definition.Revision > 0 && k.lake == nil) {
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
	residents, err := a.residents(ctx)
	if err != nil {
		return nil, err
	}
	name := cfg.Name
	if name == "" && cfg.Source != "" {
		name, _ = defaultName(cfg.Source) // NewAdmin has read it
	}
	var names []string
	for _, r := range residents {
		names = append(names, r.Name)
	}
	at := slices.Index(names, name)
	switch _, isSnowflake := a.target.(SnowflakeTarget); {
	case at >= 0 || (cfg.Name == "" && len(names) == 1):
		found := residents[max(at, 0)]
		cfg.Name, cfg.Stage = found.Name, a.stageOf(ctx, found)
	case cfg.Name == "" && len(names) > 1:
		return nil, check.Errorf("the target has the mirrors %s", strings.Join(names, ", ")).WithFix("choose one with --name")
	case name == "" || (isSnowflake && cfg.Stage == ""):
		return nil, check.Errorf("%w: the target has %s", ErrNotFound, cmp.Or(strings.Join(names, ", "), "none")).
			WithFix("check --target and --name")
	}
	return a.open(ctx, cfg)
}

// stageOf returns the stage that a resident of the target names, unless another is given, or that one was moved along with its DuckDB file.
func (a *Admin) stageOf(ctx context.Context, r warehouse.MirrorRef) string {
	file, isFile := a.target.(duckdbTarget)
	if a.cfg.Stage != "" || !isFile || r.Stage == file.defaultStage().URL() {
		return cmp.Or(a.cfg.Stage, r.Stage)
	}
	defined := func(stage string) bool {
		cfg := a.cfg
		cfg.Name, cfg.Stage = r.Name, stage
		k, err := a.read(ctx, cfg)
		return err == nil && k.definition.Revision > 0
	}
	if beside := file.defaultStage().URL(); defined(beside) && !defined(r.Stage) {
		return beside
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
	return k.checkTarget(ctx, targetOf(k.definition.Identity, k.stage.URL()))
}

// readHoldings is the Mirror's, with the slot that the definition has if the stage is lost.
func (k *known) readHoldings(ctx context.Context) (holdings, error) {
	h, err := k.Mirror.readHoldings(ctx)
	if k.lake == nil && h.log == nil {
		h.slot = cmp.Or(k.definition.Identity.Slot, h.slot)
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

func errNoSource(why string) error {
	return fmt.Errorf("give --source too, %s; a mirror does not store it", why)
}
