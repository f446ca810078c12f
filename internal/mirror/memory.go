package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/metastore"
)

const (
	// backupFormat is the version of a stored backup.
	backupFormat = 1
	// backupTimeout bounds a command's wait for the mirror's process to store a backup.
	backupTimeout = 10 * time.Second
)

// A backup is the copy of a mirror's definition that its target stores, so that the loss of the staging area lets no
// excluded column through.
type backup struct {
	Format int `json:"format"`
	// Definition has only the fields that Restore takes.
	Definition metastore.Definition `json:"definition"`
	// Tables come from a recent checkpoint, and let a database follow an exclusion through renames. They are left out
	// if the source is no database, or if the target holds the checkpoints itself.
	Tables []*envelope.Table `json:"tables,omitempty"`
}

// A targetBinding is what a target records of the mirror that fills it, and what follows from that for this mirror.
type memory struct {
	driver.Binding
	backup backup
	// former is the mirror in the staging area to which the target is bound. It is nil if that is this mirror's staging
	// area.
	former *known
	// isCopy is set if the target may be a copy of another mirror's target: that of the former mirror, or that of a
	// mirror on another machine.
	isCopy bool
	// undefined is set if the target has tables, and their definition is lost with no backup.
	undefined bool
}

func (m *Mirror) readMemory(ctx context.Context) (*memory, error) {
	stored, err := m.storage.Binding(ctx)
	if err != nil {
		return nil, err
	}
	mem := &memory{Binding: stored}
	if stored.Definition == "" {
		return mem, nil
	}
	err = json.Unmarshal([]byte(stored.Definition), &mem.backup)
	switch {
	case mem.backup.Format > backupFormat:
		return nil, check.Errorf("the mirror's definition in the target has format %d, and this release reads format %d", mem.backup.Format, backupFormat).
			WithFix("upgrade Tailrace")
	case err != nil || slices.Contains(mem.backup.Tables, nil): // The next run replaces a damaged backup.
		mem.Definition, mem.backup = "", backup{}
	}
	return mem, nil
}

// loadBinding reads the target's binding, and restores from its backup whatever the definition d has lost.
func (m *Mirror) recall(ctx context.Context, d *metastore.Definition) (*memory, error) {
	mem, err := m.readMemory(ctx)
	if err != nil {
		return nil, err
	}
	own, err := m.isBound(ctx, mem.Binding)
	lost := d.Revision == 0
	switch {
	case err != nil:
		return nil, err
	case own:
		d.Restore(mem.backup.Definition)
		mem.isCopy = m.layout.Stage.Bucket == "" && d.Identity.Target.MayBeCopied(m.target.Info().Location)
	default:
		m.recallFormer(ctx, mem, d)
	}
	// The slot and the topics move with their target, but the original of a copied target may still use them.
	if lost && mem.isCopy {
		d.Identity.Slot, d.Identity.Producer = "", ""
	}
	mem.undefined = mem.Filled && d.Revision == 0
	return mem, nil
}

// isBound reports whether a target is bound to this mirror's staging area, or to none. The staging area may have been
// moved, or emptied.
func (m *Mirror) isBound(ctx context.Context, b driver.Binding) (bool, error) {
	if b.LogID == "" || (b.Name == m.cfg.Name && b.Stage == m.layout.Stage.URL()) {
		return true, nil
	}
	h, err := m.readState(ctx)
	return h.ID == b.LogID, err
}

// loadFormer reads the staging area to which the target is bound, which may be gone or on another machine. A mirror
// that has no definition yet starts from the former mirror's definition.
func (m *Mirror) recallFormer(ctx context.Context, mem *memory, d *metastore.Definition) {
	former := &known{Mirror: m}
	cfg := m.given
	cfg.Name, cfg.Stage = mem.Name, mem.Stage
	if there, err := (&Admin{cfg, m.target}).read(ctx, cfg); err == nil && there.definition.Revision > 0 {
		former = there
		if h, err := there.readState(ctx); err == nil && !h.IsZero() {
			mem.backup.Tables = h.Tables
			former.definition.Identity.Slot = h.Slot
		}
	}
	was := &former.definition
	was.Restore(mem.backup.Definition)
	place := targetOf(was.Identity, mem.Stage)
	mem.former = former
	mem.isCopy = !m.cfg.AdoptTarget && (!place.IsNow(m.target.Info().Location) || place.MayBeCopied(m.target.Info().Location))
	if d.Revision > 0 {
		return
	}
	d.Restore(*was)
	d.Identity.Source, d.Identity.Target = "", metastore.Location{}
}

