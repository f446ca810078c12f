package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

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

// Alter changes the settings that the Alteration names, and keeps the others.
func (a *Admin) Alter(ctx context.Context, change Alteration) ([]string, error) {
	lm, err := a.find(ctx)
	if err != nil {
		return nil, err
	}
	settings := lm.given.stored()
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
	cfg, err := lm.given.with(settings)
	if err == nil && len(change.AddTables)+len(change.RemoveTables) > 0 {
		err = lm.reselect(ctx, &cfg, change.AddTables, change.RemoveTables)
	}
	if err != nil {
		return nil, err
	}
	return lm.applySettings(ctx, cfg.stored(), changeOptions{change.DryRun, change.DeleteHistory, change.Reset})
}

// reselect edits cfg to add and remove tables, however their names are written, and whichever setting selects them.
func (lm *loadedMirror) reselect(ctx context.Context, cfg *Config, add, remove []string) error {
	review, err := lm.review(ctx, slices.Concat(cfg.Tables, cfg.ExcludeTables, add, remove)...)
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
		selected := slices.ContainsFunc(review.Selected, func(full string) bool {
			schema, table, _ := strings.Cut(full, ".")
			return full == review.Named[name] || (pattern.IsWild(name) && pattern.Match(name, schema, table))
		})
		if selected && (!listed || len(cfg.Schemas) > 0 || slices.ContainsFunc(cfg.Tables, pattern.IsWild)) {
			cfg.ExcludeTables = append(cfg.ExcludeTables, name)
		}
	}
	if !everything && len(cfg.Tables)+len(cfg.Schemas) == 0 {
		return check.Errorf("that would remove the mirror's last table").WithFix("drop the mirror instead")
	}
	return nil
}

// review asks the source which tables the mirror's settings select, and which tables the given names mean.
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
func (lm *loadedMirror) applySettings(ctx context.Context, settings properties.Set, opts changeOptions) ([]string, error) {
	was := lm.definition.Settings
	for _, key := range Keys(Fixed) {
		if was[key] != settings[key] {
			return nil, check.Errorf("%s is %s, and cannot be altered", key, cmp.Or(was[key], "not set")).
				WithFix("start the mirror's process with the new value, or drop the mirror")
		}
	}
	if err := checkExclusions(was, settings, opts.reset...); err != nil {
		return nil, err
	}
	next, err := lm.withSettings(settings)
	if err != nil {
		return nil, err
	}
	if next.hashKeyErr != nil && (was["hash.columns"] != settings["hash.columns"] || was["hash.key.file"] != settings["hash.key.file"]) {
		return nil, next.hashKeyErr
	}
	if err := lm.checkNewRules(ctx, next); err != nil {
		return nil, err
	}
	lines := settingChanges(was, settings)
	reselects := slices.ContainsFunc(slices.Concat(selection...), func(key string) bool { return was[key] != settings[key] })
	if reselects {
		tables, err := lm.compareSelection(ctx, next)
		if err != nil {
			return nil, err
		}
		lines = append(lines, tables...)
	}
	history, err := lm.confirmRetention(ctx, settings, opts)
	lines = append(lines, history...)
	if err != nil || opts.dryRun {
		return lines, err
	}
	resolved := lm.definition.Resolved
	if reselects {
		if resolved, err = next.resolveExclusions(ctx, resolved); err != nil {
			return nil, err
		}
	}
	err = lm.update(ctx, func(d *metastore.Definition) error {
		if !maps.Equal(d.Settings, was) {
			return check.Errorf("the mirror was altered meanwhile").WithFix("try again")
		}
		d.Settings, d.Resolved = settings, resolved
		return nil
	})
	if err == nil && reselects {
		lines = slices.Concat(lines, lm.backUp(ctx), lm.unpublish(ctx, next))
	}
	return lines, err
}

// compareSelection returns a line for each table or column that the next settings add or remove. It rejects only the
// problems that are new, because an existing problem must not block its own fix.
func (lm *loadedMirror) compareSelection(ctx context.Context, next *Mirror) ([]string, error) {
	before, err := lm.review(ctx)
	if err != nil {
		return nil, err
	}
	checked := *next
	if was, now := lm.cfg, next.cfg; slices.Equal(was.ExcludeColumns, now.ExcludeColumns) && slices.Equal(was.AllowColumns, now.AllowColumns) &&
		slices.Equal(was.HashColumns, now.HashColumns) {
		// Unchanged exclusions are not checked: they may name a removed table, in case that table is added again.
		checked.cfg.ExcludeColumns, checked.cfg.AllowColumns, checked.cfg.HashColumns = nil, nil, nil
	}
	after, err := checked.review(ctx)
	for _, problem := range after.Problems {
		if !slices.Contains(before.Problems, problem) {
			err = errors.Join(err, errors.New(problem))
		}
	}
	return append(selectionChanges(before.Selected, after.Selected), columnChanges(lm.cfg, next.cfg)...), err
}
