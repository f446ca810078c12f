package stage

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/objectstore"
)

// Dir is the folder of a mirror's staging area that holds data files and manifests, and nothing else. A pipe loads this
// folder.
const Dir = "batches"

const (
	identityName = "mirror.json"
	schemaDir    = "schemas"
)

// Identity identifies a log. It is fixed when a mirror first runs.
type Identity struct {
	Format int `json:"format"`
	// ID is random, and is part of the path of every batch, so that a mirror that is recreated in the same place never
	// reuses a path.
	ID   string `json:"id"`
	Slot string `json:"slot"`
}

// Log is the sequence of one mirror's batches in an object store.
type Log struct {
	Identity
	store objectstore.Store
}

// OpenLog opens the log in a store. If the store has no log, OpenLog starts a log whose source is to use the given
// slot.
func OpenLog(ctx context.Context, store objectstore.Store, slot string) (*Log, error) {
	l := &Log{store: store}
	err := l.read(ctx, identityName, &l.Identity)
	if errors.Is(err, fs.ErrNotExist) {
		err = l.create(ctx, identityName, Identity{Format: Format, ID: randomName(12), Slot: slot})
		if err == nil || errors.Is(err, fs.ErrExist) {
			err = l.read(ctx, identityName, &l.Identity)
		}
	}
	return l, err
}

// ReadLog opens the log in a store, and fails with fs.ErrNotExist if there is none.
func ReadLog(ctx context.Context, store objectstore.Store) (*Log, error) {
	l := &Log{store: store}
	return l, l.read(ctx, identityName, &l.Identity)
}

// End returns the last manifest and the last checkpoint. Both are zero for an empty log.
func (l *Log) End(ctx context.Context) (Manifest, envelope.Checkpoint, error) {
	last, _, at, err := l.end(ctx)
	return last, at, err
}

func (l *Log) end(ctx context.Context) (last Manifest, idle idleCheckpoint, at envelope.Checkpoint, err error) {
	idle, err = l.lastIdleCheckpoint(ctx)
	for errors.Is(err, fs.ErrNotExist) { // A writer has just replaced the idle checkpoint.
		idle, err = l.lastIdleCheckpoint(ctx)
	}
	if err == nil {
		last, err = l.Latest(ctx)
	}
	if err != nil || last.Batch == 0 {
		return last, idle, at, err
	}
	at.Position = last.Position
	if idle.Batch == last.Batch {
		at.Position = idle.Position
	}
	at.Tables, err = l.Tables(ctx, last)
	return last, idle, at, err
}

// Paths returns the paths of a batch's data files and then of its manifest, relative to Dir.
func (l *Log) Paths(m Manifest) (paths []string) {
	for _, file := range m.Files {
		paths = append(paths, strings.TrimPrefix(l.dataName(file.Name), Dir+"/"))
	}
	return append(paths, strings.TrimPrefix(l.manifestName(m.Batch), Dir+"/"))
}

// OpenPath opens a path that Paths has returned.
func (l *Log) OpenPath(ctx context.Context, path string) (io.ReadCloser, error) {
	return l.store.Open(ctx, Dir+"/"+path)
}

func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

func numbered(n int64) string { return fmt.Sprintf("%0*d", NumberDigits, n) }

func (l *Log) manifestDir() string         { return Dir + "/" + l.ID + "/manifests" }
func (l *Log) manifestName(n int64) string { return l.manifestDir() + "/" + numbered(n) + ".json" }
func (l *Log) dataDir() string             { return Dir + "/" + l.ID + "/data" }
func (l *Log) dataName(file string) string { return l.dataDir() + "/" + file }
func schemaName(name string) string        { return schemaDir + "/" + name + ".json" }

// Manifest returns the manifest of batch n.
func (l *Log) Manifest(ctx context.Context, n int64) (m Manifest, err error) {
	err = l.read(ctx, l.manifestName(n), &m)
	if err == nil && (m.Batch != n || max(m.Copy, m.Layout, m.PendingSince) > n) {
		return Manifest{}, damaged(l.manifestName(n))
	}
	return m, err
}

