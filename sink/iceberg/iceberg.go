// Package iceberg keeps a changelog of each source table in Apache Iceberg. One more Iceberg table, the meta log, holds
// the mirror's position and says which rows of the changelogs belong to each checkpoint.
//
// Iceberg commits one table at a time, so a checkpoint takes three steps:
//
//  1. The meta log commits the position, and a State that lists all that the checkpoint adds. This step commits the
//     checkpoint, and fails for a writer that has been fenced off.
//  2. Each changelog gets its files together with the checkpoint's number, so that none gets them twice.
//  3. The meta log gets the checkpoint's rows, which tell readers that the checkpoint is complete.
//
// After a crash, the writer that resumes finishes the last two steps.
//
// In this package "snapshot" alone means a full read of a source table. A commit to an Iceberg table makes an "Iceberg
// snapshot".
//
// Its Go API is not promised.
package iceberg

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/mirror/rename"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
	"github.com/tailrace-cdc/tailrace/sink"
)

// compactedPrefix starts the name of each rewritten data file. It sorts before any checkpoint number, with which the
// name of every other data file starts.
const compactedPrefix = "0-"

// Config says where and what a Sink writes.
type Config struct {
	Target Target
	// Mirror is the mirror's name. Slot is the replication slot that its source uses if the mirror has never run.
	Mirror, Slot string
	// Recopy lets a changelog that has been dropped from the catalog start again.
	Recopy bool
	// ExcludeColumns names the columns to erase, in addition to those that the tables list as excluded.
	ExcludeColumns []string
	// HashColumns names the columns whose clear values to erase, in addition to those that the tables have as hashes.
	HashColumns []string
	// Renames choose the names of new changelogs.
	Renames rename.Rules
	// Committed, which may be nil, is called with the last checkpoint on resuming, and then with each checkpoint that
	// adds anything. It is called again when Redact or FollowOthers finds a table changed.
	Committed func(*View)
	Logger    *slog.Logger
}

// Sink is the sink.Sink that appends changes to Iceberg changelogs.
type Sink struct {
	cfg     Config
	catalog catalog
	files   *files
	// run is a random ID that distinguishes this writer from all others.
	run              string
	started          time.Time
	log              *handle
	cachedChangelogs int

	// mu guards what the sink shares with Redact: the open changelogs, the redactions that are due, and the View of the
	// last complete checkpoint, which is nil while the next is being applied.
	mu             sync.Mutex
	opened         map[Name]*openedChangelog
	due            []*redaction
	sharedFieldErr error // from checkShared
	published      *View
	warnOfPending  sync.Once

	// state is as of the last checkpoint, except for the fields and positions that later rows have needed.
	state *State
	// expected lists the changelogs that have been given their names ahead of their first rows.
	expected []*Changelog
	partial  *partialSnapshot // as Resume found it, or nil
	source   string           // as ExpectSource gave it, or empty
	writeState
}

var _ sink.Sink = (*Sink)(nil)

// Open connects to the catalog, and creates the meta log if there is none. It does not fence off other writers, which
// Resume does.
func Open(ctx context.Context, cfg Config) (_ *Sink, err error) {
	s := &Sink{
		cfg: cfg, run: strings.ToLower(rand.Text()[:10]), started: time.Now(),
		opened: map[Name]*openedChangelog{}, cachedChangelogs: cachedChangelogs,
	}
	if s.catalog, s.files, err = cfg.Target.open(ctx); err != nil {
		return nil, err
	}
	// A commit to a folder catalog is a conditional write, so check that the store supports those.
	if cfg.Target.Kind == Folder {
		if _, err := objectstore.Open(ctx, cfg.Target.Root); err != nil {
			return nil, err
		}
	}
	if s.log, err = s.open(ctx, cfg.Target.logName(), logSchema, iceberg.Properties{mirrorProperty: cfg.Mirror, slotProperty: cfg.Slot}); err != nil {
		return nil, err
	}
	if owner := s.log.Properties()[mirrorProperty]; owner != cfg.Mirror {
		return nil, check.Errorf("the meta log %s belongs to mirror %s", s.log.name, owner).
			WithFix("check --name and --target, or add log=NAMESPACE to the target for a second mirror")
	}
	return s, nil
}

// Slot returns the replication slot of the mirror's source.
func (s *Sink) Slot() string { return s.log.Properties()[slotProperty] }

