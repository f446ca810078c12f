package mirror

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
	"github.com/tailrace-cdc/tailrace/internal/mirror/pattern"
)

// A targetBinding is what a target records of the mirror that fills it, and what follows from that for this mirror.
type targetBinding struct {
	driver.Binding
	backup backup
	// former is the mirror in the staging area to which the target is bound. It is nil if that is this mirror's staging
	// area.
	former *loadedMirror
	// isCopy is set if the target may be a copy of another mirror's target: that of the former mirror, or that of a
	// mirror on another machine.
	isCopy bool
	// undefined is set if the target has tables, and their definition is lost with no backup.
	undefined bool
}

func (m *Mirror) readBinding(ctx context.Context) (*targetBinding, error) {
	stored, err := m.storage.Binding(ctx)
	if err != nil {
		return nil, err
	}
	binding := &targetBinding{Binding: stored}
	if stored.Definition == "" {
		return binding, nil
	}
	err = json.Unmarshal([]byte(stored.Definition), &binding.backup)
	switch {
	case binding.backup.Format > backupFormat:
		return nil, check.Errorf("the mirror's definition in the target has format %d, and this release reads format %d", binding.backup.Format, backupFormat).
			WithFix("upgrade Tailrace")
	case err != nil || slices.Contains(binding.backup.Tables, nil): // The next run replaces a damaged backup.
		binding.Definition, binding.backup = "", backup{}
	}
	return binding, nil
}

// loadBinding reads the target's record of the mirror that fills it, and restores from its backup whatever the
// definition d has lost.
func (m *Mirror) loadBinding(ctx context.Context, d *metastore.Definition) (*targetBinding, error) {
	binding, err := m.readBinding(ctx)
	if err != nil {
		return nil, err
	}
	own, err := m.isBound(ctx, binding.Binding)
	lost := d.Revision == 0
	switch {
	case err != nil:
		return nil, err
	case own:
		d.Restore(binding.backup.Definition)
		binding.isCopy = m.layout.Stage.Bucket == "" && d.Identity.Target.MayBeCopied(m.target.Info().Location)
	default:
		m.loadFormer(ctx, binding, d)
	}
	// The slot and the topics move with their target, but the original of a copied target may still use them.
	if lost && binding.isCopy {
		d.Identity.Slot, d.Identity.Producer = "", ""
	}
	binding.undefined = binding.Filled && d.Revision == 0
	return binding, nil
}

// isBound reports whether a target is bound to this mirror's staging area, or to none. The staging area may have been
// moved, or emptied.
func (m *Mirror) isBound(ctx context.Context, b driver.Binding) (bool, error) {
	if b.LogID == "" || (b.Name == m.cfg.Name && b.Stage == m.layout.Stage.URL()) {
		return true, nil
	}
	state, err := m.readState(ctx)
	return state.ID == b.LogID, err
}

// loadFormer reads the staging area to which the target is bound, which may be gone or on another machine. A mirror
// that has no definition yet starts from the former mirror's definition.
func (m *Mirror) loadFormer(ctx context.Context, binding *targetBinding, d *metastore.Definition) {
	former := &loadedMirror{Mirror: m}
	cfg := m.given
	cfg.Name, cfg.Stage = binding.Name, binding.Stage
	if there, err := (&Admin{cfg, m.target}).read(ctx, cfg); err == nil && there.definition.Revision > 0 {
		former = there
		if state, err := there.readState(ctx); err == nil && !state.IsZero() {
			binding.backup.Tables = state.Tables
			former.definition.Identity.Slot = state.Slot
		}
	}
	was := &former.definition
	was.Restore(binding.backup.Definition)
	location := targetOf(was.Identity, binding.Stage)
	binding.former = former
	binding.isCopy = !m.cfg.AdoptTarget && (!location.IsNow(m.target.Info().Location) || location.MayBeCopied(m.target.Info().Location))
	if d.Revision > 0 {
		return
	}
	d.Restore(*was)
	d.Identity.Source, d.Identity.Target = "", metastore.Location{}
}

// checkUndefined rejects the tables and columns that the target lacks if the definition is lost, because nothing then
// says whether they were excluded. A column of which the target has only hashes counts as lacking.
func (r *run) checkUndefined(ctx context.Context, tables []*envelope.Table) error {
	if !r.binding.undefined || r.replays() {
		return nil
	}
	state, err := r.readState(ctx)
	if err != nil {
		return err
	}
	held, err := state.Columns(ctx)
	if err != nil {
		return err
	}
	var lacking []string
	for _, t := range tables {
		columns, has := held[t.String()]
		if !has && len(r.cfg.Tables)+len(r.cfg.Schemas)+len(r.cfg.ExcludeTables) == 0 {
			lacking = append(lacking, t.String())
		}
		for _, c := range t.Columns {
			name := t.String() + "." + c.Name
			allows := func(given string) bool {
				return strings.EqualFold(strings.ReplaceAll(given, `"`, ""), name) || (pattern.IsWild(given) && pattern.Match(given, t.Schema, t.Name, c.Name))
			}
			if has && !c.Type.IsHashed() && !slices.Contains(columns, c.Name) && !slices.ContainsFunc(r.cfg.AllowColumns, allows) {
				lacking = append(lacking, name)
			}
		}
	}
	if lacking == nil {
		return nil
	}
	return check.Errorf("the mirror's definition is lost, and the target lacks %s, which it may have excluded or hashed", strings.Join(lacking, ", ")).
		WithFix("choose the tables with --tables or --exclude-tables, and name each such column in --exclude-columns, --hash-columns or --allow-columns")
}

// admitTarget checks, once for each process, that the target is the mirror's own, and restores what the definition has
// lost. It does not open the target of a suspended or dropped mirror, because a person may have that open meanwhile.
func (s *supervisor) admitTarget(ctx context.Context) error {
	if s.binding != nil {
		return nil
	}
	switch o := s.spec(); {
	case o.Dropped:
		return nil
	case o.Suspended:
		return s.checkTarget(ctx, o.Identity.Target)
	}
	lost := s.definition.Revision == 0
	binding, err := s.loadBinding(ctx, &s.definition)
	if err != nil {
		return err
	}
	var location metastore.Location // A mirror that is new to its staging area has no target yet.
	if binding.former == nil && binding.Stage != "" {
		location = targetOf(s.definition.Identity, binding.Stage)
	} else if !lost {
		location = targetOf(s.definition.Identity, s.layout.Stage.URL())
	}
	// A dropped mirror has no claim to a target.
	if err := s.checkTarget(ctx, location); err != nil && !s.definition.Dropped {
		return err
	}
	if err := checkExclusions(s.definition.Settings, s.spec().Settings); err != nil {
		return err
	}
	if binding.Filled && !s.cfg.DeleteHistory {
		if err := s.checkRetention(s.definition.Settings, s.spec().Settings); err != nil {
			return err
		}
	}
	s.binding = binding
	return nil
}
