package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/properties"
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

// Alteration changes some settings of a mirror.
type Alteration struct {
	Set properties.Set `json:"set,omitempty"`
	// Reset are keys that go back to their defaults.
	Reset        []string `json:"reset,omitempty"`
	AddTables    []string `json:"add_tables,omitempty"`
	RemoveTables []string `json:"remove_tables,omitempty"`
	DryRun       bool     `json:"dry_run,omitempty"`
	// DeleteHistory confirms a shorter changes.retention.
	DeleteHistory bool `json:"delete_history,omitempty"`
}

// Declare creates the mirror, or alters it to match the Admin's Config.
func (a *Admin) Declare(ctx context.Context, how Declaration) ([]string, error) {
	m, err := NewFor(a.cfg, a.target)
	if err != nil {
		return nil, err
	}
	may := consent{dryRun: how.DryRun, deleteHistory: how.DeleteHistory}
	k, err := a.open(ctx, a.cfg)
	switch {
	case errors.Is(err, ErrNotFound):
		return m.create(ctx, &known{Mirror: m}, may)
	case err != nil:
		return nil, err
	case k.definition.Dropped || k.definition.Revision == 0:
		return m.create(ctx, k, may)
	}
	if err := k.checkOwnTarget(ctx); err != nil {
		return nil, err
	}
	if err := k.visitAndCheckSource(ctx, k.definition.Identity); err != nil {
		return nil, err
	}
	if how.CreateOnly {
		return nil, check.Errorf("mirror %s %w", m.cfg.Name, ErrExists).WithFix("change it with tailrace mirror alter or apply")
	}
	return k.become(ctx, a.cfg.stored(), may)
}

