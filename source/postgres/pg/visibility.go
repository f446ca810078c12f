package pg

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"
)

// A Transaction is a committed transaction, as the replication stream names it.
type Transaction struct {
	ID        uint32
	CommitLSN uint64
}

// Visibility says which transactions a query could see. The replication stream may be ahead of it: a commit is sent
// while it still waits for a synchronous standby.
type Visibility struct {
	// oldest and next are the snapshot's xmin and xmax. Every transaction before oldest had ended, and none from next
	// on had.
	oldest, next uint32
	running      []uint32
	// replay is zero unless BeginSnapshot took the snapshot on a standby.
	replay replayWindow
}

// Scan reads a pg_snapshot. It keeps the low half of each id, as pgoutput does.
func (v *Visibility) Scan(src any) error {
	text, _ := src.(string)
	var ids []uint32
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ':' || r == ',' }) {
		id, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return err
		}
		ids = append(ids, uint32(id))
	}
	if len(ids) < 2 {
		return fmt.Errorf("%q is no pg_snapshot", text)
	}
	v.oldest, v.next, v.running = ids[0], ids[1], ids[2:]
	return nil
}

// precedes compares two transaction ids, which wrap around.
func precedes(id, other uint32) bool { return int32(id-other) < 0 }

// SeesStreamed reports whether a transaction that was streamed before the query began was visible. On a standby it
// always was.
func (v Visibility) SeesStreamed(id uint32) bool {
	return precedes(id, v.next) && !slices.Contains(v.running, id)
}

// Sees reports whether a transaction is sure to have been visible. The Visibility must be from BeginSnapshot.
func (v Visibility) Sees(tx Transaction) bool {
	if v.replay.to == 0 {
		return v.SeesStreamed(tx.ID)
	}
	return pglogrepl.LSN(tx.CommitLSN) < v.replay.from || precedes(tx.ID, v.oldest)
}

// Misses reports whether a transaction is sure not to have been visible. On a primary it is the opposite of Sees.
func (v Visibility) Misses(tx Transaction) bool {
	return !v.SeesStreamed(tx.ID) || (v.replay.to != 0 && v.replay.isAfter(pglogrepl.LSN(tx.CommitLSN)))
}

// Position returns how far a standby had replayed just after it took the snapshot, and whether the snapshot is known to
// see exactly the commits below that LSN.
func (v Visibility) Position() (lsn pglogrepl.LSN, known bool) {
	return v.replay.to, v.replay.settled && v.replay.from == v.replay.to
}

// Watermark returns a position that the replication stream passes only with every commit that a standby's snapshot
// sees.
func (v Visibility) Watermark() pglogrepl.LSN {
	if v.replay.settled {
		return v.replay.to
	}
	return v.replay.to + 1
}

// Equal reports whether two snapshots are sure to see the same transactions.
func (v Visibility) Equal(other Visibility) bool {
	_, known := v.Position()
	return v.next == other.next && slices.Equal(v.running, other.running) && v.replay == other.replay && (known || v.replay.to == 0)
}

// BeganSince reports whether a transaction that has ended got its id no earlier than another.
func (v Visibility) BeganSince(id, other uint32) bool { return id-other < v.next-other }

// Unseen are the streamed transactions that no query is known to have seen.
type Unseen []uint32

// Add records a transaction. If the list is very long, the older half is dropped first.
func (r *Unseen) Add(id uint32) {
	const most = 1 << 16 // far more than can commit while one waits to become visible
	if len(*r) == 2*most {
		*r = append((*r)[:0], (*r)[most:]...)
	}
	*r = append(*r, id)
}

// AllSeen drops the transactions that a query saw, and reports whether none is left.
func (r *Unseen) AllSeen(v Visibility) bool {
	*r = slices.DeleteFunc(*r, v.SeesStreamed)
	return len(*r) == 0
}
