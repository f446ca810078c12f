package pg

import (
	"context"
	"fmt"
	"hash/fnv"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
)

// claimWait gives the server time to notice that a killed process is gone.
const claimWait = 10 * time.Second

// Claim takes an advisory lock on a slot's name for as long as the connection lasts. The slot need not exist yet. A
// slot by itself is exclusive only while it streams, and the lock covers the snapshot too.
func Claim(ctx context.Context, repl *pgconn.PgConn, slot string) error {
	registerClaimant(ctx, repl, slot)
	key := fnv.New64a()
	key.Write([]byte(slot))
	lock := fmt.Sprintf("SET LOCAL lock_timeout = %d; SELECT pg_advisory_lock(%d)", claimWait.Milliseconds(), key.Sum64()>>1)
	switch err := repl.Exec(ctx, lock).Close(); {
	case HasCode(err, pgerrcode.LockNotAvailable):
		return source.Interrupted(check.Errorf("another process is running on slot %s", slot).WithFix("stop it first"))
	case err != nil:
		return Classify(fmt.Errorf("claim slot %s: %w", slot, err))
	default:
		return nil
	}
}

// sessionID is an expression that identifies a row of pg_stat_activity, even after its pid has been reused.
const sessionID = "pid || ' ' || extract(epoch FROM backend_start)"

// claimants is the set of this process's sessions that have asked for a slot and may still exist on their server. Its
// keys are of type claimant.
var claimants sync.Map

type claimant struct {
	slot, session string
	closed        <-chan struct{}
}

// registerClaimant adds a session to claimants, and terminates the slot's earlier claimants whose connections this
// process has closed. Behind a proxy that keeps its end open and answers the keepalives, such a session would hold the
// slot for ever. A server may forbid these queries, so their failures are ignored, and the lock decides.
func registerClaimant(ctx context.Context, repl *pgconn.PgConn, slot string) {
	for key := range claimants.Range {
		earlier, _ := key.(claimant)
		if earlier.slot != slot {
			continue
		}
		select {
		case <-earlier.closed:
			end := "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE " + sessionID + " = " + Literal(earlier.session)
			_ = repl.Exec(ctx, end).Close()
			if !repl.IsClosed() {
				claimants.Delete(key)
			}
		default:
		}
	}
	if own, err := repl.Exec(ctx, "SELECT (SELECT "+sessionID+" FROM pg_stat_activity WHERE pid = pg_backend_pid())").ReadAll(); err == nil {
		claimants.Store(claimant{slot, string(own[0].Rows[0][0]), repl.CleanupDone()}, nil)
	}
}
