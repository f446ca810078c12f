package pg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
)

const (
	// FirstStandbyVersion is the first version of Postgres that decodes the log on a standby.
	FirstStandbyVersion = 16
	// LogStandbySnapshot makes the primary log its open transactions, which a new slot on a standby waits for.
	LogStandbySnapshot = "SELECT pg_log_standby_snapshot()"
	// maxPageHeaderBytes is the most that can lie between the end of one WAL record and the start of the next.
	maxPageHeaderBytes = 40
)

// ErrPrimaryNotLogical means that a standby's primary does not log enough for logical decoding.
var ErrPrimaryNotLogical = check.Errorf("the source is a standby whose primary has a wal_level below logical").
	WithFix("run ALTER SYSTEM SET wal_level = logical on the primary, and restart it")

// errPromoted ends a run that began on a standby. The next run treats the server as a primary.
var errPromoted = source.Interrupted(errors.New("the standby has been promoted"))

// A replayWindow is how far a standby had replayed the log while it took a transaction snapshot.
//
// A standby's pg_current_snapshot lists no running transactions, so it does not tell what the snapshot sees. But a
// standby replays one record at a time, so the snapshot sees exactly the commits up to some point in this window.
type replayWindow struct {
	// from and to are the replay positions before and after the snapshot was taken.
	from, to pglogrepl.LSN
	// settled is set if the standby had no record after to. Otherwise it may have been replaying one, whose commit is
	// visible a moment before the replay position moves.
	settled bool
}

// isAfter reports whether a record that starts at an LSN cannot have been replayed.
func (w replayWindow) isAfter(lsn pglogrepl.LSN) bool {
	if w.settled {
		return lsn >= w.to
	}
	return lsn > w.to+maxPageHeaderBytes
}

// beginOnStandby is BeginSnapshot for a standby. One round trip keeps the replayWindow short.
func beginOnStandby(ctx context.Context, conn *pgx.Conn) (v Visibility, err error) {
	results, err := conn.PgConn().Exec(ctx, `BEGIN; SELECT pg_last_wal_replay_lsn(); COMMIT; `+beginReading+`;
		SELECT pg_current_snapshot(), pg_last_wal_replay_lsn(), pg_last_wal_receive_lsn(), pg_is_in_recovery()`).ReadAll()
	if err != nil {
		return v, err
	}
	before, after := results[1].Rows[0], results[4].Rows[0]
	if string(after[3]) != "t" {
		return v, errPromoted
	}
	v.replay.settled = string(after[1]) == string(after[2])
	err = errors.Join(v.Scan(string(after[0])), v.replay.from.Scan(before[0]), v.replay.to.Scan(after[1]))
	return v, err
}

// CheckPrimary returns ErrPrimaryNotLogical if that applies. No setting of a standby shows it. But the server checks it
// before it looks a slot up, so CheckPrimary asks to stream from a slot whose name no slot can have.
func CheckPrimary(ctx context.Context, repl *pgconn.PgConn) error {
	switch err := repl.Exec(ctx, `START_REPLICATION SLOT "tailrace-check" LOGICAL 0/0`).Close(); {
	case HasCode(err, pgerrcode.ObjectNotInPrerequisiteState):
		return ErrPrimaryNotLogical
	case err == nil || HasCode(err, pgerrcode.UndefinedObject):
		return nil
	default:
		return Classify(fmt.Errorf("ask the standby for its primary's wal_level: %w", err))
	}
}

// LogSlotWait says what a step that creates a slot is about to wait for.
func (s Server) LogSlotWait(ctx context.Context, logger *slog.Logger, step string, details ...any) {
	message := step + ", which waits for open transactions to end"
	if s.Standby {
		message += ", and on a standby for activity on the primary"
		details = append(details, "fix", "if the primary is idle, run "+LogStandbySnapshot+" there")
	}
	logger.InfoContext(ctx, message, details...)
}

// isRecoveryConflict reports whether a standby has ended a statement or a session in order to go on replaying the log.
// No transaction of Tailrace's meets a serialization failure for another reason.
func isRecoveryConflict(err *pgconn.PgError) bool {
	switch err.Code {
	case pgerrcode.SerializationFailure, pgerrcode.DatabaseDropped:
		return true
	default:
		return err.Code == pgerrcode.DeadlockDetected && err.Routine == "CheckRecoveryConflictDeadlock"
	}
}

// MarkConflict marks a recovery conflict, which can end any statement, as an interruption. Unlike Classify, it may be
// given a receiver's errors.
func MarkConflict(err error) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && isRecoveryConflict(pgErr) {
		return source.Interrupted(err)
	}
	return err
}
