package pg

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Visibility says which transactions a query could see. The replication stream may be ahead of it: a commit is sent
// while it still waits for a synchronous standby.
type Visibility struct {
	// next is the snapshot's xmax: no transaction from this id on had ended.
	next    uint32
	running []uint32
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
	v.next, v.running = ids[1], ids[2:]
	return nil
}

// Sees reports whether a committed transaction was visible. It allows for ids that wrap around.
func (v Visibility) Sees(id uint32) bool {
	return int32(id-v.next) < 0 && !slices.Contains(v.running, id)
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
	*r = slices.DeleteFunc(*r, v.Sees)
	return len(*r) == 0
}
