package pg

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Visibility is which transactions a query could see. The stream may be ahead
// of that: a commit is sent while it still waits for a synchronous standby.
type Visibility struct {
	// next is the first that had not ended, nor had any after it.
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

// Sees reports on a transaction that committed. Ids wrap around.
func (v Visibility) Sees(id uint32) bool {
	return int32(id-v.next) < 0 && !slices.Contains(v.running, id)
}

// BeganSince reports whether a transaction that has ended got its id no earlier than another.
func (v Visibility) BeganSince(id, other uint32) bool { return id-other < v.next-other }

// Unseen are the streamed transactions that no query is known to have seen.
type Unseen []uint32

// Add notes a transaction.
func (r *Unseen) Add(id uint32) {
	const most = 1 << 16 // far more than can commit while one waits to become visible
	if len(*r) == 2*most {
		*r = append((*r)[:0], (*r)[most:]...)
	}
	*r = append(*r, id)
}

// AllSeen forgets those that a query saw, and reports whether that was all.
func (r *Unseen) AllSeen(v Visibility) bool {
	*r = slices.DeleteFunc(*r, v.Sees)
	return len(*r) == 0
}