// open loads a table, or creates it with the given properties. If schema is nil, the table must exist.
func (s *Sink) open(ctx context.Context, name Name, schema *iceberg.Schema, properties iceberg.Properties) (*handle, error) {
	v, err := s.catalog.load(ctx, name)
	if err == nil && v == nil && schema != nil {
		properties[formatProperty] = strconv.Itoa(format)
		properties["format-version"] = strconv.Itoa(formatVersion)
		properties["write.parquet.compression-codec"] = "zstd"
		properties["write.metadata.previous-versions-max"] = strconv.Itoa(s.cfg.Target.snapshots)
		properties["write.metadata.delete-after-commit.enabled"] = "true"
		if v, err = s.catalog.create(ctx, name, schema, properties); errors.Is(err, errConflict) {
			v, err = s.catalog.load(ctx, name)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case v == nil:
		return nil, droppedError(name)
	default:
		h := &handle{version: v, name: name, id: v.TableUUID(), catalog: s.catalog, files: s.files, keptSnapshots: s.cfg.Target.snapshots}
		return h, checkFormat(name, v)
	}
}

// filePrefix returns what the name of each data file of a checkpoint starts with.
func (s *Sink) filePrefix(checkpoint int64) string { return fmt.Sprintf("%012d-", checkpoint) }

// Resume implements sink.Sink.
func (s *Sink) Resume(ctx context.Context) (at envelope.Checkpoint, err error) {
	var obsolete []string
	err = s.log.commit(ctx, func() (*edit, error) {
		if s.log.Properties()[writerProperty] == s.run {
			return nil, nil
		}
		properties, stateFiles, err := migrateStateFiles(ctx, s.files, s.log.Properties())
		if err != nil {
			return nil, err
		}
		obsolete, properties[writerProperty], properties[formatProperty] = stateFiles, s.run, strconv.Itoa(format)
		return &edit{properties: properties}, nil
	})
	stored := s.log.Properties()
	if err == nil {
		s.state, err = readState(ctx, s.files, cmp.Or(stored[intentProperty], stored[stateProperty]))
	}
	if err == nil {
		s.partial, err = readPartialSnapshot(ctx, s.files, stored[partialSnapshotProperty])
	}
	if err == nil {
		err = checkUnmoved(s.cfg.Renames, s.state.Changelogs)
	}
	if err != nil {
		return at, err
	}
	for _, c := range s.state.Changelogs {
		if _, err = s.openChangelog(ctx, c); errors.Is(err, errDropped) && s.cfg.Recopy {
			*c, err = c.emptied(), nil
			delete(s.state.Added, c.Name.String())
		}
		if err != nil {
			return at, err
		}
	}
	if err := s.findRemoved(ctx); err != nil {
		return at, err
	}
	s.writeState = newWriteState(ctx, s.state.NextPosition)
	if s.state.Checkpoint > 0 {
		tables, err := s.restoreIncoming(ctx)
		if err == nil {
			err = s.recoverCheckpoint(ctx)
		}
		if err != nil {
			return at, err
		}
		at.Position, at.Tables = positionOf(s.log.version), tables
	}
	s.files.discard(ctx, obsolete...)
	at.Draft, err = s.resumableSnapshot(ctx)
	return at, err
}

// recoverCheckpoint completes the last checkpoint, and checks that each changelog has exactly the rows that the
// checkpoint recorded.
func (s *Sink) recoverCheckpoint(ctx context.Context) error {
	if err := s.checkIntent(ctx); err != nil {
		return err
	}
	if err := s.applyCheckpoint(ctx); err != nil {
		return err
	}
	for _, c := range s.state.Changelogs {
		if o := s.opened[c.Name]; o != nil && o.rows != c.Rows {
			if !s.cfg.Recopy {
				return droppedError(c.Name)
			}
			c.Rows = o.rows
		}
	}
	return nil
}

// checkIntent fails if an incomplete checkpoint has lost a file that its changelog has yet to get. With Recopy, the
// checkpoint goes without that changelog's files.
func (s *Sink) checkIntent(ctx context.Context) error {
	for _, c := range s.state.Changelogs {
		o, name := s.opened[c.Name], c.Name.String()
		if o == nil || o.rows == c.Rows || s.log.Properties()[intentProperty] == "" {
			continue
		}
		missing, err := s.missingFiles(ctx, o, s.state.Added[name])
		if err != nil {
			return err
		}
		if missing == nil {
			continue
		}
		if !s.cfg.Recopy {
			return fmt.Errorf("%w: the file %s was deleted before %s got it, probably as an orphan", envelope.ErrNeedsSnapshot, missing[0], c.Name)
		}
		s.state.Added[name], c.Rows = nil, o.rows
	}
	return nil
}

func (v *version) rows() (n int64) {
	if s := v.CurrentSnapshot(); s != nil && s.Summary != nil {
		n, _ = strconv.ParseInt(s.Summary.Properties["total-records"], 10, 64)
	}
	return n
}

// Close waits for any file that is being encoded.
func (s *Sink) Close() {
	if s.encoder != nil {
		_ = s.encoder.Wait()
	}
}