// create stores a new mirror, which may replace a dropped one. It leaves the slot to the first run, because a slot that
// nothing reads retains WAL.
func (m *Mirror) create(ctx context.Context, was *known, may consent) ([]string, error) {
	tables, err := m.previewTables(ctx)
	if err != nil {
		return nil, err
	}
	settings := m.given.stored()
	var names []string
	for _, t := range tables {
		names = append(names, t.String())
	}
	lines := slices.Concat([]string{"+ mirror " + m.cfg.Name}, changes(nil, settings), selectionChanges(nil, names), columnChanges(was.cfg, m.cfg))
	if was.definition.Dropped {
		history, err := was.confirmRetention(ctx, settings, may)
		if err != nil {
			return nil, err
		}
		lines = append(lines, history...)
	}
	if may.dryRun {
		return lines, nil
	}
	identity, err := m.tryOut(ctx, was.definition)
	if err != nil {
		return nil, err
	}
	resolved, err := m.resolveExclusions(ctx, was.definition.Resolved)
	if err != nil {
		return nil, err
	}
	at, err := m.storage.Metastore(ctx)
	if at == nil {
		return nil, cmp.Or(err, check.Errorf("the meta log was dropped meanwhile").WithFix("create the mirror again"))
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
func (m *Mirror) tryOut(ctx context.Context, was metastore.Definition) (metastore.Identity, error) {
	next := metastore.Definition{Revision: was.Revision + 1, Settings: m.given.stored()}
	mem, err := m.recall(ctx, &was)
	if err != nil {
		return metastore.Identity{}, err
	}
	next.Identity = was.Identity
	trial := *m
	// A dropped mirror is tied to its source only while the target still has its data.
	trial.cfg.AdoptSource = was.Dropped && !mem.Filled
	r := newRun(&trial, orders{Definition: next, memory: mem}, was.Dropped, false)
	r.openWriter()
	s := &session{run: r}
	err = s.open(ctx)
	s.close()
	return r.identity, errors.Join(err, r.writer.Close())
}

// Alter changes the settings that the Alteration names, and keeps the others.
func (a *Admin) Alter(ctx context.Context, change Alteration) ([]string, error) {
	k, err := a.find(ctx)
	if err != nil {
		return nil, err
	}
	settings := k.given.stored()
	for _, name := range slices.Concat(change.Reset, slices.Collect(maps.Keys(change.Set))) {
		s := FindSetting(name)
		if s == nil || s.Role != Alterable {
			return nil, check.Errorf("%.80q cannot be altered", name).WithFix("these can: %s", strings.Join(Keys(Alterable), ", "))
		}
		delete(settings, s.Key)
		if value, set := change.Set[name]; set {
			settings[s.Key] = value
		}
	}
	// Either --tables or --schemas, given alone, replaces the whole selection.
	if _, both := change.Set["tables"]; change.Set["schemas"] != "" && !both {
		delete(settings, "tables")
	} else if change.Set["tables"] != "" && change.Set["schemas"] == "" {
		delete(settings, "schemas")
	}
	cfg, err := k.given.with(settings)
	if err == nil && len(change.AddTables)+len(change.RemoveTables) > 0 {
		err = k.reselect(ctx, &cfg, change.AddTables, change.RemoveTables)
	}
	if err != nil {
		return nil, err
	}
	resetsExclusions := slices.ContainsFunc(change.Reset, func(name string) bool { return FindSetting(name).Key == "exclude.columns" })
	return k.become(ctx, cfg.stored(), consent{change.DryRun, change.DeleteHistory, resetsExclusions})
}

// reselect edits cfg to add and remove tables, however their names are written, and whichever setting selects them.
func (k *known) reselect(ctx context.Context, cfg *Config, add, remove []string) error {
	review, err := k.review(ctx, slices.Concat(cfg.Tables, cfg.ExcludeTables, add, remove)...)
	if err != nil {
		return err
	}
	same := func(name string) func(string) bool {
		return func(other string) bool { return cmp.Or(review.Named[other], other) == cmp.Or(review.Named[name], name) }
	}
	everything := len(cfg.Tables)+len(cfg.Schemas) == 0
	for _, name := range slices.Concat(add, remove) {
		if review.Named[name] == "" && (slices.Contains(add, name) || !slices.Contains(cfg.Tables, name)) {
			return review.Unknown[name]
		}
	}
	for _, name := range add {
		cfg.ExcludeTables = slices.DeleteFunc(cfg.ExcludeTables, same(name))
		if !everything && !slices.ContainsFunc(cfg.Tables, same(name)) {
			cfg.Tables = append(cfg.Tables, name)
		}
	}
	for _, name := range remove {
		listed := slices.ContainsFunc(cfg.Tables, same(name))
		cfg.Tables = slices.DeleteFunc(cfg.Tables, same(name))
		if (!listed || len(cfg.Schemas) > 0) && slices.Contains(review.Selected, review.Named[name]) {
			cfg.ExcludeTables = append(cfg.ExcludeTables, name)
		}
	}
	if !everything && len(cfg.Tables)+len(cfg.Schemas) == 0 {
		return check.Errorf("that would remove the mirror's last table").WithFix("drop the mirror instead")
	}
	return nil
}

// review asks the source which tables the mirror's settings select, and which tables some names mean.
func (m *Mirror) review(ctx context.Context, names ...string) (driver.Review, error) {
	if m.cfg.Source == "" {
		return driver.Review{}, errNoSource("so that the selection can be checked")
	}
	if m.replays() {
		return driver.Review{}, check.Errorf("a mirror of topics takes the tables of its source's pattern").WithFix("start its process with another pattern")
	}
	db, err := m.openDatabase(ctx, m.commandOptions())
	if err != nil {
		return driver.Review{}, err
	}
	defer db.Close()
	return db.Review(ctx, names)
}

// applySettings checks new settings and stores them. It returns a line for each change.
func (k *known) become(ctx context.Context, settings properties.Set, may consent) ([]string, error) {
	was := k.definition.Settings
	for _, key := range Keys(Fixed) {
		if was[key] != settings[key] {
			return nil, check.Errorf("%s is %s, and cannot be altered", key, cmp.Or(was[key], "not set")).
				WithFix("start the mirror's process with the new value, or drop the mirror")
		}
	}
	if err := checkExclusions(was, settings); err != nil && !may.resetExclusions {
		return nil, err
	}
	next, err := k.under(settings)
	if err != nil {
		return nil, err
	}
	lines := changes(was, settings)
	reselects := slices.ContainsFunc(slices.Concat(selection...), func(key string) bool { return was[key] != settings[key] })
	if reselects {
		tables, err := k.compareSelection(ctx, next)
		if err != nil {
			return nil, err
		}
		lines = append(lines, tables...)
	}
	history, err := k.confirmRetention(ctx, settings, may)
	lines = append(lines, history...)
	if err != nil || may.dryRun {
		return lines, err
	}
	resolved := k.definition.Resolved
	if reselects {
		if resolved, err = next.resolveExclusions(ctx, resolved); err != nil {
			return nil, err
		}
	}
	err = k.amend(ctx, func(d *metastore.Definition) error {
		if !maps.Equal(d.Settings, was) {
			return check.Errorf("the mirror was altered meanwhile").WithFix("try again")
		}
		d.Settings, d.Resolved = settings, resolved
		return nil
	})
	if err == nil && reselects {
		lines = slices.Concat(lines, k.backUp(ctx), k.unpublish(ctx, next))
	}
	return lines, err
}

// compareSelection returns a line for each table or column that the next settings add or remove. It rejects only the
// problems that are new, because an existing problem must not block its own fix.
func (k *known) compareSelection(ctx context.Context, next *Mirror) ([]string, error) {
	before, err := k.review(ctx)
	if err != nil {
		return nil, err
	}
	checked := *next
	if slices.Equal(k.cfg.ExcludeColumns, next.cfg.ExcludeColumns) && slices.Equal(k.cfg.AllowColumns, next.cfg.AllowColumns) {
		// Unchanged exclusions are not checked: they may name a removed table, in case that table is added again.
		checked.cfg.ExcludeColumns, checked.cfg.AllowColumns = nil, nil
	}
	after, err := checked.review(ctx)
	for _, problem := range after.Problems {
		if !slices.Contains(before.Problems, problem) {
			err = errors.Join(err, errors.New(problem))
		}
	}
	return append(selectionChanges(before.Selected, after.Selected), columnChanges(k.cfg, next.cfg)...), err
}

// columnChanges returns a warning for each column that stops being excluded, or starts or stops being allowed.
func columnChanges(was, is Config) (lines []string) {
	warn := func(names, but []string, what string) {
		for _, name := range names {
			if !slices.Contains(but, name) {
				lines = append(lines, "! column "+name+" "+what)
			}
		}
	}
	warn(was.ExcludeColumns, is.ExcludeColumns, "is no longer excluded")
	warn(is.AllowColumns, was.AllowColumns, "is mirrored, even if it resembles an excluded one")
	warn(was.AllowColumns, is.AllowColumns, "is no longer allowed, and leaves its table if it resembles an excluded one")
	return lines
}

// settingChanges returns a line for each setting that is added, removed or changed.
func changes(was, is properties.Set) (lines []string) {
	for _, key := range Keys(Alterable, Fixed) {
		switch {
		case was[key] == is[key]:
		case was[key] == "":
			lines = append(lines, fmt.Sprintf("+ %s = %s", key, is[key]))
		case is[key] == "":
			lines = append(lines, fmt.Sprintf("- %s = %s", key, was[key]))
		default:
			lines = append(lines, fmt.Sprintf("~ %s = %s (was %s)", key, is[key], was[key]))
		}
	}
	return lines
}

// selectionChanges returns a line for each table that is added or removed.
func selectionChanges(was, is []string) (lines []string) {
	for _, name := range slices.Sorted(slices.Values(slices.Concat(was, is))) {
		if !slices.Contains(was, name) {
			lines = append(lines, "+ table "+name+", to be snapshotted")
		} else if !slices.Contains(is, name) {
			lines = append(lines, "- table "+name+", whose mirror stays as it is")
		}
	}
	return lines
}
