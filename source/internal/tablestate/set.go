package tablestate

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

const (
	// RestartPause is how long a table waits after its re-snapshot has been invalidated, as by DDL.
	RestartPause = time.Second

	// ReasonNew is the Reason of a table that has yet to get its first snapshot.
	ReasonNew = "it is new to the mirror"
)

// Options is what a source tells a Set about its tables.
type Options[K comparable, T any] struct {
	Logger *slog.Logger
	// Compare gives the order in which checkpoints list the tables, and in which they get their snapshots.
	Compare func(a, b K) int
	// OnRestart, unless it is nil, is called when RequestResnapshot has discarded a table's next lineage.
	OnRestart func(T)
	// OnRemove, unless it is nil, is called when a table has left the Set.
	OnRemove func(T)
}

// Set holds the tables of a mirror, as of the position of the replication stream. Only the goroutine that reads the
// replication stream uses it.
//
// Some methods take stoppedIn, which is the CommitLSN of a transaction that has been delivered in part, or 0.
type Set[K comparable, L any, T Table[K, L]] struct {
	ByKey map[K]T
	// CheckpointNow is set when the next checkpoint should not wait until the receiver asks for it.
	CheckpointNow bool

	opts    Options[K, T]
	dropped []*envelope.Table // since the last checkpoint
}

// NewSet returns a Set without tables.
func NewSet[K comparable, L any, T Table[K, L]](opts Options[K, T]) *Set[K, L, T] {
	return &Set[K, L, T]{ByKey: map[K]T{}, opts: opts}
}

// Restore adds the tables of a checkpoint, each as load makes it from its entry. A table that is not Following wants a
// re-snapshot. Restore leaves the lineages of a re-snapshot that was running to RestoreNext. It asks for a
// checkpoint, which no longer lists the dropped tables or the lineages that start over.
func (s *Set[K, L, T]) Restore(entries []*envelope.Table, load func(*envelope.Table) (T, error)) error {
	for _, entry := range entries {
		if !IsCurrent(entry) {
			s.CheckpointNow = true
			continue
		}
		t, err := load(entry)
		if err != nil {
			return err
		}
		t.state().ResnapshotWanted = entry.Status != envelope.Following
		s.ByKey[t.Key()] = t
	}
	return nil
}

// Sorted returns the tables in the order of their keys.
func (s *Set[K, L, T]) Sorted() []T {
	return slices.SortedFunc(maps.Values(s.ByKey), s.compare)
}

func (s *Set[K, L, T]) compare(a, b T) int { return s.opts.Compare(a.Key(), b.Key()) }

// current returns the entry of a table's current lineage.
func (*Set[K, L, T]) current(t T) *envelope.Table { return t.Entry(t.state().Current) }

// Active returns the lineage that takes a table's changes, or nil if the table is waiting for a re-snapshot.
func (s *Set[K, L, T]) Active(t T) *L {
	if s.current(t).Status == envelope.Following {
		return t.state().Current
	}
	return t.state().Next
}

// Entries returns the tables for a checkpoint: first those dropped since the last call, and then each table's current
// lineage, followed by its next one. It clears CheckpointNow.
func (s *Set[K, L, T]) Entries() []*envelope.Table {
	entries := s.dropped
	for _, t := range s.Sorted() {
		entries = append(entries, s.current(t))
		if next := t.state().Next; next != nil {
			entries = append(entries, t.Entry(next))
		}
	}
	s.dropped, s.CheckpointNow = nil, false
	return entries
}

// Due returns the tables whose re-snapshot can start now, in the order of their keys.
func (s *Set[K, L, T]) Due() (due []T) {
	now := time.Now()
	for _, t := range s.ByKey {
		if s.isWaiting(t) && now.After(t.state().NotBefore) {
			due = append(due, t)
		}
	}
	slices.SortFunc(due, s.compare)
	return due
}

// AwaitsResnapshot reports whether a table is waiting for a re-snapshot that is likely to succeed, so that a run which
// stops when it has caught up should go on.
func (s *Set[K, L, T]) AwaitsResnapshot() bool {
	for _, t := range s.ByKey {
		if s.isWaiting(t) && (s.current(t).Status == envelope.Copying || t.state().failures < maxAwaitedFailures) {
			return true
		}
	}
	return false
}

func (s *Set[K, L, T]) isWaiting(t T) bool { return t.state().ResnapshotWanted && s.Active(t) == nil }

// Add takes in a table that is new to the mirror, and asks for its first snapshot.
func (s *Set[K, L, T]) Add(t T) {
	s.ByKey[t.Key()] = t
	t.state().ResnapshotWanted = true
	s.setStatus(t, envelope.Copying, ReasonNew, 0)
}

