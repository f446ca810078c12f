package metastore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const definitionPrefix = "definition-"

// Definition is one revision of a mirror's desired state. Each revision is written only once, so of two concurrent
// updates of the same revision, only one succeeds.
type Definition struct {
	// Revision counts from 1. It is 0 for a mirror that does not exist.
	Revision int64 `json:"revision"`
	// Settings are the settings that differ from their defaults. Given are the settings that the last process was
	// started with.
	Settings properties.Set `json:"settings,omitempty"`
	Given    properties.Set `json:"given,omitempty"`
	Identity Identity       `json:"identity,omitzero"`
	// Resolved is what the exclusions meant in the source when a command last changed the selection.
	Resolved json.RawMessage `json:"resolved,omitempty"`

	Suspended bool `json:"suspended,omitempty"`
	Dropped   bool `json:"dropped,omitempty"`
	// Stale are the lineages that a re-snapshot is to replace.
	Stale []string `json:"stale,omitempty"`
	// A snapshot of every table is due while fewer have been completed than requested.
	SnapshotsRequested int `json:"copies_asked,omitempty"`
	SnapshotsCompleted int `json:"copies_made,omitempty"`
}

// SnapshotDue reports whether every table is to get a new snapshot.
func (d *Definition) SnapshotDue() bool { return d.SnapshotsCompleted < d.SnapshotsRequested }

// SameSpec reports whether a process would do the same under either definition.
func (d *Definition) SameSpec(other Definition) bool {
	return d.Suspended == other.Suspended && d.Dropped == other.Dropped && d.SnapshotsRequested == other.SnapshotsRequested &&
		maps.Equal(d.Settings, other.Settings) && slices.Equal(d.Stale, other.Stale)
}

// Revive makes a dropped mirror run again, with the settings that it had. Its slot is gone, so it starts with a
// snapshot.
func (d *Definition) Revive() {
	*d = Definition{
		Revision: d.Revision, Settings: d.Settings, Given: d.Given, Identity: d.Identity, Resolved: d.Resolved,
		SnapshotsRequested: d.SnapshotsRequested + 1, SnapshotsCompleted: d.SnapshotsRequested,
	}
}

// MergeGiven applies the settings that a process was started with. Only the settings that differ from the last
// process's count, so a restart with the same flags does not undo an alteration.
func (d *Definition) MergeGiven(given properties.Set) {
	settings := properties.Set{}
	maps.Copy(settings, d.Settings)
	for _, either := range []properties.Set{d.Given, given} {
		for key := range either {
			if given[key] != d.Given[key] {
				settings[key] = given[key]
			}
		}
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	d.Settings, d.Given = settings, given
}

// MarkStale requests a re-snapshot of the given lineages.
func (d *Definition) MarkStale(lineages ...string) {
	d.Stale = slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Stale, lineages))))
}

func definitionName(revision int64) string { return fmt.Sprintf("%s%012d", definitionPrefix, revision) }

// Definition returns the latest definition, which has revision 0 if there is none.
func (store Store) Definition(ctx context.Context) (Definition, error) {
	if d, err := readRegistered[Definition](ctx, store, definitionEntry); err != nil {
		return Definition{}, err
	} else if d.Revision > 0 { // An earlier release writes only the files.
		return store.Follow(ctx, d)
	}
	last := definitionName(0)
	for more := true; more; {
		names, truncated, err := store.Objects.List(ctx, store.Dir, last+store.Extension)
		if err != nil {
			return Definition{}, err
		}
		for _, name := range names {
			truncated = truncated && strings.HasPrefix(name, definitionPrefix)
			if strings.HasPrefix(name, definitionPrefix) && strings.HasSuffix(name, store.Extension) {
				last = strings.TrimSuffix(name, store.Extension)
			}
		}
		more = truncated
	}
	d, _, err := read[Definition](ctx, store, last)
	return d, err
}

// Follow returns the latest definition, given an earlier one. It costs a single read if nothing has changed. It
// reads only files, so it misses a revision whose file is gone, which Definition and Update find in the Register.
func (store Store) Follow(ctx context.Context, latest Definition) (Definition, error) {
	for {
		next, found, err := read[Definition](ctx, store, definitionName(latest.Revision+1))
		if !found {
			return latest, err
		}
		latest = next
	}
}

// Update stores an edit of the latest definition as the next revision, unless the edit changes nothing. The edit may be
// called again, and must replace any map or slice that it means to change.
func (store Store) Update(ctx context.Context, edit func(*Definition) error) (Definition, error) {
	for {
		was, err := store.Definition(ctx)
		next := was
		if err == nil {
			err = edit(&next)
		}
		if err != nil {
			return was, err
		}
		if was.Revision > 0 && bytes.Equal(encode(was), encode(next)) {
			err = store.registerDefinition(ctx, was) // The Register lacks what an earlier release has written.
		} else {
			next.Revision++
			err = store.create(ctx, next)
		}
		if !errors.Is(err, fs.ErrExist) {
			return next, err
		}
	}
}

// create stores a new revision, or fails with fs.ErrExist. If there is a Register, that decides between two concurrent
// updates, and the file only announces the revision.
func (store Store) create(ctx context.Context, d Definition) error {
	if err := store.registerDefinition(ctx, d); err != nil {
		return err
	}
	if err := store.Objects.Create(ctx, store.path(definitionName(d.Revision)), encode(d)); store.Register == nil {
		return err
	}
	return nil
}
