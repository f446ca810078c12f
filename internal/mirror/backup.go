package mirror

import (
	"context"
	"encoding/json"
	"fmt"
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

// saveBackup stores a backup of a definition in the target, unless the target has that backup already.
func (binding *targetBinding) saveBackup(ctx context.Context, store driver.BackupFunc, d metastore.Definition) error {
	binding.backup.Format = backupFormat
	binding.backup.Definition = metastore.Definition{Revision: d.Revision, Settings: d.Settings, Given: d.Given, Identity: d.Identity, Resolved: d.Resolved}
	text, err := json.Marshal(binding.backup)
	if err != nil || string(text) == binding.Definition {
		return err
	}
	if err := store(ctx, string(text)); err != nil {
		return fmt.Errorf("store the mirror's definition in the target: %w", err)
	}
	binding.Definition, binding.undefined = string(text), false
	return nil
}

// backUp stores a backup of the run's definition. Unless tables is nil, it replaces the backup's tables too.
func (r *run) backUp(ctx context.Context, tables *[]*envelope.Table, store driver.BackupFunc) error {
	if tables != nil {
		r.binding.backup.Tables = *tables
	}
	r.identity.Target = r.target.Info().Location
	d := r.definition
	d.Identity = r.identity
	return r.binding.saveBackup(ctx, store, d)
}

// backUp makes sure that the backup has a command's change: it waits for the mirror's process to store the backup, or
// else stores the backup itself. It returns a warning if neither works.
func (lm *loadedMirror) backUp(ctx context.Context) []string {
	timed, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	status, err := lm.await(timed, func(s metastore.Status) bool {
		return s.BackedUp >= lm.definition.Revision || (s.State != metastore.Running && s.State != metastore.Copying)
	})
	switch {
	case err == nil && status.BackedUp >= lm.definition.Revision:
	case lm.layout.SharedBackup || (err == nil && (!status.Alive() || status.State == metastore.Suspended)):
		err = lm.storeBackup(ctx)
	case err == nil || timed.Err() != nil: // The process may have the target open.
		err = check.Errorf("its process has not reached both the source and the target since").WithFix("see tailrace mirror describe")
	}
	if err != nil {
		return []string{"! until the mirror next runs, only its metastore has this change: " + lm.cfg.redactError(err)}
	}
	return nil
}

// storeBackup stores the backup from a command. It leaves alone a target that is unused, or bound to another staging
// area.
func (lm *loadedMirror) storeBackup(ctx context.Context) error {
	binding, err := lm.loadBinding(ctx, &lm.definition)
	if err != nil || binding.former != nil || (binding.Definition == "" && !binding.Filled) {
		return err
	}
	return binding.saveBackup(ctx, lm.storage.BackUpDefinition, lm.definition)
}