// RequestResnapshot stops following a table, which keeps its rows until a new snapshot replaces them. If a re-snapshot
// of the table is running, its rows are discarded and it starts again after RestartPause. A table that is waiting
// already keeps its status and its reason.
func (s *Set[K, L, T]) RequestResnapshot(ctx context.Context, t T, reason string, stoppedIn uint64) {
	state := t.state()
	state.ResnapshotWanted = true
	switch {
	case state.Next != nil:
		s.logRestart(ctx, t.Entry(state.Next), reason)
		state.Next, state.NotBefore = nil, time.Now().Add(RestartPause)
		if s.opts.OnRestart != nil {
			s.opts.OnRestart(t)
		}
	case s.current(t).Status == envelope.Following:
		s.opts.Logger.InfoContext(ctx, "the table keeps its rows until a new snapshot replaces them",
			"table", s.current(t).String(), "because", reason)
		s.setStatus(t, envelope.Copying, reason, stoppedIn)
	}
}

func (s *Set[K, L, T]) logRestart(ctx context.Context, next *envelope.Table, reason string) {
	s.opts.Logger.InfoContext(ctx, "the table's re-snapshot has to start again", "table", next.String(), "because", reason)
}

// ResnapshotIfStale requests a re-snapshot of a table if the user has asked to replace its Active lineage. isStale is
// driver.SourceOptions.IsStale.
func (s *Set[K, L, T]) ResnapshotIfStale(ctx context.Context, t T, isStale func(*envelope.Table) bool) {
	if l := s.Active(t); l != nil && isStale != nil && isStale(t.Entry(l)) {
		s.RequestResnapshot(ctx, t, "a new snapshot was requested", 0)
	}
}

func (s *Set[K, L, T]) setStatus(t T, status envelope.Status, reason string, stoppedIn uint64) {
	s.CheckpointNow = true
	t.Revise(func(e *envelope.Table) {
		if e.Status == envelope.Following {
			e.StoppedIn = stoppedIn
		}
		e.Status, e.Reason = status, reason
	})
}

// ReserveVersion returns the version for a table's next lineage. The version is used up even if the re-snapshot fails,
// so that its rows are never taken for those of another.
func (s *Set[K, L, T]) ReserveVersion(t T) int {
	t.Revise(func(e *envelope.Table) { e.Version++ })
	return s.current(t).Version
}

// BeginNext gives a waiting table its next lineage, and returns the Task of reading its rows. Given the next lineage
// that the table has, it returns the Task of reading the rest.
func (s *Set[K, L, T]) BeginNext(t T, next *L, read ReadFunc) *Task[T] {
	state := t.state()
	state.Next, state.ResnapshotWanted = next, false
	return &Task[T]{Table: t, Err: ErrNotRead, read: read, progress: state.Progress, isNeeded: func() bool { return state.Next == next }}
}

// Promote makes a table's next lineage the current one, once its re-snapshot is complete.
func (s *Set[K, L, T]) Promote(t T) {
	state, former := t.state(), s.current(t)
	*state = State[L]{Current: state.Next}
	s.DropIfReplaced(t, former)
	t.Revise(func(e *envelope.Table) { e.Status, e.Version = envelope.Following, max(e.Version, former.Version) })
	s.CheckpointNow = true
}

// DropIfReplaced has the next checkpoint list a table's former entry as dropped, if the current lineage has another
// ID. That is so when an unrelated table has taken the name.
func (s *Set[K, L, T]) DropIfReplaced(t T, former *envelope.Table) {
	if s.current(t).ID != former.ID {
		gone := *former
		markDropped(&gone)
		s.dropped = append(s.dropped, &gone)
	}
}

// Remove takes a table out of the Set, and discards its next lineage. Checkpoints no longer list the table.
func (s *Set[K, L, T]) Remove(t T) {
	delete(s.ByKey, t.Key())
	t.state().Next, s.CheckpointNow = nil, true
	if s.opts.OnRemove != nil {
		s.opts.OnRemove(t)
	}
}

// Deselect removes a table that is no longer selected. The target keeps its rows.
func (s *Set[K, L, T]) Deselect(ctx context.Context, t T) {
	s.opts.Logger.WarnContext(ctx, "the table is no longer selected, and its mirror is left as it is",
		"table", s.current(t).String())
	s.Remove(t)
}

// Drop removes a table that the source no longer has. The next checkpoint lists it as dropped.
func (s *Set[K, L, T]) Drop(t T) {
	s.Remove(t)
	t.Revise(markDropped)
	s.dropped = append(s.dropped, s.current(t))
}

// SortDropped has the next checkpoint list the dropped tables by ID, and not in the order in which they were dropped.
func (s *Set[K, L, T]) SortDropped() {
	slices.SortFunc(s.dropped, func(a, b *envelope.Table) int { return cmp.Compare(a.ID, b.ID) })
}

func markDropped(e *envelope.Table) { e.Status, e.Reason = envelope.Dropped, "" }
