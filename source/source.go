// Package source is the contract between a log of changes and whoever reads it.
package source

import (
	"context"
	"errors"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/retry"
)

// Source is an open log of changes.
type Source interface {
	// Read delivers everything after from, and nothing before it. If from has no position, Read starts with an initial
	// snapshot. It returns when ctx ends or the receiver fails, and returns nil if the source was told where to stop.
	// It is called once.
	Read(ctx context.Context, from envelope.Checkpoint, to Receiver) error

	// Confirm tells the source that everything up to a position that it committed is stored durably, so that it may
	// discard that part of its log.
	Confirm(envelope.Position)
}

// Receiver takes what a Source reads, one call at a time. A call may block
// for as long as it needs: the source stays connected, and buffers nothing.
type Receiver interface {
	// Copy announces a snapshot of every table. The changes up to the next Commit, which are a Truncate of each table
	// and then its rows, replace all that came before. No change has been delivered since the last Commit.
	Copy(ctx context.Context) error

	// Draft stores a snapshot checkpoint: what a snapshot has delivered so far, which does not count yet. The
	// checkpoint says how to go on from there, and a later Read may get it back.
	Draft(ctx context.Context, at envelope.Checkpoint) error

	// ResumeCopy is like Copy, for a snapshot that goes on from the snapshot checkpoint that Read was given.
	ResumeCopy(ctx context.Context) error

	// Change delivers a change of a committed transaction, or a row of a snapshot.
	Change(ctx context.Context, change *envelope.Change) error

	// Due reports whether the receiver wants a Commit. A source asks after
	// each transaction, and several times a second while it is idle.
	Due() bool

	// Commit stores the changes so far, which add up to a state that the
	// source really had. A source also calls it when its tables have changed,
	// and before Read returns nil.
	Commit(ctx context.Context, at envelope.Checkpoint) error
}

var (
	// ErrInterrupted marks a transient failure, such as a lost connection.
	// Opening the source again at the stored checkpoint is safe.
	ErrInterrupted = retry.Transient(errors.New("the source was interrupted"))
	// ErrPassword marks a password that the source has rejected. It is transient, since the password may be in the
	// middle of a rotation.
	ErrPassword = retry.Transient(errors.New("the source rejected the password"))
)

// Interrupted returns an ErrInterrupted that has its cause's message.
func Interrupted(cause error) error { return markedError{cause, ErrInterrupted} }

// WrongPassword returns an ErrPassword that has its cause's message.
func WrongPassword(cause error) error { return markedError{cause, ErrPassword} }

// A markedError has the message of its cause, and matches both the cause and the mark.
type markedError struct {
	error
	mark error
}

func (e markedError) Is(target error) bool { return errors.Is(e.mark, target) }
func (e markedError) Unwrap() error        { return e.error }

// ErrStopped marks a change that a source cannot get past. Everything before that change has been committed.
var ErrStopped = errors.New("the mirror stops")

// MaxSnapshotConnections is the most connections that may share the snapshot of one table. It bounds their buffers, at
// 3 MiB each.
const MaxSnapshotConnections = 32