// OpenFile returns a data file, still compressed.
func (l *Log) OpenFile(ctx context.Context, file File) (io.ReadCloser, error) {
	return l.store.Open(ctx, l.dataName(file.Name))
}

// Latest returns the last manifest, or the zero Manifest for an empty log. It bisects by listing rather than by
// probing, so old manifests that have expired do not mislead it.
func (l *Log) Latest(ctx context.Context) (Manifest, error) {
	// Batch last exists, or last is 0. If beyond is not 0, no batch follows batch beyond.
	var last, beyond int64
	for from := int64(0); ; {
		names, more, err := l.store.List(ctx, l.manifestDir(), numbered(from)+".json")
		if err != nil {
			return Manifest{}, err
		}
		found := false
		for _, name := range names {
			if n, err := strconv.ParseInt(strings.TrimSuffix(name, ".json"), 10, 64); err == nil {
				last, found = n, true
			}
		}
		switch {
		case found && !more, !found && from == last:
			if last == 0 {
				return Manifest{}, nil
			}
			return l.Manifest(ctx, last)
		case !found:
			beyond = from
		}
		from = 2 * last
		if beyond != 0 {
			from = max(last, (last+beyond)/2)
		}
	}
}

// A schema is the stored form of a list of tables.
type schema struct {
	Format int               `json:"format"`
	Tables []*envelope.Table `json:"tables"`
}

// Tables returns the tables as of a batch's end.
func (l *Log) Tables(ctx context.Context, m Manifest) ([]*envelope.Table, error) {
	var s schema
	err := l.read(ctx, schemaName(m.Schema), &s)
	if err == nil && slices.ContainsFunc(s.Tables, malformed) {
		return nil, damaged(schemaName(m.Schema))
	}
	return s.Tables, err
}

func malformed(t *envelope.Table) bool {
	// A key position of -1 is valid: it stands for a missing key column, for which the table is quarantined.
	return t == nil || slices.ContainsFunc(t.Key, func(i int) bool { return i < -1 || i >= len(t.Columns) })
}

// Layouts returns the first manifest of each layout that occurs in the batches after applied, up to the latest. It
// skips the batches before the last full snapshot.
func (l *Log) Layouts(ctx context.Context, applied int64, latest Manifest) (firsts []Manifest, err error) {
	for m := latest; ; {
		if m.Layout != m.Batch {
			if m, err = l.Manifest(ctx, m.Layout); err != nil {
				return nil, err
			}
		}
		firsts = append(firsts, m)
		if m.Batch <= max(applied+1, latest.Copy) {
			slices.Reverse(firsts)
			return firsts, nil
		}
		if m, err = l.Manifest(ctx, m.Batch-1); err != nil {
			return nil, err
		}
	}
}

func (l *Log) create(ctx context.Context, name string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode %s: %w", name, err)
	}
	return l.store.Create(ctx, name, append(content, '\n'))
}

func (l *Log) replace(ctx context.Context, name string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode %s: %w", name, err)
	}
	return l.store.Replace(ctx, name, append(content, '\n'))
}

func (l *Log) read(ctx context.Context, name string, into any) error {
	content, err := objectstore.Read(ctx, l.store, name)
	if err != nil {
		return err
	}
	var versioned struct{ Format int }
	if err = json.Unmarshal(content, &versioned); err == nil && versioned.Format > Format {
		return check.Errorf("%s in the staging area has format %d, and this release reads format %d", name, versioned.Format, Format).
			WithFix("upgrade Tailrace")
	}
	if err != nil || versioned.Format < 1 || json.Unmarshal(content, into) != nil {
		return damaged(name)
	}
	return nil
}

func damaged(name string) error {
	return check.Errorf("%s in the staging area is damaged", name).WithFix("restore it, or start a new mirror under another name")
}