// saveBackup stores a backup of a definition in the target, unless the target has that backup already.
func (mem *memory) remember(ctx context.Context, store driver.BackupFunc, d metastore.Definition) error {
	mem.backup.Format = backupFormat
	mem.backup.Definition = metastore.Definition{Revision: d.Revision, Settings: d.Settings, Given: d.Given, Identity: d.Identity, Resolved: d.Resolved}
	text, err := json.Marshal(mem.backup)
	if err != nil || string(text) == mem.Definition {
		return err
	}
	if err := store(ctx, string(text)); err != nil {
		return fmt.Errorf("store the mirror's definition in the target: %w", err)
	}
	mem.Definition, mem.undefined = string(text), false
	return nil
}

// backUp stores a backup of the run's definition. Unless tables is nil, it replaces the backup's tables too.
func (r *run) backUp(ctx context.Context, tables *[]*envelope.Table, store driver.BackupFunc) error {
	if tables != nil {
		r.memory.backup.Tables = *tables
	}
	r.identity.Target = r.target.Info().Location
	d := r.definition
	d.Identity = r.identity
	return r.memory.remember(ctx, store, d)
}

// backUp makes sure that the backup has a command's change: it waits for the mirror's process to store the backup, or
// else stores the backup itself. It returns a warning if neither works.
func (k *known) backUp(ctx context.Context) []string {
	timed, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	status, err := k.await(timed, func(s metastore.Status) bool {
		return s.BackedUp >= k.definition.Revision || (s.State != metastore.Running && s.State != metastore.Copying)
	})
	switch {
	case err == nil && status.BackedUp >= k.definition.Revision:
	case k.layout.SharedBackup || (err == nil && (!status.Alive() || status.State == metastore.Suspended)):
		err = k.storeBackup(ctx)
	case err == nil || timed.Err() != nil: // The process may have the target open.
		err = check.Errorf("its process has not reached both the source and the target since").WithFix("see tailrace mirror describe")
	}
	if err != nil {
		return []string{"! until the mirror next runs, only its metastore has this change: " + k.cfg.redact(err)}
	}
	return nil
}

// storeBackup stores the backup from a command. It leaves alone a target that is unused, or bound to another staging
// area.
func (k *known) storeBackup(ctx context.Context) error {
	mem, err := k.recall(ctx, &k.definition)
	if err != nil || mem.former != nil || (mem.Definition == "" && !mem.Filled) {
		return err
	}
	return mem.remember(ctx, k.storage.BackUpDefinition, k.definition)
}

// checkUndefined rejects the tables and columns that the target lacks if the definition is lost, because nothing then
// says whether they were excluded.
func (r *run) checkUndefined(ctx context.Context, tables []*envelope.Table) error {
	if !r.memory.undefined || r.replays() {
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
			allows := func(given string) bool { return strings.EqualFold(strings.ReplaceAll(given, `"`, ""), name) }
			if has && !slices.Contains(columns, c.Name) && !slices.ContainsFunc(r.cfg.AllowColumns, allows) {
				lacking = append(lacking, name)
			}
		}
	}
	if lacking == nil {
		return nil
	}
	return check.Errorf("the mirror's definition is lost, and the target lacks %s, which it may have excluded", strings.Join(lacking, ", ")).
		WithFix("choose the tables with --tables or --exclude-tables, and name each such column in --exclude-columns or --allow-columns")
}

// admitTarget checks, once for each process, that the target is the mirror's own, and restores what the definition has
// lost. It does not open the target of a suspended or dropped mirror, because a person may have that open meanwhile.
func (s *steward) admitTarget(ctx context.Context) error {
	if s.memory != nil {
		return nil
	}
	switch o := s.orders(); {
	case o.Dropped:
		return nil
	case o.Suspended:
		return s.checkTarget(ctx, o.Identity.Target)
	}
	lost := s.definition.Revision == 0
	mem, err := s.recall(ctx, &s.definition)
	if err != nil {
		return err
	}
	var place metastore.Location // A mirror that is new to its staging area has no target yet.
	if mem.former == nil && mem.Stage != "" {
		place = targetOf(s.definition.Identity, mem.Stage)
	} else if !lost {
		place = targetOf(s.definition.Identity, s.layout.Stage.URL())
	}
	// A dropped mirror has no claim to a target.
	if err := s.checkTarget(ctx, place); err != nil && !s.definition.Dropped {
		return err
	}
	if err := checkExclusions(s.definition.Settings, s.orders().Settings); err != nil {
		return err
	}
	if mem.Filled && !s.cfg.DeleteHistory {
		if err := s.checkRetention(s.definition.Settings, s.orders().Settings); err != nil {
			return err
		}
	}
	s.memory = mem
	return nil
}
